"""Splits a page of the manual into its prose and its fenced blocks."""

import re
from typing import NamedTuple

FENCE = re.compile(
    r"^(?: *<!-- (?P<note>\w+): (?P<value>[^\n]*) -->\n+)?"
    r"(?P<indent> *)```(?P<language>[^\n]*)\n(?P<text>.*?)^ *``` *$",
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    line: int  # of its first line of text
    language: str
    text: str
    notes: dict  # from a comment `<!-- NAME: VALUE -->` above it


def line_at(text, offset):
    return text.count("\n", 0, offset) + 1


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for fence in FENCE.finditer(text):
        body = re.sub(f"(?m)^{fence['indent']}", "", fence["text"])
        notes = {fence["note"]: fence["value"]} if fence["note"] else {}
        yield Block(line_at(text, fence.start("text")), fence["language"].strip(), body, notes)


def prose(page):
    """The page with its fenced blocks blanked, so that lines keep their numbers."""
    return FENCE.sub(lambda fence: "\n" * fence[0].count("\n"), page.read_text(encoding="utf-8"))
