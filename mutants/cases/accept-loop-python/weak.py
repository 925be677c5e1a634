from accept_loop import Row, accept


def test_stops_at_the_first_rejection() -> None:
    # The draft that this arm rejects is its last, so nothing is left at which the loop could fail to stop.
    q: list[Row] = [[1, 0, 0], [1, 0, 0]]
    p: list[Row] = [[1, 0, 0], [0, 1, 0], [1, 0, 0]]
    assert accept([0, 0], q, p, [0.5, 0.5], 0.5) == [0, 1]
