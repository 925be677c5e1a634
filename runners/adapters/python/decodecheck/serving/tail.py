"""Reads the spools of a running engine in order of time, and deletes each segment once it has been read."""

from __future__ import annotations

import json
import os
from bisect import bisect_right
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from pathlib import Path

from .segments import EVENTS, FAILED, LOST, is_complete
from .spool import Event

_BITE = 1 << 19  # bytes of one segment that are parsed ahead
_FEW = 256  # events
_time_of = itemgetter("time")
_decode = json.JSONDecoder().raw_decode


@dataclass
class _Segment:
    path: Path
    offset: int = 0
    floor: int = 0  # no event that is still to be given out is earlier; 0 until there is one
    events: list[Event] = field(default_factory=list)
    deleted: bool = False

    def peek(self) -> None:
        with self.path.open("rb") as file:
            line = file.readline()
        self.floor = json.loads(line)["time"] if line.endswith(b"\n") else 0

    def has_more(self) -> bool:
        """Parses ahead, unless enough is waiting. False if that has reached the end of the file."""
        if len(self.events) > _FEW or sum(event["size"] for event in self.events) > _BITE:
            return True
        with self.path.open("rb", buffering=1 << 16) as file:
            complete = is_complete(file.fileno())
            end = file.seek(self.offset) + _BITE
            while self.offset < end and (line := file.readline()).endswith(b"\n"):
                event = _decode(line.decode())[0]
                if size := event["size"]:
                    event["body"] = file.read(size)
                    if len(event["body"]) < size:
                        break
                self.offset += len(line) + size
                self.events.append(event)
        if complete and self.offset < end and self.path.suffix == EVENTS:
            self.path.unlink()
            self.deleted = True
        return self.offset >= end


class Tail:
    def __init__(self, folder: Path) -> None:
        self.failed: list[Path] = []  # the last segments of the spools whose capture has stopped
        self._folder = folder
        self._segments: dict[str, _Segment] = {}

    def read(self, until: int) -> tuple[list[Event], int]:
        """Some more events, and the time up to which all have now been given. `until` must have passed.

        An event is written before anything that it causes happens. So its cause is never given later, though
        an event that is being written just now may be.
        """
        known = len(self.failed)
        self._list()
        if len(self.failed) > known:  # the caller may want less now
            return [], 0
        try:
            horizon = self._fill(until)
        except FileNotFoundError:  # a spool has failed since the listing
            return [], 0
        events: list[Event] = []
        for name, segment in sorted(self._segments.items(), key=lambda item: item[1].floor):
            count = bisect_right(segment.events, horizon, key=_time_of)
            if count:
                segment.floor = segment.events[count - 1]["time"]
                events += segment.events[:count]
                del segment.events[:count]
            if segment.deleted and not segment.events:
                del self._segments[name]
        events.sort(key=_time_of)
        return events, horizon

    def lost_steps(self) -> int:
        return sum(int.from_bytes(path.read_bytes(), "little") for path in self._folder.glob(f"*{LOST}"))

    def _list(self) -> None:
        for entry in os.listdir(self._folder):
            name, suffix = os.path.splitext(entry)
            if suffix == FAILED or (suffix == EVENTS and name not in self._segments):
                path = self._folder / entry
                self._segments.setdefault(name, _Segment(path)).path = path
                self.failed += [path] if suffix == FAILED and path not in self.failed else []

    def _fill(self, horizon: int) -> int:
        """Parses ahead in the segments that are due. Gives the time up to which no event is still on disk."""
        for segment in self._segments.values():
            if not segment.floor:
                segment.peek()
        for segment in sorted(self._segments.values(), key=attrgetter("floor")):
            if not 0 < segment.floor <= horizon or segment.deleted:
                continue
            if segment.has_more() and segment.events:
                horizon = min(horizon, segment.events[-1]["time"])
        return horizon
