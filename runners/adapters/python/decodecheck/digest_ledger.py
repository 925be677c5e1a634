"""What the kernels wrote for a batch, and the step of each request in it. It needs no torch or Triton.

The ledger has the words used in each of the ring's areas, and from ENTRY_WORDS on an entry for each row.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from .digests import HEAD_SIZE, RECORD_SIZE, Digests
from .rows import ITEM_SIZES, Rows

DROPPED = {"captured": False, "dropped": True}

Span = tuple[int, int]  # bytes of a batch's data: from, and up to
Part = tuple[list[Any], list[Span]]  # the arguments of Rows or Digests that follow their data, and that data


class Entry(NamedTuple):
    """A place is in words from the start of its area, or -1. A digest lies in two pieces."""

    slot: int
    fed: int
    token: int
    picked: int
    head_at: int  # the head, the best few and the pick
    best_count: int
    list_at: int  # the other records
    list_count: int
    whole_at: int


ENTRY_WORDS = len(Entry._fields)


class Layout(NamedTuple):
    """The rows' types, and the words that the raw side and both sides of a whole row take in the ring."""

    vocab: int
    raw: str
    penalized: str
    raw_words: int
    whole_words: int


def ledger_size(rows: int) -> int:
    return 4 * ENTRY_WORDS * (rows + 1)


@dataclass(frozen=True)
class Digested:
    """One batch on the host. Iterating gives a step for each request that picked a token.

    `data` has the ledger and what was used of each area; or the ledger alone, if the rows were dropped.
    """

    data: bytes | memoryview
    rows: int
    layout: Layout | None  # None if only the tokens were wanted

    def __iter__(self) -> Iterator[Step]:
        entries = (
            np.frombuffer(self.data, "<i4", ENTRY_WORDS * (self.rows + 1)).reshape(-1, ENTRY_WORDS).tolist()
        )
        areas = list(accumulate((4 * used for used in entries[0][:2]), initial=ledger_size(self.rows)))
        for slot, group in groupby(map(Entry._make, entries[1:]), attrgetter("slot")):
            own = list(group)
            if tokens := [entry.token for entry in own if entry.picked]:
                yield Step(slot, [entry.fed for entry in own], tokens, self, own, areas)


@dataclass(slots=True)
class Step:
    """`fed` has a token for each of the request's rows: the anchor, and then the drafts."""

    slot: int
    fed: list[int]
    tokens: list[int]
    _batch: Digested
    _entries: list[Entry]
    _areas: list[int]  # where each begins in the batch's data

    def evidence(self, rows: Sequence[int] | None = None) -> dict[str, Any]:
        """The keywords of `TraceWriter.step` for all its rows, or for some. None at all after `skip`."""
        data, evidence = self._batch.data, {}
        if self._batch.layout is None:
            return {}
        if len(data) > ledger_size(self._batch.rows):
            for kind, (form, spans) in self.parts(rows).items():
                joined = b"".join(data[start:end] for start, end in spans)
                evidence[kind] = (Digests if kind == "digests" else Rows)(joined, *form)
        return evidence or dict(DROPPED)

    def parts(self, rows: Sequence[int] | None = None) -> dict[str, Part]:
        """Where its evidence lies, in a batch whose rows were kept. A kind that a row lacks is left out."""
        layout, parts = self._batch.layout, {}
        assert layout is not None
        heads, lists, wholes = self._areas
        entries = self._entries if rows is None else [self._entries[row] for row in rows]
        if all(entry.whole_at >= 0 for entry in entries):
            for kind, dtype, skipped in (
                ("raw", layout.raw, 0),
                ("penalized", layout.penalized, layout.raw_words),
            ):
                starts = [wholes + 4 * (entry.whole_at + skipped) for entry in entries]
                spans = [(start, start + layout.vocab * ITEM_SIZES[dtype]) for start in starts]
                parts[kind] = ([dtype, len(spans), layout.vocab], spans)
        if all(entry.head_at >= 0 and entry.list_at >= 0 for entry in entries):
            spans = []
            for entry in entries:
                head, others = heads + 4 * entry.head_at, lists + 4 * entry.list_at
                spans.append((head, head + HEAD_SIZE + RECORD_SIZE * entry.best_count))
                spans.append((others, others + RECORD_SIZE * entry.list_count))
            parts["digests"] = ([len(entries), layout.raw, layout.penalized], spans)
        return parts
