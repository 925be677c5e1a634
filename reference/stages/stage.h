/* A stage of a sampler: one step on the way from a penalized row to p.
 *
 * The plain loops in this folder define p. A correct engine rounds as it goes, so a stage cannot always say
 * whether a token is kept: it says surely, possibly or not. To add one, write NAME.c here with its
 * dc_NAME_stage, and give it a DC_STAGE row in reference/settings.def. */
#ifndef DC_REFERENCE_STAGES_STAGE_H
#define DC_REFERENCE_STAGES_STAGE_H

#include "decodecheck/capture.h"
#include "decodecheck/dialect.h"

/* Sides of a comparison that lie this close, relatively, are undecided. */
#define DC_TOLERANCE 1e-4

typedef enum dc_kept { DC_NOT_KEPT, DC_POSSIBLY_KEPT, DC_SURELY_KEPT } dc_kept;

typedef struct dc_candidate {
    int32_t id;
    float logit; /* as the penalized row has it: a temperature is kept beside the logits */
    dc_kept kept;
} dc_candidate;

/* How the logits are to be read at this point of the sampler. */
typedef struct dc_scale {
    double temperature; /* 1 until that stage */
    double blur;        /* how far the engine's own logits may lie from ours */
} dc_scale;

/* The tokens that the stages so far may have left: at least one, and the best logit first. */
typedef struct dc_candidates {
    dc_candidate *items;
    size_t count;
    dc_scale scale;
    /* Set by a stage that can cut a token and keep a less likely one. Until then, an engine that has kept a
     * token has kept every clearly likelier one, the best among them. */
    bool has_holes;
} dc_candidates;

typedef struct dc_stage_rule {
    bool (*is_on)(const dc_params *params);
    /* Changes the scale, or lowers `kept` with dc_keep. The caller then removes what is not kept. */
    void (*apply)(dc_candidates *candidates, const dc_params *params);
    /* For a stage beyond the dialect's four: whether "added_stages": "interleaved" puts it ahead of one. */
    bool interleaves;
    dc_stage ahead_of;
} dc_stage_rule;

#define DC_STAGE(name, ...) extern const dc_stage_rule dc_##name##_stage;
#include "reference/settings.def"

/* The weights of the candidates, of which the best has 1. */
typedef struct dc_mass {
    double total, sure_total;
    double tolerance; /* the relative error that a correct engine's p may have */
} dc_mass;

/* Lists a row's selectable tokens from `lowest` up, those above `sure` as surely kept. `items` has room. */
void dc_list_candidates(dc_candidates *candidates, const float *logits, size_t vocab, double lowest,
                        double sure);
void dc_remove_cut(dc_candidates *candidates);

double dc_weight(const dc_candidates *candidates, size_t index);
dc_mass dc_mass_of(const dc_candidates *candidates);
/* How close to `logit` another must be for the two to count as tied. Beyond the stated tolerance it allows
 * for the engine's rounding of logit / temperature, which matters only when that quotient is in the hundreds.
 */
double dc_tie_width(dc_scale scale, float logit);
/* dc_mass's tolerance. `lost` is the share of the weights that an f32 running sum could drop. */
double dc_p_tolerance(dc_scale scale, float best, double lost);

/* What one stage says of one token. It never brings a token back. */
void dc_keep(dc_candidate *candidate, bool surely, bool possibly);
/* Keeps the tokens from some logit up, which rounding leaves between `lowest` and `highest`. */
void dc_keep_from(dc_candidates *candidates, double lowest, double highest);
/* Keeps the likeliest tokens until their weights (or their number) reach a goal, which rounding leaves
 * between two values. */
void dc_keep_until(dc_candidates *candidates, bool by_weight, double least_goal, double greatest_goal);
/* The lowest that the best logit left can be. The highest is that of the first candidate. */
float dc_least_best(const dc_candidates *candidates);

#endif
