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
from .errors import CaptureError, UnsupportedSetting
from .oracle import StrPath
from .params import json_params
from .recording import Recording, recorded, replaced
from .transformers_hooks import Generation
from .transformers_settings import Settings

_NO_ROWS = "model.generate() was not called on this model inside the block, or it selected no token"


@contextmanager
def capture(
    model: Any,
    path: StrPath,
    *,
    params: Mapping[str, Any] | None = None,
    dialect: Dialect | None = None,
    count_padding: bool = True,
) -> Iterator[Recording]:
    """Records every `model.generate()` of the block, with one request for each sequence.

    Settings are read from each call. `params` adds trace parameters that generate() has no keyword for, to
    say what a processor of your own should do. transformers lets the repetition penalty read a batch's
    padding; with `count_padding=False` the trace leaves it out of the prompts, so that this is a finding.
    """
    if hasattr(model, "get_base_model"):  # a PEFT wrapper hands generate() on to this one
        model = model.get_base_model()
    _refuse_model(model)
    stated = json_params(params or {})
    recording = Recording(path, dialect, f"transformers {transformers.__version__}")
    with recorded(recording, _NO_ROWS) as hooks:
        generate = _recording_generate(model, recording, stated, count_padding)
        hooks.enter_context(replaced(model, "generate", generate))
        hooks.enter_context(replaced(model, "_decodecheck_capture", recording))
        yield recording


def _refuse_model(model: Any) -> None:
    if not isinstance(model, transformers.GenerationMixin):
        raise TypeError(f"capture() takes a transformers model with generate(), not {type(model).__name__}")
    if type(model).generate.__module__.startswith("transformers.models."):
        raise UnsupportedSetting(type(model).__name__, "it has a generate() of its own")
    if "_decodecheck_capture" in vars(model):
        raise CaptureError("this model is already being captured")


def _recording_generate(
    model: Any, recording: Recording, stated: Mapping[str, Any], count_padding: bool
) -> Callable[..., Any]:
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
            generation = Generation(model, Settings(model, arguments, stated), recording, count_padding)
            running.append(generation)
            try:
                return generation.run(original, arguments)
            finally:
                running.clear()

    return generate
