/* A setting beyond the three penalties that is dropped or misread. */
#include "reference/settings.h"
#include "runners/subjects/engine/faults/faults.h"

static dc_params without(const dc_engine_round *round, int setting) {
    dc_params params = round->sequence->entry->params;
    dc_setting_reset(&DC_SETTINGS[setting], &params);
    return params;
}

/* Each defines a phase that runs as if the request had not named the setting. */
#define PENALIZE_WITHOUT(setting)                                                         \
    static bool no_##setting(dc_engine *engine, dc_engine_round *round) {                 \
        const dc_params params = without(round, DC_SETTING_##setting);                    \
        return dc_rewrite_rows(engine, round, &params, dc_counted_drafts(engine, round)); \
    }
#define MASK_WITHOUT(setting)                                                 \
    static void no_##setting(dc_engine *engine, dc_engine_round *round) {     \
        const dc_params params = without(round, DC_SETTING_##setting);        \
        dc_mask_rows(engine, round, &params, round->sequence->entry->banned); \
    }
#define WEIGH_WITHOUT(setting)                                            \
    static bool no_##setting(dc_engine *engine, dc_engine_round *round) { \
        const dc_params params = without(round, DC_SETTING_##setting);    \
        return dc_weigh_rows(engine, round, &params);                     \
    }

PENALIZE_WITHOUT(dry_multiplier)
PENALIZE_WITHOUT(dry_breakers)
PENALIZE_WITHOUT(dry_window)
MASK_WITHOUT(no_repeat_ngram_size)
MASK_WITHOUT(bad_words)
WEIGH_WITHOUT(typical_p)
WEIGH_WITHOUT(epsilon_cutoff)
WEIGH_WITHOUT(eta_cutoff)
WEIGH_WITHOUT(top_n_sigma)
WEIGH_WITHOUT(xtc_probability)
WEIGH_WITHOUT(dynatemp_range)
WEIGH_WITHOUT(min_keep)
WEIGH_WITHOUT(sampler_order)

static bool dry_length_off_by_one(dc_engine *engine, dc_engine_round *round) {
    dc_params params = round->sequence->entry->params;
    params.dry_allowed_length += params.dry_allowed_length < INT64_MAX;
    return dc_rewrite_rows(engine, round, &params, dc_counted_drafts(engine, round));
}

static void first_row_masked(dc_engine *engine, dc_engine_round *round) {
    dc_engine_round first = *round;
    first.rows = 1;
    dc_honest_phases.mask(engine, &first);
}

static void mask_inherited(dc_engine *engine, dc_engine_round *round) {
    const dc_sequence *other = dc_previous_in_slot(engine, round->sequence);
    dc_honest_phases.mask(engine, round);
    if (other)
        dc_mask_rows(engine, round, &round->sequence->entry->params, other->entry->banned);
}

static bool xtc_always(dc_engine *engine, dc_engine_round *round) {
    dc_params params = round->sequence->entry->params;
    params.xtc_probability = params.xtc_probability > 0;
    return dc_weigh_rows(engine, round, &params);
}

/* A small vocabulary repeats itself, and brings up the breakers and the words, under any seed. */
#define DRY(more) \
    DC_FAULT_CAUSE, DC_CHECK_PENALTY, "{\"vocab\":12,\"params\":{\"dry_multiplier\":0.8" more "}}"
#define BAN(params) \
    DC_FAULT_ROUND, DC_CHECK_PICK, "{\"vocab\":12,\"request_count\":24,\"params\":{" params "}}"
#define SAMPLED(params) "{\"evidence\":\"tokens\",\"request_count\":100,\"params\":{" params "}}"
#define CUT(params) DC_FAULT_SAMPLING, DC_CHECK_PICK, SAMPLED(params)
#define BET(params) DC_FAULT_SAMPLING, DC_CHECK_DISTRIBUTION, SAMPLED(params)

