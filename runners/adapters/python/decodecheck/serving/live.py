"""Feeds the checker of `record --live` from the spools of a running engine.

The trace is cut into parts, each with its own header and row file. The checker is told one thing a line:

    part NAME       to be judged and deleted; it answers with one byte
    dropped COUNT   steps that are in no part
    problem TEXT    the capture is not sound, so the run cannot pass
    note TEXT
    end
"""

from __future__ import annotations

import select
import shutil
import socket
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..rows import Rows
from ..writer import FEATURES
from .merge import Summary, count_of, dialect_of, end_of, failure_of, notes_of, why_empty, write_event
from .sequence import Sequencer, mention
from .spool import Event, encode
from .tail import Tail

_PART_BYTES = 8 << 20
_ID_BYTES = 8
_PARTS_IN_FLIGHT = 2
_NAP = 0.05  # seconds
_PROBLEMS_TOLD = 10


class _Part:
    """Has the methods of a TraceWriter, for requests that span parts. It leaves checking to the reader."""

    def __init__(self, name: str, about: dict[str, Event]) -> None:
        self.name, self.vocab, self.size = name, about["model"]["vocab"], 0
        self._rows: list[bytes | memoryview] = []
        self._offset = 0
        self._rows_name = f"{name}.rows"
        header = {"type": "trace", "version": 1, "vocab": self.vocab, "sealed": True, "requires": FEATURES}
        self._events = [{**header, "dialect": dialect_of(about)}]

    def request(self, request: str, prompt: Any, params: Any, **more: Any) -> None:
        self._events.append({"type": "request", "id": request, "prompt": prompt, "params": params, **more})

    def step(self, request: str, tokens: Any, **event: Any) -> None:
        for key, value in event.items():
            if key == "digests":
                event[key] = self._store(
                    value.data, count=value.count, raw=value.raw, penalized=value.penalized
                )
            elif isinstance(value, Rows):
                event[key] = self._store(value.data, dtype=value.dtype, shape=[value.count, value.width])
            elif key in ("banned", "allowed", "kept") and value:
                self.size += _ID_BYTES * sum(map(len, value))
        self._events.append({"type": "step", "request": request, "tokens": tokens, **event})

    def preempt(self, request: str, mode: str | None) -> None:
        self._events.append({"type": "preempt", "request": request, "mode": mode})

    def resume(self, request: str, mode: str | None) -> None:
        self._events.append({"type": "resume", "request": request, "mode": mode})

    def finish(self, request: str, output: Any, **more: Any) -> None:
        self._events.append({"type": "finish", "request": request, "output": output, **more})

    def abandon(self, request: str) -> None:
        """The checker forgets the request, and counts it as unfinished."""
        self.finish(request, None, cut=True, meta={"abandoned": "yes"})

    def write(self, folder: Path) -> None:
        with (folder / self._rows_name).open("wb") as file:
            file.writelines(self._rows)
        (folder / self.name).write_text(encode([*self._events, {"type": "end"}]), encoding="ascii")

    def _store(self, data: bytes | memoryview, **form: Any) -> Event:
        place = {"file": self._rows_name, "offset": self._offset, **form}
        self._rows.append(data)
        self._offset += len(data)
        self.size += len(data)
        return place


class _Feeder:
    def __init__(self, folder: Path, checker: socket.socket, budget: int) -> None:
        self._folder, self._checker = folder, checker
        self._summary = Summary()
        self._sequencer = Sequencer(self._summary, budget)
        self._tail = Tail(folder)
        self._parts = self._judged = self._told_problems = self._told_dropped = 0

    def run(self) -> None:
        """Until standard input ends, which says that the engine has, or until a spool fails."""
        stop = None
        while True:
            until = time.monotonic_ns() if stop is None else stop
            events, horizon = self._tail.read(until)
            if self._tail.failed:
                stop = min([until, *map(end_of, self._tail.failed)])
            for event in events:
                self._sequencer.take(event)
            self._send(self._sequencer.release(horizon))
            if horizon == stop:
                break
            if stop is None and self._engine_ends_within(_NAP if horizon == until else 0):
                stop = time.monotonic_ns()
        self._conclude()

    def _engine_ends_within(self, seconds: float) -> bool:
        if select.select([self._checker], [], [], 0)[0]:
            self._await_checker()
        return bool(select.select([sys.stdin], [], [], seconds)[0])

    def _await_checker(self) -> None:
        answers = self._checker.recv(_PARTS_IN_FLIGHT)
        if not answers:
            raise ConnectionError
        self._judged += len(answers)

    def _conclude(self) -> None:
        summary, about = self._summary, self._sequencer.about
        for spool in self._tail.failed:
            mention(summary.problems, failure_of(spool))
        if self._tail.failed:  # its last events may be missing
            self._sequencer.take({"type": "hole"})
        self._sequencer.abandon_in_flight()
        summary.dropped += self._tail.lost_steps()
        self._send(self._sequencer.release())
        summary.name_engine(about)
        if not (summary.rows or summary.dropped or summary.problems):
            self._tell("problem", why_empty(about, summary))
        for line in notes_of(summary):
            self._tell("note", line)
        for what, count in (+summary.late).items():
            self._tell("note", f"unchecked: the {what} of {count_of(count, 'request')}, which came too late")
        self._tell("end", "")

    def _send(self, events: Iterable[Event]) -> None:
        about, summary, part = self._sequencer.about, self._summary, None
        for event in events:
            if "model" not in about:  # a request may be cancelled before the first forward
                if event["type"] == "step":
                    mention(summary.problems, "no hook saw the size of the vocabulary")
                continue
            part = part or _Part(f"part-{self._parts}", about)
            if event["type"] == "abandon":
                part.abandon(event["request"])
            else:
                write_event(part, event)
            if part.size > _PART_BYTES:
                self._hand_over(part)
                part = None
        if part:
            self._hand_over(part)
        for problem in summary.problems[self._told_problems : _PROBLEMS_TOLD]:
            self._tell("problem", problem)
        if summary.dropped > self._told_dropped:
            self._tell("dropped", str(summary.dropped - self._told_dropped))
        self._told_problems, self._told_dropped = len(summary.problems), summary.dropped

    def _hand_over(self, part: _Part) -> None:
        if self._parts - self._judged == _PARTS_IN_FLIGHT:
            self._await_checker()
        part.write(self._folder)
        self._parts += 1
        self._tell("part", part.name)

    def _tell(self, word: str, text: str) -> None:
        line = text.replace("\n", " ").replace("\0", " ")
        self._checker.sendall(f"{word} {line}\n".encode(errors="backslashreplace"))


def feed(folder: Path, descriptor: int, budget: int) -> int:
    with socket.socket(fileno=descriptor) as checker:
        try:
            _Feeder(folder, checker, budget).run()
        except ConnectionError:
            print("decodecheck: the checker has ended, and the engine runs on unchecked", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)  # which switches the hooks off
            return 2
        except OSError as error:
            checker.sendall(f"problem cannot pass the events on: {error.strerror}\nend\n".encode())
            return 2
    return 0
