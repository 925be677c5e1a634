"""Measures how far a model's logits move between graphs, and after damage to its KV cache.

These figures set the default threshold of `decodecheck compare`. Needs torch and transformers.
Usage: python bench/row_distance.py MODEL_FOLDER
"""

import sys
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPTS = (
    "The harbour was quiet that morning, and the fishing boats",
    "To install the package, open a terminal and",
    "In 1905 a clerk at the patent office published four papers that",
    "def mean(values):\n    total = 0\n    for",
)
NEW_TOKENS = 25
THRESHOLD, THRESHOLD_ULPS = 0.1, 4
FRACTION_BITS = {torch.float32: 23, torch.float16: 10, torch.bfloat16: 7}


def decode(model: Any, tokens: torch.Tensor, start: int, damaged: bool) -> torch.Tensor:
    """The rows that follow tokens[start:], fed one at a time.

    With `damaged`, the cache entry of the last prompt token holds its neighbour's values.
    """
    cache = model(tokens[:, :start]).past_key_values
    if damaged:
        for layer in cache.layers:
            layer.keys[:, :, -1] = layer.keys[:, :, -2]
            layer.values[:, :, -1] = layer.values[:, :, -2]
    steps = range(start, tokens.shape[1])
    return torch.stack([model(tokens[:, at : at + 1], past_key_values=cache).logits[0, 0] for at in steps])


def report(name: str, right: torch.Tensor, other: torch.Tensor) -> None:
    """Prints the spread, over rows, of the distance that oracle/compare/rows.c takes with no penalty."""
    rows = right.double()
    difference = other.double() - rows
    shifted = difference - difference.median(dim=1, keepdim=True).values
    distance = shifted.abs().amax(dim=1).minimum(difference.abs().amax(dim=1))
    size = rows.amax(dim=1).abs().maximum(rows.abs().mean(dim=1))
    ulp = 2.0 ** (size.log2().floor() - FRACTION_BITS[right.dtype])
    far = distance > (THRESHOLD_ULPS * ulp).clamp(min=THRESHOLD)
    print(
        f"{name:28} least {distance.min():<9.3g} median {distance.median():<9.3g} most {distance.max():<9.3g}"
        f" above the threshold: {far.sum()} of {len(far)}"
    )


def main(folder: str) -> None:
    torch.set_grad_enabled(False)
    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    for dtype in FRACTION_BITS:
        model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
        for weight in model.transformer.h.parameters():
            if weight.dim() == 2:  # torch's half-precision CPU kernels are fast only in this layout
                weight.data = weight.t().contiguous().t()
        whole, stepped, damaged = [], [], []
        for prompt in PROMPTS:
            inputs = tokenizer(prompt, return_tensors="pt")
            start = inputs.input_ids.shape[1]
            tokens = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False, pad_token_id=0)
            whole.append(model(tokens).logits[0, start:])
            stepped.append(decode(model, tokens, start, damaged=False))
            damaged.append(decode(model, tokens, start, damaged=True))
        report(f"{dtype} one forward", torch.cat(stepped), torch.cat(whole))
        report(f"{dtype} damaged", torch.cat(stepped), torch.cat(damaged))


if __name__ == "__main__":
    main(sys.argv[1])
