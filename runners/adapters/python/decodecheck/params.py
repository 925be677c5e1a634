"""A request's settings, turned into the trace's `params`."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .rows import integer, token_ids


def json_number(value: Any, name: str) -> float | str:
    """A float, or the trace's spelling of one that JSON lacks."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a number, not {value!r}") from None
    return number if math.isfinite(number) else str(number)


def _bias(bias: Any, name: str) -> dict[str, float | str]:
    if not isinstance(bias, Mapping):
        raise TypeError(f"{name} must map token ids to numbers")
    return {
        token if isinstance(token, str) else str(integer(token, name)): json_number(value, name)
        for token, value in bias.items()
    }


def _words(words: Any, name: str) -> list[list[int]]:
    if isinstance(words, str) or not isinstance(words, Iterable):
        raise TypeError(f"{name} must be a list of lists of token ids, not {words!r}")
    return [token_ids(word, name) for word in words]


def _names(names: Any, name: str) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [None]
    if not all(isinstance(item, str) for item in listed):
        raise TypeError(f"{name} must be a list of names, not {names!r}")
    return [str(item) for item in listed]


_CONVERTERS: dict[str, Callable[[Any, str], Any]] = {
    # Generated: python_converters, from reference/settings.def
    "repetition_penalty": json_number,
    "frequency_penalty": json_number,
    "presence_penalty": json_number,
    "penalty_window": integer,
    "repetition_window": integer,
    "frequency_window": integer,
    "presence_window": integer,
    "logit_bias": _bias,
    "temperature": json_number,
    "top_k": integer,
    "top_p": json_number,
    "min_p": json_number,
    "seed": integer,
    "stop_tokens": token_ids,
    "min_tokens": integer,
    "max_tokens": integer,
    "dry_multiplier": json_number,
    "dry_base": json_number,
    "dry_allowed_length": integer,
    "dry_window": integer,
    "dry_breakers": _words,
    "no_repeat_ngram_size": integer,
    "bad_words": _words,
    "sampler_order": _names,
    "min_keep": integer,
    "dynatemp_range": json_number,
    "dynatemp_exponent": json_number,
    "typical_p": json_number,
    "epsilon_cutoff": json_number,
    "eta_cutoff": json_number,
    "top_n_sigma": json_number,
    "xtc_probability": json_number,
    "xtc_threshold": json_number,
    "unmodelled": _names,
    "unapplied": _names,
    # End of python_converters
}
# Settings that came after the first release, whose readers refuse them. They are left out at these values.
_ADDED_DEFAULTS: dict[str, Any] = {}
# Generated: python_added_settings, from reference/settings.def
_ADDED_DEFAULTS["dry_multiplier"] = 0
_ADDED_DEFAULTS["dry_base"] = 1.75
_ADDED_DEFAULTS["dry_allowed_length"] = 2
_ADDED_DEFAULTS["dry_window"] = -1
_ADDED_DEFAULTS["dry_breakers"] = []
_ADDED_DEFAULTS["no_repeat_ngram_size"] = 0
_ADDED_DEFAULTS["bad_words"] = []
_ADDED_DEFAULTS["sampler_order"] = []
_ADDED_DEFAULTS["min_keep"] = 1
_ADDED_DEFAULTS["dynatemp_range"] = 0
_ADDED_DEFAULTS["dynatemp_exponent"] = 1
_ADDED_DEFAULTS["typical_p"] = 1
_ADDED_DEFAULTS["epsilon_cutoff"] = 0
_ADDED_DEFAULTS["eta_cutoff"] = 0
_ADDED_DEFAULTS["top_n_sigma"] = 0
_ADDED_DEFAULTS["xtc_probability"] = 0
_ADDED_DEFAULTS["xtc_threshold"] = 0.1
_ADDED_DEFAULTS["unmodelled"] = []
_ADDED_DEFAULTS["unapplied"] = []
# End of python_added_settings


def refuse_unknown(names: Iterable[str], known: Iterable[str], kind: str) -> None:
    """Raises ValueError for the first name that is not known, with the nearest one that is."""
    choices = list(known)
    for name in names:
        if name not in choices:
            nearest = difflib.get_close_matches(str(name), choices, n=1)
            hint = f"did you mean {nearest[0]!r}?" if nearest else f"the known ones are {', '.join(choices)}"
            raise ValueError(f"unknown {kind} {name!r}; {hint}")


def json_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """A copy in plain JSON types. None means the default. The oracle judges the values' ranges."""
    refuse_unknown(params, _CONVERTERS, "parameter")
    given = {name: _CONVERTERS[name](value, name) for name, value in params.items() if value is not None}
    return {name: value for name, value in given.items() if value != _ADDED_DEFAULTS.get(name)}
