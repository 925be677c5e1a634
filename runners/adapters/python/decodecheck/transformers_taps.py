"""Ways to look into a running model that change no value and draw no random number."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .recording import replaced


@contextmanager
def watched_forwards(model: Any, look: Callable[[dict[str, Any], Any], None]) -> Iterator[None]:
    """Shows the keywords and the output of each call of the model.

    The compiler would trace a forward hook into its graph. So the hook comes off for a compiled call, which
    is watched from outside.
    """
    hook = ExitStack()

    def attach() -> None:
        hook.enter_context(model.register_forward_hook(on_forward, with_kwargs=True))

    def on_forward(module: Any, args: Any, kwargs: dict[str, Any], output: Any) -> None:
        look(kwargs, output)

    def from_outside(compiled: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling():  # one compiled call within another
                return compiled(*args, **kwargs)
            hook.close()
            try:
                output = compiled(*args, **kwargs)
            finally:
                attach()
            look(kwargs, output)
            return output

        return call

    compile_call = model.get_compiled_call
    with hook, ExitStack() as stand_ins:
        attach()
        stand_ins.enter_context(
            replaced(model, "get_compiled_call", lambda config: from_outside(compile_call(config)))
        )
        if model._compiled_call_impl is not None:  # after model.compile()
            stand_ins.enter_context(
                replaced(model, "_compiled_call_impl", from_outside(model._compiled_call_impl))
            )
        yield


class Tap:
    """A logits processor that only looks."""

    def __init__(self, look: Callable[[Any], None]) -> None:
        self._look = look

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        self._look(scores)
        return scores


class Watch(TorchFunctionMode):
    """Shows the name and the result of every torch call outside compiled code."""

    def __init__(self, look: Callable[[str, Any], None]) -> None:
        super().__init__()
        self._look = look

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if not torch.compiler.is_compiling():
            self._look(getattr(function, "__name__", ""), result)
        return result


def raw_copy(logits: Any) -> Any:
    """transformers takes f64 logits to f32 before anything else, and may rewrite rows in place."""
    return logits.float() if logits.dtype == torch.float64 else logits.clone()


def generator_state(device: Any) -> bytes:
    state = (
        torch.get_rng_state() if device.type == "cpu" else getattr(torch, device.type).get_rng_state(device)
    )
    return bytes(state.numpy().tobytes())
