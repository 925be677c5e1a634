"""Rewrites the copies of reference/*.def: the regions from "Generated: NAME" to "End of NAME"."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from regions import REGIONS
from tables import read_tables


def filled(text: str, path: Path, name: str, lines: Iterable[str]) -> str:
    """`text` with these lines in the region, indented as its first marker is."""
    region = re.search(rf"^( *)\S+ Generated: {name}\b.*\n((?s:.*?))^.*End of {name}\b", text, re.MULTILINE)
    if not region:
        sys.exit(f'{path}: no region runs from "Generated: {name}" to "End of {name}"')
    if path.suffix in (".c", ".h"):
        lines = ["/* clang-format off */", *lines, "/* clang-format on */"]
    elif path.suffix == ".md":
        lines = ["", *lines, ""]
    body = "".join(f"{region[1]}{line}\n" for line in lines)
    return text[: region.start(2)] + body + text[region.end(2) :]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and exit 1 if a copy is stale")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2])
    options = parser.parse_args()
    tables = read_tables(options.root / "reference")
    stale = False
    for name, regions in REGIONS.items():
        path = options.root / name
        old = new = path.read_text(encoding="utf-8")
        for region in regions:
            new = filled(new, path, region.__name__, region(tables))
        if new != old and options.check:
            print(f"{name} differs from the tables in reference/; run `make generate`")
            stale = True
        elif new != old:
            path.write_text(new, encoding="utf-8")
            print(f"wrote {name}")
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
