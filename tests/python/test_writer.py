import ctypes
import itertools
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import decodecheck
import mlx.core as mx
import numpy as np
import pytest
import torch
from conftest import ROOT, checks_of, events
from decodecheck import TraceWriter, assert_passes, check, snapshot
from decodecheck.dialects import PRESETS, dialect_fields
from decodecheck.seam import find_library

RAW = [6.0, 4.0, -1.0, 0.5]
PENALIZED = [3.0, 4.0, -1.0, 0.5]
ARRAYS = {
    "numpy-f32": (lambda values: np.array(values, np.float32), "f32"),
    "numpy-f16": (lambda values: np.array(values, np.float16), "f16"),
    "numpy-big-endian": (lambda values: np.array(values, ">f4"), "f32"),
    "numpy-strided": (lambda values: np.repeat(np.array(values, np.float32), 2)[::2], "f32"),
    "torch-f32": (torch.tensor, "f32"),
    "torch-with-gradient": (lambda values: torch.tensor(values, requires_grad=True) * 1, "f32"),
    "torch-f16": (lambda values: torch.tensor(values).half(), "f16"),
    "torch-bf16": (lambda values: torch.tensor(values).bfloat16(), "bf16"),
    "torch-bf16-strided": (lambda values: torch.tensor(values).bfloat16().repeat_interleave(2)[::2], "bf16"),
    "mlx-f32": (mx.array, "f32"),
    "mlx-f16": (lambda values: mx.array(values, mx.float16), "f16"),
    "mlx-bf16": (lambda values: mx.array(values, mx.bfloat16), "bf16"),
    "mlx-bf16-strided": (lambda values: mx.repeat(mx.array(values, mx.bfloat16), 2)[::2], "bf16"),
    "list": (list, "f32"),
}


def write_one_step(writer, request="a", **changes):
    writer.request(request, [0], {"repetition_penalty": 2})
    writer.step(request, **{"tokens": [1], "raw": RAW, "penalized": PENALIZED, **changes})


@pytest.mark.parametrize("kind", ARRAYS)
def test_logits_rewritten_in_place_are_copied_in_their_own_type(trace, kind):
    make, dtype = ARRAYS[kind]
    logits = make(RAW)
    with TraceWriter(trace, 4) as writer:
        raw = snapshot(logits)
        logits[0] = 3.0
        write_one_step(writer, raw=raw, penalized=logits)
        logits[1] = -9.0
    assert raw.numpy().tolist() == [RAW]
    assert events(trace, "step")[0]["penalized"]["dtype"] == dtype
    assert assert_passes(trace).rows == 1


def test_a_tensor_on_another_device_is_fetched_and_never_read_in_place():
    class OnDevice(torch.Tensor):
        def numpy(self):
            raise TypeError("not on the host")

        def cpu(self):
            return self.as_subclass(torch.Tensor).clone()

    assert snapshot(torch.tensor(RAW).bfloat16().as_subclass(OnDevice)).numpy().tolist() == [RAW]


@pytest.mark.parametrize(("parent", "verdict"), [(None, "pass"), (3, "fail")])
def test_copies_with_one_seed_fail_only_as_samples_of_one_parent(trace, parent, verdict):
    with TraceWriter(trace, 2) as writer:
        for child in range(3):
            writer.request(child, [0], {"temperature": 1, "seed": 5}, parent=parent)
            for step in range(40):
                writer.step(child, [step % 2], raw=[0.0, 0.0])
    assert check(trace).verdict == verdict


def test_every_field_of_a_sampled_round_reaches_the_oracle(trace):
    def verdict(u_accept):
        with TraceWriter(trace, 2, meta={"note": np.int64(3)}) as writer:
            writer.request(7, torch.tensor([[0]]), {"temperature": np.float32(1), "top_k": None}, slot=0)
            writer.step(7, mx.array([1]), captured=False)
            writer.preempt(7, "swap")
            writer.resume(7, "swap")
            writer.step(
                7,
                np.array([0, 1]),
                anchor=torch.tensor(1),
                drafts=[mx.array(0)],
                raw=torch.zeros(1, 2, 2),
                q=np.array([[0.8, 0.2]]),
                u_accept=torch.tensor([u_accept]),
                u_sample=mx.array(0.75),
                allowed=[[0, 1], [0, 1]],
                ms={"verify": 1.5},
            )
            writer.finish(7, [1, 0, 1], stats={"rounds": 1, "proposed": 1, "accepted": torch.tensor(1)})
        return check(trace)

    good = verdict(0.5)
    assert (good.verdict, good.rows, good.unchecked) == ("pass", 2, 1)
    assert checks_of(verdict(0.7)) == {"accept"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"raw": np.zeros(4)}, "not float64"),
        ({"raw": np.zeros(4, np.int32)}, "not int32"),
        ({"raw": "logits"}, "not str"),
        ({"raw": np.float32(1)}, "last dimension"),
        ({"raw": [1.0, 2.0]}, "2 wide"),
        ({"raw": [RAW, RAW]}, "raw has 2 rows"),
        ({"raw": [RAW, RAW[:3]]}, "share a type and a width"),
        ({"raw": None}, "captured=False"),
        ({"captured": False}, "takes no rows"),
        ({"tokens": []}, "at least one"),
        ({"tokens": [1.5]}, "integers"),
        ({"tokens": np.ones((2, 2), int)}, "one sequence"),
        ({"q": "onehot"}, "one-hot"),
        ({"banned": [[0]], "allowed": [[1]]}, "not both"),
        ({"kept": [[0], [1]]}, "2 lists for 1 whole rows"),
    ],
)
def test_a_bad_step_is_refused_and_writes_nothing(trace, changes, message):
    with TraceWriter(trace, 4) as writer:
        with pytest.raises((TypeError, ValueError), match=message):
            write_one_step(writer, **changes)
        write_one_step(writer, "b")
    assert assert_passes(trace).rows == 1


