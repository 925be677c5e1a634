import shutil

import gguf
import numpy as np
import pytest
from gpt2_to_gguf import add_tokenizer
from llama_harness import GPT2, PINNED

WIDTH, INNER, STATE, KERNEL, RANK, VOCAB = 32, 64, 16, 4, 2, 50257


def pytest_configure(config):
    config.addinivalue_line("markers", "pinned: for b9222 alone, with its faults and its other programs")
    config.addinivalue_line("markers", "newest: for what came after b9222")


def pytest_collection_modifyitems(config, items):
    others = [item for item in items if item.get_closest_marker("newest" if PINNED else "pinned")]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]


@pytest.fixture
def folder(tmp_path):
    """Removed after the test, since a thousand rows take 400 MB."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="session")
def mamba(tmp_path_factory):
    """Random weights. A recurrent state cannot be cut back, so the server restores checkpoints."""
    path = tmp_path_factory.mktemp("mamba") / "mamba.gguf"
    writer = gguf.GGUFWriter(path, "mamba")
    writer.add_context_length(1024)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(0)
    writer.add_head_count(0)
    writer.add_block_count(1)
    writer.add_ssm_conv_kernel(KERNEL)
    writer.add_ssm_inner_size(INNER)
    writer.add_ssm_state_size(STATE)
    writer.add_ssm_time_step_rank(RANK)
    writer.add_layer_norm_rms_eps(1e-5)
    add_tokenizer(writer, GPT2.with_suffix(""), VOCAB - 1)
    shapes = {
        "token_embd.weight": (VOCAB, WIDTH),
        "blk.0.ssm_in.weight": (2 * INNER, WIDTH),
        "blk.0.ssm_conv1d.weight": (INNER, KERNEL),
        "blk.0.ssm_conv1d.bias": (INNER,),
        "blk.0.ssm_x.weight": (RANK + 2 * STATE, INNER),
        "blk.0.ssm_dt.weight": (INNER, RANK),
        "blk.0.ssm_dt.bias": (INNER,),
        "blk.0.ssm_d": (INNER,),
        "blk.0.ssm_out.weight": (WIDTH, INNER),
    }
    rng = np.random.default_rng(1)
    for name, shape in shapes.items():
        scale = 0.5 if name == "token_embd.weight" else 0.1
        writer.add_tensor(name, rng.normal(0, scale, shape).astype(np.float32))
    writer.add_tensor("blk.0.ssm_a", np.full((INNER, STATE), -1, np.float32))
    for name in ("blk.0.attn_norm.weight", "output_norm.weight"):
        writer.add_tensor(name, np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
