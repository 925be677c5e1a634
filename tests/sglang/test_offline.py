"""The `with` block around SGLang's offline engine."""

import asyncio
import itertools
import json
import os
import shutil
from pathlib import Path

import changes
import decodecheck
import pytest
from offline import events, in_turn, run, then, together

PROMPTS = ["one, two, one, two, one,", "abc", "the quick brown fox jumps over the lazy dog, and then sleeps."]
PENALTIES = [
    {"repetition_penalty": 1.3},
    {"frequency_penalty": 0.3, "presence_penalty": 0.5},
    {"repetition_penalty": 0.9, "frequency_penalty": 0.1, "presence_penalty": -0.2, "logit_bias": {"7": 1.5}},
]
GREEDY = [{"temperature": 0}]
SAMPLED = [{}, {"temperature": 1.4, "top_k": 12, "top_p": 0.9}, {"temperature": 0.7}]
MIN_P = [{"temperature": 0.8, "min_p": 0.05}]  # SGLang refuses it under speculation
SCHEMA = {"type": "object", "properties": {"a": {"enum": [1, 22, 333]}}, "required": ["a"]}
FEATURES = [
    ("abc", {"n": 3, "max_new_tokens": 12, "sampling_seed": 5}),
    ("abc", {"regex": "[a-f]{9}[0-9]{4}", "frequency_penalty": 0.4}),
    ("abc", {"regex": "[a-f]{5}", "ignore_eos": True}),
    ("abc", {"json_schema": json.dumps(SCHEMA), "max_new_tokens": 30, "presence_penalty": 0.4}),
    ("abc", {"stop": ["a", "b", "c"], "logit_bias": {"2": 3.0}}),
    ("abc", {"stop_token_ids": [9], "min_new_tokens": 6, "logit_bias": {"9": 9.0}}),
    ("abc", {"ignore_eos": True, "min_new_tokens": 6, "max_new_tokens": 12, "logit_bias": {"1": 9.0}}),
    ("abcde" * 100, {"ignore_eos": True, "max_new_tokens": None}),  # ends with the context
]
NGRAM = {"speculative_algorithm": "NGRAM", "speculative_num_draft_tokens": 6}


