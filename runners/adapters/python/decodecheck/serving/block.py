"""The `with` block around an offline engine."""

from __future__ import annotations

import importlib
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from decodecheck_plugins import SPOOL_VARIABLE

from ..dialects import Dialect
from ..digests import DIGESTS_VARIABLE, digests_wanted
from ..errors import CaptureError
from ..oracle import StrPath
from ..recording import Recording
from .hooks import start, stop
from .merge import await_steps, merge
from .spool import Spool, backlog_limit

_PATIENCE = 10  # seconds, for the last digests of another process


def await_digests(spool: Spool) -> None:
    """An observer for a call that kills the engine's other processes."""
    if digests_wanted() and backlog_limit() is None:
        await_steps(spool.folder, _PATIENCE)


@contextmanager
def capture(
    hooks: str, path: StrPath, dialect: Dialect | None = None, digests: bool | None = None
) -> Iterator[Recording]:
    """Records the engines that start within the block, with the adapter in the module `hooks`.

    An exception that leaves the block leaves the trace unsealed. Otherwise CaptureError says why there is no
    trace that could pass.
    """
    engine = importlib.import_module(hooks).ENGINE
    recording = Recording(path, dialect, engine.name)
    if os.environ.get(SPOOL_VARIABLE):
        raise CaptureError(
            "this process is being recorded already, by another block or by `decodecheck record`"
        )
    engine.warn_if_not_run()
    finished, digests, earlier = False, digests_wanted(digests), os.environ.get(DIGESTS_VARIABLE)
    with tempfile.TemporaryDirectory(
        prefix="decodecheck-recording-", dir=recording.path.parent, ignore_cleanup_errors=True
    ) as folder:
        os.environ.update({SPOOL_VARIABLE: folder, DIGESTS_VARIABLE: str(int(digests))})
        try:
            start(hooks)
            yield recording
            finished = True
        finally:
            os.environ.pop(SPOOL_VARIABLE, None)
            os.environ.pop(DIGESTS_VARIABLE, None)
            os.environ.update({} if earlier is None else {DIGESTS_VARIABLE: earlier})
            stop()
            await_steps(Path(folder), _PATIENCE if digests else 0)
            recording.active = False
            summary = merge(Path(folder), recording.path, dialect, seal=finished)
    recording.rows = summary.rows
    for note in summary.notes:
        warnings.warn(f"decodecheck: {note}", stacklevel=3)
    if not summary.written and "no hook saw" in summary.problems[0]:
        summary.problems[0] += (
            "; the engine's own processes are captured only if it is created inside the block, "
            "and decodecheck is installed with pip"
        )
    summary.raise_if_unsound(recording.path)
