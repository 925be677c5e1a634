"""PyTorch and MLX meeting at the C seam."""

import runpy
import sys

import mlx.core as mx
import pytest
import torch
from conftest import ROOT, events
from decodecheck import OracleError
from decodecheck.seam import Draft, Outcome, Seam, SeamError

Q = [[0.5, 0.5, 0.0], [0.0, 0.75, 0.25]]
P = [[0.5, 0.25, 0.25], [0.5, 0.25, 0.25], [0.0, 0.0, 1.0]]


@pytest.mark.parametrize(
    ("u_accept", "outcome"),
    [([0.9, 0.3], Outcome([0, 1, 2], 2, "bonus")), ([0.9, 0.4], Outcome([0, 0], 1, "rejected"))],
)
def test_changing_an_array_after_it_has_crossed_changes_nothing(u_accept, outcome):
    ids, q, p = torch.tensor([0, 1], dtype=torch.int32), torch.tensor(Q), mx.array(P)
    draft = Draft(ids, q)
    ids.fill_(2)
    q.zero_()
    draft.q.numpy()[:] = 7
    decided = Seam().decide(draft, p, u_accept, 0.5)
    assert (q.sum().item(), p.tolist()) == (0, P)
    p[:] = 0
    assert decided == outcome
    assert (draft.ids, draft.q.numpy().tolist()) == ((0, 1), Q)


@pytest.mark.parametrize(
    ("ids", "p", "u_accept", "status"),
    [
        ([0, 1], P, [0.5, 1.0], "bad-uniform"),
        ([0, 1], P, [0.5], "bad-uniform"),
        ([0, 2**32], P, [0.5, 0.5], "id-outside-vocab"),
        ([0, 1], P[:1], [0.5, 0.5], "misshapen-rows"),
        ([0, 1], [[3, 1, 2]] * 3, [0.5, 0.5], "not-probabilities"),
    ],
)
def test_bad_input_is_refused_by_name(ids, p, u_accept, status):
    with pytest.raises(SeamError, match=status):
        Seam().decide(Draft(ids, Q), p, u_accept, 0.5)


def test_a_missing_library_is_named(tmp_path):
    with pytest.raises(OracleError, match=r"absent\.so"):
        Seam(tmp_path / "absent.so")


def test_the_cross_runtime_example(models, trace, monkeypatch, capsys):
    monkeypatch.setattr(
        sys, "argv", ["speculate", str(models / "gpt2"), str(models / "distilgpt2"), "-o", str(trace)]
    )
    runpy.run_path(str(ROOT / "examples/cross-runtime/speculate.py"), run_name="__main__")
    assert "PASS" in capsys.readouterr().out
    assert len({len(step["tokens"]) for step in events(trace, "step")}) > 1
