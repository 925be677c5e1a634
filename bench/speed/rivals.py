"""The same check in careful NumPy and in torch: prints the rows a second of each, on one thread."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch


@dataclass
class Request:
    params: dict[str, float]
    prompt: list[int]
    output: list[int]
    picks: list[int]
    raw: Any  # [rows, vocab]
    penalized: Any


def load(path: Path) -> Request:
    """The trace's only request."""
    events = [json.loads(line) for line in path.read_text().splitlines()]
    request, earlier, *steps = [event for event in events if event["type"] in ("request", "step")]

    def rows(side: str) -> Any:
        parts = [step[side] for step in steps]
        return np.concatenate(
            [
                np.fromfile(path.parent / p["file"], "<f4", np.prod(p["shape"]), offset=p["offset"]).reshape(
                    p["shape"]
                )
                for p in parts
            ]
        )

    picks = [token for step in steps for token in step["tokens"]]
    return Request(
        request["params"], request["prompt"], earlier["tokens"], picks, rows("raw"), rows("penalized")
    )


def check(xp: Any, request: Request, raw: Any, penalized: Any) -> bool:
    """`xp` is numpy or torch. Whole rows are only compared and searched; the arithmetic is on seen tokens."""
    repetition, frequency, presence = (
        float(np.float32(request.params[f"{name}_penalty"]))
        for name in ("repetition", "frequency", "presence")
    )
    seen = {token: 0 for token in request.prompt}
    for token in request.output:
        seen[token] = seen.get(token, 0) + 1
    places = {token: place for place, token in enumerate(seen)}
    room = [0] * len(request.picks)
    all_ids = xp.asarray([*seen, *room], dtype=xp.int64)
    all_counts = xp.asarray([*seen.values(), *room], dtype=xp.float32)
    for before, after, pick in zip(raw, penalized, request.picks, strict=True):
        ids, counts = all_ids[: len(places)], all_counts[: len(places)]
        x, got = before[ids], after[ids]
        y = xp.where(x > 0, x / repetition, x * repetition)
        want = xp.where(counts > 0, (y - frequency * counts) - presence, y)
        bound = xp.where(counts > 0, xp.maximum(abs(y), abs(want)) * 2.0**-22, 0)
        changed = xp.count_nonzero(before.view(xp.int32) != after.view(xp.int32))
        if changed != xp.count_nonzero(x != got) or not (abs(got - want) <= bound).all():
            return False
        if after.argmax() != pick:
            return False
        place = places.setdefault(pick, len(places))
        all_ids[place] = pick
        all_counts[place] += 1
    return True


def rows_per_second(xp: Any, request: Request, convert: Callable[[Any], Any]) -> float:
    raw, penalized, wrong = convert(request.raw), convert(request.penalized), request.penalized.copy()
    wrong[-1, request.output[0]] += 0.3
    if not check(xp, request, raw, penalized) or check(xp, request, raw, convert(wrong)):
        sys.exit(f"the {xp.__name__} check gives the wrong verdict")
    seconds = []
    for _ in range(51):
        start = time.thread_time()
        check(xp, request, raw, penalized)
        seconds.append(time.thread_time() - start)
    return len(request.picks) / statistics.median(seconds)


def main() -> None:
    torch.set_num_threads(1)
    request = load(Path(sys.argv[1]))
    print(rows_per_second(np, request, lambda rows: rows), rows_per_second(torch, request, torch.from_numpy))


if __name__ == "__main__":
    main()
