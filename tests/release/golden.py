"""Holds `check` to the first release's JSON verdicts: each key keeps its value, and keys may be added.

    golden.py PROGRAM [--store]

The traces are those of fixtures/cases/ and, in golden/planted.tar.xz, one of each planted fault and some
clean runs. They are stored, since the built-in engine's logits depend on the BLAS kernel. --store writes the
verdicts of the traces that have none yet.

A stored verdict is never edited. golden/corrections.json lists each intended difference, with its reason:

    {"traces": "samples/pass", "key": "undecided", "was": 1, "now": 0, "reason": "..."}
    {"traces": "*", "key": "findings.*.message", "reword": ["old words", "new words"], "reason": "..."}

`traces` and `key` are shell patterns for what a failure prints. `was` may be left out where the stored
value is long. Entries apply in order, and one that explains no difference fails.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from fnmatch import fnmatchcase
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
        yield place[1:], old, new


def load_corrections(path):
    corrections = json.loads(path.read_text())
    for entry in corrections:
        change = set(entry) - {"traces", "key", "reason"}
        complete = all(entry.get(key, "").strip() for key in ("traces", "key", "reason"))
        if not complete or change not in ({"was", "now"}, {"now"}, {"reword"}):
            sys.exit(f"{path}: an entry needs traces, key, reason, and either now or reword: {entry}")
    return corrections


def corrected(value, entry):
    if "reword" in entry:
        return value.replace(*entry["reword"]) if isinstance(value, str) else value
    return entry["now"] if entry.get("was", value) == value else value


def unexplained(trace, old, new, corrections, used):
    """Yields the differences that remain after the corrections, and appends those that apply to `used`."""
    for key, stored, now in differences(old, new):
        wanted = stored
        for entry in corrections:
            applies = fnmatchcase(trace, entry["traces"]) and fnmatchcase(key, entry["key"])
            if applies and corrected(wanted, entry) != wanted:
                wanted = corrected(wanted, entry)
                used.append(entry)
        for place, before, after in differences(wanted, now, f".{key}"):
            yield f"{trace}: {place} should be {before!r}, and is {after!r}"


def check_corrections():
    """A correction lets through the one change that it states."""
    entries = [
        {"traces": "a", "key": "rows", "was": 1, "now": 2},
        {"traces": "*", "key": "text", "reword": ["lane", "slot"]},
    ]

    def count(trace, **new):
        old = {"rows": 1, "text": "lane 3"}
        return len(list(unexplained(trace, old, old | new, entries, [])))

    assert count("a", rows=2, text="slot 3", added=0) == 0
    assert count("a", rows=3) == count("b", rows=2) == count("a", text="slot 4") == 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=lambda path: Path(path).resolve())
    parser.add_argument("--store", action="store_true")
    options = parser.parse_args()
    check_corrections()
    corrections, used = load_corrections(GOLDEN / "corrections.json"), []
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
            name = f"{stored.parent.name}/{stored.stem}"
            found = list(unexplained(name, json.loads(stored.read_text()), new, corrections, used))
            for line in found:
                print(line)
            passed, failed = passed + (not found), failed + bool(found)
    idle = [entry for entry in corrections if entry not in used]
    for entry in idle:
        print(f"corrections.json: this explains no difference: {json.dumps(entry)}")
    print(f"golden: {passed} passed, {failed} failed, {len(corrections)} corrections")
    return 1 if failed or idle or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
