"""The hooks on one call of generate_batch(), which runs continuous batching in a thread of its own.

A forward hook copies the raw rows and a logits processor the penalized ones. Each token is read just before
the engine hands it to its request.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

from .errors import CaptureError, UnsupportedSetting
from .recording import Recording, replaced, seed_of
from .transformers_bans import Bans
from .transformers_digests import Evidence
from .transformers_settings import ENGINE, RELEASE, Declared, Settings
from .transformers_stages import STOCK
from .transformers_taps import Tap, generator_state, raw_copy, watched_forwards

# With any of these, a forward runs unseen or ahead of the tokens before it.
_UNSEEN = ("use_cuda_graph", "use_async_batching", "varlen_compile_config", "decode_compile_config")
# Setting: (its value when off; the processor without which it does nothing).
_APPLIED_BY = {
    "repetition_penalty": (1, "RepetitionPenaltyLogitsProcessor"),
    "min_new_tokens": (0, "MinNewTokensLengthLogitsProcessor"),
    "min_length": (0, "MinLengthLogitsProcessor"),
}
_SAMPLING = ("do_sample", "sequence_bias", "no_repeat_ngram_size", "bad_words_ids", "suppress_tokens")


class BatchSettings(Settings):
    """generate_batch() takes one config, whole, with none of generate()'s fallbacks."""

    def _configs(self, name: str) -> list[Any]:
        return [self._arguments.get("generation_config") or self._model.generation_config]

    def _default(self, name: str) -> Any:
        return super()._default(name) if RELEASE < (5,) else None

    def _default_max_tokens(self, prompt_length: int) -> int | None:
        return None

    def unapplied(self, config: Any, processors: list[Any]) -> list[str]:
        """The settings that did not reach the engine's config, or whose processor it dropped."""
        kept = [type(processor).__name__ for processor in processors]
        dropped = [
            name
            for name, (off, processor) in _APPLIED_BY.items()
            if self.get(name) not in (None, off) and processor not in kept
        ]
        lost = [
            name
            for name in (*_SAMPLING, *(STOCK if self.sampled else ()))
            if self.get(name) and self.get(name) != getattr(config, name, None)
        ]
        return dropped + lost


@dataclass
class _Forward:
    fed: list[int]  # the tokens of all requests, end to end
    raw: Any  # [row, vocab]
    penalized: Any = None


@dataclass
class _Request:
    name: str
    index: int  # among the prompts
    bans: Bans
    selected: list[int] = field(default_factory=list)


