"""`record --live` on the mock engine. Each test waits for something that the run prints, never for a time."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import decodecheck
import pytest
from mock_engine import LENGTH
from test_spools import ENVIRONMENT, HERE, events, mock

forms = pytest.mark.parametrize("form", [[], ["--whole-rows"]], ids=["digests", "whole-rows"])


def live(folder, *rest):
    return [
        decodecheck.find_oracle(),
        "record",
        "--live",
        "-o",
        folder / "kept",
        "--json",
        folder / "json",
        *rest,
    ]


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Run:
    def __init__(self, folder, process):
        self.folder, self.kept, self.process, self.said = folder, folder / "kept", process, ""

    def serve(self, count, fault="none"):
        """Returns when the engine has answered that many requests."""
        print(count, fault, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "served\n"

    def wait_for(self, text):
        while text not in self.said:
            line = self.process.stderr.readline()
            assert line, self.said
            self.said += line
            assert text in line or "runs on unchecked" not in line, self.said

    def checker_and_merger(self):
        """A finding shows that both are running."""
        self.serve(1, "wrong-pick")
        self.wait_for("FAIL pick")
        checker = children(self.process.pid)[0]
        return checker, children(checker)[0]

    def bytes_on_disk(self):
        return sum(path.stat().st_size for path in self.kept.rglob("*") if path.is_file())

    def end(self):
        self.process.stdin.close()
        self.said += self.process.stderr.read()
        return self.process.wait()

    def verdict(self):
        return json.loads((self.folder / "json").read_text())

    def gaps(self):
        return {gap["reason"]: gap["count"] for gap in self.verdict()["gaps"]}


@contextmanager
def started(folder, *options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = live(folder, *options, *mock("obeys"))
    with subprocess.Popen(command, env=ENVIRONMENT, text=True, start_new_session=True, **pipes) as process:
        signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the run hangs"))
        signal.alarm(300)
        try:
            yield Run(folder, process)
        finally:
            signal.alarm(0)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def record(folder, *rest):
    return subprocess.run(live(folder, *rest), env=ENVIRONMENT, capture_output=True, text=True, timeout=300)


def place(finding):
    return finding["check"], finding["reason"], finding["request"], finding.get("step"), finding["message"]


def oracle(*arguments):
    return subprocess.run([decodecheck.find_oracle(), *arguments], capture_output=True, text=True)


def findings_in(trace):
    return json.loads(oracle("check", trace, "--format", "json").stdout)["findings"]


@forms
def test_a_clean_run_passes_and_keeps_nothing(tmp_path, form):
    with started(tmp_path, "--strict", *form) as run:
        run.serve(300)
        assert run.end() == 0, run.said
    assert f"PASS {300 * LENGTH} rows of 300 requests" in run.said
    assert "discarded them: 300" in run.said
    assert os.listdir(tmp_path) == ["json"]


@forms
@pytest.mark.parametrize("check", ["pick", "delivery"])
def test_a_finding_is_printed_while_the_server_runs_and_its_request_is_kept(tmp_path, form, check):
    trace = tmp_path / "kept/failure-1.jsonl"
    with started(tmp_path, *form) as run:
        run.serve(2)
        run.serve(1, f"wrong-{check}")
        run.wait_for(f"kept in {trace}")
        assert f'FAIL {check}  request "r2"' in run.said
        early = findings_in(trace)
        run.serve(2)
        assert run.end() == 1
    assert sorted(os.listdir(run.kept)) == [trace.name, f"{trace.name}.rows"]
    assert [request["id"] for request in events(trace, "request")] == ["r2"]
    assert any("digests" in step for step in events(trace, "step")) == (check == "pick" and not form)
    found = [place(finding) for finding in run.verdict()["findings"]]
    assert (
        found == [place(finding) for finding in early] == [place(finding) for finding in findings_in(trace)]
    )
    assert decodecheck.check(trace).error is None
    reduced = oracle("reduce", trace, "-o", tmp_path / "small.jsonl")
    assert reduced.returncode == 0, reduced.stderr
    assert findings_in(tmp_path / "small.jsonl")[0]["reason"] == found[0][1]


@pytest.mark.parametrize(("fault", "status"), [("none", 0), ("wrong-pick", 1)])
def test_ctrl_c_gives_the_verdict_of_check(tmp_path, fault, status):
    with started(tmp_path) as run:
        run.serve(3, fault)
        run.serve(1, "never-answers")
        os.killpg(run.process.pid, signal.SIGINT)
        assert run.end() == status
    assert (run.verdict()["rows"], run.gaps()) == (4 * LENGTH, {"requests-unfinished": 1})


def test_kept_traces_are_bounded_in_number_and_spare_earlier_ones(tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/failure-1.jsonl").write_text("mine")
    with started(tmp_path, "--keep", "2") as run:
        run.serve(100, "wrong-pick")
        assert run.end() == 1
    assert sorted(path.name for path in run.kept.glob("*.jsonl")) == [f"failure-{n}.jsonl" for n in (1, 2, 3)]
    assert (run.kept / "failure-1.jsonl").read_text() == "mine"
    for part in (
        "not kept: 2 requests are kept already",
        "100 requests have failed",
        "kept 2 of 100 failing",
    ):
        assert part in run.said
    assert run.said.count("decodecheck: FAIL") == 20


def test_kept_traces_are_bounded_in_bytes(tmp_path):
    with started(tmp_path, "--keep", "1000", "--keep-mb", "1") as run:
        run.serve(1000, "wrong-pick")
        assert run.end() == 1
    traces = list(run.kept.glob("*.jsonl"))
    assert f"kept {len(traces)} of 1000 failing" in run.said
    assert "(--keep-mb)" in run.said
    assert 1 << 18 < run.bytes_on_disk() <= 1 << 20
    assert findings_in(run.kept / f"failure-{len(traces)}.jsonl")


@forms
def test_a_stopped_checker_costs_rows_and_never_the_servers_time(tmp_path, form):
    with started(tmp_path, "--backlog-mb", "1", *form) as run:
        checker, merger = run.checker_and_merger()
        os.kill(merger, signal.SIGSTOP)
        os.kill(checker, signal.SIGSTOP)
        run.serve(1000)
        full = run.bytes_on_disk()
        run.serve(1000)
        assert run.bytes_on_disk() == full < 3 << 19
        os.kill(merger, signal.SIGCONT)
        os.kill(checker, signal.SIGCONT)
        run.wait_for("rows are being dropped")
        while len(list(run.kept.glob("*/*.events"))) > 2:
            os.sched_yield()
        run.serve(1)
        run.serve(1, "wrong-pick")
        assert run.end() == 1
    verdict = run.verdict()
    assert [finding["request"] for finding in verdict["findings"]] == ["r0", "r2002"]
    assert 1000 * LENGTH < run.gaps()["rows-dropped"] == 2003 * LENGTH - verdict["rows"]
    assert "steps-without-rows" not in run.gaps()


@pytest.mark.parametrize(("victim", "status"), [(0, 2), (1, 1)], ids=["checker", "merger"])
def test_the_server_outlives_the_checker(tmp_path, victim, status):
    with started(tmp_path) as run:
        os.kill(run.checker_and_merger()[victim], signal.SIGKILL)
        run.wait_for("runs on unchecked")
        run.serve(100)
        assert run.end() == status
    assert ("ended before the run" if victim else "no verdict, since the checker was ended") in run.said
    assert sorted(os.listdir(run.kept)) == ["failure-1.jsonl", "failure-1.jsonl.rows"]


def test_a_wrong_distribution_is_told_while_the_server_runs(tmp_path):
    with started(tmp_path) as run:
        run.serve(100, "sampled")
        run.wait_for("FAIL distribution")
        assert run.end() == 1
    assert run.verdict()["findings_by_check"] == {"distribution": 1}
    assert not run.kept.exists()


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        (mock("hook-raises"), "a renamed field"),
        (mock("ranks-disagree"), "the ranks disagree in step 2"),
        (mock("unseen-step"), "whose rows no hook saw"),
        (mock("unseen-commits"), "no hook saw its steps"),
        (mock("unseen-request"), "no hook saw a client"),
        (mock("idle"), "was sent no request"),
        (["--engine", "sglang", "--", "true"], "the plugin was never loaded"),
        (["--engine", "vllm", "--", HERE / "absent"], "cannot run"),
        (["--", "llama-server"], "record llama.cpp without it"),
        (["--", sys.executable], "name it with --engine"),
        (["--digests", "--whole-rows", "--", "vllm"], "not both"),
        (["--backlog-mb", "0", "--", "vllm"], "--backlog-mb"),
        (["-o", HERE / "mock_engine.py", "--", "vllm"], "is not a folder"),
    ],
)
def test_a_run_that_cannot_pass_says_why(tmp_path, program, reason):
    done = record(tmp_path, *program)
    assert done.returncode == 2
    assert reason in done.stderr
    assert "FAIL" not in done.stderr
    assert not (tmp_path / "kept").exists()


def test_the_steps_of_a_killed_server_are_judged_and_strict_refuses_the_gap(tmp_path):
    done = record(tmp_path, "--strict", *mock("killed"))
    assert done.returncode == 2
    for part in ("signal 9", "PASS 3 rows", "--strict allows none"):
        assert part in done.stderr
