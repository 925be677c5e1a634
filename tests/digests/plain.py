"""Reads digests, and holds them to the format's definition in f64."""

import numpy as np
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HEAD = np.dtype(
    [
        *[("count", "<u4"), ("rest", "<f4"), ("temperature", "<f4"), ("log_sum", "<f4")],
        *[("token", "<i4"), ("mass_above", "<f4"), ("count_above", "<u4"), ("zero", "<u4")],
    ]
)
RECORD = np.dtype([("id", "<u4"), ("raw", "<f4"), ("penalized", "<f4")])


def ints(values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def parsed(digests):
    """The head and the records of each."""
    offset, result = 0, []
    for _ in range(digests.count):
        head = np.frombuffer(digests.data, HEAD, 1, offset)[0]
        result.append((head, np.frombuffer(digests.data, RECORD, head["count"], offset + HEAD.itemsize)))
        offset += HEAD.itemsize + result[-1][1].nbytes
    assert offset == len(digests.data)
    return result


def assert_describes(head, records, raw, penalized, *, touched, temperature, token):
    """`raw` and `penalized` are one row each, in f32."""
    ids = records["id"]
    for side, row in (("raw", raw), ("penalized", penalized)):
        assert np.array_equal(records[side], row[ids], equal_nan=True)
    needed = (raw.view(np.int32) != penalized.view(np.int32)) | ~(penalized < np.inf)
    needed[list(touched)] = True
    listed = np.isin(np.arange(len(raw)), ids)
    assert listed[needed].all()
    assert not (penalized[~listed] > head["rest"]).any()
    if not needed.all():
        best = np.flatnonzero(~needed)[penalized[~needed].argmax()]
        assert listed[best] and head["rest"] <= penalized[best]
    assert (head["token"], head["zero"]) == (token, 0)
    assert token == -1 or listed[token]
    numbers = np.where(np.isnan(penalized), -np.inf, penalized.astype(np.float64))
    if temperature == 0 or not np.isfinite(numbers.max()):
        assert (head["temperature"], head["log_sum"]) == (0, 0) and np.isnan(head["mass_above"])
        return
    assert head["temperature"] == np.float32(temperature)
    weights = np.exp((numbers - numbers.max()) / head["temperature"])
    assert abs(head["log_sum"] - np.log(weights.sum())) < 1e-5
    if token != -1 and not np.isnan(penalized[token]):
        above = numbers > numbers[token]
        assert head["count_above"] == above.sum()
        assert abs(head["mass_above"] - weights[above].sum() / weights.sum()) < 1e-5
