/* The entropy H = -sum p ln p of what the earlier stages left, as far as it can be known. */
#ifndef DC_REFERENCE_STAGES_ENTROPY_H
#define DC_REFERENCE_STAGES_ENTROPY_H

#include "reference/stages/stage.h"

typedef struct dc_entropy {
    double least, greatest;
    /* The logit whose -ln p is H. It is the mean of the logits under p. */
    double least_typical, greatest_typical;
} dc_entropy;

/* The bounds hold whichever undecided tokens an engine has kept, and however its f32 sums round. */
dc_entropy dc_entropy_of(const dc_candidates *candidates);

#endif
