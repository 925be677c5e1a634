"""Sampler stages, bans and masks in transformers: an honest run of each, and a wrong one."""

import math

import pytest
import torch
import transformers as hf
from conftest import checks_of, events
from decodecheck.transformers import capture
from small_transformers import (
    EOS,
    PADDED,
    PENALTY,
    PROMPT,
    RELEASE,
    assert_transparent,
    at_least,
    generate,
    mode_arguments,
    small_model,
)

LONG = {**PENALTY, **at_least(30)}
FREE = {**LONG, "do_sample": True, "top_k": None}
MODES = ["batched", "assisted", "lookup"]

pytestmark = pytest.mark.filterwarnings("ignore::decodecheck.EngineFaultWarning")


@pytest.fixture
def model():
    return small_model()


def params_of(trace):
    return events(trace, "request")[0]["params"]


def failed_checks(model, trace, declared=None, **arguments):
    with capture(model, trace, **(declared or {})) as run:
        generate(model, **arguments)
    return checks_of(run.check())


def does_nothing(self, input_ids, scores):
    return scores


@pytest.mark.parametrize("mode", ["batched", "assisted"])
@pytest.mark.parametrize(
    ("name", "value", "warper"),
    [
        ("typical_p", 0.4, hf.TypicalLogitsWarper),
        ("epsilon_cutoff", 0.06, hf.EpsilonLogitsWarper),
        ("eta_cutoff", 0.3, hf.EtaLogitsWarper),
    ],
)
def test_a_stage_that_a_keyword_asks_for(model, trace, monkeypatch, mode, name, value, warper):
    arguments = {**mode_arguments(mode, model), **FREE, "temperature": 1.2, name: value}
    verdict = assert_transparent(model, trace, **arguments)
    assert params_of(trace)[name] == value
    assert verdict.unchecked == 0
    monkeypatch.setattr(warper, "__call__", does_nothing)
    assert "pick" in failed_checks(model, trace, **arguments)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("settings", "key", "processor"),
    [
        ({"no_repeat_ngram_size": 2}, "no_repeat_ngram_size", hf.NoRepeatNGramLogitsProcessor),
        ({"bad_words_ids": [[5, 5], [9, 9]]}, "bad_words", hf.NoBadWordsLogitsProcessor),
    ],
    ids=["ngram", "words"],
)
def test_the_oracle_works_out_the_bans(model, trace, monkeypatch, mode, settings, key, processor):
    arguments = {
        **mode_arguments(mode, model),
        **settings,
        "max_new_tokens": 8,
        "sequence_bias": [[[5], 30.0]],
    }
    assert_transparent(model, trace, **arguments)
    assert key in params_of(trace)
    assert not any("banned" in step for step in events(trace, "step"))
    monkeypatch.setattr(processor, "__call__", does_nothing)
    assert failed_checks(model, trace, **arguments) == {"pick"}


def test_real_fault_a_bad_word_is_let_through_if_it_begins_with_the_whole_text(model, trace):
    arguments = {"bad_words_ids": [[5, 9]], "sequence_bias": [[[9], 30.0]], "max_new_tokens": 1}
    assert_transparent(model, trace, input_ids=torch.tensor([[2, 5]]), **arguments)
    if RELEASE >= (5, 27):  # fixed
        assert_transparent(model, trace, input_ids=torch.tensor([[5]]), **arguments)
    else:
        assert failed_checks(model, trace, input_ids=torch.tensor([[5]]), **arguments) == {"pick"}


def test_passed_warpers_run_in_the_callers_order(model, trace, monkeypatch):
    arguments = {**PADDED, **FREE, "temperature": 3.0, "logits_processor": [hf.TopPLogitsWarper(0.4)]}
    assert_transparent(model, trace, **arguments)
    assert params_of(trace)["sampler_order"] == ["top_p", "temperature"]
    build = model._get_logits_processor

    def temperature_first(*args, **kwargs):
        *others, top_p, temperature = build(*args, **kwargs)
        return hf.LogitsProcessorList([*others, temperature, top_p])

    monkeypatch.setattr(model, "_get_logits_processor", temperature_first)
    assert "pick" in failed_checks(model, trace, **arguments)


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(
    "warpers",
    [
        [hf.TopKLogitsWarper(3)],
        [hf.TypicalLogitsWarper(0.2)],
        [hf.EtaLogitsWarper(0.3), hf.MinPLogitsWarper(0.2)],
        [hf.TopPLogitsWarper(0.1, min_tokens_to_keep=4), hf.EpsilonLogitsWarper(0.3, min_tokens_to_keep=4)],
    ],
    ids=["top_k", "typical", "eta-min_p", "floors"],
)
def test_passed_warpers_are_modelled(model, trace, warpers, sampled):
    assert_transparent(model, trace, **PADDED, **LONG, do_sample=sampled, logits_processor=warpers)
    assert "unmodelled" not in params_of(trace)


