"""A decode loop with the names and the order of vLLM's, so that the vLLM adapter's own hooks can watch it."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from decodecheck import vllm_digests, vllm_hooks, vllm_worker
from decodecheck.serving import Engine, Spool, watch

_TORCH = torch.__version__.partition("+")[0]
ENGINE = Engine("a stand-in for vLLM", package="torch", run_on=(_TORCH,), dialect="vllm@0.35")
HISTORY = 1024  # distinct ids in each prompt


class Plain:
    """Scheduler, worker and sampler in one. Every request runs for as many steps as it is given."""

    rejection_sampler = None
    marks: list[Any]  # the events around the forward and around the draw, which the caller sets for each step

    def __init__(self, forward: Any, params: dict[str, float], steps: int) -> None:
        self.max_num_reqs, self.vocab_size = forward.logits.shape
        self.device, self.worker = forward.logits.device, SimpleNamespace(model_runner=self)
        self.names = [f"cmpl-{index:032x}" for index in range(self.max_num_reqs)]
        random = np.random.default_rng(1)
        self.prompts = [random.choice(self.vocab_size, HISTORY, replace=False).tolist() for _ in self.names]
        self.history = torch.tensor([[*prompt, *[0] * steps] for prompt in self.prompts], device=self.device)
        self.req_states = SimpleNamespace(req_id_to_index={name: i for i, name in enumerate(self.names)})
        self._forward, self._params, self._length = forward, params, HISTORY
        self._penalty = torch.tensor([params["repetition_penalty"]], device=self.device)
        slots = np.arange(self.max_num_reqs, dtype=np.int32)
        self._ones = torch.ones(len(slots), dtype=torch.int32, device=self.device)
        self.input_batch = SimpleNamespace(
            req_ids=self.names,
            idx_mapping_np=slots,
            expanded_idx_mapping=torch.from_numpy(slots).to(self.device),
            num_draft_tokens=0,
        )
        outputs = [SimpleNamespace(request_id=name, new_token_ids=[0]) for name in self.names]
        self._told, self._scheduled = {0: SimpleNamespace(outputs=outputs)}, dict.fromkeys(self.names, 1)

    def schedule(self) -> Any:
        new = []
        if self._length == HISTORY:
            params = SimpleNamespace(**self._params, logit_bias=None, logprobs=None)
            for name, prompt in zip(self.names, self.prompts, strict=True):
                new.append(SimpleNamespace(req_id=name, prefill_token_ids=prompt, sampling_params=params))
        return SimpleNamespace(
            scheduled_new_reqs=new,
            num_scheduled_tokens=self._scheduled,
            finished_req_ids=(),
            preempted_req_ids=(),
        )

    def execute_model(self, scheduler_output: Any) -> None:
        self._forward.tokens.copy_(self.history[:, self._length - 1])
        self.marks[0].record()
        self._forward.graph.replay()
        self.marks[1].record()

    def sample(self, input_batch: Any) -> tuple[Any, Any, None]:
        forward = self._forward
        logits = self.apply_sampling_params(forward.logits, input_batch.expanded_idx_mapping, forward.tokens)
        self.marks[2].record()
        if self._params["temperature"] == 0:
            tokens = logits.argmax(1, keepdim=True)
        else:
            shares, ids = logits.softmax(1).sort(1, descending=True)
            shares.masked_fill_(shares.cumsum(1) - shares >= self._params["top_p"], 0)
            tokens = ids.gather(1, (shares / torch.empty_like(shares).exponential_()).argmax(1, keepdim=True))
        self.marks[3].record()
        self.history[:, self._length] = tokens[:, 0]
        self._length += 1
        return SimpleNamespace(sampled_token_ids=tokens), self._ones, None

    def apply_sampling_params(self, logits: Any, expanded_idx_mapping: Any, input_ids: Any) -> Any:
        logits, seen = logits.float(), self.history[:, : self._length]
        values = logits.gather(1, seen)
        logits.scatter_(1, seen, torch.where(values > 0, values / self._penalty, values * self._penalty))
        self.apply_temperature(logits)
        return logits

    def apply_temperature(self, logits: Any) -> None:
        if self._params["temperature"] > 0:
            logits /= self._params["temperature"]

    def update_from_output(self, scheduler_output: Any) -> Any:
        return self._told


class Watched(Plain):
    """`install` puts the hooks on this class alone."""

    def begin(self, spool: Spool) -> None:
        """What the adapter does at vLLM's first batch, and in its front end."""
        spool.state.update(runner=id(self), digests=vllm_digests.Worker(spool, self, takes_rows=True))
        spool.model(self.vocab_size)
        limit = self.history.shape[1] - HISTORY
        for name, prompt in zip(self.names, self.prompts, strict=True):
            spool.request(name, prompt, {**self._params, "max_tokens": limit, "stop_tokens": []})

    def end(self, spool: Spool) -> None:
        for name, output in zip(self.names, self.history[:, HISTORY:].tolist(), strict=True):
            spool.finish(name, output)


def install() -> None:
    watch(f"{__name__}:Watched.execute_model", vllm_worker.on_batch)
    watch(f"{__name__}:Watched.sample", vllm_digests.on_sample)
    watch(f"{__name__}:Watched.apply_sampling_params", vllm_digests.on_processing)
    watch(f"{__name__}:Watched.apply_temperature", vllm_digests.on_temperature)
    watch(f"{__name__}:Watched.update_from_output", vllm_hooks.on_batch_output)
