"""Holds today's build to what each release offered and wrote. Run it with the Python of the engines."""

import functools
import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from releases import HERE, edited, main, must, run

# Options of a release's `run`, for the traces that today's build must read.
RUNS = [
    "--preempt swap",
    "--preempt recompute --differences --dtype bf16 --dialect llama.cpp",
    "--temperature 0.8 --top-k 40 --top-p 0.9 --min-p 0.01",
    "--temperature 1 --evidence tokens --dtype f16 --drafter lookup",
    "--fault drafts-not-counted",
]
SHORT = ["--request-count", "3", "--max-tokens", "16"]

# ---- The command line


@functools.cache
def help_texts(program):
    commands = re.findall(r"^  ([a-z]+)  ", must(program, "--help"), re.M)
    return {command: must(program, command, "--help") for command in commands}


def spellings(text):
    """Each way to give each option of a help text: long and short, and with every listed choice."""
    for short, long, value in re.findall(r"^  (?:(-\w), )?(--[\w-]+)(?: (\S+))?", text, re.M):
        for name in filter(None, (short, long)) if long != "--help" else ():
            yield from ([name, choice] for choice in value.split("|")) if value else [[name]]


def flags(old, new):
    """Options are read from left to right, so a complaint about the last shows that the first was taken."""
    for command, text in help_texts(old.program).items():
        for words in spellings(text):
            said = run(new.program, command, *words, "--no-such-option").stderr
            if "no-such-option" not in said:
                yield f"{command} {' '.join(words)} is refused: {said}"


