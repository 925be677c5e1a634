"""The transformers adapter with digests. It is tested here, where Triton is installed."""

import json

import pytest
import torch
from decodecheck.transformers import capture
from plain import DEVICE
from transformers import LlamaConfig, LlamaForCausalLM, RepetitionPenaltyLogitsProcessor

pytestmark = pytest.mark.filterwarnings("ignore:decodecheck. this is transformers")
PROMPTS = torch.tensor([[5, 9, 2, 5, 9], [3, 4, 3, 8, 1]], device=DEVICE)
PENALTY = {"repetition_penalty": 1.3, "max_new_tokens": 5}


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(1)
    sizes = {"vocab_size": 300, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    return (
        LlamaForCausalLM(LlamaConfig(**sizes, num_attention_heads=2, initializer_range=0.3)).to(DEVICE).eval()
    )


def steps_of(run):
    return [event for event in map(json.loads, run.path.read_text().splitlines()) if event["type"] == "step"]


def test_batched_sampled_and_speculative_calls_pass(model, tmp_path):
    with capture(model, tmp_path / "run.jsonl", digests=True) as run:
        model.generate(PROMPTS, do_sample=True, temperature=0.7, top_k=0, top_p=0.9, **PENALTY)
        model.generate(PROMPTS[:1], assistant_model=model, **PENALTY)
    verdict, steps = run.assert_passes(min_rows=15), steps_of(run)
    assert all("digests" in step for step in steps) and any("drafts" in step for step in steps)
    assert sum("raw" in step for step in steps) == 2
    assert "digest-unsettled" not in [gap.reason for gap in verdict.gaps]


def test_a_lost_penalty_is_found(model, tmp_path, monkeypatch):
    monkeypatch.setenv("DECODECHECK_DIGESTS", "1")
    monkeypatch.setattr(RepetitionPenaltyLogitsProcessor, "__call__", lambda self, input_ids, scores: scores)
    with capture(model, tmp_path / "run.jsonl") as run:
        model.generate(PROMPTS[:1], **PENALTY)
    assert all("digests" in step for step in steps_of(run))
    assert [(f.check, "penalty-ignored" in f.causes) for f in run.check().findings] == [("penalty", True)] * 5


def test_a_device_without_the_kernels_keeps_whole_rows_and_says_so(model, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "0" if DEVICE == "cpu" else "1")
    with (
        pytest.warns(match="whole rows were captured"),
        capture(model, tmp_path / "run.jsonl", digests=True) as run,
    ):
        model.generate(PROMPTS[:1], **PENALTY)
    assert run.assert_passes(min_rows=5) and not any("digests" in step for step in steps_of(run))
