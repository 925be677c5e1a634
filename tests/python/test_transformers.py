"""The adapter on every mode of generate(). Small seeded models keep these quick."""

import pytest
import torch
import transformers
from conftest import checks_of, events
from decodecheck import CaptureError, EngineFaultWarning, UnsupportedSetting, check
from decodecheck.transformers import capture
from transformers import GenerationConfig, GPT2Config, GPT2LMHeadModel, T5Config, T5ForConditionalGeneration

EOS = 0
PROMPT = torch.tensor([[5, 9, 2, 5, 9, 7, 5]])
PADDED = {
    "input_ids": torch.tensor([[5, 9, 2, 7], [EOS, EOS, 3, 4], [EOS, 8, 8, 1]]),
    "attention_mask": torch.tensor([[1, 1, 1, 1], [0, 0, 1, 1], [0, 1, 1, 1]]),
}
PENALTY = {"repetition_penalty": 1.3, "max_new_tokens": 30}
SAMPLED = {"do_sample": True, "temperature": 0.8, "top_k": 12, "top_p": 0.9, "min_p": 0.02}

pytestmark = pytest.mark.filterwarnings("ignore::decodecheck.EngineFaultWarning")


def small_model(noise=0.0):
    """With noise, a drafter that agrees with the model about half of the time."""
    torch.manual_seed(1)
    sizes = {"vocab_size": 61, "n_positions": 256, "n_embd": 32, "n_layer": 2, "n_head": 2}
    model = GPT2LMHeadModel(GPT2Config(**sizes, initializer_range=0.3, bos_token_id=EOS, eos_token_id=EOS))
    for weight in model.parameters():
        weight.data += noise * torch.randn_like(weight)
    model.generation_config.update(num_assistant_tokens=4, assistant_confidence_threshold=0)
    return model.eval()


@pytest.fixture
def model():
    return small_model()


def mode_arguments(mode, model):
    return {
        "plain": {"input_ids": PROMPT},
        "batched": PADDED,
        "assisted": {"input_ids": PROMPT, "assistant_model": small_model(0.03).to(model.dtype)},
        "self-assisted": {"input_ids": PROMPT, "assistant_model": model},
        "lookup": {"input_ids": PROMPT, "prompt_lookup_num_tokens": 3},
    }[mode]


def generate(model, seed=0, **arguments):
    torch.manual_seed(seed)
    return model.generate(**arguments).tolist()


def assert_transparent(model, trace, seeds=(0,), **arguments):
    """The trace passes, and the tokens are those of a run without capture."""
    expected = [generate(model, seed, **arguments) for seed in seeds]
    with capture(model, trace) as run:
        assert [generate(model, seed, **arguments) for seed in seeds] == expected
    return run.assert_passes()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["f32", "bf16"])
@pytest.mark.parametrize("sampling", [{}, SAMPLED], ids=["greedy", "sampled"])
@pytest.mark.parametrize("mode", ["plain", "batched", "assisted", "self-assisted", "lookup"])
def test_each_mode_passes_with_the_same_tokens(model, trace, mode, sampling, dtype):
    model.to(dtype)
    arguments = {**mode_arguments(mode, model), **PENALTY, **sampling, "min_new_tokens": 20}
    assert_transparent(model, trace, **arguments)
    steps = events(trace, "step")
    rounds = [step for step in steps if "drafts" in step]
    assert {step["raw"]["dtype"] for step in steps} == {"f32" if dtype == torch.float32 else "bf16"}
    assert all(step["penalized"]["shape"][0] == len(step.get("drafts", ())) + 1 for step in steps)
    # Lookup proposes only what survives top-k on a row of ones, which leaves sampled rounds few drafts.
    if mode == "assisted" or (mode == "lookup" and not sampling):
        assert any(len(step["tokens"]) < len(step["drafts"]) for step in rounds), "no rows after a rejection"
    if "assisted" in mode:
        assert {"q" in step and "u_accept" in step for step in rounds} == {bool(sampling)}


