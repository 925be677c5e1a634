#include "mutants/seam/rounds.h"

#include <string.h>

#include "decodecheck/seam.h"
#include "support/fail.h"
#include "support/rng.h"

enum { MAX_ROWS = 70 /* ways to share 4 parts among 5 ids */, MAX_UNIFORMS = 12, SEEDED_ROUNDS = 20000 };

/* With probabilities in quarters, every threshold of the accept test and of the draw is a multiple of 1/12;
 * in halves, of 1/2. A cell's midpoint thus stands for the whole cell, and no rounding can move it across. */
static const struct shape {
    dc_round_family family;
    int k, vocab, parts, cells;
} SHAPES[] = {{DC_GRID, 1, 2, 1, 1},    {DC_GRID, 1, 2, 2, 2},    {DC_GRID, 1, 2, 4, 12},
              {DC_PROBE, 1, 2, 4, 0},   {DC_GRID, 1, 3, 4, 12},   {DC_PROBE, 1, 3, 4, 0},
              {DC_GRID, 2, 2, 1, 1},    {DC_GRID, 2, 2, 2, 2},    {DC_PROBE, 2, 2, 2, 0},
              {DC_GRID, 2, 3, 2, 2},    {DC_SEEDED, 2, 4, 4, 12}, {DC_GRID, 3, 3, 1, 1},
              {DC_SEEDED, 3, 3, 4, 12}, {DC_SEEDED, 4, 5, 4, 12}};

/* Another rule has other thresholds. Those of block verification for two drafts in halves are twelfths. */
static const struct shape FINER = {DC_GRID, 2, 2, 2, 12};

/* A product or quotient of these and quarters is exact in f32 wherever it meets a threshold. */
static const float EDGES[] = {0.5f, 0.25f, 0.75f, 0, 0.5f - 0x1p-25f, 1 - 0x1p-24f};

typedef struct walk {
    dc_round_visitor *visit;
    void *context;
    size_t number;
    dc_small_round round;
    float rows[MAX_ROWS][DC_ROUND_MAX_VOCAB], uniforms[MAX_UNIFORMS];
    int row_count, uniform_count;
} walk;

/* Counts up in base `base`. False once the digits are back at zero. */
static bool count_up(int *digits, int length, int base) {
    for (int i = length; i-- > 0;) {
        if (++digits[i] < base)
            return true;
        digits[i] = 0;
    }
    return false;
}

static void begin_shape(walk *in, const struct shape *shape) {
    in->round = (dc_small_round){.vocab = shape->vocab,
                                 .k = shape->k,
                                 .family = shape->family,
                                 .parts = shape->parts,
                                 .cells = shape->cells,
                                 .table = in->round.table};
    int shares[DC_ROUND_MAX_VOCAB] = {0};
    in->row_count = 0;
    while (count_up(shares, shape->vocab, shape->parts + 1)) {
        int sum = 0;
        for (int id = 0; id < shape->vocab; id++)
            sum += shares[id];
        for (int id = 0; sum == shape->parts && id < shape->vocab; id++)
            in->rows[in->row_count][shape->vocab - 1 - id] = (float)shares[id] / (float)shape->parts;
        in->row_count += sum == shape->parts;
    }
    in->uniform_count = shape->cells ? shape->cells : (int)DC_COUNT(EDGES);
    for (int i = 0; i < in->uniform_count; i++)
        in->uniforms[i] = shape->cells ? ((float)i + 0.5f) / (float)shape->cells : EDGES[i];
}

/* `choice` names k rows of q and then k + 1 of p. */
static void set_rows(walk *in, const int *choice) {
    dc_small_round *round = &in->round;
    for (int i = 0; i <= 2 * round->k; i++) {
        float *row = i < round->k ? round->q + i * round->vocab : round->p + (i - round->k) * round->vocab;
        memcpy(row, in->rows[choice[i]], (size_t)round->vocab * sizeof *row);
    }
    round->table++;
}

/* False if q cannot give these drafts. */
static bool set_drafts(dc_small_round *round, const int *choice) {
    bool possible = true;
    for (int i = 0; i < round->k; i++) {
        round->drafts[i] = choice[i];
        possible &= round->q[i * round->vocab + choice[i]] > 0;
    }
    return possible;
}

