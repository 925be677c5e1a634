"""`record` around the stock llama-server."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, takewhile

import pytest
from llama_harness import DISTILGPT2, GPT2, HELPERS, PINNED, Server, drafting_with, events

PENALTIES = {"repeat_penalty": 1.15, "frequency_penalty": 0.2, "presence_penalty": 0.1}
WHOLE = {"ignore_eos": True, "return_tokens": True}
PROMPTS = [
    "The capital of France is",
    "Once upon a time, there",
    "1, 2, 3, 4,",
    "In a report published today",
]
CHAT = [{"role": "user", "content": "Name three rivers."}]


def repeatable_requests(server):
    """The prompts of one request enter the slots together, so every run makes the same batches."""
    greedy = server.post("/completion", prompt=PROMPTS, n_predict=100, temperature=0, **PENALTIES, **WHOLE)
    sampled = server.post("/completion", prompt=PROMPTS, n_predict=100, seed=5, **PENALTIES, **WHOLE)
    return greedy + sampled


def concurrent_requests(server):
    settings = [
        {"temperature": 0, "repeat_last_n": 8, "logit_bias": [[13, False], [262, -1.5]]},
        {"temperature": 0, "repeat_last_n": -1 if PINNED else 1024, "frequency_penalty": -0.1},
        {"temperature": 1.2, "top_k": 0, "top_p": 0.8, "min_p": 0, "repeat_penalty": 0.9},
        {"temperature": 0.7, "top_k": 5, "logit_bias": {"11": 2}},
    ]

    def send(prompt, own):
        return server.post("/completion", prompt=prompt, n_predict=60, **{**PENALTIES, **WHOLE, **own})

    with ThreadPoolExecutor(len(settings)) as clients:
        return list(clients.map(send, PROMPTS, settings))


def accepted_drafts(step):
    pairs = zip(step["tokens"], step.get("drafts", []), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


@pytest.mark.parametrize("speculative", [False, True], ids=["plain", "speculative"])
def test_a_thousand_rows_pass_and_capture_changes_no_token(folder, speculative):
    arguments = ["--parallel", "4", "--ctx-size", "1024", *(drafting_with(DISTILGPT2) if speculative else [])]
    with (
        Server(folder / "off", GPT2, *arguments, recorded=False) as off,
        Server(folder / "on", GPT2, *arguments) as on,
        ThreadPoolExecutor(1) as beside,
    ):
        unrecorded = beside.submit(repeatable_requests, off)
        answers = repeatable_requests(on)
        assert [a["tokens"] for a in answers] == [a["tokens"] for a in unrecorded.result()]
        answers += concurrent_requests(on)

    verdict = on.verdict()
    assert (verdict["verdict"], verdict["settings_source"], verdict["unchecked"]) == ("pass", "client", 0)
    assert verdict["rows"] == sum(len(answer["tokens"]) for answer in answers) >= 1000
    assert all("output" in finish for finish in events(on.trace, "finish"))

    steps = events(on.trace, "step")
    proposed = sum(len(step.get("drafts", [])) for step in steps)
    accepted = sum(map(accepted_drafts, steps))
    assert proposed == sum(answer["timings"].get("draft_n", 0) for answer in answers)
    assert accepted == sum(answer["timings"].get("draft_n_accepted", 0) for answer in answers)
    assert (0 < accepted < proposed) == speculative

    concurrent = [step["request"] for step in steps if int(step["request"]) > 2 * len(PROMPTS)]
    assert sum(a != b for a, b in pairwise(concurrent)) > 20, "the clients were not served together"
    print(
        f"\n{verdict['rows']} rows, {proposed} drafts, {accepted} accepted, {verdict['undecided']} undecided"
    )


def test_every_endpoint_streaming_caching_and_stops(folder):
    short = {"n_predict": 8, **PENALTIES}
    arguments = ["--parallel", "2", "--ctx-size", "512", "--no-warmup", "--repeat-last-n", "20"]
    with Server(folder, DISTILGPT2, *arguments, *drafting_with(DISTILGPT2), ctrl_c=True) as server:
        first = server.post("/completion", prompt=PROMPTS[1], id_slot=0, temperature=0, **short, **WHOLE)
        again = server.post("/completion", prompt=PROMPTS[1] + first["content"], id_slot=0, **short, **WHOLE)
        assert again["timings"]["cache_n"] > 5
        server.post("/completion", prompt=[464, 3139, 286], stream=True, temperature=0, **short, **WHOLE)
        server.post("/completion", prompt="a", logit_bias=[[" the", 3]], n_probs=2, **short)
        ended = server.post("/completion", prompt="a", logit_bias=[[50256, 99]], return_tokens=True, **short)
        stopped = server.post("/completion", prompt=PROMPTS[2], stop=[","], temperature=0, **short, **WHOLE)
        assert (ended["stop_type"], stopped["stop_type"]) == ("eos", "word")
        server.post("/completion", prompt="a", grammar="root ::= [0-9]+", temperature=0, **short)
        server.post("/completion", prompt="a", samplers=["top_k", "temperature"], **short)
        for stream in (False, True):
            server.post("/v1/completions", prompt=PROMPTS[0], stream=stream, max_tokens=10, **PENALTIES)
            server.post("/v1/chat/completions", messages=CHAT, stream=stream, n=2, max_tokens=10, **PENALTIES)
            prefilled = [*CHAT, {"role": "assistant", "content": "The Nile, "}]
            server.post("/v1/chat/completions", messages=prefilled, stream=stream, max_completion_tokens=6)
            server.post("/v1/responses", input="Name a river.", stream=stream, max_output_tokens=6)
    verdict = server.verdict()
    assert (verdict["verdict"], verdict["settings_source"], verdict["unchecked"]) == ("pass", "client", 0)
    assert len(events(server.trace, "request")) == 18


def test_what_cannot_be_modelled_is_counted_by_name(folder):
    lose_picks = {
        "mirostat": {"mirostat": 1, "samplers": ["top_k"], "top_k": 5, **PENALTIES},
        "mirostat-v2": {"mirostat": 2},
        "adaptive-p": {"samplers": ["penalties", "adaptive_p"], "adaptive_target": 0.3, **PENALTIES},
        "penalties after top_k": {"samplers": ["top_k", "penalties"], **PENALTIES},
    }
    lose_rows = {
        "two biases for one token": {"logit_bias": [[11, 0.1], [11, 0.2]]},
        "backend sampling": {"backend_sampling": True, "samplers": ["top_k", "temperature"]},
    }
    with Server(folder, DISTILGPT2, "--ctx-size", "512") as server:
        for settings in [{}, *lose_picks.values(), *lose_rows.values()]:
            server.post("/completion", prompt="a", n_predict=3, **WHOLE, **settings)
    verdict = server.verdict()
    assert (verdict["verdict"], verdict["rows"], verdict["unchecked"]) == ("pass", 15, 6)
    for reason in lose_picks:
        assert f"  picks unchecked: 3 steps of 1 request: {reason}\n" in server.output
    for reason in lose_rows:
        assert f"  unchecked: 3 steps of 1 request: {reason}\n" in server.output


def test_settings_that_the_server_drops_are_findings(folder):
    cases = [
        ("/completion", {"prompt": "a a", "repeat_penalty": 1.3}, "repeat_penalty"),
        ("/completion", {"prompt": "b", "top_p": 0.5}, "top_p"),
        ("/completion", {"prompt": "c", "dry_multiplier": 0.8}, "dry_multiplier"),
        ("/completion", {"prompt": "d", "mirostat": 2, "presence_penalty": 1}, "presence_penalty"),
        ("/v1/completions", {"prompt": "e", "response_format": {"type": "json_object"}}, "response_format"),
    ]
    arguments = ["--ctx-size", "512", "--samplers", "penalties;top_k;temperature", "--repeat-last-n", "0"]
    with Server(folder, DISTILGPT2, *arguments) as server:
        for path, body, _ in cases:
            server.post(path, n_predict=3, **body)
    found = [each for each in server.verdict()["findings"] if each["reason"] == "setting-not-applied"]
    assert len(found) == len(cases)
    assert all(key in finding["message"] for finding, (_, _, key) in zip(found, cases, strict=True))


def test_json_formats_and_tools_are_checked_at_the_default_temperature(folder):
    schema = {"type": "object", "properties": {"river": {"type": "string"}}, "required": ["river"]}
    tool = {"type": "function", "function": {"name": "find", "description": "Finds", "parameters": schema}}
    cases = [
        {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}},
        {"response_format": {"type": "json_object"}},
        {"tools": [tool]},
        {"tools": [tool], "tool_choice": "required"},
    ]
    with Server(folder, DISTILGPT2, "--parallel", "1", "--ctx-size", "1024") as server:
        answers = [
            server.post("/v1/chat/completions", messages=CHAT, max_tokens=6, **PENALTIES, **case)
            for case in cases
        ]
    # b9222 makes no grammar for a JSON object without a schema, and its text shows that.
    text = answers[1]["choices"][0]["message"]["content"].lstrip()
    assert text.startswith(("{", "`")) != PINNED
    verdict = server.verdict()
    found = [(each["request"], each["reason"]) for each in verdict["findings"]]
    assert (found, verdict["unchecked"]) == ([("2", "setting-not-applied")] if PINNED else [], 0)
    assert "1-draws" in [request["id"] for request in events(server.trace, "request")]


def test_n_samples_pass_in_a_slot_that_held_unread_text(folder):
    with Server(folder, DISTILGPT2, "--parallel", "2", "--ctx-size", "512", "--batch-size", "32") as server:
        for _ in range(2):
            server.post("/v1/chat/completions", messages=CHAT, n=2, max_tokens=6, **PENALTIES)
    assert server.verdict()["verdict"] == "pass"
    parents = [request["parent"] for request in events(server.trace, "request")]
    assert parents == ["call-1", "call-1", "call-3", "call-3"]


def test_a_drafted_end_token_is_counted_by_each_releases_rule(folder):
    """The bias picks token 65, the penalty then moves it behind the end token, and the prompt drafts that."""
    steer = {"logit_bias": [[65, 200], [50256, 100]], "repeat_last_n": 1, "frequency_penalty": 150}
    ngrams = [
        "--spec-type",
        "ngram-simple",
        "--spec-ngram-simple-size-n",
        "2",
        "--spec-ngram-simple-size-m",
        "3",
    ]
    with Server(folder, DISTILGPT2, "--ctx-size", "256", *ngrams) as server:
        prompt = [64, 65, 50256, 66, 67] * 4 + [64]
        answer = server.post("/completion", prompt=prompt, n_predict=9, return_tokens=True, **steer)
    assert (answer["tokens"], answer["timings"]["draft_n_accepted"]) == ([65, 50256], 1 if PINNED else 0)
    assert answer["timings"]["draft_n"] > 1
    assert server.verdict()["verdict"] == "pass"


def test_backend_sampling_gives_no_rows_and_says_why(folder):
    with Server(folder, DISTILGPT2, "--ctx-size", "512", "--backend-sampling", logged=False) as server:
        server.post("/completion", prompt="a", n_predict=3)
        server.post("/completion", prompt="a", n_predict=3, **PENALTIES)
    assert server.status == 2
    assert "run without --backend-sampling" in server.output
    assert not server.trace.exists()


def test_a_wrong_sampler_is_caught(folder):
    wrong = {"LD_PRELOAD": str(HELPERS / "wrong_sampler.so")}
    with Server(folder, DISTILGPT2, "--ctx-size", "512", logged=False, env=wrong) as server:
        server.post("/completion", prompt="one two one two one", n_predict=8, temperature=0, **PENALTIES)
    verdict = server.verdict()
    assert (verdict["verdict"], verdict["settings_source"]) == ("fail", "sampler")
    assert "presence-frequency-swapped" in verdict["findings"][0]["causes"]


def test_restored_checkpoints_pass_without_penalties(folder, mamba):
    """The target draws evenly from three letters and the drafter repeats the last, so most drafts fail."""
    letters = {"logit_bias": [[token, 1000] for token in (64, 65, 66)], "top_k": 3, "top_p": 1, "min_p": 0}
    with Server(folder, mamba, "--parallel", "2", *drafting_with(mamba)) as server:
        answers = server.post(
            "/completion", prompt=PROMPTS[:2], n_predict=40, temperature=100, **letters, **WHOLE
        )
    verdict = server.verdict()
    assert (verdict["verdict"], verdict["settings_source"], verdict["unchecked"]) == ("pass", "client", 0)
    assert verdict["rows"] > sum(len(a["tokens"]) for a in answers), "the discarded picks were not checked"
    assert all(0 < a["timings"]["draft_n_accepted"] < a["timings"]["draft_n"] for a in answers)
    assert "restores: " in server.output


def test_the_clone_fault_reaches_the_stock_server_until_it_is_fixed(folder, mamba):
    with Server(folder, mamba, "--parallel", "1", *drafting_with(mamba)) as server:
        server.post(
            "/completion", prompt=PROMPTS[0], n_predict=20, temperature=0, frequency_penalty=2, **WHOLE
        )
    verdict = server.verdict()
    assert verdict["verdict"] == ("fail" if PINNED else "pass")
    assert {finding["check"] for finding in verdict["findings"]} == ({"penalty"} if PINNED else set())
    assert "restores: " in server.output


@pytest.mark.newest
@pytest.mark.parametrize("recurrent", [False, True], ids=["transformer", "recurrent"])
def test_sampled_drafts_pass(folder, mamba, recurrent):
    target, drafter, length = (mamba, mamba, 40) if recurrent else (GPT2, DISTILGPT2, 250)
    arguments = ["--parallel", "4", "--ctx-size", "2048", "--spec-draft-sampling", "probabilistic"]
    with Server(folder, target, *arguments, *drafting_with(drafter)) as server:
        answers = server.post("/completion", prompt=PROMPTS, n_predict=length, **PENALTIES, **WHOLE)
    verdict = server.verdict()
    assert (verdict["verdict"], verdict["settings_source"], verdict["unchecked"]) == ("pass", "client", 0)
    assert verdict["rows"] >= 4 * length
    assert all(0 < a["timings"]["draft_n_accepted"] < a["timings"]["draft_n"] for a in answers)


@pytest.mark.pinned
def test_a_stream_loses_the_tokens_of_half_a_character(folder):
    asked = {"prompt": "日本語" * 4, "n_predict": 6, "temperature": 0, "return_tokens": True}
    with Server(folder, DISTILGPT2, "--ctx-size", "256") as server:
        server.post("/completion", **asked)
        server.post("/completion", **asked, stream=True)
    assert [(found["check"], found["request"]) for found in server.verdict()["findings"]] == [
        ("delivery", "2")
    ]
