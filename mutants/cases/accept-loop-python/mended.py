from accept_loop import Row, accept


def test_stops_at_the_first_rejection() -> None:
    # The first draft is rejected, and the second would be accepted if the loop went on.
    q: list[Row] = [[1, 0, 0], [1, 0, 0]]
    p: list[Row] = [[0, 1, 0], [1, 0, 0], [1, 0, 0]]
    assert accept([0, 0], q, p, [0.5, 0.5], 0.5) == [1]
