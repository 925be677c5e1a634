"""Turns a step's rows into the writer's keywords: as they are, or as digests made on their device."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from .digests import whole_rows_note, why_no_digests

_RING_BYTES = 32 << 20  # it never holds more than one step of one request


class Evidence:
    """Serves one call of the model. transformers waits for each step's tokens, and this for its digests."""

    def __init__(self, *, digests: bool, slots: int = 0) -> None:
        """`slots` is needed only if some are admitted after the first step."""
        self._slots, self._wanted = slots, digests
        self._digester: Any = None
        self._waiting: dict[int, tuple[list[int], float]] = {}

    def admit(self, slot: int, prompt: Sequence[int], params: Mapping[str, Any]) -> None:
        self._slots = max(self._slots, slot + 1)
        touched = [*prompt, *map(int, params.get("logit_bias") or ())]
        self._waiting[slot] = (touched, params.get("temperature") or 0)

    def of(self, slot: int, raw: Any, penalized: Sequence[Any], drafts: list[int], tokens: list[int]) -> Any:
        """`raw` has a row for each of `penalized`, and at least one for each token."""
        if self._wanted and self._digester is None:
            self._open(raw)
        if self._digester is None:
            return {"raw": raw, "penalized": list(penalized)}
        if slot in self._waiting:
            self._digester.admit(slot, *self._waiting.pop(slot))
        count, rest = len(raw), len(raw) - len(tokens)
        columns = [[slot] * count, [-1, *drafts][:count], tokens + [0] * rest, [1] * len(tokens) + [0] * rest]
        slots, fed, picks, picked = torch.tensor(columns, device=raw.device)
        steps: list[Any] = []
        scan = self._digester.scan(raw.contiguous(), torch.stack(list(penalized)), slots, fed, depth=count)
        self._digester.pick(scan, picks, picked, steps.extend)
        self._digester.flush()
        evidence = steps[0].evidence()
        return {"raw": raw, "penalized": list(penalized)} if "dropped" in evidence else evidence

    def close(self) -> None:
        if self._digester is not None:
            self._digester.close()

    def _open(self, raw: Any) -> None:
        if reason := why_no_digests(raw.device):
            warnings.warn(f"decodecheck: {whole_rows_note(reason)}", stacklevel=2)
            self._wanted = False
        else:
            from .digester import Digester  # it needs Triton

            self._digester = Digester(raw.shape[-1], self._slots, raw.device, ring_bytes=_RING_BYTES)
