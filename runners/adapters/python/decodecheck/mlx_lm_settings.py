"""What a generation in mlx-lm is asked to do, in mlx-lm's own names.

Its generate() gets only a sampler and processors that have already been built. What those hold would agree
with their own mistakes, so the caller states the settings.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .errors import UnsupportedSetting
from .params import json_params, refuse_unknown

# The arguments of make_sampler and make_logits_processors, with their documented defaults.
_SAMPLER: dict[str, Any] = {
    "temp": 0.0,
    "top_p": 0.0,
    "min_p": 0.0,
    "min_tokens_to_keep": 1,
    "top_k": 0,
    "xtc_probability": 0.0,
    "xtc_threshold": 0.1,
    "xtc_special_tokens": None,
}
_PROCESSORS: dict[str, Any] = {
    "logit_bias": None,
    "repetition_penalty": None,
    "repetition_context_size": 20,
    "presence_penalty": None,
    "presence_context_size": 20,
    "frequency_penalty": None,
    "frequency_context_size": 20,
}


class Settings:
    """The settings stated to `capture`. `params` is their form in the trace."""

    def __init__(self, stated: Mapping[str, Any]) -> None:
        refuse_unknown(stated, {**_SAMPLER, **_PROCESSORS}, "mlx-lm setting")
        self._stated = stated
        values = {**_SAMPLER, **_PROCESSORS, **stated}
        self.sampled = bool(values["temp"])
        self.penalized = bool(values["presence_penalty"] or values["frequency_penalty"]) or (
            values["repetition_penalty"] not in (None, 0, 1)
        )
        self.params = json_params(
            {**_penalty_params(values), **(_sampler_params(values) if self.sampled else {})}
        )

    def require_stated(self, arguments: Mapping[str, Any], greedy_sampler: Any) -> None:
        """Refuses a call whose sampler or processors nothing was said about: any verdict would be a guess."""
        if arguments.get("logits_processors") and not self._stated.keys() & _PROCESSORS.keys():
            raise UnsupportedSetting(
                "logits_processors",
                "say what they should do, with the keywords of make_logits_processors: "
                "capture(model, path, repetition_penalty=1.3)",
            )
        if arguments.get("sampler") not in (None, greedy_sampler) and "temp" not in self._stated:
            raise UnsupportedSetting(
                "sampler",
                "say what it should do, with the keywords of make_sampler: capture(model, path, temp=0.8), "
                "or temp=0 if it is greedy",
            )


def _penalty_params(values: Mapping[str, Any]) -> dict[str, Any]:
    params = {"logit_bias": values["logit_bias"] or None}
    for kind in ("repetition", "presence", "frequency"):
        if not values[f"{kind}_penalty"]:  # 0 turns the repetition penalty off too
            continue
        size = values[f"{kind}_context_size"]
        if size is None or size < 0:
            raise UnsupportedSetting(f"{kind}_context_size={size}", "give a number of tokens, or 0 for all")
        params[f"{kind}_penalty"] = values[f"{kind}_penalty"]
        params[f"{kind}_window"] = size or -1  # mlx-lm reads tokens[-size:], which for 0 is all of them
    return params


def _sampler_params(values: Mapping[str, Any]) -> dict[str, Any]:
    reason = "only temp, top_p, min_p and top_k are modelled"
    if values["xtc_probability"]:
        raise UnsupportedSetting("xtc_probability", reason)
    if values["min_p"] and values["min_tokens_to_keep"] != 1:
        raise UnsupportedSetting("min_tokens_to_keep", reason)
    return {
        "temperature": values["temp"],
        "top_p": values["top_p"] if 0 < values["top_p"] < 1 else None,
        "min_p": values["min_p"],
        "top_k": max(values["top_k"], 0),
    }
