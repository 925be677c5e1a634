"""`decodecheck record -- vllm serve`, with OpenAI's client."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import decodecheck
import on_cpu
import openai
import psutil
import pytest
from workload import NGRAM, events, failed_checks, outputs, penalized

matrix = pytest.mark.matrix
PATIENCE = 900  # seconds


class Server:
    def __init__(self, record, port, folder):
        self.record, self.trace, self.log = record, folder / "run.jsonl", folder / "log"
        http = openai.DefaultHttpxClient(trust_env=False)
        url = f"http://127.0.0.1:{port}/v1"
        self.client = openai.OpenAI(
            base_url=url, api_key="-", timeout=PATIENCE, max_retries=0, http_client=http
        )

    def wait_until_ready(self):
        deadline = time.monotonic() + PATIENCE
        while self.record.poll() is None and time.monotonic() < deadline:
            with suppress(openai.APIConnectionError):
                self.model = self.client.models.list().data[0].id
                return
            time.sleep(0.5)
        pytest.fail(self.log.read_text())

    def processes(self):
        return psutil.Process(self.record.pid).children(recursive=True)

    def send(self, prompt, settings, *, chat=False, stream=False):
        text = {"messages": [{"role": "user", "content": prompt}]} if chat else {"prompt": prompt}
        options = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
        endpoint = self.client.chat.completions if chat else self.client.completions
        body = {**settings, "return_token_ids": True}
        return endpoint.create(model=self.model, **text, **options, extra_body=body)

    def ask(self, prompt, settings, *, chat=False, stream=False):
        """The tokens of each choice."""
        response, told = self.send(prompt, settings, chat=chat, stream=stream), {}
        for part in response if stream else [response]:
            for choice in part.choices:
                told.setdefault(choice.index, []).extend(getattr(choice, "token_ids", None) or ())
        return list(told.values())

    def stop(self, how=signal.SIGINT):
        self.record.send_signal(how)
        return self.record.wait(PATIENCE)


@contextmanager
def recorded(tiny, folder, *options, fault=""):
    start = "spawn" if options else "fork"  # the first is the default, and the second is quicker
    port = on_cpu.loopback.free_port()
    serve = ["vllm", "serve", tiny / "target", "--config", tiny / "serve.yaml", "--port", str(port), *options]
    with (folder / "log").open("w") as log:
        record = subprocess.Popen(
            [decodecheck.find_oracle(), "record", "-o", folder / "run.jsonl", "--", *serve],
            env={**os.environ, "TEST_FAULT": fault, "VLLM_WORKER_MULTIPROC_METHOD": start},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        server = Server(record, port, folder)
        server.wait_until_ready()
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(record.pid, signal.SIGKILL)
        record.wait()
        print((folder / "log").read_text())


@pytest.mark.parametrize(
    ("options", "length"),
    [(["--speculative-config", json.dumps(NGRAM)], 24), pytest.param([], 64, marks=matrix)],
    ids=["ngram", "plain"],
)
def test_1000_rows_from_concurrent_clients(tiny, tmp_path, options, length):
    calls = [(*request, i % 3 == 0, i % 2 == i // 8) for i, request in enumerate(penalized(16, length))]
    short = {"temperature": 0.8, "max_tokens": 3, "n": 2}
    calls += [
        (["ab", "abc"], {**short, "seed": 7, "logprobs": 0}, False, False),
        ("ab", {**short, "seed": 17, "logprobs": True, "logit_bias": {"3": -500}}, True, True),
    ]
    with recorded(tiny, tmp_path, *options) as server, ThreadPoolExecutor(len(calls)) as clients:
        answers = list(clients.map(lambda call: server.ask(*call[:2], chat=call[2], stream=call[3]), calls))
        sockets = [socket for process in server.processes() for socket in process.net_connections()]
        assert server.stop() == 0
    assert {socket.laddr.ip.removeprefix("::ffff:") for socket in sockets} == {"127.0.0.1"}
    assert decodecheck.assert_passes(server.trace, min_rows=1000).unchecked == 0
    assert outputs(server.trace) == sorted(tokens for answer in answers for tokens in answer)
    assert sum("usage" in finish for finish in events(server.trace, "finish")) == len(calls)
    steps = events(server.trace, "step")
    assert any("logprobs" in step for step in steps)
    assert any(len(step["tokens"]) > 1 for step in steps) == bool(options)


@matrix
def test_faults_of_the_http_layer_are_found_also_when_the_server_is_killed(tiny, tmp_path):
    with recorded(tiny, tmp_path, fault="http-layer") as server:
        server.ask("ab", {"temperature": 0, "presence_penalty": 1.5, "max_tokens": 4})
        stream = server.send("ab", {"temperature": 0, "max_tokens": 120, "ignore_eos": True}, stream=True)
        next(stream)
        for process in server.processes():
            process.kill()
        assert server.record.wait(PATIENCE) == 2
    assert "ended by signal 9" in server.log.read_text()
    verdict = decodecheck.check(server.trace)
    assert failed_checks(verdict) >= {"penalty", "counters"}
    assert (len(events(server.trace, "finish")), verdict.error) == (1, None)
    assert verdict.rows > 4


@matrix
def test_the_server_outlives_a_failed_capture(tiny, tmp_path):
    with recorded(tiny, tmp_path, fault="full-disk") as server:
        for prompt, settings in penalized(2, 8):
            assert len(server.ask(prompt, settings)[0]) == 8
        assert server.stop(signal.SIGTERM) == 2
    assert "No space left" in server.log.read_text().splitlines()[-1]
    verdict = decodecheck.check(server.trace)
    assert (verdict.verdict, verdict.findings) == ("error", [])
