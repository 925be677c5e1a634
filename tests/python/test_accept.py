"""check_accept, and `seam` on a Python function."""

import os
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from decodecheck import check_accept, find_oracle

SUBJECTS = ROOT / "tests/python/accept_subjects.py"
ENVIRONMENT = {**os.environ, "PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "runners/adapters/python")}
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
    command = [find_oracle(), "seam", f"{SUBJECTS}:{name}"]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == status and words in done.stdout + done.stderr


def test_mutate_prints_an_arm_for_a_python_function(tmp_path):
    """The weak arm never reaches the mutant, which raises on some of the small rounds."""
    (tmp_path / "loop.py").write_text(
        "import numpy as np\n"
        "def accept(drafts, q, p, u_accept, u_sample):\n"
        "    tokens = np.full((len(p), p.shape[1]), -1)\n"
        "    tokens[:, 0] = p[:, 0].argmax(-1)\n"
        "    unlikely = u_sample > 0.5\n"
        "    if unlikely.any():\n"
        "        tokens[unlikely, 0] = p[unlikely, 0, p.shape[2] - 1] > 0\n"
        "    return tokens\n"
    )
    head = "import numpy as np\nfrom loop import accept\n"
    (tmp_path / "arms.py").write_text(
        head + "assert accept(None, None, np.ones((1, 2, 2)), None, np.zeros(1))[0, 0] == 0\n"
    )
    (tmp_path / "other.py").write_text(f"import runpy\naccept = runpy.run_path({str(SUBJECTS)!r})['ratio']\n")

    def mutate(shim):
        options = ["--operator", "arithmetic", "--lines", "7", "--test", f"{sys.executable} arms.py"]
        command = [find_oracle(), "mutate", "loop.py", "--shim", shim, *options]
        return subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)

    done = mutate("loop.py:accept")
    assert done.returncode == 1 and "returned -1" in done.stdout, done.stdout + done.stderr
    arm = re.search(r"among the others:\n(def (\w+).*?tolist[^\n]*\n)", done.stdout, re.S)
    (tmp_path / "arms.py").write_text(f"{head}{arm[1]}{arm[2]}()\n")
    assert mutate("loop.py:accept").returncode == 0
    assert "reads no mutated file" in mutate("other.py:accept").stderr
