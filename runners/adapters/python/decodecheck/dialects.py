"""The presets' fields, so that a trace can store them in full on a machine without the oracle.

This is data only. reference/dialect.c is its source, and a test holds the two equal.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .params import refuse_unknown

Dialect = str | Mapping[str, Any]

_VLLM: dict[str, Any] = {
    "repetition_reads": "all",
    "counts_read": "output",
    "division": ["divide", "reciprocal"],
    "grouping": ["sequential"],
    "sampler_order": ["temperature", "min_p", "top_k", "top_p"],
    "order": "repetition-first",
    "ties": "lowest",
    "drafts_counted": True,
    "bonus": True,
    "saturate": False,
    "strict_bits": False,
    "half_steps": False,
    "ulps": 2,
    "history_start": "prompt",
    "pick_from": "logits",
    "flush_to_zero": False,
    "division_ulps": 0,
}
# The fields that hold words.
_WORDS = {
    "repetition_reads": ["all", "output"],
    "counts_read": ["all", "output"],
    "division": ["divide", "reciprocal", "reciprocal-f64"],
    "grouping": ["grouped", "sequential", "running-sum", "repeated"],
    "sampler_order": ["temperature", "top_k", "top_p", "min_p"],
    "order": ["repetition-first", "additive-first"],
    "ties": ["lowest", "any"],
    "history_start": ["prompt", "last-prompt-token"],
    "pick_from": ["logits", "logprobs"],
}
_MIN_P_LAST = ["temperature", "top_k", "top_p", "min_p"]
_MLX_LM = {
    "counts_read": "all",
    "division": ["divide"],
    "grouping": ["repeated"],
    "sampler_order": ["top_p", "min_p", "top_k", "temperature"],
    "half_steps": True,
    "ties": "any",
}

# How each preset differs from vllm.
PRESETS: dict[str, dict[str, Any]] = {
    "splash": {"division": ["reciprocal"], "grouping": ["grouped"], "saturate": True, "strict_bits": True},
    "vllm": {},
    "llama.cpp": {
        "counts_read": "all",
        "grouping": ["grouped", "sequential"],
        "sampler_order": ["top_k", "top_p", "min_p", "temperature"],
        "ties": "any",
    },
    "transformers": {
        "division": ["divide", "reciprocal", "reciprocal-f64"],
        "grouping": ["grouped"],
        "sampler_order": _MIN_P_LAST,
    },
    "tensorrt-llm": {
        "counts_read": "all",
        "division": ["divide"],
        "grouping": ["grouped"],
        "sampler_order": _MIN_P_LAST,
        "ties": "any",
    },
    "sglang": {
        "repetition_reads": "output",
        "grouping": ["running-sum"],
        "sampler_order": _MIN_P_LAST,
        "order": "additive-first",
        "drafts_counted": False,
    },
    "mlx-lm": _MLX_LM,
    "mlx-lm@0.32": {**_MLX_LM, "pick_from": "logprobs"},
    "mlx-lm-speculative@0.32": {**_MLX_LM, "pick_from": "logprobs", "history_start": "last-prompt-token"},
    "sglang@1.0": {
        "repetition_reads": "output",
        "grouping": ["grouped"],
        "sampler_order": ["temperature", "top_p", "top_k", "min_p"],
        "order": "additive-first",
    },
}


def dialect_fields(dialect: Dialect) -> dict[str, Any]:
    """Every field of a preset, or of a mapping such as {"base": "vllm", "ties": "any"}."""
    changes: dict[str, Any] = {"base": dialect} if isinstance(dialect, str) else dict(dialect)
    base = changes.pop("base", "vllm")
    refuse_unknown([base], PRESETS, "dialect")
    refuse_unknown(changes, _VLLM, "dialect field")
    for field in changes.keys() & _WORDS.keys():
        words = [changes[field]] if isinstance(changes[field], str) else list(changes[field])
        refuse_unknown(words, _WORDS[field], field)
        if isinstance(_VLLM[field], list):
            changes[field] = words
    return {**_VLLM, **PRESETS[base], **changes}
