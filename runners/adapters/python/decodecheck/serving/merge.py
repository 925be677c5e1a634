"""Turns the spools of one run into a trace."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..dialects import Dialect, dialect_fields
from ..errors import CaptureError
from ..writer import TraceWriter
from .batches import steps_of
from .masks import mask_fields
from .segments import EVENTS, FAILED
from .sequence import Sequencer, Tally, mention
from .spool import Event, has_evidence, read_events, read_rows


@dataclass
class Summary(Tally):
    """What a merge came to. The trace is sealed only if there are no `problems`."""

    engine: str = "the engine"
    caution: str | None = None
    written: bool = False

    def name_engine(self, about: dict[str, Event]) -> None:
        if "engine" in about:
            self.engine = f"{about['engine']['name']} {about['engine']['version']}"
            self.caution = about["engine"]["caution"]

    def raise_if_unsound(self, path: Path) -> None:
        if self.written and not self.problems:
            return
        more = f" (and {len(self.problems) - 1} more)" if len(self.problems) > 1 else ""
        if self.written:
            outcome = f"{path} cannot pass"
        else:
            state = "is still that of an earlier run" if path.exists() else "was not written"
            outcome = f"no rows were captured, so {path} {state}"
        caution = f"; {self.caution}" if self.caution else ""
        raise CaptureError(f"{outcome}: {self.problems[0]}{more}{caution}")


def merge(
    folder: Path, path: Path, dialect: Dialect | None = None, *, seal: bool = True, differences: bool = False
) -> Summary:
    """Writes the trace, unless there is no row to put in it."""
    summary = Summary()
    sequencer = Sequencer(summary)
    events = _read(folder, summary)
    for event in events:
        sequencer.take(event)
    if any(event["type"] == "batch" for event in events):
        sequencer.abandon_in_flight()
    about, timeline = sequencer.about, _timeline(sequencer)
    summary.name_engine(about)
    if summary.rows == 0 or "model" not in about:
        summary.problems.append(why_empty(about, summary))
        return summary
    # An earlier trace goes only once this one is whole. The rows move first.
    with tempfile.TemporaryDirectory(prefix="decodecheck-draft-", dir=path.resolve().parent) as draft:
        _write_trace(
            Path(draft, path.name), timeline, about, dialect, summary, seal=seal, differences=differences
        )
        for name in (f"{path.name}.rows", path.name):
            Path(draft, name).replace(path.with_name(name).resolve())
    summary.written = True
    return summary


def _write_trace(
    path: Path,
    timeline: list[Event],
    about: dict[str, Event],
    dialect: Dialect | None,
    summary: Summary,
    *,
    seal: bool,
    differences: bool,
) -> None:
    meta = {
        "engine": summary.engine,
        "caution": summary.caution,
        "notes": summary.notes,
        "discarded_steps": summary.discarded,
        "problems": summary.problems[:10],
    }
    writer = TraceWriter(
        path,
        about["model"]["vocab"],
        dialect or dialect_of(about),
        meta={key: value for key, value in meta.items() if value},
        differences=differences,
        **_given(requires=_requires(timeline)),
    )
    try:
        for event in timeline:
            write_event(writer, event)
    except (TypeError, ValueError) as error:
        summary.problems.append(f"an event of request {event['request']} was not written: {error}")
    except OSError:
        writer.close(seal=False)
        raise
    writer.close(seal=seal and not summary.problems)


def dialect_of(about: dict[str, Event]) -> Any:
    return dialect_fields({"base": about["engine"]["dialect"], **about["model"]["dialect"]})


def failure_of(spool: Path) -> str:
    note = spool.with_suffix(".reason")
    reason = note.read_text(encoding="utf-8") if note.exists() else ""
    return f"capture failed: {reason or 'it could not write the reason; is the disk full?'}"


def end_of(spool: Path) -> int:
    """The time of a failed spool's last event. Past it, the other processes' events tell half a story."""
    return int(max((event["time"] for event in read_events(spool)), default=1))


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def notes_of(summary: Summary) -> Iterator[str]:
    yield f"engine: {summary.engine}"
    if summary.discarded:
        yield f"steps left out, since the scheduler discarded them: {summary.discarded}"
    for reason, count in summary.unchecked.items():
        yield f"unchecked: {count_of(count, 'request')}: {reason}"
    for note in filter(None, [summary.caution, *summary.notes]):
        yield f"note: {note}"


def _read(folder: Path, summary: Summary) -> list[Event]:
    """The events of all spools, in order of time."""
    events: list[Event] = []
    horizon = math.inf
    for spool in sorted(path for path in folder.iterdir() if path.suffix in (EVENTS, FAILED)):
        events += read_events(spool)
        if spool.suffix == FAILED:
            mention(summary.problems, failure_of(spool))
            horizon = min(horizon, end_of(spool))
    events.sort(key=lambda event: event["time"])
    return [event for event in events if event["time"] <= horizon or "request" not in event]


def await_steps(folder: Path, seconds: float) -> None:
    """Waits that long at most for a step behind each commit. Digests are written a little after theirs."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        summary, committed = Summary(), set[tuple[str, int]]()
        written = set[tuple[str, int]]()
        for event in _read(folder, summary):
            if event["type"] == "batch" and event["layout"]:
                written.update((step["request"], step["key"]) for step in steps_of(event))
            elif event["type"] == "step" and has_evidence(event):
                written.add((event["request"], event["key"]))
            elif event["type"] == "commit":
                committed.add((event["request"], event["key"]))
            elif event["type"] == "commits":
                committed.update(event["keys"].items())
        if committed <= written or summary.problems:
            return
        time.sleep(0.05)


