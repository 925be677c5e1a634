"""The `with` block around vllm.LLM."""

import contextlib
import os

import decodecheck
import decodecheck.vllm
import on_cpu
import pytest
from workload import NGRAM, events, failed_checks, outputs, penalized

matrix = pytest.mark.matrix
SEVERAL_PROCESSES = {"VLLM_ENABLE_V1_MULTIPROCESSING": "1", "VLLM_WORKER_MULTIPROC_METHOD": "fork"}
TWO_RANKS = {"tensor_parallel_size": 2, "distributed_executor_backend": "mp"}
RULES = [
    ("ab", {"temperature": 0.9, "top_k": 6, "top_p": 0.8, "max_tokens": 3}),
    ("ab", {"temperature": 1.0, "n": 3, "max_tokens": 4, "logprobs": 0}),
    ("abab", {"temperature": 0.001, "allowed_token_ids": [2, 3, 4], "logprobs": 1}),
    ("abab", {"temperature": 0, "logit_bias": {1: 30.0}, "min_tokens": 4}),
    ("abab", {"temperature": 0, "logit_bias": {1: 30.0}, "min_tokens": 3, "ignore_eos": True}),
    ("abab", {"temperature": 0, "logit_bias": {2: 30.0, 3: 20.0}, "bad_words": ["aa"]}),
    ("cdcd", {"temperature": 0, "logit_bias": {4: 30.0}, "stop": ["cc"]}),
    ("cdcd", {"temperature": 0, "logit_bias": {5: 30.0}, "stop_token_ids": [5]}),
    ("a1b2", {"temperature": 1.0, "regex": "[a-c]{2}[0-9]{2}", "presence_penalty": 0.5, "logprobs": 0}),
    ("abab", {"temperature": 0, "regex": "ab", "min_tokens": 5}),
]


def generate(model, trace, requests, *, resets=(), digests=None, **options):
    """The outputs, sorted. With a `trace` they are captured. The cache is reset at the steps in `resets`."""
    from vllm import LLM, SamplingParams
    from vllm.sampling_params import StructuredOutputsParams

    def params(index, regex=None, **settings):
        grammar = regex and StructuredOutputsParams(regex=regex)
        return SamplingParams(**{"seed": 10 * index, "max_tokens": 6, **settings}, structured_outputs=grammar)

    with decodecheck.vllm.capture(trace, digests=digests) if trace else contextlib.nullcontext():
        llm = LLM(str(model), **{**on_cpu.OPTIONS, **options})
        engine, steps = llm.llm_engine, iter(range(10_000))
        step = engine.step

        def reset_and_step():
            if next(steps) in resets:
                engine.reset_prefix_cache(reset_running_requests=True)
            return step()

        engine.step = reset_and_step
        prompts, settings = zip(*requests, strict=True)
        answers = llm.generate(prompts, [params(i, **s) for i, s in enumerate(settings)], use_tqdm=False)
        engine.engine_core.shutdown()
    return sorted(list(sample.token_ids) for answer in answers for sample in answer.outputs)


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.fixture
def passes(forked, tiny, trace):
    """Captures a run, which must pass and hold what the caller was given. Returns its steps."""

    def run(requests, min_rows=1, model=tiny / "target", **options):
        told = forked(generate, model, trace, requests, **options)
        verdict = decodecheck.assert_passes(trace, min_rows=min_rows)
        assert (outputs(trace), verdict.unchecked) == (told, 0)
        return events(trace, "step")

    return run


def drafter(tiny, **more):
    return {"method": "draft_model", "model": str(tiny / "draft"), "num_speculative_tokens": 2, **more}


def accepted(steps):
    return sum(len(step["tokens"]) - 1 for step in steps)


def test_1000_plain_rows_with_preemption_and_chunked_prefill(passes, trace):
    passes(
        penalized(32, 32), 1000, num_gpu_blocks_override=25, max_num_batched_tokens=24, async_scheduling=False
    )
    assert events(trace, "preempt") and events(trace, "resume")


@pytest.mark.parametrize("speculation", [pytest.param(None, marks=matrix), NGRAM], ids=["plain", "ngram"])
def test_every_kind_of_rule(passes, trace, speculation):
    steps = passes(RULES, speculative_config=speculation)
    assert all(any(key in step for step in steps) for key in ("allowed", "banned", "logprobs", "kept"))
    assert sum("parent" in request for request in events(trace, "request")) == 3
    assert sum("cut" in finish for finish in events(trace, "finish")) == 1


def test_discarded_steps_stay_out_and_capture_changes_no_token(passes, forked, tiny, trace):
    """Without a seed, a step that is sampled again gives another token."""
    requests = penalized(4, 10, temperature=1.5, seed=None)
    options = {"resets": (3, 7), "async_scheduling": True}
    passes(requests, 40, **options)
    assert len(events(trace, "resume")) == 8
    assert events(trace, "trace")[0]["meta"]["discarded_steps"] >= 8
    assert forked(generate, tiny / "target", None, requests, **options) == outputs(trace)


@pytest.mark.parametrize("rule", ["standard", pytest.param("block", marks=matrix)])
def test_a_drafter_that_samples_gives_its_q(passes, forked, tiny, trace, rule):
    config = drafter(tiny, draft_sample_method="probabilistic", rejection_sample_method=rule)
    steps = passes(penalized(4, 10), speculative_config=config)
    assert accepted([step for step in steps if isinstance(step.get("q"), dict)]) > 0
    assert any("verify" in step for step in steps) == (rule == "block")


