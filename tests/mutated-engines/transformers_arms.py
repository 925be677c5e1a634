"""Arms for transformers' `_speculative_sampling`. Each round has two drafts from four tokens."""

import ast
from pathlib import Path
from unittest import mock

import pytest
import torch

# To import all of transformers would cost each mutant several seconds, so we take just the function.
FILE = Path("transformers/generation/utils.py")
BODY = [
    node for node in ast.parse(FILE.read_text()).body if getattr(node, "name", "") == "_speculative_sampling"
]
SCOPE = {"torch": torch}
exec(compile(ast.Module(BODY, []), FILE, "exec"), SCOPE)
_speculative_sampling = SCOPE["_speculative_sampling"]

Rows = list[list[float]]
Q: Rows = [[0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0]]
P: Rows = [[0.25, 0.25, 0, 0.5], [0.5, 0.125, 0.375, 0], [0, 0, 1, 0]]
DRAFTS = [0, 1]  # p / q is 0.5 and then 0.25


def outcomes(
    u: list[float], p: Rows = P, q: Rows = Q, done: bool = False, weight: float | None = None
) -> set[str]:
    """What 40 rounds with these uniforms emit, each as "TOKENS/MATCHES"."""
    torch.manual_seed(0)
    ids, q_logits, p_logits = (
        torch.tensor([[3, 3, 3, *DRAFTS]]),
        torch.tensor([q]).log(),
        torch.tensor([p]).log(),
    )
    with mock.patch("torch.rand_like", lambda like: torch.tensor(u).reshape(like.shape)):
        rounds = [_speculative_sampling(ids, q_logits, 2, p_logits, done, weight) for _ in range(40)]
    return {"".join(map(str, tokens[0].tolist())) + f"/{int(matches)}" for tokens, matches in rounds}


def test_accepts_below_the_ratio_and_adds_the_bonus() -> None:
    assert outcomes([0.49, 0.24]) == {"012/2"}


def test_stops_at_the_first_rejection() -> None:
    assert outcomes([0.51, 0.24]) == {"3/0"}


def test_draws_the_correction_from_the_residual() -> None:
    assert outcomes([0.49, 0.26]) == {"00/1"}


def test_adds_no_bonus_after_the_end() -> None:
    assert outcomes([0.49, 0.24], done=True) == {"01/1"}
    assert outcomes([0.49, 0.26], done=True) == {"00/1"}


def test_an_ensemble_weight_raises_the_ratio() -> None:
    assert outcomes([0.87, 0.81], weight=0.25) == {"012/2"}
    assert outcomes([0.88, 0.81], weight=0.25) == {"3/0"}


def test_only_an_ensemble_falls_back_to_p_from_an_empty_residual() -> None:
    # Token 1 rounds to 1 in both rows, so p is nowhere above q.
    q: Rows = [[1e-9, 1, 0, 0], Q[1]]
    p: Rows = [[1e-10, 1, 0, 0], *P[1:]]
    assert outcomes([0.9, 0], p, q, weight=0.25) == {"1/0"}
    with pytest.raises(RuntimeError):
        outcomes([0.9, 0], p, q)
