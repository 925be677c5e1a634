"""What a client asked of vLLM, turned into the trace's `params` by the rules that vLLM documents."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

_SAME_NAMES = ("repetition_penalty", "frequency_penalty", "presence_penalty", "min_tokens")
_TRUNCATIONS = ("top_k", "top_p", "min_p")
_SETTINGS = (
    *_SAME_NAMES,
    *_TRUNCATIONS,
    "temperature",
    "seed",
    "logit_bias",
    "allowed_token_ids",
    "ignore_eos",
)
_LARGEST_BIAS = 100.0  # over HTTP


@dataclass(frozen=True)
class Asked:
    """One call's settings, and what its engine adds to them."""

    settings: dict[str, Any]
    eos: frozenset[int]
    context_length: int
    logprobs_mode: str
    first_engine: bool

    @classmethod
    def of(cls, engine: Any, params: Any, body: Any, *, first_engine: bool) -> Asked:
        """`params` is the caller's SamplingParams. What an HTTP request's `body` states goes before it."""
        names = (*_SETTINGS, "stop_token_ids", "max_tokens")
        settings = {name: copy.copy(getattr(params, name)) for name in names}
        if body is not None:
            settings.update(_stated(body, settings))
        inputs, model = engine.input_processor, engine.model_config
        eos = inputs.generation_config_fields.get("eos_token_id")
        ends = {inputs.renderer.get_eos_token_id(), *(eos if isinstance(eos, list) else [eos])}
        return cls(settings, frozenset(ends - {None}), model.max_model_len, model.logprobs_mode, first_engine)

    def params(self, prompt_length: int, index: int) -> dict[str, Any]:
        """For the call's sample number `index`."""
        given = self.settings
        room = self.context_length - prompt_length
        stops = set(given["stop_token_ids"] or ()) | (set() if given["ignore_eos"] else self.eos)
        params = {name: given[name] for name in _SAME_NAMES}
        params["logit_bias"] = given["logit_bias"] or None
        params["stop_tokens"] = sorted(stops)
        params["max_tokens"] = min(given["max_tokens"] or room, room)
        params["seed"] = None if given["seed"] in (None, -1) else given["seed"] + index
        if given["temperature"] > 0:
            params.update({name: given[name] for name in _TRUNCATIONS})
            params["temperature"] = given["temperature"]
        return params

    @property
    def banned_early(self) -> list[int] | None:
        """`min_tokens` bans the end tokens even where they would not end the request."""
        return sorted(self.eos) if self.settings["ignore_eos"] else None

    def has_judgeable_logprobs(self, has_grammar: bool) -> bool:
        """vLLM's raw logprobs come after a grammar's mask. Its processed ones know no greedy law."""
        if self.logprobs_mode == "raw_logprobs":
            return not has_grammar
        return self.logprobs_mode == "processed_logprobs" and bool(self.settings["temperature"] > 0)


def _stated(body: Any, completed: dict[str, Any]) -> dict[str, Any]:
    fields = {name: getattr(body, name) for name in body.model_fields_set}
    stated = {name: fields[name] for name in _SETTINGS if fields.get(name) is not None}
    if "logit_bias" in stated:
        biases = stated["logit_bias"].items()
        stated["logit_bias"] = {
            int(token): min(max(bias, -_LARGEST_BIAS), _LARGEST_BIAS) for token, bias in biases
        }
    # The server may add stop tokens of its own, and may have a lower limit on the length.
    stated["stop_token_ids"] = [*(fields.get("stop_token_ids") or ()), *(completed["stop_token_ids"] or ())]
    limits = (fields.get("max_completion_tokens") or fields.get("max_tokens"), completed["max_tokens"])
    stated["max_tokens"] = min(filter(None, limits), default=None)
    return stated


def why_unchecked(request: Any, asked: Asked) -> str | None:
    """Why a trace cannot describe this EngineCoreRequest's picks."""
    params = request.sampling_params
    unseeded = asked.settings["temperature"] > 0 and asked.settings["seed"] in (None, -1)
    reasons = {
        # Each engine starts from the same state, so a second one repeats the draws of the first.
        "sampling without a seed in a second engine": unseeded and not asked.first_engine,
        "a thinking budget": getattr(params, "thinking_token_budget", None) is not None,
        "a replay of given tokens": getattr(params, "trace_decode_token_ids", None),
        "a prompt of embeddings": request.prompt_embeds is not None,
        "streamed input": getattr(request, "resumable", False),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)
