"""A plugin that lets SGLang's official wheel run on a CPU without its compiled kernels."""

from types import SimpleNamespace

import sglang_attention
import torch
import triton
import triton_repairs


def _hash(seeds, positions, columns):
    """What a seeded request draws from, by SGLang's Triton kernel."""
    from sglang.kernels.ops.sampling.murmur_hash import murmur_hash32_kernel

    hashes = torch.empty(len(seeds), len(columns), dtype=torch.uint32)
    width = triton.next_power_of_2(len(columns))
    murmur_hash32_kernel[len(seeds), 1](seeds, positions, columns, hashes, *hashes.shape, BLOCK_SIZE=width)
    return hashes


def register():
    from sglang.srt.arg_groups import overrides

    triton_repairs.apply()
    torch.ops.sgl_kernel.extend_attention_cpu = sglang_attention.extend
    torch.ops.sgl_kernel.decode_attention_cpu = sglang_attention.decode
    torch.ops.sgl_kernel.murmur_hash32_cpu = SimpleNamespace(default=_hash)
    # Without AMX, SGLang falls back to a backend that cannot verify a tree. It already holds this function
    # in a list, so the body is replaced and not the name.
    overrides._attention_backend_platform_fallbacks.__code__ = (lambda _view: {}).__code__
