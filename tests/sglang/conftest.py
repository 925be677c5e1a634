"""`make test-sglang` runs these tests, through launch.py."""

import pytest
import tiny_model

_measured = []


def pytest_configure(config):
    config.addinivalue_line("markers", "matrix: left out of CI; `make test-sglang-matrix` runs it")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    tiny_model.write(folder)
    return folder


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.fixture
def measured(request):
    """Prints a verdict's counts at the end of the run, so that a pass shows what it covered."""
    return lambda verdict: _measured.append(
        f"{request.node.name}: {verdict.rows} rows, {verdict.undecided} undecided"
    )


def pytest_terminal_summary(terminalreporter):
    for line in _measured:
        terminalreporter.write_line(line)
