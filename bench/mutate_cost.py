"""The cost of a mutant, as a ratio to one build and test divided by the jobs. Run from the project's root."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GOAL = 1.2
SUBJECT = "reference/stages/penalty.c"
BUILD = "make -f mutants/own/Makefile build/penalty-arms"
TEST = "build/penalty-arms --tap --jobs 1"
# None of these makes the subject loop for ever. Such a mutant costs its time-out, whatever the runner does.
OPERATORS = ["force-condition", "drop-operand", "equality", "min-max"]
REPEATS = 10


def build_and_test(project: Path) -> float:
    (project / SUBJECT).touch()
    start = time.monotonic()
    for command in (BUILD, TEST):
        subprocess.run(command, shell=True, cwd=project, check=True, capture_output=True)
    return time.monotonic() - start


def measure(program: Path, project: Path, jobs: int) -> bool:
    command = [str(program), "mutate", SUBJECT, "--build", BUILD, "--test", TEST, "--jobs", str(jobs)]
    command += ["--format", "stryker", "--exclude", "./build", *(f"--operator={name}" for name in OPERATORS)]
    # Half of the plain runs come before and half after, so that a drift in speed touches both sides.
    plain = [build_and_test(project) for _ in range(REPEATS)]
    start = time.monotonic()
    run = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    whole = time.monotonic() - start
    plain += [build_and_test(project) for _ in range(REPEATS)]
    if run.returncode not in (0, 1):
        sys.exit(run.stderr)
    report = json.loads(run.stdout)
    count = len(report["files"][SUBJECT]["mutants"])
    ideal = statistics.mean(plain) / jobs
    each: float = report["performance"]["mutation"] / 1000 / count
    print(
        f"jobs {jobs}: {count} mutants, {each * 1000:.0f} ms each, against {ideal * 1000:.0f} ms; "
        f"ratio {each / ideal:.2f} (goal {GOAL}), or {whole / count / ideal:.2f} with the set-up"
    )
    return each / ideal <= GOAL


def main() -> int:
    program = Path(sys.argv[1]).resolve()
    for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        for part in ("include", "reference", "tests/reference", "mutants/own"):
            shutil.copytree(part, project / part)
        build_and_test(project)
        met = [measure(program, project, jobs) for jobs in sorted({1, min(os.cpu_count() or 1, 4)})]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
