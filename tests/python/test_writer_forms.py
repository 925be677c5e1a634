"""Trees, blocks, differences, steps in parts, and whose rows a trace reads."""

import struct
import subprocess
import sys

import numpy as np
import pytest
from conftest import checks_of, events
from decodecheck import CaptureError, Digests, TraceWriter, assert_passes, check

ROWS = np.array([[0, 9, 0], [0, 0, 9], [9, 0, 0]], np.float32)
TREE = {"drafts": [0, 1], "parents": np.array([-1, -1]), "raw": ROWS}
BLOCK = {"drafts": [1, 2], "verify": "block", "q": "one-hot", "raw": ROWS}


def write(path, tokens, requires=("trees", "block"), **fields):
    with TraceWriter(path, 3, requires=requires) as writer:
        writer.request("a", [0])
        writer.step("a", tokens, **fields)


def test_a_tree_and_a_block_reach_the_oracle(trace):
    write(trace, [1, 0], **TREE)
    assert assert_passes(trace).rows == 3
    write(trace, [1], **TREE)
    assert checks_of(check(trace)) == {"bonus"}
    write(trace, [1, 2, 0], **BLOCK, u_accept=[0.5, 0.5])
    assert assert_passes(trace).rows == 3
    assert events(trace, "step")[0]["verify"] == "block"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({**TREE, "requires": ["block"]}, "trees"),
        ({**TREE, "requires": ["tree"]}, "trees"),
        ({**TREE, "parents": [1, 0]}, "earlier draft"),
        ({**TREE, "parents": [-1]}, "one for each"),
        ({**TREE, "drafts": [1, 1]}, "siblings"),
        ({**TREE, "q": "one-hot"}, "neither q"),
        ({**TREE, "raw": ROWS[:2]}, "at least 3"),
        ({**BLOCK, "requires": "trees"}, "requires"),
        ({**BLOCK, "verify": "blocks"}, "block"),
        ({**BLOCK, "q": None}, "needs q"),
        ({**BLOCK, "u_accept": [0.5]}, "all 2 drafts"),
    ],
)
def test_a_misshapen_round_is_refused_at_the_call(trace, fields, cause):
    with pytest.raises(ValueError, match=cause):
        write(trace, [1, 0], **fields)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(("stray", "stored", "verdict"), [(0, 1, "pass"), (1, 2, "fail"), (60, None, "fail")])
def test_differences_keep_every_changed_bit(trace, dtype, stray, stored, verdict):
    raw = np.arange(64, dtype=dtype)
    penalized = raw.copy()
    penalized[62] /= 2
    penalized[:stray] -= 1
    with TraceWriter(trace, 64, differences=True) as writer:
        writer.request("a", [62], {"repetition_penalty": 2})
        writer.step("a", [63], raw=raw, penalized=penalized)
    assert events(trace, "step")[0]["penalized"].get("differences") == stored
    assert check(trace).verdict == verdict


def test_a_step_in_parts_copies_each_row_when_it_is_handed_over(trace):
    with TraceWriter(trace, 3) as writer:
        writer.request("a", [0], {"logit_bias": {2: -20}})
        writer.begin().rows("raw", ROWS)
        pending = writer.begin()
        for logits in ROWS[:2].copy():
            pending.rows("raw", logits)
            logits[2] -= 20
            pending.rows("penalized", logits)
        pending.commit("a", [1, 0], drafts=[1])
        with pytest.raises(CaptureError, match="committed"):
            pending.commit("a", [1, 0], drafts=[1])
    assert assert_passes(trace).rows == 2


def test_a_trace_reads_only_the_rows_of_its_own_run(trace):
    write(trace, [1], raw=ROWS[0])
    old = trace.rename(trace.with_name("old.jsonl"))
    rows = trace.with_name(trace.name + ".rows").rename(trace.with_name("old.jsonl.rows"))
    write(trace, [2], raw=ROWS[1])
    assert assert_passes(old).rows == 1
    rows.unlink()
    assert check(old).verdict == "error"
    assert "rows of another run" in check(old).error


FORKS = """
import atexit, os, sys
from decodecheck import CaptureError, TraceWriter
with TraceWriter(sys.argv[1], 2) as writer:
    atexit.register(writer.close)
    writer.request("a", [0])
    if os.fork() == 0:
        for call in (lambda: writer.step("a", [0], raw=[1, 0]), lambda: writer.finish("a"), writer.begin):
            try:
                call()
            except CaptureError as error:
                print(error)
    else:
        os.wait()
        writer.step("a", [1], raw=[0, 1])
"""


def test_a_child_is_refused_and_its_exit_leaves_the_files_alone(trace):
    run = subprocess.run([sys.executable, "-c", FORKS, trace], capture_output=True, text=True, check=True)
    assert run.stdout.count("before a fork") == 3
    assert assert_passes(trace).rows == 1


@pytest.mark.parametrize(("kept", "reasons"), [([0, 1], []), ([0], ["top_k-keeps-too-few"])])
def test_a_kept_set_is_judged(trace, kept, reasons):
    with TraceWriter(trace, 4) as writer:
        writer.request("a", [3], {"temperature": 1, "top_k": 2})
        writer.step("a", [0], raw=[3, 2, 1, 0], kept=[np.array(kept)])
    verdict = check(trace)
    assert verdict["coverage"]["kept_sets"] == 1
    assert [finding.reason for finding in verdict.findings] == reasons


def digest_of_one_token(token, logit):
    """For a greedy row in which nothing was penalized."""
    return struct.pack("<IfffifII", 1, logit, 0, 0, token, float("nan"), 0, 0) + struct.pack(
        "<Iff", token, logit, logit
    )


def test_digests_stand_in_place_of_rows_or_beside_them(tmp_path):
    trace, digests = tmp_path / "run.jsonl", Digests(digest_of_one_token(1, 2), 1, "f32", "f32")
    with TraceWriter(trace, 3, requires=["digests"]) as writer:
        writer.request("a", [0])
        writer.step("a", [1], digests=digests)
        writer.step("a", [1], digests=digests, raw=[0, 2, 1], penalized=[0, 2, 1])
        writer.step("a", [2], captured=False, dropped=True)
        for fields, problem in [
            ({"raw": [0, 2, 1]}, "an audit needs both"),
            ({"captured": False}, "takes no rows"),
            ({"dropped": True}, "needs captured=False"),
            ({"digests": Digests(digests.data[:-1], 1, "f32", "f32")}, "43 bytes are not"),
            ({"digests": Digests(digests.data * 2, 2, "f32", "f32")}, "digests has 2 rows"),
        ]:
            with pytest.raises(ValueError, match=problem):
                writer.step("a", [1], **{"digests": digests, **fields})
    verdict = assert_passes(trace)
    assert verdict.rows == 2 and "rows-dropped" in [gap.reason for gap in verdict.gaps]
    with TraceWriter(trace, 3) as writer, pytest.raises(ValueError, match=r'requires=\["digests"\]'):
        writer.step("a", [1], digests=digests)
