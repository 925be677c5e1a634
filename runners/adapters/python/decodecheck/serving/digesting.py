"""What the adapters of serving engines share when they take digests. It needs torch and Triton."""

from __future__ import annotations

import atexit
from typing import Any

from ..digester import Digester
from .spool import Spool

_TOKENS_ONLY_RING = 1 << 16


def open_digester(
    spool: Spool, vocab: int, slots: int, device: Any, *, takes_rows: bool
) -> tuple[Digester, Spool]:
    """A digester and the spool that its thread writes to. Both close with `spool`, or at the exit."""
    own = spool.sibling()
    digester = Digester(
        vocab,
        slots,
        device,
        ring_bytes=None if takes_rows else _TOKENS_ONLY_RING,
        on_failure=lambda error: spool.fail(f"digests were lost: {error!r}"),
    )
    spool.closing.callback(digester.close)
    atexit.register(spool.close)
    spool.closing.callback(atexit.unregister, spool.close)
    return digester, own
