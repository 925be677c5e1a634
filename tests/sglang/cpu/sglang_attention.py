"""The two operations of SGLang's CPU attention backend, in plain torch. The arguments are in its order."""

import torch


def _attend(queries, keys, values, visible, scale):
    """All three are [token, head, size]."""
    by_head = (part.transpose(0, 1) for part in (queries, keys, values))
    mixed = torch.nn.functional.scaled_dot_product_attention(*by_head, visible, scale=scale, enable_gqa=True)
    return mixed.transpose(0, 1)


def extend(queries, _k, _v, out, keys, values, _ks, _vs, table, requests, lengths, added, starts, *rest):
    scale, trees = rest[1], rest[-2]
    for i, request in enumerate(requests.tolist()):
        length, count, start = int(lengths[i]), int(added[i]), int(starts[i])
        visible = torch.ones(count, length, dtype=torch.bool).tril(length - count)
        if trees is not None:
            visible[:, -count:] = trees.flatten()[: len(requests) * count * count].view(-1, count, count)[i]
        places = table[request, :length].long()
        own = slice(start, start + count)
        out[own] = _attend(queries[own], keys[places], values[places], visible, scale)


def decode(queries, keys, values, _ks, _vs, out, key, value, new, _scratch, table, requests, lengths, *rest):
    keys[new] = key.view_as(keys[new])
    values[new] = value.view_as(values[new])
    for i, request in enumerate(requests.tolist()):
        places = table[request, : lengths[i]].long()
        out[i] = _attend(queries[i, None], keys[places], values[places], None, rest[0])[0]
