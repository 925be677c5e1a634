"""Speculative sampling across two runtimes: PyTorch drafts, MLX verifies, and the C seam decides.

    make example-cross-runtime
    python examples/cross-runtime/speculate.py TARGET_FOLDER DRAFTER_FOLDER -o run.jsonl

Each side wipes its arrays as soon as they have crossed. If any memory were shared, the seam would refuse the
wiped rows, or the oracle would refuse the trace.
"""

from __future__ import annotations

import argparse
from typing import Any

import decodecheck
import mlx.core as mx
import mlx_lm
import numpy as np
import torch
from decodecheck.seam import Draft, Seam
from mlx_lm.models.cache import make_prompt_cache, trim_prompt_cache
from transformers import AutoModelForCausalLM, DynamicCache

REPETITION_PENALTY = 1.3
TEMPERATURE = 0.8
DRAFTS = 4


class TorchDrafter:
    def __init__(self, folder: str) -> None:
        self.model = AutoModelForCausalLM.from_pretrained(folder)
        self.cache = DynamicCache()

    def propose(self, history: list[int]) -> Draft:
        rejected = self.cache.get_seq_length() - (len(history) - 1)
        if rejected > 0:
            self.cache.crop(-rejected)
        tokens, rows = list(history), []
        with torch.no_grad():
            for _ in range(DRAFTS):
                fed = torch.tensor([tokens[self.cache.get_seq_length() :]])
                logits = self.model(fed, past_key_values=self.cache).logits[0, -1].float()
                rows.append(torch.softmax(logits / TEMPERATURE, dim=-1))
                tokens.append(int(torch.multinomial(rows[-1], 1)))
        ids, q = torch.tensor(tokens[len(history) :]), torch.stack(rows)
        draft = Draft(ids, q)
        ids.zero_()
        q.zero_()
        return draft


class MlxVerifier:
    def __init__(self, folder: str) -> None:
        self.model, self.tokenizer = mlx_lm.load(folder)[:2]
        self.cache = make_prompt_cache(self.model)

    def verify(self, history: list[int], drafts: list[int]) -> tuple[Any, Any]:
        """The raw and the penalized logits, each [drafts + 1, vocab]."""
        trim_prompt_cache(self.cache, max(self.cache[0].offset - (len(history) - 1), 0))
        fed = mx.array([(history + drafts)[self.cache[0].offset :]])
        raw = self.model(fed, cache=self.cache)[0, -len(drafts) - 1 :].astype(mx.float32)
        seen = mx.zeros(raw.shape, dtype=mx.bool_)
        for row in range(len(drafts) + 1):
            seen[row, mx.array(history + drafts[:row])] = True
        scaled = mx.where(raw > 0, raw / REPETITION_PENALTY, raw * REPETITION_PENALTY)
        return raw, mx.where(seen, scaled, raw)


def speculate(drafter: TorchDrafter, verifier: MlxVerifier, options: argparse.Namespace) -> list[int]:
    seam = Seam()
    random = np.random.default_rng(options.seed)
    torch.manual_seed(options.seed)
    prompt = verifier.tokenizer.encode(options.prompt)
    history = list(prompt)
    with decodecheck.TraceWriter(options.output, drafter.model.config.vocab_size, "vllm") as trace:
        trace.request("a", prompt, {"repetition_penalty": REPETITION_PENALTY, "temperature": TEMPERATURE})
        while len(history) - len(prompt) < options.tokens:
            draft = drafter.propose(history)
            raw, penalized = verifier.verify(history, list(draft.ids))
            live_p = mx.softmax(penalized / TEMPERATURE, axis=-1, precise=True)
            p = decodecheck.snapshot(live_p)
            live_p[:] = 0

            u_accept, u_sample = random.random(DRAFTS), random.random()
            tokens = seam.decide(draft, p, u_accept, u_sample).tokens
            trace.step(
                "a",
                tokens,
                anchor=history[-1],
                drafts=draft.ids,
                raw=raw,
                penalized=penalized,
                q=draft.q,
                u_accept=u_accept[: len(tokens)],
                u_sample=u_sample,
            )
            history += tokens
        trace.finish("a", history[len(prompt) :])
    return history


def main() -> None:
    parser = argparse.ArgumentParser(description="PyTorch drafts, MLX verifies, and the C seam decides.")
    parser.add_argument("target", help="the verifier's model folder, such as gpt2")
    parser.add_argument("drafter", help="the drafter's model folder, such as distilgpt2")
    parser.add_argument("-o", "--output", required=True, help="the trace to write")
    parser.add_argument("--prompt", default="The lighthouse keeper wrote in his log:")
    parser.add_argument("--tokens", type=int, default=24, help="generate at least this many")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    verifier = MlxVerifier(options.target)
    history = speculate(TorchDrafter(options.drafter), verifier, options)
    print(verifier.tokenizer.decode(history))
    verdict = decodecheck.assert_passes(options.output)
    print(f"PASS: {verdict.rows} rows, seed {options.seed}")


if __name__ == "__main__":
    main()
