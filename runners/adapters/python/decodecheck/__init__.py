"""Capture an engine's decoding decisions and have the C oracle judge them. See docs/python.md.

The adapters import their engines, so they are modules of their own: `decodecheck.transformers` and
`decodecheck.mlx_lm`.
"""

from .accept import AcceptVerdict, check_accept
from .digests import Digests
from .errors import CaptureError, EngineFaultWarning, OracleError, UnsupportedSetting
from .kit import check_kernel
from .oracle import Finding, Gap, Verdict, assert_passes, check, find_oracle
from .rows import Rows, snapshot
from .writer import PendingStep, TraceWriter

__version__ = "0.1.0"

__all__ = [
    "AcceptVerdict",
    "CaptureError",
    "Digests",
    "EngineFaultWarning",
    "Finding",
    "Gap",
    "OracleError",
    "PendingStep",
    "Rows",
    "TraceWriter",
    "UnsupportedSetting",
    "Verdict",
    "assert_passes",
    "check",
    "check_accept",
    "check_kernel",
    "find_oracle",
    "snapshot",
]
