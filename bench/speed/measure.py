"""`make bench`: checking speed against memcmp, and how time and memory grow. All times are CPU times."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(sys.argv[1])
SPEED = BUILD / "bench" / "speed"
VOCAB, HISTORY = 151_936, 1_024
CACHED_ROWS, REQUEST_ROWS, GIGABYTE_REQUESTS = 16, 64, 13

# name, dtype, history, rows of the request, temperature, top_p
IN_PROCESS = [
    ("f32, rows in cache", "f32", HISTORY, CACHED_ROWS, 0, 1),
    ("f32, rows in main memory", "f32", HISTORY, 256, 0, 1),
    ("bf16", "bf16", HISTORY, 2 * CACHED_ROWS, 0, 1),
    ("f16", "f16", HISTORY, 2 * CACHED_ROWS, 0, 1),
    ("f32, 32,000-token history", "f32", 32_000, 256, 0, 1),
    ("f32, temperature 0.7", "f32", HISTORY, CACHED_ROWS, 0.7, 1),
    ("f32, temperature 0.7, top_p 0.9", "f32", HISTORY, CACHED_ROWS, 0.7, 0.9),
]


def numbers(*command: object) -> list[float]:
    done = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True)
    return [float(word) for word in done.stdout.split()]


def cost(*command: object) -> tuple[float, float]:
    """CPU seconds and peak resident megabytes, which bound the heap."""
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} exited with {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def show(name: str, rate: float, baseline: float, ratio: float) -> None:
    print(f"  {name:34}{rate:9,.0f}{baseline:10,.0f}{ratio:8.2f}", flush=True)


def in_process(trace: Path) -> None:
    print(f"Rows of {VOCAB:,} logits a second, one thread, {HISTORY:,}-token history")
    print(f"  {'':34}{'rows/s':>9}{'baseline':>10}{'ratio':>8}\nIn process, against memcmp")
    baselines = []
    for name, *shape in IN_PROCESS:
        ours, baseline, ratio = numbers(SPEED, "memory", *shape)
        baselines.append(baseline)
        show(name, ours, baseline, ratio)
    numbers(SPEED, "write", trace, VOCAB, HISTORY, CACHED_ROWS, 1)
    rates = numbers(sys.executable, Path(__file__).with_name("rivals.py"), trace)
    for name, rate in zip(("NumPy, rows in cache", "torch, rows in cache"), rates, strict=True):
        show(name, rate, baselines[0], rate / baselines[0])


def from_files(trace: Path) -> None:
    print("From files, against a process that only reads and compares them")
    numbers(SPEED, "write", trace, VOCAB, HISTORY, REQUEST_ROWS, GIGABYTE_REQUESTS)
    os.sync()
    pairs = [
        (cost(BUILD / "decodecheck", "check", trace)[0], cost(SPEED, "read", trace)[0]) for _ in range(15)
    ]
    ours, baseline = (
        REQUEST_ROWS * GIGABYTE_REQUESTS / statistics.median(side) for side in zip(*pairs, strict=True)
    )
    show("f32, a cached 1 GB trace", ours, baseline, statistics.median(b / a for a, b in pairs))


def growth(trace: Path) -> None:
    print(f"Growth\n  {'':34}{'seconds':>9}{'peak MB':>10}{'x time':>8}")
    for names, shape, counts in [
        (("1 GB", "10 GB"), (VOCAB, HISTORY, REQUEST_ROWS), (GIGABYTE_REQUESTS, 10 * GIGABYTE_REQUESTS)),
        (("1,000 requests", "100,000 requests"), (256, 64, 8), (1_000, 100_000)),
    ]:
        times = []
        for name, requests in zip(names, counts, strict=True):
            numbers(SPEED, "write", trace, *shape, requests)
            seconds, peak = sorted(cost(BUILD / "decodecheck", "check", trace) for _ in range(3))[1]
            times.append(seconds)
            print(f"  {name:34}{seconds:9.3f}{peak:10.1f}{seconds / times[0]:8.1f}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        for part in (in_process, from_files, growth):
            part(Path(folder) / "trace.jsonl")


if __name__ == "__main__":
    main()