def test_min_tokens_to_keep_is_the_floor(model, trace):
    class KeepsTooMany(hf.MinPLogitsWarper):
        def __call__(self, input_ids, scores):
            return hf.MinPLogitsWarper(self.min_p, min_tokens_to_keep=6)(input_ids, scores)

    honest, wrong = (kind(0.9, min_tokens_to_keep=3) for kind in (hf.MinPLogitsWarper, KeepsTooMany))
    assert_transparent(model, trace, **PADDED, **FREE, logits_processor=[honest])
    assert params_of(trace)["min_keep"] == 3
    assert "pick" in failed_checks(model, trace, **PADDED, **FREE, logits_processor=[wrong])


def flattens(input_ids, scores):
    return scores.clamp(max=1)


UNMODELLED = {
    "flat": {"logits_processor": [flattens]},
    "a second top_p": {"logits_processor": [hf.TopPLogitsWarper(0.9)], "top_p": 0.5},
    "unequal min_tokens_to_keep": {
        "logits_processor": [hf.MinPLogitsWarper(0.9, min_tokens_to_keep=3)],
        "top_p": 0.9,
    },
    "watermarking_config": {"watermarking_config": hf.WatermarkingConfig()},
    "renormalize_logits": {"renormalize_logits": True, "do_sample": False},
    **({"top_h": {"top_h": 0.4}} if hasattr(hf, "TopHLogitsWarper") else {}),
}


@pytest.mark.parametrize("name", UNMODELLED)
def test_an_unmodelled_stage_costs_only_the_picks(model, trace, monkeypatch, name):
    arguments = {"input_ids": PROMPT, **FREE, **UNMODELLED[name]}
    declared = {"stages": {"flat": flattens}}
    verdict = assert_transparent(model, trace, declared=declared, **arguments)
    assert params_of(trace)["unmodelled"] == [name]
    assert "unmodelled-stage" in [gap.reason for gap in verdict.gaps]
    monkeypatch.setattr(hf.RepetitionPenaltyLogitsProcessor, "__call__", does_nothing)
    assert failed_checks(model, trace, declared, **arguments) == {"penalty"}


def test_a_warper_of_the_callers_own_is_held_to_its_stage(model, trace):
    class TopNSigma:
        def __init__(self, n):
            self.n = n

        def __call__(self, input_ids, scores):
            least = scores.amax(-1, keepdim=True) - self.n * scores.std(-1, correction=0, keepdim=True)
            return scores.masked_fill(scores < least, -math.inf)

    declared = {"stages": {"top_n_sigma": TopNSigma}, "params": {"top_n_sigma": 1}}
    arguments = {**PADDED, **PENALTY, "do_sample": True, "temperature": 2.0}
    assert_transparent(model, trace, declared=declared, logits_processor=[TopNSigma(1)], **arguments)
    assert "pick" in failed_checks(model, trace, declared, logits_processor=[TopNSigma(2)], **arguments)


def alternating(prompt, output):
    """A grammar of odd and even tokens in turn. Like a real one, it has no answer behind a refused token."""
    assert all(token % 2 != place % 2 for place, token in enumerate(output))
    return range(1 + len(output) % 2, 61, 2)


def masking(prompt_length, *, ahead=0):
    def mask(input_ids, scores):
        kept = torch.arange(61) % 2 != (input_ids.shape[1] - prompt_length + ahead) % 2
        kept[EOS] = False
        return scores.masked_fill(~kept, -math.inf)

    return mask


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_a_declared_mask(model, trace, mode, sampled):
    arguments = {**mode_arguments(mode, model), **PENALTY, "do_sample": sampled, "suppress_tokens": [7]}
    length = arguments["input_ids"].shape[1]
    declared = {"allowed": alternating}
    assert_transparent(model, trace, declared=declared, logits_processor=[masking(length)], **arguments)
    arguments.update(max_new_tokens=1, logits_processor=[masking(length, ahead=1)])
    assert "pick" in failed_checks(model, trace, declared, **arguments)


def test_prefix_allowed_tokens_fn_is_a_mask(model, trace):
    def allowed(_, tokens):
        return list(alternating([], tokens[PROMPT.shape[1] :].tolist()))

    declared = {"allowed": alternating}
    assert_transparent(model, trace, declared=declared, input_ids=PROMPT, prefix_allowed_tokens_fn=allowed)