def test_misuse_of_requests_is_named(trace):
    with TraceWriter(trace, 4) as writer:
        with pytest.raises(ValueError, match="did you mean 'repetition_penalty'"):
            writer.request("a", [], {"repeat_penalty": 2})
        with pytest.raises(ValueError, match="never opened"):
            writer.finish("a")
        write_one_step(writer)
        writer.finish("a")
        with pytest.raises(ValueError, match="has finished"):
            writer.step("a", 1, raw=RAW)
        with pytest.raises(ValueError, match="used before"):
            writer.request("a", [])
    with pytest.raises(decodecheck.CaptureError, match="closed"):
        writer.request("b", [])


@pytest.mark.parametrize("dialect", ["vlm", {"tie": "any"}, {"ties": "first"}, {"division": ["halve"]}])
def test_a_bad_dialect_leaves_an_earlier_trace_alone(trace, dialect):
    trace.write_text("earlier")
    with pytest.raises(ValueError, match="unknown"):
        TraceWriter(trace, 4, dialect)
    assert trace.read_text() == "earlier"


def test_an_exception_leaves_the_trace_unsealed(trace):
    with pytest.raises(KeyError), TraceWriter(trace, 4) as writer:
        write_one_step(writer)
        raise KeyError
    verdict = check(trace)
    assert (verdict.verdict, verdict.rows) == ("error", 1)


def run_writer(trace, then):
    program = f"""
import decodecheck, os, resource, signal, sys
writer = decodecheck.TraceWriter(sys.argv[1], 4)
writer.request("a", [])
writer.step("a", 0, raw=[1, 0, 0, 0])
{then}
"""
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "runners/adapters/python")}
    return subprocess.run(
        [sys.executable, "-c", program, trace], env=environment, capture_output=True, text=True
    )


def test_a_killed_engine_leaves_its_whole_steps(trace):
    assert run_writer(trace, "os.kill(os.getpid(), signal.SIGKILL)").returncode == -signal.SIGKILL
    verdict = check(trace)
    assert (verdict.verdict, verdict.rows) == ("error", 1)


def test_a_trace_is_never_sealed_after_a_failed_write(trace):
    done = run_writer(
        trace,
        """
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
try:
    writer.step("a", 0, raw=[1.0] * 2000)
except OSError:
    writer.close()
""",
    )
    assert "is incomplete" in done.stderr
    verdict = check(trace)
    assert (verdict.verdict, verdict.rows) == ("error", 1)


def test_threads_share_a_writer(trace):
    def decode(slot):
        writer.request(slot, [])
        for _ in range(50):
            writer.step(slot, slot, raw=np.eye(4, dtype=np.float32)[slot])

    with TraceWriter(trace, 4) as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(decode, range(4)))
    assert assert_passes(trace).rows == 200


def test_the_presets_are_those_of_the_c_writer(trace):
    library = ctypes.CDLL(find_library())
    library.dc_dialect_preset_name.restype = ctypes.c_char_p
    names = itertools.takewhile(bool, map(library.dc_dialect_preset_name, itertools.count()))
    stored = {}
    for name in names:
        # dc_capture_options begins with path, vocab and dialect; zeros leave the rest absent.
        options, capture = (ctypes.c_char_p * 16)(bytes(trace), 4, name), ctypes.c_void_p()
        library.dc_capture_open(ctypes.byref(capture), options, None)
        library.dc_capture_close(capture, None)
        stored[name.decode()] = events(trace, "trace")[0]["dialect"]
    assert {name: dialect_fields(name) for name in PRESETS} == stored


def test_the_header_holds_every_field(trace):
    TraceWriter(trace, 4, {"base": "llama.cpp", "ulps": 3}).close()
    assert events(trace, "trace")[0]["dialect"] == {**dialect_fields("llama.cpp"), "ulps": 3}
