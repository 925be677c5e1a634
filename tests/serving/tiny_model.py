"""usage: tiny_model.py FOLDER

Writes FOLDER/target, a random Llama with 48 tokens, and FOLDER/draft, which often agrees with it. Both are
small enough for Triton's interpreter, and can spell JSON.
"""

import string
import sys
from pathlib import Path

END = 1
TOKENS = ["<s>", "</s>", *string.ascii_lowercase, *string.digits, *'{}[]":,.-', "Ġ"]  # the last is a space
CHAT = "{% for message in messages %}{{ message.content }}.{% endfor %}"


def write(folder):
    import tokenizers
    import torch
    import transformers

    spelling = tokenizers.Tokenizer(tokenizers.models.BPE({token: i for i, token in enumerate(TOKENS)}, []))
    spelling.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    spelling.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=spelling, bos_token=TOKENS[0], eos_token=TOKENS[END], chat_template=CHAT
    )
    config = transformers.LlamaConfig(
        vocab_size=len(TOKENS),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=512,
        bos_token_id=0,
        eos_token_id=END,
        initializer_range=0.03,
    )
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config).requires_grad_(False)
    head = model.lm_head.weight
    head.normal_(std=0.24)  # logits a few units apart, so that a penalty changes picks
    head[END] /= 4  # and few requests end early
    for name in ("target", "draft"):
        model.save_pretrained(Path(folder, name))
        tokenizer.save_pretrained(Path(folder, name))
        head += 0.08 * torch.randn_like(head)


if __name__ == "__main__":
    write(sys.argv[1])