def shape(value, place=""):
    """Every key's path, with the type of its value. An array's items share one path."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{place}.{key}", "key"
            yield from shape(item, f"{place}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from shape(item, f"{place}[]")
    if value is not None:
        yield place, "float" if type(value) is int else type(value).__name__


def json_commands(old):
    """Makes the inputs with the release, and returns the command lines that print JSON."""
    for name, options in {"pass": RUNS[0], "sampled": RUNS[2], "fail": RUNS[4]}.items():
        must(old.program, "run", "--no-check", "-o", f"{name}.jsonl", *SHORT, *options.split())
    must(old.program, "run", "--no-check", "-o", "plain.jsonl", "--drafter", "none", *SHORT)
    Path("saved.json").write_text(must(old.program, "stats", "pass.jsonl", "--format", "json"))
    make_kit(old)
    shutil.copytree(old.source / "mutants/cases/accept-loop", ".", dirs_exist_ok=True)
    must("make", "shim.so")
    arm = shlex.join([str(old.program), "run", "--no-check", *SHORT])
    lines = [
        *(f"check {name}" for name in ("pass.jsonl", "fail.jsonl", "sampled.jsonl", "absent.jsonl", "kit")),
        "dialect pass.jsonl",
        "dialect fail.jsonl",
        "seam ./shim.so",
        f"suite {shlex.quote(str(old.source))}/examples/demo/planted.json",
        "run --tokens --request-count 2",
        "run --fault drafts-not-counted",
        "selftest --clean-runs 2",
        "stats pass.jsonl sampled.jsonl --plain plain.jsonl --baseline saved.json",
        "compare plain.jsonl pass.jsonl",
        "compare plain.jsonl fail.jsonl",
        f"ab {shlex.quote(arm)} {shlex.quote(arm)} --blocks 2 --warmups 0 --cooldown 0",
        "doctor --free-gb 0",
    ]
    mutate = "mutate accept.hpp --operator break-continue --build 'make weak' --test ./weak --format stryker"
    return [*(shlex.split(f"{line} --format json") for line in lines), shlex.split(mutate)]


# Which arm of `ab` wins is chance, and the value is null if none does.
VARIES = {("ab", ".winner")}


def json_keys(old, new):
    commands = json_commands(old)
    for command, text in help_texts(old.program).items():
        if re.search(r"--format \S*(json|stryker)", text) and all(words[0] != command for words in commands):
            yield f"{command} prints JSON, and this test does not run it"
    for words in commands:
        before, after = run(old.program, *words), run(new.program, *words)
        if after.returncode != before.returncode:
            yield f"{shlex.join(words)} exited with {before.returncode}, and now with {after.returncode}"
        lost = set(shape(json.loads(before.stdout))) - set(shape(json.loads(after.stdout or "null")))
        for place, kind in sorted(lost):
            if kind == "key" or (words[0], place) not in VARIES:
                yield f"{shlex.join(words)} lost {place} ({kind})"


# ---- Programs


def examples(old, new):
    capture = ["-pthread", "-x", "c", new.source / "fixtures/capture.c"]
    library = [new.library, f"-Wl,-rpath,{new.library.parent}"]
    for compiler, suffix in ("cc", "c"), ("c++", "cpp"):
        for name, rest in ("capture", capture), ("in-process/check", library):
            file = f"examples/{name}.{suffix}"
            built = run(compiler, f"-I{new.include}", old.source / file, *rest, "-o", "example")
            if built.returncode:
                yield f"{file} does not build:\n{built.stderr}"
            elif name == "capture":
                yield from expect(0, "", "./example", f"{suffix}.jsonl")
                yield from expect(0, "PASS", new.program, "check", f"{suffix}.jsonl")
            else:
                yield from expect(0, "pass, rows", "./example")
                yield from expect(1, "penalty: ", "./example", "faulty")


def expect(status, text, *command, **options):
    done = run(*command, **options)
    if done.returncode != status or text not in done.stdout + done.stderr:
        output = (done.stdout + done.stderr)[-4000:]
        yield f"{shlex.join(done.args)}: exit {done.returncode}, wanted {status} and {text!r}:\n{output}"


def python_environment(build):
    return {**os.environ, "PYTHONPATH": str(build.package), "DECODECHECK": str(build.program)}


@functools.cache
def names_of(build):
    return json.loads(must(sys.executable, "-B", HERE / "python_names.py", env=python_environment(build)))


def call_changes(before, after):
    places = {name: (index, kind, default) for index, (name, kind, default) in enumerate(after)}
    for index, (name, kind, default) in enumerate(before):
        place, kind_now, default_now = places.pop(name, (None, None, None))
        if kind_now is None:
            yield f"lost the parameter {name}"
        elif kind_now not in (kind, "POSITIONAL_OR_KEYWORD") or ("POSITIONAL" in kind and place != index):
            yield f"takes {name} in another way"
        elif default is not None and default_now != default:
            yield f"has another default for {name}"
    for name, (_, kind, default) in places.items():
        if default is None and not kind.startswith("VAR_"):
            yield f"needs the new parameter {name}"


def python_names(old, new):
    today = names_of(new)
    for name, was in names_of(old).items():
        if was["public"] and name not in today:
            yield f"{name} is gone"
        elif was["public"] and was["parameters"] is not None:
            for change in call_changes(was["parameters"], today[name]["parameters"] or []):
                yield f"{name} {change}"


def python_calls(old, new):
    """The release's own tests that need no model, on today's package."""
    pytest = [sys.executable, "-B", "-m", "pytest", "-qx", "-p", "no:cacheprovider", "-o", "pythonpath="]
    # These two are no user's calls: one compares private tables, and the other needs models.
    pytest += ["-k", "not test_the_presets_are_those_of_the_c_writer and not example"]
    for files in ["oracle"], ["writer", "seam"]:
        paths = [old.source / f"tests/python/test_{name}.py" for name in files]
        yield from expect(0, " passed", *pytest, *paths, env=python_environment(new))


# ---- Stored files


def judged_alike(old, new, path):
    """The same verdict from the same evidence, with no warning about a part that was passed over."""

    def summary(build):
        verdict = json.loads(run(build.program, "check", path, "--format", "json").stdout or "{}")
        found = sorted({finding["check"] for finding in verdict.get("findings", [])})
        return [found, *(verdict.get(key) for key in ("verdict", "rows", "steps", "warnings"))]

    before, after = summary(old), summary(new)
    if before[1] not in ("pass", "fail") or after != before:
        yield f"{path} was judged {before}, and is {after}"


def traces(old, new):
    for index, options in enumerate(RUNS):
        trace = f"{index}.jsonl"
        must(old.program, "run", "--no-check", "-o", trace, *SHORT, *options.split())
        yield from judged_alike(old, new, trace)
    writer = "import test_oracle; test_oracle.write_round('python.jsonl', [0, 2, 3])"
    environment = {**os.environ, "PYTHONPATH": f"{old.package}:{old.source}/tests/python"}
    must(sys.executable, "-B", "-c", writer, env=environment)
    yield from judged_alike(old, new, "python.jsonl")
    # The other way: a trace of today's that uses nothing new opens in the release.
    must(new.program, "run", "--no-check", "-o", "today.jsonl", *SHORT)
    yield from expect(0, "PASS", old.program, "check", "today.jsonl")


def fixtures(old, new):
    must(old.program, "run", "--no-check", "-o", "fail.jsonl", *RUNS[4].split())
    must(old.program, "reduce", "fail.jsonl", "-o", "reduced.jsonl")
    for fixture in "reduced.jsonl", *sorted(old.source.glob("fixtures/cases/*.jsonl")):
        yield from judged_alike(old, new, fixture)
    for fixture in old.source.glob("fixtures/engine/*.json"):
        yield from expect(0, "PASS", new.program, "run", fixture, "--request-count", "2", "--max-tokens", "4")


def suites(old, new):
    for suite in sorted(old.source.glob("examples/demo/*.json")):
        yield from expect(0, "PASS", new.program, "suite", suite)
    for suite in *old.source.glob("runners/**/suites/*.json"), old.source / "examples/kit/cuda.json":
        before, after = cells_of(old, suite), cells_of(new, suite)
        if not before or after != before:
            yield f"{suite.name} has other cells:\n{after[:2000]}"


def cells_of(build, suite):
    """The commands, without the program's path and the folder that is named after the time."""
    listed = run(build.program, "suite", suite, "--list").stdout
    return re.sub(r"/run-[\d-]+/", "/run/", listed.replace(str(build.program), "decodecheck"))


