"""`record` around llama.cpp's other programs, and the interface that the shim was built against."""

import contextlib
import os
import pty
import re
import select
import subprocess
import sys
import time

import pytest
from llama_harness import (
    DISTILGPT2,
    HELPERS,
    LLAMACPP,
    TIMEOUT,
    check,
    drafting_with,
    events,
    program,
    record,
)

PENALTIES = ["--repeat-penalty", "1.2", "--frequency-penalty", "0.1", "--seed", "1", "--ctx-size", "256"]
SHORT = ["--prompt", "one two one two one two one", "--predict", "20", "--ignore-eos", *PENALTIES]


def run(command, text=""):
    return subprocess.run(
        command, input=text, capture_output=True, text=True, errors="replace", timeout=TIMEOUT
    )


def test_abi_h_agrees_with_llama_h():
    ours, real = (run([HELPERS / name]).stdout for name in ("layout-ours", "layout-real"))
    assert ours == real
    assert ours.endswith("the callbacks fit: 1\n")


@pytest.mark.pinned
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("llama-cli", ["--single-turn"]),
        ("llama-completion", []),
        ("llama-completion", ["--ctx-size", "256", "--predict", "300", "--context-shift", "--temp", "0"]),
        ("llama-speculative-simple", drafting_with(DISTILGPT2)),
        ("llama-lookup", []),
    ],
    ids=["cli", "completion", "context-shift", "speculative-simple", "lookup"],
)
def test_a_program_passes(folder, name, arguments):
    trace = folder / "run.jsonl"
    recorded = run(record(trace) + program(name, DISTILGPT2, *SHORT, *arguments))
    assert recorded.returncode == 0, recorded.stderr[-3000:]
    verdict = check(trace)
    assert (verdict["verdict"], verdict["settings_source"], verdict["unchecked"]) == ("pass", "sampler", 0)
    assert verdict["rows"] >= 20
    assert len(events(trace, "request")) == 1
    assert any("drafts" in step for step in events(trace, "step")) == (
        name not in ("llama-cli", "llama-completion")
    )


@pytest.mark.pinned
def test_the_text_is_the_same_with_capture_on_and_off(folder):
    command = program("llama-completion", DISTILGPT2, *SHORT)
    text = run(command).stdout
    assert len(text.split()) > 12
    assert run(record(folder / "run.jsonl") + command).stdout == text


@pytest.mark.pinned
def test_a_chat_on_a_terminal_is_sealed_after_ctrl_c(folder):
    trace = folder / "run.jsonl"
    command = record(trace) + program("llama-cli", DISTILGPT2, "--predict", "8", "--ignore-eos", *PENALTIES)
    child, terminal = pty.fork()
    if child == 0:
        os.execv(command[0], command)

    def read_until(pattern):
        seen = b""
        while not re.search(pattern, seen, re.DOTALL):
            assert select.select([terminal], [], [], TIMEOUT)[0], f"no {pattern} after {seen}"
            seen += os.read(terminal, 4096)

    try:
        read_until(b"\n> ")
        for line in (b"hello\n", b"and again\n"):
            os.write(terminal, line)
            read_until(rb"t/s \].*\n> ")
        # llama-cli sees the interrupt only when its read returns, and the signal may come before that read.
        os.write(terminal, b"\x03")
        time.sleep(1)
        with contextlib.suppress(OSError):  # it may have ended
            os.write(terminal, b"\n")
        read_until(b"recorded 16 rows of 2 requests")
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
    finally:
        os.close(terminal)
    assert check(trace)["verdict"] == "pass"


def test_a_library_opened_in_private_is_not_broken(folder):
    script = (
        "import ctypes, sys; llama = ctypes.CDLL(sys.argv[1]);"
        "llama.llama_sampler_init_greedy.restype = llama.llama_sampler_clone.restype = ctypes.c_void_p;"
        "print(bool(llama.llama_sampler_clone(ctypes.c_void_p(llama.llama_sampler_init_greedy()))))"
    )
    recorded = run(
        [*record(folder / "run.jsonl"), sys.executable, "-c", script, LLAMACPP / "lib/libllama.so"]
    )
    assert (recorded.returncode, recorded.stdout) == (2, "True\n")
    assert "no rows were captured" in recorded.stderr


@pytest.mark.pinned
def test_a_window_of_minus_one_reaches_the_stock_cli(folder):
    trace = folder / "run.jsonl"
    run(record(trace) + program("llama-completion", DISTILGPT2, *SHORT, "--repeat-last-n", "-1"))
    assert check(trace)["findings"][0]["causes"] == ["penalty-ignored"]


@pytest.mark.pinned
def test_a_program_that_overrules_the_chain_is_not_accused(folder):
    command = program("llama-speculative", DISTILGPT2, *SHORT, *drafting_with(DISTILGPT2), "--predict", "8")
    recorded = run(record(folder / "run.jsonl") + command)
    assert recorded.returncode == 2
    assert "tokens that the program chose" in recorded.stderr
