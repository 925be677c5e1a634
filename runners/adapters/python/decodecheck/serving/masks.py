"""Which tokens a step's rows may not pick: those that the request or its grammar bans."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..rows import Rows
from .spool import Event, row_count


def mask_fields(step: Event, grammar: Rows | None, vocab: int) -> dict[str, Any]:
    """The step's `banned` or `allowed`, whichever is shorter, or nothing if no rule applies."""
    request, fields, count = step["asked"], step["fields"], row_count(step)
    early = request["banned_early"] and step["position"] < request["params"].get("min_tokens", 0)
    if grammar is None and request["allowed"] is None and not early:
        return {}
    kept = np.ones((count, vocab), bool)
    if grammar is not None:
        octets = np.frombuffer(grammar.data, np.uint8).reshape(grammar.count, -1)
        kept &= np.unpackbits(octets, axis=1, count=vocab, bitorder="little").astype(bool)
    if request["allowed"] is not None:
        kept &= np.isin(np.arange(vocab), request["allowed"])
    for row, banned in zip(kept, fields.get("banned") or (), strict=False):
        row[banned] = False
    if early:
        for row, depth in zip(kept, _depths(fields.get("parents"), count), strict=False):
            if step["position"] + depth < request["params"]["min_tokens"]:
                row[request["banned_early"]] = False
    if 2 * kept.sum() < kept.size:
        return {"allowed": [np.flatnonzero(row) for row in kept], "banned": None}
    return {"banned": [np.flatnonzero(~row) for row in kept]}


def _depths(parents: list[int] | None, count: int) -> list[int]:
    """How many drafts stand ahead of each row."""
    depths = [0]
    for parent in range(-1, count - 2) if parents is None else parents:
        depths.append(depths[parent + 1] + 1)
    return depths
