"""The hooks on one call of transformers' generate().

In the order in which they fire for a step: a forward hook copies the raw rows, a logits processor ahead of
the warpers copies the penalized ones, a TorchFunctionMode sees q and the acceptance uniforms, and a streamer
gets the selected tokens. None of them changes a value or draws a random number.
"""

from __future__ import annotations

import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import LogitsProcessorList, StoppingCriteriaList

from .errors import CaptureError, EngineFaultWarning
from .recording import Recording, replaced, seed_of
from .rows import Rows, snapshot
from .transformers_bans import Bans, warn_of_padding
from .transformers_digests import Evidence
from .transformers_settings import ENGINE, Settings
from .transformers_taps import Tap, Watch, generator_state, raw_copy, watched_forwards
from .writer import TraceWriter


@dataclass
class _Forward:
    """A target forward whose tokens are not known yet."""

    fed: list[list[int]] | None  # [batch][position]; None if it was fed embeddings
    raw: Any  # [batch, position, vocab], a copy on the device
    penalized: list[Any] = field(default_factory=list)  # [batch, vocab] for each row
    q: Rows | None = None
    uniforms: list[float] | None = None


@dataclass
class _Slot:
    """One sequence of the batch."""

    request: str
    history: list[int]  # the prompt with its padding, then the output
    bans: Bans
    done: bool = False


