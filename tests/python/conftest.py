"""`make test-python` runs these tests. It names the oracle, models and releases in the environment."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROMPTS = [
    "The lighthouse keeper wrote in his log that the lighthouse",
    "One, two, three, four. One, two, three, four. One,",
    "def add(a, b):\n    return",
    "Rain",
]
_measured = []


def events(trace, kind):
    lines = [json.loads(line) for line in Path(trace).read_text().splitlines()]
    return [event for event in lines if event["type"] == kind]


def checks_of(verdict):
    assert verdict.verdict == "fail", verdict
    return {finding.check for finding in verdict.findings}


@pytest.fixture
def trace(tmp_path):
    """A trace's path. Rows of real models take hundreds of megabytes, so they do not outlive the test."""
    yield tmp_path / "run.jsonl"
    for rows in tmp_path.glob("*.rows"):
        rows.unlink()


@pytest.fixture(scope="session")
def models():
    return Path(os.environ.get("DC_MODELS", ROOT / "build/models"))


@pytest.fixture
def measured(request):
    """Prints a verdict's counts at the end of the run, so that a pass shows what it covered."""
    return lambda verdict: _measured.append(
        f"{request.node.name}: {verdict.rows} rows, {verdict.undecided} undecided"
    )


def pytest_terminal_summary(terminalreporter):
    for line in _measured:
        terminalreporter.write_line(line)