const dc_fault dc_stage_faults[] = {
    {"dry-ignored", "applies no DRY", DRY(""), .phases = {.penalize = no_dry_multiplier}},
    {"dry-length-off-by-one", "takes each repeat for one token shorter", DRY(""),
     .phases = {.penalize = dry_length_off_by_one}},
    {"dry-breakers-lost", "applies DRY without its breakers", DRY(",\"dry_breakers\":[[0],[1],[2],[3,4]]"),
     .phases = {.penalize = no_dry_breakers}},
    {"dry-window-ignored", "lets DRY read the whole history", DRY(",\"dry_window\":12"),
     .phases = {.penalize = no_dry_window}},
    {"mask-inherited", "keeps the mask of the slot's previous request", DC_FAULT_CAUSE, DC_CHECK_PENALTY,
     "{\"slots\":1,\"requests\":[{\"prompt\":[5,9],\"banned\":[2,3,4]},{\"prompt\":[7]}]}",
     .phases = {.mask = mask_inherited}},
    {"ngram-ban-ignored", "lets an n-gram repeat", BAN("\"no_repeat_ngram_size\":3"),
     .phases = {.mask = no_no_repeat_ngram_size}, .reason = "banned"},
    {"bad-words-ignored", "lets a bad word through",
     BAN("\"bad_words\":[[1,1],[1,2],[2,1],[2,2]],\"logit_bias\":{\"1\":8,\"2\":8}"),
     .phases = {.mask = no_bad_words}, .reason = "banned"},
    {"bans-skip-verify-rows", "applies bans to a round's first row only", BAN("\"no_repeat_ngram_size\":3"),
     .phases = {.mask = first_row_masked}, .reason = "banned"},
    {"typical-p-ignored", "does not apply typical_p", CUT("\"temperature\":1,\"typical_p\":0.5"),
     .phases = {.weigh = no_typical_p}, .reason = "cut-by-typical_p"},
    {"epsilon-cutoff-ignored", "does not apply epsilon_cutoff",
     CUT("\"temperature\":1,\"epsilon_cutoff\":0.02"), .phases = {.weigh = no_epsilon_cutoff},
     .reason = "cut-by-epsilon_cutoff"},
    {"eta-cutoff-ignored", "does not apply eta_cutoff", CUT("\"temperature\":1,\"eta_cutoff\":0.05"),
     .phases = {.weigh = no_eta_cutoff}, .reason = "cut-by-eta_cutoff"},
    {"top-n-sigma-ignored", "does not apply top_n_sigma", CUT("\"temperature\":1,\"top_n_sigma\":1"),
     .phases = {.weigh = no_top_n_sigma}, .reason = "cut-by-top_n_sigma"},
    {"xtc-ignored", "does not apply XTC", CUT("\"temperature\":1,\"xtc_probability\":1"),
     .phases = {.weigh = no_xtc_probability}, .reason = "cut-by-xtc"},
    {"sampler-order-ignored", "runs the stages in its own order, not the request's",
     CUT("\"temperature\":2,\"top_p\":0.6,\"sampler_order\":[\"top_p\",\"temperature\"]"),
     .phases = {.weigh = no_sampler_order}, .reason = "cut-by-top_p"},
    {"xtc-always", "applies XTC to every row, whatever its probability",
     BET("\"temperature\":1,\"xtc_probability\":0.5"), .phases = {.weigh = xtc_always}},
    {"dynatemp-ignored", "keeps the temperature fixed despite dynatemp_range",
     BET("\"temperature\":1,\"dynatemp_range\":0.8,\"dynatemp_exponent\":2"),
     .phases = {.weigh = no_dynatemp_range}},
    {"min-keep-ignored", "truncates to fewer tokens than min_keep",
     BET("\"temperature\":1,\"min_p\":0.5,\"min_keep\":8"), .phases = {.weigh = no_min_keep}},
    {0}};