@pytest.mark.parametrize("mode", ["batched", "assisted", "lookup"])
@pytest.mark.parametrize(
    "settings",
    [
        {"eos_token_id": list(range(0, 61, 7)), "pad_token_id": 3, "do_sample": True},
        {"eos_token_id": None},
        {"max_new_tokens": None},
        {"max_new_tokens": None, "max_length": 15, "min_length": 12, "eos_token_id": list(range(10, 40))},
        {"sequence_bias": [[[5], 2.5], [[9], -1.25]]},
        {"suppress_tokens": list(range(1, 61, 2)), "begin_suppress_tokens": list(range(2, 40))},
        {"bad_words_ids": [[EOS], [4], *[[5, token] for token in range(1, 50)]], "no_repeat_ngram_size": 2},
        {"do_sample": True},
        {"do_sample": True, "top_k": None, "renormalize_logits": True},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_settings_that_are_modelled(model, trace, mode, settings):
    assert_transparent(model, trace, **{**mode_arguments(mode, model), **PENALTY, **settings})


@pytest.mark.parametrize("mode", ["batched", "assisted", "self-assisted"])
@pytest.mark.parametrize("eos", [EOS, None])
def test_stopping_criteria_cut_a_slot_short(model, trace, mode, eos):
    def on_multiple_of_five(input_ids, scores, **_):
        return (input_ids[:, -1] % 5 == 0) & (input_ids.shape[1] > 8)

    arguments = {**mode_arguments(mode, model), **PENALTY, "eos_token_id": eos, "pad_token_id": EOS}
    assert_transparent(
        model, trace, range(6), stopping_criteria=[on_multiple_of_five], do_sample=True, **arguments
    )
    assert any(
        0 < len(finish["output"]) < 30 and finish["output"][-1] != EOS for finish in events(trace, "finish")
    )


def test_other_ways_to_call_generate(model, trace):
    model.generation_config.repetition_penalty = 1.5
    with capture(model, trace) as run:
        model.generate(PROMPT, GenerationConfig(repetition_penalty=1.2, max_new_tokens=5))
        model.generate(PROMPT, max_new_tokens=5, return_dict_in_generate=True, output_scores=True)
        model.generate(inputs_embeds=model.get_input_embeddings()(PROMPT), max_length=12)
        model.generate(PROMPT, max_new_tokens=5, use_cache=False)
        model.generate(PROMPT, max_new_tokens=5, prefill_chunk_size=3)
        model.generate(**PADDED, max_new_tokens=5, do_sample=True, num_return_sequences=2)
        model(PROMPT)
    run.assert_passes()
    assert [request["params"]["repetition_penalty"] for request in events(trace, "request")] == [1.2] + [
        1.5
    ] * 10


def test_an_encoder_decoder_model(trace):
    torch.manual_seed(1)
    config = T5Config(vocab_size=61, d_model=16, d_kv=8, d_ff=16, num_layers=1, decoder_start_token_id=0)
    assert_transparent(T5ForConditionalGeneration(config).eval(), trace, **PADDED, **PENALTY)


def test_the_callers_streamer_still_gets_every_token(model, trace):
    class Streamer(list):
        def put(self, tokens):
            self.extend(tokens.flatten().tolist())

        def end(self):
            self.append("end")

    streamer = Streamer()
    with capture(model, trace):
        (sequence,) = generate(model, input_ids=PROMPT, streamer=streamer, **PENALTY)
    assert streamer == [*sequence, "end"]


def test_seeding_alike_is_not_taken_for_repeated_uniforms(model, trace):
    assert_transparent(model, trace, seeds=[3] * 4, **mode_arguments("assisted", model), **PENALTY, **SAMPLED)
    assert len({request["params"]["seed"] for request in events(trace, "request")}) == 1


@pytest.mark.parametrize("mode", ["plain", "batched", "assisted", "lookup"])
def test_a_wrong_processor_is_caught(model, trace, mode):
    def divides_negative_logits_too(input_ids, scores):
        return scores.scatter(1, input_ids, scores.gather(1, input_ids) / 1.3)

    with capture(model, trace, params={"repetition_penalty": 1.3}) as run:
        generate(model, **mode_arguments(mode, model), logits_processor=[divides_negative_logits_too])
    assert checks_of(run.check()) == {"penalty"}
    assert "negative-divided" in run.check().findings[0].causes


def test_settings_come_from_the_call_and_not_from_the_processor(model, trace):
    with capture(model, trace) as run:
        processor = transformers.RepetitionPenaltyLogitsProcessor(1.31)
        generate(model, input_ids=PROMPT, logits_processor=[processor], **PENALTY)
    assert checks_of(run.check()) == {"penalty"}


def test_a_right_processor_of_the_callers_own_passes(model, trace):
    def presence(input_ids, scores):
        output = input_ids[:, PROMPT.shape[1] :]
        return scores.scatter(1, output, scores.gather(1, output) - 0.7)

    with capture(model, trace, params={"presence_penalty": 0.7}) as run:
        generate(model, input_ids=PROMPT, logits_processor=[presence], **PENALTY)
    run.assert_passes()


def test_a_sampler_that_ignores_top_k_is_caught(model, trace, monkeypatch):
    monkeypatch.setattr(transformers.TopKLogitsWarper, "__call__", lambda self, input_ids, scores: scores)
    with capture(model, trace) as run:
        generate(model, **PADDED, **PENALTY, do_sample=True, top_k=2)
    assert "pick" in checks_of(run.check())


def test_a_lenient_accept_test_is_caught(model, trace, monkeypatch):
    honest = transformers.generation.utils._speculative_sampling
    monkeypatch.setattr(
        transformers.generation.utils,
        "_speculative_sampling",
        lambda *args, **_: honest(*args, assistant_ensemble_weight=0.2),
    )
    with capture(model, trace) as run:
        generate(model, **mode_arguments("assisted", model), **PENALTY, **SAMPLED, min_new_tokens=30)
    assert "accept" in checks_of(run.check())


def test_real_fault_the_penalty_reads_padding(model, trace):
    with pytest.warns(EngineFaultWarning, match="padding"), capture(model, trace):
        generate(model, **PADDED, **PENALTY)
    with capture(model, trace, count_padding=False) as run:
        generate(model, **PADDED, **PENALTY)
    findings = run.check().findings
    assert {(finding.check, finding.token) for finding in findings} == {("penalty", EOS)}
    assert {finding.request for finding in findings} == {"1", "2"}
    assert "padding-counted" in findings[0].causes


def test_real_fault_prompt_lookup_selects_nothing_after_a_stop_token(model, trace):
    prompt = torch.tensor([[5, 9, EOS]])
    assert len(generate(model, input_ids=prompt, max_new_tokens=5)[0]) > 3
    with (
        pytest.raises(CaptureError, match="no rows"),
        pytest.warns(EngineFaultWarning),
        capture(model, trace),
    ):
        assert (
            generate(model, input_ids=prompt, max_new_tokens=5, prompt_lookup_num_tokens=3) == prompt.tolist()
        )


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"num_beams": 2}, "num_beams.*beam search"),
        ({"generation_config": GenerationConfig(num_beams=2)}, "num_beams"),
        ({"penalty_alpha": 0.6, "top_k": 4}, "penalty_alpha"),
        ({"do_sample": True, "typical_p": 0.9}, "typical_p"),
        ({"guidance_scale": 1.5}, "guidance_scale"),
        ({"sequence_bias": [[[5, 9], 1.0]]}, "sequence_bias"),
        ({"prefix_allowed_tokens_fn": lambda *_: [1]}, "prefix_allowed_tokens_fn"),
        ({"logits_processor": [transformers.TopKLogitsWarper(3)]}, "TopKLogitsWarper"),
        ({"logits_processor": [transformers.RepetitionPenaltyLogitsProcessor(1.2)]}, "repetition_penalty"),
    ],
)
def test_what_cannot_be_modelled_is_refused_by_name(model, trace, settings, name):
    with pytest.raises(UnsupportedSetting, match=name), capture(model, trace):
        model.generate(PROMPT, **settings)
    assert not trace.exists()


def test_an_exception_removes_the_hooks_and_leaves_no_pass(model, trace):
    def fails_later(input_ids, scores, **_):
        if input_ids.shape[1] > 10:
            raise KeyboardInterrupt
        return torch.tensor([False])

    members = set(vars(model))
    with pytest.raises(KeyboardInterrupt), capture(model, trace):
        generate(model, **mode_arguments("assisted", model), **SAMPLED, stopping_criteria=[fails_later])
    assert set(vars(model)) == members
    assert not model._forward_hooks
    assert torch._C._len_torch_function_stack() == 0
    assert check(trace).verdict == "error"


def test_misuse_is_named(model, trace):
    with pytest.raises(CaptureError, match="was not called on this model"), capture(model, trace):
        generate(small_model(), input_ids=PROMPT)
    with pytest.raises(CaptureError, match="already"), capture(model, trace), capture(model, trace):
        pass
    with pytest.raises(CaptureError, match="after the `with` block"), capture(model, trace) as run:
        run.check()
    with pytest.raises(TypeError, match="not str"), capture("gpt2", trace):
        pass
