"""Digests on the host: what stands for a step's rows in a trace. digester.py makes them on the device."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from .params import refuse_unknown
from .rows import ITEM_SIZES

DIGESTS_VARIABLE = "DECODECHECK_DIGESTS"
HEAD_SIZE, RECORD_SIZE = 32, 12


def digests_wanted(asked: bool | None = None) -> bool:
    """A caller's keyword goes before the environment."""
    return os.environ.get(DIGESTS_VARIABLE) == "1" if asked is None else asked


def why_no_digests(device: Any) -> str | None:
    """Why the kernels cannot run on this torch device, or None if they can."""
    if find_spec("triton") is None:
        return "Triton is not installed"
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    if device.type != ("cpu" if interpreted else "cuda") or sys.modules["torch"].version.hip:
        return f"digests need an NVIDIA GPU, or a CPU and TRITON_INTERPRET=1, and the rows are on {device}"
    return None


def whole_rows_note(reason: str) -> str:
    return f"whole rows were captured in place of digests: {reason}"


@dataclass(frozen=True, repr=False)
class Digests:
    """The digests of `count` rows, end to end. `raw` and `penalized` name the types that the rows had."""

    data: bytes | memoryview
    count: int
    raw: str
    penalized: str

    def __repr__(self) -> str:
        return f"Digests({self.count} rows, {self.raw} and {self.penalized})"

    def refuse_misshapen(self) -> None:
        refuse_unknown([self.raw, self.penalized], list(ITEM_SIZES), "type of row")
        end = 0
        for _ in range(self.count):
            end += HEAD_SIZE + RECORD_SIZE * int.from_bytes(self.data[end : end + 4], "little")
        if end != len(self.data):
            raise ValueError(f"{len(self.data)} bytes are not {self!r}, whose heads ask for {end}")
