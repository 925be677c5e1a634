"""GPT-2 and DistilGPT-2 through stock mlx-lm."""

import mlx.core as mx
import mlx_lm
import pytest
from conftest import PROMPTS
from decodecheck.mlx_lm import capture
from mlx.utils import tree_map
from mlx_lm.models import gpt2
from mlx_lm.sample_utils import make_logits_processors, make_sampler
from mlx_lm.utils import load_config, load_tokenizer

PENALTIES = {
    "repetition_penalty": 1.2,
    "presence_penalty": 0.3,
    "presence_context_size": 8,
    "frequency_penalty": 0.15,
    "frequency_context_size": 64,
    "logit_bias": {50256: -50.0},  # never stop early
}
SAMPLED = {"temp": 0.8, "top_k": 40, "top_p": 0.95}

pytestmark = pytest.mark.filterwarnings("ignore::decodecheck.EngineFaultWarning")


def load(folder, dtype=mx.float32):
    """As mlx_lm.load, which does not know the prefix that DistilGPT-2's weights have in their names."""
    model = gpt2.Model(gpt2.ModelArgs.from_dict(load_config(folder)))
    stored = mx.load(str(folder / "model.safetensors"))
    weights = model.sanitize({name.removeprefix("transformer."): value for name, value in stored.items()})
    model.load_weights(list(weights.items()))
    model.set_dtype(dtype)
    if dtype == mx.float32:  # the same values, in the layout that the CPU backend multiplies fastest
        model.update(tree_map(lambda weight: mx.contiguous(weight.T).T, model.parameters()))
    return model, load_tokenizer(folder)


def record(model, tokenizer, trace, sampling, rows, length, **arguments):
    """Captures until there are enough rows. The first generation is short, and repeated without capture."""
    arguments.update(sampler=make_sampler(**sampling), logits_processors=make_logits_processors(**PENALTIES))

    def generate(index):
        mx.random.seed(index)
        prompt = PROMPTS[index % len(PROMPTS)]
        return mlx_lm.generate(model, tokenizer, prompt, max_tokens=length if index else 12, **arguments)

    captured = []
    with capture(model, trace, **PENALTIES, **sampling) as run:
        while run.rows < rows:
            captured.append(generate(len(captured)))
    assert generate(0) == captured[0]
    return run.assert_passes(min_rows=rows)


@pytest.mark.parametrize("sampling", [{}, SAMPLED], ids=["greedy", "sampled"])
def test_mlx_lm_plain(models, trace, measured, sampling):
    measured(record(*load(models / "distilgpt2"), trace, sampling, rows=500, length=122))


@pytest.mark.parametrize(
    ("sampling", "rows", "length"), [({}, 300, 72), (SAMPLED, 700, 32)], ids=["greedy", "sampled"]
)
def test_mlx_lm_speculative(models, trace, measured, sampling, rows, length):
    drafting = {"draft_model": load(models / "distilgpt2")[0], "num_draft_tokens": 5}
    measured(record(*load(models / "gpt2"), trace, sampling, rows, length, **drafting))


def test_mlx_lm_bf16(models, trace, measured):
    measured(record(*load(models / "distilgpt2", mx.bfloat16), trace, {}, rows=30, length=18))
