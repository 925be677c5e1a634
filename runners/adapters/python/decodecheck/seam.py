"""The C acceptance seam (include/decodecheck/seam.h) for arrays of any runtime.

Every array is copied as it crosses, so a drafter and a verifier never share memory.
"""

from __future__ import annotations

import ctypes
import ctypes.util
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import OracleError
from .oracle import BUNDLE, StrPath, find_oracle
from .rows import flat_list, snapshot, token_ids

_STOPS = ("no-drafts", "rejected", "bonus", "bonus-owed")


class SeamError(ValueError):
    """The seam refused its input. The text is the status's name, such as "bad-uniform"."""


class Draft:
    """A drafter's ids and the probabilities that it drew them from: copies, which cannot be changed."""

    def __init__(self, ids: Any, q: Any) -> None:
        self.ids = tuple(token_ids(ids, "ids"))
        self.q = snapshot(q, narrow=True)


@dataclass(frozen=True)
class Outcome:
    """`stop` is "rejected", "bonus", "bonus-owed" or "no-drafts", as in dc_seam_stop."""

    tokens: list[int]
    accepted: int
    stop: str


class _Rows(ctypes.Structure):
    _fields_ = (
        ("count", ctypes.c_size_t),
        ("values", ctypes.c_void_p),
        ("width", ctypes.c_size_t),
        ("one_hot", ctypes.c_void_p),
    )


class _Draft(ctypes.Structure):
    _fields_ = (
        ("ids", ctypes.c_void_p),
        ("count", ctypes.c_size_t),
        ("q", _Rows),
        ("asked", ctypes.c_size_t),
    )


class _Round(ctypes.Structure):
    _fields_ = (
        ("vocab", ctypes.c_size_t),
        ("draft", _Draft),
        ("p", _Rows),
        ("u_accept", ctypes.c_void_p),
        ("u_sample", ctypes.c_double),
    )


class _Outcome(ctypes.Structure):
    _fields_ = (
        ("stop", ctypes.c_int),
        ("accepted", ctypes.c_size_t),
        ("proposed", ctypes.c_size_t),
        ("emitted", ctypes.c_size_t),
        ("rejected", ctypes.c_int32),
        ("discarded", ctypes.c_size_t),
    )


class Seam:
    """libdecodecheck's seam. The library is `library`, or else the one that goes with the oracle."""

    def __init__(self, library: StrPath | None = None) -> None:
        path = os.path.abspath(library) if library else find_library()
        try:
            self._library = ctypes.CDLL(path)
        except OSError as error:
            raise OracleError(f"cannot load {path}: {error}") from error
        self._library.dc_seam_status_name.restype = ctypes.c_char_p

    def decide(self, draft: Draft, p: Any, u_accept: Any, u_sample: float) -> Outcome:
        """One round. `p` has a row of probabilities for each draft, and one more for the bonus."""
        target, q = snapshot(p, narrow=True).numpy(), draft.q.numpy()
        uniforms = np.array(flat_list(u_accept), dtype=np.float64)
        if uniforms.shape != (len(draft.ids),):
            raise SeamError("bad-uniform")
        if any(not 0 <= token < target.shape[1] for token in draft.ids):  # before int32 could wrap one
            raise SeamError("id-outside-vocab")
        ids = np.array(draft.ids, dtype=np.int32)
        proposal = _Draft(ids.ctypes.data, len(ids), _rows(q), len(ids))
        inputs = _Round(target.shape[1], proposal, _rows(target), uniforms.ctypes.data, float(u_sample))
        tokens = (ctypes.c_int32 * (len(ids) + 1))()
        outcome = _Outcome()
        status = self._library.dc_seam_decide(ctypes.byref(inputs), tokens, ctypes.byref(outcome))
        if status != 0:
            raise SeamError(self._library.dc_seam_status_name(status).decode())
        return Outcome(list(tokens)[: outcome.emitted], outcome.accepted, _STOPS[outcome.stop])


def _rows(values: NDArray[np.float32]) -> _Rows:
    """Points into `values`, which the caller keeps alive."""
    return _Rows(values.shape[0], values.ctypes.data, values.shape[1], None)


def find_library() -> str:
    """The shared library beside the oracle or under its prefix, else the package's own, else the system's."""
    folders = [BUNDLE]
    with suppress(OracleError):
        beside = find_oracle().resolve().parent
        folders = [beside, beside.parent / "lib", BUNDLE]
    for folder in folders:
        for pattern in ("libdecodecheck.so*", "libdecodecheck*.dylib"):
            for path in sorted(folder.glob(pattern)):
                return str(path)
    installed = ctypes.util.find_library("decodecheck")
    if installed is None:
        raise OracleError(
            "the shared library libdecodecheck was not found: run `make`, and pass Seam its path"
        )
    return installed
