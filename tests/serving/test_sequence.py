"""What a live run waits for and what it forgets, on a clock that the tests set."""

import pickle

from decodecheck.serving import sequence
from decodecheck.serving.sequence import SECOND, Sequencer, Tally


class Run:
    def __init__(self, budget=1 << 20):
        self.tally, self.now = Tally(), 0
        self.sequencer = Sequencer(self.tally, budget)

    def tell(self, kind, request=None, **members):
        self.sequencer.take({"type": kind, "time": self.now, "request": request, "size": 0, **members})

    def ask(self, request, logprobs=False):
        self.tell("request", request, unchecked=None, logprobs=logprobs)

    def step(self, request, key, token=1, size=12):
        rows = {"raw": ["f32", 1, 3]} if size else {}
        self.tell("step", request, key=key, tokens=[token], size=size, rows=rows, fields={})

    def decode(self, request, key):
        self.step(request, key)
        self.tell("commit", request, key=key)

    def finish(self, request, length, logprobs=None):
        self.tell("finish", request, output=[1] * length, logprobs=logprobs, usage=None)

    def after(self, seconds):
        self.now += int(seconds * SECOND)
        self.out = list(self.sequencer.release(self.now))
        return " ".join(f"{event['type']}:{event['request']}" for event in self.out)


def test_steps_keep_the_order_of_their_commits_while_one_waits_for_its_logprobs():
    run = Run()
    for name in "ab":
        run.ask(name, logprobs=name == "a")
        run.decode(name, 0)
    assert run.after(1) == ""
    run.finish("a", 1, [-0.5])
    assert run.after(1) == "request:a step:a request:b step:b"
    assert run.out[1]["fields"] == {"logprobs": [-0.5]}


def test_logprobs_and_usage_that_come_too_late_are_counted():
    run = Run()
    run.ask("a", logprobs=True)
    run.decode("a", 0)
    assert run.after(11) == "request:a step:a"
    run.finish("a", 1, [-0.5])
    assert run.after(3) == "finish:a"
    run.tell("usage", "a", usage={})
    assert (run.tally.late, run.tally.problems) == ({"log-probabilities": 1, "usage": 1}, [])


def test_a_finish_waits_for_its_usage_and_for_steps_that_are_written_late():
    run = Run()
    run.ask("a")
    run.decode("a", 0)
    run.finish("a", 2)
    assert run.after(5) == "request:a step:a"
    run.tell("commit", "a", key=1)
    run.tell("usage", "a", usage={"prompt_tokens": 1})
    assert run.after(5) == ""
    run.step("a", 1)
    assert run.after(0) == "step:a finish:a"
    assert run.out[1]["usage"] == {"prompt_tokens": 1}
    run.decode("a", 2)
    assert (run.after(1), run.tally.dropped, run.tally.problems) == ("", 1, [])


def test_a_rank_that_disagrees_after_the_commit_is_a_problem():
    run = Run()
    run.ask("a")
    run.decode("a", 0)
    run.after(1)
    run.step("a", 0, token=2, size=0)
    assert run.after(1) == "abandon:a"
    assert "one picked [1], and another [2]" in run.tally.problems[0]


def test_no_request_that_a_hole_may_have_touched_is_judged_further():
    run = Run()
    run.ask("before")
    run.decode("before", 0)
    run.tell("hole")
    run.ask("within")
    run.tell("mended")
    run.ask("after")
    for name in ("before", "within", "unheard", "after"):
        run.decode(name, 5)
        run.finish(name, 1)
    assert run.after(3) == "request:before step:before abandon:before request:after step:after finish:after"
    assert (run.tally.dropped, run.tally.problems) == (3, [])


def test_a_step_in_flight_when_the_engine_ends_is_dropped():
    run = Run()
    run.ask("a")
    run.decode("a", 0)
    run.tell("commit", "a", key=1)
    run.sequencer.abandon_in_flight()
    assert [event["type"] for event in run.sequencer.release()] == ["request", "step", "abandon"]
    assert (run.tally.dropped, run.tally.problems) == (1, [])


def test_rows_that_wait_for_a_commit_stay_within_the_budget():
    run = Run(budget=1 << 20)
    run.ask("a")
    for key in range(3):
        run.step("a", key, size=1 << 19)
        run.after(1)
    for key in range(3):
        run.tell("commit", "a", key=key)
    run.after(0)
    assert [step["fields"].get("dropped") for step in run.out[1:]] == [True, True, None]


def test_nothing_grows_with_the_number_of_requests(monkeypatch):
    monkeypatch.setattr(sequence, "_MOST_OPEN", 10)
    monkeypatch.setattr(sequence, "_MOST_RETIRED", 10)
    run, sizes = Run(), []
    for number in range(1000, 1600):
        for kind in ("finished", "endless", "ignored"):
            name = f"{kind}{number}"
            run.tell("ignore", name) if kind == "ignored" else run.ask(name)
            run.decode(name, 0)
            run.step(name, 1)
        run.finish(f"finished{number}", 1)
        run.after(2)
        sizes.append(len(pickle.dumps(run.sequencer)))
    assert sizes[-1] < 1.05 * sizes[100]
    assert (run.tally.rows, run.tally.dropped, run.tally.problems) == (1200, 0, [])
    run.decode("endless1000", 1)
    run.after(1)
    assert (run.tally.dropped, run.tally.problems) == (1, [])
