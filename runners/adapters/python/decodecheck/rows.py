"""Copies of NumPy, torch and MLX arrays on the host. Neither torch nor MLX is ever imported here."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

ITEM_SIZES = {"f32": 4, "f16": 2, "bf16": 2}
_DTYPES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}


@dataclass(frozen=True, repr=False)
class Rows:
    """`count` rows of `width` little-endian values, which nothing can change. Made by `snapshot`."""

    data: bytes
    dtype: str
    count: int
    width: int

    def __post_init__(self) -> None:
        if len(self.data) != self.count * self.width * ITEM_SIZES[self.dtype]:
            raise ValueError(f"{len(self.data)} bytes are not {self!r}")

    def __repr__(self) -> str:
        return f"Rows({self.count} x {self.width}, {self.dtype})"

    def numpy(self) -> NDArray[np.float32]:
        """A new [count, width] array. Widening to f32 is exact."""
        if self.dtype == "bf16":
            values = (np.frombuffer(self.data, "<u2").astype(np.uint32) << 16).view(np.float32)
        else:
            values = np.frombuffer(self.data, "<f4" if self.dtype == "f32" else "<f2").astype(np.float32)
        return values.reshape(self.count, self.width)


def snapshot(array: Any, *, narrow: bool = False) -> Rows:
    """Copies logits now, in their own type, from any device. Leading dimensions are flattened into rows.

    A list of arrays is joined row after row, and plain numbers are taken as f32. An f64 array is refused,
    since the type sets the rule that a logit is held to, unless `narrow` allows rounding it to f32.
    """
    if isinstance(array, Rows):
        return array
    if isinstance(array, list | tuple):
        if len(array) > 0 and _holds_rows(array[0]):
            return _join([snapshot(part, narrow=narrow) for part in array])
        array = np.array([float(value) for value in array], dtype=np.float32)
    values, type_name = _host_view(array)
    if type_name == "float64" and narrow:
        values, type_name = values.astype(np.float32), "float32"
    if type_name not in _DTYPES:
        raise TypeError(f"rows must be float32, float16 or bfloat16 as the engine held them, not {type_name}")
    if values.ndim == 0 or values.shape[-1] == 0:
        raise ValueError(f"rows need a last dimension as wide as the vocabulary; the shape is {values.shape}")
    data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return Rows(data, _DTYPES[type_name], math.prod(values.shape[:-1]), values.shape[-1])


def _holds_rows(item: Any) -> bool:
    return isinstance(item, Rows | list | tuple) or getattr(item, "ndim", 0) > 0


def _join(parts: list[Rows]) -> Rows:
    first = parts[0]
    for part in parts:
        if (part.dtype, part.width) != (first.dtype, first.width):
            raise ValueError(f"rows of one kind must share a type and a width: {first!r}, {part!r}")
    data = b"".join(part.data for part in parts)
    return Rows(data, first.dtype, sum(part.count for part in parts), first.width)


def _host_view(array: Any) -> tuple[NDArray[Any], str]:
    """The values, which may share the caller's memory, and their type's name. bf16 comes as its bits."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        tensor = array.detach().cpu()
        type_name = str(tensor.dtype).removeprefix("torch.")
        return (tensor.view(torch.int16) if type_name == "bfloat16" else tensor).numpy(), type_name
    mx = sys.modules.get("mlx.core")
    if mx is not None and isinstance(array, mx.array):
        type_name = str(array.dtype).rpartition(".")[2]
        return np.asarray(array.view(mx.uint16) if type_name == "bfloat16" else array), type_name
    if not hasattr(array, "__array__"):
        raise TypeError(f"rows must be a NumPy, torch or MLX array or a list, not {type(array).__name__}")
    values = np.asarray(array)
    return (values.view(np.uint16) if values.dtype.name == "bfloat16" else values), values.dtype.name


def differences_of(raw: Rows, penalized: Rows) -> NDArray[Any] | None:
    """An index and a value wherever any bit differs; None unless that saves half the room."""
    if (raw.dtype, raw.width) != (penalized.dtype, penalized.width):
        return None
    bits = np.dtype(f"<u{ITEM_SIZES[raw.dtype]}")
    after = np.frombuffer(penalized.data, bits)
    changed = np.flatnonzero(after != np.frombuffer(raw.data, bits, len(after)))
    records = np.empty(len(changed), [("index", "<u4"), ("value", bits)])
    records["index"], records["value"] = changed, after[changed]
    return records if records.nbytes < len(penalized.data) // 2 and len(after) <= 1 << 32 else None


def flat_list(values: Any) -> list[Any]:
    """The elements of a scalar, a sequence or an array with at most one dimension longer than 1."""
    if hasattr(values, "tolist"):
        values = values.tolist()
    if values is None or isinstance(values, int | float | str | bytes):
        return [values]
    items = [item.tolist() if hasattr(item, "tolist") else item for item in values]
    if len(items) == 1 and isinstance(items[0], list | tuple):
        return flat_list(items[0])
    return [item[0] if isinstance(item, list | tuple) and len(item) == 1 else item for item in items]


def integer(value: Any, name: str) -> int:
    """One whole number, from a number or an array of one element."""
    numbers = token_ids(value, name)
    if len(numbers) != 1:
        raise ValueError(f"{name} must be one integer, not {len(numbers)}")
    return numbers[0]


def token_ids(values: Any, name: str) -> list[int]:
    """One sequence's ids as a new list. A batch, a mask of booleans and fractions are refused."""
    items = flat_list(values)
    for item in items:
        if isinstance(item, bool) or not isinstance(item, int):
            raise TypeError(f"{name} must hold integers of one sequence, not {type(item).__name__}")
    return items
