"""The adapter on each way to generate. Small seeded models keep these quick."""

import importlib

import mlx.core as mx
import mlx_lm
import pytest
from conftest import checks_of, events
from decodecheck import CaptureError, EngineFaultWarning, UnsupportedSetting, check
from decodecheck.mlx_lm import capture
from mlx.utils import tree_map
from mlx_lm.generate import generate_step, speculative_generate_step
from mlx_lm.models import gpt2
from mlx_lm.sample_utils import make_logits_processors, make_sampler
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import PreTrainedTokenizerFast

VOCAB = 61
PROMPT = [5, 9, 2, 5, 9, 7, 5]
PENALTIES = {
    "repetition_penalty": 1.3,
    "presence_penalty": 0.3,
    "presence_context_size": 5,
    "frequency_penalty": 0.11,
    "frequency_context_size": 0,
    "logit_bias": {9: 1.1, 0: -30.0},
}
SAMPLED = {"temp": 0.8, "top_p": 0.9, "min_p": 0.02, "top_k": 12}
DTYPES = {"f32": mx.float32, "f16": mx.float16, "bf16": mx.bfloat16}

pytestmark = pytest.mark.filterwarnings("ignore::decodecheck.EngineFaultWarning")


def small_model(noise=0.0, dtype=mx.float32):
    """With noise, a drafter that agrees with the model about half of the time."""
    mx.random.seed(1)
    sizes = {"n_ctx": 256, "n_embd": 32, "n_head": 2, "n_layer": 2, "n_positions": 256, "vocab_size": VOCAB}
    model = gpt2.Model(gpt2.ModelArgs(model_type="gpt2", layer_norm_epsilon=1e-5, **sizes))
    for scale in (0.3, noise):
        model.update(
            tree_map(lambda w, scale=scale: w + scale * mx.random.normal(w.shape), model.parameters())
        )
    model.set_dtype(dtype)
    return model


@pytest.fixture
def model():
    return small_model()


@pytest.fixture(scope="module")
def tokenizer():
    words = Tokenizer(WordLevel({f"w{token}": token for token in range(VOCAB)}, "w0"))
    return PreTrainedTokenizerFast(tokenizer_object=words, eos_token="w0")


def drafting(speculative, dtype=mx.float32):
    return {"draft_model": small_model(0.04, dtype), "num_draft_tokens": 3} if speculative else {}


def stream(model, tokenizer, seed=0, max_tokens=40, **arguments):
    mx.random.seed(seed)
    return [
        reply.token for reply in mlx_lm.stream_generate(model, tokenizer, PROMPT, max_tokens, **arguments)
    ]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("penalties", [{}, PENALTIES], ids=["bare", "penalized"])
@pytest.mark.parametrize("sampling", [{}, SAMPLED], ids=["greedy", "sampled"])
@pytest.mark.parametrize("speculative", [False, True], ids=["plain", "speculative"])
def test_each_mode_passes_with_the_same_tokens(tokenizer, trace, speculative, sampling, penalties, dtype):
    model = small_model(dtype=DTYPES[dtype])
    arguments = {
        "sampler": make_sampler(**sampling),
        "logits_processors": make_logits_processors(**penalties),
    }
    arguments.update(drafting(speculative, DTYPES[dtype]))
    expected = [stream(model, tokenizer, seed, **arguments) for seed in (0, 1)]
    with capture(model, trace, **sampling, **penalties) as run:
        assert [stream(model, tokenizer, seed, **arguments) for seed in (0, 1)] == expected
    run.assert_passes()
    steps = events(trace, "step")
    assert [finish["output"] for finish in events(trace, "finish")] == expected
    assert {step["penalized"]["dtype"] for step in steps} == {dtype}
    assert all(step["raw"]["shape"][0] == len(step.get("drafts", ())) + 1 for step in steps)
    if speculative and penalties and not sampling:
        assert {1, 4} <= {len(step["tokens"]) for step in steps}, "wanted a rejection and a bonus"


@pytest.mark.parametrize("speculative", [False, True])
def test_a_stop_token_ends_a_request_wherever_it_falls(model, tokenizer, trace, speculative):
    bias = {"logit_bias": {0: 3.0}}
    arguments = {"logits_processors": make_logits_processors(**bias), **drafting(speculative)}
    with capture(model, trace, temp=0.5, **bias) as run:
        outputs = [
            stream(model, tokenizer, seed, sampler=make_sampler(0.5), **arguments) for seed in range(12)
        ]
    run.assert_passes()
    assert any(output[-1] == 0 for output in outputs)
    assert not any("cut" in event for event in events(trace, "step") + events(trace, "finish"))


def test_generators_imported_earlier_interleaved_or_abandoned(model, trace):
    prompt = mx.array(PROMPT)
    with capture(model, trace) as run:
        whole = generate_step(prompt, model, max_tokens=6, prefill_step_size=2)
        abandoned = speculative_generate_step(prompt, model, model, num_draft_tokens=4, max_tokens=20)
        pairs = [(first[0], second[0]) for first, second in zip(whole, abandoned, strict=False)]
    assert len(pairs) == 6
    assert len(list(abandoned)) == 14
    run.assert_passes()
    assert [finish.get("cut") for finish in events(trace, "finish")] == [None, True]


