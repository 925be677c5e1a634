"""Builds the releases of releases.txt from git history, and runs the parts of a test against each."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


@dataclass(frozen=True)
class Build:
    """What a user gets from one version of the source."""

    source: Path
    program: Path
    library: Path
    include: Path
    package: Path  # the folder that holds the Python package
    abi: int

    @staticmethod
    def of(source, folder, abi):
        package = next(source.glob("runners/**/decodecheck/__init__.py")).parents[1]
        return Build(
            source, folder / "decodecheck", folder / "libdecodecheck.so", source / "include", package, abi
        )


def run(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1200, **options
    )


def must(*command, **options):
    """The output of a command that the test itself needs to succeed."""
    done = run(*command, **options)
    if done.returncode:
        sys.exit(f"{' '.join(done.args)}: exit {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def edited(build, member, file, before, after):
    """A faulty subject: `build` with one change to a copy of its headers or its package."""
    copy = Path(shutil.copytree(getattr(build, member), f"edited-{member}")).resolve()
    path = copy / "decodecheck" / file
    text = path.read_text()
    if before not in text:
        sys.exit(f"cannot plant a break: {file} no longer holds {before!r}")
    path.write_text(text.replace(before, after))
    return replace(build, **{member: copy})


def build_release(commit, abi, folder):
    source = folder / "released" / commit[:12]
    if not (source / "built").exists():
        source.mkdir(parents=True, exist_ok=True)
        must("git", "-C", ROOT, "archive", "-o", source / "source.tar", commit)
        must("tar", "-xf", "source.tar", cwd=source)
        # The release takes its own defaults, not those of the make that called us.
        environment = {**os.environ, "MAKEFLAGS": f"-j{os.cpu_count()}", "WERROR": "", "BUILD": "build"}
        goals = ["build/decodecheck", "build/libdecodecheck.so"]
        must("make", "CFLAGS=-O0 -g", *goals, cwd=source, env=environment)
        (source / "built").touch()
    return Build.of(source, source / "build", abi)


def in_history(commit):
    """False in a tarball or a shallow clone. A whole clone that lacks the commit is an error."""
    if not (ROOT / ".git").exists():
        return False
    if run("git", "-C", ROOT, "cat-file", "-e", commit).returncode == 0:
        return True
    if must("git", "-C", ROOT, "rev-parse", "--is-shallow-repository").strip() != "true":
        sys.exit(f"releases.txt names {commit}, which is not in this history")
    return False


def in_scratch(function):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        try:
            return function()
        finally:
            os.chdir(ROOT)


def judge(part, breaks, old, new):
    """What is wrong with `new`, or else each planted break that the part misses."""

    def misses(plant, sign):
        return not any(sign in problem for problem in part(old, plant(new)))

    return in_scratch(lambda: list(part(old, new))) or [
        f"a planted break goes unseen: {sign}"
        for plant, sign in breaks
        if in_scratch(lambda plant=plant, sign=sign: misses(plant, sign))
    ]


def main(description, parts):
    """`parts` maps a function (old, new), which yields what is wrong with `new`, to its planted breaks.

    A break is a function that spoils a Build, and a text that the part must then report.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=lambda path: Path(path).resolve(), help="today's build folder")
    parser.add_argument("abi", type=int, help="the number in today's soname")
    parser.add_argument("--only", action="append", choices=[part.__name__ for part in parts])
    options = parser.parse_args()
    new = Build.of(ROOT, options.folder, options.abi)
    chosen = [part for part in parts if not options.only or part.__name__ in options.only]
    lines = (HERE / "releases.txt").read_text().splitlines()
    failed = False
    for version, commit, abi in (line.split() for line in lines if line and not line.startswith("#")):
        if not in_history(commit):
            for part in chosen:
                print(f"SKIP {version} {part.__name__}: a tarball or shallow clone lacks {commit[:7]}")
            continue
        old = build_release(commit, int(abi), options.folder)
        for part in chosen:
            problems = judge(part, parts[part], old, new)
            for problem in problems:
                print(f"FAIL {version} {part.__name__}: {problem}", flush=True)
            if not problems:
                print(f"ok {version} {part.__name__} (breaks rejected: {len(parts[part])})", flush=True)
            failed |= bool(problems)
    return int(failed)
