"""One process's events. Each is a line of JSON, followed by the bytes of its rows."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import CaptureError
from ..params import json_params
from ..rows import ITEM_SIZES, Rows, snapshot, token_ids
from ..versions import Engine

EVENTS, FAILED = ".events", ".failed"
INTERPRETER = "python"  # a file with the path of the engine's Python, which `record` runs for the merge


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
        self.engine = engine
        self.state: dict[str, Any] = {}  # the adapter's own, for as long as this recording lasts
        self._failed = False
        self._lock = threading.Lock()
        descriptor, name = tempfile.mkstemp(EVENTS, f"{os.getpid()}-", folder)
        self._path = Path(name)
        self._file = open(descriptor, "wb", buffering=0)  # noqa: SIM115 (it lasts until `close`)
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
        return not self._failed and not self._file.closed and os.fstat(self._file.fileno()).st_nlink > 0

    def close(self) -> None:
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
            self._path.rename(self._path.with_suffix(FAILED))
        with suppress(OSError):
            self._path.with_suffix(".reason").write_text(reason, encoding="utf-8", errors="replace")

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
    ) -> None:
        """What the client asked for.

        `allowed` is its own list of tokens. `banned_early` are banned until `min_tokens`, though they do not
        stop it. `unchecked` says why its steps must go without rows.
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

    def commit(self, request: str, key: int | str) -> None:
        """The scheduler has kept this step."""
        self._append("commit", request=request, key=key)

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

    def _append(self, kind: str, data: Iterable[bytes] = (), **members: Any) -> None:
        """Unbuffered, so that a killed process loses at most the event that it was writing."""
        body = b"".join(data)
        event = {"type": kind, "time": time.monotonic_ns(), "size": len(body), **members}
        line = json.dumps(event, separators=(",", ":"), default=_listed).encode() + b"\n"
        with self._lock:
            if self._failed or self._file.closed:
                return
            left = memoryview(line + body)
            while left:
                left = left[self._file.write(left) :]


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


def read_events(path: Path) -> Iterator[dict[str, Any]]:
    """The whole events of a spool. Each gains the `file` and the `offset` of its rows."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        while (line := file.readline()).endswith(b"\n"):
            event = {**json.loads(line), "file": path, "offset": file.tell()}
            if file.seek(event["size"], os.SEEK_CUR) > size:
                return
            yield event


def read_rows(step: Mapping[str, Any]) -> dict[str, Rows]:
    with step["file"].open("rb") as file:
        file.seek(step["offset"])
        return {
            kind: Rows(file.read(count * width * ITEM_SIZES[dtype]), dtype, count, width)
            for kind, (dtype, count, width) in step["rows"].items()
        }
