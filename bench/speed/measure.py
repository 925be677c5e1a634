"""`make bench`: checking speed against its floors, and how time and memory grow."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(sys.argv[1])
SPEED = BUILD / "bench" / "speed"
SAMPLED = "temperature=0.7 top_p=0.9"

# A name, a shape as speed.c reads it, and the goal. Unless it says otherwise, the rows take about 19 MB.
IN_PROCESS = [
    ("f32", "rows=16", 0.85),
    ("f32, rows in main memory", "rows=256", 0.85),
    ("bf16", "raw=bf16 rows=32", 0.8),
    ("f16", "raw=f16 rows=32", 0.8),
    ("bf16, rows in main memory", "raw=bf16 rows=512", 0.8),
    ("f16, rows in main memory", "raw=f16 rows=512", 0.8),
    ("f32, 32,000-token history", "history=32000 rows=256", 0.7),
    ("bf16 raw, f32 penalized", "raw=bf16 penalized=f32 rows=20", None),
    ("f32, 100 tokens banned", "banned=100", None),
    ("f32, 1,000 tokens allowed", "allowed=1000", None),
    ("f32, approximate division", "approximate=1", None),
    ("f32, temperature 0.7", "temperature=0.7", None),
    ("f32, temperature 0.7, top_p 0.9", SAMPLED, None),
    ("bf16, temperature 0.7, top_p 0.9", f"raw=bf16 rows=32 {SAMPLED}", None),
]
# Each is one request of about 1 GB.
FROM_FILES = [
    ("f32, greedy", 832, "", 1.0),
    ("bf16, greedy", 1664, "raw=bf16", 1.0),
    ("f32, temperature 0.7, top_p 0.9", 832, SAMPLED, 0.7),
]


def numbers(*command: object) -> list[float]:
    done = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True)
    return [float(word) for word in done.stdout.split()]


def cost(*command: object) -> tuple[float, float]:
    """Seconds on the clock, and peak resident megabytes, which bound the heap."""
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} exited with {process.returncode}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def show(name: str, rate: float, floor: float, ratio: float, note: str = "") -> None:
    print(f"  {name:34}{rate:9,.0f}{floor:10,.0f}{ratio:8.2f}{note}", flush=True)


def against(goal: float | None, ratio: float) -> str:
    return "" if goal is None else f"{goal:7.2f}{'' if ratio >= goal else ' missed'}"


def in_process(trace: Path) -> None:
    print("Rows of 151,936 logits a second, with a 1,024-token history. The floor of a sampled row")
    print("also takes a maximum and one vector exponential a logit.")
    print(f"  {'':34}{'rows/s':>9}{'floor':>10}{'ratio':>8}{'goal':>7}")
    print("In process on one thread, against memcmp")
    floors = []
    for name, shape, goal in IN_PROCESS:
        ours, floor, ratio = numbers(SPEED, "memory", *shape.split())
        floors.append(floor)
        show(name, ours, floor, ratio, against(goal, ratio))
    numbers(SPEED, "write", trace, 1)
    rates = numbers(sys.executable, Path(__file__).with_name("rivals.py"), trace)
    for name, rate in zip(("NumPy, f32", "torch, f32"), rates, strict=True):
        show(name, rate, floors[0], rate / floors[0])


def from_files(trace: Path) -> None:
    print("Whole processes on a cached 1 GB trace, against one thread that maps the files and compares them")
    check = (BUILD / "decodecheck", "check", trace)
    for name, rows, shape, goal in FROM_FILES:
        numbers(SPEED, "write", trace, 1, f"rows={rows}", *shape.split())
        commands = (check, (*check, "--jobs", 1), (SPEED, "map", trace, *shape.split()))
        with open(f"{trace}.rows", "rb") as written:
            os.fsync(written.fileno())
        usual, single, floor = zip(
            *([cost(*command)[0] for command in commands] for _ in range(15)), strict=True
        )
        for label, ours, wanted in ((name, usual, goal), ("  with --jobs 1", single, None)):
            ratio = statistics.median(b / a for a, b in zip(ours, floor, strict=True))
            rates = rows / statistics.median(ours), rows / statistics.median(floor)
            show(label, *rates, ratio, against(wanted, ratio))


def growth(trace: Path) -> None:
    print(f"Growth\n  {'':34}{'seconds':>9}{'peak MB':>10}{'x time':>8}")
    for names, shape, counts in [
        (("1 GB", "10 GB"), "rows=64", (13, 130)),
        (("1,000 requests", "100,000 requests"), "vocab=256 history=64 rows=8", (1_000, 100_000)),
    ]:
        times = []
        for name, requests in zip(names, counts, strict=True):
            numbers(SPEED, "write", trace, requests, *shape.split())
            seconds, peak = sorted(cost(BUILD / "decodecheck", "check", trace) for _ in range(3))[1]
            times.append(seconds)
            print(f"  {name:34}{seconds:9.3f}{peak:10.1f}{seconds / times[0]:8.1f}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        for part in (in_process, from_files, growth):
            part(Path(folder) / "trace.jsonl")


if __name__ == "__main__":
    main()
