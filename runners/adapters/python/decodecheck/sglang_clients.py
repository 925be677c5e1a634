"""The client's side of SGLang, in its front end: what each request asks for, and what it is told."""

from __future__ import annotations

import os
from collections import OrderedDict
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .serving import Spool, UnsupportedSetting
from .serving.spool import backlog_limit

# The settings that mean the same in a trace, with SGLang's documented defaults.
_DEFAULTS = {
    "temperature": 1.0,
    "top_k": -1,
    "top_p": 1.0,
    "min_p": 0.0,
    "repetition_penalty": 1.0,
    "frequency_penalty": 0.0,
    "presence_penalty": 0.0,
    "logit_bias": None,
}
# The members of an OpenAI body, and their own names in SGLang. Of two that name one setting, the later wins.
_OPENAI_NAMES = {
    **{name: name for name in (*_DEFAULTS, "ignore_eos")},
    "min_tokens": "min_new_tokens",
    "max_tokens": "max_new_tokens",
    "max_completion_tokens": "max_new_tokens",
}
# Beside a sampled request, a greedy one is sampled with top-k 1, whose sort orders equal logits in any way.
_DIALECT = {"ties": "any", "logprobs_from": "tempered"}
_DEFAULT_LENGTH = 128
_GREEDY_BELOW = 1e-6
_DETERMINISTIC_SEED = 42
_NAMES_REMEMBERED = 1 << 16
_GRAMMARS = ("json_schema", "regex", "ebnf", "structural_tag")


class Names:
    """Ids for the trace. A client may use an id again once it is free, and each process counts those uses.

    A live run has no end, so there only the latest ids are remembered, as in its checker.
    """

    def __init__(self) -> None:
        self._uses: OrderedDict[str, int] = OrderedDict()
        self._forgets = backlog_limit() is not None

    def new(self, rid: str) -> str:
        use = self._uses[rid] = self._uses.pop(rid, 0) + 1
        if self._forgets and len(self._uses) > _NAMES_REMEMBERED:
            self._uses.popitem(last=False)
        return rid if use == 1 else f"{rid} (use {use})"


@dataclass
class _Request:
    name: str
    settings: Mapping[str, Any]
    whole_prompt: bool  # False if the scheduler adds to it: a session's history, or an image's tokens


@dataclass
class _Front:
    names: Names = field(default_factory=Names)
    waiting: dict[str, _Request] = field(default_factory=dict)  # dispatched, by SGLang's id
    stated: dict[str, Mapping[str, Any]] = field(default_factory=dict)  # in an OpenAI body, by SGLang's id
    parents: dict[int, str] = field(default_factory=dict)  # by the identity of the prompt's array


def _front(spool: Spool, manager: Any) -> _Front:
    if "front" not in spool.state:
        spool.state["front"] = _Front()
        spool.model(manager.model_config.vocab_size, _DIALECT)
    front: _Front = spool.state["front"]
    return front


def read_body(spool: Spool, request: Any, raw_request: Any) -> None:
    """Notes what the body of an OpenAI request states, before SGLang turns it into settings of its own."""
    body = request.model_dump(include=set(_OPENAI_NAMES), exclude_unset=True, exclude_none=True)
    if raw_request is not None:
        raw_request.state.decodecheck = {own: body[key] for key, own in _OPENAI_NAMES.items() if key in body}


def send(spool: Spool, self: Any, obj: Any, request: Any) -> None:
    """The last place that knows which HTTP request a message comes from."""
    if request is not None and hasattr(request.state, "decodecheck"):
        rids = [obj.rid] if isinstance(obj.rid, str) else obj.rid
        _front(spool, self).stated.update(dict.fromkeys(rids, request.state.decodecheck))


def dispatch(spool: Spool, self: Any, obj: Any) -> None:
    """Any message to the scheduler, of which some hold one request to generate, or a batch of them."""
    from sglang.srt.managers import io_struct

    for message in obj.batch if isinstance(obj, io_struct.BatchTokenizedGenerateReqInput) else [obj]:
        if isinstance(message, io_struct.TokenizedGenerateReqInput):
            _open(spool, self, message)


