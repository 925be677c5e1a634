"""The hooks in vLLM's workers that see which tokens truncation leaves."""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

from .serving import Spool, watch

_SAMPLE = "vllm.v1.worker.gpu.sample"


@dataclass
class KeptSets:
    """Those of one batch. The hooks fill the one that `spool.state["kept"]` holds, if any."""

    by_slot: dict[int, list[list[int]]] = field(default_factory=dict)
    # For each row of the part that is being processed: its slot, or None if its request truncates nothing.
    slots: list[int | None] = field(default_factory=list)

    def fields(self, slot: int, rows: int) -> dict[str, Any]:
        return {"kept": self.by_slot[slot][:rows]} if slot in self.by_slot else {}


def install() -> None:
    """Verification truncates in one place and plain sampling in another. FlashInfer's draw masks no row."""
    watch(f"{_SAMPLE}.sampler:Sampler.apply_sampling_params", _on_processing)
    watch(f"{_SAMPLE}.states:SamplingStates.apply_top_k_top_p", _on_truncation)
    watch(f"{_SAMPLE}.sampler:apply_top_k_top_p", _on_truncation)


def _truncates(states: Any, slot: int) -> bool:
    settings = (states.top_k.np[slot], states.top_p.np[slot], states.min_p.np[slot])
    return bool(states.temperature.np[slot] > 0 and settings != (states.vocab_size, 1, 0))


def _on_processing(spool: Spool, self: Any, expanded_idx_mapping: Any) -> None:
    if "kept" in spool.state:
        slots = expanded_idx_mapping.tolist()
        spool.state["kept"].slots = [s if _truncates(self.sampling_states, s) else None for s in slots]


def _on_truncation(spool: Spool) -> Generator[None, Any, None]:
    masked = yield
    kept = spool.state.get("kept")
    if kept is None:
        return
    for row, slot in zip(masked, kept.slots, strict=True):
        if slot is not None:
            kept.by_slot.setdefault(slot, []).append((row > -math.inf).nonzero().flatten().tolist())
