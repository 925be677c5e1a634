"""The presets' fields, so that a trace can store them in full on a machine without the oracle."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .params import refuse_unknown

Dialect = str | Mapping[str, Any]

# Generated: python_dialects, from reference/dialect_fields.def and presets.def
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
    "added_stages": "last",
    "logprobs_from": "raw",
    "greedy_below": 0,
    "least_temperature": 0,
    "bad_words_read": "output",
    "masked_tokens_counted": False,
}
# The fields that came after the first release.
_ADDED = [
    "added_stages",
    "logprobs_from",
    "greedy_below",
    "least_temperature",
    "bad_words_read",
    "masked_tokens_counted",
]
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
    "added_stages": ["last", "interleaved"],
    "logprobs_from": ["raw", "processed", "tempered"],
    "bad_words_read": ["output", "all"],
}
# How each preset differs from vllm.
PRESETS: dict[str, dict[str, Any]] = {
    "splash": {
        "division": ["reciprocal"],
        "grouping": ["grouped"],
        "saturate": True,
        "strict_bits": True,
    },
    "vllm": {},
    "llama.cpp": {
        "counts_read": "all",
        "grouping": ["grouped", "sequential"],
        "sampler_order": ["top_k", "top_p", "min_p", "temperature"],
        "ties": "any",
        "added_stages": "interleaved",
        "masked_tokens_counted": True,
    },
    "transformers": {
        "division": ["divide", "reciprocal", "reciprocal-f64"],
        "grouping": ["grouped"],
        "sampler_order": ["temperature", "top_k", "top_p", "min_p"],
        "bad_words_read": "all",
    },
    "tensorrt-llm": {
        "counts_read": "all",
        "division": ["divide"],
        "grouping": ["grouped"],
        "sampler_order": ["temperature", "top_k", "top_p", "min_p"],
        "ties": "any",
    },
    "sglang": {
        "repetition_reads": "output",
        "grouping": ["running-sum"],
        "sampler_order": ["temperature", "top_k", "top_p", "min_p"],
        "order": "additive-first",
        "drafts_counted": False,
    },
    "mlx-lm": {
        "counts_read": "all",
        "division": ["divide"],
        "grouping": ["repeated"],
        "sampler_order": ["top_p", "min_p", "top_k", "temperature"],
        "ties": "any",
        "half_steps": True,
    },
    "mlx-lm@0.32": {
        "counts_read": "all",
        "division": ["divide"],
        "grouping": ["repeated"],
        "sampler_order": ["top_p", "min_p", "top_k", "temperature"],
        "ties": "any",
        "half_steps": True,
        "pick_from": "logprobs",
    },
    "mlx-lm-speculative@0.32": {
        "counts_read": "all",
        "division": ["divide"],
        "grouping": ["repeated"],
        "sampler_order": ["top_p", "min_p", "top_k", "temperature"],
        "ties": "any",
        "half_steps": True,
        "history_start": "last-prompt-token",
        "pick_from": "logprobs",
    },
    "sglang@1.0": {
        "repetition_reads": "output",
        "grouping": ["grouped"],
        "sampler_order": ["temperature", "top_p", "top_k", "min_p"],
        "order": "additive-first",
        "division_ulps": 2,
        "greedy_below": 1e-06,
    },
    "vllm@0.35": {
        "division_ulps": 2,
        "least_temperature": 0.01,
    },
}
# End of python_dialects


def dialect_fields(dialect: Dialect) -> dict[str, Any]:
    """The object that a trace stores for a preset, or for a mapping such as {"base": "vllm", "ties": "any"}.

    It has every field of the first release. That release refuses later fields, so they stand only where the
    mapping gives them; a preset that sets one is named as "base" instead.
    """
    changes: dict[str, Any] = {"base": dialect} if isinstance(dialect, str) else dict(dialect)
    base = changes.pop("base", "vllm")
    refuse_unknown([base], PRESETS, "dialect")
    refuse_unknown(changes, _VLLM, "dialect field")
    for field in changes.keys() & _WORDS.keys():
        words = [changes[field]] if isinstance(changes[field], str) else list(changes[field])
        refuse_unknown(words, _WORDS[field], field)
        if isinstance(_VLLM[field], list):
            changes[field] = words
    preset = {**_VLLM, **PRESETS[base]}
    as_base = {"base": base} if PRESETS[base].keys() & _ADDED else {}
    return {**as_base, **{field: preset[field] for field in preset if field not in _ADDED}, **changes}