def _open(spool: Spool, manager: Any, message: Any) -> None:
    from sglang.srt.constants import HEALTH_CHECK_RID_PREFIX
    from sglang.srt.runtime_context import get_parallel

    front = _front(spool, manager)
    name, stated = front.names.new(message.rid), front.stated.pop(message.rid, {})
    if name != message.rid and get_parallel().dp_size > 1:
        raise UnsupportedSetting(
            "a request id that is used twice", "under data parallelism, no process sees both uses"
        )
    if message.sampling_params.max_new_tokens == 0 or name.startswith(HEALTH_CHECK_RID_PREFIX):
        if message.sampling_params.n > 1:  # this one fills the cache for the n samples, which share its array
            front.parents[id(message.input_ids)] = name
        spool.ignore(name)
        return
    asked = manager.rid_to_state[message.rid].obj
    settings = {**(manager.preferred_sampling_params or {}), **asked.sampling_params}
    if settings.get("use_remaining_context") and "max_new_tokens" not in asked.sampling_params:
        settings["max_new_tokens"] = None
    if manager.allow_auto_truncate:  # the server may shorten the limit, and has done so in `settings`
        stated = {key: value for key, value in stated.items() if key != "max_new_tokens"}
    settings.update(stated)
    ends = _end_tokens(manager, settings)
    params = _params(settings, ends, _seed(message))
    if asked.custom_logit_processor:
        params["unmodelled"] = ["custom_logit_processor"]
    beams = (settings.get("beam_width") or 1) > 1
    spool.request(
        name,
        [token for token in message.input_ids or () if 0 <= token < manager.model_config.vocab_size],
        params,
        parent=front.parents.get(id(message.input_ids)) if message.sampling_params.n > 1 else None,
        banned_early=ends if settings.get("ignore_eos") else None,
        unchecked="beam search" if beams else None,
        logprobs=bool(asked.return_logprob),
    )
    if not beams:
        extended = message.mm_inputs or message.session_params or message.session_id or message.input_embeds
        front.waiting[message.rid] = _Request(name, settings, whole_prompt=not extended)


def _end_tokens(manager: Any, settings: Mapping[str, Any]) -> list[int]:
    ids = {*(settings.get("stop_token_ids") or ()), *(manager.model_config.hf_eos_token_id or ())}
    if manager.tokenizer is not None:
        ids |= {manager.tokenizer.eos_token_id, *(manager.tokenizer.additional_stop_token_ids or ())}
    return sorted(int(i) for i in ids if i is not None and 0 <= int(i) < manager.model_config.vocab_size)


def _seed(message: Any) -> int | None:
    """A seed only tells the oracle which requests share their draws, so it is this sample's own."""
    from sglang.srt.runtime_context import get_exec

    seed: int | None = message.sampling_params.sampling_seed
    if seed is None and get_exec().deterministic.enable_deterministic_inference:
        return _DETERMINISTIC_SEED
    return seed


def _params(settings: Mapping[str, Any], ends: list[int], seed: int | None) -> dict[str, Any]:
    given = {key: value for key, value in settings.items() if value is not None}
    params: dict[str, Any] = {key: given.get(key, default) for key, default in _DEFAULTS.items()}
    if params["temperature"] < _GREEDY_BELOW:
        params["temperature"] = 0
    params["top_k"] = min(params["top_k"], 1 << 30)
    return {
        **params,
        "seed": seed,
        "stop_tokens": [] if given.get("ignore_eos") else ends,
        "min_tokens": given.get("min_new_tokens", 0),
        "max_tokens": settings.get("max_new_tokens", _DEFAULT_LENGTH),
    }


def deliver(spool: Spool, self: Any, obj: Any) -> Generator[None, Any, None]:
    """Follows one request's replies. None in place of a reply means an error, or a client that has gone."""
    request = _front(spool, self).waiting.pop(obj.rid, None)
    if request is None:
        return
    output: list[int] = []
    logprobs: list[float] = []
    while (reply := (yield)) is not None:
        info = reply["meta_info"]
        reason = info["finish_reason"]
        if reason and reason["type"] == "abort":  # its last reply may repeat a token
            break
        if not (obj.stream and self.incremental_streaming_output):
            output, logprobs = [], []
        output += reply["output_ids"]
        logprobs += [entry[0] for entry in info.get("output_token_logprobs") or ()]
        if reason:
            spool.finish(
                request.name,
                output,
                logprobs=logprobs if logprobs and _logprobs_are_tempered() else None,
                usage=_usage(request, info),
                cut=_ended_by_text(request.settings, reason),
                stats=_stats(info),
            )
            return
    spool.finish(request.name, output, cut=True)


def _logprobs_are_tempered() -> bool:
    """Two options for reinforcement learning give others: without the temperature, or rounded to bf16."""
    from sglang.srt.runtime_context import get_exec

    original = os.environ.get("SGLANG_RETURN_ORIGINAL_LOGPROB", "").lower() in ("1", "true")
    return not original and get_exec().deterministic.rl_on_policy_target is None


def _usage(request: _Request, info: Mapping[str, Any]) -> dict[str, int]:
    counts = ["prompt_tokens", "completion_tokens"] if request.whole_prompt else ["completion_tokens"]
    return {count: info[count] for count in counts}


def _ended_by_text(settings: Mapping[str, Any], reason: Mapping[str, Any]) -> bool:
    """Whether a stop string ended the output, or a grammar whose end is no stop token of this request."""
    if isinstance(reason.get("matched"), str):
        return bool(settings.get("stop") or settings.get("stop_regex"))
    has_grammar = any(settings.get(kind) for kind in _GRAMMARS)
    return reason["type"] == "stop" and has_grammar and bool(settings.get("ignore_eos"))


def _stats(info: Mapping[str, Any]) -> dict[str, int] | None:
    """SGLang's count of proposals is left out, since it includes the padding of trees."""
    if "spec_verify_ct" not in info:
        return None
    return {"rounds": info["spec_verify_ct"], "accepted": info["spec_num_correct_drafts"]}
