"""A row added to a table makes every copy stale, and generating again mends them."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROW = 'DC_STAGE(top_z, top_z, REAL, 0, FRACTION, temperature, "A new truncation")\n'


class AddedRow(unittest.TestCase):
    def test_it_reaches_every_copy(self):
        with tempfile.TemporaryDirectory() as folder:
            for part in ("reference", "include", "fixtures", "docs", "runners/adapters/python"):
                shutil.copytree(ROOT / part, Path(folder, part))
            table = Path(folder, "reference/settings.def")
            table.write_text(table.read_text().replace("#undef DC_SETTING", ROW + "#undef DC_SETTING"))
            generate = [sys.executable, "-B", ROOT / "scripts/generate/generate.py", "--root", folder]
            stale = subprocess.run([*generate, "--check"], capture_output=True, text=True)
            self.assertEqual(stale.returncode, 1)
            subprocess.run(generate, capture_output=True, check=True)
            subprocess.run([*generate, "--check"], check=True)
            copies = [line.split()[0] for line in stale.stdout.splitlines()]
            self.assertLessEqual({"fixtures/capture.c", "include/decodecheck/capture.h"}, set(copies))
            for copy in copies:
                self.assertIn("top_z", Path(folder, copy).read_text())


if __name__ == "__main__":
    unittest.main()
