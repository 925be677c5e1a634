"""The trace writer. docs/trace-format.md says what each field means."""

from __future__ import annotations

import json
import os
import threading
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any

from .dialects import Dialect, dialect_fields
from .digests import Digests
from .errors import CaptureError
from .params import json_number, json_params, refuse_unknown
from .rows import Rows, differences_of, flat_list, integer, snapshot, token_ids
from .steps import check_step

Event = dict[str, Any]
Stored = tuple[bytes, dict[str, Any]]  # for the row file, and what the reference to them says
Meta = Mapping[str, Any] | None

FEATURES = ["differences", "trees", "block", "digests"]


class TraceWriter:
    """Writes events to `path` and rows to `path`.rows, replacing both. Any thread may call any method.

    Whatever is handed in has been copied when the call returns. A call with a bad argument raises and writes
    nothing. The trace is sealed by `close`, or by leaving a `with` block without an exception; after a
    failed write it never is, so it cannot pass as complete. After a fork, the child's calls raise and its
    `close` leaves the files alone.

    `requires` declares "trees" for steps with `parents`, "block" for those with `verify="block"`, and
    "digests" for those with `digests`. With `differences`, penalized rows are stored as their differences
    from the raw ones, where that is smaller.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        vocab: int,
        dialect: Dialect = "vllm",
        *,
        meta: Meta = None,
        requires: Iterable[str] = (),
        differences: bool = False,
    ) -> None:
        self.path = Path(path)
        self.vocab = integer(vocab, "vocab")
        if self.vocab < 1:
            raise ValueError(f"vocab must be at least 1, not {self.vocab}")
        declared = [requires] if isinstance(requires, str) else list(requires)
        refuse_unknown(declared, FEATURES, "feature")
        self._requires = [
            name for name in FEATURES if name in declared or (differences and name == "differences")
        ]
        self._rows_name = self.path.name + ".rows"
        stamp = uuid.uuid4().hex
        header = {
            "type": "trace",
            "version": 1,
            "vocab": self.vocab,
            "sealed": True,
            "requires": self._requires or None,
            "rows": {"file": self._rows_name, "stamp": stamp},
        }
        line = _line({**header, "dialect": dialect_fields(dialect), "meta": meta})
        if self.path.is_dir():
            raise IsADirectoryError(f"{self.path} is a folder; give the name of a file")
        self._owner = os.getpid()
        self._owners_lock = threading.RLock()
        self._is_open: dict[str, bool] = {}
        self._failure: BaseException | None = None
        self._lines = self.path.open("wb", buffering=0)
        try:
            self._rows = self.path.with_name(self._rows_name).open("wb", buffering=0)
        except OSError:
            self._lines.close()
            raise
        start = f"decodecheck rows {stamp:46}\n".encode()
        self._offset = len(start)
        self._append(line, [start])

    @property
    def _lock(self) -> threading.RLock:
        """A child may have inherited the lock from a thread that it does not have, so it never gets it."""
        if os.getpid() != self._owner:
            raise CaptureError(
                f"{self.path} was opened before a fork; open a writer in each process, with a path of its own"
            )
        return self._owners_lock

    def __enter__(self) -> TraceWriter:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close(seal=error is None)

    def request(
        self,
        request: str | int,
        prompt: Any,
        params: Mapping[str, Any] | None = None,
        *,
        slot: int | None = None,
        meta: Meta = None,
        parent: str | int | None = None,
    ) -> None:
        """Opens a request. `params` is what the client asked for, not what the sampler holds.

        The n samples of one call share a `parent`, which says that they must be independent.
        """
        event = {
            "type": "request",
            "id": str(request),
            "prompt": token_ids(prompt, "prompt"),
            "params": json_params(params or {}),
            "slot": None if slot is None else integer(slot, "slot"),
            "parent": None if parent is None else str(parent),
            "meta": meta,
        }
        with self._lock:
            if str(request) in self._is_open:
                raise ValueError(f"the request id {str(request)!r} has been used before in this trace")
            self._append(_line(event))
            self._is_open[str(request)] = True

    def step(
        self,
        request: str | int,
        tokens: Any,
        *,
        raw: Any = None,
        penalized: Any = None,
        digests: Digests | None = None,
        drafts: Any = (),
        parents: Any = None,
        verify: str | None = None,
        anchor: Any = None,
        banned: Iterable[Any] | None = None,
        allowed: Iterable[Any] | None = None,
        kept: Iterable[Any] | None = None,
        q: Any = None,
        u_accept: Any = None,
        u_sample: Any = None,
        logprobs: Any = None,
        captured: bool = True,
        dropped: bool = False,
        cut: bool = False,
        ms: Mapping[str, float] | None = None,
        meta: Meta = None,
    ) -> None:
        """One target forward's decisions. Take `snapshot(logits)` as `raw` if they are rewritten in place.

        `digests` stand in place of `raw` and `penalized`, or beside them to be audited. A step is `dropped`
        if it is not `captured` because the capture fell behind.
        """
        event: Event = {
            "type": "step",
            "request": str(request),
            "anchor": None if anchor is None else integer(anchor, "anchor"),
            "drafts": (drafts is not None and token_ids(drafts, "drafts")) or None,
            "parents": None if parents is None else token_ids(parents, "parents"),
            "verify": None if verify == "token" else verify,
            "tokens": token_ids(tokens, "tokens"),
            "banned": None if banned is None else [token_ids(ids, "banned") for ids in banned],
            "allowed": None if allowed is None else [token_ids(ids, "allowed") for ids in allowed],
            "kept": None if kept is None else [token_ids(ids, "kept") for ids in kept],
            "u_accept": None if u_accept is None else [_number(u, "u_accept") for u in flat_list(u_accept)],
            "u_sample": _number(u_sample, "u_sample"),
            "logprobs": None if logprobs is None else [_number(v, "logprobs") for v in flat_list(logprobs)],
            "captured": None if captured else False,
            "dropped": True if dropped else None,
            "cut": True if cut else None,
            "ms": {name: json_number(value, "ms") for name, value in ms.items()} if ms else None,
            "meta": meta,
        }
        given = {"raw": raw, "penalized": penalized, "q": q}
        if isinstance(q, str):
            refuse_unknown([q], ["one-hot"], "form of q")
            event["q"] = given.pop("q")
        rows = {kind: snapshot(part, narrow=kind == "q") for kind, part in given.items() if part is not None}
        check_step(event, rows, digests, self.vocab, self._requires)
        event["parents"] = event["parents"] or None
        self._write(event, self._stored(rows, digests))

    def begin(self) -> PendingStep:
        """A step in parts, for an engine that rewrites logits in place. Any number may be in flight."""
        with self._lock:
            return PendingStep(self)

    def preempt(self, request: str | int, mode: str | None = None) -> None:
        self._write({"type": "preempt", "request": str(request), "mode": mode}, {})

    def resume(self, request: str | int, mode: str | None = None) -> None:
        self._write({"type": "resume", "request": str(request), "mode": mode}, {})

    def finish(
        self,
        request: str | int,
        output: Any = None,
        *,
        cut: bool = False,
        stats: Mapping[str, int] | None = None,
        usage: Mapping[str, int] | None = None,
        meta: Meta = None,
    ) -> None:
        """Ends a request. The client received `output` and `usage`; `stats` are the engine's own counts."""
        refuse_unknown(stats or {}, ["rounds", "proposed", "accepted"], "statistic")
        refuse_unknown(usage or {}, ["prompt_tokens", "completion_tokens"], "key of usage")
        event = {
            "type": "finish",
            "request": str(request),
            "output": None if output is None else token_ids(output, "output"),
            "cut": True if cut else None,
            "stats": {name: integer(value, name) for name, value in stats.items()} if stats else None,
            "usage": {name: integer(value, name) for name, value in usage.items()} if usage else None,
            "meta": meta,
        }
        with self._lock:
            self._write(event, {})
            self._is_open[str(request)] = False

    def close(self, *, seal: bool = True) -> None:
        """Closes both files. Later calls do nothing."""
        if os.getpid() != self._owner:
            self._lines.close()
            self._rows.close()
            return
        with self._lock:
            if self._lines.closed:
                return
            with self._lines, self._rows:
                if seal:
                    self._append(_line({"type": "end"}))

    def _stored(self, rows: Mapping[str, Rows], digests: Digests | None) -> dict[str, Stored]:
        stored: dict[str, Stored] = {
            kind: (part.data, {"dtype": part.dtype, "shape": [part.count, part.width]})
            for kind, part in rows.items()
        }
        if "differences" in self._requires and "penalized" in rows:
            records = differences_of(rows["raw"], rows["penalized"])
            if records is not None:
                stored["penalized"] = (
                    records.tobytes(),
                    {"differences": len(records), "count": rows["penalized"].count},
                )
        if digests is not None:
            form = {"count": digests.count, "raw": digests.raw, "penalized": digests.penalized}
            stored["digests"] = (bytes(digests.data), form)
        return stored

    def _write(self, event: Event, rows: Mapping[str, Stored]) -> None:
        with self._lock:
            if not self._is_open.get(event["request"]):
                state = "has finished" if event["request"] in self._is_open else "was never opened"
                raise ValueError(f"request {event['request']!r} {state}")
            offset = self._offset
            for kind, (data, form) in rows.items():
                event[kind] = {"file": self._rows_name, "offset": offset, **form}
                offset += len(data)
            self._append(_line(event), [data for data, _ in rows.values()])
            self._offset = offset

    def _append(self, line: bytes, rows: Iterable[bytes] = ()) -> None:
        """Rows go first, unbuffered, so that a killed engine leaves no line whose rows are missing."""
        if self._lines.closed:
            raise CaptureError(f"{self.path} has been closed")
        if self._failure is not None:
            raise CaptureError(f"{self.path} is incomplete, since a write failed: {self._failure!r}")
        try:
            for file, data in [*((self._rows, part) for part in rows), (self._lines, line)]:
                left = memoryview(data)
                while left:
                    left = left[file.write(left) :]
        except BaseException as error:
            self._failure = error
            raise


