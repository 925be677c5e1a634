"""Small seeded models, and what the tests of the transformers adapter share."""

import torch
from decodecheck.transformers import capture
from decodecheck.transformers_settings import RELEASE as RELEASE
from transformers import GPT2Config, GPT2LMHeadModel, LlamaConfig, LlamaForCausalLM

EOS = 0
PROMPT = torch.tensor([[5, 9, 2, 5, 9, 7, 5]])
PADDED = {
    "input_ids": torch.tensor([[5, 9, 2, 7], [EOS, EOS, 3, 4], [EOS, 8, 8, 1]]),
    "attention_mask": torch.tensor([[1, 1, 1, 1], [0, 0, 1, 1], [0, 1, 1, 1]]),
}
PENALTY = {"repetition_penalty": 1.3, "max_new_tokens": 30}
SAMPLED = {"do_sample": True, "temperature": 0.8, "top_k": 12, "top_p": 0.9, "min_p": 0.02}


def small_model(noise=0.0):
    """With noise, a drafter that agrees with the model about half of the time."""
    torch.manual_seed(1)
    sizes = {"vocab_size": 61, "n_positions": 256, "n_embd": 32, "n_layer": 2, "n_head": 2}
    model = GPT2LMHeadModel(GPT2Config(**sizes, initializer_range=0.3, bos_token_id=EOS, eos_token_id=EOS))
    for weight in model.parameters():
        weight.data += noise * torch.randn_like(weight)
    model.generation_config.update(num_assistant_tokens=4, assistant_confidence_threshold=0)
    return model.eval()


def small_llama():
    """Continuous batching and the static cache need a model of this kind."""
    torch.manual_seed(1)
    sizes = {"vocab_size": 61, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    config = LlamaConfig(**sizes, num_attention_heads=2, initializer_range=0.3, eos_token_id=EOS)
    return LlamaForCausalLM(config).eval()


def mode_arguments(mode, model):
    return {
        "plain": {"input_ids": PROMPT},
        "batched": PADDED,
        "assisted": {"input_ids": PROMPT, "assistant_model": small_model(0.03).to(model.dtype)},
        "self-assisted": {"input_ids": PROMPT, "assistant_model": model},
        "lookup": {"input_ids": PROMPT, "prompt_lookup_num_tokens": 3},
    }[mode]


def at_least(count, stop_token=EOS):
    """Keeps the stop token away, also with a draft model, which 4.57 refuses to give a least length."""
    return {"min_new_tokens": count} if RELEASE >= (5,) else {"suppress_tokens": [stop_token]}


def generate(model, seed=0, **arguments):
    torch.manual_seed(seed)
    return model.generate(**arguments).tolist()


def assert_transparent(model, trace, seeds=(0,), declared=None, **arguments):
    """The trace passes, and the tokens are those of a run without capture."""
    expected = [generate(model, seed, **arguments) for seed in seeds]
    with capture(model, trace, **(declared or {})) as run:
        assert [generate(model, seed, **arguments) for seed in seeds] == expected
    return run.assert_passes()
