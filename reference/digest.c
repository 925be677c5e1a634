#include "reference/digest.h"

#include <math.h>

dc_digest dc_digest_at(const dc_digests *digests, size_t index) {
    const char *at = digests->data;
    for (dc_digest digest;; index--) {
        memcpy(&digest.head, at, sizeof digest.head);
        digest.records = at + sizeof digest.head;
        if (index == 0)
            return digest;
        at += dc_digest_size(digest.head.count);
    }
}

bool dc_digest_must_list(dc_row_pair row, size_t id) {
    return dc_bits_of(row.raw[id]) != dc_bits_of(row.penalized[id]) || !(row.penalized[id] < INFINITY);
}

void dc_digest_sum(dc_row_pair row, dc_digest_head *head) {
    const bool has_token = head->token >= 0 && (size_t)head->token < row.vocab;
    double best = -INFINITY, total = 0, above = 0;
    for (size_t id = 0; id < row.vocab; id++)
        best = fmax(best, row.penalized[id]);
    head->count_above = 0;
    for (size_t id = 0; head->temperature > 0 && id < row.vocab; id++) {
        const double weight = exp((row.penalized[id] - best) / head->temperature);
        const bool is_above = has_token && row.penalized[id] > row.penalized[head->token];
        total += weight;
        above += is_above ? weight : 0;
        head->count_above += is_above;
    }
    head->log_sum = head->temperature > 0 ? (float)log(total) : 0;
    head->mass_above = head->temperature > 0 && has_token ? (float)(above / total) : NAN;
}

/* The first of the best unlisted tokens, or the size of the vocabulary. */
static size_t best_unlisted(dc_row_pair row, const uint8_t *listed) {
    size_t best = row.vocab;
    for (size_t id = 0; id < row.vocab; id++)
        if (!listed[id] && (best == row.vocab || row.penalized[id] > row.penalized[best]))
            best = id;
    return best;
}

size_t dc_digest_make(dc_row_pair row, uint8_t *listed, size_t best, dc_digest_head head, char *out) {
    for (size_t id = 0; id < row.vocab; id++)
        listed[id] |= dc_digest_must_list(row, id);
    size_t next = best_unlisted(row, listed);
    for (; best > 0 && next < row.vocab; best--, next = best_unlisted(row, listed))
        listed[next] = true;
    head.rest = next < row.vocab ? row.penalized[next] : -INFINITY;
    if (head.token >= 0 && (size_t)head.token < row.vocab)
        listed[head.token] = true;
    else
        head.token = -1;
    dc_digest_sum(row, &head);
    head.count = 0;
    for (size_t id = 0; id < row.vocab; id++) {
        const dc_digest_record record = {(uint32_t)id, row.raw[id], row.penalized[id]};
        if (listed[id])
            memcpy(out + dc_digest_size(head.count++), &record, sizeof record);
    }
    memcpy(out, &head, sizeof head);
    return (size_t)dc_digest_size(head.count);
}
