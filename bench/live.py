"""usage: live.py DECODECHECK [STEPS]

The memory, disk and processor time of `record --live` over a long run. It needs Linux's /proc.

The engine is this file, with the real spool and no model. It goes at the checker's pace.
"""

import json
import os
import select
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import numpy as np
from decodecheck.digest_ledger import ENTRY_WORDS, Digested, Entry, Layout
from decodecheck.serving import Engine, Spool

VOCAB, BATCH, LENGTH, BEST = 151_936, 64, 125, 8
PROMPT = list(range(100, 132))
OUTPUT = [1000 + 997 * position for position in range(LENGTH)]
PARAMS = {"presence_penalty": 1.5, "max_tokens": LENGTH}
TENTHS = 10
GOAL = 15_000  # steps a second
# Of the second half's median peak over the first's. Single peaks follow the pace, which varies.
MOST_GROWTH = 1.25
MOST_SEGMENTS = 4  # that the engine leaves unread


def batch_at(position: int) -> Digested:
    """What the device gives for a batch of requests that are all alike."""
    fed, token = [PROMPT[-1], *OUTPUT][position], OUTPUT[position]
    best = [(token + rank, 9 - rank / 2, 9 - rank / 2) for rank in range(BEST)]
    touched = [(seen, 1.0, 1.0) for seen in PROMPT] + [(seen, 2.0, 0.5) for seen in OUTPUT[:position]]
    head = struct.pack("<IfffifII", BEST + len(touched), 4, 0, 0, token, 0, 0, 0)
    first = head + b"".join(struct.pack("<Iff", *record) for record in best)
    second = b"".join(struct.pack("<Iff", *record) for record in touched)
    ledger = [(BATCH * len(first) // 4, BATCH * len(second) // 4, *[0] * (ENTRY_WORDS - 2))] + [
        Entry(slot, fed, token, 1, slot * len(first) // 4, BEST, slot * len(second) // 4, len(touched), -1)
        for slot in range(BATCH)
    ]
    data = np.array(ledger, "<i4").tobytes() + first * BATCH + second * BATCH
    return Digested(data, BATCH, Layout(VOCAB, "bf16", "f32", 0, 0))


def be_engine(steps: int) -> None:
    folder = os.environ["DECODECHECK_SPOOL"]
    spool = Spool(folder, Engine("Bench", package="numpy", run_on=(np.__version__,), dialect="vllm"))
    spool.model(VOCAB)
    digested = [batch_at(position) for position in range(LENGTH)]
    batches = steps // (BATCH * LENGTH * TENTHS)
    for number in range(batches * TENTHS):
        names = [f"cmpl-{number:016x}-{lane}" for lane in range(BATCH)]
        for name in names:
            spool.request(name, PROMPT, PARAMS)
        for key, batch in enumerate(digested):
            spool.batch(batch, list(range(BATCH)), names, [key] * BATCH)
            spool.commit_all(dict.fromkeys(names, key))
            while sum(name.endswith(".events") for name in os.listdir(folder)) > MOST_SEGMENTS:
                time.sleep(0.02)
        for name in names:
            spool.finish(name, OUTPUT)
        if (number + 1) % batches == 0:
            print((number + 1) * BATCH * LENGTH, flush=True)
    sys.stdin.read()


def first_child(pid: int) -> int:
    while not (children := Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
        time.sleep(0.05)
    return int(children[0])


def resident(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def seconds_of(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def on_disk(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


def measure(oracle: str, steps: int, folder: Path) -> bool:
    engine = [sys.executable, __file__, "--engine", str(steps)]
    options = ["-o", str(folder / "kept"), "--json", str(folder / "verdict"), "--strict", "--engine", "vllm"]
    command = [oracle, "record", "--live", *options, "--", *engine]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as record:
        assert record.stdout is not None
        checker = first_child(record.pid)
        merger = first_child(checker)
        peaks = []
        print(f"{'steps':>12} {'checker MB':>12} {'merger MB':>12} {'disk MB':>12}")
        for _ in range(TENTHS):
            samples: list[tuple[int, int, int]] = []
            while not select.select([record.stdout], [], [], 0.2)[0] or not samples:
                samples.append((resident(checker), resident(merger), on_disk(folder)))
            steps = int(record.stdout.readline())
            peaks.append([max(column) for column in zip(*samples, strict=True)])
            print(f"{steps:12,}", *(f"{peak / 1e6:12.1f}" for peak in peaks[-1]), flush=True)
        while len(list(folder.glob("*/*/*.events"))) > 1:
            time.sleep(0.2)
        rates = {"checker": steps / seconds_of(checker), "merger": steps / seconds_of(merger)}
    for name, rate in rates.items():
        print(f"{name}: {rate:,.0f} steps a second of processor time")
    together = 1 / sum(1 / rate for rate in rates.values())
    print(f"both on one core: {together:,.0f}; the goal is {GOAL:,}")
    halves = [[median(column) for column in zip(*half, strict=True)] for half in (peaks[:5], peaks[5:])]
    is_flat = all(late <= MOST_GROWTH * early for early, late in zip(*halves, strict=True))
    print("memory and disk are flat" if is_flat else "memory or disk has grown")
    rows = json.loads((folder / "verdict").read_text())["rows"]
    return is_flat and record.returncode == 0 and rows == steps and together >= GOAL


if __name__ == "__main__":
    if sys.argv[1] == "--engine":
        be_engine(int(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(not measure(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 10**7, Path(scratch)))
