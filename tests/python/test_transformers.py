"""The adapter on every mode of generate(). Small seeded models keep these quick."""

import pytest
import torch
import transformers
from conftest import checks_of, events
from decodecheck import CaptureError, EngineFaultWarning, UnsupportedSetting, check
from decodecheck.transformers import capture
from decodecheck.versions import Engine
from small_transformers import (
    EOS,
    PADDED,
    PENALTY,
    PROMPT,
    RELEASE,
    SAMPLED,
    assert_transparent,
    at_least,
    generate,
    mode_arguments,
    small_llama,
    small_model,
)
from transformers import GenerationConfig, T5Config, T5ForConditionalGeneration

pytestmark = pytest.mark.filterwarnings("ignore::decodecheck.EngineFaultWarning")


@pytest.fixture
def model():
    return small_model()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["f32", "bf16"])
@pytest.mark.parametrize("sampling", [{}, SAMPLED], ids=["greedy", "sampled"])
@pytest.mark.parametrize("mode", ["plain", "batched", "assisted", "self-assisted", "lookup"])
def test_each_mode_passes_with_the_same_tokens(model, trace, mode, sampling, dtype):
    model.to(dtype)
    arguments = {**mode_arguments(mode, model), **PENALTY, **sampling, **at_least(20)}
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
    refused = {"assisted": "min_length" in settings, "lookup": settings == {"eos_token_id": None}}
    if RELEASE < (5,) and refused.get(mode):  # the engine's own exception must reach the caller
        with pytest.raises((ValueError, TypeError), match=r"MinLength|isin"), capture(model, trace):
            generate(model, **{**mode_arguments(mode, model), **PENALTY, **settings})
        return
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

    def takes_q_for_p(ids, candidate_logits, length, new_logits, *args, **kwargs):
        lenient = torch.cat([candidate_logits, new_logits[:, -1:]], dim=1)
        return honest(ids, candidate_logits, length, lenient, *args, **kwargs)

    monkeypatch.setattr(transformers.generation.utils, "_speculative_sampling", takes_q_for_p)
    with capture(model, trace) as run:
        generate(model, **mode_arguments("assisted", model), **PENALTY, **SAMPLED, **at_least(30))
    assert "accept" in checks_of(run.check())


@pytest.mark.filterwarnings("error::decodecheck.EngineFaultWarning")
def test_real_fault_the_penalty_reads_padding_until_5_23(model, trace):
    with capture(model, trace, count_padding=False) as run:
        generate(model, **PADDED, **PENALTY)
    if RELEASE >= (5, 23):
        run.assert_passes()
        assert_transparent(model, trace, **PADDED, **PENALTY)
        return
    findings = run.check().findings
    assert {(finding.check, finding.token) for finding in findings} == {("penalty", EOS)}
    assert {finding.request for finding in findings} == {"1", "2"}
    assert "padding-counted" in findings[0].causes
    with pytest.warns(EngineFaultWarning, match="padding"):
        assert_transparent(model, trace, **PADDED, **PENALTY)


@pytest.mark.parametrize(
    "batch",
    [
        {"input_ids": PADDED["input_ids"].flip(1), "attention_mask": PADDED["attention_mask"].flip(1)},
        {"input_ids": torch.tensor([[5, 9, 2], [3, 3, 4]]), "pad_token_id": 3},
        {**PADDED, "do_sample": True, "num_return_sequences": 2},
    ],
    ids=["right", "inferred", "repeated"],
)
def test_other_padding(model, trace, batch):
    assert_transparent(model, trace, **batch, **PENALTY)


def test_real_fault_the_ngram_ban_reads_padding(model, trace):
    arguments = {**PADDED, **PENALTY, "no_repeat_ngram_size": 1}
    with pytest.warns(EngineFaultWarning, match="padding"):
        assert_transparent(model, trace, **arguments)
    with capture(model, trace, count_padding=False) as run:
        generate(model, **arguments)
    assert {(finding.check, finding.token) for finding in run.check().findings} == {("penalty", EOS)}


@pytest.mark.parametrize("saved_by", ["4.49.0", "4.57.0"])
@pytest.mark.parametrize("given", [{}, {"max_length": 12}, {"do_sample": True, "top_k": None}], ids=str)
def test_a_config_of_the_callers_falls_back_as_the_release_documents(model, trace, saved_by, given):
    model.generation_config.update(repetition_penalty=1.5, do_sample=True, top_k=3)
    model.generation_config.transformers_version = saved_by
    assert_transparent(model, trace, input_ids=PROMPT, generation_config=GenerationConfig(**given))


def test_the_default_length_behind_embeddings(model, trace):
    assert_transparent(model, trace, inputs_embeds=model.get_input_embeddings()(PROMPT), eos_token_id=60)


@pytest.mark.parametrize("way", ["torch.compile", "model.compile", "CompileConfig"])
def test_a_compiled_model(trace, way):
    model, graphs = small_llama(), []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    arguments = {"input_ids": PROMPT, "repetition_penalty": 1.3, "max_new_tokens": 4, **SAMPLED}
    torch.compiler.reset()
    if way == "torch.compile":
        model = torch.compile(model, backend=backend)
    elif way == "model.compile":
        model.compile(backend=backend, fullgraph=True, dynamic=False)
        arguments.update(max_new_tokens=1)
    else:
        config = transformers.CompileConfig(fullgraph=True, backend=backend, mode=None)
        config._compile_all_devices = True
        arguments.update(compile_config=config, cache_implementation="static")
    with capture(model, trace) as run:
        captured = generate(model, **arguments)
    assert run.assert_passes().rows == arguments["max_new_tokens"]
    assert bool(graphs) == (way != "torch.compile")  # its generate() is the plain model's
    assert generate(model, **arguments) == captured


def test_a_release_that_was_not_run_is_tried_and_named(model, trace, monkeypatch):
    monkeypatch.setattr(Engine, "version", "9.0.0")
    with pytest.warns(UserWarning, match=r"transformers 9.0.0.*run only on"):
        assert_transparent(model, trace, input_ids=PROMPT, **PENALTY)
    monkeypatch.delattr(transformers.GenerationMixin, "_get_stopping_criteria")
    with pytest.raises(CaptureError, match=r"no .*_get_stopping_criteria.*9.0.0"), capture(model, trace):
        pass


def test_real_fault_prompt_lookup_selects_nothing_after_a_stop_token(model, trace):
    prompt = torch.tensor([[5, 9, EOS]])
    assert len(generate(model, input_ids=prompt, max_new_tokens=5)[0]) > 3
    if RELEASE >= (5, 27):  # fixed
        assert_transparent(model, trace, input_ids=prompt, max_new_tokens=5, prompt_lookup_num_tokens=3)
        return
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
        ({"guidance_scale": 1.5}, "guidance_scale"),
        ({"sequence_bias": [[[5, 9], 1.0]]}, "sequence_bias"),
        ({"prefix_allowed_tokens_fn": lambda *_: [1]}, "prefix_allowed_tokens_fn"),
        (
            {"logits_processor": [transformers.TopKLogitsWarper(3), abs]},
            "abs.*behind the sampler stage top_k",
        ),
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
