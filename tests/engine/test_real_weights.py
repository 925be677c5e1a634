"""The built-in engine on saved weights, against transformers. `make test-engines` runs this."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

COMMAND = Path(os.environ["DC_BUILD"]) / "decodecheck"
GPT2 = Path(os.environ["DC_MODELS"]) / "gpt2"
DISTILGPT2 = Path(os.environ["DC_MODELS"]) / "distilgpt2"
FIXTURE = Path(__file__).parents[2] / "fixtures/engine/gpt2.json"
SHORT = [FIXTURE, "--request-count", 3, "--max-tokens", 10, "--slots", 2, "--preempt-every", 2]
# GPT-2's logits lie near -100, where one f32 ulp is 8e-6.
TOLERANCE = 2e-3


def run(*arguments):
    command = [COMMAND, "run", "--format", "json", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def distances(trace, folder):
    """The largest difference from transformers' logits, for each of the engine's paths."""
    model = GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32).eval()
    tokens, largest = {}, {}
    for event in map(json.loads, trace.read_text().splitlines()):
        if event["type"] == "request":
            tokens[event["id"]] = event["prompt"]
        elif event["type"] == "step":
            count, width = event["raw"]["shape"]
            rows = trace.parent / event["raw"]["file"]
            got = np.fromfile(rows, "<f4", count * width, offset=event["raw"]["offset"])
            fed = torch.tensor([tokens[event["request"]] + event.get("drafts", [])])
            with torch.no_grad():
                want = model(fed, logits_to_keep=count).logits.numpy().ravel()
            (path,) = {"prefill", "decode", "verify"} & set(event["ms"])
            largest[path] = np.maximum(largest.get(path, 0), np.abs(got - want).max())
            tokens[event["request"]] += event["tokens"]
    print(folder.name, largest)
    return largest


@pytest.mark.parametrize(
    ("folder", "drafter", "preempt", "path"),
    [(GPT2, DISTILGPT2, "swap", "verify"), (DISTILGPT2, "none", "recompute", "decode")],
)
def test_logits_agree_with_transformers(tmp_path, folder, drafter, preempt, path):
    trace = tmp_path / "run.jsonl"
    run(*SHORT, "--model", folder, "--drafter", drafter, "--preempt", preempt, "-o", trace)
    largest = distances(trace, folder)
    assert set(largest) == {"prefill", path}
    assert all(distance < TOLERANCE for distance in largest.values()), largest


@pytest.mark.parametrize("fault", [None, "corrupt-kv"])
def test_an_untied_bf16_model_agrees_unless_its_cache_is_corrupt(tmp_path, fault):
    torch.manual_seed(0)
    shape = {"vocab_size": 50, "n_positions": 40, "n_embd": 24, "n_inner": 40, "n_head": 3, "n_layer": 2}
    config = GPT2Config(**shape, tie_word_embeddings=False, initializer_range=0.3)
    GPT2LMHeadModel(config).to(torch.bfloat16).save_pretrained(tmp_path)
    trace = tmp_path / "run.jsonl"
    run("--model", tmp_path, "-o", trace, *(["--fault", fault] if fault else []))
    largest = distances(trace, tmp_path)
    assert largest["prefill"] < TOLERANCE
    assert (largest["verify"] < TOLERANCE) == (fault is None)


def test_a_thousand_gpt2_rows_pass_and_capture_changes_no_token():
    arguments = [FIXTURE, "--model", GPT2, "--drafter", DISTILGPT2]
    on, off = run(*arguments), run(*arguments, "--capture", "off")
    assert on["verdict"] == "pass"
    assert on["rows"] >= 1000
    assert 0 < on["run"]["accepted"] < on["run"]["proposed"]
    assert on["run"]["requests"] == off["run"]["requests"]


def test_the_fixtures_ids_spell_its_text():
    tokenizer = AutoTokenizer.from_pretrained(GPT2)
    for request in json.loads(FIXTURE.read_text())["requests"]:
        assert tokenizer.encode(request["text"]) == request["prompt"]
