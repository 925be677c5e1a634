"""The hooks in vLLM's workers, which see each step's rows, drafts and tokens."""

from __future__ import annotations

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Generator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from . import vllm_kept
from .digests import digests_wanted, whole_rows_note, why_no_digests
from .rows import Rows
from .serving import Spool, UnsupportedSetting, pick_rows, take_rows, watch

_GPU = "vllm.v1.worker.gpu"
_SAMPLER_STAGES = (
    "model_runner:GPUModelRunner.sample",
    "structured_outputs:StructuredOutputsWorker.apply_grammar_bitmask",
    "sample.sampler:Sampler.apply_sampling_params",
    "sample.states:SamplingStates.apply_temperature",
)
_STOCK_PROCESSORS = ("LogitBiasState", "PenaltiesState", "BadWordsState")


@dataclass
class _Batch:
    """What one call of `sample` has shown so far, by the slot of each request."""

    raw: dict[int, Rows] = field(default_factory=dict)
    penalized: dict[int, Rows] = field(default_factory=dict)
    inputs: dict[int, list[int]] = field(default_factory=dict)  # the anchor, then the drafts
    masks: dict[str, Any] = field(default_factory=dict)  # by request
    kept: vllm_kept.KeptSets = field(default_factory=vllm_kept.KeptSets)
    before_temperature: Rows | None = None


def install() -> None:
    watch("vllm.v1.worker.worker_base:WorkerWrapperBase.execute_model", on_batch)


def count_turns(spool: Spool, counter: str, scheduler_output: Any) -> Counter[str]:
    """A step's key is how often its request has been scheduled.

    The scheduler and the workers go through the same batches in the same order, so each can count by itself.
    """
    if counter not in spool.state:
        spool.state[counter] = Counter()
    turns: Counter[str] = spool.state[counter]
    for request in scheduler_output.finished_req_ids:
        del turns[request]
    turns.update(scheduler_output.num_scheduled_tokens.keys())
    return turns


def on_batch(spool: Spool, self: Any, scheduler_output: Any) -> None:
    """The runner is hooked only now: each platform patches torch before it imports the runner."""
    runner = self.worker.model_runner
    if spool.state.get("runner") != id(runner):
        spool.state["runner"] = id(runner)
        refuse_unmodelled(runner)
        _hook_runner(spool, runner)
        processed = runner.model_config.logprobs_mode == "processed_logprobs"
        spool.model(runner.vocab_size, {"logprobs_from": "processed"} if processed else None)
    count_turns(spool, "worker turns", scheduler_output)
    if "digests" in spool.state:
        spool.state["digests"].arrivals += scheduler_output.scheduled_new_reqs


def _hook_runner(spool: Spool, runner: Any) -> None:
    spool.state.pop("digests", None)
    observers: tuple[Any, ...] = (_on_sample, _on_grammar, _on_processing, _on_temperature)
    if digests_wanted() and runner.sampler is not None and _suits_digests(spool, runner):
        from . import vllm_digests as digests  # it needs Triton

        spool.state["digests"] = digests.Worker(spool, runner, takes_rows=_is_first_rank())
        observers = (digests.on_sample, digests.on_grammar, digests.on_processing, digests.on_temperature)
        watch("vllm.v1.worker.worker_base:WorkerWrapperBase.shutdown", digests.on_shutdown)
    else:
        vllm_kept.install()
    for target, observer in zip(_SAMPLER_STAGES, observers, strict=True):
        watch(f"{_GPU}.{target}", observer)


def _suits_digests(spool: Spool, runner: Any) -> bool:
    reason = why_no_digests(runner.device)
    if getattr(runner.rejection_sampler, "use_block_verification", False):
        reason = "block verification is judged with q"
    if runner.batch_sharder is not None:
        reason = "batch-sharded sampling moves requests between ranks"
    if reason:
        spool.note(whole_rows_note(reason))
    return reason is None


def _is_first_rank() -> bool:
    return bool(sys.modules["vllm.distributed"].get_tp_group().rank_in_group == 0)


def refuse_unmodelled(runner: Any) -> None:
    if os.environ.get("VLLM_USE_RUST_FRONTEND") == "1":
        raise UnsupportedSetting(
            "vLLM's Rust front end", "no hook sees its requests; set VLLM_USE_RUST_FRONTEND=0"
        )
    modules = [kind.__module__ for kind in type(runner).__mro__]
    if "vllm.v1.worker.gpu_model_runner" in modules:
        raise UnsupportedSetting(
            "vLLM's V1 model runner", "set VLLM_USE_V2_MODEL_RUNNER=1, or upgrade to 0.34"
        )
    if f"{_GPU}.model_runner" not in modules or type(runner).__name__.startswith("Standalone"):
        raise UnsupportedSetting(type(runner).__name__, "it samples in a way of its own")
    if runner.sampler is None:  # an earlier stage of a pipeline, or a pooling model
        return
    for part in filter(None, (runner.sampler, runner.rejection_sampler)):
        if type(part).__name__ not in ("Sampler", "RejectionSampler"):
            raise UnsupportedSetting(
                type(part).__name__, "a watermark or a model's own sampler has other rules"
            )
    for processor in getattr(runner.sampler, "logits_processors", ()):
        if type(processor).__name__ not in _STOCK_PROCESSORS:
            raise UnsupportedSetting(
                f"the logits processor {type(processor).__name__}", "its rule is unknown"
            )
    method = getattr(runner.speculative_config, "rejection_sample_method", None)
    if method in ("synthetic", "fly"):
        raise UnsupportedSetting(f"{method} verification", "it does not keep the target's distribution")