def test_a_stream_first_read_after_the_block_runs_uncaptured(model, tokenizer, trace):
    with pytest.raises(CaptureError, match="both made and read"), capture(model, trace):
        late = mlx_lm.stream_generate(model, tokenizer, PROMPT, 3)
    assert [reply.token for reply in late] == stream(model, tokenizer, max_tokens=3)


def test_a_greedy_pick_may_come_from_rounded_log_probabilities(trace):
    class NearTie:
        layers = ()

        def __call__(self, inputs, cache):
            row = mx.array([0.25, 0.251953125] + [0.125] * 59, mx.bfloat16)
            return mx.broadcast_to(row, (*inputs.shape, VOCAB))

    model = NearTie()
    with capture(model, trace) as run:
        assert [token for token, _ in generate_step(mx.array([3]), model, max_tokens=1)] == [0]
    assert not run.check().findings
    assert checks_of(check(trace, dialect="mlx-lm")) == {"pick"}


@pytest.mark.parametrize("speculative", [False, True])
def test_a_wrong_processor_is_caught(model, tokenizer, trace, speculative):
    one_token_short = make_logits_processors(frequency_penalty=0.5, frequency_context_size=19)
    with capture(model, trace, frequency_penalty=0.5) as run:
        stream(model, tokenizer, logits_processors=one_token_short, **drafting(speculative))
    assert checks_of(run.check()) == {"penalty"}
    assert "window-off-by-one" in run.check().findings[0].causes


@pytest.mark.parametrize("speculative", [False, True])
def test_a_wrong_sampler_is_caught(model, tokenizer, trace, speculative):
    with capture(model, trace, temp=0) as run:
        stream(
            model, tokenizer, sampler=lambda logprobs: mx.argsort(logprobs)[..., -2], **drafting(speculative)
        )
    assert checks_of(run.check()) == {"pick"}


def test_real_fault_speculation_hides_the_prompt_from_the_penalties(model, tokenizer, trace):
    arguments = {"logits_processors": make_logits_processors(repetition_penalty=1.3), **drafting(True)}
    with pytest.warns(EngineFaultWarning), capture(model, trace, repetition_penalty=1.3) as run:
        stream(model, tokenizer, **arguments)
    run.assert_passes()
    findings = check(trace, dialect="mlx-lm@0.32").findings
    assert (findings[0].check, findings[0].step, findings[0].row) == ("penalty", 0, 0)
    assert findings[0].token in PROMPT[:-1]


def test_real_fault_no_drafts_loses_the_whole_history(model, tokenizer, trace):
    processors = make_logits_processors(repetition_penalty=1.3)
    with capture(model, trace, repetition_penalty=1.3) as run:
        stream(model, tokenizer, logits_processors=processors, draft_model=model, num_draft_tokens=0)
    assert checks_of(run.check()) == {"penalty"}


@pytest.mark.parametrize(
    ("stated", "arguments", "name"),
    [
        ({"temp": 1, "xtc_probability": 0.5}, {}, "xtc_probability"),
        ({"temp": 1, "min_p": 0.1, "min_tokens_to_keep": 2}, {}, "min_tokens_to_keep"),
        ({"repetition_penalty": 2, "repetition_context_size": -1}, {}, "repetition_context_size"),
        ({}, {"sampler": make_sampler(0.7)}, "sampler.*temp="),
        ({}, {"logits_processors": make_logits_processors(repetition_penalty=2)}, "logits_processors"),
        ({}, {"input_embeddings": mx.zeros((7, 32))}, "input_embeddings"),
    ],
)
def test_what_cannot_be_modelled_is_refused_by_name(model, tokenizer, trace, stated, arguments, name):
    with pytest.raises(UnsupportedSetting, match=name), capture(model, trace, **stated):
        stream(model, tokenizer, **arguments)


def test_misuse_is_named(model, tokenizer, trace):
    with pytest.raises(UnsupportedSetting, match="batch_generate"), capture(model, trace):
        mlx_lm.batch_generate(model, tokenizer, [PROMPT])
    with pytest.raises(ValueError, match="did you mean 'temp'"), capture(model, trace, temps=1):
        pass
    with pytest.raises(CaptureError, match="no rows"), capture(model, trace):
        stream(small_model(), tokenizer)
    with pytest.raises(CaptureError, match="already"), capture(model, trace), capture(model, trace):
        pass
    with pytest.raises(UnsupportedSetting, match="draft_model"), capture(model, trace, presence_penalty=1):
        stream(model, tokenizer)
        stream(model, tokenizer, **drafting(True))


def test_an_exception_removes_the_hooks_and_leaves_no_pass(model, tokenizer, trace):
    engine = importlib.import_module("mlx_lm.generate")
    before = (dict(vars(engine)), mlx_lm.stream_generate, generate_step)
    with pytest.raises(KeyboardInterrupt), capture(model, trace):
        mlx_lm.generate(model, tokenizer, PROMPT, max_tokens=3)
        raise KeyboardInterrupt
    assert (vars(engine), mlx_lm.stream_generate, generate_step) == before
    assert check(trace).verdict == "error"
