"""A decode step's forward with Qwen3-8B's shapes, under a CUDA graph.

It has the weight products and the attention, and none of the small kernels between them. So it is a little
faster than a real one, which counts against the capture.
"""

from __future__ import annotations

from typing import Any

import torch
from torch.nn.functional import linear, scaled_dot_product_attention

VOCAB, HIDDEN, INNER, LAYERS = 151_936, 4096, 12_288, 36
HEADS, KV_HEADS, HEAD_SIZE, CONTEXT = 32, 8, 128, 1024
_PRODUCTS = [
    ((HEADS + 2 * KV_HEADS) * HEAD_SIZE, HIDDEN),
    (HIDDEN, HEADS * HEAD_SIZE),
    (2 * INNER, HIDDEN),
    (HIDDEN, INNER),
]


def _random(*shape: int, deviation: float = 1.0) -> Any:
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda").normal_(0, deviation)


class Model:
    def __init__(self, largest_batch: int) -> None:
        self._layers = [[_random(*shape, deviation=0.02) for shape in _PRODUCTS] for _ in range(LAYERS)]
        self._caches = [_random(2, largest_batch, KV_HEADS, CONTEXT, HEAD_SIZE) for _ in range(LAYERS)]
        # The logits come out with a deviation of 2. Rows so flat put nearly every sampled pick past the best
        # few, which is a digest's dearest case.
        self._embedding, self._head = (
            _random(VOCAB, HIDDEN),
            _random(VOCAB, HIDDEN, deviation=2 / HIDDEN**0.5),
        )

    def forward(self, tokens: Any, inner: Any) -> Any:
        hidden, batch = self._embedding[tokens], len(tokens)
        queries = hidden.view(batch, KV_HEADS, HEADS // KV_HEADS, HEAD_SIZE)
        for (qkv, out, up, down), (keys, values) in zip(self._layers, self._caches, strict=True):
            linear(hidden, qkv)
            scaled_dot_product_attention(queries, keys[:batch], values[:batch])
            linear(hidden, out)
            linear(hidden, up)
            linear(inner, down)
        return linear(hidden, self._head)


class Forward:
    """Fill `tokens`, call `graph.replay()`, and read `logits`."""

    def __init__(self, model: Model, batch: int) -> None:
        self.tokens = torch.zeros(batch, dtype=torch.int64, device="cuda")
        self._inner = _random(batch, INNER)
        model.forward(self.tokens, self._inner)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.logits = model.forward(self.tokens, self._inner)
