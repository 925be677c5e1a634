"""A batch of digests on its way through a spool, merged afterwards and read live."""

import time

import decodecheck
import numpy as np
import pytest
import torch
from decodecheck.digester import Digester
from decodecheck.serving import Engine, Spool
from decodecheck.serving.merge import merge
from decodecheck.serving.sequence import Sequencer, Tally
from decodecheck.serving.spool import BACKLOG_VARIABLE, read_rows
from decodecheck.serving.tail import Tail
from plain import DEVICE, ints

ENGINE = Engine("Mock", package="numpy", run_on=(np.__version__,), dialect="vllm")
VOCAB = 512


@pytest.fixture(scope="module")
def batch():
    """Request a has a draft and a placeholder, b is in the middle of its prompt, and c has a mask."""
    raw, batches = -torch.arange(VOCAB, device=DEVICE).float().repeat(5, 1), []
    penalized = raw.clone()
    penalized[4, :32] = -float("inf")
    with Digester(VOCAB, 3, DEVICE, audit_every=0) as digester:
        scan = digester.scan(raw, penalized, ints([2, 2, 2, 0, 1]), ints([0, 0, -1, 9, 32]), depth=3)
        digester.pick(scan, ints([0, 0, 7, 7, 32]), ints([1, 1, 0, 0, 1]), batches.append)
    return batches[0]


def record(folder, batch, written, committed):
    spool = Spool(str(folder), ENGINE)
    spool.model(VOCAB)
    spool.request("a", [0], {})
    spool.request("c", [32], {})
    own, masks = spool.sibling(), {"c": np.array([[0] + [-1] * 15])}
    for key in range(committed):
        spool.commit_all({"a": key, "c": key})
        if key < written:
            own.batch(batch, [2, 0, 1], ["a", "b", "c"], [key] * 3, masks=masks)
    spool.finish("a", [0, 0] * committed, cut=True)
    spool.close()


@pytest.mark.parametrize(("committed", "unfinished"), [(2, 1), (3, 2)], ids=["whole", "killed"])
def test_a_merge_takes_batches_apart_and_a_step_in_flight_at_a_kill_is_a_gap(
    batch, tmp_path, committed, unfinished
):
    record(tmp_path, batch, 2, committed)
    summary = merge(tmp_path, tmp_path / "run.jsonl")
    verdict = decodecheck.assert_passes(tmp_path / "run.jsonl")
    assert (summary.problems, summary.rows, verdict.rows) == ([], 6, 6)
    assert {gap.reason: gap.count for gap in verdict.gaps} == {"requests-unfinished": unfinished}


def test_a_live_spool_that_is_full_drops_a_batch_s_rows_and_keeps_its_tokens(batch, tmp_path, monkeypatch):
    monkeypatch.setenv(BACKLOG_VARIABLE, str(20 * len(batch.data)))
    record(tmp_path, batch, 22, 22)
    sequencer = Sequencer(Tally())
    for event in Tail(tmp_path).read(time.monotonic_ns())[0]:
        sequencer.take(event)
    steps = [event for event in sequencer.release() if event["type"] == "step" and event["request"] == "a"]
    assert [step["tokens"] for step in steps] == [[0, 0]] * 22
    assert read_rows(steps[0]) == next(iter(batch)).evidence([0, 1])
    assert (steps[-1]["rows"], steps[-1]["fields"]["dropped"], steps[-1]["fields"]["drafts"]) == (
        {},
        True,
        [0],
    )
