"""Calls a Python accept function on batches of rounds. mutants/seam/batches.h has the form of the two files.

`decodecheck seam FILE.py:FUNCTION` calls `main`.
"""

from __future__ import annotations

import inspect
import runpy
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_TOKENS = 5  # in a dc_answer
NO_TOKEN = -1


@dataclass(frozen=True)
class Subject:
    """An accept function, and how it wants to be called."""

    function: Callable[..., Any]
    arrays: str = "numpy"
    batched: bool = True

    def __post_init__(self) -> None:
        if self.arrays not in ("numpy", "torch"):
            raise ValueError(f'arrays must be "numpy" or "torch", not {self.arrays!r}')

    @property
    def takes_uniforms(self) -> bool:
        """Whether it needs five arguments. One that needs three draws for itself."""
        parameters = inspect.signature(self.function).parameters.values()
        needed = sum(
            each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters
        )
        if needed not in (3, 5):
            raise TypeError(
                f"an accept function takes (drafts, q, p, u_accept, u_sample), or (drafts, q, p) if it "
                f"draws for itself; this one needs {needed} arguments"
            )
        return needed == 5

    def decide(self, *inputs: NDArray[Any]) -> NDArray[np.int64]:
        """The tokens of each round, as [rounds, k + 1] filled up with NO_TOKEN."""
        rounds, k = inputs[0].shape
        own = [self._array(np.array(each)) for each in inputs]  # copies, since accept code writes in place
        if self.batched:
            tokens = _integers(self.function(*own))
            if tokens.shape != (rounds, k + 1):
                raise ValueError(
                    f"the function gave shape {tokens.shape} for {rounds} rounds of {k} drafts; it must give "
                    f"{(rounds, k + 1)}, filled up with -1. Pass batched=False if it takes one round"
                )
            return tokens
        tokens = np.full((rounds, k + 1), NO_TOKEN, dtype=np.int64)
        for index in range(rounds):
            emitted = _integers(self.function(*(each[index] for each in own))).reshape(-1)
            if emitted.size > k + 1:
                raise ValueError(f"the function gave {emitted.size} tokens for {k} drafts")
            tokens[index, : emitted.size] = emitted
        return tokens

    def _array(self, values: NDArray[Any]) -> Any:
        if self.arrays == "numpy":
            return values
        import torch

        return torch.from_numpy(values)


def _integers(tokens: Any) -> NDArray[np.int64]:
    values = np.asarray(tokens.cpu() if hasattr(tokens, "cpu") else tokens)
    if values.size and values.dtype.kind not in "iu":
        raise TypeError(f"the function must give token ids, not values of type {values.dtype}")
    return values.astype(np.int64)


def emitted_counts(tokens: NDArray[np.int64]) -> NDArray[np.int64]:
    """Up to each round's last token, so that a NO_TOKEN ahead of it stays in and is refused."""
    places = np.arange(1, tokens.shape[1] + 1)
    counts: NDArray[np.int64] = ((tokens != NO_TOKEN) * places).max(axis=1)
    return counts


def _batches(path: Path) -> Iterator[tuple[NDArray[Any], ...]]:
    with path.open("rb") as file:
        while (shape := np.fromfile(file, np.int32, 3)).size:
            k, vocab, rounds = shape.tolist()
            widths = [k, k * vocab, (k + 1) * vocab, k, 1]
            values = np.fromfile(file, np.float32, rounds * sum(widths)).reshape(rounds, -1)
            drafts, q, p, u_accept, u_sample = np.split(values, np.cumsum(widths[:-1]), axis=1)
            yield (
                drafts.astype(np.int64),
                q.reshape(rounds, k, vocab),
                p.reshape(rounds, k + 1, vocab),
                u_accept,
                u_sample[:, 0],
            )


def _blank_answers(rounds: int) -> NDArray[np.int8]:
    records = np.zeros((rounds, 1 + _MOST_TOKENS + 1), dtype=np.int8)
    records[:, 0] = -1
    return records


def _answers(subject: Subject, *inputs: NDArray[Any]) -> NDArray[np.int8]:
    tokens = subject.decide(*inputs)
    counts = emitted_counts(tokens)
    records = _blank_answers(len(tokens))
    records[:, 0] = counts
    used = np.arange(tokens.shape[1]) < counts[:, None]
    records[:, 1 : 1 + tokens.shape[1]] = np.where(used, tokens, 0).clip(-128, 127)
    return records


def _answers_until_raised(subject: Subject, *inputs: NDArray[Any]) -> NDArray[np.int8]:
    """The answers ahead of the first round that raises, which halving the batch finds."""
    rounds = len(inputs[0])
    try:
        return _answers(subject, *inputs)
    except Exception:
        if rounds == 1:
            return _blank_answers(0)
    first = _answers_until_raised(subject, *(each[: rounds // 2] for each in inputs))
    if len(first) < rounds // 2:
        return first
    return np.concatenate([first, _answers_until_raised(subject, *(each[rounds // 2 :] for each in inputs))])


def answer_rounds(subject: Subject, rounds: Path, answers: Path, mutant: bool = False) -> None:
    """A mutant's exception is no error: from its round on, the answers are left blank."""
    answer, raised = _answers_until_raised if mutant else _answers, False
    with answers.open("wb") as out:
        for inputs in _batches(rounds):
            records = _blank_answers(0) if raised else answer(subject, *inputs)
            missing = len(inputs[0]) - len(records)
            raised = missing > 0
            out.write(records.tobytes() + _blank_answers(missing).tobytes())


def main(name: str, rounds: str, answers: str, mutant: str = "") -> None:
    path, _, function = name.rpartition(":")
    sys.path.insert(0, str(Path(path).resolve().parent))
    names = runpy.run_path(path)
    if function not in names:
        sys.exit(f"{path} has no function {function!r}")
    subject = Subject(names[function])
    if not subject.takes_uniforms:
        sys.exit(f"{function} draws for itself, so judge it from Python with decodecheck.check_accept")
    answer_rounds(subject, Path(rounds), Path(answers), bool(mutant))
