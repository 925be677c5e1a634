"""The stock llama-server with the samplers beyond the usual four, and with a grammar."""

from collections import Counter

from llama_harness import DISTILGPT2, HELPERS, Server, events

PROMPTS = ["one two three one two three one two", "She said: no. She said: no. She", "A list:", "It was"]
DRY = {
    "dry_multiplier": 0.8,
    "dry_allowed_length": 1,
    "dry_sequence_breakers": ["\n", ":", "e said", "wo th"],
}
XTC = {"xtc_probability": 0.5, "xtc_threshold": 0.1}
NUMBERS = {"type": "array", "items": {"type": "integer"}, "minItems": 4}
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}, "ages": NUMBERS}, "required": ["name"]}
# min_p removes the tokens that a grammar or top_n_sigma has masked, which typical_p cannot bear.
ORDER = ["penalties", "dry", "top_n_sigma", "top_k", "min_p", "typ_p", "xtc", "temperature"]
ALL = {**DRY, **XTC, "typical_p": 0.8, "top_n_sigma": 2, "repeat_penalty": 1.1, "samplers": ORDER}
ARGUMENTS = ["--parallel", "4", "--ctx-size", "1024"]


def test_a_thousand_rows_pass(folder):
    cases = [
        {**ALL, "temperature": 1.1},
        {"dry_multiplier": 1.5, "dry_penalty_last_n": 32, "temperature": 0},
        {**XTC, "typical_p": 0.6, "min_keep": 3},
        {"top_n_sigma": 1.5, "dynatemp_range": 0.5, "dynatemp_exponent": 1.5},
        {"typical_p": 0.5, "temperature": 0},
        {"samplers": ["temperature", "min_p", "xtc", "top_k"], "temperature": 1.4, **XTC},
    ]
    with Server(folder, DISTILGPT2, *ARGUMENTS) as server:
        whole = {"return_tokens": True, "n_predict": 40}
        answers = []
        for case in cases:
            answers += server.post("/completion", prompt=PROMPTS, ignore_eos=True, **whole, **case)
        for case in [{}, ALL]:
            answers += server.post("/completion", prompt=PROMPTS, json_schema=SCHEMA, **whole, **case)
    verdict = server.verdict()
    assert (verdict["verdict"], verdict["settings_source"], verdict["unchecked"]) == ("pass", "client", 0)
    assert "steps-without-rows" not in [gap["reason"] for gap in verdict["gaps"]]

    tokens = sum(len(answer["tokens"]) for answer in answers)
    assert tokens >= 1000
    steps = Counter(step["request"] for step in events(server.trace, "step"))
    constrained = [
        request["meta"]["draws_of"]
        for request in events(server.trace, "request")
        if "draws_of" in request["meta"]
    ]
    assert len(constrained) == 8
    assert all(steps[f"{name}-draws"] > steps[name] for name in constrained), "no draw was refused"
    assert verdict["undecided"] < tokens / 10
    print(f"\n{tokens} tokens, {verdict['rows']} rows, {verdict['undecided']} undecided")


def test_each_wrong_stage_is_caught(folder):
    cases = [
        ({**DRY, "temperature": 0}, "wrong-logit"),
        ({"xtc_probability": 1, "xtc_threshold": 0.05}, "cut-by-xtc"),
        ({"typical_p": 0.2, "temperature": 2}, "cut-by-typical_p"),
        ({"top_n_sigma": 0.5, "temperature": 2}, "cut-by-top_n_sigma"),
        ({"xtc_probability": 1, "xtc_threshold": 0.05, "json_schema": SCHEMA}, "cut-by-xtc"),
    ]
    with Server(
        folder, DISTILGPT2, *ARGUMENTS, env={"LD_PRELOAD": str(HELPERS / "wrong_sampler.so")}
    ) as server:
        for settings, _ in cases:
            server.post("/completion", prompt=PROMPTS[0], n_predict=16, **settings)
    found = {
        (each["request"].removesuffix("-draws"), each["reason"]) for each in server.verdict()["findings"]
    }
    assert found >= {(str(number), reason) for number, (_, reason) in enumerate(cases, 1)}


def test_typical_p_goes_wrong_behind_a_mask(folder):
    """Both requests have the same tokens left at typical_p. In the second, masked ones lie among them."""
    asked = {"prompt": PROMPTS[3], "n_predict": 24, "top_n_sigma": 1.5, "typical_p": 0.3, "min_p": 1e-30}
    with Server(folder, DISTILGPT2, *ARGUMENTS) as server:
        server.post("/completion", **asked, ignore_eos=True, samplers=ORDER)
        server.post("/completion", **asked, ignore_eos=True)
    found = {(each["request"], each["reason"]) for each in server.verdict()["findings"]}
    assert found == {("2", "cut-by-typical_p")}
