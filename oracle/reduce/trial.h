/* Whether a smaller excerpt still shows the same finding, for the same reason. */
#ifndef DC_ORACLE_REDUCE_TRIAL_H
#define DC_ORACLE_REDUCE_TRIAL_H

#include "oracle/follow/outline.h"
#include "oracle/reduce/excerpt.h"

typedef struct dc_reduction {
    const dc_finding *original;
    dc_arena arena;
    dc_excerpt best;
    dc_causes causes;         /* those of the original that the excerpt must go on showing */
    dc_causes allowed_causes; /* without any of those, a cut may not make a wrong one seem to fit */
    uint64_t most_findings;   /* a cut may not add a finding */
    dc_round_totals miscount; /* `counters`: -1, 0 or 1 as each of the engine's is off */
    bool had_rounds;
    int32_t last_token; /* `anchor`: what it should have been */
    bool merged;        /* the excerpt's logits are log p */
    uint64_t work;      /* values handled so far; past a limit, no more cuts are tried */
    bool failed;        /* without memory */
} dc_reduction;

/* Takes the measure of `best`, as it was read. False if it does not show the original finding. */
bool dc_reduction_start(dc_reduction *reduction);
/* If `candidate` shows the finding, it becomes the best. */
bool dc_reduction_try(dc_reduction *reduction, dc_excerpt candidate);
bool dc_reduction_is_spent(const dc_reduction *reduction);
/* p[vocab] of a row of a chain, in the arena; NULL without memory. */
const float *dc_reduction_p(dc_reduction *reduction, size_t row);

/* ---- prune.c, for a step with a tree ---- */

/* Makes it the chain that leads to the finding's row, or failing that drops the nodes behind that row. */
void dc_prune_branches(dc_reduction *reduction);
/* Drops the nodes that the finding does not need, one by one. */
void dc_prune_leaves(dc_reduction *reduction);

#endif
