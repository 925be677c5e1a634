"""The Triton kernels against the definition, and the ring behind them."""

import threading

import decodecheck
import numpy as np
import pytest
import torch
from decodecheck.digester import RING_VARIABLE, Digester
from plain import DEVICE, assert_describes, ints, parsed

BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32
LARGE = 151_936 if DEVICE == "cuda" else 37_000


def rows_of(count, width, dtype=BF16, seed=1):
    return (3 * torch.randn(count, width, generator=torch.Generator().manual_seed(seed))).to(DEVICE, dtype)


def digest(digester, raw, penalized, slots, tokens, *, fed=None, picked=None, depth=1):
    """One batch's steps. The penalized rows are overwritten between the two calls, as an engine would."""
    steps, copy = [], penalized.clone()
    scan = digester.scan(raw, copy, ints(slots), ints(fed or [0] * len(slots)), depth=depth)
    copy.fill_(99)
    digester.pick(scan, ints(tokens).long(), ints(picked or [1] * len(slots)), steps.extend)
    digester.flush()
    return steps


def listed(step, row=0):
    return set(parsed(step.evidence()["digests"])[row][1]["id"].tolist())


def host(row, vocab):
    return row[:vocab].float().cpu().numpy()


@pytest.mark.parametrize(
    ("vocab", "width", "types"),
    [
        (LARGE, LARGE, (BF16, F32)),
        (4097, 4200, (F16, F16)),
        (509, 509, (F32, F32)),
        (2000, 2000, (BF16, F16)),
        (3, 3, (BF16, BF16)),
    ],
)
def test_a_digest_describes_its_row(vocab, width, types):
    random = np.random.default_rng(vocab)
    raw = rows_of(4, width, types[0])
    raw[:, vocab:] = 50
    penalized = raw.to(types[1], copy=True)
    touched = [random.choice(vocab, vocab // 5, replace=False).tolist() for _ in range(4)]
    for row, ids in enumerate(touched):
        penalized[row, ids[::2]] -= 1.5
    order = penalized[:, :vocab].argsort(descending=True).tolist()
    tokens = [order[0][0], order[1][1], order[2][vocab // 2], next(iter(touched[3]), 2)]
    temperatures, slots = [0, 0.05, 1.7, 1], [2, 0, 5, 3]
    with Digester(vocab, 6, DEVICE, limit=1 << 16) as digester:
        for slot, ids, temperature in zip(slots, touched, temperatures, strict=True):
            digester.admit(slot, ids, temperature)
        steps = digest(digester, raw, penalized, slots, tokens)
    assert [(step.slot, step.tokens) for step in steps] == [
        (s, [t]) for s, t in zip(slots, tokens, strict=True)
    ]
    for row, step in enumerate(steps):
        ((head, records),) = parsed(step.evidence()["digests"])
        facts = {"touched": [0, *touched[row]], "temperature": temperatures[row], "token": tokens[row]}
        assert_describes(head, records, host(raw[row], vocab), host(penalized[row], vocab), **facts)
        assert len(records) < len(touched[row]) + 200


def odd_rows(vocab):
    rows = {name: rows_of(1, vocab, F32)[0] for name in ("nan", "inf", "two left", "zeros")}
    rows["nan"][[7, vocab - 1]] = float("nan")
    rows["inf"][40] = float("inf")
    rows["two left"][:] = -float("inf")
    rows["two left"][[7, 4000]] = 1
    rows["zeros"][:] = 0
    rows["zeros"][1::2] = -0.0
    rows["none left"] = torch.full_like(rows["nan"], -float("inf"))
    rows["falling"] = -torch.arange(vocab, device=DEVICE) / 500
    rows["one hot group"] = (torch.arange(vocab, device=DEVICE) // 32 % 128 < 63).float()
    return torch.stack(list(rows.values()))


def test_rows_with_ties_and_values_that_are_not_finite():
    vocab = 8300
    raw = odd_rows(vocab)
    slots = list(range(len(raw)))
    with Digester(vocab, len(raw), DEVICE) as digester:
        for slot in slots:
            digester.admit(slot, [], 0.8)
        steps = digest(digester, raw, raw, slots, [7] * len(raw))
    for row, step in zip(raw, steps, strict=True):
        ((head, records),) = parsed(step.evidence()["digests"])
        assert_describes(
            head, records, host(row, vocab), host(row, vocab), touched=[0], temperature=0.8, token=7
        )


def test_one_stray_bit_is_listed_wherever_it_lies():
    vocab, places = 8300, [1, 31, 4095, 4096, 8299]
    raw = rows_of(len(places), vocab)
    raw[:, places] = 0
    penalized = raw.float()
    penalized.view(torch.int32)[range(len(places)), places] ^= ints([1, 1, -(1 << 31), 1, 1])
    with Digester(vocab, len(places), DEVICE) as digester:
        steps = digest(digester, raw, penalized, list(range(len(places))), [0] * len(places))
    assert [listed(step) & set(places) for step in steps] == [{place} for place in places]


def test_the_history_grows_by_the_picks_and_starts_again_at_an_admission():
    raw = -torch.arange(600, device=DEVICE).float().repeat(3, 1)
    with Digester(600, 2, DEVICE) as digester:
        digester.admit(1, [500, 600, -1])
        (first,) = digest(
            digester, raw, raw, [1] * 3, [510, 530, 540], fed=[500, 510, 520], picked=[1, 1, 0], depth=3
        )
        (second,) = digest(digester, raw[:1], raw[:1], [1], [600])
        digester.admit(1, [590])
        (third,) = digest(digester, raw[:1], raw[:1], [1], [1])
        assert digest(digester, raw[:1], raw[:1], [1], [1], picked=[0]) == []
    late = set(range(500, 600))
    assert (first.fed, first.tokens, second.tokens) == ([500, 510, 520], [510, 530], [600])
    assert [listed(first, row) & late for row in range(3)] == [{500, 510}, {500, 510, 530}, {500, 510, 520}]
    assert (listed(second) & late, listed(third) & late) == ({500, 510, 530}, {590})
    assert first.evidence([0, 1])["digests"].count == 2


def test_an_overflow_in_one_row_gives_its_step_whole_rows():
    raw = rows_of(4, 700)
    penalized = raw.float()
    penalized[2, 100:] = -float("inf")
    with Digester(700, 3, DEVICE, limit=100, audit_every=0) as digester:
        steps = digest(digester, raw, penalized, [0, 1, 1, 2], [5] * 4, depth=2)
    assert [sorted(step.evidence()) for step in steps] == [["digests"], ["penalized", "raw"], ["digests"]]
    assert steps[1].evidence() == {
        "raw": decodecheck.snapshot(raw[1:3]),
        "penalized": decodecheck.snapshot(penalized[1:3]),
    }


def test_audits_come_at_their_rate_and_move_through_the_batch():
    raw, audited = rows_of(2, 40), []
    with Digester(40, 2, DEVICE, audit_every=6) as digester:
        for turn in range(7):
            for step in digest(digester, raw, raw, [0, 1], [5, 5]):
                if "raw" in step.evidence():
                    assert step.evidence()["raw"] == decodecheck.snapshot(raw[step.slot])
                    audited.append((turn, step.slot, "digests" in step.evidence()))
    assert audited == [(0, 0, True), (3, 1, True), (6, 0, True)]


def test_a_full_ring_drops_rows_and_keeps_every_token():
    raw, steps, go_on = rows_of(1, 2000), [], threading.Event()

    def deliver(batch):
        go_on.wait()
        steps.extend(batch)

    with Digester(2000, 1, DEVICE, ring_bytes=1 << 16, audit_every=0) as digester:
        for token in range(1000, 1010):
            digester.pick(digester.scan(raw, raw, ints([0]), ints([0])), ints([token]), ints([1]), deliver)
        go_on.set()
        digester.flush()
        (later,) = digest(digester, raw, raw, [0], [0])
    assert [step.tokens for step in steps] == [[token] for token in range(1000, 1010)]
    assert all(step.tokens[0] in listed(step) for step in steps[:4])
    assert steps[-1].evidence() == {"captured": False, "dropped": True}
    assert listed(later) >= set(range(1000, 1010))


def test_rows_beyond_a_batch_s_share_of_the_ring_are_dropped():
    raw = rows_of(3, 2000)
    with Digester(2000, 3, DEVICE, ring_bytes=1 << 16) as digester:
        for slot in range(3):
            digester.admit(slot, range(250))
        steps = digest(digester, raw, raw, [0, 1, 2], [5] * 3)
    assert {"dropped" in step.evidence() for step in steps} == {False, True}
    assert all(listed(step) >= set(range(250)) for step in steps if "digests" in step.evidence())


def test_a_failure_of_the_thread_is_told():
    told = []
    digester = Digester(40, 1, DEVICE, on_failure=told.append)
    digester.pick(
        digester.skip(ints([0])), ints([3]), ints([1]), lambda steps: 1 / len(next(iter(steps)).evidence())
    )
    with pytest.raises(decodecheck.CaptureError, match="digests were lost: ZeroDivisionError"):
        digester.close()
    assert len(told) == 1


def test_bad_arguments_are_refused(monkeypatch):
    raw = rows_of(2, 40)
    with Digester(40, 2, DEVICE) as digester:
        for bad in (raw[:, :39], raw.double(), raw[:1], raw.T.contiguous().T):
            with pytest.raises(ValueError, match="scan needs raw and penalized rows of at least 40"):
                digester.scan(raw, bad, ints([0, 1]), ints([0, 0]))
        with pytest.raises(ValueError, match="slot 2 is not one"):
            digester.admit(2, [])
        with pytest.raises(ValueError, match="for each of the 2 rows"):
            digester.pick(digester.skip(ints([0, 1])), ints([1]), ints([1]), print)
    with pytest.raises(decodecheck.CaptureError, match="digests need an NVIDIA GPU"):
        Digester(40, 2, "meta")
    monkeypatch.setenv(RING_VARIABLE, "lots")
    with pytest.raises(decodecheck.CaptureError, match="whole number from 1 to 4096"):
        Digester(40, 2, DEVICE)
