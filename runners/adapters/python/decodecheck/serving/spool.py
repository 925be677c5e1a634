"""One process's events. Each is a line of JSON, followed by the bytes of its rows."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..digest_ledger import Digested, ledger_size
from ..digests import Digests
from ..errors import CaptureError
from ..params import json_params
from ..rows import ITEM_SIZES, Rows, snapshot, token_ids
from ..versions import Engine
from .segments import FAILED, LOST, Segments

Event = dict[str, Any]

BACKLOG_VARIABLE = "DECODECHECK_BACKLOG"
_TRUST = 0.25  # seconds for which a hook takes the folder to exist, without a call of the system
INTERPRETER = "python"  # a file with the path of the engine's Python, which `record` runs for the merge


def backlog_limit() -> int | None:
    """The bytes of a spool that may wait to be read, or None if the run is not live."""
    return int(os.environ.get(BACKLOG_VARIABLE) or 0) or None


def take_rows(tensor: Any) -> Rows:
    """Copies rows from the engine's device. Every row that a serving adapter records comes through here."""
    return snapshot(tensor)


def pick_rows(rows: Rows, indices: Iterable[int]) -> Rows:
    """Some of a batch's rows, such as those of one request."""
    size = rows.width * ITEM_SIZES[rows.dtype]
    parts = [rows.data[index * size : (index + 1) * size] for index in indices]
    return Rows(b"".join(parts), rows.dtype, len(parts), rows.width)


