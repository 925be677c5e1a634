"""Captures SGLang's offline engine. docs/sglang.md has the manual."""

from __future__ import annotations

from contextlib import AbstractContextManager

from . import serving
from .dialects import Dialect
from .oracle import StrPath
from .recording import Recording


def capture(
    path: StrPath, *, dialect: Dialect | None = None, digests: bool | None = None
) -> AbstractContextManager[Recording]:
    """Records every request of the `sglang.Engine` that is created within the block.

    With `digests`, or DECODECHECK_DIGESTS=1, the trace holds digests in place of whole rows.
    """
    return serving.capture("decodecheck.sglang_hooks", path, dialect, digests)
