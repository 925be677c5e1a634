"""usage: python -m decodecheck.serving FOLDER TRACE [--differences]
       python -m decodecheck.serving --live FOLDER SOCKET BYTES

Merges the spools in FOLDER. `decodecheck record` runs this when the engine has ended. It reads the report
from standard output, and the reason for exit status 2 from standard error. After any other failure it keeps
FOLDER.

`record --live` runs the second form beside the engine. SOCKET is a descriptor that leads to the checker, and
BYTES limits the steps that are held in memory.
"""

from __future__ import annotations

import sys
from pathlib import Path

from ..errors import CaptureError
from .live import feed
from .merge import Summary, count_of, merge, notes_of


def _report(summary: Summary, path: Path) -> None:
    print(f"recorded {count_of(summary.rows, 'row')} of {count_of(summary.requests, 'request')} in {path}")
    for line in notes_of(summary):
        print(f"  {line}")


def main(arguments: list[str]) -> int:
    if len(arguments) == 4 and arguments[0] == "--live" and all(map(str.isdecimal, arguments[2:])):
        return feed(Path(arguments[1]), int(arguments[2]), int(arguments[3]))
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
