"""The hooks that take digests in vLLM's workers. None of them waits for the device.

vLLM leaves the raw logits alone and penalizes an f32 copy, which the temperature then changes in place. So
the rows are scanned just ahead of the temperature, and the picks are added when `sample` returns.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .digest_ledger import Digested
from .digester import Scan, touched_tokens
from .serving import Spool
from .serving.digesting import open_digester


@dataclass(slots=True)
class _Batch:
    """What one call of `sample` has shown so far."""

    depth: int
    scans: list[Scan] = field(default_factory=list)
    rows: int = 0  # in those scans
    unscanned: tuple[Any, Any, Any] | None = None  # raw rows, slots and fed tokens
    unmasked: Any = None  # a copy of all raw rows, from before a grammar's mask
    masks: dict[str, Any] = field(default_factory=dict)  # by request


class Worker:
    """One rank's capture. Only the first takes rows; the others give their tokens."""

    def __init__(self, spool: Spool, runner: Any, *, takes_rows: bool) -> None:
        self.takes_rows = takes_rows
        self.arrivals: list[Any] = []  # new or resumed requests, which have no slot yet
        self.sampled: set[int] = set()  # the slots with a temperature
        self.batch: _Batch | None = None
        sizes = (runner.vocab_size, runner.max_num_reqs)
        self.digester, self.spool = open_digester(spool, *sizes, runner.device, takes_rows=takes_rows)

    def admit(self, slots: Mapping[str, int]) -> None:
        for request in self.arrivals:
            slot, params = slots.get(request.req_id), request.sampling_params
            if slot is not None and params is not None:
                touched = touched_tokens(request.prefill_token_ids, params.logit_bias, params)
                self.digester.admit(slot, touched, params.temperature or float(params.logprobs is not None))
                (self.sampled.add if params.temperature > 0 else self.sampled.discard)(slot)
        self.arrivals.clear()


def on_sample(spool: Spool, self: Any, input_batch: Any) -> Generator[None, Any, None]:
    worker, turns = spool.state.get("digests"), spool.state.get("worker turns", {})
    if worker is None or not any(request in turns for request in input_batch.req_ids):  # a warm-up
        return
    if worker.arrivals:
        worker.admit(self.req_states.req_id_to_index)
    has_drafts = input_batch.num_draft_tokens > 0 and self.rejection_sampler is not None
    batch = _Batch(int(np.diff(input_batch.cu_num_logits_np).max()) if has_drafts else 1)
    worker.batch = batch if worker.takes_rows else None
    output, picked, _ = yield
    worker.batch, tokens, one_hot = None, output.sampled_token_ids, frozenset[int]()
    if has_drafts:
        tokens, picked = _by_row(tokens, picked, input_batch.expanded_local_pos)
        one_hot = frozenset(worker.sampled if self.speculator.draft_logits is None else ())
    requests, slots, keys, masks = (
        input_batch.req_ids[:],
        input_batch.idx_mapping_np.copy(),
        dict(turns),
        batch.masks,
    )

    def deliver(digested: Digested) -> None:
        own_keys = [keys.get(request, 0) for request in requests]
        worker.spool.batch(digested, slots.tolist(), requests, own_keys, masks=masks, one_hot=one_hot)

    start = 0
    if len(batch.scans) <= 1:
        scan = batch.scans[0] if batch.scans else worker.digester.skip(input_batch.expanded_idx_mapping)
        worker.digester.pick(scan, tokens, picked, deliver)
        return
    for scan in batch.scans:  # a large batch with drafts comes in parts, each of whole requests
        end = start + len(scan.slots)
        worker.digester.pick(scan, tokens[start:end], picked[start:end], deliver)
        start = end


def _by_row(tokens: Any, counts: Any, places: Any) -> tuple[Any, Any]:
    """From each request's tokens and their count. `places` numbers the rows within their request."""
    requests = (places == 0).cumsum(0) - 1
    return tokens[requests, places], places < counts[requests]


def on_grammar(spool: Spool, self: Any, logits: Any, grammar_req_ids: Any, grammar_bitmask: Any) -> None:
    """The mask is applied in place, so the raw rows are copied ahead of it."""
    batch = _batch_of(spool)
    if batch is not None:
        batch.unmasked, masks = logits.clone(), grammar_bitmask.copy()
        for index, request in enumerate(grammar_req_ids):
            batch.masks[request] = masks[index * self.mask_stride : (index + 1) * self.mask_stride]


def on_processing(
    spool: Spool, logits: Any, expanded_idx_mapping: Any, input_ids: Any
) -> Generator[None, Any, None]:
    batch = _batch_of(spool)
    if batch is not None:
        raw = logits if batch.unmasked is None else batch.unmasked[batch.rows : batch.rows + len(logits)]
        batch.unscanned = (raw, expanded_idx_mapping, input_ids)
        if (yield) is logits:  # vLLM found nothing to apply, and picks from these rows
            on_temperature(spool, logits)


def on_temperature(spool: Spool, logits: Any) -> None:
    batch = _batch_of(spool)
    if batch is not None and batch.unscanned is not None:
        (raw, slots, fed), batch.unscanned = batch.unscanned, None
        batch.scans.append(spool.state["digests"].digester.scan(raw, logits, slots, fed, depth=batch.depth))
        batch.rows += logits.shape[0]


def on_shutdown(spool: Spool) -> None:
    if "digests" in spool.state:
        spool.state["digests"].digester.flush()


def _batch_of(spool: Spool) -> _Batch | None:
    worker: Worker | None = spool.state.get("digests")
    return worker.batch if worker else None