class Batch:
    """Turns one call into events."""

    def __init__(self, model: Any, arguments: dict[str, Any], declared: Declared, recording: Recording):
        self._model = model
        self._arguments = arguments
        self._settings = BatchSettings(model, arguments, declared)
        self._recording = recording
        self._prompts = [list(prompt) for prompt in arguments["inputs"]]
        self._requests: dict[str, _Request] = {}  # by the engine's id
        self._evidence = Evidence(digests=recording.digests, slots=len(self._prompts))
        self._first_number = 0
        self._unapplied: list[str] = []
        self._generator_state: bytes | None = None
        self._forward: _Forward | None = None
        self._failure: Exception | None = None
        if (self._settings.get("num_return_sequences") or 1) > 1:
            raise UnsupportedSetting("num_return_sequences in generate_batch", "repeat the prompt instead")

    def run(self, generate_batch: Callable[..., Any], make_manager: Callable[..., Any]) -> Any:
        api = importlib.import_module("transformers.generation.continuous_batching.continuous_api")
        ENGINE.require(api, "ContinuousBatchProcessor")
        ENGINE.require(api.ContinuousBatchProcessor, "update_batch")
        with ExitStack() as hooks:
            hooks.callback(self._evidence.close)

            def hooked_manager(*args: Any, **kwargs: Any) -> Any:
                manager = make_manager(*args, **kwargs)
                with self._guard():
                    self._hook(hooks, manager, api.ContinuousBatchProcessor)
                return manager

            hooks.enter_context(replaced(self._model, "init_continuous_batching", hooked_manager))
            results = generate_batch(**self._arguments)
        self._finish(results)
        return results

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """The engine would swallow a hook's exception, so it is kept until the call returns."""
        try:
            yield
        except Exception as error:
            self._failure = self._failure or error

    def _hook(self, hooks: ExitStack, manager: Any, processor_class: Any) -> None:
        config = getattr(manager, "continuous_batching_config", manager)
        for name in _UNSEEN:
            if getattr(config, name, None) not in (None, False, (False, False)):
                raise UnsupportedSetting(name, "turn it off in the ContinuousBatchingConfig")
        self._first_number = manager._request_counter
        processors = getattr(manager.logit_processor, "logits_processor", manager.logit_processor)
        self._unapplied = self._settings.unapplied(manager.generation_config, processors)
        warpers = [place for place, one in enumerate(processors) if "Warper" in type(one).__name__]
        tap = Tap(self._on_scores)
        processors.insert(warpers[0] if warpers else len(processors), tap)
        hooks.callback(processors.remove, tap)
        update = processor_class.update_batch

        def update_batch(processor: Any) -> Any:
            if processor.input_queue is manager.input_queue and self._failure is None:
                with self._guard():
                    self._on_tokens(processor)
            return update(processor)

        hooks.enter_context(patch.object(processor_class, "update_batch", update_batch))
        hooks.enter_context(watched_forwards(self._model, self._on_forward))

    def _on_forward(self, kwargs: dict[str, Any], output: Any) -> None:
        self._forward = None
        if "logits_indices" not in kwargs:  # the engine is measuring the model
            return
        with self._guard():
            if self._generator_state is None:  # only now, since the engine's thread may seed it
                self._generator_state = generator_state(self._model.device)
            fed, logits = kwargs["input_ids"][0], output.logits[0]
            if RELEASE >= (5,):  # it samples from the last row of each request alone
                fed = fed[kwargs["logits_indices"]]
                logits = logits if "logits_to_keep" in kwargs else logits[kwargs["logits_indices"]]
            self._forward = _Forward(fed.tolist(), raw_copy(logits))

    def _on_scores(self, scores: Any) -> None:
        if self._forward is not None:
            self._forward.penalized = raw_copy(scores)

    def _on_tokens(self, processor: Any) -> None:
        forward, self._forward = self._forward, None
        if forward is None:
            raise CaptureError(ENGINE.with_caution("tokens were selected, and the hooks saw no forward"))
        writer = self._recording._open(forward.raw.shape[-1], ENGINE.dialect)
        # With no processor of its own, the engine skips the list that holds the tap.
        penalized = forward.raw if forward.penalized is None else forward.penalized
        for engine_id, row, token in _selected(processor):
            request = self._requests.get(engine_id) or self._start(engine_id, writer)
            bans = request.bans.fields(request.selected, [], 1)
            writer.step(
                request.name,
                [token],
                anchor=forward.fed[row],
                **self._evidence.of(request.index, forward.raw[row : row + 1], [penalized[row]], [], [token]),
                banned=bans["banned"] if any(bans.get("banned", ())) else None,
                allowed=bans.get("allowed"),
            )
            request.selected.append(token)
            self._recording.rows += 1

    def _start(self, engine_id: str, writer: Any) -> _Request:
        """The engine numbers its requests in the order of the caller's prompts."""
        index = int(re.findall(r"req_(\d+)", engine_id)[0]) - self._first_number
        prompt = self._prompts[index]
        params = {"unapplied": self._unapplied, **self._settings.params(len(prompt))}
        if self._settings.sampled and self._generator_state is not None:
            params.setdefault("seed", seed_of(self._generator_state, index))
        request = _Request(self._recording._new_id(), index, Bans(self._settings, params, prompt, [], prompt))
        writer.request(request.name, prompt, params, meta={"request_id": engine_id})
        self._evidence.admit(index, prompt, params)
        self._requests[engine_id] = request
        return request

    def _finish(self, results: Any) -> None:
        if isinstance(self._failure, CaptureError):
            raise self._failure
        if self._failure is not None:
            problem = f"a hook on generate_batch() failed with {self._failure!r}"
            raise CaptureError(ENGINE.with_caution(problem)) from self._failure
        answered = [name for name in self._requests if name in results and results[name].error is None]
        if len(answered) != len(self._prompts):
            problem = (
                f"generate_batch() answered {len(answered)} of {len(self._prompts)} requests; see its log"
            )
            raise CaptureError(ENGINE.with_caution(problem))
        for engine_id, request in self._requests.items():
            assert self._recording._writer is not None
            self._recording._writer.finish(request.name, results[engine_id].generated_tokens)


def _selected(processor: Any) -> list[tuple[str, int, int]]:
    """The id, the row and the token of each request that gets one. A part of a long prompt gets none."""
    if RELEASE < (5,):
        tokens = processor._sync()
        states = [state for state in processor.requests_in_batch if not state.remaining_prompt_ids]
        rows = processor.logits_indices.tolist()
        return [(state.request_id, row, tokens[row]) for state, row in zip(states, rows, strict=False)]
    requests, tokens, _ = processor.inputs_and_outputs.prepare_batch_update()
    states = [request.state for request in requests if request.has_new_token]
    return [(state.request_id, row, tokens[row]) for row, state in enumerate(states)]
