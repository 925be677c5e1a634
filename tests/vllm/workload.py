"""Requests for the tiny model, and ways to read the traces that they leave."""

import json
from pathlib import Path

NGRAM = {"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_min": 1, "prompt_lookup_max": 2}
PROMPTS = ["abcabcabcab", "one, two, one, two, one", "x", "the cat sat on the mat. the cat"]
PENALTIES = [
    {"temperature": 0, "repetition_penalty": 1.3},
    {"temperature": 0.7, "frequency_penalty": 0.4, "presence_penalty": 0.3},
    {"temperature": 0, "frequency_penalty": -0.1, "logit_bias": {4: 2.5, 9: -3.0}},
    {"temperature": 1.3, "repetition_penalty": 1.1, "presence_penalty": 0.8, "min_p": 0.05},
]


def penalized(count, length, **more):
    """`count` pairs of a prompt and its settings, greedy and sampled in turn."""
    common = {"max_tokens": length, "ignore_eos": True, **more}
    return [(PROMPTS[i // 2 % 4], {**PENALTIES[i % 4], "seed": 100 * i, **common}) for i in range(count)]


def events(trace, kind):
    return [event for event in map(json.loads, Path(trace).read_text().splitlines()) if event["type"] == kind]


def outputs(trace):
    return sorted(finish["output"] for finish in events(trace, "finish"))


def failed_checks(verdict):
    assert verdict.verdict == "fail", verdict.data
    return {finding.check for finding in verdict.findings}
