/* What a request asked for, reduced to what decides whether two runs of it can be compared. */
#ifndef DC_ORACLE_COMPARE_SETTINGS_H
#define DC_ORACLE_COMPARE_SETTINGS_H

#include "reference/settings.h"

/* Two spellings of one meaning give the same value: a list in another order, top_k 0 and -1, a penalty
 * before and after rounding to f32, any sampler setting of a greedy request. */
typedef struct dc_settings {
    uint64_t prompt, fingerprints[DC_SETTING_COUNT];
    bool sampled;
    /* How far a constant of 1, added to a raw row, can move one logit against another: a repetition penalty
     * scales some of them. 0 without one. */
    double shift_weight;
    int64_t min_tokens;
} dc_settings;

dc_settings dc_settings_of(const dc_request *request);
/* The name of the first that differs ("prompt", "top_k"), or NULL. A seed is not among them. */
const char *dc_settings_difference(const dc_settings *a, const dc_settings *b);

#endif
