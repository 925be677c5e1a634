"""What the adapters of serving engines share, on a mock engine."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import decodecheck
import mock_engine
import numpy as np
import pytest
from decodecheck import CaptureError, serving
from decodecheck.serving.merge import merge
from loopback import PACKAGE

HERE = Path(__file__).parent
ENVIRONMENT = {**os.environ, "PYTHONPATH": f"{PACKAGE}{os.pathsep}{HERE}"}
OUTPUT = mock_engine.Server().serve("a")


def events(path, kind):
    return [event for event in map(json.loads, Path(path).read_text().splitlines()) if event["type"] == kind]


def command(trace, *program):
    return [decodecheck.find_oracle(), "record", "-o", trace, *program]


def mock(fault):
    return ["--engine", "vllm", "--", sys.executable, HERE / "mock_engine.py", fault]


def record(trace, *program):
    return subprocess.run(
        command(trace, *program), env=ENVIRONMENT, capture_output=True, text=True, timeout=300
    )


def test_processes_become_one_sealed_trace_without_the_discarded_step(tmp_path):
    done = record(tmp_path / "t", *mock("none"))
    assert done.returncode == 0, done.stderr
    assert "recorded 5 rows of 1 request" in done.stderr
    assert "discarded them: 1" in done.stderr
    assert decodecheck.assert_passes(tmp_path / "t").rows == 5
    assert sorted(os.listdir(tmp_path)) == ["t", "t.rows"]


def test_a_merge_that_cannot_write_leaves_the_earlier_trace(tmp_path, monkeypatch):
    def full_disk(*args, **kwargs):
        raise OSError("no space left")

    record(tmp_path / "t", *mock("none"))
    spools = tmp_path / "spools"
    spools.mkdir()
    environment = {**ENVIRONMENT, "DECODECHECK_SPOOL": str(spools)}
    subprocess.run([sys.executable, HERE / "mock_engine.py", "none"], env=environment, check=True)
    monkeypatch.setattr(decodecheck.TraceWriter, "step", full_disk)
    with pytest.raises(OSError, match="no space"):
        merge(spools, tmp_path / "t")
    assert decodecheck.assert_passes(tmp_path / "t").rows == 5
    assert sorted(os.listdir(tmp_path)) == ["spools", "t", "t.rows"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_record_ends_the_server_and_keeps_the_trace(tmp_path, stop):
    with subprocess.Popen(
        command(tmp_path / "t", *mock("waits")), env=ENVIRONMENT, stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        run.send_signal(stop)
        assert run.wait(300) == 0
    decodecheck.assert_passes(tmp_path / "t", min_rows=5)


def test_a_killed_server_leaves_its_whole_steps(tmp_path):
    done = record(tmp_path / "t", *mock("killed"))
    assert done.returncode == 2
    assert "signal 9" in done.stderr
    assert decodecheck.assert_passes(tmp_path / "t").rows == 3


@pytest.mark.parametrize(
    ("fault", "reason", "verdict"),
    [
        ("hook-raises", "a renamed field", "error"),
        ("ranks-disagree", "the ranks disagree in step 2", "error"),
        ("unseen-step", "whose rows no hook saw", "error"),
        ("unseen-commits", "no hook saw its steps", None),
        ("unseen-request", "no hook saw a client", None),
    ],
)
def test_the_server_outlives_a_failed_capture_and_the_trace_cannot_pass(tmp_path, fault, reason, verdict):
    done = record(tmp_path / "t", *mock(fault))
    assert json.loads(done.stdout) == OUTPUT
    assert done.returncode == 2
    assert reason in done.stderr.splitlines()[-1]
    if verdict is None:
        assert os.listdir(tmp_path) == []
    else:
        found = decodecheck.check(tmp_path / "t")
        assert (found.verdict, found.findings) == (verdict, [])
        assert found.rows > 0


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        (mock("idle"), "was sent no request"),
        (["--engine", "sglang", "--", "true"], "the plugin was never loaded"),
        (["--engine", "vllm", "--", "false"], "false exited with 1"),
        (["--engine", "vlm", "--", "true"], 'unknown engine "vlm"'),
        (["--client-log", "log", "--", "vllm"], "for llama.cpp only"),
        (["--client-log", "log", "--", "uv", "run", "/opt/bin/sglang", "serve"], "for llama.cpp only"),
        (["--client-log", "log", "--", "python3", "-u", "-m", "sglang.launch_server"], "for llama.cpp only"),
        (["--", "true", "-m", "vllm.gguf"], "no call that the shim could see"),
    ],
)
def test_nothing_captured_is_an_error_with_a_reason(tmp_path, program, reason):
    done = record(tmp_path / "t", *program)
    assert done.returncode == 2
    assert reason in done.stderr
    assert os.listdir(tmp_path) == []


def test_a_block_records_only_what_happens_within_it(tmp_path):
    for name in "ab":
        with serving.capture("mock_engine", tmp_path / name) as trace:
            assert mock_engine.Server().serve(name) == OUTPUT
        mock_engine.Server().serve("outside")
        assert trace.assert_passes().rows == trace.rows == 5


def test_an_exception_leaves_the_trace_unsealed(tmp_path):
    with pytest.raises(ZeroDivisionError), serving.capture("mock_engine", tmp_path / "t") as trace:
        mock_engine.Server().serve("a")
        raise ZeroDivisionError
    assert trace.check().verdict == "error"


def test_another_version_is_tried_and_named(tmp_path, monkeypatch):
    monkeypatch.setattr(mock_engine, "ENGINE", serving.Engine("Mock", "numpy", ("0.1",), "vllm"))
    with pytest.warns(match="run only on 0.1"), serving.capture("mock_engine", tmp_path / "t") as trace:
        mock_engine.Server().serve("a")
    trace.assert_passes()
    assert "run only on 0.1" in events(trace, "trace")[0]["meta"]["caution"]


@pytest.mark.parametrize(
    ("method", "reason"), [("gone", "has no mock_engine"), ("ask", "no parameter 'key'")]
)
def test_a_hook_that_does_not_fit_is_named(method, reason):
    with pytest.raises(CaptureError, match=reason):
        serving.watch(f"mock_engine:Server.{method}", lambda spool, key: None)


def test_a_plugin_that_is_not_asked_for_imports_nothing():
    script = (
        "import sys; before = set(sys.modules); import decodecheck_plugins as plugins; plugins.vllm(); "
        "print(*set(sys.modules) - before)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT) == b"decodecheck_plugins\n"
    )


def spool_with_steps(folder, count, mask=None, **request):
    folder.mkdir()
    spool = serving.Spool(str(folder), mock_engine.ENGINE)
    spool.model(6)
    spool.request("a", [0], {"min_tokens": 1}, **request)
    for key in range(count):
        spool.commit("a", key)
        spool.step("a", key, [2], raw=serving.take_rows(np.float32([[0, 1, 5, 2, 3, 4]])), mask=mask)
    spool.close()
    return next(folder.glob("*.events"))


def test_a_spool_that_is_cut_anywhere_gives_only_whole_steps(tmp_path):
    spool = spool_with_steps(tmp_path / "spools", 2)
    counts = set()
    for size in range(spool.stat().st_size, 0, -7):
        os.truncate(spool, size)
        counts.add(merge(spool.parent, tmp_path / "t").rows)
    assert counts == {0, 1, 2}


def test_bans_join_the_requests_own_rules_with_its_grammar(tmp_path):
    spool = spool_with_steps(tmp_path / "spools", 2, [[0b011111]], allowed=[1, 2, 3, 4, 5], banned_early=[1])
    merge(spool.parent, tmp_path / "t")
    assert [step["banned"] for step in events(tmp_path / "t", "step")] == [[[0, 1, 5]], [[0, 5]]]


@pytest.mark.parametrize(("cut", "verdict"), [(True, "pass"), (False, "fail")])
def test_a_scheduler_may_cut_a_request_and_keep_a_step_without_rows(tmp_path, cut, verdict):
    spool = serving.Spool(str(tmp_path), mock_engine.ENGINE)
    row = serving.take_rows(np.float32([[0, 2, 1]]))
    spool.model(3)
    spool.request("a", [2], {"max_tokens": 9, "stop_tokens": [0]})
    for key, step in enumerate([{"raw": row, "penalized": row}, {"captured": False}]):
        spool.step("a", key, [1], **step)
        spool.commit("a", key)
    if cut:
        spool.cut("a")
    spool.finish("a", [1, 1])
    spool.close()
    assert merge(tmp_path, tmp_path / "t").rows == 1
    result = decodecheck.check(tmp_path / "t")
    assert (result.verdict, result.unchecked) == (verdict, 1)
