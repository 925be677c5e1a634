"""Takes a `batch` event of digests apart into `step` events. The engine's process is spared that work."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from ..digest_ledger import DROPPED, Digested, Layout, Part, Step, ledger_size
from .spool import Event, read_body


def steps_of(batch: Event) -> Iterator[Event]:
    """They are those that `Spool.step` would have written, but that their rows lie in `spans`."""
    layout, size = batch["layout"] and Layout(*batch["layout"]), ledger_size(batch["count"])
    ledger = read_body({**batch, "spans": [(0, size)]})
    owners = dict(zip(batch["slots"], zip(batch["requests"], batch["keys"], strict=True), strict=True))
    one_hot = set(batch["one_hot"])
    for step in Digested(ledger, batch["count"], layout):
        (request, key), rows, spans = owners[step.slot], {}, []
        fields: dict[str, Any] = {}
        if layout:
            drafts = list(takewhile(lambda token: token >= 0, step.fed[1:]))  # they end at a placeholder
            parts = _parts(batch, step, request, len(drafts) + 1) if batch["size"] > size else {}
            fields = {"anchor": step.fed[0] if batch["anchored"] else None, "drafts": drafts}
            fields |= DROPPED if not parts else {"q": "one-hot"} if drafts and step.slot in one_hot else {}
            for kind, (form, own) in parts.items():
                rows[kind] = form
                spans += own
        event = {"type": "step", "time": batch["time"], "request": request, "key": key, "tokens": step.tokens}
        event.update(rows=rows, fields=fields, size=sum(end - start for start, end in spans))
        if "body" in batch:  # a copy, so that a step which waits does not hold on to its whole batch
            event["body"] = b"".join([batch["body"][start:end] for start, end in spans])
        else:
            event.update(file=batch["file"], offset=batch["offset"], spans=spans)
        yield event


def _parts(batch: Event, step: Step, request: str, count: int) -> dict[str, Part]:
    parts = step.parts(range(count))
    if parts and request in batch["masks"]:
        start, words = batch["masks"][request]
        parts = {"mask": (["f32", count, words], [(start, start + 4 * count * words)]), **parts}
    return parts