def _timeline(sequencer: Sequencer) -> list[Event]:
    """Each start and finish stands where it happened, as far as its request's steps allow."""
    timeline = [event for event in sequencer.release() if event["type"] != "abandon"]
    latest: dict[str, int] = {}
    for event in timeline:
        event["time"] = latest[event["request"]] = max(event["time"], latest.get(event["request"], 0))
    return sorted(timeline, key=lambda event: event["time"])


def why_empty(about: dict[str, Event], summary: Summary) -> str:
    if "engine" not in about:
        return "no process could write to its spool"
    if summary.unchecked:
        return f"every request used something that the oracle cannot model: {', '.join(summary.unchecked)}"
    if summary.rows:
        return "no hook saw the size of the vocabulary"
    if summary.requests:
        return f"{summary.engine} was stopped before it had decoded a token"
    return f"{summary.engine} was sent no request"


def _requires(timeline: list[Event]) -> list[str] | None:
    steps = [event["fields"] | event["rows"] for event in timeline if event["type"] == "step"]
    forms = {"trees": "parents", "block": "verify", "digests": "digests"}
    return [form for form, key in forms.items() if any(step.get(key) is not None for step in steps)] or None


def _given(**members: Any) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value is not None}


def write_event(writer: Any, event: Event) -> None:
    """`writer` is a TraceWriter, or a part of a live run."""
    name = event["request"]
    if event["type"] == "request":
        meta = {"unchecked": event["unchecked"]} if event["unchecked"] else None
        writer.request(name, event["prompt"], event["params"], meta=meta, **_given(parent=event["parent"]))
    elif event["type"] == "finish":
        writer.finish(
            name, event["output"], cut=event["cut"], stats=event["stats"], **_given(usage=event["usage"])
        )
    elif event["type"] == "preempt":
        writer.preempt(name, event["mode"])
    elif event["type"] == "resume":
        writer.resume(name, event["mode"])
    elif event["asked"]["unchecked"]:
        writer.step(name, event["tokens"], captured=False)
    elif not event["rows"]:
        writer.step(name, event["tokens"], **_given(**event["fields"]))
    else:
        rows = read_rows(event)
        masks = mask_fields(event, rows.pop("mask", None), writer.vocab)
        writer.step(name, event["tokens"], **{**_given(**event["fields"]), **rows, **masks})