@pytest.mark.parametrize(
    ("fault", "requests", "check"),
    [
        ("no-penalties", penalized(2, 4), "penalty"),
        ("no-temperature", penalized(16, 6, temperature=0.1, min_p=0), "distribution"),
        ("one-token-too-few", [("ab", {"temperature": 1.0, "top_k": 6, "max_tokens": 2})], "kept"),
    ],
    ids=["no-penalties", "no-temperature", "one-token-too-few"],
)
def test_a_wrong_sampler_is_caught(forked, tiny, trace, fault, requests, check):
    forked(generate, tiny / "target", trace, requests, env={"TEST_FAULT": fault})
    assert failed_checks(decodecheck.check(trace)) == {check}


def test_digests_pass_with_drafts_masks_and_a_reset(passes, trace):
    requests = [*penalized(2, 8), *RULES[0:1], *RULES[8:9]]
    steps = passes(requests, speculative_config=NGRAM, resets=(2,), digests=True)
    assert all("digests" in step for step in steps) and sum("raw" in step for step in steps) == 1
    assert accepted(steps) > 0 and events(trace, "resume") and any("allowed" in step for step in steps)


@matrix
@pytest.mark.parametrize(
    "options", [{"async_scheduling": True, "dtype": "bfloat16"}, TWO_RANKS], ids=["async-bf16", "tensor"]
)
def test_digests_from_other_processes(passes, trace, options):
    requests = [*penalized(4, 6), ("a", {"temperature": 0, "max_tokens": 9})]
    steps = passes(requests, 33, env=SEVERAL_PROCESSES, digests=True, max_num_batched_tokens=24, **options)
    assert all("digests" in step for step in steps)
    assert "digest-unsettled" not in [gap.reason for gap in decodecheck.check(trace).gaps]


@matrix
def test_digests_show_a_wrong_sampler(forked, tiny, trace):
    env = {"TEST_FAULT": "no-penalties", "DECODECHECK_DIGESTS": "1"}
    forked(generate, tiny / "target", trace, penalized(2, 4), env=env)
    assert all("digests" in step for step in events(trace, "step"))
    assert failed_checks(decodecheck.check(trace)) == {"penalty"}


def test_100_rows_of_real_weights(passes):
    prompts = ["The capital of France is", "Once upon a time,", "def main():", "1, 2, 3, 1, 2, 3,"]
    requests = [(prompt, settings) for prompt, (_, settings) in zip(prompts, penalized(4, 25), strict=True)]
    passes(requests, 100, model=os.environ["DC_DISTILGPT2"], kv_cache_memory_bytes=1 << 26)


@matrix
@pytest.mark.parametrize("method", ["ngram", "draft"])
def test_capture_changes_no_token_under_speculation_with_resets(passes, forked, tiny, trace, method):
    config = NGRAM if method == "ngram" else drafter(tiny)
    options = {"speculative_config": config, "resets": (3,), "max_num_batched_tokens": 18}
    requests = penalized(2, 8, logprobs=0)
    assert any("drafts" in step for step in passes(requests, **options))
    assert events(trace, "resume")
    assert forked(generate, tiny / "target", None, requests, **options) == outputs(trace)


def in_two_engines(model, trace, requests):
    with decodecheck.vllm.capture(trace):
        return [generate(model, None, requests) for _ in range(2)]


@matrix
def test_a_second_engine_that_repeats_the_first_is_no_fault(forked, tiny, trace):
    first, second = forked(in_two_engines, tiny / "target", trace, penalized(2, 12, temperature=2, seed=None))
    assert first == second
    assert decodecheck.assert_passes(trace, min_rows=24).unchecked == 24


@matrix
def test_bf16(passes):
    steps = passes(
        [*penalized(4, 8, logprobs=0), ("a", {"temperature": 1, "max_tokens": 12})], dtype="bfloat16"
    )
    assert {(step["raw"]["dtype"], step["penalized"]["dtype"]) for step in steps} == {
        ("bf16", "f32"),
        ("bf16", "bf16"),
    }


@matrix
def test_processed_logprobs(passes):
    steps = passes(penalized(4, 6, logprobs=0), logprobs_mode="processed_logprobs")
    assert sum("logprobs" in step for step in steps) == 12


@matrix
@pytest.mark.parametrize(
    "options",
    [TWO_RANKS, {**TWO_RANKS, "enable_batch_sharded_sampling": True}],
    ids=["tensor", "sharded-sampling"],
)
def test_two_ranks(passes, options):
    passes(penalized(4, 6), 24, env=SEVERAL_PROCESSES, **options)


@matrix
def test_ranks_that_disagree_cannot_pass(forked, tiny, trace):
    env = {**SEVERAL_PROCESSES, "TEST_FAULT": "second-rank-strays"}
    with pytest.raises(decodecheck.CaptureError, match="the ranks disagree"):
        forked(generate, tiny / "target", trace, penalized(2, 3), env=env, **TWO_RANKS)


@matrix
def test_verification_without_a_rule_is_refused_by_name(forked, tiny, trace):
    config = {**NGRAM, "rejection_sample_method": "synthetic", "synthetic_acceptance_rates": [0.5, 0.4, 0.3]}
    with pytest.raises(decodecheck.CaptureError, match="cannot capture synthetic verification"):
        forked(generate, tiny / "target", trace, penalized(1, 3), speculative_config=config)
