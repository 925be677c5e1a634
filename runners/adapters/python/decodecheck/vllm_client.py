"""The hooks in vLLM's front end, which see what each client asked for and what it was told."""

from __future__ import annotations

import json
import weakref
from collections.abc import Generator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from .serving import CaptureError, Spool, watch
from .vllm_settings import Asked, why_unchecked


@dataclass
class _Sample:
    """One generation. A call has one for each of its prompts, times n."""

    name: str
    billed_prompt: int  # the n samples of a prompt count it once
    logprobs: list[float] | None
    output: list[int] = field(default_factory=list)


@dataclass
class _Call:
    """One HTTP request. It keeps its SamplingParams alive, since they are looked up by identity."""

    body: weakref.ref[Any]
    params: list[Any] = field(default_factory=list)
    samples: list[_Sample] = field(default_factory=list)


_calls: dict[int, _Call] = {}  # by the identity of the body, and of each of its SamplingParams
_adding: ContextVar[tuple[Asked, _Call | None] | None] = ContextVar("decodecheck", default=None)


def install() -> None:
    watch("vllm.v1.engine.llm_engine:LLMEngine.add_request", _on_call)
    watch("vllm.v1.engine.async_llm:AsyncLLM.add_request", _on_call)
    watch("vllm.v1.engine.async_llm:AsyncLLM.__init__", _on_server)
    watch("vllm.v1.engine.output_processor:OutputProcessor.add_request", _on_request)
    watch("vllm.v1.engine.output_processor:RequestState.make_request_output", _on_output)


def _on_server(spool: Spool) -> None:
    """The HTTP layer moves often, and the rest can do without it."""
    completion, chat = "vllm.entrypoints.openai.completion", "vllm.entrypoints.openai.chat_completion"
    try:
        watch(f"{completion}.protocol:CompletionRequest.to_sampling_params", _on_body)
        watch(f"{chat}.protocol:ChatCompletionRequest.to_sampling_params", _on_body)
        watch(f"{completion}.serving:OpenAIServingCompletion.create_completion", _on_response)
        watch(f"{chat}.serving:OpenAIServingChat.create_chat_completion", _on_response)
        watch(f"{completion}.serving:OpenAIServingCompletion.completion_stream_generator", _on_stream)
        watch(f"{chat}.serving:OpenAIServingChat.chat_completion_stream_generator", _on_stream)
    except CaptureError as error:
        spool.note(f"settings or usage were not taken from HTTP requests, since {error}")


def _on_body(spool: Spool, self: Any) -> Generator[None, Any, None]:
    params = yield
    call = _calls.setdefault(id(self), _Call(weakref.ref(self)))
    call.params.append(params)
    _calls[id(params)] = call
    for key in (id(self), id(params)):
        weakref.finalize(self, _calls.pop, key, None)


def _on_call(spool: Spool, self: Any, params: Any) -> Generator[None, Any, None]:
    call = _calls.get(id(params))
    first = spool.state.setdefault("first engine", weakref.ref(self))() is self
    generates = hasattr(params, "temperature")
    _adding.set(
        (Asked.of(self, params, call and call.body(), first_engine=first), call) if generates else None
    )
    yield
    _adding.set(None)


def _on_request(spool: Spool, self: Any, request: Any, parent_req: Any, request_index: int) -> None:
    name, params = request.request_id, request.sampling_params
    if params is None or name in self.request_states:  # pooling, or more of a streamed input
        return
    adding = _adding.get()
    unchecked = why_unchecked(request, adding[0]) if adding else "settings that no hook saw"
    if adding is None or unchecked:
        spool.request(name, request.prompt_token_ids or [], {}, unchecked=unchecked)
        return
    asked, call = adding
    prompt = request.prompt_token_ids
    settings = asked.params(len(prompt), request_index)
    if params.bad_words_token_ids:  # the client gave text, and only vLLM says which spellings it bans
        settings["bad_words"] = params.bad_words_token_ids
    judged = asked.has_judgeable_logprobs(params.structured_outputs is not None)
    spool.request(
        name,
        prompt,
        settings,
        parent=parent_req and parent_req.request_id,
        allowed=asked.settings["allowed_token_ids"] or None,
        banned_early=asked.banned_early,
        logprobs=judged and params.logprobs is not None,
    )
    sample = _Sample(name, 0 if request_index else len(prompt), [] if judged else None)
    spool.state.setdefault("samples", {})[(parent_req or request).request_id, request_index] = sample
    if call is not None:
        call.samples.append(sample)


def _on_output(spool: Spool, self: Any) -> Generator[None, Any, None]:
    told = yield
    samples, is_delta = spool.state.get("samples", {}), self.output_kind.name == "DELTA"
    for part in told.outputs if hasattr(told, "prompt_logprobs") else ():
        key = ((self.parent_req or self).request_id, part.index)
        if key not in samples or not (is_delta or part.finished()):
            continue
        sample = samples[key]
        sample.output += part.token_ids
        if sample.logprobs is not None and part.logprobs:
            entries = zip(part.token_ids, part.logprobs, strict=False)
            sample.logprobs += [entry[token].logprob for token, entry in entries]
        if part.finished():
            cut = part.finish_reason not in ("stop", "length") or isinstance(part.stop_reason, str)
            spool.finish(samples.pop(key).name, sample.output, logprobs=sample.logprobs, cut=cut)


def _on_response(spool: Spool, request: Any) -> Generator[None, Any, None]:
    usage = getattr((yield), "usage", None)
    if usage is not None:
        _tell_usage(spool, request, usage.model_dump())


def _on_stream(spool: Spool, request: Any) -> Generator[None, Any, None]:
    while (chunk := (yield)) is not None:
        for line in chunk.split("\n"):
            if line.startswith("data: {") and '"choices":[]' in line:
                _tell_usage(spool, request, json.loads(line.removeprefix("data: ")).get("usage"))


def _tell_usage(spool: Spool, body: Any, usage: dict[str, int] | None) -> None:
    """A response has one total. The first sample gets what the others leave of it, and so any error in it."""
    call = _calls.get(id(body))
    if not usage or call is None or len(call.samples) != len(call.params) * (body.n or 1):
        return
    first, *others = call.samples
    prompt_tokens = usage["prompt_tokens"] - sum(sample.billed_prompt for sample in others)
    completion_tokens = usage["completion_tokens"] - sum(len(sample.output) for sample in others)
    spool.usage(first.name, {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens})
