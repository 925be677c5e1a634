"""Accept functions on batches of rounds: three lossless ones, and three that are not."""

import numpy as np


def draw(weights, u):
    sums = np.cumsum(weights.astype(np.float64), axis=-1)
    return np.argmax(sums > u[..., None] * sums[..., -1:], axis=-1)


def of_drafts(rows, drafts):
    return np.take_along_axis(rows[:, : drafts.shape[1]], drafts[..., None], axis=2)[..., 0].astype(
        np.float64
    )


def emit(drafts, accepted, last):
    places = np.arange(drafts.shape[1] + 1)
    tokens = np.where(places < accepted[:, None], np.pad(drafts, ((0, 0), (0, 1))), -1)
    return np.where(places == accepted[:, None], last[:, None], tokens)


def correct(drafts, q, p, accepted, u_sample, scale=1):
    at = np.arange(len(drafts)), accepted
    residual = np.maximum(scale * p[at] - np.pad(q, ((0, 0), (0, 1), (0, 0)))[at], 0)
    return emit(
        drafts, accepted, draw(np.where(residual.any(axis=1, keepdims=True), residual, p[at]), u_sample)
    )


def leading(kept):
    return np.cumprod(kept, axis=1).sum(axis=1)


def ratio(drafts, q, p, u_accept, u_sample):
    own = of_drafts(q, drafts)
    return correct(drafts, q, p, leading((own > 0) & (u_accept * own < of_drafts(p, drafts))), u_sample)


def sample_and_match(drafts, q, p, u_accept, u_sample):
    drawn = draw(p, np.column_stack([u_accept, u_sample]))
    accepted = leading(drawn[:, :-1] == drafts)
    return emit(drafts, accepted, drawn[np.arange(len(drafts)), accepted])


def block(drafts, q, p, u_accept, u_sample):
    rounds, k = drafts.shape
    own, target = of_drafts(q, drafts), of_drafts(p, drafts)
    w, accepted = np.ones((rounds, k + 1)), np.zeros(rounds, dtype=int)
    for i in range(1, k + 1):
        w[:, i] = np.minimum(1, w[:, i - 1] * target[:, i - 1] / np.maximum(own[:, i - 1], 1e-30))
        bar = w[:, i]
        if i < k:
            rest = np.maximum(w[:, i, None] * p[:, i] - q[:, i], 0).sum(axis=1)
            bar = np.where(bar == 1, 1, rest / np.maximum(rest + 1 - bar, 1e-30))
        accepted = np.where(u_accept[:, i - 1] < bar, i, accepted)
    return correct(drafts, q, p, accepted, u_sample, w[np.arange(rounds), accepted][:, None])


def corrects_from_p(drafts, q, p, u_accept, u_sample):
    accepted = leading(u_accept * of_drafts(q, drafts) < of_drafts(p, drafts))
    return emit(drafts, accepted, draw(p[np.arange(len(drafts)), accepted], u_sample))


def accepts_ties(drafts, q, p, u_accept, u_sample):
    return correct(drafts, q, p, leading(u_accept * of_drafts(q, drafts) <= of_drafts(p, drafts)), u_sample)


def bonus_follows_the_draft(drafts, q, p, u_accept, u_sample):
    """On some rows the draft decides the bonus. Each position follows p, but the pair does not."""
    same = (p[:, 0] == q[:, 0]).all(axis=1) & (drafts.shape[1] == 1)
    first = np.take_along_axis(np.cumsum(q[:, 0], axis=1) - q[:, 0], drafts[:, :1], axis=1)[:, 0]
    halves = same & ((q[:, 0] == 0.5).sum(axis=1) == 2) & ((p[:, 1] == 0.5).sum(axis=1) == 2)
    return ratio(drafts, q, p, u_accept, np.where(halves, first + 0.25, u_sample))
