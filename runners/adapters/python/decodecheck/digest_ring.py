"""The way of digests from the device to the host: a bounded ring, and the thread that drains it."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch

from .errors import CaptureError

# The thread looks for work by itself, so that the decode path pays for no wake-up.
_POLL_SECONDS = 0.005
# Tokens cannot be dropped as rows can. Each waiting batch holds 36 bytes a row on the device.
_MOST_WAITING = 16_384
_SHARES = (
    32,
    8,
    16,
)  # one batch gets at most such a fraction of the ring for its heads, lists and whole rows
_LONGEST_LEDGER = 1 << 20  # words

Reader = Callable[[memoryview], object]


class Claim(NamedTuple):
    """One batch's share of the ring, in words."""

    bounds: tuple[int, ...]  # where each area begins, and where the last one ends; all -1 without room
    end: int  # counted over all laps

    @property
    def has_room(self) -> bool:
        return self.bounds[0] >= 0


@dataclass(slots=True)
class _Waiting:
    ledger: Any
    claim: Claim
    read: Reader
    done: Any  # an event on the device, or None on a CPU


class Ring:
    """One thread calls `claim` and `submit`, and neither waits for the device or for the draining thread."""

    def __init__(self, size: int, device: torch.device, on_failure: Callable[[Exception], None]) -> None:
        self._size = size // 1024 * 256
        self._largest_areas = [self._size // share for share in _SHARES]
        self.words = torch.empty(self._size, dtype=torch.int32, device=device)
        self.failure: Exception | None = None
        self._on_failure = on_failure
        self._claimed = self._freed = 0
        self._waiting: deque[_Waiting] = deque()
        self._hurry, self._closed = threading.Event(), False
        self._stream = None
        if device.type == "cuda":
            self._stream = torch.cuda.Stream(device)
            self._pinned = torch.empty(
                sum(self._largest_areas) + _LONGEST_LEDGER, dtype=torch.int32, pin_memory=True
            )
            self._idle_events: deque[Any] = deque()
        self._thread = threading.Thread(target=self._drain, name="decodecheck-digests", daemon=True)
        self._thread.start()

    def claim(self, *words: int) -> Claim:
        """Room for as much in each area as one batch may have. There is none if the ring is full."""
        rooms = [
            min(asked + -asked % 4, most) for asked, most in zip(words, self._largest_areas, strict=True)
        ]
        begin, size = self._claimed, sum(rooms)
        if begin % self._size + size > self._size:
            begin += -begin % self._size
        if not size or begin + size - self._freed > self._size:
            return Claim((-1,) * (len(rooms) + 1), self._claimed)
        self._claimed = begin + size
        return Claim(tuple(accumulate(rooms, initial=begin % self._size)), self._claimed)

    def submit(self, ledger: Any, claim: Claim, read: Reader, stream: Any) -> None:
        """Once `stream` has come this far, the thread gives `read` the ledger and the areas, end to end."""
        if self.failure is not None:
            raise CaptureError(f"digests were lost: {self.failure!r}") from self.failure
        if self._closed:
            raise CaptureError("this digester has been closed")
        if len(self._waiting) >= _MOST_WAITING:
            raise CaptureError(f"the tokens of {_MOST_WAITING} batches are waiting to be written")
        done = None
        if stream is not None:
            done = self._idle_events.pop() if self._idle_events else torch.cuda.Event()
            done.record(stream)
        self._waiting.append(_Waiting(ledger, claim, read, done))

    def flush(self) -> None:
        """Waits until all that was submitted has been read."""
        while self._waiting and self._thread.is_alive():
            self._hurry.set()
            self._thread.join(_POLL_SECONDS / 20)

    def close(self) -> None:
        self.flush()
        self._closed = True
        self._hurry.set()
        self._thread.join()

    def _drain(self) -> None:
        try:
            if self._stream is not None:
                torch.cuda.set_stream(self._stream)
            while not self._closed:
                self._hurry.wait(_POLL_SECONDS)
                self._hurry.clear()
                while self._waiting and self._read(self._waiting[0]):
                    self._waiting.popleft()
        except Exception as error:
            self.failure = error
            self._on_failure(error)

    def _read(self, batch: _Waiting) -> bool:
        if batch.done is not None:
            if not batch.done.query():
                return False
            self._idle_events.append(batch.done)
        claim, pieces = batch.claim, [batch.ledger]
        if claim.has_room:
            used = self._fetch([batch.ledger[: len(_SHARES)]]).cast("i")
            pieces += [
                self.words[start : start + words] for start, words in zip(claim.bounds, used, strict=False)
            ]
        data = self._fetch(pieces)
        self._freed = claim.end
        batch.read(data)
        return True

    def _fetch(self, pieces: list[Any]) -> memoryview:
        """A copy on the host. Waiting for the device and copying both let other Python threads run."""
        if self._stream is None:
            return np.concatenate([piece.numpy() for piece in pieces]).view(np.uint8).data
        end = 0
        for piece in filter(len, pieces):
            self._pinned[end : end + len(piece)].copy_(piece, non_blocking=True)
            end += len(piece)
        self._stream.synchronize()
        return np.array(self._pinned.numpy()[:end]).view(np.uint8).data
