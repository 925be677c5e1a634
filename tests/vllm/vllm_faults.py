"""Deliberate faults of vLLM, and of its capture. Each is put in ahead of the adapter's hooks."""

import os


def _after(owner, name, change):
    original = getattr(owner, name)

    def changed(self, *args, **kwargs):
        result = original(self, *args, **kwargs)
        change(self, result)
        return result

    changed.__wrapped__ = original
    setattr(owner, name, changed)


def _at_start(fault):
    """A worker's modules may be imported only after its platform's."""
    from vllm.v1.worker.worker_base import WorkerWrapperBase

    _after(WorkerWrapperBase, "init_device", lambda wrapper, _: fault(wrapper))


def _no_penalties(_):
    from vllm.v1.worker.gpu.sample.penalties import PenaltiesState

    PenaltiesState.apply = lambda self, logits, context: logits


def _no_temperature(_):
    from vllm.v1.worker.gpu.sample import states

    states.apply_temperature = lambda *_: None


def _one_token_too_few(_):
    from vllm.v1.sample.ops import topk_topp_sampler as ops

    name = "apply_top_k_top_p_triton"
    name = name if hasattr(ops, name) else "apply_top_k_top_p_cpu"  # what a CPU runs from 0.36 on
    truncate = getattr(ops, name)
    setattr(ops, name, lambda logits, k, p, **more: truncate(logits, k - 1, p, **more))


def _second_rank_strays(wrapper):
    from vllm.v1.worker.gpu.sample.sampler import Sampler

    if wrapper.rpc_rank == 1:
        _after(Sampler, "__call__", lambda _, output: output.sampled_token_ids.fill_(5))


def _lose_a_setting_and_miscount():
    from vllm.entrypoints.openai.completion.protocol import CompletionRequest
    from vllm.entrypoints.openai.completion.serving import OpenAIServingCompletion

    def miscount(_, response):
        response.usage.completion_tokens += 1

    _after(
        CompletionRequest, "to_sampling_params", lambda _, params: setattr(params, "presence_penalty", 0.0)
    )
    _after(OpenAIServingCompletion, "request_output_to_completion_response", miscount)


def _fill_the_disk():
    from decodecheck import vllm_worker

    take_rows, calls = vllm_worker.take_rows, iter(range(6))

    def take_a_few(tensor):
        if next(calls, None) is None:
            raise OSError(28, os.strerror(28))
        return take_rows(tensor)

    vllm_worker.take_rows = take_a_few


_FAULTS = {
    "no-penalties": lambda: _at_start(_no_penalties),
    "no-temperature": lambda: _at_start(_no_temperature),
    "one-token-too-few": lambda: _at_start(_one_token_too_few),
    "second-rank-strays": lambda: _at_start(_second_rank_strays),
    "http-layer": _lose_a_setting_and_miscount,
    "full-disk": _fill_the_disk,
}


def put_in(name):
    if name:
        _FAULTS[name]()
