"""check_accept, and `seam` on a Python function."""

import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from decodecheck import check_accept, find_oracle

SUBJECTS = ROOT / "tests/python/accept_subjects.py"
subjects = runpy.run_path(str(SUBJECTS))


def test_the_ratio_rule_passes_and_a_fault_comes_with_an_arm_that_tells_them_apart():
    assert check_accept(subjects["ratio"])
    verdict = check_accept(subjects["corrects_from_p"])
    assert not verdict and verdict.method == "exact"
    arm = (
        verdict.report[verdict.report.index("def test_") :].split("\n\n")[0]
        + "\ntest_smallest_failing_round()"
    )
    exec(arm, {"np": np, "accept": subjects["ratio"]})
    with pytest.raises(AssertionError):
        exec(arm, {"np": np, "accept": subjects["corrects_from_p"]})


@pytest.mark.parametrize("name", ["sample_and_match", "block"])
def test_another_lossless_rule_passes_only_as_any(name):
    assert check_accept(subjects[name], rule="any")
    assert "use --rule any" in check_accept(subjects["sample_and_match"]).report


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("corrects_from_p", "does not follow row 0"),
        ("accepts_ties", "p = 0 is never"),
        ("bonus_follows_the_draft", "behind    ["),
    ],
)
def test_any_refuses_a_lossy_rule(name, words):
    verdict = check_accept(subjects[name], rule="any")
    assert not verdict and words in verdict.report


def drawing(function):
    rng = np.random.default_rng(3)
    return lambda drafts, q, p: function(drafts, q, p, rng.random(drafts.shape), rng.random(len(drafts)))


def test_a_function_that_draws_for_itself_is_judged_statistically():
    verdict = check_accept(drawing(subjects["block"]), rule="any", rounds=6000)
    assert verdict and verdict.method == "statistical"
    assert not check_accept(drawing(subjects["corrects_from_p"]), rule="any", rounds=6000)
    with pytest.raises(ValueError, match="too few rounds"):
        check_accept(drawing(subjects["ratio"]), rounds=3)


@pytest.mark.parametrize(("weight", "lossless"), [(None, True), (0.7, False)])
def test_the_speculative_sampling_of_transformers_is_lossless_unless_asked_to_be_lenient(weight, lossless):
    import torch
    from transformers.generation.utils import _speculative_sampling

    def accept(drafts, q, p):
        return _speculative_sampling(drafts[None], q.log()[None], len(drafts), p.log()[None], False, weight)[
            0
        ]

    torch.manual_seed(1)
    verdict = check_accept(accept, arrays="torch", batched=False, rounds=30000 if lossless else 2000)
    assert verdict.passed == lossless, verdict.report


def test_a_wrong_signature_or_shape_is_named():
    with pytest.raises(TypeError, match="needs 2 arguments"):
        check_accept(lambda drafts, q: drafts)
    with pytest.raises(ValueError, match="batched=False"):
        check_accept(lambda drafts, q, p: drafts)


@pytest.mark.parametrize(
    ("name", "status", "words"), [("ratio", 0, "PASS"), ("absent", 2, "no function 'absent'")]
)
def test_the_command_takes_a_function(name, status, words):
    environment = {
        **os.environ,
        "PYTHON": sys.executable,
        "PYTHONPATH": str(ROOT / "runners/adapters/python"),
    }
    command = [find_oracle(), "seam", f"{SUBJECTS}:{name}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == status and words in done.stdout + done.stderr
