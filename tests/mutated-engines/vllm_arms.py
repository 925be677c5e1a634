"""Arms for vLLM's Triton rejection kernel, on the CPU. Each request has two drafts from four tokens."""

import importlib
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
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


def emitted(drafts, p, q=None, temperature=1, **options) -> list[list[int]]:
    """The tokens of two requests that differ only in their seeds. Without q the drafter is greedy."""
    count = 2
    states = torch.arange(count, dtype=torch.int32).flip(0)
    rows = torch.arange(3, dtype=torch.int32).repeat(count)
    cache = SimpleNamespace(values=torch.tensor([q] * count).log(), row_mapping=None) if q else None
    tokens, lengths = kernels.rejection_sample(
        target_logits=torch.tensor(p * count).log(),
        draft_logits_cache=cache,
        draft_sampled=torch.tensor([3, *drafts] * count),
        cu_num_logits=torch.arange(0, 3 * count + 1, 3, dtype=torch.int32),
        pos=rows.long() + 10,
        idx_mapping=states,
        expanded_idx_mapping=states.repeat_interleave(3),
        expanded_local_pos=rows,
        temperature=torch.tensor([temperature] * count, dtype=torch.float32),
        seed=torch.arange(count) + 1,
        num_speculative_steps=2,
        **options,
    )
    return [row[:length].tolist() for row, length in zip(tokens, lengths, strict=True)]


def only(*tokens: int) -> Rows:
    return [[float(token == chosen) for token in range(4)] for chosen in tokens]


def test_greedy_accepts_every_draft_and_adds_the_bonus() -> None:
    assert emitted([0, 1], only(0, 1, 2), temperature=0) == [[0, 1, 2]] * 2


def test_greedy_stops_at_the_first_rejection() -> None:
    assert emitted([0, 1], only(3, 1, 2), temperature=0) == [[3]] * 2


@pytest.mark.parametrize("block", [False, True])
def test_accepts_where_p_is_above_q(block: bool) -> None:
    p: Rows = [[0.02, 0, 0, 0.98], *only(1, 2)]
    q: Rows = [[0.01, 0.99, 0, 0], *only(1)]
    assert emitted([0, 1], p, q, use_block_verification=block) == [[0, 1, 2]] * 2


@pytest.mark.parametrize("block", [False, True])
def test_stops_at_the_first_rejection_and_draws_from_the_residual(block: bool) -> None:
    # The rows' sums are far from 1 and from each other, so the residual needs the right logsumexp of each.
    p: Rows = [[0, 98, 0, 2], *only(1, 2)]
    q: Rows = [[0.001, 0.099, 0, 0], *only(1)]
    assert emitted([0, 1], p, q, use_block_verification=block) == [[3]] * 2


def test_a_placeholder_ends_the_round() -> None:
    assert emitted([1, -1], only(1, 0, 2)) == [[1, 0]] * 2


def test_synthetic_rates_take_the_place_of_the_test() -> None:
    rates = torch.tensor([1.0, 0.0])
    assert emitted([0, 1], only(3, 2, 2), synthetic_conditional_rates=rates) == [[0, 2]] * 2
