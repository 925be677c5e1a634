"""Puts the spools' events in the order of a trace: a request's start, committed steps and finish.

Steps come out in the order of their commits, whatever they wait for. An order that depended on their
picks would make the oracle's bets unfair.
"""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from .batches import steps_of
from .spool import Event, has_evidence, row_count, without_rows

SECOND = 10**9
# How long a live run waits for:
_LINGER = 2 * SECOND  # the usage, and steps that were in flight, after a finish
_LOGPROBS = 10 * SECOND  # the finish that has a step's log-probabilities
_PATIENCE = 30 * SECOND  # an event that must come
_FIRST_STEP = 3600 * SECOND
# How many it remembers of:
_MOST_OPEN = 8192  # requests that have steps and no finish
_MOST_RETIRED = 16384
_MOST_QUEUED = 200_000
_MOST_TEXTS = 100
_EVENT_BYTES = 1500  # about what a step takes in memory, without its rows


@dataclass
class Tally:
    """What the events came to."""

    requests: int = 0
    rows: int = 0
    discarded: int = 0  # steps that were sampled, and that the scheduler did not keep
    dropped: int = 0  # steps of a live run that were kept, and of which the checker never hears
    late: Counter[str] = field(default_factory=Counter)  # requests, by what came too late to be checked
    unchecked: Counter[str] = field(default_factory=Counter)  # requests without rows, by reason
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def mention(texts: list[str], text: str) -> None:
    if len(texts) < _MOST_TEXTS and text not in texts:
        texts.append(text)


@dataclass(slots=True)
class _Request:
    name: str
    seen: int  # the time of its first event, or of its last commit
    asked: Event | None = None
    finish: Event | None = None
    told: Event = field(default_factory=dict)  # what belongs in the finish and comes apart from it
    held: dict[Any, list[Event]] = field(default_factory=dict)  # each rank's step, by key
    commits: dict[Any, list[int] | None] = field(default_factory=dict)  # the tokens, once the step is out
    queued: int = 0
    position: int = 0
    preempted: bool = False
    started: bool = False
    ignored: bool = False
    doomed: bool = False  # some of its events may be lost, so only those that are queued can come out
    closed: bool = False  # nothing more of it comes out
    lacks_logprobs: bool = False


