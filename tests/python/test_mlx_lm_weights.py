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


def record(model, tokenizer, trace, sampling, lengths, **arguments):
    """Captures a generation of each length, and repeats the first without capture."""
    arguments.update(sampler=make_sampler(**sampling), logits_processors=make_logits_processors(**PENALTIES))

    def generate(index):
        mx.random.seed(index)
        return mlx_lm.generate(model, tokenizer, PROMPTS[index], max_tokens=lengths[index], **arguments)

    with capture(model, trace, **PENALTIES, **sampling) as run:
        captured = [generate(index) for index in range(len(lengths))]
    assert generate(0) == captured[0]
    return run


@pytest.mark.parametrize(
    ("sampling", "lengths"), [({}, (24, 350, 350)), (SAMPLED, (24, 256))], ids=["greedy", "sampled"]
)
def test_mlx_lm_plain(models, trace, measured, sampling, lengths):
    model, tokenizer = load(models / "distilgpt2")
    measured(record(model, tokenizer, trace, sampling, lengths).assert_passes(min_rows=sum(lengths)))


@pytest.mark.parametrize(
    ("sampling", "lengths", "rows"),
    [({}, (16, 120, 120), 500), (SAMPLED, (12, 120), 500)],
    ids=["greedy", "sampled"],
)
def test_mlx_lm_speculative(models, trace, measured, sampling, lengths, rows):
    (model, tokenizer), (drafter, _) = load(models / "gpt2"), load(models / "distilgpt2")
    run = record(model, tokenizer, trace, sampling, lengths, draft_model=drafter, num_draft_tokens=5)
    measured(run.assert_passes(min_rows=rows))


def test_mlx_lm_bf16(models, trace, measured):
    model, tokenizer = load(models / "distilgpt2", mx.bfloat16)
    measured(record(model, tokenizer, trace, {}, (4, 30)).assert_passes(min_rows=34))