class Spool:
    """Any thread may call any method, under `guard`. Any process may tell of any request."""

    def __init__(self, folder: str, engine: Engine) -> None:
        self.folder, self.engine = Path(folder), engine
        self.state: dict[str, Any] = {}  # the adapter's own, for as long as this recording lasts
        self.closing = ExitStack()  # what the adapter must still write as the recording ends
        self._failed = False
        self._exists_until = 0.0
        self._lock = threading.Lock()
        self._limit = backlog_limit()
        self._segments = Segments(folder, self._limit)
        self._file = self._segments.file
        self._in_hole = False
        self._lost_steps, self._lost_path = 0, self._segments.path.with_suffix(LOST)
        self._mirrors = False  # this rank gives only its tokens
        with self.guard():
            Path(folder, INTERPRETER).write_bytes(os.fsencode(sys.executable))
            self._append(
                "engine",
                name=engine.name,
                version=engine.version,
                dialect=engine.dialect,
                caution=engine.caution,
            )

    @property
    def active(self) -> bool:
        """False after a failure, and once the recording has ended and removed its folder."""
        if self._failed or self._file.closed:
            return False
        if time.monotonic() > self._exists_until and os.fstat(self._file.fileno()).st_nlink > 0:
            self._exists_until = time.monotonic() + _TRUST
        return time.monotonic() <= self._exists_until

    def sibling(self) -> Spool:
        """A second spool, which closes with this one. A thread that writes much to it holds up no other."""
        sibling = Spool(os.fspath(self.folder), self.engine)
        self.closing.callback(sibling.close)
        return sibling

    def close(self) -> None:
        with self.guard():
            self.closing.close()
        with self._lock:
            self._file.close()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Keeps an exception of the adapter's from the engine. It ends the capture instead."""
        try:
            yield
        except CaptureError as error:
            self.fail(str(error) or repr(error))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            self.fail(f"{error!r} at {Path(place.filename).name}:{place.lineno}")

    def fail(self, reason: str) -> None:
        """Ends this process's capture, so that the trace cannot pass. Never raises."""
        if self._failed or self._file.closed:
            return
        self._failed = True
        with suppress(OSError, ValueError):
            print(f"decodecheck: capture has stopped: {reason}", file=sys.stderr, flush=True)
        with suppress(OSError):  # a rename needs no room, so it marks the failure on a full disk too
            self._segments.path.rename(self._segments.path.with_suffix(FAILED))
        with suppress(OSError):
            self._segments.path.with_suffix(".reason").write_text(reason, encoding="utf-8", errors="replace")

    def model(self, vocab: int, dialect: Mapping[str, Any] | None = None) -> None:
        """`dialect` has the fields in which this run differs from the engine's preset."""
        self._append("model", vocab=vocab, dialect=dict(dialect or {}))

    def request(
        self,
        request: str,
        prompt: Any,
        params: Mapping[str, Any],
        *,
        parent: str | None = None,
        allowed: Any = None,
        banned_early: Any = None,
        unchecked: str | None = None,
        logprobs: bool = False,
    ) -> None:
        """What the client asked for.

        `allowed` is its own list of tokens. `banned_early` are banned until `min_tokens`, though they do not
        stop it. `unchecked` says why its steps must go without rows. `logprobs` promises them in `finish`,
        which a live run then waits for.
        """
        self._append(
            "request",
            request=request,
            prompt=token_ids(prompt, "prompt"),
            params=json_params(params),
            parent=parent,
            allowed=allowed,
            banned_early=banned_early,
            unchecked=unchecked,
            logprobs=logprobs,
        )

    def ignore(self, request: str) -> None:
        """Leaves out a request that the engine made for itself."""
        self._append("ignore", request=request)

    def step(
        self,
        request: str,
        key: int | str,
        tokens: Any,
        *,
        raw: Rows | None = None,
        penalized: Rows | None = None,
        q: Rows | str | None = None,
        mask: Any = None,
        **fields: Any,
    ) -> None:
        """A step, which is held until `commit` names its key. Ranks share the key, and one gives the rows.

        `mask` is a grammar's int32 bitmask, with one row for each raw row. `fields` go to `TraceWriter.step`.
        """
        rows = {"raw": raw, "penalized": penalized}
        if isinstance(q, Rows):
            rows["q"] = q
        elif q is not None:
            fields["q"] = q
        if mask is not None:
            words = np.asarray(mask, "<i4")
            rows["mask"] = Rows(words.tobytes(), "f32", *words.shape)  # only the size of an item matters
        given = {kind: part for kind, part in rows.items() if part is not None}
        self._append(
            "step",
            [part.data for part in given.values()],
            request=request,
            key=key,
            tokens=token_ids(tokens, "tokens"),
            rows={kind: [part.dtype, part.count, part.width] for kind, part in given.items()},
            fields=fields,
        )

    def batch(
        self,
        digested: Digested,
        slots: list[int],
        requests: list[str],
        keys: list[int],
        *,
        masks: Mapping[str, Any] | None = None,
        one_hot: Iterable[int] = (),
        anchored: bool = True,
    ) -> None:
        """A `step` for each of these requests that picked a token, in one event.

        `masks` are by request. `one_hot` has the slots whose drafts have that q. Unless `anchored`, the fed
        tokens are not known.
        """
        data, places, end = [digested.data], {}, len(digested.data)
        if end > ledger_size(digested.rows):
            for request, mask in (masks or {}).items():
                data.append(np.asarray(mask, "<i4").tobytes())
                places[request] = (end, mask.shape[1])
                end += len(data[-1])
        self._append(
            "batch",
            data,
            request=None,
            count=digested.rows,
            layout=digested.layout,
            slots=slots,
            requests=requests,
            keys=keys,
            masks=places,
            one_hot=list(one_hot),
            anchored=anchored,
        )

    def commit(self, request: str, key: int | str) -> None:
        """The scheduler has kept this step."""
        self._append("commit", request=request, key=key)

    def commit_all(self, keys: dict[str, int]) -> None:
        """The same for a batch, by request. One event costs the engine far less than hundreds."""
        self._append("commits", request=None, keys=keys)

    def cut(self, request: str) -> None:
        """The scheduler ends this request for a reason that its client is not told, such as a full cache."""
        self._append("cut", request=request)

    def preempt(self, request: str, mode: str | None = None) -> None:
        self._append("preempt", request=request, mode=mode)

    def resume(self, request: str, mode: str | None = None) -> None:
        self._append("resume", request=request, mode=mode)

    def finish(
        self,
        request: str,
        output: Any,
        *,
        logprobs: Iterable[float] | None = None,
        usage: Mapping[str, int] | None = None,
        cut: bool = False,
        stats: Mapping[str, int] | None = None,
    ) -> None:
        """What the client was told. `logprobs` has one value for each token of `output`."""
        self._append(
            "finish",
            request=request,
            output=token_ids(output, "output"),
            logprobs=None if logprobs is None else list(logprobs),
            usage=usage and dict(usage),
            cut=cut,
            stats=stats and dict(stats),
        )

    def usage(self, request: str, usage: Mapping[str, int]) -> None:
        """For an engine that tells its client the usage only after `finish`."""
        self._append("usage", request=request, usage=dict(usage))

    def note(self, text: str) -> None:
        """Tells the user of something that this recording does not show."""
        self._append("note", text=text)

    def _append(self, kind: str, data: Sequence[bytes | memoryview] = (), **members: Any) -> None:
        body = data[0] if len(data) == 1 else b"".join(data)
        event = {"type": kind, "time": 0, "size": len(body), **members}
        with self._lock:
            if self._failed or self._file.closed:
                return
            event["time"] = time.monotonic_ns()  # under the lock, so that a spool is in order of time
            if self._limit is None or "request" not in event:
                self._write(event, body)
            else:
                self._write_within(self._limit, event, body)

    def _write(self, event: Event, body: bytes | memoryview = b"") -> None:
        self._segments.write(encode(event).encode() + b"\n", body)

    def _write_within(self, limit: int, event: Event, body: bytes | memoryview) -> None:
        """Never waits for the reader. Past the limit steps lose their rows, and a quarter further on there is
        a hole, in which no event is written, until the reader is halfway through.

        What is lost depends only on earlier events, so the oracle's bets stay fair.
        """
        if event["type"] == "step":
            self._mirrors = not has_evidence(event)
        in_hole = self._segments.holds_more_than(limit / 2 if self._in_hole else limit * 5 / 4)
        if in_hole != self._in_hole:
            self._in_hole = in_hole
            self._write({"type": "hole" if in_hole else "mended", "time": event["time"], "size": 0})
        if in_hole:
            if event["type"] in ("commit", "commits") and not self._mirrors:
                self._count_lost_steps(len(event["keys"]) if "keys" in event else 1)
        elif not (body and self._segments.holds_more_than(limit)):
            self._write(event, body)
        elif event["type"] == "batch":
            size = ledger_size(event["count"])
            self._write({**event, "size": size}, body[:size])
        else:
            self._write(without_rows(event))

    def _count_lost_steps(self, count: int) -> None:
        """In a file of its own, which does not grow and outlasts a kill."""
        self._lost_steps += count
        descriptor = os.open(self._lost_path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, self._lost_steps.to_bytes(8, "little"))
        finally:
            os.close(descriptor)


