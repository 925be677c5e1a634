"""generate_batch(), transformers' continuous batching."""

import gc

import pytest
import torch
import transformers as hf
from conftest import checks_of, events
from decodecheck import CaptureError, UnsupportedSetting, check
from decodecheck.transformers import capture
from small_transformers import EOS, PROMPT, RELEASE, SAMPLED, small_llama
from transformers.generation.continuous_batching import cache, continuous_api

# The last is longer than a batch, so it is fed in parts.
PROMPTS = [[5, 9, 2, 7], [3, 4], [8, 8, 1], list(range(1, 40))]


@pytest.fixture
def model(monkeypatch):
    # On a CPU, transformers cannot tell how much memory there is without psutil, and 4.57 not at all.
    memory = (torch.device("cpu"), 2**28, 0, 0)
    for module in (cache, continuous_api):
        monkeypatch.setattr(module, "get_device_and_memory_breakdown", lambda: memory, raising=False)
    monkeypatch.setattr(gc, "collect", lambda: 0)  # it would take most of each call's time
    model = small_llama()
    if RELEASE < (5,):
        model.config._attn_implementation = "sdpa_paged"
    return model


def generate_batch(model, keywords=None, **settings):
    config = hf.GenerationConfig(
        **{"max_new_tokens": 8, "eos_token_id": EOS, "pad_token_id": EOS, **settings}
    )
    sizes = {"num_blocks": 32, "max_batch_tokens": 32}
    arguments = {"progress_bar": False, **(keywords or {})}
    if RELEASE < (5,):
        vars(config).update(sizes)
    else:
        arguments["continuous_batching_config"] = hf.ContinuousBatchingConfig(**sizes, seed=0)
    torch.manual_seed(0)
    results = model.generate_batch(PROMPTS, config, **arguments)
    return {name: result.generated_tokens for name, result in results.items()}


@pytest.mark.parametrize(
    "settings", [{}, SAMPLED, {"do_sample": True}], ids=["greedy", "sampled", "defaults"]
)
def test_a_batch_passes_with_the_same_tokens(model, trace, settings):
    if RELEASE < (5,):  # keeps clear of its fault at the limit
        settings = {**settings, "suppress_tokens": [EOS]}
    expected = generate_batch(model, **settings)
    with capture(model, trace) as run:
        assert generate_batch(model, **settings) == expected
    run.assert_passes(min_rows=sum(map(len, expected.values())))
    assert sorted(request["prompt"] for request in events(trace, "request")) == sorted(PROMPTS)


def test_a_batch_is_captured_beside_generate(trace, model):
    with capture(model, trace) as run:
        attention, model.config._attn_implementation = model.config._attn_implementation, "sdpa"
        model.generate(PROMPT, max_new_tokens=3)
        model.config._attn_implementation = attention
        generate_batch(model)
    run.assert_passes()
    assert len(events(trace, "finish")) == 1 + len(PROMPTS)


def test_a_wrong_sampler_is_caught(model, trace, monkeypatch):
    monkeypatch.setattr(hf.TopKLogitsWarper, "__call__", lambda self, input_ids, scores: scores)
    with capture(model, trace) as run:
        generate_batch(model, do_sample=True, top_k=2)
    assert "pick" in checks_of(run.check())


def test_real_fault_the_repetition_penalty_is_lost(model, trace):
    """Version 5 drops its processor. In version 4 it reads only the latest token."""
    with capture(model, trace) as run:
        generate_batch(model, repetition_penalty=1.3)
    assert checks_of(run.check()) == ({"penalty"} if RELEASE < (5,) else {"penalty", "delivery"})


def test_real_fault_a_stop_token_is_delivered_past_the_limit_before_version_5(model, trace):
    stop = next(tokens[1] for tokens in generate_batch(model).values() if len(set(tokens[:2])) == 2)
    with capture(model, trace) as run:
        generate_batch(model, max_new_tokens=1, eos_token_id=stop)
    assert {finding.check for finding in run.check().findings} == ({"delivery"} if RELEASE < (5,) else set())


def test_real_fault_a_keyword_is_ignored(model, trace):
    if RELEASE < (5,):  # it fails on the keyword, and logs that
        with pytest.raises(CaptureError, match="answered 0 of 4"), capture(model, trace):
            generate_batch(model, {"do_sample": True})
        return
    with capture(model, trace) as run:
        generate_batch(model, {"do_sample": True})
    assert any("do_sample" in finding.message for finding in run.check().findings)


def test_a_hook_that_fails_leaves_no_pass(model, trace):
    def fails_later(prompt, output):
        return range(61 // (len(output) < 3))

    with pytest.raises(CaptureError, match="ZeroDivision"), capture(model, trace, allowed=fails_later):
        generate_batch(model)
    assert check(trace).verdict == "error"
    assert not model._forward_hooks


def test_what_the_hooks_would_miss_is_refused(model, trace):
    with pytest.raises(UnsupportedSetting, match="init_continuous_batching"), capture(model, trace):
        model.init_continuous_batching()
    with pytest.raises(UnsupportedSetting, match="num_return_sequences"), capture(model, trace):
        generate_batch(model, do_sample=True, num_return_sequences=2)
