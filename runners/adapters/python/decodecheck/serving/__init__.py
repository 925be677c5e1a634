"""What the adapters of serving engines share. Such an engine spreads one request over several processes.

Each process appends what its hooks see to a file of its own, its spool. When the run is over, the spools are
merged into one trace. docs/development.md says how to write such an adapter.
"""

from ..errors import CaptureError, UnsupportedSetting
from ..versions import Engine
from .block import await_digests, capture
from .hooks import current, start, watch
from .spool import Spool, pick_rows, take_rows

__all__ = [
    "CaptureError",
    "Engine",
    "Spool",
    "UnsupportedSetting",
    "await_digests",
    "capture",
    "current",
    "pick_rows",
    "start",
    "take_rows",
    "watch",
]
