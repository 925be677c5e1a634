"""The bans that the oracle cannot work out from a request's settings. None is read from the engine's rows."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .errors import EngineFaultWarning
from .rows import token_ids
from .transformers_settings import Settings


@dataclass(frozen=True)
class Bans:
    """One request's."""

    settings: Settings
    params: Mapping[str, Any]
    prompt: list[int]  # without padding
    hidden: list[int]  # left padding that the engine's bans read, and that the trace's prompt lacks
    shown: list[int]  # the trace's prompt

    def fields(self, output: list[int], drafts: list[int], selected: int) -> dict[str, list[list[int]]]:
        """The step's `banned` or `allowed`, with one list for each row that can be judged."""
        if self.settings.declared.allowed is None:
            return {"banned": [sorted(self._banned(output + drafts[:row])) for row in range(len(drafts) + 1)]}
        rows: list[list[int]] = []
        for row in range(len(drafts) + 1):
            # A grammar has no answer behind a token that it refuses, or behind its end.
            if row >= selected and (
                drafts[row - 1] not in rows[-1] or drafts[row - 1] in self.settings.stop_tokens
            ):
                break
            text = output + drafts[:row]
            allowed = token_ids(
                list(self.settings.declared.allowed(list(self.prompt), list(text))), "allowed"
            )
            rows.append(sorted(set(allowed) - self._banned(text)))
        return {"allowed": rows}

    def _banned(self, output: list[int]) -> set[int]:
        return self.settings.suppressed(first=not output) | self._banned_by_padding(output)

    def _banned_by_padding(self, output: list[int]) -> set[int]:
        """The ends of n-grams and bad words that begin in the hidden padding."""
        size, words = self.params["no_repeat_ngram_size"], self.params["bad_words"]
        if not self.hidden or not (size or words):
            return set()
        history = self.hidden + self.shown + output
        words = [word for word in words if len(word) - 1 > len(self.shown) + len(output)]
        if size:
            starts = range(min(len(self.hidden), len(history) - size + 1))
            words += [history[start : start + size] for start in starts]
        banned = {word[-1] for word in words if len(word) == 1 or history[1 - len(word) :] == word[:-1]}
        if banned:
            warn_of_padding("its bans on n-grams and bad words")
        return banned


def warn_of_padding(reader: str) -> None:
    warnings.warn(
        f"transformers lets {reader} read the padding of a padded prompt. "
        "The trace allows this; pass count_padding=False to make it a finding",
        EngineFaultWarning,
        stacklevel=2,
    )