class Sequencer:
    """Takes events in order of time. A request that cannot be followed to its finish ends in an `abandon`."""

    def __init__(self, tally: Tally, budget: float = math.inf) -> None:
        """`budget` limits the bytes of the steps that are held."""
        self.about: dict[str, Event] = {}  # the events about the whole run, by type
        self._tally = tally
        self._budget = budget
        self._held_bytes = 0
        self._requests: dict[str, _Request] = {}
        self._retired: dict[str, bool] = {}  # whether each was ignored
        self._queue: deque[tuple[_Request, Event]] = deque()
        self._finishing: dict[str, _Request] = {}
        self._holes = 0  # spools that are losing events
        self._has_forgotten = False
        self._swept = 0.0

    def take(self, event: Event) -> None:
        kind, name = event["type"], event.get("request")
        if name is None:
            self._take_about(kind, event)
            return
        request = self._requests.get(name)
        if request is None or (kind == "request" and request.closed and not request.queued):
            request = self._requests[name] = self._meet(name, event)
        if kind == "step":
            self._hold(request, event)
        elif kind == "commit":
            if event["key"] not in request.commits:
                request.commits[event["key"]] = None
                request.seen = event["time"]
                self._enqueue(request, event)
        elif kind == ("resume" if request.preempted else "preempt"):
            request.preempted = not request.preempted
            self._enqueue(request, event)
        else:
            self._take_fact(request, kind, event)

    def release(self, now: float = math.inf) -> Iterator[Event]:
        """What is due once all events up to the time `now` have been taken. By default, the run is over."""
        while self._queue:
            request, event = self._queue[0]
            step = self._step_of(request, event) if event["type"] == "commit" else None
            if event["type"] == "commit" and self._must_wait(request, step, now - event["time"]):
                break
            self._queue.popleft()
            request.queued -= 1
            yield from self._let_out(request, event, step, now)
        for request in [request for request in self._finishing.values() if _is_over(request, now)]:
            yield from self._finish(request)
        if now == math.inf:
            for request in self._requests.values():
                yield from self._start(request)
                self._tally.discarded += len(request.held)
        elif now > self._swept + SECOND:
            self._swept = now
            self._sweep(now)
        if self._held_bytes > self._budget:
            self._drop_rows()

    def abandon_in_flight(self) -> None:
        """For the end of a run that may have been stopped between a commit and the writing of its step."""
        last = {request.name: (request, event) for request, event in self._queue if event["type"] == "commit"}
        for request, commit in last.values():
            if self._step_of(request, commit) is None:
                self._abandon(request)

    # ---- Taking ----

    def _take_about(self, kind: str, event: Event) -> None:
        if kind == "batch":
            for step in steps_of(event):
                self.take(step)
        elif kind == "commits":
            for name, key in event["keys"].items():
                self.take({"type": "commit", "time": event["time"], "request": name, "key": key})
        elif kind == "note":
            mention(self._tally.notes, event["text"])
        elif kind == "mended":
            self._holes -= 1
        elif kind == "hole":
            self._holes += 1
            self._has_forgotten = True
            for request in self._requests.values():
                self._abandon(request)
        elif self.about.setdefault(kind, event).get("vocab") != event.get("vocab"):
            mention(self._tally.problems, "models with different vocabularies ran; record each by itself")

    def _meet(self, name: str, event: Event) -> _Request:
        request = _Request(name, event["time"])
        was_ignored = self._retired.pop(name, None)
        if event["type"] == "ignore":
            return request
        if self._holes or (event["type"] != "request" and (was_ignored is not None or self._has_forgotten)):
            request.closed, request.ignored = True, bool(was_ignored)
        return request

    def _take_fact(self, request: _Request, kind: str, event: Event) -> None:
        if kind == "request" and request.asked:
            mention(self._tally.problems, f"two requests had the id {request.name}")
            self._abandon(request, first=True)
        elif kind == "request":
            request.asked = event
        elif kind == "ignore":
            request.ignored = request.closed = True
        elif request.closed or request.doomed:
            self._tally.late["usage"] += kind == "usage"
        elif kind == "finish" and not request.finish:
            request.finish = event
            self._finishing[request.name] = request
        elif kind in ("usage", "cut"):
            request.told.setdefault(kind, event.get("usage", True))

    def _hold(self, request: _Request, step: Event) -> None:
        tokens = request.commits.get(step["key"])
        if request.closed or request.doomed:
            return
        if tokens is None:
            request.held.setdefault(step["key"], []).append(step)
            self._held_bytes += step["size"] + _EVENT_BYTES
        elif not self._agree(request, step, tokens):
            self._abandon(request)

    def _enqueue(self, request: _Request, event: Event) -> None:
        request.queued += 1
        self._queue.append((request, event))

    def _abandon(self, request: _Request, *, first: bool = False) -> None:
        """With `first`, its queued events do not come out either."""
        if not (request.doomed or request.closed):
            request.doomed = True
            request.queued += 1
            entry = (request, {"type": "abandon", "request": request.name})
            self._queue.insert(0 if first else len(self._queue), entry)

    # ---- Releasing ----

    @staticmethod
    def _step_of(request: _Request, commit: Event) -> Event | None:
        for step in request.held.get(commit["key"], ()):
            if has_evidence(step):
                return step
        return None

    def _must_wait(self, request: _Request, step: Event | None, age: float) -> bool:
        if request.closed or request.doomed or request.asked is None:
            return False
        if step is None:
            waits = age < _PATIENCE
        else:
            waits = request.asked["logprobs"] and not request.finish and age < _LOGPROBS
        return waits and self._held_bytes <= self._budget and len(self._queue) <= _MOST_QUEUED

    def _let_out(self, request: _Request, event: Event, step: Event | None, now: float) -> Iterator[Event]:
        kind, name = event["type"], request.name
        if request.closed:
            self._tally.dropped += kind == "commit" and not request.ignored
        elif kind == "abandon":
            yield from self._close(request)
        elif request.asked is None:
            if kind == "commit":
                mention(
                    self._tally.problems, f"request {name} was decoded, but no hook saw a client ask for it"
                )
                yield from self._close(request)
        elif kind != "commit":
            yield from self._start(request)
            yield event
        elif step is None:
            if request.doomed or now - event["time"] < _PATIENCE:
                self._tally.dropped += 1
            else:
                mention(
                    self._tally.problems,
                    f"the scheduler kept a step of request {name} whose rows no hook saw",
                )
            yield from self._start(request)
            yield from self._close(request)
        else:
            if not request.started:
                yield from self._start(request)
            if self._settle(request, request.asked, step, event["time"]):
                yield step
            else:
                yield from self._close(request)

    def _start(self, request: _Request) -> Iterator[Event]:
        if request.asked and not (request.started or request.closed):
            request.started = True
            self._tally.requests += 1
            if request.asked["unchecked"]:
                self._tally.unchecked[request.asked["unchecked"]] += 1
            yield request.asked

    def _settle(self, request: _Request, asked: Event, step: Event, time: int) -> bool:
        """Makes a committed step ready for the writer. False if the ranks disagree."""
        tokens, ranks = step["tokens"], request.held[step["key"]]
        if len(ranks) > 1 and not all(self._agree(request, rank, tokens) for rank in ranks):
            return False
        for rank in request.held.pop(step["key"]):
            self._held_bytes -= rank["size"] + _EVENT_BYTES
        start = request.position
        request.position += len(tokens)
        request.commits[step["key"]] = tokens
        step["asked"], step["position"], step["time"] = asked, start, time
        if not request.finish:
            request.lacks_logprobs = True
        elif request.position <= len(request.finish["logprobs"] or ()):
            step["fields"]["logprobs"] = request.finish["logprobs"][start : request.position]
        if not asked["unchecked"]:
            self._tally.rows += row_count(step)
        return True

    def _agree(self, request: _Request, rank: Event, tokens: list[int]) -> bool:
        if rank["tokens"] != tokens:
            mention(
                self._tally.problems,
                f"the ranks disagree in step {list(request.commits).index(rank['key'])} of request "
                f"{request.name}: one picked {tokens}, and another {rank['tokens']}",
            )
        return bool(rank["tokens"] == tokens)

    def _finish(self, request: _Request) -> Iterator[Event]:
        finish = request.finish
        assert finish is not None
        yield from self._start(request)
        self._tally.discarded += len(request.held)
        if request.started and finish["output"] and not request.position:
            mention(self._tally.problems, f"request {request.name} was answered, but no hook saw its steps")
        elif request.started:
            self._tally.late["log-probabilities"] += bool(finish["logprobs"]) and request.lacks_logprobs
            request.started = False
            yield {**finish, **request.told}
        yield from self._close(request)
        self._retire(request)

    def _close(self, request: _Request) -> Iterator[Event]:
        self._free(request)
        self._finishing.pop(request.name, None)
        request.closed = True
        if request.started:
            request.started = False
            yield {"type": "abandon", "request": request.name}

    # ---- Staying small ----

    def _free(self, request: _Request) -> None:
        self._held_bytes -= sum(
            step["size"] + _EVENT_BYTES for ranks in request.held.values() for step in ranks
        )
        request.held.clear()

    def _retire(self, request: _Request) -> None:
        self._free(request)
        del self._requests[request.name]
        self._retired[request.name] = request.ignored

    def _sweep(self, now: float) -> None:
        """Forgets the requests that will never have a finish. Any later step of theirs counts as dropped."""
        running = []
        for request in list(self._requests.values()):
            if request.queued or request.name in self._finishing:
                continue
            if request.started:
                running.append(request)
            elif now - request.seen > (_FIRST_STEP if request.asked and not request.closed else _PATIENCE):
                self._has_forgotten |= request.asked is not None
                self._retire(request)
        if len(running) > _MOST_OPEN:
            self._has_forgotten = True
            for request in sorted(running, key=lambda request: request.seen)[:-_MOST_OPEN]:
                self._abandon(request)
        for name in list(islice(self._retired, max(0, len(self._retired) - _MOST_RETIRED))):
            del self._retired[name]

    def _drop_rows(self) -> None:
        """From the steps that have waited longest for a commit, which may never come."""
        places = [
            (step["time"], ranks, index)
            for request in self._requests.values()
            for ranks in request.held.values()
            for index, step in enumerate(ranks)
            if step["size"]
        ]
        for _, ranks, index in sorted(places, key=lambda place: place[0]):
            if self._held_bytes <= self._budget * 3 / 4:
                return
            self._held_bytes -= ranks[index]["size"]
            ranks[index] = without_rows(ranks[index])


def _is_over(request: _Request, now: float) -> bool:
    """A step may be written later than the finish that has its token."""
    assert request.finish is not None
    has_its_steps = request.position >= len(request.finish["output"])
    return not request.queued and now - request.finish["time"] > (_LINGER if has_its_steps else _PATIENCE)
