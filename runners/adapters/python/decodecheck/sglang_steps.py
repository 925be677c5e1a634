"""The scheduler's side of SGLang: each forward's rows and picks, and which of them the scheduler keeps.

A step is held under the number of its forward until the scheduler adds its tokens to the output. That never
happens to the pick of a prompt's middle chunk, nor under overlap to the step that is in flight when its
request finishes or is retracted.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .digests import digests_wanted, whole_rows_note, why_no_digests
from .rows import Rows
from .serving import CaptureError, Spool, UnsupportedSetting, pick_rows, take_rows
from .sglang_clients import Names
from .sglang_trees import Tree, read_tree

Observer = Generator[None, Any, None]


@dataclass
class _Request:
    name: str
    limit_lowered: bool  # the scheduler has room for fewer tokens than the client allows
    length: int = 0  # of the output, at the last commit
    retracted: bool = False
    # By forward: the tokens and the rest, or None for a step that the digester's thread writes.
    held: dict[int, tuple[list[int], dict[str, Any]] | None] = field(default_factory=dict)


@dataclass
class _Forward:
    """The batch that is running. Rows are None on the ranks that leave them to the first."""

    batch: Any
    requests: list[Any]
    height: int = 0  # how many rows the sampler is to get; 0 until it begins
    raw: Rows | None = None
    penalized: Rows | None = None
    mask: Any = None
    digested: bool = False


@dataclass
class _Scheduler:
    vocab: int
    writes_rows: bool
    samples: bool  # False on the earlier ranks of a pipeline
    digesting: Any  # a sglang_digests.Digesting, or None for whole rows
    names: Names = field(default_factory=Names)
    requests: WeakKeyDictionary[Any, _Request] = field(default_factory=WeakKeyDictionary)
    forward: _Forward | None = None
    settling: int = 0  # the forward whose result is being handed to its requests


def _scheduler(spool: Spool) -> _Scheduler:
    if "scheduler" not in spool.state:
        raise CaptureError("SGLang decoded a request whose admission no hook saw")
    scheduler: _Scheduler = spool.state["scheduler"]
    return scheduler


def admit(spool: Spool, self: Any, req: Any) -> Observer:
    from sglang.srt.runtime_context import get_parallel

    if "scheduler" not in spool.state:
        _refuse_settings()
        ranks = get_parallel()
        is_first = ranks.attn_tp_rank == 0 and ranks.attn_cp_rank == 0
        samples = self.pp_group.is_last_rank
        digesting = _digesting(spool, self, takes_rows=is_first) if samples and digests_wanted() else None
        spool.state["scheduler"] = _Scheduler(self.model_config.vocab_size, is_first, samples, digesting)
    scheduler, limit = _scheduler(spool), req.sampling_params.max_new_tokens
    yield
    if req not in scheduler.requests:
        lowered = req.sampling_params.max_new_tokens != limit
        scheduler.requests[req] = _Request(scheduler.names.new(req.rid), lowered)


def _digesting(spool: Spool, scheduler: Any, *, takes_rows: bool) -> Any:
    from sglang.srt.runtime_context import get_spec

    reason = why_no_digests(scheduler.req_to_token_pool.req_to_token.device)
    if get_spec().speculative_algorithm:
        reason = "the adapter reads SGLang's drafts on the host"
    if reason:
        spool.note(whole_rows_note(reason))
        return None
    from .sglang_digests import Digesting  # it needs Triton

    return Digesting(spool, scheduler, takes_rows=takes_rows)


def _refuse_settings() -> None:
    from sglang.srt.runtime_context import get_disagg, get_spec
    from sglang.srt.speculative.spec_utils import SIMULATE_ACC_LEN

    spec = get_spec()
    if min(spec.speculative_accept_threshold_single, spec.speculative_accept_threshold_acc) < 1:
        raise UnsupportedSetting("an accept threshold below 1", "it changes the distribution on purpose")
    if SIMULATE_ACC_LEN > 0:
        raise UnsupportedSetting("SGLANG_SIMULATE_ACC_LEN", "it accepts drafts without verifying them")
    if get_disagg().disaggregation_mode != "null":
        raise UnsupportedSetting("--disaggregation-mode", "it spreads a request over two servers")


def launch(spool: Spool, batch: Any) -> Observer:
    if "scheduler" not in spool.state:  # an idle rank, which runs only to take part in collectives
        return
    scheduler = _scheduler(spool)
    scheduler.forward = _Forward(batch, list(batch.reqs))
    yield
    scheduler.forward = None


def _running(spool: Spool) -> _Forward | None:
    """None while the engine warms its kernels up, or runs an empty batch."""
    forward = _scheduler(spool).forward if "scheduler" in spool.state else None
    return forward if forward and forward.requests else None


def _take(spool: Spool, forward: _Forward, logits: Any) -> Rows | None:
    return take_rows(logits[: forward.height]) if _has_rows(_scheduler(spool), forward, logits) else None


def _has_rows(scheduler: _Scheduler, forward: _Forward, logits: Any) -> bool:
    """False if another rank writes the rows, or if this one holds only its shard of them."""
    whole = logits is not None and len(logits) >= forward.height and logits.shape[1] >= scheduler.vocab
    return scheduler.writes_rows and whole


def rewrite(spool: Spool, logits: Any) -> Observer:
    """The penalties, the grammar and the bias, which work in place."""
    forward = _running(spool)
    if forward and forward.digested:
        if _has_rows(_scheduler(spool), forward, logits):
            _scheduler(spool).digesting.before_rewrite(logits[: forward.height])
            yield
            _scheduler(spool).digesting.after_rewrite(logits[: forward.height])
    elif forward and forward.height:
        forward.raw = forward.raw or _take(spool, forward, logits)  # a shard has been gathered by now
        yield
        forward.penalized = _take(spool, forward, logits)


def mask(spool: Spool, self: Any) -> None:
    forward = _running(spool)
    if forward and (forward.raw or forward.digested):
        forward.mask = self.vocab_mask.cpu().numpy().copy()
        if forward.mask.dtype == bool:  # outlines marks the banned tokens, one to a byte
            allowed = np.pad(~forward.mask, [(0, 0), (0, -forward.mask.shape[1] % 32)])
            forward.mask = np.packbits(allowed, axis=1, bitorder="little").view("<i4")


def _hold(
    spool: Spool, forward: _Forward, req: Any, tokens: list[int], rows: Sequence[int], **step: Any
) -> None:
    scheduler = _scheduler(spool)
    if not scheduler.writes_rows:
        step = {}
    elif forward.raw is None:
        step = {"captured": False, "drafts": step.get("drafts"), "parents": step.get("parents")}
    else:
        step["raw"] = pick_rows(forward.raw, rows)
        step["penalized"] = pick_rows(forward.penalized or forward.raw, rows)
        if req.grammar is not None and forward.mask is not None:
            step["mask"] = forward.mask[list(rows)]
    scheduler.requests[req].held[forward.batch.forward_iter] = (tokens, step)


def sample(spool: Spool, self: Any, logits_output: Any, forward_batch: Any) -> Observer:
    """A prefill or a plain decode: one row for each request."""
    forward = _running(spool)
    if forward is None:
        return
    if self.watermark is not None:
        raise UnsupportedSetting("a watermark", "it changes the distribution on purpose")
    forward.height = len(forward.requests)
    scheduler, logits = _scheduler(spool), logits_output.next_token_logits
    was_fed = forward_batch.forward_mode.is_decode() and not forward_batch.input_ids_from_graph
    if scheduler.digesting and (_has_rows(scheduler, forward, logits) or not scheduler.writes_rows):
        yield from _digest(scheduler, forward, forward_batch, was_fed=was_fed)
        return
    forward.raw = _take(spool, forward, logits)
    anchors = forward_batch.input_ids.tolist() if was_fed else [None] * forward.height
    tokens = (yield).tolist()
    for row, req in enumerate(forward.requests):
        _hold(spool, forward, req, [tokens[row]], [row], anchor=anchors[row])


def _digest(scheduler: _Scheduler, forward: _Forward, forward_batch: Any, *, was_fed: bool) -> Observer:
    forward.digested, number = True, forward.batch.forward_iter
    fed = forward_batch.input_ids if was_fed else None
    scheduler.digesting.begin(forward.requests, forward_batch.req_pool_indices, fed)
    tokens = yield
    requests = [scheduler.requests[req] for req in forward.requests]
    for request in requests:
        request.held[number] = None
    names = [request.name for request in requests]
    scheduler.digesting.end(forward.requests, names, _digest_key(number), tokens, forward.mask)


def _digest_key(forward: int) -> int:
    """The other steps go by their place in the output, which is never negative."""
    return -1 - forward


def begin_verify(spool: Spool, self: Any, logits_output: Any) -> None:
    forward = _running(spool)
    if forward:
        forward.height = len(forward.requests) * self.rows.width
        forward.raw = _take(spool, forward, logits_output.next_token_logits)


def end_verify(spool: Spool, self: Any) -> Observer:
    """A speculative round: `width` rows for each request, the anchor's and one for each draft."""
    forward = _running(spool)
    if forward is None:
        return
    accept = yield
    width, candidates = self.rows.width, self.rows.draft_tokens.tolist()
    counts, picks, paths = (
        part.tolist() for part in (accept.accept_lens, accept.accept_tokens(), accept.accept_rows())
    )
    trimmed = getattr(accept, "cap_trim_lens", None)  # a block's planned length may end a round early
    for i, req in enumerate(forward.requests):
        tree = _tree(self.rows, i, candidates[i], [row - i * width for row in paths[i][: counts[i]]])
        anchor, *drafts = (candidates[i][node] for node in tree.nodes)
        _hold(
            spool,
            forward,
            req,
            picks[i][: counts[i]],
            [i * width + node for node in tree.nodes],
            anchor=anchor,
            drafts=drafts,
            parents=tree.parents,
            cut=req.custom_logit_processor is not None or (trimmed is not None and bool(trimmed[i])),
            **({} if tree.parents else _proposal(self, i, len(drafts))),
        )