static bool visit_with_uniforms(walk *in, const int *choice) {
    for (int i = 0; i < in->round.k; i++)
        in->round.u_accept[i] = in->uniforms[choice[i]];
    in->round.u_sample = in->uniforms[choice[in->round.k]];
    const size_t number = in->number++;
    return !in->visit || in->visit(in->context, number, &in->round);
}

static bool visit_all(walk *in) {
    const int k = in->round.k;
    int rows[2 * DC_ROUND_MAX_K + 1] = {0}, drafts[DC_ROUND_MAX_K] = {0}, uniforms[DC_ROUND_MAX_K + 1] = {0};
    do {
        set_rows(in, rows);
        do {
            if (!set_drafts(&in->round, drafts) && in->round.family == DC_GRID)
                continue;
            do {
                if (!visit_with_uniforms(in, uniforms))
                    return false;
            } while (count_up(uniforms, k + 1, in->uniform_count));
        } while (count_up(drafts, k, in->round.vocab));
    } while (count_up(rows, 2 * k + 1, in->row_count));
    return true;
}

static const int *choose(dc_rng *rng, int *choice, int length, int base) {
    for (int i = 0; i < length; i++)
        choice[i] = (int)dc_rng_below(rng, (uint32_t)base);
    return choice;
}

static bool visit_sample(walk *in) {
    const int k = in->round.k;
    dc_rng rng = {(uint64_t)k};
    int choice[2 * DC_ROUND_MAX_K + 1] = {0};
    for (int i = 0; i < SEEDED_ROUNDS; i++) {
        set_rows(in, choose(&rng, choice, 2 * k + 1, in->row_count));
        while (!set_drafts(&in->round, choose(&rng, choice, k, in->round.vocab)))
            continue;
        if (!visit_with_uniforms(in, choose(&rng, choice, k + 1, in->uniform_count)))
            return false;
    }
    return true;
}

size_t dc_rounds_visit(dc_seam_rule rule, dc_round_visitor *visit, void *context) {
    walk in = {.visit = visit, .context = context};
    for (size_t i = 0; i < DC_COUNT(SHAPES) + (rule == DC_SEAM_ANY); i++) {
        const struct shape *shape = i < DC_COUNT(SHAPES) ? &SHAPES[i] : &FINER;
        begin_shape(&in, shape);
        if (!(shape->family == DC_SEEDED ? visit_sample(&in) : visit_all(&in)))
            break;
    }
    return in.number;
}

typedef struct round_search {
    size_t number;
    dc_small_round round;
} round_search;

static bool keep_numbered(void *context, size_t number, const dc_small_round *round) {
    round_search *wanted = context;
    if (number == wanted->number)
        wanted->round = *round;
    return number < wanted->number;
}

dc_small_round dc_round_numbered(size_t number) {
    round_search wanted = {.number = number};
    dc_rounds_visit(DC_SEAM_ANY, keep_numbered, &wanted);
    return wanted.round;
}

dc_answer dc_round_rule(const dc_small_round *round) {
    const size_t k = (size_t)round->k, vocab = (size_t)round->vocab;
    double u_accept[DC_ROUND_MAX_K];
    for (size_t i = 0; i < k; i++)
        u_accept[i] = round->u_accept[i];
    const dc_seam_round input = {.vocab = vocab,
                                 .draft = {.ids = round->drafts,
                                           .count = k,
                                           .asked = k,
                                           .q = {.count = k, .values = round->q, .width = vocab}},
                                 .p = {.count = k + 1, .values = round->p, .width = vocab},
                                 .u_accept = u_accept,
                                 .u_sample = round->u_sample};
    int32_t tokens[DC_ROUND_MAX_K + 1];
    dc_seam_outcome outcome;
    dc_seam_decide(&input, tokens, &outcome);
    dc_answer answer = {.count = (int8_t)outcome.emitted};
    for (size_t i = 0; i < outcome.emitted; i++)
        answer.tokens[i] = (int8_t)tokens[i];
    return answer;
}

bool dc_answers_equal(const dc_answer *a, const dc_answer *b) {
    return memcmp(a, b, sizeof *a) == 0;
}
