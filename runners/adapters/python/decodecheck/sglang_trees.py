"""Turns SGLang's tree of drafts into a trace's."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple


class Tree(NamedTuple):
    nodes: list[int]  # SGLang's node for each row of the step; the first is the anchor
    parents: list[int] | None  # as a trace has them; None for a chain of all the nodes


def read_tree(
    tokens: Sequence[int], first_child: Sequence[int], next_sibling: Sequence[int], walked: Collection[int]
) -> Tree:
    """The arguments are by node, and a link of -1 means none.

    The n-gram drafter pads its trees with token 0, but siblings in a trace must differ. Of equal siblings,
    the one that was walked stays, or else the first.
    """
    nodes, parents = [0], []
    for row, node in enumerate(nodes):  # grows as it goes, breadth first
        children: dict[int, int] = {}
        child = first_child[node]
        while child != -1:
            if tokens[child] not in children or child in walked:
                children[tokens[child]] = child
            child = next_sibling[child]
        nodes += children.values()
        parents += [row - 1] * len(children)
    is_chain = parents == list(range(-1, len(tokens) - 2))
    return Tree(nodes, None if is_chain else parents)