def _tree(rows: Any, index: int, tokens: list[int], walked: list[int]) -> Tree:
    if rows.is_block:
        return Tree(list(range(rows.width)), None)
    return read_tree(tokens, rows.next_child[index].tolist(), rows.next_sibling[index].tolist(), walked)


def _proposal(verify: Any, index: int, count: int) -> dict[str, Any]:
    """A chain's `q` and `verify`. The hooks cannot see the q of a block drafter, such as DFlash."""
    from sglang.srt.runtime_context import get_spec

    spec = get_spec()
    by_block = spec.speculative_use_block_verification
    if verify.rows.is_block:
        if by_block:
            raise UnsupportedSetting(
                f"block verification of {spec.speculative_algorithm}", "no hook sees the drafter's q"
            )
        return {}
    if verify.batch.sampling_info.facts.all_greedy:
        return {}
    if not spec.speculative_use_rejection_sampling:
        return {"q": "one-hot"}
    q = take_rows(verify.batch.spec_info.draft_probs[index, :count])
    return {"q": q, "verify": "block" if by_block else None}


def settle(spool: Spool, batch: Any) -> Observer:
    if "scheduler" in spool.state:
        scheduler = _scheduler(spool)
        outer, scheduler.settling = scheduler.settling, batch.forward_iter
        yield
        scheduler.settling = outer


