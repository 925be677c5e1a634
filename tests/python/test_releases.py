"""vLLM's and SGLang's own penalty functions against their presets.

Importing either package needs its whole GPU stack, so single functions are compiled from the released wheel.
"""

import __future__

import ast
import os
import sys
import types
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ROOT, checks_of
from decodecheck import TraceWriter, assert_passes, check

VOCAB = 500
SLOTS = 12
STEPS = 100
SEED = 20


def released(package, member, *names):
    """A module with these top-level functions of the wheel's file, without their decorators."""
    (wheel,) = Path(os.environ.get("DC_RELEASES", ROOT / "build/releases")).glob(f"{package}-*.whl")
    tree = ast.parse(zipfile.ZipFile(wheel).read(member))
    tree.body = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name in names]
    assert len(tree.body) == len(names)
    for function in tree.body:
        function.decorator_list = []
    module = types.ModuleType(member)
    vars(module).update(torch=torch, _is_npu=False)
    exec(compile(tree, member, "exec", __future__.annotations.compiler_flag), vars(module))
    return module


@pytest.fixture
def vllm(monkeypatch):
    operations = released(
        "vllm", "vllm/_custom_ops.py", "apply_repetition_penalties", "apply_repetition_penalties_torch"
    )
    monkeypatch.setitem(sys.modules, "vllm", types.ModuleType("vllm"))
    monkeypatch.setitem(sys.modules, "vllm._custom_ops", operations)
    layers = released(
        "vllm", "vllm/model_executor/layers/utils.py", "apply_penalties", "get_token_bin_counts_and_mask"
    )

    def penalize(logits, prompts, outputs, repetition, frequency, presence):
        return layers.apply_penalties(logits, prompts, outputs, presence, frequency, repetition)

    return penalize


@pytest.fixture
def sglang():
    module = released(
        "sglang", "sglang/srt/sampling/penalties.py", "_compute_logit_penalties", "apply_scaling_penalties"
    )

    def penalize(logits, prompts, outputs, repetition, frequency, presence):
        counts = torch.stack([torch.bincount(output, minlength=VOCAB) for output in outputs]).int()
        additive, scaling = module._compute_logit_penalties(
            counts, None, frequency[:, None], presence[:, None], repetition[:, None], None, None
        )
        module.apply_scaling_penalties(logits.add_(additive), scaling)
        return logits

    return penalize


def decode(penalize, trace, dialect):
    """A batch of greedy requests on generated rows, with penalties of both signs and counts up to dozens."""
    random = np.random.default_rng(SEED)
    prompts = torch.tensor(random.integers(0, 16, (SLOTS, 6)))
    outputs = torch.zeros((SLOTS, 0), dtype=torch.long)
    settings = {
        "repetition_penalty": random.choice([1, 0.7, 1.1, 1.3, 2], SLOTS),
        "frequency_penalty": random.choice([0, -0.1, 0.03, 0.1, 1.7], SLOTS),
        "presence_penalty": random.choice([0, -0.6, 0.3, 2], SLOTS),
    }
    tensors = [torch.tensor(values, dtype=torch.float32) for values in settings.values()]
    with TraceWriter(trace, VOCAB, dialect) as writer:
        for slot in range(SLOTS):
            writer.request(slot, prompts[slot], {name: values[slot] for name, values in settings.items()})
        for _ in range(STEPS):
            raw = torch.tensor(random.normal(0, 3, (SLOTS, VOCAB)), dtype=torch.float32)
            raw[:, :2] += 16
            raw[:, random.integers(0, 16, 3)] = torch.tensor([0.0, -0.0, -torch.inf])
            penalized = penalize(raw.clone(), prompts, outputs, *tensors)
            picks = penalized.argmax(dim=1)
            for slot in range(SLOTS):
                writer.step(slot, picks[slot], raw=raw[slot], penalized=penalized[slot])
            outputs = torch.cat([outputs, picks[:, None]], dim=1)
    return trace


def test_vllm_penalties(vllm, trace, measured):
    measured(assert_passes(decode(vllm, trace, "vllm"), min_rows=SLOTS * STEPS))
    assert check(trace, dialect={"division": ["reciprocal"], "ulps": 0}), "its torch path is not bit for bit"
    assert checks_of(check(trace, dialect={"division": ["divide"]})) == {"penalty"}
    assert checks_of(check(trace, dialect={"counts_read": "all"})) == {"penalty"}


def test_sglang_penalties(sglang, trace, measured):
    measured(assert_passes(decode(sglang, trace, "sglang@1.0"), min_rows=SLOTS * STEPS))
    assert checks_of(check(trace, dialect="sglang")) == {"penalty"}
    assert checks_of(check(trace, dialect={"base": "sglang@1.0", "order": "repetition-first"})) == {"penalty"}
