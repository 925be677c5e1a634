"""The six arms that the weak suite and the mended one share."""

from accept_loop import Row, accept


def test_accepts_every_draft_and_adds_the_bonus() -> None:
    q: list[Row] = [[0, 1, 0], [0, 0.5, 0.5]]
    p: list[Row] = [[0.25, 0.75, 0], [0.75, 0, 0.25], [0.25, 0.25, 0.5]]
    assert accept([1, 2], q, p, [0.5, 0.25], 0.375) == [1, 2, 1]


def test_draws_the_correction_from_the_residual() -> None:
    q: list[Row] = [[1, 0, 0], [0.25, 0.75, 0]]
    p: list[Row] = [[1, 0, 0], [0.5, 0.25, 0.25], [1, 0, 0]]
    assert accept([0, 1], q, p, [0.5, 0.5], 0.625) == [0, 2]


def test_rejects_when_u_q_equals_p() -> None:
    q: list[Row] = [[1, 0, 0], [0.25, 0.25, 0.5]]
    p: list[Row] = [[1, 0, 0], [0.375, 0.375, 0.25], [0, 0, 1]]
    assert accept([0, 2], q, p, [0.5, 0.5], 0.25) == [0, 0]


def test_rejects_a_draft_that_q_cannot_give() -> None:
    q: list[Row] = [[1, 0, 0], [0, 0, 1]]
    p: list[Row] = [[1, 0, 0], [0.25, 0.75, 0], [1, 0, 0]]
    assert accept([0, 0], q, p, [0.5, 0.5], 0.5) == [0, 1]


def test_draws_from_p_when_the_residual_is_empty() -> None:
    q: list[Row] = [[1, 0, 0], [0, 0.5, 0.5]]
    p: list[Row] = [[1, 0, 0], [0, 0.5, 0.5], [1, 0, 0]]
    assert accept([0, 0], q, p, [0.5, 0.5], 0.75) == [0, 2]


def test_never_draws_a_token_without_weight() -> None:
    q: list[Row] = [[1, 0, 0], [1, 0, 0]]
    p: list[Row] = [[1, 0, 0], [1, 0, 0], [0, 1, 0]]
    assert accept([0, 0], q, p, [0.5, 0.5], 0) == [0, 0, 1]
