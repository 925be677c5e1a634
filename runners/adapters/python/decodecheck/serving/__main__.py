"""usage: python -m decodecheck.serving FOLDER TRACE [--differences]

Merges the spools in FOLDER. `decodecheck record` runs this when the engine has ended. It reads the report
from standard output, and the reason for exit status 2 from standard error. After any other failure it keeps
FOLDER.
"""

from __future__ import annotations

import sys
from pathlib import Path

from ..errors import CaptureError
from .merge import Summary, merge


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _report(summary: Summary, path: Path) -> None:
    print(f"recorded {_count(summary.rows, 'row')} of {_count(summary.requests, 'request')} in {path}")
    print(f"  engine: {summary.engine}")
    if summary.discarded:
        print(f"  steps left out, since the scheduler discarded them: {summary.discarded}")
    for reason, count in summary.unchecked.items():
        print(f"  unchecked: {_count(count, 'request')}: {reason}")
    for note in filter(None, [summary.caution, *summary.notes]):
        print(f"  note: {note}")


def main(arguments: list[str]) -> int:
    differences = arguments[2:] == ["--differences"]
    if len(arguments) != 2 + differences:
        print(__doc__, file=sys.stderr)
        return 2
    folder, path = map(Path, arguments[:2])
    try:
        summary = merge(folder, path, differences=differences)
        if summary.written:
            _report(summary, path)
        summary.raise_if_unsound(path)
    except CaptureError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
