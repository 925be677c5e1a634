"""What the adapters share: one trace for a `with` block, and hooks that always come off."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .dialects import Dialect, dialect_fields
from .errors import CaptureError
from .oracle import StrPath, Verdict, assert_passes, check
from .writer import TraceWriter

_ABSENT = object()


class Recording:
    """What `capture` gives to its block. It can stand wherever the trace's path can."""

    def __init__(self, path: StrPath, dialect: Dialect | None, engine: str, *, digests: bool = False) -> None:
        self.path = Path(path).absolute()
        if dialect is not None:
            dialect_fields(dialect)
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {self.path.parent} to write the trace in")
        self.dialect = dialect
        self.digests = digests
        self.rows = 0  # raw rows written so far
        self.active = True
        self._engine = engine
        self._requests = 0
        self._writer: TraceWriter | None = None

    def __fspath__(self) -> str:
        if self.active:
            raise CaptureError("the trace is complete only after the `with` block; check it there")
        return os.fspath(self.path)

    def check(self) -> Verdict:
        return check(self)

    def assert_passes(self, *, min_rows: int = 1, strict: bool = False) -> Verdict:
        __tracebackhide__ = True
        return assert_passes(self, min_rows=min_rows, strict=strict)

    def _open(self, vocab: int, dialect: str) -> TraceWriter:
        """The writer, made at the first decision: only then is the width of the logits known."""
        if self._writer is None:
            self._writer = TraceWriter(
                self.path,
                vocab,
                self.dialect or dialect,
                meta={"engine": self._engine},
                requires=["digests"] if self.digests else [],
            )
        return self._writer

    def _new_id(self) -> str:
        self._requests += 1
        return str(self._requests - 1)

    def _close(self, *, seal: bool) -> None:
        self.active = False
        if self._writer is not None:
            self._writer.close(seal=seal)


@contextmanager
def recorded(recording: Recording, likely_reason: str) -> Iterator[ExitStack]:
    """Undoes the hooks on the stack, then closes the trace: sealed, unless an exception left the block."""
    try:
        with ExitStack() as hooks:
            yield hooks
    except BaseException:
        recording._close(seal=False)
        raise
    recording._close(seal=True)
    if recording.rows == 0:
        raise CaptureError(f"no rows were captured for {recording.path}: {likely_reason}")


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Sets an attribute of one object or module for a while. Its class is not touched."""
    members = vars(owner)
    previous = members.get(name, _ABSENT)
    members[name] = value
    try:
        yield
    finally:
        if previous is _ABSENT:
            members.pop(name, None)
        else:
            members[name] = previous


def seed_of(generator_state: bytes, slot: int = 0) -> int:
    """A request's `seed`: a name for the state of the global generator as the request starts.

    A test that seeds before each generation repeats its draws. The oracle's statistics take in only the first
    request with a given seed, and would otherwise report the repeats.
    """
    digest = hashlib.sha256(generator_state + slot.to_bytes(4, "little")).digest()
    return int.from_bytes(digest[:6], "little")
