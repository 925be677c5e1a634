/* The acceptance seam of speculative decoding: one round's decision as a pure function, and the interface of
 * whatever proposes drafts. Nothing here draws a random number, allocates or keeps state. See docs/seam.md.
 */
#ifndef DECODECHECK_SEAM_H
#define DECODECHECK_SEAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Bad input is refused by name. It is never clamped or truncated. */
typedef enum dc_seam_status {
    DC_SEAM_OK,
    DC_SEAM_BAD_UNIFORM,      /* outside [0, 1), NaN, or missing */
    DC_SEAM_TOO_MANY_DRAFTS,  /* more than were asked for */
    DC_SEAM_ID_OUTSIDE_VOCAB, /* a draft, or the id of a one-hot row */
    DC_SEAM_MISSHAPEN_ROWS,   /* too few, too many, missing, or not as wide as the vocabulary */
    DC_SEAM_NON_FINITE_ROW,
    DC_SEAM_NOT_PROBABILITIES, /* a negative value, or a sum further than 1/128 from 1 */
    DC_SEAM_K_ABOVE_VOCAB,
    DC_SEAM_PROVIDER_FAILED
} dc_seam_status;

/* "bad-uniform", "too-many-drafts" and so on. */
const char *dc_seam_status_name(dc_seam_status status);

/* `count` distributions over the vocabulary. Set `values` or `one_hot`, not both. */
typedef struct dc_seam_rows {
    size_t count;
    const float *values;    /* [count][width] probabilities */
    size_t width;           /* of `values`; must equal the vocabulary */
    const int32_t *one_hot; /* [count]: row i gives this id probability 1 */
} dc_seam_rows;

/* What a drafter proposed. One that does not sample sets q = {.count = count, .one_hot = ids}. */
typedef struct dc_draft {
    const int32_t *ids; /* [count] */
    size_t count;
    dc_seam_rows q; /* `count` rows: ids[i] was drawn from row i */
    size_t asked;   /* the most drafts that the round allows; dc_seam_ask sets it */
} dc_draft;

/* Greedy decoding is the temperature-0 case: p is one-hot at each row's pick (your own, or that of
 * dc_seam_greedy_pick). No uniform can change such a round, so `u_accept` may be NULL in it. */
typedef struct dc_seam_round {
    size_t vocab;
    dc_draft draft;
    dc_seam_rows p;         /* draft.count rows, or one more for the bonus */
    const double *u_accept; /* [draft.count], one for each accept test */
    double u_sample;        /* for the last draw: the correction or the bonus */
} dc_seam_round;

typedef enum dc_seam_stop {
    DC_SEAM_NO_DRAFTS, /* nothing was decided or emitted: take a plain step */
    DC_SEAM_REJECTED,  /* the last token is the correction of draft number `accepted` */
    DC_SEAM_BONUS,     /* all were accepted, and the last token comes from the row after them */
    DC_SEAM_BONUS_OWED /* all were accepted, and p has no further row: the caller owes the next token */
} dc_seam_stop;

/* Every counter is derived from `stop` and `accepted`, in one place. */
typedef struct dc_seam_outcome {
    dc_seam_stop stop;
    size_t accepted;  /* leading drafts kept, and so the row at which the round stopped */
    size_t proposed;  /* accepted + discarded, and 1 more after a rejection */
    size_t emitted;   /* tokens written */
    int32_t rejected; /* the rejected draft's id, or -1 */
    size_t discarded; /* drafts after the rejected one, never examined: the last ones of draft.ids */
} dc_seam_outcome;

/* Accepts draft x while q(x) > 0 and u * q(x) < p(x). The first rejection ends the round with a token from
 * max(p - q, 0), or from p if that is empty. `tokens` has room for draft.count + 1 ids.
 * After a refusal `outcome` is that of a round with no drafts, and `tokens` is untouched. */
dc_seam_status dc_seam_decide(const dc_seam_round *round, int32_t *tokens, dc_seam_outcome *outcome);

/* A plain step, or an owed bonus: the first id of p[vocab] whose running sum exceeds u times the total. */
dc_seam_status dc_seam_draw(const float *p, size_t vocab, double u, int32_t *token);

/* The lowest id that holds the largest of logits[vocab]. NaN and -inf are never picked; -1 if all are. */
int32_t dc_seam_greedy_pick(const float *logits, size_t vocab);

typedef struct dc_draft_request {
    const int32_t *tokens; /* [token_count]: the prompt, then the output so far */
    size_t token_count;
    size_t vocab;
    size_t k; /* the most drafts wanted */
} dc_draft_request;

typedef struct dc_draft_provider {
    /* Fills the zeroed `draft` with 0 to request->k drafts, in memory that stays valid until the next call.
     * False if it failed. */
    bool (*propose)(void *context, const dc_draft_request *request, dc_draft *draft);
    void *context;
} dc_draft_provider;

/* Asks for request->k drafts, or for `remaining` if fewer tokens than that are left to generate, and checks
 * the answer. After a refusal `draft` is empty, so a loop takes a plain step whenever draft->count is 0. */
dc_seam_status dc_seam_ask(const dc_draft_provider *provider, const dc_draft_request *request,
                           size_t remaining, dc_draft *draft);

#ifdef __cplusplus
}
#endif

#endif
