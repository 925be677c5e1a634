"""Holds `check` to the first release's JSON verdicts: every stored key keeps its value, and others may be added.

    golden.py PROGRAM [--store]

The traces are those of fixtures/cases/ and, in golden/planted.tar.xz, one of each planted fault and some clean
runs. They are stored, since the built-in engine's logits depend on the BLAS kernel. --store writes the verdicts
of the traces that have none yet.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

GOLDEN = Path(__file__).resolve().parent / "golden"
SAMPLES = GOLDEN.parents[2] / "fixtures" / "cases"


def verdict_of(program, trace):
    command = [program, "check", trace.name, "--format", "json", "--max-findings", "4"]
    return json.loads(subprocess.run(command, cwd=trace.parent, capture_output=True, timeout=60).stdout)


def differences(old, new, place=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(missing)"), f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from differences(before, after, f"{place}.{index}")
    elif old != new:
        yield f"{place[1:]} was {old!r}, and is {new!r}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=lambda path: Path(path).resolve())
    parser.add_argument("--store", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as planted:
        subprocess.run(["tar", "-xJf", GOLDEN / "planted.tar.xz", "-C", planted], check=True)
        folders = {"samples": SAMPLES, "planted": Path(planted)}
        for kind, folder in folders.items() if options.store else ():
            (GOLDEN / kind).mkdir(exist_ok=True)
            for trace in folder.glob("*.jsonl"):
                stored = GOLDEN / kind / f"{trace.stem}.json"
                if not stored.exists():
                    stored.write_text(json.dumps(verdict_of(options.program, trace)) + "\n")
        passed = failed = 0
        for stored in sorted(GOLDEN.glob("*/*.json")):
            new = verdict_of(options.program, folders[stored.parent.name] / f"{stored.stem}.jsonl")
            found = list(differences(json.loads(stored.read_text()), new))
            for line in found:
                print(f"{stored.parent.name}/{stored.stem}: {line}")
            passed, failed = passed + (not found), failed + bool(found)
    print(f"golden: {passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
