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
from ..errors import CaptureError
from ..oracle import StrPath
from ..recording import Recording
from .hooks import start, stop
from .merge import merge


@contextmanager
def capture(hooks: str, path: StrPath, dialect: Dialect | None = None) -> Iterator[Recording]:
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
    finished = False
    with tempfile.TemporaryDirectory(
        prefix="decodecheck-recording-", dir=recording.path.parent, ignore_cleanup_errors=True
    ) as folder:
        os.environ[SPOOL_VARIABLE] = folder
        try:
            start(hooks)
            yield recording
            finished = True
        finally:
            os.environ.pop(SPOOL_VARIABLE, None)
            stop()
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