def _on_sample(spool: Spool, self: Any, input_batch: Any) -> Generator[None, Any, None]:
    turns = spool.state.get("worker turns", {})
    if "digests" in spool.state or not any(request in turns for request in input_batch.req_ids):  # a warm-up
        return
    batch = _Batch()
    if self.batch_sharder is not None or _is_first_rank():
        spool.state["batch"] = batch  # the other ranks hold the same rows, and give only their tokens
        spool.state["kept"] = batch.kept
    output, counts, _ = yield
    spool.state.pop("batch", None)
    spool.state.pop("kept", None)
    places = zip(input_batch.req_ids, input_batch.idx_mapping_np.tolist(), strict=True)
    picks = zip(output.sampled_token_ids.tolist(), counts.tolist(), strict=False)
    for (request, slot), (tokens, count) in zip(places, picks, strict=False):
        if count > 0:  # a chunk in the middle of a prompt has a row, but picks nothing
            evidence = _evidence(self, batch, request, slot) if slot in batch.inputs else {}
            spool.step(request, turns[request], tokens[:count], **evidence)


def _on_grammar(
    spool: Spool, self: Any, logits: Any, input_batch: Any, grammar_req_ids: Any, grammar_bitmask: Any
) -> None:
    """The mask is applied in place, so the raw rows are taken ahead of it."""
    batch = spool.state.get("batch")
    if batch is None:
        return
    rows = take_rows(logits)
    for slot, indices in _rows_by_slot(input_batch.expanded_idx_mapping).items():
        batch.raw[slot] = pick_rows(rows, indices)
    for index, request in enumerate(grammar_req_ids):
        batch.masks[request] = grammar_bitmask[
            index * self.mask_stride : (index + 1) * self.mask_stride
        ].copy()


def _on_processing(
    spool: Spool, logits: Any, expanded_idx_mapping: Any, input_ids: Any
) -> Generator[None, Any, None]:
    """A large batch comes through here in several parts, each of whole requests."""
    batch = spool.state.get("batch")
    if batch is None:
        return
    raw, inputs, slots = take_rows(logits), input_ids.tolist(), _rows_by_slot(expanded_idx_mapping)
    batch.before_temperature = None
    processed = yield
    penalized = batch.before_temperature
    if penalized is None and processed is logits:  # vLLM found nothing to apply, and picks from these rows
        penalized = raw
    for slot, indices in slots.items():
        batch.inputs[slot] = [inputs[index] for index in indices]
        batch.raw.setdefault(slot, pick_rows(raw, indices))
        if penalized is not None:
            batch.penalized[slot] = pick_rows(penalized, indices)


def _on_temperature(spool: Spool, logits: Any) -> None:
    if "batch" in spool.state:
        spool.state["batch"].before_temperature = take_rows(logits)


def _rows_by_slot(expanded_idx_mapping: Any) -> dict[int, list[int]]:
    rows = defaultdict(list)
    for row, slot in enumerate(expanded_idx_mapping.tolist()):
        rows[slot].append(row)
    return rows


def _evidence(runner: Any, batch: _Batch, request: str, slot: int) -> dict[str, Any]:
    anchor, *padded = batch.inputs[slot]
    drafts = list(takewhile(lambda token: token >= 0, padded))  # verification ends at a placeholder
    rows = range(len(drafts) + 1)
    evidence = {"anchor": anchor, "drafts": drafts, "raw": pick_rows(batch.raw[slot], rows)}
    if slot in batch.penalized:
        evidence["penalized"] = pick_rows(batch.penalized[slot], rows)
    evidence.update(batch.kept.fields(slot, len(rows)))
    if request in batch.masks:
        evidence["mask"] = batch.masks[request][: len(rows)]
    temperature = float(runner.sampler.sampling_states.temperature.np[slot])
    if drafts and temperature > 0:
        evidence["q"] = _draft_law(runner, slot, len(drafts), temperature)
        evidence["verify"] = "block" if runner.rejection_sampler.use_block_verification else None
    return evidence


def _draft_law(runner: Any, slot: int, count: int, temperature: float) -> Rows | str:
    """vLLM keeps the drafter's logits from before the temperature, or none if the drafter does not sample."""
    torch, cache = sys.modules["torch"], runner.speculator.draft_logits
    if cache is None:
        return "one-hot"
    if isinstance(cache, torch.Tensor):  # as older releases keep them
        logits = cache[slot]
    else:
        logits = cache.values[slot if cache.row_mapping is None else int(cache.row_mapping[slot])]
    law = torch.softmax(logits[:count].double() / temperature, dim=-1).float()
    return take_rows(torch.nn.functional.pad(law, (0, max(0, runner.vocab_size - law.shape[-1]))))