def mutate_configs(old, new):
    """A config names mutants, so each must keep its name and id."""
    subjects = [(old.source / "mutants/cases/accept-loop", "accept.hpp", "mutants.json")]
    for config in sorted(old.source.glob("mutants/own/*.json")):
        subjects += [(old.source, file, config) for file in old.source.glob(f"reference/**/{config.stem}.c")]
    for folder, file, config in subjects:
        words = ["mutate", file, "--config", config, "--list", "--format", "stryker"]
        before, after = (run(build.program, *words, cwd=folder) for build in (old, new))
        lost = sorted(mutants_in(before) - mutants_in(after))
        if lost or not mutants_in(before):
            yield f"{file} lost the mutants {lost[:5]}: {after.stderr}"


def mutants_in(done):
    files = json.loads(done.stdout or "{}").get("files", {})
    return {(mutant["id"], mutant["description"]) for file in files.values() for mutant in file["mutants"]}


def make_kit(old):
    must(old.program, "cases", "kit", "--max-vocab", "300")
    must("cc", "-ffp-contract=off", old.source / "examples/kit/runner.c", "-o", "runner", "-lm")
    must("./runner", "kit")


def kits(old, new):
    make_kit(old)
    yield from judged_alike(old, new, "kit")
    yield from expect(0, "PASS", new.program, "check", "kit")
    output = min(Path("kit").glob("*/penalized.bin"))
    output.write_bytes(bytes(output.stat().st_size))
    yield from expect(1, "FAIL", new.program, "check", "kit")
    must(new.program, "cases", "new-kit", "--max-vocab", "300")
    yield from expect(0, "", "./runner", "new-kit")
    yield from expect(0, "PASS", new.program, "check", "new-kit")


# ---- Planted breaks


def wrapped(script):
    """A program that runs this script, in which $real is today's."""

    def plant(build):
        program = Path("wrapper").resolve()
        program.write_text(f"#!/bin/sh\nreal={shlex.quote(str(build.program))}\n{script}\n")
        program.chmod(0o755)
        return replace(build, program=program)

    return plant


def refusing(pattern):
    return wrapped(f'case "$*" in {pattern}) echo refused >&2; exit 2;; esac; exec "$real" "$@"')


def rewriting(before, after):
    return wrapped(f'"$real" "$@" >"$0.out"; status=$?; sed \'s/{before}/{after}/g\' "$0.out"; exit $status')


def editing(*change):
    return lambda build: edited(build, *change)


PARTS = {
    flags: [(refusing("*--no-diagnosis*"), "check --no-diagnosis is refused")],
    json_keys: [(rewriting('"rows":', '"row_count":'), "lost .rows")],
    examples: [(editing("include", "capture.h", "repetition_penalty", "repetition"), "does not build")],
    python_names: [
        (editing("package", "oracle.py", "min_rows", "least_rows"), "lost the parameter min_rows")
    ],
    python_calls: [(editing("package", "oracle.py", "AssertionError", "ValueError"), "ValueError")],
    traces: [(rewriting('"rows":', '"rows":1'), "0.jsonl was judged")],
    fixtures: [(rewriting('"fail"', '"pass"'), "reduced.jsonl was judged")],
    suites: [(refusing("suite*"), "refused")],
    mutate_configs: [(rewriting(" => ", " -> "), "lost the mutants")],
    kits: [(refusing("'check kit'*"), "kit was judged")],
}

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    os.environ.pop("MAKEFLAGS", None)
    sys.exit(main(__doc__, PARTS))
