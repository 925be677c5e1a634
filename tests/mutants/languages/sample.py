"""1 + 1 in a docstring is no site."""

import torch
import triton
import triton.language as tl


@triton.jit(do_not_specialize=["n"], debug=False)
def kernel(p_ptr, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    p = tl.load(p_ptr + at, mask=(at < n) & (at != 1_000))
    tl.store(p_ptr, tl.argmax(p, axis=0))


class Sampler:
    def accept(self, accepted, p, k: int = 2, limit=None) -> tuple[int, int]:
        count = (~accepted).cumprod(-1).sum()
        if limit is not None and 0 < k <= limit:
            count //= k
        elif accepted.any():
            count = k if p else -k
        for row in p[1:count:2]:
            if row in p:
                break
        while (last := p.pop()) is None:
            print("é" + last, flush=True)
        return torch.clamp(p.clone(), min=0.5), p.clamp(min=k, max=k)
