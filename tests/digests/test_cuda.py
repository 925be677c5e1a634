"""What needs an NVIDIA GPU. `make test-cuda-digests` runs it; CI has none."""

import json
import os
import subprocess

import decodecheck
import torch
from decodecheck.digester import Digester
from plain import ints


def test_no_call_waits_for_the_device():
    raw, steps = torch.randn(8, 151_936, device="cuda").bfloat16(), []
    penalized, slots, ones, woken = raw.float(), ints(range(8)), ints([1] * 8), torch.cuda.Event()

    def decode(count):
        for _ in range(count):
            digester.admit(3, range(1000), 0.7)
            digester.pick(digester.scan(raw, penalized, slots, ones), ones, ones, steps.extend)

    with Digester(151_936, 8, "cuda") as digester:
        for cycles in (1, 4_000_000_000):  # the first round compiles the kernels and loads them
            digester.flush()
            steps.clear()
            torch.cuda._sleep(cycles)
            woken.record()
            decode(60)
        assert not woken.query() and not steps
    dropped = ["dropped" in step.evidence() for step in steps]
    assert len(dropped) == 480 and dropped == sorted(dropped) and (dropped[0], dropped[-1]) == (False, True)


def example(trace, *arguments):
    """The verdict on a run of examples/digests/engine.cu, and its steps."""
    subprocess.run([os.environ["DC_DIGESTS_EXAMPLE"], trace, *arguments], check=True)
    events = map(json.loads, trace.read_text().splitlines())
    return decodecheck.check(trace), [event for event in events if event["type"] == "step"]


def test_the_header_s_digests_pass_their_audit(tmp_path):
    verdict, steps = example(tmp_path / "run.jsonl", "1")
    assert (verdict.verdict, verdict.rows) == ("pass", 320), verdict.data
    assert sum("digests" in step and "raw" in step for step in steps) == 256


def test_the_header_s_digests_pass_alone_and_an_overflow_has_its_rows(tmp_path):
    verdict, steps = example(tmp_path / "run.jsonl", "0")
    assert (verdict.verdict, verdict.rows) == ("pass", 320), verdict.data
    assert all(("raw" in step) == (step["request"] == "4") != ("digests" in step) for step in steps)


def test_the_header_shows_one_stray_bit(tmp_path):
    verdict, _ = example(tmp_path / "run.jsonl", "0", "flip-a-bit")
    (finding,) = verdict.data["findings"]
    assert [finding[key] for key in ("check", "request", "step", "token")] == ["penalty", "0", 21, 151_935]
