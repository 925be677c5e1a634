"""The files of a spool. In a live run there are many, and their reader deletes those that it has read.

A writer holds a lock on the file that it appends to. So a file without a lock is complete, whether its writer
has gone on to the next one or has died.
"""

from __future__ import annotations

import fcntl
import os
import tempfile
from collections import deque
from pathlib import Path

EVENTS, FAILED, LOST = ".events", ".failed", ".lost"
_LARGEST_SEGMENT = 4 << 20


class Segments:
    """Appends to one file or, with a `limit` on the bytes that wait to be read, to one after another."""

    def __init__(self, folder: str, limit: int | None) -> None:
        self._folder = folder
        self._full = None if limit is None else min(limit // 8, _LARGEST_SEGMENT)
        descriptor, self.path = self._create()
        self.file = open(descriptor, "wb", buffering=0)  # noqa: SIM115 (the spool closes it)
        self._size = 0
        self._earlier: deque[tuple[Path, int]] = deque()
        self._unread = 0

    def write(self, *pieces: bytes | memoryview) -> None:
        """Unbuffered, so that a killed process loses at most the event that it was writing."""
        if self._full is not None and self._size > self._full:
            self._rotate()
        for piece in pieces:
            left = memoryview(piece)
            self._size += len(left)
            self._unread += len(left)
            while left:
                left = left[self.file.write(left) :]

    def holds_more_than(self, size: float) -> bool:
        """Whether so many bytes wait to be read. Mostly the answer needs no call of the system."""
        while self._unread > size and self._earlier and not os.access(self._earlier[0][0], os.F_OK):
            self._unread -= self._earlier.popleft()[1]
        return self._unread > size

    def _create(self) -> tuple[int, Path]:
        descriptor, name = tempfile.mkstemp(EVENTS, f"{os.getpid()}-", self._folder)
        if self._full is not None:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return descriptor, Path(name)

    def _rotate(self) -> None:
        """`file` keeps its descriptor, since other threads look at it without the spool's lock."""
        new, path = self._create()
        old = os.dup(self.file.fileno())
        os.dup2(new, self.file.fileno(), inheritable=False)
        fcntl.flock(old, fcntl.LOCK_UN)  # closing would leave the lock to a forked child
        os.close(old)
        os.close(new)
        self._earlier.append((self.path, self._size))
        self.path, self._size = path, 0


def is_complete(descriptor: int) -> bool:
    """Whether nothing more will be written to this open segment."""
    if os.fstat(descriptor).st_size == 0:  # its writer may be about to lock it
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
