"""Capture from stock mlx-lm.

with capture(model, "run.jsonl", repetition_penalty=1.3) as run:
    generate(model, tokenizer, prompt, logits_processors=make_logits_processors(repetition_penalty=1.3))
run.assert_passes()
"""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from .dialects import Dialect
from .errors import CaptureError, EngineFaultWarning, UnsupportedSetting
from .mlx_lm_hooks import Generation
from .mlx_lm_settings import Settings
from .oracle import StrPath
from .recording import Recording, recorded, replaced
from .rows import token_ids
from .versions import Engine

PLAIN = "mlx-lm@0.32"
SPECULATIVE = "mlx-lm-speculative@0.32"
MLX_LM = Engine("mlx-lm", package="mlx-lm", run_on=("0.32.2",), dialect=PLAIN)

_NO_ROWS = (
    "no generate(), stream_generate(), generate_step() or speculative_generate_step() ran on this model "
    "inside the block. A generator must be both made and read there, and BatchGenerator is not captured"
)
# The package's attribute `generate` is the function, which hides the module.
_ENGINE = importlib.import_module("mlx_lm.generate")


@contextmanager
def capture(
    model: Any, path: StrPath, *, dialect: Dialect | None = None, **settings: Any
) -> Iterator[Recording]:
    """Records every generation of the block that has `model` as its target, as one request each.

    `settings` are keywords of make_sampler and make_logits_processors: what the sampler and the processors
    that you pass to generate() are meant to do.
    """
    if not hasattr(model, "layers") or not callable(model):
        raise TypeError(f"capture() takes the model that mlx_lm.load() returns, not {type(model).__name__}")
    if (0,) < MLX_LM.release < (0, 32):
        raise CaptureError(f"mlx-lm {MLX_LM.version} is too old to capture; install 0.32 or later")
    MLX_LM.require(_ENGINE, "generate_step", "speculative_generate_step", "stream_generate", "batch_generate")
    MLX_LM.require(_ENGINE, "TokenizerWrapper", "greedy_sampler")
    MLX_LM.warn_if_not_run()
    if hasattr(_ENGINE.generate_step, "_decodecheck"):
        raise CaptureError("mlx-lm is already being captured")
    recording = Recording(path, dialect, f"mlx-lm {MLX_LM.version}")
    block = _Block(model, recording, Settings(settings))
    with recorded(recording, MLX_LM.with_caution(_NO_ROWS)) as hooks:
        hooks.callback(block.finish_abandoned)
        block.install(hooks, "generate_step", block.generate_step)
        block.install(hooks, "speculative_generate_step", block.generate_step)
        block.install(hooks, "stream_generate", block.stream_generate)
        block.install(hooks, "batch_generate", _refuse_batch)
        yield recording


@dataclass
class _Client:
    """What stream_generate knows and the generator under it does not."""

    stop_tokens: list[int] = field(default_factory=list)
    output: list[int] | None = None
    generation: Generation | None = None

    def finish(self, *, cut: bool) -> None:
        if self.generation is not None:
            self.generation.finish(self.output, cut=cut)


class _Block:
    """The stand-ins for mlx-lm's functions during one `with` block."""

    def __init__(self, model: Any, recording: Recording, settings: Settings) -> None:
        self._model = model
        self._recording = recording
        self._settings = settings
        self._dialect: str | None = None
        self._clients: list[_Client] = []

    def install(self, hooks: ExitStack, name: str, handler: Callable[[Any, dict[str, Any]], Any]) -> None:
        """Replaces a function in every module that has imported it, since generate() takes no hook."""
        original = getattr(_ENGINE, name)

        @functools.wraps(original)
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            positional = inspect.signature(original).bind_partial(*args).arguments
            arguments = dict(**positional, **kwargs)
            if self._recording.active and arguments.get("model") is self._model:
                return handler(original, arguments)
            return original(*args, **kwargs)

        vars(stand_in)["_decodecheck"] = True
        for module in _modules_with(name, original):
            hooks.enter_context(replaced(module, name, stand_in))

    def finish_abandoned(self) -> None:
        for client in self._clients:
            client.finish(cut=True)

    def stream_generate(self, original: Any, arguments: dict[str, Any]) -> Iterator[Any]:
        if not self._recording.active:  # made inside the block, but first read after it
            yield from original(**arguments)
            return
        tokenizer = arguments["tokenizer"]
        wrapper = _ENGINE.TokenizerWrapper
        stop_tokens = (tokenizer if isinstance(tokenizer, wrapper) else wrapper(tokenizer)).eos_token_ids
        output: list[int] = []
        client = _Client([token for token in sorted(stop_tokens) if token is not None], output)
        # stream_generate hands unknown keywords on to the generator, whose stand-in takes this one.
        with closing(original(**arguments, _decodecheck_client=client)) as responses:
            for response in responses:
                output.append(response.token)
                if response.finish_reason is not None:
                    client.finish(cut=False)
                yield response

    def generate_step(self, original: Any, arguments: dict[str, Any]) -> Iterator[Any]:
        client = arguments.pop("_decodecheck_client", None) or _Client()
        if arguments.get("input_embeddings") is not None:
            raise UnsupportedSetting("input_embeddings", "the history needs the prompt's token ids")
        self._settings.require_stated(arguments, _ENGINE.greedy_sampler)
        prompt = token_ids(arguments["prompt"], "prompt")
        max_tokens = arguments.get("max_tokens", 256)
        params = {
            **self._settings.params,
            "stop_tokens": client.stop_tokens,
            "max_tokens": max_tokens if max_tokens >= 0 else None,
        }
        speculative = "draft_model" in arguments
        generation = Generation(self._recording, self._dialect_for(speculative, prompt), prompt, params)
        generation.hook(arguments)
        client.generation = generation
        self._clients.append(client)
        with closing(original(**arguments)) as tokens:
            for item in tokens:
                if self._recording.active:
                    generation.selected(item[0], speculative and item[2])
                yield item
        if client.output is None:
            client.finish(cut=False)

    def _dialect_for(self, speculative: bool, prompt: list[int]) -> str:
        """A trace has one dialect, and the two ways of generating start their history in different places."""
        dialect = SPECULATIVE if speculative else PLAIN
        self._dialect = self._dialect or dialect
        if self._recording.dialect is not None or not self._settings.penalized or len(prompt) < 2:
            return self._dialect
        if dialect != self._dialect:
            raise UnsupportedSetting(
                "draft_model in only some calls of a block",
                "plain and speculative generation penalize by different dialects. Use a block for each",
            )
        if speculative:
            warnings.warn(
                "with a draft model, mlx-lm's penalties read only the last token of the prompt. The trace "
                f'allows this; pass dialect="{PLAIN}" to make it a finding',
                EngineFaultWarning,
                stacklevel=2,
            )
        return self._dialect


def _modules_with(name: str, function: Any) -> list[ModuleType]:
    """Reads the modules' dictionaries directly, since asking a lazy module for anything would load it."""
    modules = [module for module in list(sys.modules.values()) if issubclass(type(module), ModuleType)]
    return [module for module in modules if object.__getattribute__(module, "__dict__").get(name) is function]


def _refuse_batch(original: Any, arguments: dict[str, Any]) -> Any:
    raise UnsupportedSetting("batch_generate", "only one sequence at a time is captured; call generate()")
