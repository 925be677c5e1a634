"""Installs the package as a user would, into a new environment, and uses it with the source removed."""

import os
import re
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
TESTS = """
import sys

def test_unused():
    assert not {"decodecheck", "numpy"} & set(sys.modules)

def decode(check_decoding, token, **options):
    from decodecheck import TraceWriter
    with check_decoding(TraceWriter, vocab=2, **options) as writer:
        writer.request("a", [])
        writer.step("a", token, raw=[0, 1])

def test_right(check_decoding):
    decode(check_decoding, 1)

def test_wrong(check_decoding):
    decode(check_decoding, 0)

def test_short(check_decoding):
    decode(check_decoding, 1, min_rows=2)

def test_gaps(check_decoding):
    decode(check_decoding, 1, strict=True)
"""
PLUGINS = """
import sys
from importlib.metadata import distribution
for point in distribution("decodecheck").entry_points:
    if point.group != "pytest11":
        point.load()()
        print(point.value)
assert "decodecheck" not in sys.modules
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


def test_a_git_url_brings_the_whole_tool(source, tmp_path):
    wheel = [sys.executable, "-m", "pip", "wheel", "--no-deps", f"git+{source.as_uri()}"]
    run(*wheel, cwd=tmp_path, CFLAGS="-O0", DECODECHECK_BUNDLE="1")
    python = install(next(tmp_path.glob("decodecheck-*.whl")), tmp_path)
    shutil.rmtree(source)
    verdict, oracle = run(
        python, "-c", USE + "import decodecheck.seam as s; s.Seam()", cwd=tmp_path, PATH=""
    ).stdout.split()
    assert verdict == "pass"
    assert oracle.startswith(str(tmp_path / "venv"))
    installed = {path.name.split("-")[0] for path in tmp_path.glob("venv/lib/*/site-packages/*.dist-info")}
    assert {name for name in installed if not name.startswith("tree_sitter")} == {"decodecheck", "numpy"}
    for command in ([python.with_name("decodecheck")], [python, "-m", "decodecheck"]):
        assert_the_command_works(command, tmp_path)
    plugins = run(python, "-c", PLUGINS, cwd=tmp_path).stdout.split()
    assert sorted(plugins) == ["decodecheck_plugins:sglang", "decodecheck_plugins:vllm"]
    assert_the_fixture_judges(python, tmp_path)


def assert_the_command_works(command, folder):
    assert run(*command, "check", "run.jsonl", cwd=folder, PATH="").stdout.startswith("PASS")
    assert run(*command, "check", "absent.jsonl", cwd=folder, check=False, PATH="").returncode == 2
    if sys.platform == "linux":
        program = ["/bin/cat", "/proc/self/maps"]
        mapped = run(*command, "record", "-o", "none.jsonl", "--", *program, cwd=folder, check=False).stdout
        assert re.search(re.escape(str(folder / "venv")) + ".*llama-shim.so", mapped)


def assert_the_fixture_judges(python, folder):
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        f"pytest=={pytest.__version__}",
        cwd=folder,
    )
    (folder / "test_user.py").write_text(TESTS)
    report = run(python, "-m", "pytest", "-v", "test_user.py", cwd=folder, check=False, PATH="").stdout
    outcomes = dict(re.findall(r"::test_(\w+) (PASSED|FAILED)", report))
    assert [name for name in outcomes if outcomes[name] == "PASSED"] == ["unused", "right"]
    for text in ("decodecheck: fail", "only 1 rows were checked", "the pass has gaps", "The trace is"):
        assert text in report


def test_a_wheel_built_without_a_compiler_says_what_it_needs(source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source, cwd=tmp_path, CC="false")
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("decodecheck-*-py3-none-*.whl")
    assert "decodecheck/py.typed" in zipfile.ZipFile(wheel).namelist()
    python = install(wheel, tmp_path)

    alone = run(python, "-c", USE, cwd=tmp_path, check=False, PATH="")
    assert "OracleError: the decodecheck command was not found" in alone.stderr
    assert "set DECODECHECK" in alone.stderr
    as_module = run(python, "-m", "decodecheck", cwd=tmp_path, check=False, PATH=str(python.parent))
    assert (as_module.returncode, "set DECODECHECK" in as_module.stderr) == (2, True)
    for variables in ({"PATH": str(find_oracle().parent)}, {"PATH": "", "DECODECHECK": str(find_oracle())}):
        assert run(python, "-c", USE, cwd=tmp_path, **variables).stdout.split() == [
            "pass",
            str(find_oracle()),
        ]
