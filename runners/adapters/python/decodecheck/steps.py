"""Whether a step is well formed, so that the writer can refuse it at the call that made it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from .digests import Digests
from .params import refuse_unknown
from .rows import Rows


def check_step(
    event: Mapping[str, Any],
    rows: Mapping[str, Rows],
    digests: Digests | None,
    vocab: int,
    requires: Collection[str],
) -> None:
    """Catches a misshapen step at the call that made it. Whether the step is right is the oracle's to say."""
    selected, drafted = len(event["tokens"]), len(event["drafts"] or ())
    if selected == 0:
        raise ValueError("tokens is empty, but a step selects at least one")
    if event["banned"] is not None and event["allowed"] is not None:
        raise ValueError("a step takes banned or allowed, not both")
    if event["logprobs"] is not None and len(event["logprobs"]) != selected:
        raise ValueError(f"logprobs needs a number or None for each of the {selected} tokens")
    if event["parents"] is not None:
        _check_tree(event, "q" in rows or "q" in event, requires)
    if event["verify"] is not None:
        _check_block(event, "q" in rows or "q" in event, requires)
    if event["captured"] is False:
        if rows or digests:
            raise ValueError("a step with captured=False takes no rows")
        return
    if event["dropped"]:
        raise ValueError("a dropped step needs captured=False")
    counts = {kind: part.count for kind, part in rows.items()}
    if digests is not None:
        _check_digests(digests, rows, requires)
        counts["digests"] = digests.count
    elif "raw" not in rows:
        raise ValueError("raw is missing; pass captured=False for a step without rows")
    if event["kept"] is not None and not 1 <= len(event["kept"]) <= counts.get("raw", 0):
        raise ValueError(f"kept has {len(event['kept'])} lists for {counts.get('raw', 0)} whole rows")
    needed = _last_row(event) + 1 if event["parents"] else selected
    limits = {
        "raw": (needed, drafted + 1),
        "digests": (needed, drafted + 1),
        "penalized": (needed, counts.get("raw", 0)),
        "q": (drafted, drafted),
    }
    for kind, part in rows.items():
        if part.width < vocab:
            raise ValueError(f"{kind} rows are {part.width} wide, but the vocabulary has {vocab} tokens")
    for kind, count in counts.items():
        fewest, most = limits[kind]
        if not fewest <= count <= most:
            raise ValueError(
                f"{kind} has {count} rows, but a step with {selected} tokens and {drafted} drafts "
                f"needs at least {fewest} and at most {most}"
            )


def _check_digests(digests: Digests, rows: Mapping[str, Rows], requires: Collection[str]) -> None:
    if "digests" not in requires:
        raise ValueError('digests needs a writer that was opened with requires=["digests"]')
    digests.refuse_misshapen()
    whole = [(rows[kind].dtype, rows[kind].count) for kind in ("raw", "penalized") if kind in rows]
    if whole and whole != [(digests.raw, digests.count), (digests.penalized, digests.count)]:
        raise ValueError(
            f"an audit needs both raw and penalized, with the types and the count of {digests!r}"
        )


def _check_tree(event: Mapping[str, Any], has_q: bool, requires: Collection[str]) -> None:
    drafts, parents = event["drafts"] or [], event["parents"]
    if len(parents) != len(drafts):
        raise ValueError(f"parents has {len(parents)} items for {len(drafts)} drafts; it needs one for each")
    if not parents:
        return
    if "trees" not in requires:
        raise ValueError('parents needs a writer that was opened with requires=["trees"]')
    if has_q or event["verify"]:
        raise ValueError("a tree takes neither q nor verify")
    for index, parent in enumerate(parents):
        if not -1 <= parent < index:
            raise ValueError(
                f"draft {index} has the parent {parent}, which is neither an earlier draft nor -1"
            )
    if len(set(zip(parents, drafts, strict=True))) < len(drafts):
        raise ValueError("two drafts have one parent and one token; siblings must differ")


def _check_block(event: Mapping[str, Any], has_q: bool, requires: Collection[str]) -> None:
    refuse_unknown([event["verify"]], ["block", "token"], "verify rule")
    drafted = len(event["drafts"] or ())
    if "block" not in requires:
        raise ValueError('verify="block" needs a writer that was opened with requires=["block"]')
    if drafted and not has_q and event["captured"] is not False:
        raise ValueError("block verification needs q")
    if event["u_accept"] and len(event["u_accept"]) != drafted:
        raise ValueError(f"block verification tests all {drafted} drafts, so u_accept needs as many uniforms")


def _last_row(event: Mapping[str, Any]) -> int:
    """The last row of a tree that the walk selects from."""
    children = {pair: index for index, pair in enumerate(zip(event["parents"], event["drafts"], strict=True))}
    node = -1
    for token in event["tokens"][:-1]:
        if (node, token) not in children:
            break
        node = children[node, token]
    return node + 1
