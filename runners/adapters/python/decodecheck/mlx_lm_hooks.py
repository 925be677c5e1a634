"""The hooks on one generation of mlx-lm.

A stand-in for the model sees the tokens that are fed in and the raw rows, and a processor placed last sees
the penalized rows. MLX is lazy: the hooks only keep arrays of their own, and nothing is evaluated until the
engine has yielded the token that it selected from them.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import mlx.core as mx

from .errors import CaptureError
from .recording import Recording, seed_of
from .writer import TraceWriter


@dataclass
class _Forward:
    """A target forward whose tokens are not all known yet."""

    fed: Any  # [1 + drafts]
    raw: Any  # [1 + drafts, vocab]
    penalized: list[Any] = field(default_factory=list)  # [1, vocab] for each row


class _Tapped:
    """Stands in for a model, and shows each call of it."""

    def __init__(self, model: Any, look: Callable[[Any, Any], None]) -> None:
        self._model = model
        self._look = look

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        logits = self._model(inputs, *args, **kwargs)
        self._look(inputs, logits)
        return logits


class Generation:
    """Turns one run of generate_step or speculative_generate_step into events."""

    def __init__(self, recording: Recording, dialect: str, prompt: list[int], params: dict[str, Any]) -> None:
        self._recording = recording
        self._dialect = dialect
        self._prompt = prompt
        self._params = dict(params)
        if params.get("temperature"):
            self._params["seed"] = seed_of(str(mx.random.state[0].tolist()).encode())
        self._request = recording._new_id()
        self._writer: TraceWriter | None = None
        self._fed = 0
        self._current: _Forward | None = None
        # Plain generation runs one forward ahead of what it yields.
        self._waiting: deque[_Forward] = deque()
        self._round: list[int] = []
        self._accepted = 0
        self._finished = False

    def hook(self, arguments: dict[str, Any]) -> None:
        """Puts the hooks into the arguments of the engine's generator."""
        arguments["model"] = _Tapped(arguments["model"], self._on_forward)
        if "draft_model" in arguments:
            arguments["draft_model"] = _Tapped(arguments["draft_model"], self._on_draft)
        # With no processor a round is sampled in one call, so adding the first would change the draws.
        if arguments.get("logits_processors"):
            arguments["logits_processors"] = [*arguments["logits_processors"], self._on_logits]

    def selected(self, token: int, from_draft: bool) -> None:
        """Takes each token before its consumer does. One that is not a draft ends its round."""
        self._round.append(token)
        self._accepted += from_draft
        if not from_draft:
            self._write_step(cut=False)

    def finish(self, output: list[int] | None, *, cut: bool) -> None:
        """`cut`: the consumer walked away, perhaps in mid-round. Later calls do nothing."""
        if self._finished:
            return
        self._finished = True
        if self._round:
            self._write_step(cut=cut)
        self._current = None
        self._waiting.clear()
        if self._writer is not None:
            self._writer.finish(self._request, output, cut=cut, stats={"accepted": self._accepted})

    def _on_forward(self, inputs: Any, logits: Any) -> None:
        prefill = self._fed < len(self._prompt) - 1
        self._fed += inputs.shape[1]
        if not prefill and not self._finished:
            self._current = _Forward(inputs[0], logits[0])
            self._waiting.append(self._current)

    def _on_draft(self, inputs: Any, logits: Any) -> None:
        self._current = None  # the drafter calls the same processors

    def _on_logits(self, tokens: Any, logits: Any) -> Any:
        if self._current is not None:
            self._current.penalized.append(mx.array(logits))
        return logits

    def _write_step(self, *, cut: bool) -> None:
        if not self._waiting:
            raise CaptureError("mlx-lm selected a token without a forward that the hooks could see")
        forward = self._waiting.popleft()
        tokens, self._round = self._round, []
        if self._writer is None:
            self._writer = self._recording._open(forward.raw.shape[-1], self._dialect)
            self._writer.request(self._request, self._prompt, self._params)
        anchor, *drafts = forward.fed.tolist()
        # mlx-lm extends a round's history with its own picks, not with the drafts. The two part at the first
        # rejection, and the penalized rows after it, which are thrown away, follow neither sequence.
        usable = len(tokens) + (tokens == drafts[: len(tokens)])
        self._writer.step(
            self._request,
            tokens,
            anchor=anchor,
            drafts=drafts,
            raw=forward.raw,
            penalized=forward.penalized[:usable] or forward.raw,
            cut=cut,
        )
        self._recording.rows += 1 + len(drafts)
