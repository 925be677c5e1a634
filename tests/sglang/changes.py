"""What a test changes in SGLang before it starts an engine: other code paths, and deliberate faults."""

import os

import msgspec
import torch
from sglang.kernels.ops.speculative import target_only_sampling
from sglang.srt.layers import sampler
from sglang.srt.managers import scheduler, tokenizer_manager
from sglang.srt.runtime_context import get_context, get_parallel
from sglang.srt.sampling import penalties
from sglang.srt.speculative import eagle_utils


def retraction():
    """What SGLANG_TEST_RETRACT does, which was read before this process was forked."""
    scheduler.TEST_RETRACT, scheduler.TEST_RETRACT_INTERVAL = True, 7


def two_ranks():
    """SGLang otherwise wants a NUMA node for each rank."""
    os.environ["SGLANG_CPU_OMP_THREADS_BIND"] = "0|0"


def sampled_verification():
    """Verifies sampled requests as SGLang does on a GPU, with its own Triton kernel."""
    eagle_utils._verify_uses_greedy = lambda is_all_greedy, **_: is_all_greedy
    eagle_utils.tree_speculative_sampling_target_only = (
        target_only_sampling.tree_speculative_sampling_target_only_triton
    )
    eagle_utils.top_k_renorm_prob = lambda probs, k: _keep(probs, torch.ones_like(probs), k)
    eagle_utils.top_p_renorm_prob = lambda probs, p: _keep(probs, probs, p)


def _keep(probs, weights, limits):
    """Keeps a token if likelier ones weigh less than the limit. SGLang's own kernels demand a GPU."""
    ahead = ((probs[:, None, :] > probs[:, :, None]) * weights[:, None, :]).sum(-1)
    kept = probs * (ahead < limits[:, None])
    return kept / kept.sum(-1, keepdim=True)


def block_verification():
    """SGLang refuses the option without a GPU, though its kernel is in Triton. This sets it afterwards."""
    start = scheduler.Scheduler.__init__

    def with_option(*args, **kwargs):
        get_context().override("test", speculative_use_block_verification=True)
        start(*args, **kwargs)

    scheduler.Scheduler.__init__ = with_option


def drafts_not_counted():
    apply = penalties.PenaltyRows.apply_verify

    def without_drafts(self, logits, rows):
        apply(
            self, logits, msgspec.structs.replace(rows, draft_tokens=torch.full_like(rows.draft_tokens, -1))
        )

    penalties.PenaltyRows.apply_verify = without_drafts


def temperature_halved():
    softmax = sampler.sampler_softmax
    sampler.sampler_softmax = lambda logits, temperatures, **rest: softmax(logits, temperatures / 2, **rest)


def presence_lost_in_front_end():
    create = tokenizer_manager.TokenizerManager._create_tokenized_object

    def without_presence(*args, **kwargs):
        message = create(*args, **kwargs)
        message.sampling_params.presence_penalty = 0.0
        return message

    tokenizer_manager.TokenizerManager._create_tokenized_object = without_presence


def second_rank_picks_another_token():
    pick = sampler.sampler_argmax
    sampler.sampler_argmax = lambda logits: pick(-logits if get_parallel().tp_rank else logits)
