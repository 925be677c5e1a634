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
    bool optional; /* some stage may cut it without keeping another in its place */
} dc_candidate;

/* How the logits are to be read at this point of the sampler. */
typedef struct dc_scale {
    double temperature; /* 1 until that stage */
    double blur;        /* how far the engine's own logits may lie from ours */
    /* For an engine that samples in f16 or bf16, the relative error of one operation; otherwise 0. The first
     * is that of dividing by the temperature and of the softmax, the second that of taking log-probabilities.
     */
    double rounding, shift_rounding;
    float best; /* the whole row's, from which those errors grow */
} dc_scale;

typedef struct dc_count_range {
    size_t least, most;
} dc_count_range;

/* The tokens that the stages so far may have left: at least one, and the best logit first. */
typedef struct dc_candidates {
    dc_candidate *items;
    size_t count;
    dc_scale scale;
    /* Set after a stage that can cut a token and keep a less likely one. Until then, an engine that has kept
     * a token has kept every clearly likelier one, the best among them. */
    bool has_holes;
    /* Without holes, a correct engine has kept this many, or all that are not optional if those are fewer. */
    size_t fewest;
    size_t min_keep; /* for the running stage: how many it must leave; 0 unless it has a floor */
    /* How many tokens the engine takes to be left. In some dialects, tokens at -inf are among them until a
     * stage removes them. */
    dc_count_range listed;
} dc_candidates;

typedef struct dc_stage_rule {
    bool (*is_on)(const dc_params *params);
    /* Changes the scale, or lowers `kept` with dc_keep. The caller then removes what is not kept. */
    void (*apply)(dc_candidates *candidates, const dc_params *params);
    /* How often it acts, if that is left to chance; or NULL. One such stage can be modelled. */
    double (*chance)(const dc_params *params);
    bool has_floor;     /* it leaves at least min_keep tokens, which dc_keep_from sees to */
    bool makes_holes;   /* it can cut the best token */
    bool leaves_masked; /* it need not remove the tokens at -inf, and keeps `listed` up to date itself */
    /* For a stage beyond the dialect's four: whether "added_stages": "interleaved" puts it ahead of one. */
    bool interleaves;
    dc_stage ahead_of;
} dc_stage_rule;

#define DC_STAGE(name, ...) extern const dc_stage_rule dc_##name##_stage;
#include "reference/settings.def"

/* The weights of the candidates, of which the best has 1. */
typedef struct dc_mass {
    double total, sure_total;
    double least_total; /* what a correct engine keeps at the least, whichever ties it cuts */
    double tolerance;   /* the relative error that a correct engine's p may have */
    /* The two parts of that. Rounded logits change the ratio of two weights by a factor of up to 1 +
     * `spread`. Other errors move up to `drift` of the whole from some tokens to others. */
    double spread, drift;
} dc_mass;

/* Lists a row's selectable tokens from `lowest` up, those above `sure` as surely kept. `items` has room. */
void dc_list_candidates(dc_candidates *candidates, const float *logits, size_t vocab, double lowest,
                        double sure);
void dc_sort_candidates(dc_candidates *candidates);
void dc_remove_cut(dc_candidates *candidates);

double dc_weight(const dc_candidates *candidates, size_t index);
/* How many tokens a correct engine keeps at the least, whichever ties it cuts; 0 with holes. */
size_t dc_fewest_kept(const dc_candidates *candidates);
dc_mass dc_mass_of(const dc_candidates *candidates);
/* How close to `logit` another must be for the two to count as tied. Beyond the stated tolerance it allows
 * for the engine's rounding of logit / temperature, which matters only when that quotient is in the hundreds.
 */
double dc_tie_width(dc_scale scale, float logit);
/* An f32 running sum rounds each weight by up to this share of the sum. A lighter weight may be lost. */
#define DC_SUM_GRAIN 0x1p-24
/* How far the engine's running sums may be off, as a share of the total. `light` is the share of the weights
 * up to the grain, and `heavy` the number of the others. */
double dc_running_sum_error(double light, double heavy);
/* The error of a token's weight that half-precision steps add to dc_mass's spread, relatively. */
double dc_depth_error(dc_scale scale, float logit);
/* Sets the mass's tolerance and its parts. `depth_error` is the mean of that under p. */
void dc_set_tolerance(dc_mass *mass, dc_scale scale, float best, double sum_error, double depth_error);
/* Sets the mass's least total, given that `owed` undecided tokens are kept, none lighter than `lightest`. */
void dc_set_least_total(dc_mass *mass, double owed, double lightest);
/* A token below this has a weight of 0 beside the logit `best`, even in f64. */
double dc_underflow_edge(dc_scale scale, float best);

/* What one stage says of one token. It never brings a token back. */
void dc_keep(dc_candidate *candidate, bool surely, bool possibly);
/* Keeps the tokens from some logit up, which rounding leaves between `lowest` and `highest`. */
void dc_keep_from(dc_candidates *candidates, double lowest, double highest);
/* Keeps the likeliest tokens until their weights (or their number) reach a goal, which rounding leaves
 * between two values. */
void dc_keep_until(dc_candidates *candidates, bool by_weight, double least_goal, double greatest_goal);
/* A logit that rounding and undecided tokens leave between two values. */
typedef struct dc_edge {
    double lowest, highest;
} dc_edge;

dc_edge dc_logit_with_p(const dc_candidates *candidates, double p);
/* The least weight that a correct engine can have kept. */
double dc_least_total(const dc_candidates *candidates, dc_mass mass);
/* The setting, which is at least 1. */
size_t dc_min_keep(const dc_params *params);
/* The lowest that the best logit left can be. The highest is that of the first candidate. */
float dc_least_best(const dc_candidates *candidates);

#endif