class Generation:
    """Turns one call into events. It is the call's streamer too, and hands on to the caller's own."""

    def __init__(self, model: Any, settings: Settings, recording: Recording) -> None:
        self._model = model
        self._settings = settings
        self._recording = recording
        self._count_padding = settings.declared.count_padding
        self._streamer = settings.get("streamer")
        self._thread: int | None = threading.get_ident()  # None while the model drafts for itself
        self._generator_state = generator_state(model.device) if settings.sampled else None
        self._prompts: list[list[int]] | None = None
        self._slots: list[_Slot] = []
        self._writer: TraceWriter | None = None
        self._evidence = Evidence(digests=recording.digests)
        self._current: _Forward | None = None
        # On MPS the streamer runs one step behind the forwards.
        self._waiting: deque[_Forward] = deque()
        self._stops: dict[int, list[bool]] = {}  # by sequence length: which slots the criteria stop

    def run(self, generate: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        tap = Tap(self._on_scores)
        processors = LogitsProcessorList([*self._settings.penalties, tap, *self._settings.warpers])
        with ExitStack() as hooks:
            hooks.callback(self._evidence.close)
            hooks.enter_context(watched_forwards(self._model, self._on_forward))
            if self._settings.speculative and self._settings.sampled:
                hooks.enter_context(Watch(self._on_torch_result))
            if self._settings.stops_unseen:
                hooks.enter_context(self._watched_criteria())
            result = generate(**{**arguments, "logits_processor": processors, "streamer": self})
        self._finish(getattr(result, "sequences", result).tolist())
        return result

    @contextmanager
    def suspended(self) -> Iterator[None]:
        thread, self._thread = self._thread, None
        try:
            yield
        finally:
            self._thread = thread

    def put(self, tokens: Any) -> None:
        """The streamer's call: the prompts first, then each step's tokens."""
        if self._prompts is None:
            self._prompts = tokens.tolist()
        else:
            self._on_tokens(tokens.tolist() if tokens.ndim == 2 else tokens[:, None].tolist())
        if self._streamer is not None:
            self._streamer.put(tokens)

    def end(self) -> None:
        if self._streamer is not None:
            self._streamer.end()

    def _on_forward(self, kwargs: dict[str, Any], output: Any) -> None:
        if self._thread != threading.get_ident():
            return
        fed = kwargs.get("decoder_input_ids" if self._model.config.is_encoder_decoder else "input_ids")
        logits = output.logits if self._settings.speculative else output.logits[:, -1:]
        self._current = _Forward(None if fed is None else fed.tolist(), raw_copy(logits))

    def _on_scores(self, scores: Any) -> None:
        """The drafter and prompt lookup call the processors too, but only between two rounds."""
        if self._current is None:
            return
        if not self._current.penalized:
            self._waiting.append(self._current)
        self._current.penalized.append(scores.clone())
        if not self._settings.speculative:
            self._current = None

    def _on_torch_result(self, name: str, result: Any) -> None:
        """Takes the q that the accept test really uses: the drafter applies its warpers twice."""
        forward = self._current
        if forward is None or forward.uniforms is not None or not isinstance(result, torch.Tensor):
            return
        drafts = len(forward.penalized) - 1
        if name == "softmax" and result.shape[:-1] == (1, drafts):
            forward.q = snapshot(result)
        elif name in ("rand_like", "rand") and forward.q is not None and result.numel() == drafts:
            forward.uniforms = result.flatten().tolist()

    def _watched_criteria(self) -> Any:
        """Stop strings, time limits and the caller's criteria end a request with no sign in its tokens."""
        build = self._model._get_stopping_criteria
        stops = self._stops

        class Watched(StoppingCriteriaList):
            def __call__(self, input_ids: Any, *args: Any, **kwargs: Any) -> Any:
                stopped = super().__call__(input_ids, *args, **kwargs)
                stops[input_ids.shape[1]] = stopped.tolist()
                return stopped

        def build_watched(*args: Any, **kwargs: Any) -> Any:
            criteria = build(*args, **kwargs)
            return criteria if self._thread is None else Watched(criteria)

        return replaced(self._model, "_get_stopping_criteria", build_watched)

    def _on_tokens(self, selected: list[list[int]]) -> None:
        if not self._waiting:
            raise CaptureError(
                ENGINE.with_caution("generate() selected tokens, and the hooks saw no forward")
            )
        forward = self._waiting.popleft()
        self._current = None
        writer = self._writer or self._start(forward.raw.shape[-1])
        self._mark_done()
        for index, (slot, tokens) in enumerate(zip(self._slots, selected, strict=True)):
            if not tokens:
                message = "transformers ran a round and selected no token, as it does after a stop token"
                warnings.warn(f"{message} at the prompt's end", EngineFaultWarning, stacklevel=2)
            elif not slot.done:
                self._write_step(writer, index, forward, tokens)
        if self._settings.speculative:
            self._stops.clear()

    def _mark_done(self) -> None:
        """A request that has ended is filled with padding while others run on, if there is a stop token.

        This looks at the step before, since some releases ask the stopping criteria behind the streamer.
        """
        if self._settings.speculative or not self._settings.stop_tokens:
            return
        for index, slot in enumerate(self._slots):
            if len(slot.history) > self._prompt_length():
                slot.done |= self._stopped(index) or slot.history[-1] in self._settings.stop_tokens

    def _stopped(self, index: int) -> bool:
        stops = self._stops.get(len(self._slots[index].history))
        return stops is not None and stops[index]

    def _start(self, vocab: int) -> TraceWriter:
        self._writer = self._recording._open(vocab, ENGINE.dialect)
        for index, padded in enumerate(self._prompts or ()):
            params = self._settings.params(len(padded))
            if self._generator_state is not None:
                params.setdefault("seed", seed_of(self._generator_state, index))
            mask = self._attention_mask(padded, index)
            prompt = [token for token, keep in zip(padded, mask, strict=True) if keep]
            hidden, shown = [], prompt
            if self._count_padding:
                skipped = mask.index(True) if self._settings.penalty_skips_padding and prompt else 0
                hidden, shown = padded[:skipped], padded[skipped:]
            if set(shown) != set(prompt) and params["repetition_penalty"] not in (None, 1):
                warn_of_padding("the repetition penalty")
            bans = Bans(self._settings, params, prompt, hidden, shown)
            slot = _Slot(self._recording._new_id(), list(padded), bans)
            self._writer.request(slot.request, shown, params, slot=index)
            self._evidence.admit(index, padded, params)
            self._slots.append(slot)
        return self._writer

    def _attention_mask(self, padded: list[int], index: int) -> list[bool]:
        """Without a mask, generate() takes the pad token for padding, unless it is a stop token too."""
        in_decoder = self._model.config.is_encoder_decoder
        mask = self._settings.get("decoder_attention_mask" if in_decoder else "attention_mask")
        if mask is not None and mask.shape[1] == len(padded):
            row = mask[index // (self._settings.get("num_return_sequences") or 1)]
            return [bool(keep) for keep in row.tolist()]
        padding = self._settings.get("pad_token_id")
        inferred = mask is None and not in_decoder and padding not in self._settings.stop_tokens
        return [not inferred or token != padding for token in padded]

    def _write_step(self, writer: TraceWriter, index: int, forward: _Forward, tokens: list[int]) -> None:
        slot = self._slots[index]
        rows = len(forward.penalized)
        if forward.fed is None and rows > 1:
            raise CaptureError("a round was fed embeddings, so its drafts cannot be read")
        fed = [] if forward.fed is None else forward.fed[index][-rows:]
        anchor, drafts = next(iter(fed), None), fed[1:]
        prompt_length = self._prompt_length()
        if len(slot.history) == prompt_length and not self._count_padding:
            anchor = None  # it may be padding, if that is on the right
        bans = slot.bans.fields(slot.history[prompt_length:], drafts, len(tokens))
        judged = len(next(iter(bans.values())))
        slot.history += tokens
        examined = None if forward.uniforms is None else forward.uniforms[: len(tokens)]
        penalized = [scores[index] for scores in forward.penalized[:judged]]
        writer.step(
            slot.request,
            tokens,
            anchor=anchor,
            drafts=drafts,
            **self._evidence.of(index, forward.raw[index, -rows:][:judged], penalized, drafts, tokens),
            banned=bans["banned"] if any(bans.get("banned", ())) else None,
            allowed=bans.get("allowed"),
            q=forward.q if examined else None,
            u_accept=examined,
            cut=self._stopped(index) and tokens == drafts,
        )
        self._recording.rows += judged

    def _prompt_length(self) -> int:
        return len(self._prompts[0]) if self._prompts else 0

    def _finish(self, sequences: list[list[int]]) -> None:
        if self._writer is None:
            raise CaptureError(ENGINE.with_caution("generate() returned without calling the streamer"))
        self._mark_done()
        padding = self._settings.get("pad_token_id")
        if padding is None:
            padding = next(iter(self._settings.stop_tokens), None)
        for slot, sequence in zip(self._slots, sequences, strict=True):
            while slot.done and len(sequence) > len(slot.history) and sequence[-1] == padding:
                sequence.pop()
            # The caller's own criteria explain an early end, but never a token that went missing.
            cut = self._settings.stops_unseen and len(sequence) >= len(slot.history)
            self._writer.finish(slot.request, sequence[self._prompt_length() :], cut=cut)
