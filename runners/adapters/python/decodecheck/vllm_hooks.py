"""The vLLM plugin, and its hooks in the scheduler. vllm_client.py and vllm_worker.py have the others."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

from . import vllm_client, vllm_worker
from .serving import Engine, Spool, watch

ENGINE = Engine("vLLM", package="vllm", run_on=("0.35.0", "0.36.0"), dialect="vllm@0.35")


def install() -> None:
    watch("vllm.v1.core.sched.scheduler:Scheduler.update_from_output", on_batch_output)
    vllm_client.install()
    vllm_worker.install()


def on_batch_output(spool: Spool, scheduler_output: Any) -> Generator[None, Any, None]:
    turns = vllm_worker.count_turns(spool, "scheduler turns", scheduler_output)
    waiting = spool.state.setdefault("preempted", set())
    waiting.difference_update(scheduler_output.finished_req_ids)
    for request in scheduler_output.preempted_req_ids or ():
        waiting.add(request)
        spool.preempt(request, "recompute")
    for request in [request for request in waiting if request in scheduler_output.num_scheduled_tokens]:
        waiting.remove(request)
        spool.resume(request, "recompute")
    by_client = yield
    kept = [
        output.request_id for told in by_client.values() for output in told.outputs if output.new_token_ids
    ]
    if kept:
        spool.commit_all({request: turns[request] for request in kept})
