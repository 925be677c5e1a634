#include "mutants/seam/seam_check.h"

#include <stdio.h>
#include <string.h>

const char *dc_seam_part_name(dc_seam_part part) {
    static const char *const NAMES[DC_PART_COUNT] = {"every small round",
                                                     "longer rounds, sampled",
                                                     "boundary: u*q(x) = p(x)",
                                                     "boundary: u = 0 and p(x) = 0",
                                                     "boundary: q(x) = 0",
                                                     "boundary: empty residual",
                                                     "boundary: draw on a step of the running sum",
                                                     "boundary: uniforms near an edge",
                                                     "boundary: several at once"};
    return NAMES[part];
}

/* Whether u times the total equals a running sum, counting the 0 ahead of a first id with no weight. */
static bool draws_on_step(const float *weights, int vocab, float u) {
    double total = 0, sum = 0;
    for (int id = 0; id < vocab; id++)
        total += weights[id];
    for (int id = 0; id < vocab; id++)
        if ((sum += weights[id]) == u * total)
            return true;
    return false;
}

/* The set of boundaries, as bits, that the rule meets on its way through a probe. */
static unsigned boundaries_of(const dc_small_round *round, const dc_answer *rule) {
    const int vocab = round->vocab, last = rule->count - 1;
    unsigned met = 0;
    for (int i = 0; i <= last && i < round->k; i++) {
        const double q = round->q[i * vocab + round->drafts[i]], p = round->p[i * vocab + round->drafts[i]];
        if (q == 0)
            met |= 1u << DC_PART_ZERO_Q;
        else if (round->u_accept[i] * q == p)
            met |= 1u << (p == 0 ? DC_PART_ZERO_U_ZERO_P : DC_PART_TIE);
    }
    const float *p = round->p + last * vocab;
    float residual[DC_ROUND_MAX_VOCAB] = {0}, mass = 0;
    for (int id = 0; last < round->k && id < vocab; id++)
        if (p[id] > round->q[last * vocab + id])
            mass += residual[id] = p[id] - round->q[last * vocab + id];
    if (last < round->k && mass == 0) /* then p = q, and only a draft with q(x) = 0 is rejected */
        met = (met & ~(1u << DC_PART_ZERO_Q)) | 1u << DC_PART_EMPTY_RESIDUAL;
    return met | (unsigned)draws_on_step(mass > 0 ? residual : p, vocab, round->u_sample)
                     << DC_PART_DRAW_STEP;
}

static dc_seam_part part_of(const dc_small_round *round, const dc_answer *rule) {
    if (round->family != DC_PROBE)
        return round->family == DC_GRID ? DC_PART_GRID : DC_PART_SEEDED;
    const unsigned met = boundaries_of(round, rule);
    for (dc_seam_part part = DC_PART_TIE; part < DC_PART_NEAR_EDGE; part++)
        if (met == 1u << part)
            return part;
    return met ? DC_PART_SEVERAL : DC_PART_NEAR_EDGE;
}

/* The tally owes nothing to the rule. In one table every cell of uniforms is as likely as any other, and
 * drafts come as often as the product of their shares of q. So each position's tokens, counted with that
 * weight, must stand in exactly the proportions of its row of p. */
typedef struct uniform_tally {
    dc_small_round round;
    bool open;
    int64_t counts[DC_ROUND_MAX_K + 1][DC_ROUND_MAX_VOCAB], totals[DC_ROUND_MAX_K + 1];
} uniform_tally;

static int64_t shares(const dc_small_round *round, float probability) {
    return (int64_t)(probability * (float)round->parts);
}

static void add_to_tally(uniform_tally *table, const dc_small_round *round, const dc_answer *answer) {
    if (!table->open)
        *table = (uniform_tally){.round = *round, .open = true};
    int64_t weight = 1;
    for (int i = 0; i < round->k; i++)
        weight *= shares(round, round->q[i * round->vocab + round->drafts[i]]);
    for (int i = 0; i == 0 || (i < answer->count && i <= round->k); i++) {
        table->totals[i] += weight;
        if (i < answer->count && answer->tokens[i] >= 0 && answer->tokens[i] < round->vocab)
            table->counts[i][answer->tokens[i]] += weight;
    }
}

static void close_tally(uniform_tally *table, dc_seam_result *result) {
    const dc_small_round *round = &table->round;
    table->open = false;
    result->tables++;
    for (int i = 0; i <= round->k; i++)
        for (int id = 0; id < round->vocab; id++) {
            if (table->counts[i][id] * round->parts ==
                table->totals[i] * shares(round, round->p[i * round->vocab + id]))
                continue;
            if (result->wrong_tables++ == 0) {
                result->tally = (dc_tally_fault){.round = *round, .position = i, .total = table->totals[i]};
                memcpy(result->tally.counts, table->counts[i], sizeof result->tally.counts);
            }
            return;
        }
}

typedef struct judge {
    const dc_answers *answers;
    dc_seam_result *result;
    uniform_tally table;
} judge;

static bool judge_round(void *context, size_t number, const dc_small_round *round) {
    judge *in = context;
    if (in->table.open && in->table.round.table != round->table)
        close_tally(&in->table, in->result);
    const bool answered = number < in->answers->count;
    const dc_answer want = dc_round_rule(round), got = answered ? in->answers->items[number] : (dc_answer){0};
    struct dc_seam_part_result *part = &in->result->parts[part_of(round, &want)];
    part->rounds++;
    if (!dc_answers_equal(&want, &got)) {
        in->result->wrong++;
        if (part->wrong++ == 0) {
            part->smallest = (dc_witness){.number = number, .round = *round, .want = want, .got = got};
            if (!answered)
                memcpy(part->smallest.failure, in->answers->failure, sizeof part->smallest.failure);
        }
    }
    if (answered && round->family == DC_GRID)
        add_to_tally(&in->table, round, &got);
    return answered;
}

void dc_seam_check(const dc_answers *answers, dc_seam_result *result) {
    *result = (dc_seam_result){.unanswered = answers->total - answers->count};
    judge in = {.answers = answers, .result = result};
    dc_rounds_visit(judge_round, &in);
    if (in.table.open && !result->unanswered)
        close_tally(&in.table, result);
}

bool dc_witness_find(const dc_answers *original, const dc_answers *changed, dc_witness *witness) {
    const bool failed = *changed->failure && changed->count < changed->total;
    if (!failed && changed->count == 0)
        return false;
    const size_t number = failed ? changed->count : changed->count - 1;
    *witness = (dc_witness){.number = number, .want = original->items[number]};
    if (failed)
        memcpy(witness->failure, changed->failure, sizeof witness->failure);
    else
        witness->got = changed->items[number];
    if (!failed && dc_answers_equal(&witness->want, &witness->got))
        return false;
    witness->round = dc_round_numbered(number);
    return true;
}
