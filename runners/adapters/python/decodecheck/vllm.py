"""Capture from vLLM's offline engine. For its server, use `decodecheck record`. See docs/vllm.md."""

from __future__ import annotations

from contextlib import AbstractContextManager

from . import serving
from .dialects import Dialect
from .oracle import StrPath
from .recording import Recording


def capture(
    path: StrPath, *, dialect: Dialect | None = None, digests: bool | None = None
) -> AbstractContextManager[Recording]:
    """Records every request to a `vllm.LLM` or `AsyncLLM` that is created within the block.

    The trace is written as the block ends. CaptureError then says why, if it is empty or cannot pass.
    With `digests`, or DECODECHECK_DIGESTS=1, it holds digests in place of whole rows.
    """
    return serving.capture("decodecheck.vllm_hooks", path, dialect, digests)
