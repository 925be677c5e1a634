"""What a call of transformers' generate() asks for, read from its arguments and the documented defaults.

The processors that generate() builds are never consulted: they would agree with their own mistakes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from packaging.version import Version
from transformers import GenerationConfig

from .errors import UnsupportedSetting
from .rows import token_ids
from .transformers_stages import STOCK, Stage, is_stock, passed_stages, stage_params
from .versions import Engine

ENGINE = Engine(
    "transformers", package="transformers", run_on=("4.57.6", "5.17.0", "5.27.1"), dialect="transformers"
)
RELEASE = ENGINE.release
PENALTY_SKIPS_PADDING_FROM = (5, 23)

DEFAULT_TOP_K = 50
DEFAULT_NEW_TOKENS = 20
# Before version 5, a config holds the default of each setting that was not given.
_UNSET = vars(GenerationConfig()) if RELEASE < (5,) else {}
_SPECIAL_TOKENS = ("eos_token_id", "pad_token_id")

Allowed = Callable[[list[int], list[int]], Iterable[int]]

_SEARCH = "only greedy and sampled decoding can be checked"
_REWRITE = "it rewrites logits in a way that the oracle has no rule for"
_MASK = "say which tokens it should leave: capture(..., allowed=...)"

# Setting: (its value when off, besides None; why it is refused).
_REFUSED: dict[str, tuple[Any, str]] = {
    "num_beams": (1, f"it turns on beam search, and {_SEARCH}"),
    "num_beam_groups": (1, f"it turns on group beam search, and {_SEARCH}"),
    "constraints": (None, f"it turns on constrained beam search, and {_SEARCH}"),
    "force_words_ids": (None, f"it turns on constrained beam search, and {_SEARCH}"),
    "penalty_alpha": (0, f"it turns on contrastive search, and {_SEARCH}"),
    "dola_layers": (None, _SEARCH),
    "custom_generate": (None, _SEARCH),
    "guidance_scale": (1, _REWRITE),
    "encoder_repetition_penalty": (1, _REWRITE),
    "encoder_no_repeat_ngram_size": (0, _REWRITE),
    "exponential_decay_length_penalty": (None, _REWRITE),
    "forced_bos_token_id": (None, _REWRITE),
    "forced_eos_token_id": (None, _REWRITE),
    "remove_invalid_values": (False, _REWRITE),
    "token_healing": (False, "it runs generations of its own to rewrite the prompt"),
}
# These act behind the penalized rows, so they cost only the picks.
_UNMODELLED = ("watermarking_config", "assistant_ensemble_weight")
# Stock processors that may be passed in `logits_processor`, and the parameter that says what each should do.
_STATED_BY = {
    "RepetitionPenaltyLogitsProcessor": "repetition_penalty",
    "SequenceBiasLogitsProcessor": "logit_bias",
    "NoRepeatNGramLogitsProcessor": "no_repeat_ngram_size",
    "NoBadWordsLogitsProcessor": "bad_words",
    "MinLengthLogitsProcessor": "min_tokens",
    "MinNewTokensLengthLogitsProcessor": "min_tokens",
}

_MASKS = ("PrefixConstrainedLogitsProcessor", "SuppressTokensLogitsProcessor")


@dataclass(frozen=True)
class Declared:
    """What the caller told capture() about the calls of its block."""

    params: Mapping[str, Any]  # trace parameters, which win over the call's own
    stages: Mapping[str, Any]
    allowed: Allowed | None
    count_padding: bool


class Settings:
    """One call's settings."""

    def __init__(self, model: Any, arguments: Mapping[str, Any], declared: Declared) -> None:
        self._model = model
        self._arguments = arguments
        self.declared = declared
        processors = list(arguments.get("logits_processor") or ())
        self._passed_stages = passed_stages(processors, declared.stages)
        # The caller's processors, on either side of the penalized rows.
        self.penalties = processors[: len(processors) - len(self._passed_stages)]
        self.warpers = processors[len(self.penalties) :]
        self.sampled = bool(self.get("do_sample"))
        self.speculative = bool(self.get("use_mtp")) or any(
            self.get(name) is not None
            for name in ("assistant_model", "prompt_lookup_num_tokens", "assistant_early_exit")
        )
        self.stop_tokens = [token for token in self._ids("eos_token_id") if token >= 0]
        self.stops_unseen = any(self.get(name) for name in ("stop_strings", "max_time", "stopping_criteria"))
        self._refuse_unmodelled()

    def get(self, name: str) -> Any:
        """A keyword wins, even if it is None; then `generation_config`, then the model's own."""
        if name in self._arguments:
            return self._arguments[name]
        unset = _UNSET.get(name)
        for config in filter(None, self._configs(name)):
            value = getattr(config, name, None)
            given = value is not None if unset is None else value != unset
            if given:
                return value
        return self._default(name)

    def _default(self, name: str) -> Any:
        return DEFAULT_TOP_K if name == "top_k" else None

    def _configs(self, name: str) -> list[Any]:
        """Before version 5, a config of the caller's falls back only to one that 4.50 or later saved."""
        given, own = self._arguments.get("generation_config"), self._model.generation_config
        if given is None or RELEASE >= (5,) or name in _SPECIAL_TOKENS:
            return [given, own]
        falls_back = self._arguments.get("use_model_defaults")
        if falls_back is None:
            falls_back = Version(own.transformers_version).release >= (4, 50)
        if falls_back and name == "do_sample" and self.get("temperature") == 0:
            return []
        return [given, own] if falls_back else [given]

    @property
    def penalty_skips_padding(self) -> bool:
        """Only the processor that generate() builds is told where the left padding ends."""
        passed = [type(processor).__name__ for processor in self.penalties]
        return (
            RELEASE >= PENALTY_SKIPS_PADDING_FROM
            and self.get("repetition_penalty") not in (None, 1)
            and "RepetitionPenaltyLogitsProcessor" not in passed
        )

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
            "no_repeat_ngram_size": self.get("no_repeat_ngram_size"),
            "bad_words": self._bad_words(),
            "stop_tokens": self.stop_tokens,
            "min_tokens": min_tokens or None,
            "max_tokens": self._max_tokens(prompt_length),
            **stage_params(self._passed_stages + self._keyword_stages(), sampled=self.sampled),
        }
        unmodelled = [*params["unmodelled"], *self.declared.params.get("unmodelled", ())]
        return {**params, **self.declared.params, "unmodelled": list(dict.fromkeys(unmodelled))}

    def suppressed(self, *, first: bool) -> set[int]:
        return {*self._ids("suppress_tokens"), *(self._ids("begin_suppress_tokens") if first else ())}

    def _keyword_stages(self) -> list[Stage]:
        stages = [
            Stage(name, self.get(name), min_keep=1)
            for name, (_, _, off) in STOCK.items()
            if self.sampled and self.get(name) not in (None, off)
        ]
        stages += [Stage(name) for name in _UNMODELLED if self.get(name) is not None]
        if self.get("renormalize_logits") and not self.sampled:  # its rounding can change a greedy pick
            stages.append(Stage("renormalize_logits"))
        return stages

    def _bad_words(self) -> list[list[int]]:
        """transformers documents that a stop token by itself is no bad word."""
        words = [token_ids(word, "bad_words_ids") for word in self.get("bad_words_ids") or ()]
        return [word for word in words if len(word) != 1 or word[0] not in self.stop_tokens]

    def _ids(self, name: str) -> list[int]:
        value = self.get(name)
        return [] if value is None else token_ids(value, name)

    def _max_tokens(self, prompt_length: int) -> int | None:
        if self.get("max_new_tokens") is not None:
            return int(self.get("max_new_tokens"))
        if self.get("max_length") is not None:
            return int(self.get("max_length")) - prompt_length
        return self._default_max_tokens(prompt_length)

    def _default_max_tokens(self, prompt_length: int) -> int | None:
        if (
            RELEASE < (5,)
            and self.get("inputs_embeds") is not None
            and not self._model.config.is_encoder_decoder
            and self.get("input_ids") is None
            and self.get("inputs") is None
        ):
            return DEFAULT_NEW_TOKENS - prompt_length
        positions = getattr(self._model.config, "max_position_embeddings", None)
        return min(DEFAULT_NEW_TOKENS, positions - prompt_length) if positions else DEFAULT_NEW_TOKENS

    def _bias(self) -> dict[int, float]:
        given = self.get("sequence_bias") or {}
        pairs = list(given.items() if isinstance(given, Mapping) else given)
        if any(len(sequence) != 1 for sequence, _ in pairs):
            raise UnsupportedSetting("sequence_bias", "only a bias on single tokens is modelled")
        return {sequence[0]: value for sequence, value in pairs}

    def _refuse_unmodelled(self) -> None:
        for name, (off, reason) in _REFUSED.items():
            value = self.get(name)
            if value is not None and value != off:
                raise UnsupportedSetting(name, reason)
        if self.sampled and self.get("assistant_tokenizer") is not None:
            raise UnsupportedSetting("assistant_tokenizer", "q would come from another vocabulary")
        if self.get("prefix_allowed_tokens_fn") is not None and self.declared.allowed is None:
            raise UnsupportedSetting("prefix_allowed_tokens_fn", _MASK)
        if self._arguments.get("cache_implementation") == "paged":
            raise UnsupportedSetting('cache_implementation="paged"', "call generate_batch() instead")
        params = self.params(0)
        for processor in self.penalties:
            if is_stock(type(processor)):
                self._refuse_unstated(processor, params)

    def _refuse_unstated(self, processor: Any, params: Mapping[str, Any]) -> None:
        """The caller's own processors are under test. A stock one has a known job, which must be stated."""
        kind = type(processor).__name__
        setting, name = f"logits_processor={kind}", _STATED_BY.get(kind)
        if kind in _MASKS:
            if self.declared.allowed is None:
                raise UnsupportedSetting(setting, _MASK)
        elif name is None:
            raise UnsupportedSetting(setting, "ask for it through a keyword of generate(), if it has one")
        elif params[name] in (None, []):
            raise UnsupportedSetting(
                setting, f'say what it should do: capture(..., params={{"{name}": ...}})'
            )
        elif getattr(processor, "prompt_ignore_length", None):
            raise UnsupportedSetting(
                "prompt_ignore_length", "the repetition penalty must read the whole prompt"
            )
