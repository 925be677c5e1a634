import subprocess

import decodecheck
import pytest
from decodecheck import OracleError, TraceWriter, assert_passes, check


def write_round(path, second_row):
    """The second row is right as [0, 2, 3], where the draft has been counted."""
    with TraceWriter(path, 3) as writer:
        writer.request("a", [], {"repetition_penalty": 2})
        raw = [[0, 4, 1], [0, 4, 3]]
        best = second_row.index(max(second_row))
        writer.step("a", [1, best], drafts=[1], raw=raw, penalized=[raw[0], second_row])
    return path


def test_a_failing_verdict_is_false_and_holds_the_finding(trace):
    verdict = check(write_round(trace, [0, 4, 3]))
    finding = verdict.findings[0]
    assert not verdict
    assert (finding.check, finding.request, finding.step, finding.row, finding.token) == (
        "penalty",
        "a",
        0,
        1,
        1,
    )
    assert "drafts-not-counted" in finding.causes
    assert verdict["verdict"] == "fail"


def test_the_assertion_prints_the_finding(trace):
    with pytest.raises(
        AssertionError, match=r'(?s)FAIL penalty +request "a", step 0, row 1, token 1.*want 2'
    ):
        assert_passes(write_round(trace, [0, 4, 3]))


def test_the_assertion_wants_evidence(trace):
    assert assert_passes(write_round(trace, [0, 2, 3]), min_rows=2)
    with pytest.raises(AssertionError, match="only 2 rows"):
        assert_passes(trace, min_rows=3)
    with pytest.raises(AssertionError, match=r"missing\.jsonl"):
        assert_passes(trace.with_name("missing.jsonl"))
    assert "missing.jsonl" in check(trace.with_name("missing.jsonl")).error


@pytest.mark.parametrize("dialect", ["sglang", {"base": "vllm", "drafts_counted": False}])
def test_a_dialect_replaces_the_traces(trace, dialect):
    assert check(write_round(trace, [0, 4, 3]), dialect=dialect)


@pytest.mark.parametrize("name", ["-", "--help", "a b; $(c) é.jsonl"])
def test_any_file_name_is_a_file_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert check(write_round(name, [0, 2, 3])).rows == 2


@pytest.mark.parametrize(
    "script", ["exit 0", "kill -KILL $$", """echo '{"schema_version":1,"verdict":"pass"}'; exit 1"""]
)
def test_a_program_that_gives_no_sound_verdict_is_no_pass(trace, tmp_path, script):
    oracle = tmp_path / "oracle"
    oracle.write_text(f"#!/bin/sh\n{script}\n")
    oracle.chmod(0o755)
    with pytest.raises(OracleError, match="gave no verdict"):
        check(write_round(trace, [0, 2, 3]), oracle=oracle)


def test_a_named_oracle_that_is_missing_is_not_replaced_by_another(trace, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(decodecheck.find_oracle().parent))
    monkeypatch.setenv("DECODECHECK", str(tmp_path / "absent"))
    with pytest.raises(OracleError, match=r"DECODECHECK=.*absent"):
        check(trace)


def test_the_package_and_the_command_have_one_version():
    printed = subprocess.run([decodecheck.find_oracle(), "--version"], capture_output=True, text=True).stdout
    assert printed.split() == ["decodecheck", decodecheck.__version__]


def test_strict_refuses_a_pass_with_gaps(trace):
    verdict = assert_passes(write_round(trace, [0, 2, 3]))
    assert [(gap.reason, gap.count) for gap in verdict.gaps] == [("requests-unfinished", 1)]
    with pytest.raises(AssertionError, match="requests-unfinished: 1 of 1"):
        assert_passes(trace, strict=True)


@pytest.mark.parametrize(
    ("logprob", "tokens", "checks"),
    [(-0.313262, 1, []), (None, 1, []), (0, 1, ["logprobs"]), (None, 2, ["counters"])],
)
def test_what_the_client_was_told_is_checked(trace, logprob, tokens, checks):
    with TraceWriter(trace, 2, dialect="vllm@0.35") as writer:
        writer.request("a", [0], {"max_tokens": 1, "unmodelled": []})
        writer.step("a", [1], raw=[0, 1], logprobs=[logprob])
        writer.finish("a", [1], usage={"prompt_tokens": 1, "completion_tokens": tokens})
    verdict = check(trace) if checks else assert_passes(trace, strict=True)
    assert [finding.check for finding in verdict.findings] == checks
    assert verdict["dialect"] == "vllm@0.35"
