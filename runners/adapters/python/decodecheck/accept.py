"""`seam` for an accept function written in Python. The C oracle judges it; see docs/seam.md."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .accept_batches import Subject, answer_rounds, emitted_counts
from .errors import OracleError
from .oracle import StrPath, find_oracle
from .writer import TraceWriter

_K, _VOCAB = 3, 5  # of the rounds for a function that draws for itself


@dataclass(frozen=True)
class AcceptVerdict:
    """It is true only for a pass. `method` is "exact" or "statistical", and `data` the oracle's JSON."""

    passed: bool
    method: str
    report: str
    data: dict[str, Any] = field(repr=False)

    def __bool__(self) -> bool:
        return self.passed


def check_accept(
    function: Callable[..., Any],
    *,
    rule: str = "ratio",
    arrays: str = "numpy",
    batched: bool = True,
    rounds: int = 30000,
    seed: int = 1,
    oracle: StrPath | None = None,
) -> AcceptVerdict:
    """Judges `function(drafts, q, p, u_accept, u_sample)` on every small round.

    A `function(drafts, q, p)` draws for itself, and is judged statistically on that many `rounds`. `seed`
    makes those; seed the function's own generator yourself.
    `rule` "any" asks only that the tokens follow p.
    """
    if rule not in ("ratio", "any"):
        raise ValueError(f'rule must be "ratio" or "any", not {rule!r}')
    subject = Subject(function, arrays, batched)
    program = str(find_oracle(oracle))
    with tempfile.TemporaryDirectory(prefix="decodecheck-") as folder:
        if subject.takes_uniforms:
            _run([program, "seam", "--rule", rule, "--write-rounds", "rounds"], folder)
            answer_rounds(subject, Path(folder, "rounds"), Path(folder, "answers"))
            return _verdict("exact", [program, "seam", "--rule", rule, "--answers", "answers"], folder)
        _record(subject, rule, rounds, np.random.default_rng(seed), Path(folder, "rounds.jsonl"))
        return _verdict("statistical", [program, "check", "rounds.jsonl"], folder)


def _run(command: list[str], folder: str) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode not in (0, 1):
        raise OracleError(done.stderr.strip())
    return done.stdout


def _verdict(method: str, command: list[str], folder: str) -> AcceptVerdict:
    data = json.loads(_run([*command, "--format", "json"], folder))
    if data["verdict"] == "pass" and data.get("distribution", {}).get("too_short"):
        raise ValueError("too few rounds to show anything: raise `rounds`")
    return AcceptVerdict(data["verdict"] == "pass", method, _run(command, folder), data)


def _rows(rng: np.random.Generator, shape: tuple[int, int], tilt: float) -> NDArray[np.float64]:
    """Rows of probabilities, with about one token in six at 0. `tilt` weighs each id against the last."""
    weights = rng.exponential(size=(*shape, _VOCAB)) * tilt ** np.arange(_VOCAB)
    weights *= (rng.random(weights.shape) > 0.2) | (weights == weights.max(axis=2, keepdims=True))
    rows: NDArray[np.float64] = weights / weights.sum(axis=2, keepdims=True)
    return rows


def _record(subject: Subject, rule: str, rounds: int, rng: np.random.Generator, path: Path) -> None:
    """Writes the function's decisions as a trace.

    A q near p lets rounds reach their later rows. Beyond that q leans to low ids, so that any pull of the
    drafts on the tokens adds up in one direction.
    """
    p = _rows(rng, (rounds, _K + 1), 1)
    nearness = rng.choice([0, 0.5, 0.9], size=(rounds, 1, 1))
    q = nearness * p[:, :_K] + (1 - nearness) * _rows(rng, (rounds, _K), 0.4)
    with np.errstate(divide="ignore"):
        drafts = np.argmax(np.log(q) + rng.gumbel(size=q.shape), axis=2)
        logits = np.log(p).astype(np.float32)
    drafter = q.astype(np.float32)
    tokens = subject.decide(drafts, drafter, p.astype(np.float32))
    counts = np.maximum(emitted_counts(tokens), 1)
    with TraceWriter(path, _VOCAB) as writer:
        writer.request("rounds", [], {"temperature": 1})
        for index in range(rounds):
            writer.step(
                "rounds",
                tokens[index, : counts[index]],
                drafts=drafts[index],
                raw=logits[index],
                q=drafter[index] if rule == "ratio" else None,
                cut=rule == "any",  # another rule may end a round on a token that equals its draft
            )
        writer.finish("rounds", cut=True)
