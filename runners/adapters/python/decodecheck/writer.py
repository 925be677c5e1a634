"""The trace writer. docs/trace-format.md says what each field means."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any

from .dialects import Dialect, dialect_fields
from .errors import CaptureError
from .params import json_number, json_params, refuse_unknown
from .rows import Rows, flat_list, integer, snapshot, token_ids

Event = dict[str, Any]
Meta = Mapping[str, Any] | None


class TraceWriter:
    """Writes events to `path` and rows to `path`.rows, replacing both. Any thread may call any method.

    Whatever is handed in has been copied when the call returns. A call with a bad argument raises and writes
    nothing. The trace is sealed by `close`, or by leaving a `with` block without an exception; after a
    failed write it never is, so it cannot pass as complete.
    """

    def __init__(
        self, path: str | os.PathLike[str], vocab: int, dialect: Dialect = "vllm", *, meta: Meta = None
    ) -> None:
        self.path = Path(path)
        self.vocab = integer(vocab, "vocab")
        if self.vocab < 1:
            raise ValueError(f"vocab must be at least 1, not {self.vocab}")
        header = {"type": "trace", "version": 1, "vocab": self.vocab, "sealed": True}
        line = _line({**header, "dialect": dialect_fields(dialect), "meta": meta})
        if self.path.is_dir():
            raise IsADirectoryError(f"{self.path} is a folder; give the name of a file")
        self._lock = threading.RLock()
        self._is_open: dict[str, bool] = {}
        self._failure: BaseException | None = None
        self._rows_name = self.path.name + ".rows"
        self._lines = self.path.open("wb", buffering=0)
        try:
            self._rows = self.path.with_name(self._rows_name).open("wb", buffering=0)
        except OSError:
            self._lines.close()
            raise
        self._offset = 0
        self._append(line)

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
        drafts: Any = (),
        anchor: Any = None,
        banned: Iterable[Any] | None = None,
        allowed: Iterable[Any] | None = None,
        q: Any = None,
        u_accept: Any = None,
        u_sample: Any = None,
        logprobs: Any = None,
        captured: bool = True,
        cut: bool = False,
        ms: Mapping[str, float] | None = None,
        meta: Meta = None,
    ) -> None:
        """One target forward's decisions. Take `snapshot(logits)` as `raw` if they are rewritten in place."""
        event: Event = {
            "type": "step",
            "request": str(request),
            "anchor": None if anchor is None else integer(anchor, "anchor"),
            "drafts": (drafts is not None and token_ids(drafts, "drafts")) or None,
            "tokens": token_ids(tokens, "tokens"),
            "banned": None if banned is None else [token_ids(ids, "banned") for ids in banned],
            "allowed": None if allowed is None else [token_ids(ids, "allowed") for ids in allowed],
            "u_accept": None if u_accept is None else [_uniform(u, "u_accept") for u in flat_list(u_accept)],
            "u_sample": _uniform(u_sample, "u_sample"),
            "logprobs": None if logprobs is None else [_uniform(v, "logprobs") for v in flat_list(logprobs)],
            "captured": None if captured else False,
            "cut": True if cut else None,
            "ms": {name: json_number(value, "ms") for name, value in ms.items()} if ms else None,
            "meta": meta,
        }
        given = {"raw": raw, "penalized": penalized, "q": q}
        if isinstance(q, str):
            refuse_unknown([q], ["one-hot"], "form of q")
            event["q"] = given.pop("q")
        rows = {kind: snapshot(part, narrow=kind == "q") for kind, part in given.items() if part is not None}
        _check_step(event, rows, self.vocab)
        self._write(event, rows)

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
        with self._lock:
            if self._lines.closed:
                return
            with self._lines, self._rows:
                if seal:
                    self._append(_line({"type": "end"}))

    def _write(self, event: Event, rows: Mapping[str, Rows]) -> None:
        with self._lock:
            if not self._is_open.get(event["request"]):
                state = "has finished" if event["request"] in self._is_open else "was never opened"
                raise ValueError(f"request {event['request']!r} {state}")
            offset = self._offset
            for kind, part in rows.items():
                shape = [part.count, part.width]
                event[kind] = {"file": self._rows_name, "offset": offset, "dtype": part.dtype, "shape": shape}
                offset += len(part.data)
            self._append(_line(event), rows.values())
            self._offset = offset

    def _append(self, line: bytes, rows: Iterable[Rows] = ()) -> None:
        """Rows go first, unbuffered, so that a killed engine leaves no line whose rows are missing."""
        if self._lines.closed:
            raise CaptureError(f"{self.path} has been closed")
        if self._failure is not None:
            raise CaptureError(f"{self.path} is incomplete, since a write failed: {self._failure!r}")
        try:
            for file, data in [*((self._rows, part.data) for part in rows), (self._lines, line)]:
                left = memoryview(data)
                while left:
                    left = left[file.write(left) :]
        except BaseException as error:
            self._failure = error
            raise


def _line(event: Event) -> bytes:
    present = {key: value for key, value in event.items() if value is not None}
    return json.dumps(present, separators=(",", ":"), allow_nan=False, default=_plain).encode() + b"\n"


def _plain(value: Any) -> Any:
    """What JSON has no form for, in a free-form `meta`."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _uniform(value: Any, name: str) -> float | str | None:
    numbers = flat_list(value)
    if len(numbers) != 1:
        raise ValueError(f"{name} must give one number a draw, not {len(numbers)}")
    return None if numbers[0] is None else json_number(numbers[0], name)


def _check_step(event: Event, rows: Mapping[str, Rows], vocab: int) -> None:
    """Catches a misshapen step at the call that made it. Whether the step is right is the oracle's to say."""
    selected, drafted = len(event["tokens"]), len(event["drafts"] or ())
    if selected == 0:
        raise ValueError("tokens is empty, but a step selects at least one")
    if event["banned"] is not None and event["allowed"] is not None:
        raise ValueError("a step takes banned or allowed, not both")
    if event["captured"] is False:
        if rows:
            raise ValueError("a step with captured=False takes no rows")
        return
    if "raw" not in rows:
        raise ValueError("raw is missing; pass captured=False for a step without rows")
    limits = {
        "raw": (selected, drafted + 1),
        "penalized": (selected, rows["raw"].count),
        "q": (drafted, drafted),
    }
    for kind, part in rows.items():
        fewest, most = limits[kind]
        if part.width < vocab:
            raise ValueError(f"{kind} rows are {part.width} wide, but the vocabulary has {vocab} tokens")
        if not fewest <= part.count <= most:
            raise ValueError(
                f"{kind} has {part.count} rows, but a step with {selected} tokens and {drafted} drafts "
                f"needs at least {fewest} and at most {most}"
            )