def commit(spool: Spool, self: Any) -> None:
    """The scheduler calls this after it has added to a request's output, and before it tells the client."""
    scheduler = spool.state.get("scheduler")
    request = scheduler.requests.get(self) if scheduler else None
    if not (scheduler and request and scheduler.samples):
        return
    key, start = scheduler.settling, request.length
    # A pick that breaks the grammar aborts the request and never joins the output, but it must be judged.
    if len(self.output_ids) == start and not (self.grammar is not None and key in request.held):
        return
    request.length = len(self.output_ids)
    unsampled = (list(self.output_ids[start:]), {"captured": False})  # such as a diffusion model's tokens
    step = request.held.get(key, unsampled)
    request.held = {later: held for later, held in request.held.items() if later > key}
    if request.limit_lowered and request.length >= self.sampling_params.max_new_tokens:
        spool.cut(request.name)
    if request.retracted and scheduler.writes_rows:
        spool.resume(request.name, "recompute")
    request.retracted = False
    if step is not None:
        spool.step(request.name, start, step[0], **step[1])
    spool.commit(request.name, _digest_key(key) if step is None else start)


def retract(spool: Spool, self: Any) -> None:
    scheduler = _scheduler(spool)
    request = scheduler.requests[self]
    if self.input_embeds is not None:
        raise UnsupportedSetting("a retracted request with input_embeds", "its output starts again")
    request.retracted = True
    if scheduler.digesting:
        scheduler.digesting.retract(self)
    if scheduler.writes_rows and scheduler.samples:
        spool.preempt(request.name, "recompute")
