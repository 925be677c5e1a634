"""Shows that check.py can fail: each page in faulty/ gets the exit code and words of its first line.

faulty_pages.py PROGRAM
"""

import re
import subprocess
import sys
from pathlib import Path

from links import unlisted_pages

HERE = Path(__file__).resolve().parent


def main():
    pages = sorted(HERE.glob("faulty/*.md"))
    assert pages
    for page in pages:
        status, words = re.match(r"Exit (\d): (.*)", page.read_text(encoding="utf-8")).groups()
        command = [sys.executable, "-B", HERE / "check.py", sys.argv[1], page]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert done.returncode == int(status) and words in done.stdout, f"{page}:\n{done.stdout}{done.stderr}"
    assert list(unlisted_pages(pages[0], pages[1:2]))
    print(f"manual: {len(pages)} faulty pages were each reported")


if __name__ == "__main__":
    main()
