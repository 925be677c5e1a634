"""Finds and runs the C oracle. Nothing is judged in Python."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .dialects import Dialect, dialect_fields
from .errors import OracleError

StrPath = str | os.PathLike[str]

BUNDLE = Path(__file__).parent / "_native"
_EXIT_CODES = {"pass": 0, "fail": 1, "error": 2}


@dataclass(frozen=True)
class Finding:
    """One failed check. A field that the check does not have is None."""

    check: str
    request: str | None
    step: int | None
    row: int | None
    token: int | None
    causes: list[str]
    message: str
    confined_to: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Gap:
    """Something that the run did not show. The message says what to change so that it would."""

    reason: str
    count: int
    message: str


@dataclass(frozen=True)
class Verdict:
    """The oracle's answer. It is true only for a pass. `data` is the whole JSON object."""

    verdict: str
    rows: int
    undecided: int
    unchecked: int
    findings: list[Finding]
    error: str | None
    data: dict[str, Any] = field(repr=False)
    gaps: list[Gap] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def __getitem__(self, key: str) -> Any:
        return self.data[key]


def find_oracle(oracle: StrPath | None = None) -> Path:
    """The command: `oracle`, else $DECODECHECK, else the copy built with this package, else one on PATH."""
    named = oracle or os.environ.get("DECODECHECK")
    if named:
        found = (
            shutil.which(os.fspath(named)) if isinstance(named, str) else shutil.which(Path(named).absolute())
        )
        if found is None:
            source = "oracle=" if oracle else "DECODECHECK="
            raise OracleError(f"{source}{named} is not a program that can be run")
        return Path(found).absolute()
    found = shutil.which(BUNDLE / "decodecheck") or shutil.which("decodecheck")
    if found is None:
        raise OracleError(
            "the decodecheck command was not found: this package was installed without it, and it is not "
            "on PATH. Either run `make` in a checkout and set DECODECHECK to its build/decodecheck, or "
            "install a C compiler, make and cJSON (libcjson-dev) and install this package again with "
            "`pip install --force-reinstall --no-cache-dir`."
        )
    return Path(found).absolute()


def check(trace: StrPath, *, dialect: Dialect | None = None, oracle: StrPath | None = None) -> Verdict:
    """The verdict on a closed trace. `dialect` replaces the trace's own.

    A trace that cannot be read gives the verdict "error". OracleError means that there is no verdict at all.
    """
    done = _run(trace, dialect, oracle, "json")
    try:
        data = json.loads(done.stdout)
        understood = data["schema_version"] == 1 and _EXIT_CODES[data["verdict"]] == done.returncode
    except (ValueError, KeyError, TypeError):
        understood = False
    if not understood:
        raise OracleError(
            f"{done.args[0]} gave no verdict that this package can read (exit status {done.returncode}): "
            f"{done.stderr.strip() or done.stdout[:200]}"
        )
    return Verdict(
        verdict=data["verdict"],
        rows=data["rows"],
        undecided=data["undecided"],
        unchecked=data["unchecked"],
        findings=[_finding(item) for item in data["findings"]],
        error=data.get("error"),
        data=data,
        gaps=[Gap(gap["reason"], gap["count"], gap["message"]) for gap in data.get("gaps", [])],
    )


def assert_passes(
    trace: StrPath,
    *,
    min_rows: int = 1,
    strict: bool = False,
    dialect: Dialect | None = None,
    oracle: StrPath | None = None,
) -> Verdict:
    """Raises AssertionError with the oracle's report unless the trace passes on at least `min_rows` rows.

    With `strict`, a pass that has a gap raises too.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    verdict = check(trace, dialect=dialect, oracle=oracle)
    if not verdict.passed:
        report = _run(trace, dialect, oracle, "text")
        raise AssertionError(f"decodecheck: {verdict.verdict}\n{report.stdout}{report.stderr}".rstrip())
    if verdict.rows < min_rows:
        raise AssertionError(
            f"decodecheck: only {verdict.rows} rows were checked, and {min_rows} are required"
        )
    if strict and "gaps" not in verdict.data:
        raise OracleError(f"{find_oracle(oracle)} is too old to state gaps, which strict=True needs")
    if strict and verdict.gaps:
        gaps = "".join(f"\n  {gap.reason}: {gap.message}" for gap in verdict.gaps)
        raise AssertionError(f"decodecheck: the pass has gaps, and strict=True allows none{gaps}")
    return verdict


def _finding(item: dict[str, Any]) -> Finding:
    place = {name: item.get(name) for name in ("request", "step", "row", "token", "confined_to", "reason")}
    return Finding(
        check=item["check"], causes=item.get("causes", []), message=item.get("message", ""), **place
    )


def _run(
    trace: StrPath, dialect: Dialect | None, oracle: StrPath | None, form: str
) -> subprocess.CompletedProcess[str]:
    path = os.fspath(trace)
    # A name that starts with a dash would be read as an option, or as standard input.
    name = f"./{path}" if path.startswith("-") else path
    return run_oracle(oracle, "check", name, "--format", form, *dialect_option(dialect))


def dialect_option(dialect: Dialect | None) -> list[str]:
    if dialect is None:
        return []
    return ["--dialect", dialect if isinstance(dialect, str) else json.dumps(dialect_fields(dialect))]


def run_oracle(oracle: StrPath | None, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [str(find_oracle(oracle)), *arguments]
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise OracleError(f"cannot run {command[0]}: {error}") from error
