"""Installs the package as a user would, into a new environment, and uses it with the source removed."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from conftest import ROOT
from decodecheck import find_oracle

USE = """
import decodecheck
with decodecheck.TraceWriter("run.jsonl", 2) as writer:
    writer.request("a", [])
    writer.step("a", 1, raw=[0, 1])
print(decodecheck.check("run.jsonl").verdict, decodecheck.find_oracle())
"""


def run(*command, cwd, check=True, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("DECODECHECK", "PYTHONPATH")
    }
    done = subprocess.run(command, cwd=cwd, env={**inherited, **variables}, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


@pytest.fixture
def source(tmp_path):
    """A git repository of the working tree, so that changes not yet committed are tested too."""
    folder = tmp_path / "source"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "build", "__pycache__", "*.egg-info"))
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "-qm",
        "Test",
        cwd=folder,
    )
    return folder


def install(what, folder, **variables):
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    python = folder / "venv/bin/python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-compile",
        what,
        cwd=folder,
        **variables,
    )
    return python


def test_a_git_url_brings_the_oracle_and_the_seam(source, tmp_path):
    python = install(f"git+{source.as_uri()}", tmp_path, CFLAGS="-O0")
    shutil.rmtree(source)
    verdict, oracle = run(
        python, "-c", USE + "import decodecheck.seam as s; s.Seam()", cwd=tmp_path, PATH=""
    ).stdout.split()
    assert verdict == "pass"
    assert oracle.startswith(str(tmp_path / "venv"))
    installed = {path.name.split("-")[0] for path in tmp_path.glob("venv/lib/*/site-packages/*.dist-info")}
    assert installed == {"decodecheck", "numpy"}


def test_a_wheel_built_without_a_compiler_says_what_it_needs(source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source, cwd=tmp_path, CC="false")
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("decodecheck-*-py3-none-*.whl")
    assert "decodecheck/py.typed" in zipfile.ZipFile(wheel).namelist()
    python = install(wheel, tmp_path)

    alone = run(python, "-c", USE, cwd=tmp_path, check=False, PATH="")
    assert "OracleError: the decodecheck command was not found" in alone.stderr
    assert "set DECODECHECK" in alone.stderr
    for variables in ({"PATH": str(find_oracle().parent)}, {"PATH": "", "DECODECHECK": str(find_oracle())}):
        assert run(python, "-c", USE, cwd=tmp_path, **variables).stdout.split() == [
            "pass",
            str(find_oracle()),
        ]
