"""One round of speculative decoding."""

from itertools import accumulate

Row = list[float]


def draw(weights: Row, u: float) -> int:
    """The first token at which the running sum exceeds u times the total."""
    threshold = u * sum(weights)
    return next(token for token, total in enumerate(accumulate(weights)) if total > threshold)


def accept(drafts: list[int], q: list[Row], p: list[Row], u_accept: Row, u_sample: float) -> list[int]:
    """The accepted drafts, and one token more."""
    tokens = []
    for i, draft in enumerate(drafts):
        if not (q[i][draft] > 0 and u_accept[i] * q[i][draft] < p[i][draft]):
            break
        tokens.append(draft)
    row = len(tokens)
    if row < len(drafts):
        residual = [max(target - q[row][token], 0) for token, target in enumerate(p[row])]
        if any(residual):
            return [*tokens, draw(residual, u_sample)]
    return [*tokens, draw(p[row], u_sample)]
