#include "oracle/compare/settings.h"

#include <math.h>

#include "reference/half.h"
#include "support/fail.h"
#include "support/rng.h"

/* In the order of the fingerprints in dc_settings_of. */
static const char *const NAMES[] = {"prompt",
                                    "repetition_penalty",
                                    "frequency_penalty",
                                    "presence_penalty",
                                    "repetition window",
                                    "frequency window",
                                    "presence window",
                                    "logit_bias",
                                    "temperature",
                                    "top_k",
                                    "top_p",
                                    "min_p",
                                    "stop_tokens",
                                    "min_tokens",
                                    "max_tokens"};
_Static_assert(DC_COUNT(NAMES) == DC_SETTING_COUNT, "each setting has a name");

static uint64_t of_number(double value) {
    return value == 0 ? 0 : dc_bits_of((float)value);
}

static uint64_t of_window(const dc_params *params, bool in_use, int64_t own) {
    if (!in_use)
        return 0;
    return (uint64_t)(own == DC_SHARED_WINDOW ? params->penalty_window : own);
}

/* Sums, so that the order does not count. */
static uint64_t of_bias(const dc_params *params) {
    uint64_t sum = 0;
    for (size_t i = 0; i < params->logit_bias_count; i++) {
        const dc_bias bias = params->logit_bias[i];
        if (bias.value != 0)
            sum += dc_mix((uint64_t)bias.token << 32 | of_number(bias.value));
    }
    return sum;
}

static uint64_t of_set(dc_ids ids) {
    uint64_t sum = 0;
    for (size_t i = 0; i < ids.count; i++)
        sum += dc_mix((uint64_t)ids.ids[i] + 1);
    return sum;
}

dc_settings dc_settings_of(const dc_request *request) {
    const dc_params params = request->params ? *request->params : dc_default_params();
    const bool sampled = params.temperature != 0, repeats = params.repetition_penalty != 1;
    return (dc_settings){
        .fingerprints = {dc_hash(request->prompt.ids, request->prompt.count * sizeof *request->prompt.ids),
                         of_number(params.repetition_penalty), of_number(params.frequency_penalty),
                         of_number(params.presence_penalty),
                         of_window(&params, repeats, params.repetition_window),
                         of_window(&params, params.frequency_penalty != 0, params.frequency_window),
                         of_window(&params, params.presence_penalty != 0, params.presence_window),
                         of_bias(&params), of_number(params.temperature),
                         sampled && params.top_k > 0 ? (uint64_t)params.top_k : 0,
                         sampled ? of_number(params.top_p) : 0, sampled ? of_number(params.min_p) : 0,
                         of_set(params.stop_tokens), (uint64_t)params.min_tokens,
                         (uint64_t)params.max_tokens},
        .sampled = sampled,
        .shift_weight = fmax(params.repetition_penalty, 1 / params.repetition_penalty) - 1,
        .min_tokens = params.min_tokens};
}

const char *dc_settings_difference(const dc_settings *a, const dc_settings *b) {
    for (size_t i = 0; i < DC_SETTING_COUNT; i++)
        if (a->fingerprints[i] != b->fingerprints[i])
            return NAMES[i];
    return NULL;
}
