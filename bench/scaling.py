"""What ten times the trace costs `check`, `dialect` and `reduce`, in processor time."""

import json
import random
import resource
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

GOAL = 15  # for ten times the size; the rest is left for caches and noise
HINT_GOAL = 3  # for a failing check, against the same one without diagnosis
VOCAB = 32000
STEPS = 300
FILES = 40
PENALTIES = {"repetition_penalty": 2, "frequency_penalty": 0.25}
Event = dict[str, Any]


def write(path: Path, events: Iterable[Event], vocab: int = VOCAB) -> Path:
    header = {"type": "trace", "version": 1, "vocab": vocab, "dialect": "vllm"}
    path.write_text("".join(json.dumps(event) + "\n" for event in (header, *events)))
    return path


def rows(name: str, offset: int) -> Event:
    return {"file": name, "offset": offset, "dtype": "f32", "shape": [1, VOCAB]}


def penalized(folder: Path, steps: int, first_wrong: int) -> Path:
    """One greedy request, which from `first_wrong` on does not count its last token."""
    rng, counts = random.Random(1), Counter[int]()
    raw, right = bytearray(struct.pack("<f", 8) * VOCAB), bytearray(struct.pack("<f", 8) * VOCAB)
    events: list[Event] = [{"type": "request", "id": "a", "prompt": [], "params": PENALTIES}]

    def put(row: bytearray, token: int, logit: float, count: int) -> bytearray:
        struct.pack_into("<f", row, 4 * token, logit / 2 - count / 4 if count else logit)
        return row

    last = 0
    with (folder / "rows.bin").open("wb") as out:
        for step in range(steps):
            token = (last + rng.randrange(1, VOCAB)) % VOCAB
            got = put(right.copy(), token, 999, counts[token])
            if step >= first_wrong:
                put(got, last, 8, counts[last] - 1)
            sides = {
                "raw": rows("rows.bin", out.tell()),
                "penalized": rows("rows.bin", out.tell() + len(raw)),
            }
            out.write(put(raw.copy(), token, 999, 0) + got)
            events.append({"type": "step", "request": "a", "tokens": [token], **sides})
            counts[token] += 1
            put(right, token, 8, counts[token])
            last = token
    return write(folder / "run.jsonl", events)


def interleaved(folder: Path, steps: int) -> Path:
    """Requests that take turns, each with a safetensors file that has a tensor for each step."""
    tensors = {
        str(step): {"dtype": "F32", "shape": [2], "data_offsets": [8 * step, 8 * step + 8]}
        for step in range(steps)
    }
    header = json.dumps(tensors).encode()
    for file in range(FILES):
        data = struct.pack("<2f", 1, 0) * len(tensors)
        (folder / f"{file}.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + data)

    def events() -> Iterator[Event]:
        for file in range(FILES):
            yield {"type": "request", "id": str(file), "prompt": [], "params": {}}
        for name in tensors:
            for file in range(FILES):
                raw = {"file": f"{file}.safetensors", "tensor": name}
                yield {"type": "step", "request": str(file), "raw": raw, "tokens": [0]}

    return write(folder / "run.jsonl", events(), vocab=2)


def skewed(folder: Path, steps: int) -> Path:
    """A sampled request that turns greedy in its last tenth."""
    rng = random.Random(2)
    logits = [-token / 4 for token in range(VOCAB)]
    (folder / "rows.bin").write_bytes(struct.pack(f"<{VOCAB}f", *logits))
    weights = [2.718281828 ** (logit / 0.8) for logit in logits[:20]]
    params = {"temperature": 0.8, "top_k": 20}
    events: list[Event] = [{"type": "request", "id": "a", "prompt": [], "params": params}]
    for step in range(steps):
        tokens = rng.choices(range(20), weights) if step < steps * 0.9 else [0]
        events.append({"type": "step", "request": "a", "raw": rows("rows.bin", 0), "tokens": tokens})
    return write(folder / "run.jsonl", events)


def seconds(program: str, trace: Path, command: str, status: int) -> float:
    """The lesser of two runs."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(2):
        before = used()
        done = subprocess.run([program, *command.split(), trace], capture_output=True, text=True, check=False)
        if done.returncode != status:
            sys.exit(f"{command} exited with {done.returncode}, not {status}: {done.stdout}{done.stderr}")
        times.append(used() - before)
    return min(times)


# Each trace, with the exit status that each command must have.
CASES: dict[str, tuple[Callable[[Path, int], Path], dict[str, int]]] = {
    "a correct run": (lambda folder, steps: penalized(folder, steps, steps), {"check": 0, "dialect": 0}),
    "a fault in the last step": (
        lambda folder, steps: penalized(folder, steps, steps - 1),
        {"check": 1, "dialect": 1, "reduce": 0},
    ),
    "a fault in every step": (lambda folder, steps: penalized(folder, steps, 1), {"check": 1, "reduce": 0}),
    f"{FILES} safetensors files in turn": (interleaved, {"check": 0}),
}


def main() -> int:
    program, met = sys.argv[1], True
    with tempfile.TemporaryDirectory() as scratch:
        for name, (make, commands) in CASES.items():
            times: dict[str, list[float]] = {command: [] for command in commands}
            for steps in (STEPS, 10 * STEPS):
                trace = make(Path(scratch), steps)
                for command, status in commands.items():
                    times[command].append(seconds(program, trace, command, status))
            for command, (small, large) in times.items():
                print(
                    f"{command:8} {name:30} {small:7.3f} s {large:7.3f} s  ratio {large / small:5.1f}",
                    flush=True,
                )
                met &= large / small <= GOAL
        trace = skewed(Path(scratch), 10 * STEPS)
        bare, whole = (seconds(program, trace, command, 1) for command in ("check --no-diagnosis", "check"))
        print(f"{'hints':8} {'a late skew':30} {bare:7.3f} s {whole:7.3f} s  ratio {whole / bare:5.1f}")
    return 0 if met and whole / bare <= HINT_GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