class PendingStep:
    """The rows of a step whose tokens are not known yet. Drop it if the engine drops the forward's result."""

    def __init__(self, writer: TraceWriter) -> None:
        self._writer = writer
        self._parts: dict[str, list[Rows]] | None = {}

    def rows(self, kind: str, array: Any) -> None:
        """Copies "raw", "penalized" or "q" rows now, behind the earlier ones of that kind."""
        refuse_unknown([kind], ["raw", "penalized", "q"], "kind of row")
        part = snapshot(array, narrow=kind == "q")
        self._open_parts().setdefault(kind, []).append(part)

    def commit(self, request: str | int, tokens: Any, **fields: Any) -> None:
        """Writes the step. `fields` are those of `TraceWriter.step`, but for the rows handed over already."""
        parts: dict[str, Any] = self._open_parts()
        self._writer.step(request, tokens, **parts, **fields)
        self._parts = None

    def _open_parts(self) -> dict[str, list[Rows]]:
        if self._parts is None:
            raise CaptureError("this step has been committed; begin another")
        return self._parts


def _line(event: Event) -> bytes:
    present = {key: value for key, value in event.items() if value is not None}
    return json.dumps(present, separators=(",", ":"), allow_nan=False, default=_plain).encode() + b"\n"


def _plain(value: Any) -> Any:
    """What JSON has no form for, in a free-form `meta`."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _number(value: Any, name: str) -> float | str | None:
    numbers = flat_list(value)
    if len(numbers) != 1:
        raise ValueError(f"{name} must give one number at each place, not {len(numbers)}")
    return None if numbers[0] is None else json_number(numbers[0], name)