def has_evidence(step: Event) -> bool:
    """False for the step of a rank that gives only its tokens."""
    return bool(step["size"]) or "captured" in step["fields"]


def row_count(step: Event) -> int:
    rows = step["rows"]
    return int(rows["digests"][0] if "digests" in rows else rows["raw"][1] if rows else 0)


def without_rows(step: Event) -> Event:
    """A step whose rows are dropped. It still extends its request's history."""
    fields = {key: step["fields"].get(key) for key in ("anchor", "drafts", "parents", "cut")}
    kept = {key: step[key] for key in ("type", "time", "request", "key", "tokens")}
    return {**kept, "size": 0, "rows": {}, "fields": {**fields, "captured": False, "dropped": True}}


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


encode = json.JSONEncoder(separators=(",", ":"), default=_listed, check_circular=False).encode


def read_events(path: Path) -> Iterator[Event]:
    """The whole events of a spool. Each gains the `file` and the `offset` of its rows."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        while (line := file.readline()).endswith(b"\n"):
            event = {**json.loads(line), "file": path, "offset": file.tell()}
            if file.seek(event["size"], os.SEEK_CUR) > size:
                return
            yield event


def read_body(step: Event) -> bytes:
    """The bytes behind an event's line, or its `spans` of them. A live run has read them already."""
    spans = step.get("spans") or [(0, step["size"])]
    if "body" in step:
        return b"".join([step["body"][start:end] for start, end in spans])
    with step["file"].open("rb", buffering=0) as file:
        return b"".join(
            [os.pread(file.fileno(), end - start, step["offset"] + start) for start, end in spans]
        )


def read_rows(step: Event) -> dict[str, Any]:
    """Each kind is `Rows`, but for the `Digests`, which come last."""
    body, start = read_body(step), 0
    rows: dict[str, Any] = {}
    for kind, form in step["rows"].items():
        if kind == "digests":
            rows[kind] = Digests(body[start:], *form)
        else:
            dtype, count, width = form
            rows[kind] = Rows(body[start : start + count * width * ITEM_SIZES[dtype]], *form)
            start += len(rows[kind].data)
    return rows
