"""Each rule of structure.py rejects a small project that breaks it, and accepts one that keeps it."""

import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOUND = {
    "include/decodecheck/check.h": "typedef struct dc_checker dc_checker;",
    "reference/low.h": "typedef struct dc_pair { struct { int a; } in; } dc_pair;\nint low(void);",
    "reference/low.c": "typedef int local;\nint low(void) { return 0; }",
    "oracle/high.h": "/* typedef int dc_pair; */\nint high(void);",
    "oracle/high.c": '#include "reference/low.h"\ntypedef long local;\nstruct dc_checker { int a; };\n'
    "int high(void) { return low(); }",
}


def calling(name, other):
    return f"int {other}(void);\nint {name}(void) {{ return {other}(); }}"


def judge(added):
    files = SOUND | added
    objects = [name[:-1] + "o" for name in files if name.endswith(".c")]
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text + "\n")
        for name in objects:
            compiler = shlex.split(os.environ.get("CC", "cc"))
            subprocess.run([*compiler, "-I.", "-c", name[:-1] + "c", "-o", name], cwd=root, check=True)
        command = [sys.executable, Path(__file__).resolve().with_name("structure.py"), ".", *objects]
        return subprocess.run(command, cwd=root, capture_output=True, text=True)


class Structure(unittest.TestCase):
    def rejects(self, added, message):
        run = judge(added)
        self.assertEqual(run.returncode, 1, run.stdout + run.stderr)
        self.assertRegex(run.stdout, message)
        self.assertIn(" 1 breaches", run.stdout)

    def test_a_sound_project(self):
        run = judge({})
        self.assertEqual(run.returncode, 0, run.stdout + run.stderr)

    def test_an_include_that_runs_upward_or_across(self):
        self.rejects({"reference/a.h": '#include "oracle/high.h"'}, "a.h includes oracle/high.h")
        self.rejects({"mutants/a.h": '#include "../oracle/high.h"'}, "a.h includes oracle/high.h")
        self.rejects({"fixtures/a.h": "#include <decodecheck/check.h>"}, "a.h includes include/.*check.h")

    def test_a_public_header_without_a_layer(self):
        self.rejects({"include/decodecheck/new.h": ""}, "new.h has no layer")

    def test_a_call_that_runs_upward_without_an_include(self):
        self.rejects({"support/a.c": calling("a", "high")}, "support/a.c uses _?high of oracle/high.c")

    def test_a_circle_of_three_files(self):
        ring = {f"oracle/{name}.c": calling(name, other) for name, other in ("ab", "bc", "ca")}
        self.rejects(ring, "a circle of calls: oracle/c.c .* oracle/a.c .* oracle/b.c")

    def test_a_type_name_defined_twice(self):
        for text in (
            "typedef enum { A } dc_pair;",
            "struct dc_pair { int a; };",
            "typedef int (*dc_pair)(int);",
        ):
            self.rejects({"mutants/a.h": text}, "dc_pair is defined in reference/low.h and mutants/a.h")
        self.rejects({"mutants/a.h": "typedef char local[2];"}, "local is defined in")


if __name__ == "__main__":
    unittest.main()
