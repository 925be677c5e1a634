"""Runs llama.cpp's programs, with or without `decodecheck record`. `make test-llamacpp` sets the paths."""

import json
import os
import signal
import socket
import subprocess
import time
import urllib.request
import zlib
from pathlib import Path

BUILD = Path(os.environ["DC_BUILD"])
LLAMACPP = Path(os.environ["DC_LLAMACPP"])
GPT2 = Path(os.environ["DC_MODELS"]) / "gpt2.gguf"
DISTILGPT2 = GPT2.with_name("distilgpt2.gguf")
DECODECHECK = BUILD / "decodecheck"
HELPERS = Path(os.environ["DC_LLAMA_HELPERS"])
PINNED = os.environ["DC_LLAMA_RELEASE"] == "b9222"
TIMEOUT = 900
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def program(name, model, *arguments):
    return [LLAMACPP / "bin" / name, "--model", model, "--threads", "1", *arguments]


def record(trace, *options):
    return [DECODECHECK, "record", "-o", trace, *options, "--"]


def drafting_with(model):
    limits = ["--spec-draft-n-max", "3", "--spec-draft-p-min", "0", "--spec-draft-threads", "1"]
    return ["--spec-type", "draft-simple", "--spec-draft-model", model, *limits]


def check(trace):
    run = subprocess.run(
        [DECODECHECK, "check", trace, "--format", "json"], capture_output=True, timeout=TIMEOUT
    )
    return json.loads(run.stdout)


def events(trace, kind):
    return [event for event in map(json.loads, trace.read_text().splitlines()) if event["type"] == kind]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """llama-server on loopback. Leaving the block stops it; `status` and `output` are then record's."""

    def __init__(self, folder, model, *arguments, recorded=True, logged=True, env=None, ctrl_c=False):
        folder.mkdir(exist_ok=True)
        self.trace, self.log, self.console = folder / "run.jsonl", folder / "client.jsonl", folder / "console"
        self.port, self.ctrl_c, self.env = free_port(), ctrl_c, {**os.environ, **(env or {})}
        self.command = program(
            "llama-server", model, "--host", "127.0.0.1", "--port", str(self.port), *arguments
        )
        if recorded:
            self.command = record(self.trace, *(["--client-log", self.log] if logged else [])) + self.command

    def __enter__(self):
        with self.console.open("wb") as console:
            self.process = subprocess.Popen(
                self.command, stdout=console, stderr=console, env=self.env, start_new_session=True
            )
        deadline = time.monotonic() + TIMEOUT
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                LOOPBACK.open(f"http://127.0.0.1:{self.port}/health", timeout=TIMEOUT).close()
                return self
            except OSError:
                time.sleep(0.1)
        self.__exit__()
        raise AssertionError(f"the server did not start:\n{self.output}")

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT if self.ctrl_c else signal.SIGTERM)
        try:
            self.status = self.process.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise
        self.output = self.console.read_text(errors="replace")[-3000:]

    def post(self, path, **body):
        """Sends a request and logs the exchange. A stream comes back as its text.

        Every request is seeded, so that a test draws the same tokens on each run."""
        body.setdefault("seed", zlib.crc32(json.dumps(body).encode()) >> 1)
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", json.dumps(body).encode())
        with LOOPBACK.open(request, timeout=TIMEOUT) as reply:
            text = reply.read().decode()
        response = text if body.get("stream") else json.loads(text)
        with self.log.open("ab", buffering=0) as log:
            log.write(json.dumps({"request": body, "response": response}).encode() + b"\n")
        return response

    def verdict(self):
        assert self.status == 0, self.output
        return check(self.trace)
