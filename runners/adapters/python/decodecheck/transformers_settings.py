"""What a call of transformers' generate() asks for, read from its arguments and the documented defaults.

The processors that generate() builds are never consulted: they would agree with their own mistakes.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .errors import UnsupportedSetting
from .rows import token_ids

DEFAULT_TOP_K = 50
DEFAULT_NEW_TOKENS = 20

_SEARCH = "only greedy and sampled decoding can be checked"
_REWRITE = "it rewrites logits in a way that the oracle has no rule for"
_TRUNCATION = "only temperature, top_k, top_p and min_p are modelled"

# Setting: (its value when off, besides None; why it is refused).
_REFUSED: dict[str, tuple[Any, str]] = {
    "num_beams": (1, f"it turns on beam search, and {_SEARCH}"),
    "num_beam_groups": (1, f"it turns on group beam search, and {_SEARCH}"),
    "constraints": (None, f"it turns on constrained beam search, and {_SEARCH}"),
    "force_words_ids": (None, f"it turns on constrained beam search, and {_SEARCH}"),
    "penalty_alpha": (0, f"it turns on contrastive search, and {_SEARCH}"),
    "dola_layers": (None, _SEARCH),
    "custom_generate": (None, _SEARCH),
    "assistant_ensemble_weight": (None, "it accepts drafts by a rule that changes the distribution"),
    "guidance_scale": (1, _REWRITE),
    "encoder_repetition_penalty": (1, _REWRITE),
    "encoder_no_repeat_ngram_size": (0, _REWRITE),
    "exponential_decay_length_penalty": (None, _REWRITE),
    "forced_bos_token_id": (None, _REWRITE),
    "forced_eos_token_id": (None, _REWRITE),
    "remove_invalid_values": (False, _REWRITE),
    "watermarking_config": (None, _REWRITE),
    "prefix_allowed_tokens_fn": (None, "asking it again for each row's tokens could change its state"),
    "token_healing": (False, "it runs generations of its own to rewrite the prompt"),
}
_REFUSED_IF_SAMPLED: dict[str, tuple[Any, str]] = {
    "typical_p": (1, _TRUNCATION),
    "top_h": (None, _TRUNCATION),
    "epsilon_cutoff": (0, _TRUNCATION),
    "eta_cutoff": (0, _TRUNCATION),
    "assistant_tokenizer": (None, "q would come from another vocabulary"),
}
# Stock processors that may be passed in `logits_processor`, and the parameter that says what each should do.
_STATED_BY = {
    "RepetitionPenaltyLogitsProcessor": "repetition_penalty",
    "SequenceBiasLogitsProcessor": "logit_bias",
    "MinLengthLogitsProcessor": "min_tokens",
    "MinNewTokensLengthLogitsProcessor": "min_tokens",
}


class Settings:
    """One call's settings. `stated` holds trace parameters for the caller's own processors, and wins."""

    def __init__(self, model: Any, arguments: Mapping[str, Any], stated: Mapping[str, Any]) -> None:
        self._model = model
        self._arguments = arguments
        self._stated = stated
        self.sampled = bool(self.get("do_sample"))
        self.speculative = bool(self.get("use_mtp")) or any(
            self.get(name) is not None
            for name in ("assistant_model", "prompt_lookup_num_tokens", "assistant_early_exit")
        )
        self.stop_tokens = self._ids("eos_token_id")
        self.stops_unseen = any(self.get(name) for name in ("stop_strings", "max_time", "stopping_criteria"))
        self._refuse_unmodelled()

    def get(self, name: str) -> Any:
        """A keyword wins, even if it is None; then `generation_config`, then the model's own."""
        if name in self._arguments:
            return self._arguments[name]
        for config in (self._arguments.get("generation_config"), self._model.generation_config):
            if getattr(config, name, None) is not None:
                return getattr(config, name)
        return DEFAULT_TOP_K if name == "top_k" else None

    def params(self, prompt_length: int) -> dict[str, Any]:
        """The trace's `params`. `prompt_length` counts padding, as max_length and min_length do."""
        embeddings = self.get("inputs_embeds")
        if embeddings is not None and not self._model.config.is_encoder_decoder:
            prompt_length = embeddings.shape[1]
        min_tokens = self.get("min_new_tokens")
        if min_tokens is None:
            min_tokens = max((self.get("min_length") or 0) - prompt_length, 0)
        params = {
            "repetition_penalty": self.get("repetition_penalty"),
            "logit_bias": self._bias() or None,
            "stop_tokens": self.stop_tokens,
            "min_tokens": min_tokens or None,
            "max_tokens": self._max_tokens(prompt_length),
        }
        if self.sampled:
            params["temperature"] = self.get("temperature") or 1.0
            params.update({name: self.get(name) for name in ("top_k", "top_p", "min_p")})
        return {**params, **self._stated}

    def banned(self, history: list[int], prompt_length: int) -> list[int]:
        """The ids that may not follow `history`, which starts with the prompt."""
        banned = set(self._ids("suppress_tokens"))
        if len(history) == prompt_length:
            banned.update(self._ids("begin_suppress_tokens"))
        words = [list(word) for word in self.get("bad_words_ids") or ()]
        words = [word for word in words if len(word) > 1 or word[0] not in self.stop_tokens]
        size = self.get("no_repeat_ngram_size")
        if size:
            words += [history[start : start + size] for start in range(len(history) - size + 1)]
        banned.update(word[-1] for word in words if len(word) == 1 or history[1 - len(word) :] == word[:-1])
        return sorted(banned)

    def _ids(self, name: str) -> list[int]:
        value = self.get(name)
        return [] if value is None else token_ids(value, name)

    def _max_tokens(self, prompt_length: int) -> int:
        if self.get("max_new_tokens") is not None:
            return int(self.get("max_new_tokens"))
        if self.get("max_length") is not None:
            return int(self.get("max_length")) - prompt_length
        positions = getattr(self._model.config, "max_position_embeddings", None)
        return min(DEFAULT_NEW_TOKENS, positions - prompt_length) if positions else DEFAULT_NEW_TOKENS

    def _bias(self) -> dict[int, float]:
        given = self.get("sequence_bias") or {}
        pairs = list(given.items() if isinstance(given, Mapping) else given)
        if any(len(sequence) != 1 for sequence, _ in pairs):
            raise UnsupportedSetting("sequence_bias", "only a bias on single tokens is modelled")
        return {sequence[0]: value for sequence, value in pairs}

    def _refuse_unmodelled(self) -> None:
        for name, (off, reason) in {**_REFUSED, **(_REFUSED_IF_SAMPLED if self.sampled else {})}.items():
            value = self.get(name)
            if value is not None and value != off:
                raise UnsupportedSetting(name, reason)
        if self.get("renormalize_logits") and not self.sampled:
            raise UnsupportedSetting("renormalize_logits", "its rounding can change a greedy pick")
        if self.get("cache_implementation") == "paged":
            raise UnsupportedSetting(
                'cache_implementation="paged"', "continuous batching passes by the hooks"
            )
        params = self.params(0)
        for processor in self.get("logits_processor") or ():
            _refuse_unstated(processor, params)


def _refuse_unstated(processor: Any, params: Mapping[str, Any]) -> None:
    """The caller's own processors are under test. A stock one has a known job, which must be stated."""
    kind = type(processor)
    if not kind.__module__.startswith("transformers."):
        return
    setting = f"logits_processor={kind.__name__}"
    name = _STATED_BY.get(kind.__name__)
    if name is None:
        raise UnsupportedSetting(setting, "ask for it through a keyword of generate(), if it has one")
    if params[name] is None:
        raise UnsupportedSetting(setting, f'say what it should do: capture(..., params={{"{name}": ...}})')
    if getattr(processor, "prompt_ignore_length", None):
        raise UnsupportedSetting("prompt_ignore_length", "the repetition penalty must read the whole prompt")
