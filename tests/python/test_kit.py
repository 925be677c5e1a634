"""check_kernel, with kernels in torch: honest ones, and imitations of the faults of vLLM 0.35."""

import pytest
import torch
from decodecheck import OracleError, check, check_kernel


def nucleus_floor(row, p):
    values = row.sort(descending=True).values
    return values[min(int((values.softmax(0).cumsum(0) < p).sum()), len(row) - 1)]


def kth_floor(row, k):
    return row.topk(k).values[-1]


def truncating(top_k_floor=kth_floor, large_batch_floor=nucleus_floor):
    """As in vLLM, a batch of more than 64 rows has its own way to do top-p without top-k."""

    def truncate(logits, temperature, top_k, top_p, min_p):
        logits = logits.float() / temperature[:, None]
        for row, k, p, fraction in zip(logits, top_k.tolist(), top_p.tolist(), min_p, strict=True):
            row[row < row.max() + fraction.log()] = -torch.inf
            if k:
                row[row < top_k_floor(row, k)] = -torch.inf
            if p < 1:
                row[
                    row < (large_batch_floor if len(logits) > 64 and not k else nucleus_floor)(row, p)
                ] = -torch.inf
        return logits

    return truncate


def shifted_by_deviations(row, p):
    finite = row[row.isfinite()]
    shift = finite.mean() + 10 * finite.std(correction=0)
    return nucleus_floor(row, p) if (row - shift).exp().sum() > 0 else -torch.inf


def found_in_18_halvings(row, p):
    probabilities = row.softmax(0)
    low, high = 0.0, float(probabilities.max())
    for _ in range(18):
        middle = (low + high) / 2
        low, high = (middle, high) if probabilities[probabilities >= middle].sum() >= p else (low, middle)
    return row[probabilities >= low].min()


def above_the_lowest_value(row, k):
    finite, floor = row[row.isfinite()], kth_floor(row, k)
    drops = len(finite) > k and finite.min() == floor < finite.max()
    return finite[finite > floor].min() if drops else floor


def reasons_by_case(verdict):
    found = {}
    for finding in verdict.findings:
        found.setdefault(finding.request.split("/")[0].removeprefix("truncate-"), set()).add(finding.reason)
    return found


@pytest.mark.parametrize(
    ("fault", "case", "reason"),
    [
        ({"large_batch_floor": shifted_by_deviations}, "cold-65", "top_p-not-applied"),
        ({"large_batch_floor": found_in_18_halvings}, "long-tails-65", "top_p-keeps-too-many"),
        ({"top_k_floor": above_the_lowest_value}, "ties", "top_k-keeps-too-few"),
    ],
    ids=["underflow", "short-search", "dropped-tie"],
)
def test_each_fault_of_vllm_fails_its_own_case(fault, case, reason):
    found = reasons_by_case(check_kernel("truncate", truncating(**fault), max_vocab=9001))
    telling = ("cold-5", "cold-65", "long-tails-9", "long-tails-65", "ties")
    assert [name for name in telling if name in found] == [case]
    assert found[case] - {"kept-too-few"} == {reason}


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
def test_an_honest_truncation_passes(dtype):
    verdict = check_kernel("truncate", truncating(), dtype=dtype, seed=5, max_vocab=1003)
    assert verdict.passed and verdict["coverage"]["kept_sets"] == 839


def test_a_kernel_that_draws_is_called_once_for_each_draw():
    generator, masked = torch.Generator().manual_seed(3), {}

    def sample(logits, **settings):
        key = (len(logits), float(settings["temperature"].sum()))
        if key not in masked:
            masked[key] = truncating()(logits, **settings).softmax(1)
        return torch.multinomial(masked[key], 1, generator=generator)

    assert check_kernel("sample", sample, max_vocab=1003).passed
    greedy = check_kernel("sample", lambda logits, **_: logits.argmax(1), max_vocab=1003)
    assert {finding.check for finding in greedy.findings} == {"distribution"}


def test_the_other_kernels_and_a_kit_that_stays(tmp_path):
    def argmax(logits):
        return logits.masked_fill(logits.isnan(), -torch.inf).argmax(-1)

    assert check_kernel("argmax", argmax, max_vocab=1003, folder=tmp_path / "kit").passed
    assert check(tmp_path / "kit").passed
    assert not check_kernel("argmax", lambda logits: argmax(logits) + 2**32, max_vocab=1).passed

    def penalize_in_place(logits, settings, prompt_counts, output_counts, drafts):
        for row in range(logits.shape[1]):
            x, (repetition, frequency, presence) = logits[:, row], settings.T[:, :, None]
            counts = output_counts.scatter_add(1, drafts[:, :row].long(), torch.ones_like(drafts))
            x = torch.where(counts + prompt_counts > 0, torch.where(x > 0, x / repetition, x * repetition), x)
            logits[:, row] = torch.where(counts > 0, x - frequency * counts - presence, x)

    assert check_kernel("penalty", penalize_in_place, max_vocab=1003).passed
    assert not check_kernel("penalty", lambda **_: None, max_vocab=1).passed


@pytest.mark.parametrize(
    ("kernel", "function", "message"),
    [
        ("softmax", None, "unknown kernel"),
        ("argmax", lambda logits: None, "must return a tensor, not NoneType"),
        ("argmax", lambda logits: logits.amax(-1), "tokens cannot be of type torch.float32"),
        ("truncate", lambda logits, **_: logits > 0, "masked cannot be of type torch.bool"),
        ("truncate", lambda logits, **_: logits[:, :5], r"shape is \(1, 5\), not \(1, 1003\)"),
    ],
)
def test_a_misuse_is_an_error_and_no_verdict(kernel, function, message):
    with pytest.raises((OracleError, TypeError, ValueError), match=message):
        check_kernel(kernel, function, max_vocab=1003)
