"""`decodecheck record` around SGLang's server, which starts its processes as it does for any user."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import decodecheck
import loopback
import openai
import psutil
import pytest
from offline import PATIENCE, events


@contextlib.contextmanager
def recorded_server(program, model, trace, *options):
    """Gives `record`'s process, and a client of the server once that answers."""
    port = loopback.free_port()
    place = ["--device", "cpu", "--host", "127.0.0.1", "--port", str(port), "--max-total-tokens", "2048"]
    command = [os.environ["DECODECHECK"], "record", "-o", trace, "--", *program, "--model-path", model]
    record = subprocess.Popen([*command, *place, "--random-seed", "1", *options], start_new_session=True)
    client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", timeout=PATIENCE)
    try:
        deadline = time.monotonic() + PATIENCE
        while not _answers(client):
            assert record.poll() is None, "the server has ended"
            assert time.monotonic() < deadline, "the server hangs"
            time.sleep(0.5)
        yield record, client
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(record.pid, signal.SIGKILL)
        record.wait()


def _answers(client):
    with contextlib.suppress(openai.APIError):
        return client.completions.create(model="tiny", prompt="a", max_tokens=1)
    return None


def test_concurrent_clients(tiny, trace, measured):
    def ask(number):
        settings = {"temperature": number % 3 * 0.6, "frequency_penalty": 0.2, "presence_penalty": 0.3}
        settings.update(
            model="tiny", max_tokens=100, extra_body={"repetition_penalty": 1.2, "min_tokens": 90}
        )
        if number % 2:
            return client.completions.create(prompt="abc", logprobs=1, **settings).usage.completion_tokens
        settings.update(messages=[{"role": "user", "content": "abc"}], stream_options={"include_usage": True})
        return list(client.chat.completions.create(stream=True, n=2, **settings))[-1].usage.completion_tokens

    with recorded_server([sys.executable, "-m", "sglang.launch_server"], tiny / "target", trace) as (
        record,
        client,
    ):
        with ThreadPoolExecutor(8) as pool:
            delivered = sum(pool.map(ask, range(8)))
        with client.completions.create(model="tiny", prompt="a", max_tokens=400, stream=True) as stream:
            next(stream)  # and then hangs up
        record.send_signal(signal.SIGINT)
        assert record.wait(PATIENCE) == 0
    measured(decodecheck.assert_passes(trace, min_rows=1000))
    asked = {event["id"] for event in events(trace, "request") if event["params"]["max_tokens"] == 100}
    assert len(asked) == 12
    assert sum(len(end["output"]) for end in events(trace, "finish") if end["request"] in asked) == delivered


@pytest.mark.matrix
def test_a_killed_server_leaves_its_whole_steps(tiny, trace, measured):
    options = ["--speculative-algorithm", "NGRAM", "--speculative-num-draft-tokens", "6"]
    with recorded_server(["sglang", "serve"], tiny / "target", trace, *options) as (record, client):
        settings = {"temperature": 0, "frequency_penalty": 0.1, "extra_body": {"ignore_eos": True}}
        stream = client.completions.create(model="tiny", prompt="a", max_tokens=500, stream=True, **settings)
        for _ in range(10):
            next(stream)
        for process in psutil.Process(record.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        record.wait(PATIENCE)
    verdict = decodecheck.assert_passes(trace, min_rows=20)
    measured(verdict)
    assert "requests-unfinished" in [gap["reason"] for gap in verdict["gaps"]]
