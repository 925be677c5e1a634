"""Capture from stock transformers.

with capture(model, "run.jsonl") as run:
    model.generate(**inputs, repetition_penalty=1.3)
run.assert_passes()
"""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import transformers

from .dialects import Dialect
from .digests import digests_wanted
from .errors import CaptureError, UnsupportedSetting
from .oracle import StrPath
from .params import json_params
from .recording import Recording, recorded, replaced
from .transformers_batch import Batch
from .transformers_hooks import Generation
from .transformers_settings import ENGINE, Allowed, Declared, Settings

_NO_ROWS = (
    "generate() or generate_batch() was not called on this model inside the block, or it selected no token"
)


@contextmanager
def capture(
    model: Any,
    path: StrPath,
    *,
    params: Mapping[str, Any] | None = None,
    dialect: Dialect | None = None,
    count_padding: bool = True,
    allowed: Allowed | None = None,
    stages: Mapping[str, Any] | None = None,
    digests: bool | None = None,
) -> Iterator[Recording]:
    """Records every `model.generate()` and `generate_batch()` of the block, as one request for each sequence.

    Settings are read from each call. The keywords say what processors of your own should do:
    `params` adds trace parameters, `allowed(prompt, output)` gives the ids that a mask should leave, and
    `stages` names the processors, or their classes, that are sampler stages.
    Where a penalty or a ban reads a batch's padding, `count_padding=False` makes it a finding.
    With `digests`, or DECODECHECK_DIGESTS=1, the trace holds digests in place of whole rows.
    """
    model = getattr(model, "_orig_mod", model)  # torch.compile's wrapper hands generate() on to this one
    if hasattr(model, "get_base_model"):  # and so does PEFT's
        model = model.get_base_model()
    _refuse_model(model)
    ENGINE.require(model, "_get_stopping_criteria", "get_compiled_call", "_compiled_call_impl")
    ENGINE.warn_if_not_run()
    declared = Declared(json_params(params or {}), dict(stages or {}), allowed, count_padding)
    recording = Recording(path, dialect, f"transformers {ENGINE.version}", digests=digests_wanted(digests))
    with recorded(recording, ENGINE.with_caution(_NO_ROWS)) as hooks:
        hooks.enter_context(replaced(model, "generate", _recording_generate(model, recording, declared)))
        if hasattr(model, "generate_batch"):
            ENGINE.require(model, "init_continuous_batching")
            hooks.enter_context(
                replaced(model, "generate_batch", _recording_batch(model, recording, declared))
            )
            hooks.enter_context(replaced(model, "init_continuous_batching", _refuse_manager))
        hooks.enter_context(replaced(model, "_decodecheck_capture", recording))
        yield recording


def _refuse_model(model: Any) -> None:
    if not isinstance(model, transformers.GenerationMixin):
        raise TypeError(f"capture() takes a transformers model with generate(), not {type(model).__name__}")
    if type(model).generate.__module__.startswith("transformers.models."):
        raise UnsupportedSetting(type(model).__name__, "it has a generate() of its own")
    if "_decodecheck_capture" in vars(model):
        raise CaptureError("this model is already being captured")


def _recording_generate(model: Any, recording: Recording, declared: Declared) -> Callable[..., Any]:
    original = model.generate
    positional = list(inspect.signature(transformers.GenerationMixin.generate).parameters)[1:]
    one_at_a_time = threading.RLock()
    running: list[Generation] = []

    @functools.wraps(original)
    def generate(*args: Any, **kwargs: Any) -> Any:
        if not recording.active:
            return original(*args, **kwargs)
        with one_at_a_time:
            if running:  # the model is its own drafter
                with running[0].suspended():
                    return original(*args, **kwargs)
            arguments = dict(**dict(zip(positional, args, strict=False)), **kwargs)
            generation = Generation(model, Settings(model, arguments, declared), recording)
            running.append(generation)
            try:
                return generation.run(original, arguments)
            finally:
                running.clear()

    return generate


def _recording_batch(model: Any, recording: Recording, declared: Declared) -> Callable[..., Any]:
    original, make_manager = model.generate_batch, model.init_continuous_batching
    one_at_a_time = threading.Lock()

    @functools.wraps(original)
    def generate_batch(*args: Any, **kwargs: Any) -> Any:
        if not recording.active:
            return original(*args, **kwargs)
        arguments = dict(**inspect.signature(original).bind_partial(*args).arguments, **kwargs)
        with one_at_a_time:
            return Batch(model, arguments, declared, recording).run(original, make_manager)

    return generate_batch


def _refuse_manager(*args: Any, **kwargs: Any) -> Any:
    raise UnsupportedSetting("init_continuous_batching", "only generate_batch() shows the caller's requests")
