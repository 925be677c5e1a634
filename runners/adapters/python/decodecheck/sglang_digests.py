"""Digests of SGLang's plain decoding. It penalizes in place, so the raw rows are copied on the device."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from .digest_ledger import Digested
from .digester import Scan, touched_tokens
from .serving import Spool
from .serving.digesting import open_digester


@dataclass(slots=True)
class _Batch:
    slots: Any
    fed: Any  # None if the anchors are not known
    raw: Any = None
    scan: Scan | None = None


class Digesting:
    """One rank's. Each batch has a `begin` and an `end`; the two calls between are for those with rows."""

    def __init__(self, spool: Spool, scheduler: Any, *, takes_rows: bool) -> None:
        pool, vocab = scheduler.req_to_token_pool.req_to_token, scheduler.model_config.vocab_size
        self._digester, self._spool = open_digester(
            spool, vocab, len(pool), pool.device, takes_rows=takes_rows
        )
        self._slots: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
        self._batch: _Batch | None = None

    def retract(self, req: Any) -> None:
        self._slots.pop(req, None)

    def begin(self, requests: list[Any], slots: Any, fed: Any) -> None:
        for req in requests:
            if self._slots.get(req) != req.kv.req_pool_idx:
                self._admit(req)
        self._batch = _Batch(slots[: len(requests)], None if fed is None else fed[: len(requests)])

    def before_rewrite(self, logits: Any) -> None:
        assert self._batch is not None
        self._batch.raw = logits.clone()

    def after_rewrite(self, logits: Any) -> None:
        batch = self._batch
        assert batch is not None
        fed = batch.slots if batch.fed is None else batch.fed
        batch.scan = self._digester.scan(batch.raw, logits, batch.slots, fed)

    def end(self, requests: list[Any], names: list[str], key: int, tokens: Any, mask: Any) -> None:
        """`mask` has a row for each request, or is None."""
        batch, self._batch = self._batch, None
        assert batch is not None
        slots, anchored = [self._slots[req] for req in requests], batch.fed is not None
        rows = [] if mask is None else [row for row, req in enumerate(requests) if req.grammar is not None]
        masks = {names[row]: mask[row : row + 1] for row in rows}

        def deliver(digested: Digested) -> None:
            self._spool.batch(digested, slots, names, [key] * len(names), masks=masks, anchored=anchored)

        scan, tokens = batch.scan or self._digester.skip(batch.slots), tokens[: len(names)]
        self._digester.pick(scan, tokens, tokens.new_ones(len(names)), deliver)

    def _admit(self, req: Any) -> None:
        params, self._slots[req] = req.sampling_params, req.kv.req_pool_idx
        bias = map(int, params.logit_bias or ())
        touched = touched_tokens([*req.origin_input_ids, *req.output_ids], bias, params)
        self._digester.admit(self._slots[req], touched, params.temperature)
