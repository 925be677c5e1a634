"""A vLLM plugin that lets the official wheel, which is built for CUDA, run on a CPU.

It supplies attention in torch, and leaves the kernels of decoding to Triton's interpreter, as vLLM wrote it.
TEST_FAULT names a fault of vllm_faults.py to put in.
"""

import os

import torch
import triton_repairs
import vllm_faults

_libraries = []  # torch forgets an operator when its library is collected


def _store(key, value, key_cache, value_cache, slot_mapping, *_, **__):
    """A cache is [block, head, place in the block, channel]. A negative slot is padding."""
    tokens = torch.nonzero(slot_mapping >= 0).flatten()
    slots, size = slot_mapping[tokens].long(), key_cache.shape[2]
    for cache, values in ((key_cache, key), (value_cache, value)):
        cache.transpose(1, 2)[slots // size, slots % size] = values[tokens]


def _attend(query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **_):
    starts = query_start_loc.tolist()
    for start, end, length, blocks in zip(starts, starts[1:], seq_lens.tolist(), block_table, strict=False):
        if end > start and length > 0:
            used = blocks[: -(-length // key_cache.shape[2])].long()
            keys, values = (
                c[used].transpose(0, 1).flatten(1, 2)[:, :length] for c in (key_cache, value_cache)
            )
            visible = torch.ones(end - start, length, dtype=torch.bool).tril(length - (end - start))
            heads = torch.nn.functional.scaled_dot_product_attention(
                query[start:end].transpose(0, 1), keys, values, visible, scale=scale, enable_gqa=True
            )
            output.view_as(query)[start:end] = heads.transpose(0, 1)


def _truncate(logits, top_k, top_p):
    """From 0.36 on, Triton's top-k and top-p need a real GPU. vLLM's torch fallback takes their place."""
    from vllm.v1.sample.ops.topk_topp_sampler import apply_top_k_top_p_pytorch

    logits.copy_(apply_top_k_top_p_pytorch(logits, top_k, top_p))


def _allow_async_scheduling():
    """It is the default on a GPU, and the CPU platform switches it off."""
    from vllm.platforms.cpu import CpuPlatform

    update = CpuPlatform.check_and_update_config

    def keep_scheduling(config):
        asked = config.scheduler_config.async_scheduling
        update(config)
        config.scheduler_config.async_scheduling = asked

    CpuPlatform.check_and_update_config = staticmethod(keep_scheduling)


def register():
    from vllm import _cpu_ops

    triton_repairs.apply()
    library = torch.library.Library("_C", "FRAGMENT")
    _libraries.append(library)
    library.define("init_cpu_memory_env(int[] nodes) -> ()")
    library.impl("init_cpu_memory_env", lambda nodes: None, "CompositeExplicitAutograd")
    library.define("gelu_new(Tensor(a!) out, Tensor input) -> ()")  # GPT-2 looks it up, and never calls it
    _cpu_ops.cpu_attn_get_scheduler_metadata = lambda **_: None
    _cpu_ops.cpu_attn_reshape_and_cache = _store
    _cpu_ops.cpu_attention_with_kv_cache = _attend
    _cpu_ops.cpu_topk_topp_exact = _truncate
    _allow_async_scheduling()
    vllm_faults.put_in(os.environ.get("TEST_FAULT"))
