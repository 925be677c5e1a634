"""The Triton kernels that make digests. digester.py launches them: `scan` and `gather`, and later `pick`.

A set of tokens is a bitmap, with 32 tokens to a word. Every buffer holds 32-bit words:

    history   for each slot: the temperature, then from HISTORY_BITS the bitmap of the tokens that it touches
    scratch   for each row: see `_scratch_of`. It lasts from `scan` to `pick`
    ledger    see digest_ledger.py
    ring      three areas: the heads with the best few, the other records, and whole rows
"""

# Triton reads the annotations, and takes an argument without one for a value on the device.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators

import triton
import triton.language as tl

from .digest_ledger import ENTRY_WORDS as ENTRY_FIELDS

HISTORY_BITS = tl.constexpr(4)
ENTRY_WORDS = tl.constexpr(ENTRY_FIELDS)
SLOT, FED, TOKEN, PICKED, HEAD_AT, BEST_COUNT, LIST_AT, LIST_COUNT, WHOLE_AT = (
    tl.constexpr(index)
    for index in range(ENTRY_FIELDS)  # in the order of digest_ledger.Entry
)
NOWHERE = tl.constexpr(-1)
# A digest, as docs/trace-format.md has it.
HEAD_WORDS, RECORD_WORDS = tl.constexpr(8), tl.constexpr(3)
_COUNT, _REST, _TEMPERATURE, _LOG_SUM, _TOKEN, _MASS, _ABOVE = (tl.constexpr(index) for index in range(7))

SCAN_WORDS = tl.constexpr(128)  # of the bitmap, for one program
PICK_WORDS = tl.constexpr(128)
BEST_WORDS = tl.constexpr(128)  # the most that the best few may be spread over
SCRATCH_HEAD, SCRATCH_PART = tl.constexpr(BEST_WORDS + 4), tl.constexpr(3 * SCAN_WORDS + 4)
_GREATEST = tl.constexpr(BEST_WORDS)  # in the head of a row's scratch
_COLUMNS, _RECORDS = tl.constexpr(1024), tl.constexpr(512)  # words and records that `gather` takes at once
_INF = tl.constexpr(float("inf"))
_LOG2_E = tl.constexpr(1.4426950408889634)
_NAN_BITS, _LOWEST_BITS = tl.constexpr(0x7FC00000), tl.constexpr(-0x800000)  # the second is -inf


@triton.jit
def _bits(values):
    return values.to(tl.int32, bitcast=True)


@triton.jit
def _floats(words):
    return words.to(tl.float32, bitcast=True)


@triton.jit
def _load_widened(row, ids, mask):
    """The f32 bits of each logit, and anything outside `mask`. A conversion would lose a NaN's payload."""
    if row.dtype.element_ty == tl.float32:
        wide = tl.load(row.to(tl.pointer_type(tl.int32)) + ids, mask, other=_LOWEST_BITS)
    elif row.dtype.element_ty == tl.bfloat16:
        wide = tl.load(row.to(tl.pointer_type(tl.int16)) + ids, mask, other=0).to(tl.int32) << 16
    else:
        half = tl.load(row.to(tl.pointer_type(tl.int16)) + ids, mask, other=0)
        wide = _bits(half.to(tl.float16, bitcast=True).to(tl.float32))
        wide = tl.where((half & 0x7C00) == 0x7C00, (half.to(tl.int32) << 13) | 0x7F800000, wide)
    return wide


@triton.jit
def _load_or_lowest(row, ids, mask):
    """The same with -inf outside `mask`. Triton 3.6 garbles a negative `other` of 16 bits."""
    wide = _load_widened(row, ids, mask)
    if row.dtype.element_ty != tl.float32:
        wide = tl.where(mask, wide, _LOWEST_BITS)
    return wide


