"""Holds the manual to the program: its console examples print what they show, and its links lead somewhere.

    check.py PROGRAM [PAGE...]

Without pages it takes README.md and docs/, and the README must link to every page.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from console import SOURCE, run_page
from links import broken_links, links, unlisted_pages
from pages import blocks


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=lambda path: Path(path).resolve())
    parser.add_argument("pages", type=Path, nargs="*")
    arguments = parser.parse_args()

    pages, problems = arguments.pages, []
    if not pages:
        contents, chapters = SOURCE / "README.md", sorted(SOURCE.glob("docs/**/*.md"))
        pages = [contents, *chapters]
        problems += unlisted_pages(contents, chapters)

    counts, skips = Counter(), Counter()
    for page in pages:
        problems += broken_links(page)
        counts["links"] += len(list(links(page)))
        counts["recipes"] += sum(block.language == "sh" for block in blocks(page))
        for line, outcome in run_page(page, arguments.program):
            counts[outcome.kind] += 1
            if outcome.kind == "failed":
                problems.append(f"{page}:{line}: {outcome.detail}")
            elif outcome.kind == "skipped":
                skips[outcome.detail] += 1
    if not arguments.pages and not counts["passed"]:
        problems.append("no example passed")

    for problem in problems:
        print(f"FAIL {problem}")
    print(f"manual: {len(pages)} pages, {counts['links']} links, {len(problems)} problems")
    print(f"  examples: {counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    for reason, count in sorted(skips.items()):
        print(f"  skipped for want of {reason}: {count}")
    print(f"  `sh` blocks, which are never run: {counts['recipes']}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
