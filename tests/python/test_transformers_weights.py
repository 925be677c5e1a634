"""GPT-2 and DistilGPT-2 through stock transformers."""

import pytest
import torch
from conftest import PROMPTS, events
from decodecheck.transformers import capture
from small_transformers import at_least
from transformers import AutoModelForCausalLM, AutoTokenizer

PENALTY = {"repetition_penalty": 1.2, "pad_token_id": 50256}
SAMPLED = {"do_sample": True, "temperature": 0.8, "top_p": 0.95}

pytestmark = pytest.mark.filterwarnings("ignore::decodecheck.EngineFaultWarning")


@pytest.fixture(scope="module")
def tokenizer(models):
    return AutoTokenizer.from_pretrained(models / "gpt2", padding_side="left", pad_token="<|endoftext|>")


def load(models, dtype=torch.float32):
    target, drafter = (
        AutoModelForCausalLM.from_pretrained(models / name, dtype=dtype) for name in ("gpt2", "distilgpt2")
    )
    drafter.generation_config.update(num_assistant_tokens=5, assistant_confidence_threshold=0)
    return target, drafter


def record(model, trace, calls, rows, compared):
    """Captures the calls in turn until there are enough rows, and repeats the first few without capture."""

    def generate(seed):
        torch.manual_seed(seed)
        return model.generate(**calls[seed % len(calls)], **PENALTY).tolist()

    captured = []
    with capture(model, trace) as run:
        while run.rows < rows or len(captured) < compared:
            captured.append(generate(len(captured)))
    assert [generate(seed) for seed in range(compared)] == captured[:compared]
    return run.assert_passes(min_rows=rows)


def tokens(count):
    return {**at_least(count, stop_token=50256), "max_new_tokens": count}


def test_transformers_plain(models, tokenizer, trace, measured):
    target, _ = load(models)
    batch = tokenizer(
        [word + prompt for word in ("", "Note: ", "A ", "1. ") for prompt in PROMPTS],
        padding=True,
        return_tensors="pt",
    )
    calls = [{**batch, **tokens(32), **sampling} for sampling in (SAMPLED, {})]
    measured(record(target, trace, calls, rows=1000, compared=2))


def test_transformers_speculative(models, tokenizer, trace, measured):
    target, drafter = load(models)
    prompts = [tokenizer(prompt, return_tensors="pt") for prompt in PROMPTS]
    modes = [{"assistant_model": drafter}, {"prompt_lookup_num_tokens": 10}]
    calls = [
        {**prompt, **mode, **sampling, **tokens(length)}
        for prompt, length in zip(prompts, (12, 56, 56, 40), strict=True)
        for mode in modes
        for sampling in (SAMPLED, {})
    ]
    measured(record(target, trace, calls, rows=1000, compared=4))
    assert any("u_accept" in step for step in events(trace, "step"))


def test_transformers_bf16(models, tokenizer, trace, measured):
    target, drafter = load(models, torch.bfloat16)
    prompt = tokenizer(PROMPTS[0], return_tensors="pt")
    calls = [{**prompt, "assistant_model": drafter, **sampling, **tokens(8)} for sampling in (SAMPLED, {})]
    measured(record(target, trace, calls, rows=16, compared=2))
