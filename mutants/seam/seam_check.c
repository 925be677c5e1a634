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

const char *dc_answer_flaw(const dc_small_round *round, const dc_answer *answer) {
    if (answer->count < 1 || answer->count > round->k + 1 || answer->overran)
        return "a round emits from 1 to k + 1 tokens";
    for (int i = 0; i < answer->count; i++) {
        const int8_t token = answer->tokens[i];
        if (token < 0 || token >= round->vocab || round->p[i * round->vocab + token] == 0)
            return "a token with p = 0 is never emitted";
        if (i + 1 < answer->count && token != round->drafts[i])
            return "only a token that equals its draft can have another behind it";
    }
    return NULL;
}

/* No grid has more than three drafts and three tokens: 1 + 3 + 9 + 27 ways to begin a round. */
enum { PREFIXES = 40 };

typedef struct position_tally {
    int position;
    int8_t prefix[DC_ROUND_MAX_K];
    int64_t counts[DC_ROUND_MAX_VOCAB], total;
} position_tally;

/* The tally owes nothing to the rule. In one table every cell of uniforms is as likely as any other, and
 * drafts come as often as the product of their shares of q. So each position's tokens, counted with that
 * weight, must stand in exactly the proportions of its row of p, whatever tokens came ahead of them. */
typedef struct uniform_tally {
    dc_small_round round;
    bool open;
    position_tally positions[DC_ROUND_MAX_K + 1], prefixes[PREFIXES];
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
    for (int i = 0, prefix = 0; i == 0 || (i < answer->count && i <= round->k); i++) {
        const int8_t token = i < answer->count ? answer->tokens[i] : -1;
        const bool known = token >= 0 && token < round->vocab;
        position_tally *tallies[] = {&table->positions[i],
                                     prefix < PREFIXES ? &table->prefixes[prefix] : NULL};
        for (size_t at = 0; at < DC_COUNT(tallies) && tallies[at]; at++) {
            tallies[at]->position = i;
            memcpy(tallies[at]->prefix, answer->tokens, sizeof tallies[at]->prefix);
            tallies[at]->total += weight;
            tallies[at]->counts[known ? token : 0] += known ? weight : 0;
        }
        prefix = known && prefix < PREFIXES ? prefix * round->vocab + token + 1 : PREFIXES;
    }
}

static const position_tally *first_uneven(const dc_small_round *round, const position_tally *tallies,
                                          size_t count) {
    for (const position_tally *one = tallies; one < tallies + count; one++)
        for (int id = 0; id < round->vocab; id++)
            if (one->counts[id] * round->parts !=
                one->total * shares(round, round->p[one->position * round->vocab + id]))
                return one;
    return NULL;
}

static void close_tally(uniform_tally *table, dc_seam_result *result) {
    const position_tally *overall = first_uneven(&table->round, table->positions, DC_COUNT(table->positions));
    const position_tally *uneven = overall ? overall : first_uneven(&table->round, table->prefixes, PREFIXES);
    table->open = false;
    result->tables++;
    if (!uneven || result->wrong_tables++ > 0)
        return;
    result->tally = (dc_tally_fault){.round = table->round,
                                     .position = uneven->position,
                                     .after_prefix = !overall,
                                     .total = uneven->total};
    memcpy(result->tally.prefix, uneven->prefix, sizeof uneven->prefix);
    memcpy(result->tally.counts, uneven->counts, sizeof uneven->counts);
}

/* Two cells are exact for the ratio rule, but need not be for another that looks at two drafts together. */
static bool is_tallied(const dc_small_round *round, dc_seam_rule rule) {
    return round->family == DC_GRID && (rule == DC_SEAM_RATIO || round->k == 1 || round->cells != 2);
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
    const dc_seam_rule rule = in->answers->rule;
    if (rule == DC_SEAM_ANY ? dc_answer_flaw(round, &got) != NULL : !dc_answers_equal(&want, &got)) {
        in->result->wrong++;
        if (part->wrong++ == 0) {
            part->smallest = (dc_witness){.number = number, .round = *round, .want = want, .got = got};
            if (!answered)
                memcpy(part->smallest.failure, in->answers->failure, sizeof part->smallest.failure);
        }
    }
    if (answered && is_tallied(round, rule))
        add_to_tally(&in->table, round, &got);
    return answered;
}

void dc_seam_check(const dc_answers *answers, dc_seam_result *result) {
    *result = (dc_seam_result){.rule = answers->rule, .unanswered = answers->total - answers->count};
    judge in = {.answers = answers, .result = result};
    dc_rounds_visit(answers->rule, judge_round, &in);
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
