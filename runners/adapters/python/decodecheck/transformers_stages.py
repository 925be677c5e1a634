"""The sampler stages of one call: the warpers that the caller passes, then those that keywords ask for."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .errors import UnsupportedSetting

# In transformers' order. Stage: (its stock warper; the member that holds its argument; its value when off).
STOCK: dict[str, tuple[str, str, Any]] = {
    "temperature": ("TemperatureLogitsWarper", "temperature", 1),
    "top_h": ("TopHLogitsWarper", "top_h", None),
    "top_k": ("TopKLogitsWarper", "top_k", 0),
    "top_p": ("TopPLogitsWarper", "top_p", 1),
    "min_p": ("MinPLogitsWarper", "min_p", 0),
    "typical_p": ("TypicalLogitsWarper", "mass", 1),
    "epsilon_cutoff": ("EpsilonLogitsWarper", "epsilon", 0),
    "eta_cutoff": ("EtaLogitsWarper", "epsilon", 0),
}
_FLOORED = ("top_p", "min_p", "typical_p", "epsilon_cutoff", "eta_cutoff")
_MODELLED = ("temperature", "top_k", *_FLOORED, "top_n_sigma", "xtc")


@dataclass(frozen=True)
class Stage:
    name: str
    value: Any = None  # None if only capture()'s `params` can say
    min_keep: int | None = None


def passed_stages(processors: Sequence[Any], declared: Mapping[str, Any]) -> list[Stage]:
    """The stages that end the caller's `logits_processor`. `declared` names those of the caller's making."""
    stages = []
    for processor in processors:
        stage = _stage_of(processor, declared)
        if stage is not None:
            stages.append(stage)
        elif stages:
            raise UnsupportedSetting(
                f"logits_processor={getattr(processor, '__name__', type(processor).__name__)}",
                f"it stands behind the sampler stage {stages[-1].name}. Move it ahead, or name it in stages=",
            )
    return stages


def _stage_of(processor: Any, declared: Mapping[str, Any]) -> Stage | None:
    for name, given in declared.items():
        if processor == given or (isinstance(given, type) and isinstance(processor, given)):
            return Stage(name)
    classes = [kind.__name__ for kind in type(processor).__mro__ if is_stock(kind)]
    for name, (warper, member, _) in STOCK.items():
        if warper not in classes:
            continue
        if getattr(processor, "filter_value", -math.inf) != -math.inf:
            return Stage(f"{name} with a filter_value")
        value = getattr(processor, member)
        if name != "top_k":  # eta's is a tensor
            value = float(value)
        return Stage(name, value, getattr(processor, "min_tokens_to_keep", None))
    return None


def is_stock(kind: type) -> bool:
    return kind.__module__.startswith("transformers.")


def stage_params(stages: Sequence[Stage], *, sampled: bool) -> dict[str, Any]:
    """The trace's parameters for these stages in this order. What they cannot say is `unmodelled`."""
    known: dict[str, Stage] = {}
    unmodelled = []
    for stage in stages:
        earlier = known.get(stage.name)
        if stage.name not in _MODELLED or (stage.name == "temperature" and not sampled):
            unmodelled.append(stage.name)
        elif earlier is None:
            known[stage.name] = stage
        elif not (stage.name == "top_k" and earlier.value and (stage.value or 0) >= earlier.value):
            unmodelled.append(f"a second {stage.name}")
    floors = {stage.min_keep for stage in known.values() if stage.name in _FLOORED and stage.min_keep}
    if len(floors) > 1:
        unmodelled.append("unequal min_tokens_to_keep")
    params = {name: stage.value for name, stage in known.items() if stage.value is not None}
    if sampled:
        params.setdefault("temperature", 1.0)
    usual = [name for name in STOCK if name in known]
    if list(known) != usual or (known and not sampled):
        params["sampler_order"] = list(dict.fromkeys([*known, "temperature"]))
    return {**params, "min_keep": max(floors, default=None), "unmodelled": unmodelled}
