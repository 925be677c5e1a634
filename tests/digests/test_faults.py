"""The built-in engine's greedy runs, judged from whole rows and from the kernels' digests of them.

Triton's interpreter needs some 50 ms a row. So on a CPU a faulty run keeps its rows only in the request that
fails first, up to one step past the failure. On a GPU it keeps them all.
"""

import json
import subprocess

import decodecheck
import pytest
import torch
from decodecheck.digester import Digester
from plain import DEVICE, ints

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
PLACE = ("check", "reason", "request", "step", "row", "token", "line")
FORWARD_FAULTS = {"corrupt-kv", "tree-cache-not-compacted"}  # which `check` cannot see


def engine(*options):
    return subprocess.run(
        [decodecheck.find_oracle(), "run", *options], capture_output=True, text=True, check=True
    ).stdout


def run(trace, *options):
    engine("--no-check", "-o", trace, *options)
    return [json.loads(line) for line in trace.read_text().splitlines()]


@pytest.fixture(scope="module")
def greedy_faults(tmp_path_factory):
    trace, faults = tmp_path_factory.mktemp("faults") / "short.jsonl", []
    for name in (line.split()[0] for line in engine("--list-faults").splitlines()[1:]):
        request = run(trace, "--fault", name, "--request-count", "1", "--max-tokens", "1")[1]
        if not request["params"].get("temperature") and name not in FORWARD_FAULTS:
            faults.append(name)
    return faults


def rows_of(folder, place):
    count, width = place["shape"]
    with (folder / place["file"]).open("rb") as file:
        file.seek(place["offset"])
        data = bytearray(file.read(count * width * TYPES[place["dtype"]].itemsize))
    return torch.frombuffer(data, dtype=TYPES[place["dtype"]]).view(count, width).to(DEVICE)


def picks_by_row(step, count):
    drafts = step.get("drafts", [])
    parents = step.get("parents", range(-1, len(drafts) - 1))
    picks, row = [None] * count, 0
    for token in step["tokens"]:
        picks[row] = token
        children = [
            i + 1 for i, pair in enumerate(zip(parents, drafts, strict=True)) if pair == (row - 1, token)
        ]
        row = children[0] if children else row + 1  # a faulty engine goes on after a rejection
    return picks


def digested(events, folder):
    """The same events with digests in place of rows. Past the prompt, a history grows on the device alone."""
    requests = [event for event in events if event["type"] == "request"]
    slots, result = {request["id"]: slot for slot, request in enumerate(requests)}, []
    with (
        Digester(events[0]["vocab"], len(slots), DEVICE, audit_every=0) as digester,
        (folder / "digests").open("wb") as file,
    ):
        for slot, request in enumerate(requests):
            touched = [*request["prompt"], *map(int, request["params"].get("logit_bias", ()))]
            digester.admit(slot, touched, 1 if any("logprobs" in event for event in events) else 0)
        for event in events[1:]:
            result.append({key: value for key, value in event.items() if key not in ("raw", "penalized")})
            if "raw" not in event:
                continue
            raw, penalized, steps = rows_of(folder, event["raw"]), rows_of(folder, event["penalized"]), []
            fed, picks = [-1, *event.get("drafts", [])][: len(raw)], picks_by_row(event, len(raw))
            scan = digester.scan(
                raw, penalized, ints([slots[event["request"]]] * len(raw)), ints(fed), depth=len(raw)
            )
            digester.pick(
                scan,
                ints([pick or 0 for pick in picks]),
                ints([pick is not None for pick in picks]),
                steps.extend,
            )
            digester.flush()
            digests = steps[0].evidence()["digests"]
            form = {"count": digests.count, "raw": digests.raw, "penalized": digests.penalized}
            result[-1]["digests"] = {"file": "digests", "offset": file.tell(), **form}
            file.write(digests.data)
    return [{**events[0], "requires": [*events[0].get("requires", ()), "digests"]}, *result]


def judged(events, trace):
    trace.write_text("".join(json.dumps(event) + "\n" for event in events))
    return decodecheck.check(trace)


def shortened(events, finding):
    result, steps = [], 0
    for event in events:
        own = event["type"] == "step" and event["request"] == finding["request"]
        steps += own
        if event["type"] == "step" and not (own and steps <= finding.get("step", 0) + 2):
            event = {key: value for key, value in event.items() if key not in ("raw", "penalized")}
            event["captured"] = False
        result.append(event)
    return result


def told(verdict):
    """A log-probability's `want` comes from the digest's sum, and so has other last digits."""
    keys = (*PLACE, "causes", "confined_to", "raw", "got")
    return [
        {key: finding.get(key) for key in (*keys, *["want"] * (finding["check"] == "penalty"))}
        for finding in verdict.data["findings"]
    ]


def test_every_greedy_fault_gets_the_finding_that_whole_rows_get(greedy_faults, tmp_path):
    assert len(greedy_faults) >= 45
    trace, whole, from_digests = tmp_path / "run.jsonl", {}, {}
    for fault in greedy_faults:
        events = run(trace, "--fault", fault)
        first = decodecheck.check(trace).data["findings"][0]
        events = events if DEVICE == "cuda" else shortened(events, first)
        whole[fault] = told(judged(events, trace))
        assert [whole[fault][0][key] for key in PLACE] == [first.get(key) for key in PLACE], fault
        assert set(whole[fault][0]["causes"]) >= set(first["causes"]), fault
        from_digests[fault] = told(judged(digested(events, tmp_path), trace))
    differing = {
        fault: (from_digests[fault][:1], whole[fault][:1])
        for fault in whole
        if from_digests[fault] != whole[fault]
    }
    assert not differing, differing


@pytest.mark.parametrize(
    "options",
    [
        ["--dtype", "bf16", "--preempt", "recompute", "--preempt-every", "2", "--slots", "1"],
        ["--dtype", "f16", "--dialect", "sglang", "--penalty-window", "4", "-k", "1"],
        [
            "--branches",
            "2",
            "-k",
            "2",
            "--dry-multiplier",
            "0.8",
            "--params",
            '{"logit_bias":{"7":-2,"107":"-inf"}}',
        ],
    ],
    ids=["preempted", "window", "tree"],
)
def test_a_clean_run_raises_nothing_and_leaves_no_gap(tmp_path, options):
    trace = tmp_path / "run.jsonl"
    size = [] if DEVICE == "cuda" else ["--request-count", "2", "--max-tokens", "6"]
    events = run(trace, *size, *options)
    whole = decodecheck.check(trace)
    verdict = judged(digested(events, tmp_path), trace)
    assert (verdict.verdict, verdict.rows, verdict.gaps) == ("pass", whole.rows, whole.gaps), verdict.data
