"""Runs a kernel kit through a function on torch tensors. See docs/kernel-kit.md."""

from __future__ import annotations

import importlib
import json
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .dialects import Dialect
from .errors import OracleError
from .oracle import StrPath, Verdict, check, dialect_option, run_oracle
from .rows import snapshot

_TORCH_TYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "i32": "int32"}
_PADDED = ("logits", "p", "q")


def check_kernel(
    kernel: str,
    function: Callable[..., Any],
    *,
    device: Any = "cpu",
    dtype: str = "f32",
    dialect: Dialect = "vllm",
    seed: int = 1,
    max_vocab: int | None = None,
    any_draw: bool = False,
    folder: StrPath | None = None,
    oracle: StrPath | None = None,
) -> Verdict:
    """Writes a kit for `kernel`, calls `function` on each case, and returns the oracle's verdict.

    The function gets a case's inputs by name, as tensors on `device` that it may overwrite, and returns the
    output. One that rewrites `logits` in place may return None. Rows are views without their padding.
    For "truncate" and "sample", `logits` has a row for each slot; for "sample", each call makes one draw.

    With `folder`, which must be new or empty or hold a kit, the kit stays there for `decodecheck check`.
    """
    options = ["--kernel", kernel, "--dtype", dtype, "--seed", str(seed), *dialect_option(dialect)]
    options += ["--any-draw"] * any_draw + ([] if max_vocab is None else ["--max-vocab", str(max_vocab)])
    with tempfile.TemporaryDirectory(prefix="decodecheck-kit-") as scratch:
        kit = Path(scratch if folder is None else folder).absolute()
        done = run_oracle(oracle, "cases", os.fspath(kit), "--replace", *options)
        if done.returncode != 0:
            raise OracleError(done.stderr.strip())
        for case in json.loads((kit / "kit.json").read_text())["cases"]:
            [(name, output)] = case["outputs"].items()
            inputs = {key: _load(kit, array, device) for key, array in case["inputs"].items()}
            result = _run_case(function, case, inputs)
            (kit / output["file"]).write_bytes(_encoded(result, f"{case['name']}: {name}", output))
        return check(kit, oracle=oracle)


def _torch() -> Any:
    return importlib.import_module("torch")


def _load(kit: Path, array: Mapping[str, Any], device: Any) -> Any:
    torch, data = _torch(), bytearray((kit / array["file"]).read_bytes())
    kind = getattr(torch, _TORCH_TYPES[array["dtype"]])
    values = torch.frombuffer(data, dtype=kind) if data else torch.empty(0, dtype=kind)
    return values.reshape(array["shape"]).to(device)


def _run_case(function: Callable[..., Any], case: Mapping[str, Any], inputs: dict[str, Any]) -> Any:
    vocab, slots, rows = case["vocab"], case["slots"], case["rows"]
    if "row_of" in inputs:
        inputs["logits"] = inputs["logits"][inputs.pop("row_of").long()]

    def call(*shape: int) -> Any:
        copies = {key: values.clone() for key, values in inputs.items()}
        given = {key: values[..., :vocab] if key in _PADDED else values for key, values in copies.items()}
        result = function(**given)
        if result is None and "tokens" not in case["outputs"]:
            result = given["logits"]
        if not isinstance(result, _torch().Tensor):
            raise TypeError(f"{case['name']}: the function must return a tensor, not {type(result).__name__}")
        if [size for size in result.shape if size != 1] != [size for size in shape if size != 1]:
            raise ValueError(f"{case['name']}: the output's shape is {tuple(result.shape)}, not {shape}")
        return result.detach().reshape(shape).clone()  # the function may use its buffer again

    if case["kernel"] == "sample":
        return _torch().stack([call(slots) for _ in range(rows)], dim=1)
    return call(slots, rows) if "tokens" in case["outputs"] else call(*inputs["logits"].shape[:-1], vocab)


def _encoded(result: Any, what: str, output: Mapping[str, Any]) -> bytes:
    torch = _torch()
    if result.is_floating_point() == (output["dtype"] == "i32") or result.dtype == torch.bool:
        raise TypeError(f"{what} cannot be of type {result.dtype}")
    if output["dtype"] == "i32":  # a wild id must not wrap round to a good one
        return np.asarray(result.cpu().long().clamp(-2, 2**31 - 1), "<i4").tobytes()
    rounded = result.cpu().to(getattr(torch, _TORCH_TYPES[output["dtype"]]))
    return snapshot(torch.nn.functional.pad(rounded, (0, output["shape"][-1] - result.shape[-1]))).data
