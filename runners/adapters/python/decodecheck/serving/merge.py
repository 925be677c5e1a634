"""Turns the spools of one run into a trace."""

from __future__ import annotations

import math
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..dialects import Dialect, dialect_fields
from ..errors import CaptureError
from ..writer import TraceWriter
from .masks import mask_fields
from .spool import EVENTS, FAILED, read_events, read_rows

Event = dict[str, Any]


@dataclass
class Summary:
    """What a merge came to. The trace is sealed only if there are no `problems`."""

    engine: str = "the engine"
    caution: str | None = None
    written: bool = False
    requests: int = 0
    rows: int = 0
    discarded: int = 0  # steps that were sampled, and that the scheduler did not keep
    unchecked: Counter[str] = field(default_factory=Counter)  # requests without rows, by reason
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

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
    about, requests = _read(folder, summary)
    timeline = []
    for name, events in requests.items():
        timeline += _timeline(name, events, summary)
    if summary.rows == 0 or "model" not in about:
        summary.problems.append(_why_empty(about, summary))
        return summary
    timeline.sort(key=lambda event: event["time"])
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
    preset = {"base": about["engine"]["dialect"], **about["model"]["dialect"]}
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
        dialect or dialect_fields(preset),
        meta={key: value for key, value in meta.items() if value},
        differences=differences,
        **_given(requires=_requires(timeline)),
    )
    try:
        for event in timeline:
            _write(writer, event)
    except (TypeError, ValueError) as error:
        summary.problems.append(f"an event of request {event['request']} was not written: {error}")
    except OSError:
        writer.close(seal=False)
        raise
    writer.close(seal=seal and not summary.problems)


def _read(folder: Path, summary: Summary) -> tuple[dict[str, Event], dict[str, list[Event]]]:
    """The events about the whole run, and those of each request in order of time."""
    events: list[Event] = []
    horizon = math.inf  # past a failure, the other processes' events would tell half a story
    for spool in sorted(path for path in folder.iterdir() if path.suffix in (EVENTS, FAILED)):
        own = list(read_events(spool))
        events += own
        if spool.suffix == FAILED:
            note = spool.with_suffix(".reason")
            reason = note.read_text(encoding="utf-8") if note.exists() else ""
            problem = f"capture failed: {reason or 'it could not write the reason; is the disk full?'}"
            summary.problems += [] if problem in summary.problems else [problem]
            horizon = min(horizon, max((event["time"] for event in own), default=0))
    about: dict[str, Event] = {}
    requests = defaultdict(list)
    for event in sorted(events, key=lambda event: event["time"]):
        if event["type"] == "note":
            summary.notes += [] if event["text"] in summary.notes else [event["text"]]
        elif "request" not in event:
            if event["type"] == "model" and about.get("model", event)["vocab"] != event["vocab"]:
                summary.problems.append("models with different vocabularies ran; record each by itself")
            about.setdefault(event["type"], event)
        elif event["time"] <= horizon:
            requests[event["request"]].append(event)
    if "engine" in about:
        summary.engine = f"{about['engine']['name']} {about['engine']['version']}"
        summary.caution = about["engine"]["caution"]
    return about, requests


def _timeline(name: str, events: list[Event], summary: Summary) -> list[Event]:
    """One request's events as the trace has them: its committed steps, between its start and its finish."""
    first = {event["type"]: event for event in reversed(events)}
    if "ignore" in first:
        return []
    if "request" not in first:
        if "commit" in first:
            summary.problems.append(f"request {name} was decoded, but no hook saw a client ask for it")
        return []
    if sum(event["type"] == "request" for event in events) > 1:
        summary.problems.append(f"two requests had the id {name}")
        return []
    request, finish = first["request"], first.get("finish")
    if finish and "usage" in first:
        finish["usage"] = first["usage"]["usage"]
    if finish and "cut" in first:
        finish["cut"] = True
    middle, whole = _committed(name, events, summary)
    steps = [event for event in middle if event["type"] == "step"]
    if whole and finish and finish["output"] and not steps:
        summary.problems.append(f"request {name} was answered, but no hook saw its steps")
        whole = False
    position = 0
    for step in steps:
        end = position + len(step["tokens"])
        step.update(asked=request, position=position)
        if finish and finish["logprobs"] and end <= len(finish["logprobs"]):
            step["fields"]["logprobs"] = finish["logprobs"][position:end]
        position = end
    summary.requests += 1
    if request["unchecked"]:
        summary.unchecked[request["unchecked"]] += 1
    else:
        summary.rows += sum(step["rows"]["raw"][1] for step in steps if step["rows"])
    timeline = [request, *middle, *([finish] if finish and whole else [])]
    for earlier, later in pairwise(timeline):
        later["time"] = max(earlier["time"], later["time"])
    return timeline


def _committed(name: str, events: list[Event], summary: Summary) -> tuple[list[Event], bool]:
    """The steps that the scheduler kept, with the preemptions between them, and whether that is all."""
    held = defaultdict(list)
    for event in events:
        if event["type"] == "step":
            held[event["key"]].append(event)
    kept: list[Event] = []
    committed: set[int | str] = set()
    preempted = False
    for event in events:
        if event["type"] == ("resume" if preempted else "preempt"):
            preempted = not preempted
            kept.append(event)
        if event["type"] != "commit" or event["key"] in committed:
            continue
        ranks = held[event["key"]]
        step = next((rank for rank in ranks if "raw" in rank["rows"] or "captured" in rank["fields"]), None)
        if step is None:
            summary.problems.append(f"the scheduler kept a step of request {name} whose rows no hook saw")
            return kept, False
        for other in ranks:
            if other["tokens"] != step["tokens"]:
                summary.problems.append(
                    f"the ranks disagree in step {len(committed)} of request {name}: one picked "
                    f"{step['tokens']}, and another {other['tokens']}"
                )
                return kept, False
        committed.add(event["key"])
        kept.append({**step, "time": event["time"]})
    summary.discarded += len(held) - len(committed)
    return kept, True


def _why_empty(about: dict[str, Event], summary: Summary) -> str:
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
    steps = [event["fields"] for event in timeline if event["type"] == "step"]
    forms = {"trees": "parents", "block": "verify"}
    return [form for form, key in forms.items() if any(step.get(key) is not None for step in steps)] or None


def _given(**members: Any) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value is not None}


def _write(writer: TraceWriter, event: Event) -> None:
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
