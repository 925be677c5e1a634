"""Converts a GPT-2 folder, as scripts/fetch-model leaves it, into a GGUF file for llama.cpp.

Matrices are stored as Q8_0, which a CPU decodes several times faster than f32.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors.numpy import load_file

MATRIX_TYPE = gguf.GGMLQuantizationType.Q8_0
# GPT-2 stores these as (inputs, outputs); llama.cpp wants (outputs, inputs).
TRANSPOSED = (".c_attn.weight", ".c_proj.weight", ".c_fc.weight")
ATTENTION_MASKS = (".attn.bias", ".attn.masked_bias")


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_block_count(config["n_layer"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, end_token: int) -> None:
    ids: dict[str, int] = json.loads((folder / "vocab.json").read_text("utf-8"))
    tokens = sorted(ids, key=ids.__getitem__)
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    kinds[end_token] = gguf.TokenType.CONTROL
    merges = (folder / "merges.txt").read_text("utf-8").split("\n")[1:]  # the first line is a version
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([merge for merge in merges if merge])
    writer.add_bos_token_id(end_token)
    writer.add_eos_token_id(end_token)


def add_weights(writer: gguf.GGUFWriter, folder: Path, layers: int) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, layers)
    for name, values in load_file(folder / "model.safetensors").items():
        if name.endswith(ATTENTION_MASKS):
            continue
        stored_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if stored_name is None:
            raise ValueError(f"{name} is not a tensor of GPT-2")
        values = np.ascontiguousarray(values.T if name.endswith(TRANSPOSED) else values, np.float32)
        if values.ndim == 2 and stored_name != "position_embd.weight":
            writer.add_tensor(stored_name, gguf.quantize(values, MATRIX_TYPE), raw_dtype=MATRIX_TYPE)
        else:
            writer.add_tensor(stored_name, values)


def convert(folder: Path, output: Path) -> None:
    config = json.loads((folder / "config.json").read_text("utf-8"))
    if config.get("model_type") != "gpt2":
        raise ValueError(f"{folder} holds no GPT-2 model")
    writer = gguf.GGUFWriter(output, "gpt2")
    writer.add_name(folder.name)
    add_shape(writer, config)
    add_tokenizer(writer, folder, config["eos_token_id"])
    add_weights(writer, folder, config["n_layer"])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    try:
        convert(arguments.folder, arguments.output)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
