"""Arms for vLLM's Triton rejection kernel, on the CPU. Each request has two drafts from four tokens."""

import importlib
import sys
from types import SimpleNamespace
from unittest import mock

import torch
import triton
import triton_repairs
from triton.language.extra import libdevice

# To import all of vLLM would cost each mutant many seconds, so only the modules with the kernels are real.
for package in ("vllm", "vllm.v1.watermarking", "vllm.v1.worker.gpu.spec_decode"):
    sys.modules[package] = SimpleNamespace(__path__=[package.replace(".", "/")], __spec__=None)
for unused in (
    "config.watermarking",
    "distributed.parallel_state",
    "utils.math_utils",
    "v1.worker.gpu.input_batch",
    "v1.worker.gpu.sample.batch_shard",
    "v1.worker.gpu.spec_decode.fly",
):
    sys.modules[f"vllm.{unused}"] = mock.Mock()
sys.modules["vllm.triton_utils"] = SimpleNamespace(
    HAS_TRITON=True, triton=triton, tl=triton.language, tldevice=libdevice
)
triton_repairs.apply()
kernels = importlib.import_module("vllm.v1.worker.gpu.spec_decode.rejection_sampler_utils")

Rows = list[list[float]]


def emitted(drafts: list[int], p: Rows, q: Rows | None = None, temperature: float = 1) -> list[list[int]]:
    """The tokens of two requests that differ in their seeds. Without q the drafter is greedy."""
    requests, rows = torch.arange(2, dtype=torch.int32), torch.arange(3, dtype=torch.int32).repeat(2)
    cache = SimpleNamespace(values=torch.tensor([q, q]).log(), row_mapping=None) if q else None
    tokens, counts = kernels.rejection_sample(
        target_logits=torch.tensor(p + p).log(),
        draft_logits_cache=cache,
        draft_sampled=torch.tensor([3, *drafts] * 2),
        cu_num_logits=torch.tensor([0, 3, 6], dtype=torch.int32),
        pos=rows.long() + 10,
        idx_mapping=requests,
        expanded_idx_mapping=requests.repeat_interleave(3),
        expanded_local_pos=rows,
        temperature=torch.tensor([temperature] * 2, dtype=torch.float32),
        seed=torch.tensor([1, 2]),
        num_speculative_steps=2,
    )
    return [row[:count].tolist() for row, count in zip(tokens, counts, strict=True)]


def only(*tokens: int) -> Rows:
    return [[float(token == chosen) for token in range(4)] for chosen in tokens]


def test_greedy_accepts_every_draft_and_adds_the_bonus() -> None:
    assert emitted([0, 1], only(0, 1, 2), temperature=0) == [[0, 1, 2]] * 2


def test_greedy_stops_at_the_first_rejection() -> None:
    assert emitted([0, 1], only(3, 1, 2), temperature=0) == [[3]] * 2


def test_accepts_where_p_is_above_q() -> None:
    p: Rows = [[0.02, 0, 0, 0.98], *only(1, 2)]
    assert emitted([0, 1], p, [[0.01, 0.99, 0, 0], *only(1)]) == [[0, 1, 2]] * 2


def test_stops_at_the_first_rejection_and_draws_from_the_residual() -> None:
    p: Rows = [[0, 0.8, 0, 0.2], *only(1, 2)]
    assert emitted([0, 1], p, [[0.1, 0.9, 0, 0], *only(1)]) == [[3]] * 2


def test_a_placeholder_ends_the_round() -> None:
    assert emitted([1, -1], only(1, 0, 2)) == [[1, 0]] * 2