@triton.jit
def _count_bits(words):
    x = words.to(tl.uint32, bitcast=True)
    x = x - ((x >> 1) & 0x55555555)
    x = (x & 0x33333333) + ((x >> 2) & 0x33333333)
    return ((((x + (x >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24).to(tl.int32)


@triton.jit
def _unpacked(words):
    return (words[:, None] & (1 << tl.arange(0, 32))[None, :]) != 0


@triton.jit
def _packed(flags):
    return tl.sum(tl.where(flags, (1 << tl.arange(0, 32))[None, :], 0), 1)


@triton.jit
def _scratch_of(scratch, row, PARTS: tl.constexpr):
    """Five arrays of one row.

    `head` has the words that hold the best few, and then the row's greatest logit. For each word of the
    bitmap, `listed` has its bits, `tops` its best logit that is not listed, and `ahead` how many tokens
    the earlier words of its part list. `parts` has the greatest logits of the scan's parts, then their sums,
    their counts, and the counts of all parts ahead of each.
    """
    words: tl.constexpr = PARTS * SCAN_WORDS
    head = scratch + row.to(tl.int64) * (SCRATCH_HEAD + SCRATCH_PART * PARTS)
    listed = head + SCRATCH_HEAD
    return head, listed, listed + words, listed + 2 * words, listed + 3 * words


@triton.jit
def _history_of(history, slot, PARTS: tl.constexpr):
    return history + slot.to(tl.int64) * (HISTORY_BITS + PARTS * SCAN_WORDS)


@triton.jit(do_not_specialize=["slots", "fed", "depth"])
def scan(
    raw, raw_stride, penalized, penalized_stride, slots, fed, history, scratch, ledger, depth,
    VOCAB: tl.constexpr, PARTS: tl.constexpr,
):  # fmt: skip
    """Compares one part of one row. This is the only pass over both sides."""
    # The last rows come first, since the engine's own pass has left them in the cache.
    row, part = (tl.num_programs(0) - 1 - tl.program_id(0)) // PARTS, tl.program_id(0) % PARTS
    words = part * SCAN_WORDS + tl.arange(0, SCAN_WORDS)
    ids = words[:, None] * 32 + tl.arange(0, 32)[None, :]
    before = _load_or_lowest(raw + row.to(tl.int64) * raw_stride, ids, ids < VOCAB)
    after = _load_or_lowest(penalized + row.to(tl.int64) * penalized_stride, ids, ids < VOCAB)
    logits = _floats(after)

    slot = tl.load(slots + row)
    own = _history_of(history, slot, PARTS)
    temperature = _floats(tl.load(own))
    touched = tl.load(own + HISTORY_BITS + words)
    earlier = row
    while (earlier >= 0) & (earlier > row - depth):  # the drafts ahead of this row
        token = tl.load(fed + earlier)
        counts = (tl.load(slots + earlier) == slot) & (token >= 0) & (token < VOCAB)
        touched |= tl.where(counts & (words == token >> 5), 1 << (token & 31).to(tl.int32), 0)
        earlier -= 1

    is_listed = (before != after) | ~(logits < _INF) | _unpacked(touched)
    bitmap = _packed(is_listed)
    _head, listed, tops, ahead, parts = _scratch_of(scratch, row, PARTS)
    tl.store(listed + words, bitmap)
    tl.store(tops + words, _bits(tl.max(tl.where(is_listed, -_INF, logits), 1)))
    counts = _count_bits(bitmap)
    tl.store(ahead + words, tl.cumsum(counts, 0) - counts)
    tl.store(parts + 2 * PARTS + part, tl.sum(counts))
    if temperature > 0:
        numbers = tl.where(logits == logits, logits, -_INF)
        greatest = tl.max(numbers)
        shift = tl.where(greatest > -_INF, greatest, 0.0)
        tl.store(parts + part, _bits(greatest))
        tl.store(parts + PARTS + part, _bits(tl.sum(tl.exp2((numbers - shift) * (_LOG2_E / temperature)))))
    if tl.program_id(0) == 0:
        tl.store(ledger + tl.arange(0, 4), 0)


@triton.jit
def _list_lengths(slots, scratch, row, rows, depth, PARTS: tl.constexpr, PADDED: tl.constexpr):
    """This row's, and the longest among its request's rows, which fall back to whole rows together."""
    parts = tl.arange(0, PADDED // SCAN_WORDS)
    slot, own, longest, other = tl.load(slots + row), 0, 0, tl.maximum(row - depth + 1, 0)
    while other < tl.minimum(row + depth, rows):
        counts = tl.load(_scratch_of(scratch, other, PARTS)[4] + 2 * PARTS + parts, parts < PARTS, other=0)
        count = tl.where(tl.load(slots + other) == slot, tl.sum(counts), 0)
        own, longest = tl.where(other == row, count, own), tl.maximum(longest, count)
        other += 1
    return own, longest


@triton.jit
def _sums(parts, temperature, PARTS: tl.constexpr, PADDED: tl.constexpr):
    """The greatest logit, the head's temperature and its log_sum. A sum needs a finite greatest."""
    index = tl.arange(0, PADDED // SCAN_WORDS)
    summed = index < tl.where(temperature > 0, PARTS, 0)
    tops = _floats(tl.load(parts + index, summed, other=_LOWEST_BITS))
    greatest = tl.max(tops)
    has_sum = tl.abs(greatest) < _INF
    scales = tl.exp(tl.where(has_sum, (tops - greatest) / temperature, 0.0))
    total = tl.sum(_floats(tl.load(parts + PARTS + index, summed, other=0)) * scales)
    return greatest, tl.where(has_sum, temperature, 0.0), tl.log(tl.where(has_sum, total, 1.0))


@triton.jit
def _tops_from(tops, start, words):
    columns = start + tl.arange(0, _COLUMNS)
    return _floats(tl.load(tops + columns, columns < words, other=_LOWEST_BITS))


@triton.jit
def _best_few(raw, head, listed, tops, VOCAB: tl.constexpr, BEST: tl.constexpr):
    """A bar, and a tile of ids and logits with the unlisted tokens above it and the first of the best marked.

    The words are dealt into BEST_WORDS groups, and the bar is the top of the BEST-th best group.
    """
    groups, columns = tl.arange(0, BEST_WORDS), tl.arange(0, _COLUMNS)
    words: tl.constexpr = (VOCAB + 31) // 32
    best_of_column = tl.full((_COLUMNS,), -_INF, tl.float32)
    for start in tl.static_range(0, words, _COLUMNS):
        best_of_column = tl.maximum(best_of_column, _tops_from(tops, start, words))
    best_of_group = tl.max(tl.reshape(best_of_column, (_COLUMNS // BEST_WORDS, BEST_WORDS)), 0)
    rank = tl.sum((best_of_group[:, None] >= best_of_group[None, :]).to(tl.int32), 0)
    bar, best = tl.max(tl.where(rank >= BEST, best_of_group, -_INF)), tl.max(best_of_group)

    counts, firsts = tl.zeros_like(columns), tl.full((_COLUMNS,), words, tl.int32)
    for start in tl.static_range(0, words, _COLUMNS):
        own = _tops_from(tops, start, words)
        has_unlisted = tl.load(listed + start + columns, start + columns < words, other=-1) != -1
        counts += (own > bar).to(tl.int32)
        firsts = tl.minimum(firsts, tl.where(has_unlisted & (own == best), start + columns, words))
    count, first_word = tl.sum(counts), tl.min(firsts)
    if (bar == best) | (count > BEST_WORDS):
        bar, count = best, (first_word < words).to(tl.int32)
        tl.store(head, first_word)
    else:
        places = tl.cumsum(counts, 0) - counts
        for start in tl.static_range(0, words, _COLUMNS):
            wanted = _tops_from(tops, start, words) > bar
            tl.store(head + places, start + columns, wanted)
            places += wanted.to(tl.int32)
    used = groups < count
    tl.debug_barrier()
    chosen = tl.load(head + groups, used, other=0)
    ids = chosen[:, None] * 32 + tl.arange(0, 32)[None, :]
    inside_row = used[:, None] & (ids < VOCAB)
    logits = _floats(_load_widened(raw, ids, inside_row))
    unlisted = inside_row & ~_unpacked(tl.load(listed + chosen, used, other=-1))
    first = tl.min(tl.where(unlisted & (logits == best), ids, VOCAB))
    return bar, ids, logits, unlisted & ((logits > bar) | (ids == first))


@triton.jit
def _listed_ids(ranks, listed, ahead, parts_ahead, PARTS: tl.constexpr):
    """The listed tokens of these ranks, by bisection: for the part, for the word, and for its bit."""
    part = tl.zeros_like(ranks)
    for level in tl.static_range(7):
        if 64 >> level < PARTS:
            further = tl.minimum(part + (64 >> level), PARTS - 1)
            part = tl.where(tl.load(parts_ahead + further) <= ranks, further, part)
    word, left = part * SCAN_WORDS, ranks - tl.load(parts_ahead + part)
    for level in tl.static_range(7):
        word = tl.where(tl.load(ahead + (64 >> level) + word) <= left, word + (64 >> level), word)
    bitmap, left, bit = tl.load(listed + word), left - tl.load(ahead + word), tl.zeros_like(ranks)
    for level in tl.static_range(5):
        further = bit + (16 >> level)
        bit = tl.where(_count_bits(bitmap & ~(-1 << further)) <= left, further, bit)
    return word * 32 + bit


@triton.jit
def _take_room(cursor, words, room):
    """Where in an area these words go, or NOWHERE. After that the area is full."""
    at = tl.atomic_add(cursor, words, sem="relaxed")
    fits = at <= room - words
    tl.atomic_min(cursor, room, ~fits, sem="relaxed")
    return tl.where(fits, at, NOWHERE)


@triton.jit
def _copy_row(source, target, VOCAB: tl.constexpr, BLOCK: tl.constexpr):
    for start in range(0, VOCAB, BLOCK):
        ids = start + tl.arange(0, BLOCK)
        tl.store(target.to(source.dtype) + ids, tl.load(source + ids, ids < VOCAB), ids < VOCAB)


@triton.jit
def _store_records(records, places, ids, before, after, mask):
    tl.store(records + places * RECORD_WORDS, ids, mask)
    tl.store(records + places * RECORD_WORDS + 1, before, mask)
    tl.store(records + places * RECORD_WORDS + 2, after, mask)


@triton.jit
def _write_head(
    raw, scratch, row, asked, list_count, cursor, area, room,
    VOCAB: tl.constexpr, PARTS: tl.constexpr, PADDED: tl.constexpr, BEST: tl.constexpr,
):  # fmt: skip
    """The head and the best few, with room behind them for the pick. Returns their place and their count."""
    head, listed, tops, _ahead, parts = _scratch_of(scratch, row, PARTS)
    greatest, temperature, log_sum = _sums(parts, asked, PARTS, PADDED)
    rest, ids, logits, taken = _best_few(raw, head, listed, tops, VOCAB, BEST)
    bitmap = _packed(taken)
    counts = _count_bits(bitmap)
    count = tl.sum(counts)
    at = _take_room(cursor, (count + 1) * RECORD_WORDS + HEAD_WORDS, room)
    within_word = _count_bits(bitmap[:, None] & ~(-1 << tl.arange(0, 32))[None, :])
    places = (tl.cumsum(counts, 0) - counts)[:, None] + within_word
    if at != NOWHERE:
        digest = area + at
        _store_records(digest + HEAD_WORDS, places, ids, _bits(logits), _bits(logits), taken)
        tl.store(digest + _COUNT, count + list_count)
        tl.store(digest + _REST, _bits(rest))
        tl.store(digest + _TEMPERATURE, _bits(temperature))
        tl.store(digest + _LOG_SUM, _bits(log_sum))
        tl.store(digest + _TOKEN, -1)
        tl.store(digest + _MASS, tl.where(temperature > 0, 0, _NAN_BITS))
        tl.store(digest + _ABOVE + tl.arange(0, 2), 0)
        tl.store(head + _GREATEST, _bits(greatest))
    return at, count


@triton.jit
def _write_list(
    raw, penalized, scratch, row, count, cursor, area, room,
    VOCAB: tl.constexpr, PARTS: tl.constexpr, PADDED: tl.constexpr,
):  # fmt: skip
    """The records of the tokens that `scan` listed. Returns their place."""
    _head, listed, _tops, ahead, parts = _scratch_of(scratch, row, PARTS)
    index = tl.arange(0, PADDED // SCAN_WORDS)
    counts = tl.load(parts + 2 * PARTS + index, index < PARTS, other=0)
    at = _take_room(cursor, count * RECORD_WORDS, room)
    tl.store(parts + 3 * PARTS + index, tl.cumsum(counts, 0) - counts, index < PARTS)
    tl.debug_barrier()
    done = 0
    while (at != NOWHERE) & (done < count):
        places = done + tl.arange(0, _RECORDS)
        ids, used = (
            _listed_ids(tl.minimum(places, count - 1), listed, ahead, parts + 3 * PARTS, PARTS),
            places < count,
        )
        before, after = _load_widened(raw, ids, used), _load_widened(penalized, ids, used)
        _store_records(area + at, places, ids, before, after, used)
        done += _RECORDS
    return at


@triton.jit
def _write_whole(raw, penalized, cursor, ring, start, room, VOCAB: tl.constexpr, PARTS: tl.constexpr):
    raw_words: tl.constexpr = PARTS * SCAN_WORDS * raw.dtype.element_ty.primitive_bitwidth
    penalized_words: tl.constexpr = PARTS * SCAN_WORDS * penalized.dtype.element_ty.primitive_bitwidth
    at = _take_room(cursor, raw_words + penalized_words, room)
    if at != NOWHERE:
        whole = ring + (start + at) // 4 * 4  # it is a multiple already, and now the compiler knows
        _copy_row(raw, whole, VOCAB, 8192)
        _copy_row(penalized, whole + raw_words, VOCAB, 8192)
    return at


@triton.jit(do_not_specialize=["slots", "depth", "rows", "audited", "heads", "lists", "wholes", "end"])
def gather(
    raw, raw_stride, penalized, penalized_stride, slots, history, scratch, ledger, ring,
    depth, rows, audited, heads, lists, wholes, end,
    VOCAB: tl.constexpr, PARTS: tl.constexpr, PADDED: tl.constexpr, BEST: tl.constexpr, LIMIT: tl.constexpr,
):  # fmt: skip
    """Writes a row's digest, all but its pick, in two programs that run side by side.

    The second one copies the row too, for an audit or after an overflow. The ring's areas begin at `heads`,
    `lists` and `wholes`.
    """
    row = tl.program_id(0) // 2
    raw += row.to(tl.int64) * raw_stride
    penalized += row.to(tl.int64) * penalized_stride
    slot, entry = tl.load(slots + row), ledger + (row + 1) * ENTRY_WORDS
    count, longest = _list_lengths(slots, scratch, row, rows, depth, PARTS, PADDED)
    if tl.program_id(0) % 2 == 0:
        head_at, best_count = NOWHERE, 0
        if longest <= LIMIT:
            asked = _floats(tl.load(_history_of(history, slot, PARTS)))
            head_at, best_count = _write_head(
                raw,
                scratch,
                row,
                asked,
                count,
                ledger,
                ring + heads,
                lists - heads,
                VOCAB,
                PARTS,
                PADDED,
                BEST,
            )
        tl.store(entry + HEAD_AT, head_at)
        tl.store(entry + BEST_COUNT, best_count)
    else:
        list_at, whole_at = NOWHERE, NOWHERE
        is_audited = tl.load(slots + audited, audited >= 0, other=-1) == slot
        if longest <= LIMIT:
            list_at = _write_list(
                raw,
                penalized,
                scratch,
                row,
                count,
                ledger + 1,
                ring + lists,
                wholes - lists,
                VOCAB,
                PARTS,
                PADDED,
            )
        if (longest > LIMIT) | is_audited:
            whole_at = _write_whole(raw, penalized, ledger + 2, ring, wholes, end - wholes, VOCAB, PARTS)
        tl.store(entry + LIST_AT, list_at)
        tl.store(entry + LIST_COUNT, count)
        tl.store(entry + WHOLE_AT, whole_at)


@triton.jit
def _add_above(digest, logits, above, greatest, temperature, log_sum):
    """Adds the share and the number of those `logits` that are marked `above` to the digest's head."""
    mass = tl.sum(tl.where(above, tl.exp2((logits - greatest) * (_LOG2_E / temperature)), 0.0))
    count = tl.sum(above.to(tl.int32))
    tl.atomic_add((digest + _MASS).to(tl.pointer_type(tl.float32)), mass * tl.exp(-log_sum), sem="relaxed")
    tl.atomic_add(digest + _ABOVE, count, sem="relaxed")


@triton.jit
def _add_records_above(digest, records, count, own, greatest, temperature, log_sum):
    done = 0
    while done < count:
        places = done + tl.arange(0, 2048)
        logits = _floats(tl.load(records + places * RECORD_WORDS + 2, places < count, other=_LOWEST_BITS))
        _add_above(digest, logits, logits > own, greatest, temperature, log_sum)
        done += 2048


@triton.jit
def _add_pick(
    raw, scratch, entry, digest, records, row, part, token, VOCAB: tl.constexpr, PARTS: tl.constexpr
):
    """The penalized row is gone by now. But a token that `scan` did not list had its raw value there.

    The loads stand ahead of the branches, so that they wait for memory together.
    """
    head, listed, tops, ahead, parts = _scratch_of(scratch, row, PARTS)
    words = (part - 1) * PICK_WORDS + tl.arange(0, PICK_WORDS)
    inside = (words >= 0) & (words < (VOCAB + 31) // 32)
    best_of_word = _floats(tl.load(tops + words, inside, other=_LOWEST_BITS))
    skipped = tl.load(listed + words, inside, other=-1)
    greatest, rest = _floats(tl.load(head + _GREATEST)), _floats(tl.load(digest + _REST))
    temperature, log_sum = _floats(tl.load(digest + _TEMPERATURE)), _floats(tl.load(digest + _LOG_SUM))
    word, bit = token >> 5, token & 31
    bitmap, before = tl.load(listed + word), _load_widened(raw, token, token >= 0)
    place = tl.load(parts + 3 * PARTS + word // SCAN_WORDS) + tl.load(ahead + word)
    place, is_listed = place + _count_bits(bitmap & ~(-1 << bit)), ((bitmap >> bit) & 1) != 0
    after = tl.where(is_listed, tl.load(records + place * RECORD_WORDS + 2, is_listed), before)
    own = _floats(after)
    has_mass = (temperature > 0) & (own == own)
    if part == 0:
        best_count, list_count = tl.load(entry + BEST_COUNT), tl.load(entry + LIST_COUNT)
        if has_mass:
            _add_records_above(digest, records, list_count, own, greatest, temperature, log_sum)
            unsummed = tl.where(own < rest, 0, best_count)
            _add_records_above(digest, digest + HEAD_WORDS, unsummed, own, greatest, temperature, log_sum)
        tl.debug_barrier()
        _store_records(digest + HEAD_WORDS, best_count, token, before, after, None)
        tl.store(entry + BEST_COUNT, best_count + 1)
        tl.store(digest + _COUNT, best_count + 1 + list_count)
        tl.store(digest + _TOKEN, token)
        tl.store(digest + _MASS, _NAN_BITS, ~has_mass)
    elif has_mass & (own < rest):
        ids, reaches = words[:, None] * 32 + tl.arange(0, 32)[None, :], best_of_word > own
        logits = _floats(_load_widened(raw, ids, reaches[:, None] & (ids < VOCAB)))
        counted = ~_unpacked(tl.where(reaches, skipped, -1))
        if VOCAB % 32 != 0:
            counted &= ids < VOCAB
        _add_above(digest, logits, counted & (logits > own), greatest, temperature, log_sum)


@triton.jit(do_not_specialize=["slots", "fed", "tokens", "picked", "heads", "lists"])
def pick(
    raw, raw_stride, slots, fed, tokens, picked, history, scratch, ledger, ring, heads, lists,
    VOCAB: tl.constexpr, PARTS: tl.constexpr,
):  # fmt: skip
    """Adds a row's pick to its slot's history, to the ledger, and to its digest unless `heads` is NOWHERE.

    Part 0 of a row sums over the records. For a pick past the best few, the other parts sum over the row.
    """
    row, part = tl.program_id(0), tl.program_id(1)
    entry, token = ledger + (row + 1) * ENTRY_WORDS, tl.load(tokens + row)
    is_picked = tl.load(picked + row) != 0
    counts = is_picked & (token >= 0) & (token < VOCAB)
    token = tl.where((token < -(1 << 31)) | (token > (1 << 31) - 1), -1, token).to(tl.int32)
    head_at = tl.load(entry + HEAD_AT, heads != NOWHERE, other=NOWHERE)
    list_at = tl.load(entry + LIST_AT, heads != NOWHERE, other=NOWHERE)
    if counts & (head_at != NOWHERE) & (list_at != NOWHERE):
        digest, records = ring + heads + head_at, ring + lists + list_at
        _add_pick(
            raw + row.to(tl.int64) * raw_stride,
            scratch,
            entry,
            digest,
            records,
            row,
            part,
            token,
            VOCAB,
            PARTS,
        )
    if part == 0:
        slot = tl.load(slots + row)
        tl.store(entry + SLOT, slot)
        tl.store(entry + FED, tl.load(fed + row))
        tl.store(entry + TOKEN, token)
        tl.store(entry + PICKED, is_picked.to(tl.int32))
        word = _history_of(history, slot, PARTS) + HISTORY_BITS + (token >> 5)
        tl.atomic_or(word, 1 << (token & 31), counts, sem="relaxed")
