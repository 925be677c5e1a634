"""Stands in for the CPU build of SGLang's kernels, which no registry offers.

Nothing here decides a token. Trees are verified by SGLang's own Triton kernels, interpreted.
"""

import ctypes

import torch


def build_tree_kernel_efficient_cpu(
    expanded,
    chosen,
    lengths,
    visible,
    positions,
    rows,
    first_child,
    next_sibling,
    branches,
    _depth,
    width,
    _mode,
):
    """Links each request's `chosen` candidates. Candidate c is a child of `expanded[c // branches]`."""
    rows.copy_(torch.arange(rows.numel()).view_as(rows))
    for i, candidates in enumerate(chosen.tolist()):
        groups = [candidate // branches for candidate in candidates]
        parents = [candidates.index(int(expanded[i, group])) + 1 if group else 0 for group in groups]
        ancestry = torch.eye(width, dtype=torch.bool)
        for node, parent in enumerate(parents, 1):
            ancestry[node] |= ancestry[parent]
        for node, parent in reversed(list(enumerate(parents, 1))):
            next_sibling[i, node] = first_child[i, parent]
            first_child[i, parent] = node
        visible[: rows.numel() * width].view(-1, width, width)[i] = ancestry
        positions.view(-1, width)[i] = lengths[i] + ancestry.sum(1) - 1


def verify_tree_greedy_cpu(retrive_index, retrive_next_token, retrive_next_sibling, **others):
    from sglang.kernels.ops.speculative.spec_tree import verify_tree_greedy_triton

    verify_tree_greedy_triton(
        retrieve_index=retrive_index,
        retrieve_next_token=retrive_next_token,
        retrieve_next_sibling=retrive_next_sibling,
        **others,
    )


def _cells(table, requests, starts, ends):
    """The index of columns `starts` to `ends` in each request's row of `table`, one request after another."""
    columns = torch.arange(table.shape[1])
    which, column = ((columns >= starts[:, None]) & (columns < ends[:, None])).nonzero(as_tuple=True)
    return requests[which].long(), column


def assign_extend_cache_locs_cpu(requests, table, starts, ends, places, _width):
    found = table[_cells(table, requests, starts, ends)]
    places[: len(found)] = found


def assign_draft_cache_locs_contiguous_cpu(requests, table, lengths, places, width, branches, depth):
    assign_extend_cache_locs_cpu(requests, table, lengths, lengths + branches * depth, places, width)


def assign_req_to_token_pool_cpu(requests, table, starts, ends, places, _width):
    rows, columns = _cells(table, requests, starts, ends)
    table[rows, columns] = places[: len(rows)].to(table.dtype)


def build_draft_decode_metadata_cpu(table, requests, lengths, branches, depth, _width):
    """One row of cache places for each branch of each request: the shared prefix, then the branch's own."""
    rows = []
    for request, length in zip(requests.tolist(), lengths.tolist(), strict=True):
        for own in table[request, length : length + branches * depth].split(depth):
            rows.append(torch.cat([table[request, :length], own, table[request, length + depth :]]))
    return torch.stack(rows)


def fill_bonus_tokens_cpu(tokens, counts, bonus, stride):
    bonus.copy_(tokens.view(-1, stride).gather(1, counts.long()[:, None] - 1)[:, 0])


def fill_accept_out_cache_loc_cpu(accepted, places, kept):
    found = places[accepted.masked_select(accepted >= 0).long()]
    kept[: len(found)] = found


def copy_all_layer_kv_cache_cpu(addresses, sizes, targets, sources):
    for address, size in zip(addresses.tolist(), sizes.tolist(), strict=True):
        count = int(max(targets.max(), sources.max())) + 1
        memory = (ctypes.c_uint8 * (count * size)).from_address(address)
        entries = torch.frombuffer(memory, dtype=torch.uint8).view(count, size)
        entries[targets.long()] = entries[sources.long()]


def rotate_input_ids_cpu(*_):
    raise NotImplementedError("only multi-layer EAGLE needs this")