def traffic(samplers, length):
    """Each sampler with each kind of penalty."""
    pairs = zip(itertools.cycle(PROMPTS), itertools.product(samplers, PENALTIES))
    return [
        (prompt, {**a, **b, "max_new_tokens": length, "min_new_tokens": length // 2})
        for prompt, (a, b) in pairs
    ]


def drafter(tiny, branches, nodes):
    return {
        "speculative_algorithm": "STANDALONE",
        "speculative_draft_model_path": str(tiny / "draft"),
        "speculative_num_steps": 3,
        "speculative_eagle_topk": branches,
        "speculative_num_draft_tokens": nodes,
    }


def failed_checks(trace):
    verdict = decodecheck.check(trace)
    assert verdict.verdict == "fail", verdict
    return {finding.check for finding in verdict.findings}


async def awkward_clients(engine):
    """One uses an id twice, one sends a batch, one is aborted, one reads a stream, and one is refused."""
    with pytest.raises(ValueError, match="grammar"):
        await engine.async_generate("abc", {"regex": "(", "logit_bias": {"4": 9.0}, "min_new_tokens": 2})
    for _ in range(2):
        await engine.async_generate("abc", {"max_new_tokens": 4}, rid="again")
    await engine.async_generate(input_ids=[[4, 5], [6]], sampling_params={"max_new_tokens": 4})
    endless = {"max_new_tokens": 400, "ignore_eos": True}
    async for _ in await engine.async_generate("abc", endless, stream=True, rid="aborted"):
        engine.tokenizer_manager.abort_request("aborted")
    async for _ in await engine.async_generate(
        "abc", {"max_new_tokens": 9}, stream=True, return_logprob=True
    ):
        await asyncio.sleep(0)


def test_plain_decoding_under_overlap_retraction_and_chunks(tiny, trace, measured):
    alone = in_turn(traffic(GREEDY + SAMPLED, 8))
    crowd = together(traffic(GREEDY + SAMPLED + MIN_P, 100), return_logprob=True)
    options = {"changes": [changes.retraction], "chunked_prefill_size": 32}
    tokens, replies, *_ = run(
        tiny / "target", then(alone, crowd, together(FEATURES), awkward_clients), trace, **options
    )
    measured(decodecheck.assert_passes(trace, min_rows=1000))
    assert tokens == run(tiny / "target", alone, **options)

    outputs = {event["request"]: event["output"] for event in events(trace, "finish")}
    assert len(outputs) == len(events(trace, "request"))
    assert all(outputs[reply["meta_info"]["id"]] == reply["output_ids"] for reply in replies)
    sampled = {event["id"] for event in events(trace, "request") if event["params"]["temperature"] > 0}
    assert sum(event["request"] in sampled for event in events(trace, "resume")) >= 5
    assert len([event for event in events(trace, "request") if "parent" in event]) == 3
    assert any("allowed" in step for step in events(trace, "step"))
    assert decodecheck.check(trace)["coverage"]["logprobs"] >= 600


def test_a_drafters_trees_greedy_and_sampled(tiny, trace, measured):
    alone = in_turn(traffic(GREEDY + SAMPLED[:1], 8))
    crowd = together(traffic(GREEDY + SAMPLED, 32), return_logprob=True)
    options = {"changes": [changes.sampled_verification, changes.retraction], **drafter(tiny, 2, 6)}
    tokens, *_ = run(tiny / "target", then(alone, crowd, together(FEATURES)), trace, **options)
    measured(decodecheck.assert_passes(trace, min_rows=1000))
    assert tokens == run(tiny / "target", alone, **options)

    trees = [step for step in events(trace, "step") if "parents" in step]
    assert sum(len(step["tokens"]) > 1 and step["tokens"][0] != step["drafts"][0] for step in trees) >= 5
    assert events(trace, "resume")


def test_sglang_on_a_cpu_verifies_sampled_requests_greedily(tiny, trace):
    run(tiny / "target", together(traffic([{"temperature": 1.5}], 60)), trace, **drafter(tiny, 1, 4))
    assert failed_checks(trace) == {"distribution"}


@pytest.mark.matrix
def test_digests_with_retraction_and_a_grammar(tiny, trace):
    crowd = together([*traffic(GREEDY + SAMPLED[1:2], 12), FEATURES[1], FEATURES[5]])
    run(tiny / "target", crowd, trace, changes=[changes.retraction], digests=True)
    verdict = decodecheck.assert_passes(trace, min_rows=60)
    assert not {"requests-unfinished", "rows-dropped"} & {gap.reason for gap in verdict.gaps}
    steps = events(trace, "step")
    assert all("digests" in step for step in steps) and any("allowed" in step for step in steps)
    assert events(trace, "resume") and any("anchor" in step for step in steps)


def test_a_wrong_sampler_is_caught(tiny, trace):
    run(tiny / "target", together(traffic([{}, {}], 100)), trace, changes=[changes.temperature_halved])
    assert failed_checks(trace) == {"distribution"}


def test_real_weights_in_bf16(trace, measured):
    requests = [
        ("The lighthouse keeper wrote", settings) for _, settings in traffic(GREEDY + SAMPLED[1:2], 20)
    ]
    model = Path(os.environ["DC_MODELS"], "distilgpt2")
    run(model, together(requests, return_logprob=True), trace, dtype="bfloat16")
    measured(decodecheck.assert_passes(trace, min_rows=100))
    trace.with_suffix(".jsonl.rows").unlink()


@pytest.mark.matrix
def test_ngram_trees(tiny, trace, measured):
    clients = then(together(traffic(GREEDY + SAMPLED, 36)), together(FEATURES), awkward_clients)
    options = {"changes": [changes.sampled_verification], "incremental_streaming_output": True, **NGRAM}
    run(tiny / "target", clients, trace, **options)
    measured(decodecheck.assert_passes(trace, min_rows=1000))


@pytest.mark.matrix
@pytest.mark.parametrize("rule", ["one-hot", "token", "block"])
def test_sampled_chains(rule, tiny, trace, tmp_path, measured):
    options = {"changes": [changes.sampled_verification], **drafter(tiny, 1, 4)}
    if rule != "one-hot":  # only an EAGLE head has a q; this one gets random weights
        head = shutil.copytree(tiny / "draft", tmp_path / "head")
        config = json.loads((head / "config.json").read_text())
        config.update(architectures=["LlamaForCausalLMEagle"], num_hidden_layers=1)
        (head / "config.json").write_text(json.dumps(config))
        options.update(
            speculative_algorithm="EAGLE",
            speculative_draft_model_path=str(head),
            speculative_draft_load_format="dummy",
            speculative_use_rejection_sampling=True,
        )
    if rule == "block":
        options["changes"].append(changes.block_verification)
    run(tiny / "target", together(traffic(SAMPLED, 50)), trace, **options)
    measured(decodecheck.assert_passes(trace, min_rows=1000))
    rounds = [step for step in events(trace, "step") if "drafts" in step]
    assert all((step["q"] == "one-hot") == (rule == "one-hot") for step in rounds)
    assert all(("verify" in step) == (rule == "block") for step in rounds)


@pytest.mark.matrix
def test_real_weights_with_a_drafter(trace, measured):
    requests = [("One, two. One, two. One,", settings) for _, settings in traffic(GREEDY, 28)]
    run(Path(os.environ["DC_MODELS"], "distilgpt2"), together(requests), trace, **NGRAM)
    measured(decodecheck.assert_passes(trace, min_rows=100))
    trace.with_suffix(".jsonl.rows").unlink()


@pytest.mark.matrix
def test_tensor_parallelism(tiny, trace, measured):
    run(
        tiny / "target",
        together(traffic(GREEDY + SAMPLED, 30)),
        trace,
        changes=[changes.two_ranks],
        tp_size=2,
    )
    measured(decodecheck.assert_passes(trace, min_rows=200))


@pytest.mark.matrix
def test_ranks_that_disagree_cannot_pass(tiny, trace):
    requests = [("abc", {"temperature": 0, "max_new_tokens": 1, "ignore_eos": True})] * 2
    fault = changes.second_rank_picks_another_token
    with pytest.raises(decodecheck.CaptureError, match="the ranks disagree"):
        run(
            tiny / "target",
            in_turn([("abc", {"max_new_tokens": 3}), *requests]),
            trace,
            changes=[changes.two_ranks, fault],
            tp_size=2,
        )
    assert decodecheck.check(trace).verdict == "error"


@pytest.mark.matrix
def test_a_wrong_penalty_in_a_tree_is_named(tiny, trace):
    requests = together([("abc", {"temperature": 0, "frequency_penalty": 0.3, "max_new_tokens": 16})])
    run(tiny / "target", requests, trace, changes=[changes.drafts_not_counted], **drafter(tiny, 2, 6))
    assert "penalty" in failed_checks(trace)
    assert any("drafts-not-counted" in finding.causes for finding in decodecheck.check(trace).findings)


@pytest.mark.matrix
def test_a_setting_lost_behind_the_client_is_caught(tiny, trace):
    run(tiny / "target", together(traffic(GREEDY, 20)), trace, changes=[changes.presence_lost_in_front_end])
    assert "penalty" in failed_checks(trace)


@pytest.mark.matrix
def test_an_engine_goes_on_when_capture_stops(tiny, trace, tmp_path):
    async def client(engine):
        tokens = await in_turn(traffic(GREEDY, 8))(engine)
        (tmp_path / "served").write_text(str(len(tokens)))

    with pytest.raises(decodecheck.CaptureError, match="accept threshold"):
        run(tiny / "target", client, trace, speculative_accept_threshold_acc=0.5, **drafter(tiny, 1, 4))
    assert (tmp_path / "served").read_text() == "3"


@pytest.mark.matrix
def test_two_faults_of_sglangs_own(tiny, trace):
    async def clients(engine):
        best = {"temperature": 0.5, "top_k": 1, "max_new_tokens": 4}
        await engine.async_generate("abc", best, return_logprob=True, rid="top-k 1")
        with pytest.raises(Exception, match="Grammar accept_token failed"):
            await engine.async_generate(
                "abc", {"temperature": 0, "regex": "ab", "min_new_tokens": 6}, rid="short grammar"
            )

    run(tiny / "target", clients, trace)
    found = {(finding.request, finding.check) for finding in decodecheck.check(trace).findings}
    assert {("top-k 1", "logprobs"), ("short grammar", "pick")} <= found
