/* The small rounds that an accept function is tried on, and what the rule says of each. */
#ifndef DC_MUTANTS_SEAM_ROUNDS_H
#define DC_MUTANTS_SEAM_ROUNDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DC_ROUND_MAX_K = 4, DC_ROUND_MAX_VOCAB = 5 };

/* What a function is held to. */
typedef enum dc_seam_rule {
    DC_SEAM_RATIO, /* every answer of dc_seam_decide */
    DC_SEAM_ANY    /* only that its tokens follow p */
} dc_seam_rule;

typedef enum dc_round_family {
    DC_GRID,   /* every p and q in steps of 1/parts, every draft that q allows, every cell's midpoint */
    DC_SEEDED, /* a fixed sample of longer rounds of that kind, of which there are too many */
    DC_PROBE   /* uniforms on the edges, and drafts that q cannot give */
} dc_round_family;

/* Laid out as dc_shim_decide takes it. */
typedef struct dc_small_round {
    int vocab, k;
    int32_t drafts[DC_ROUND_MAX_K];
    float q[DC_ROUND_MAX_K * DC_ROUND_MAX_VOCAB], p[(DC_ROUND_MAX_K + 1) * DC_ROUND_MAX_VOCAB];
    float u_accept[DC_ROUND_MAX_K], u_sample;
    dc_round_family family;
    int parts;    /* every probability is a whole multiple of 1/parts */
    int cells;    /* of the uniforms; 0 in a probe */
    size_t table; /* rounds with the same p and q come together, and share this number */
} dc_small_round;

/* Values saturate at the ends of int8_t, and unused tokens are 0, so answers compare as bytes. */
typedef struct dc_answer {
    int8_t count; /* as returned */
    int8_t tokens[DC_ROUND_MAX_K + 1];
    uint8_t overran; /* it wrote past tokens[k] */
} dc_answer;

/* Return false to stop. */
typedef bool dc_round_visitor(void *context, size_t number, const dc_small_round *round);

/* Visits the rounds, always the same, smallest first: by k, then vocabulary, then coarser values first.
 * DC_SEAM_ANY has finer ones behind those. Returns how many it visited. `visit` may be NULL. */
size_t dc_rounds_visit(dc_seam_rule rule, dc_round_visitor *visit, void *context);
dc_small_round dc_round_numbered(size_t number);
/* The answer of dc_seam_decide. */
dc_answer dc_round_rule(const dc_small_round *round);
bool dc_answers_equal(const dc_answer *a, const dc_answer *b);

#endif
