"""Makes digests of an engine's rows on their device, with no host synchronization. See docs/digests.md."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Any

import numpy as np
import torch
import triton

from . import digest_kernels as kernels
from .digest_ledger import ENTRY_WORDS, Digested, Layout
from .digest_ring import Claim, Ring
from .digests import why_no_digests
from .errors import CaptureError
from .rows import ITEM_SIZES

RING_VARIABLE = "DECODECHECK_RING_MIB"
_TYPES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}
_LARGEST_VOCAB = 500_000  # the kernels bisect up to 128 parts, and a history must fit a small copy
_LEAST_TEMPERATURE = 1e-30  # below it, the reciprocal may not be finite
_MOST_REGISTERS = 128  # for `gather`, of which four programs then fit a multiprocessor
_WITNESSES = 256
_SCAN_WORDS = kernels.SCAN_WORDS.value


@dataclass(slots=True)
class Scan:
    """A batch between `scan` and `pick`."""

    raw: Any
    slots: Any
    fed: Any
    scratch: Any
    ledger: Any
    claim: Claim
    layout: Layout | None  # None if no rows were wanted
    variant: tuple[Any, ...]  # what the kernels are compiled for, so far


class Digester:
    """Serves one engine on one device. Call `admit`, `scan` and `pick` from one thread, on one stream.

    `limit` is the most tokens that a row may list before its step falls back to whole rows. One step in each
    `audit_every` rows keeps its whole rows beside its digests; 0 keeps none. If the draining thread fails,
    it calls `on_failure`, and the next `pick` or `close` raises.
    """

    def __init__(
        self,
        vocab: int,
        slots: int,
        device: Any,
        *,
        limit: int = 16_384,
        audit_every: int = 4096,
        ring_bytes: int | None = None,
        on_failure: Callable[[Exception], None] = lambda _: None,
    ) -> None:
        device = torch.device(device)
        if reason := why_no_digests(device):
            raise CaptureError(reason)
        self._interpreted = device.type == "cpu"
        if not 1 <= vocab <= _LARGEST_VOCAB:
            raise ValueError(f"digests need a vocabulary of 1 to {_LARGEST_VOCAB} tokens, not {vocab}")
        self.vocab = vocab
        words = -(-vocab // 32)
        self._parts = -(-words // _SCAN_WORDS)
        self._pick_parts = 1 + -(-words // kernels.PICK_WORDS.value)
        padded, best = triton.next_power_of_2(self._parts) * _SCAN_WORDS, min(max(words // 2, 1), 64)
        self._gather_constants = (vocab, self._parts, padded, best, limit)
        record_words = kernels.RECORD_WORDS.value
        self._head_words = kernels.HEAD_WORDS.value + record_words * (
            min(32 * kernels.BEST_WORDS.value, vocab) + 1
        )
        self._list_words = record_words * min(limit, vocab)
        self._scratch_words = kernels.SCRATCH_HEAD.value + kernels.SCRATCH_PART.value * self._parts
        self._audit_every, self._rows_to_audit, self._audits = audit_every, 0, 0
        history_words = kernels.HISTORY_BITS.value + self._parts * _SCAN_WORDS
        self._history = torch.zeros(slots, history_words, dtype=torch.int32, device=device)
        self._device = self._history.device
        self._compiled: dict[tuple[Any, ...], Any] = {}
        self._streams: dict[int, Any] = {}
        self._ring = Ring(_ring_bytes(ring_bytes), self._device, on_failure)

    def __enter__(self) -> Digester:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def admit(self, slot: int, touched: Iterable[int], temperature: float = 0.0) -> None:
        """A request takes `slot`, or takes it again. `touched` has its tokens so far and those of its bias.

        The sums are taken at `temperature`, and left out at 0. For a greedy request, 1 lets the oracle
        check its log-probabilities.
        """
        if not 0 <= slot < len(self._history):
            raise ValueError(f"slot {slot} is not one of this digester's {len(self._history)}")
        ids = np.fromiter(touched, np.int64)
        flags = np.zeros(32 * self._history.shape[1], bool)
        flags[ids[(ids >= 0) & (ids < self.vocab)] + 32 * kernels.HISTORY_BITS.value] = True
        words = np.packbits(flags, bitorder="little").view(np.int32)
        words.view(np.float32)[0] = temperature if temperature >= _LEAST_TEMPERATURE else 0
        # CUDA queues a copy of up to 64 KB from plain memory. Allocating pinned memory could wait.
        self._history[slot].copy_(torch.from_numpy(words), non_blocking=True)

    def scan(self, raw: Any, penalized: Any, slots: Any, fed: Any, *, depth: int = 1) -> Scan:
        """Call it ahead of the temperature. `penalized` may change afterwards, the others only after `pick`.

        `slots` and `fed` give each row's slot, which must have been admitted, and the token that its position
        was fed: the anchor or a draft. A request's rows lie together, and number at most `depth`.
        """
        rows = slots.numel()
        if not (self._is_rows(raw, rows) and self._is_rows(penalized, rows) and fed.numel() == rows):
            shown = ", ".join(f"{part.dtype} {list(part.shape)}" for part in (raw, penalized, slots, fed))
            raise ValueError(
                f"scan needs raw and penalized rows of at least {self.vocab} adjacent f32, f16 or bf16 "
                f"values on {self._device}, and a slot and a fed token for each; it was given {shown}"
            )
        layout = _layout(self.vocab, self._parts, raw.dtype, penalized.dtype)
        claim = self._ring.claim(rows * self._head_words, rows * self._list_words, rows * layout.whole_words)
        slots, fed, raw_stride, stride = (
            slots.contiguous(),
            fed.contiguous(),
            raw.stride(0),
            penalized.stride(0),
        )
        alignments = (raw_stride, stride, raw.data_ptr() % 16, penalized.data_ptr() % 16)
        variant, ledger = (layout, alignments, slots.dtype, fed.dtype), self._new((rows + 1) * ENTRY_WORDS)
        if not claim.has_room:  # `pick` then reads no scratch
            return Scan(raw, slots, fed, ledger, ledger, claim, layout, variant)
        scratch = self._new(rows * self._scratch_words)
        both, state = (raw, raw_stride, penalized, stride, slots), (self._history, scratch, ledger)
        grid, constants = (rows * self._parts, 1, 1), (self.vocab, self._parts)
        self._launch("scan", variant, grid, *both, fed, *state, depth, *constants)
        places = (depth, rows, self._audited(rows), *claim.bounds)
        self._launch(
            "gather",
            variant,
            (2 * rows, 1, 1),
            *both,
            *state,
            self._ring.words,
            *places,
            *self._gather_constants,
        )
        return Scan(raw, slots, fed, scratch, ledger, claim, layout, variant)

    def skip(self, slots: Any) -> Scan:
        """In place of `scan`, for a batch of which only the tokens are wanted."""
        slots, ledger = slots.contiguous(), self._new((slots.numel() + 1) * ENTRY_WORDS)
        unread = ledger.view(torch.float32)  # in place of rows
        return Scan(unread, slots, slots, ledger, ledger, self._ring.claim(0, 0, 0), None, (slots.dtype,))

    def pick(self, scan: Scan, tokens: Any, picked: Any, deliver: Callable[[Digested], object]) -> None:
        """`tokens` has the token picked from each row, and `picked` is 0 for the rows that gave none.

        Pick the scans in the order in which they were made. Some milliseconds after the device has done its
        part, another thread calls `deliver` with the batch.
        """
        rows, claim = scan.slots.numel(), scan.claim
        if tokens.numel() != rows or picked.numel() != rows:
            raise ValueError(f"pick needs a token and a flag for each of the {rows} rows")
        parts = self._pick_parts if claim.has_room else 1
        inputs = (
            scan.raw,
            scan.raw.stride(0),
            scan.slots,
            scan.fed,
            tokens.contiguous(),
            picked.contiguous(),
        )
        state = (
            self._history,
            scan.scratch,
            scan.ledger,
            self._ring.words,
            *claim.bounds[:2],
            self.vocab,
            self._parts,
        )
        self._launch("pick", (scan.variant, tokens.dtype, picked.dtype), (rows, parts, 1), *inputs, *state)
        layout = scan.layout  # the ring must not keep the scan, and with it the rows, alive
        self._ring.submit(
            scan.ledger, claim, lambda data: deliver(Digested(data, rows, layout)), self._current_stream()
        )

    def flush(self) -> None:
        """Waits until every batch so far has been delivered."""
        self._ring.flush()
        if self._ring.failure is not None:
            raise CaptureError(f"digests were lost: {self._ring.failure!r}") from self._ring.failure

    def close(self) -> None:
        self._ring.close()
        self.flush()

    def _is_rows(self, logits: Any, rows: int) -> bool:
        shape = logits.shape
        fits = len(shape) == 2 and shape[0] == rows > 0 and shape[1] >= self.vocab
        return bool(
            fits and logits.stride(1) == 1 and logits.dtype in _TYPES and logits.device == self._device
        )

    def _new(self, words: int) -> Any:
        return torch.empty(words, dtype=torch.int32, device=self._device)

    def _audited(self, rows: int) -> int:
        """The row whose step is audited, or -1. A prime moves it through a batch whose size never changes."""
        due = self._rows_to_audit
        if not self._audit_every or due >= rows:
            self._rows_to_audit -= rows
            return -1
        self._rows_to_audit = max(due + self._audit_every - rows, 0)
        self._audits += 1
        return (self._audits - 1) * 7919 % rows

    def _launch(self, name: str, variant: Any, grid: tuple[int, int, int], *args: Any) -> None:
        """Triton looks its compiled kernel up anew at each call, which takes longer than the launch."""
        compiled = self._compiled.get((name, variant))
        if compiled is not None:
            compiled[grid](*args, stream=self._stream_handle())
        elif self._interpreted:
            with np.errstate(all="ignore"):  # both sides of a `where` are computed
                getattr(kernels, name)[grid](*args)
        else:
            most = _MOST_REGISTERS if name == "gather" else None
            self._compiled[name, variant] = getattr(kernels, name)[grid](*args, num_warps=4, maxnreg=most)

    def _stream_handle(self) -> int:
        return int(triton.runtime.driver.active.get_current_stream(self._device.index))

    def _current_stream(self) -> Any:
        """torch builds a new object each time that it is asked."""
        if self._interpreted:
            return None
        handle = self._stream_handle()
        if handle not in self._streams:
            self._streams[handle] = torch.cuda.current_stream(self._device)
        return self._streams[handle]


def touched_tokens(tokens: Sequence[int], bias: Iterable[int] | None, params: Any) -> list[int]:
    """What an adapter admits. Without a penalty the last few tokens will do: they show one that was lost."""
    penalized = params.repetition_penalty != 1 or params.frequency_penalty or params.presence_penalty
    return [*(tokens if penalized else tokens[-_WITNESSES:]), *(bias or ())]


@functools.cache
def _layout(vocab: int, parts: int, raw: Any, penalized: Any) -> Layout:
    sizes = (32 * _SCAN_WORDS * parts * ITEM_SIZES[_TYPES[dtype]] // 4 for dtype in (raw, penalized))
    raw_words, penalized_words = sizes
    return Layout(vocab, _TYPES[raw], _TYPES[penalized], raw_words, raw_words + penalized_words)


def _ring_bytes(asked: int | None) -> int:
    text = os.environ.get(RING_VARIABLE) or "256"
    if asked is None and not (text.isdecimal() and 1 <= int(text) <= 4096):
        raise CaptureError(f"{RING_VARIABLE} must be a whole number from 1 to 4096, not {text!r}")
    if asked is not None and not 1 << 16 <= asked <= 1 << 32:
        raise ValueError(f"ring_bytes must lie between 64 KiB and 4 GiB, not {asked}")
    return asked or int(text) << 20
