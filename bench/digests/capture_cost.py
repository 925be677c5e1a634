"""What capture with digests adds to a decode step on a GPU. docs/measurements.md has the method.

Exits 1 unless the async loop's figures are under 1% of the forward and each trace passes, with no row lost.
"""

from __future__ import annotations

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import decodecheck
import stand_in
import torch
import triton
from decodecheck import serving
from qwen_shapes import Forward, Model

PICKS = {
    "greedy": {"repetition_penalty": 1.1, "temperature": 0.0},
    "top-p": {"repetition_penalty": 1.1, "temperature": 0.8, "top_p": 0.95},
}
AHEAD = {"async": 1, "serial": 0}  # the steps that the host launches before it waits for one
LEAD_IN, TIMED = 2, 4  # the steps of a block. The first few meet what the block before left to its thread
GOAL = 0.01


class Times(NamedTuple):
    """Of one step, in microseconds."""

    wall: float
    forward: float  # on the device
    draw: float  # on the device: the argmax, or the sort and the draw of top-p
    host: float  # in the decoding thread, without its wait for the tokens

    @property
    def outside(self) -> float:
        """The step without its two long stretches, which hold no capture and drift with the card's clock."""
        return self.wall - self.forward - self.draw


def block(engine: stand_in.Plain, ahead: int) -> Times:
    """The means over the timed steps."""
    count = LEAD_IN + TIMED + ahead
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(5)] for _ in range(count)]
    tokens = torch.empty(count, engine.max_num_reqs, 1, dtype=torch.int64, pin_memory=True)
    flying: deque[tuple[Any, Any]] = deque()
    ends, waited = [], 0.0
    for step in range(count + ahead):
        if step < count:
            *engine.marks, copied = events[step]
            scheduled = engine.schedule()
            engine.execute_model(scheduled)
            output = engine.sample(engine.input_batch)[0]
            tokens[step].copy_(output.sampled_token_ids, non_blocking=True)
            copied.record()
            flying.append((scheduled, copied))
        if step >= ahead:
            scheduled, copied = flying.popleft()
            waited -= time.perf_counter()
            copied.synchronize()
            waited += time.perf_counter()
            engine.update_from_output(scheduled)
            ends.append((time.perf_counter(), waited))
    (start, waited_before), (end, waited_after) = ends[LEAD_IN - 1], ends[LEAD_IN + TIMED - 1]
    timed = events[LEAD_IN : LEAD_IN + TIMED]
    return Times(
        1e6 * (end - start) / TIMED,
        1e3 * statistics.mean(marks[0].elapsed_time(marks[1]) for marks in timed),
        1e3 * statistics.mean(marks[2].elapsed_time(marks[3]) for marks in timed),
        1e6 * (end - start - (waited_after - waited_before)) / TIMED,
    )


def measure(forward: Forward, params: dict[str, float], rounds: int, trace: Path) -> dict[str, list[Any]]:
    """For each loop, pairs of adjacent blocks: without capture and with it. Their order alternates."""
    steps = (1 + rounds) * sum(LEAD_IN + TIMED + ahead for ahead in AHEAD.values())
    plain, watched = stand_in.Plain(forward, params, steps), stand_in.Watched(forward, params, steps)
    pairs: dict[str, list[Any]] = {loop: [] for loop in AHEAD}
    with serving.capture(stand_in.__name__, trace, digests=True):
        spool = serving.current()
        assert spool is not None
        watched.begin(spool)
        for (loop, ahead), turn in itertools.product(AHEAD.items(), range(1 + rounds)):
            order = 1 if turn % 2 else -1
            times = [block(engine, ahead) for engine in (plain, watched)[::order]]
            pairs[loop] += [times[::order]] if turn else []  # the first admits the requests and compiles
        watched.end(spool)
    return pairs


def report(label: str, pairs: list[Any]) -> float:
    forward = statistics.median(plain.forward for plain, _ in pairs)
    wall, host = [on.wall - off.wall for off, on in pairs], [on.host - off.host for off, on in pairs]
    added = [on.outside - off.outside for off, on in pairs]
    share = statistics.mean(added) / forward
    columns = (
        f"{statistics.mean(values):7.0f} +-{statistics.stdev(values) / len(values) ** 0.5:<4.0f}"
        for values in (added, wall, host)
    )
    print(f"{label:20}{forward:8.0f}{share:8.2%}", *columns, flush=True)
    return float(share)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 64, 256])
    parser.add_argument("--rounds", type=int, default=30, help="pairs of blocks for each figure")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this needs an NVIDIA GPU, with 60 GB for a batch of 256")
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, Triton {triton.__version__}")
    print("us a step            forward   share    added      whole step    host thread")
    model, good = Model(max(options.batches)), True
    for batch in options.batches:
        forward = Forward(model, batch)
        for picks, params in PICKS.items():
            with tempfile.TemporaryDirectory() as folder:
                trace = Path(folder, "run.jsonl")
                for loop, pairs in measure(forward, params, options.rounds, trace).items():
                    share = report(f"{batch}, {picks}, {loop}", pairs)
                    good &= share < GOAL or loop == "serial"
                verdict = decodecheck.check(trace)
                size = trace.with_name(f"{trace.name}.rows").stat().st_size // max(verdict.rows, 1)
            gaps = [f"{gap.reason} {gap.count}" for gap in verdict.gaps]
            print(f"    {verdict.verdict}: {verdict.rows} rows of {size} bytes; gaps: {gaps or 'none'}")
            good &= verdict.verdict == "pass" and verdict.unchecked == 0
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
