"""The settings that the adapter writes for a call."""

from collections import defaultdict

from decodecheck.vllm_settings import Asked


def test_a_greedy_request_keeps_its_seed():
    """`audit` pairs a prompt's rows, alone and under load, by that seed."""
    settings = defaultdict(lambda: None, temperature=0, seed=32)
    asked = Asked(settings, frozenset(), 128, "raw_logprobs", first_engine=True)
    assert asked.params(prompt_length=4, index=1)["seed"] == 33
