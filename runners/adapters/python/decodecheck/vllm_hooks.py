"""The vLLM plugin, and its hooks in the scheduler. vllm_client.py and vllm_worker.py have the others."""

from __future__ import annotations

from collections import Counter
from typing import Any

from . import vllm_client, vllm_worker
from .serving import Engine, Spool, watch

ENGINE = Engine("vLLM", package="vllm", run_on=("0.35.0",), dialect="vllm@0.35")


def install() -> None:
    scheduler = "vllm.v1.core.sched.scheduler:Scheduler"
    watch(f"{scheduler}.update_from_output", _on_batch_output)
    watch(f"{scheduler}._update_request_with_output", _on_kept_tokens)
    vllm_client.install()
    vllm_worker.install()


def _on_batch_output(spool: Spool, scheduler_output: Any) -> None:
    vllm_worker.count_turns(spool.state.setdefault("scheduler turns", Counter()), scheduler_output)
    waiting = spool.state.setdefault("preempted", set())
    waiting.difference_update(scheduler_output.finished_req_ids)
    for request in scheduler_output.preempted_req_ids or ():
        waiting.add(request)
        spool.preempt(request, "recompute")
    for request in waiting.intersection(scheduler_output.num_scheduled_tokens):
        waiting.remove(request)
        spool.resume(request, "recompute")


def _on_kept_tokens(spool: Spool, request: Any) -> None:
    spool.commit(request.request_id, spool.state["scheduler turns"][request.request_id])
