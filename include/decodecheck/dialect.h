/* A dialect: the arithmetic and conventions that one engine uses. docs/dialects.md explains each field. */
#ifndef DECODECHECK_DIALECT_H
#define DECODECHECK_DIALECT_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Enumerators keep their values. DC_DIVISION_COUNT and DC_GROUPING_COUNT rise when a later release appends a
 * form. DC_STAGE_COUNT is the length of `sampler_order`, and is 4 in every release. */
/* Generated: dialect_enums, from reference/dialect_fields.def */
/* clang-format off */
typedef enum dc_reads { DC_READS_ALL, DC_READS_OUTPUT } dc_reads;
typedef enum dc_division { DC_DIVIDE, DC_RECIPROCAL, DC_RECIPROCAL_F64, DC_DIVISION_COUNT } dc_division;
typedef enum dc_grouping { DC_GROUPED, DC_SEQUENTIAL, DC_RUNNING_SUM, DC_REPEATED, DC_GROUPING_COUNT } dc_grouping;
typedef enum dc_order { DC_REPETITION_FIRST, DC_ADDITIVE_FIRST } dc_order;
typedef enum dc_ties { DC_TIES_LOWEST, DC_TIES_ANY } dc_ties;
typedef enum dc_stage { DC_TEMPERATURE, DC_TOP_K, DC_TOP_P, DC_MIN_P, DC_STAGE_COUNT } dc_stage;
typedef enum dc_history_start { DC_FROM_PROMPT, DC_FROM_LAST_PROMPT_TOKEN } dc_history_start;
typedef enum dc_pick_from { DC_PICK_LOGITS, DC_PICK_LOGPROBS } dc_pick_from;
typedef enum dc_words_read { DC_WORDS_READ_OUTPUT, DC_WORDS_READ_ALL } dc_words_read;
typedef enum dc_added_stages { DC_STAGES_LAST, DC_STAGES_INTERLEAVED } dc_added_stages;
typedef enum dc_logprobs_from { DC_LOGPROBS_RAW, DC_LOGPROBS_PROCESSED, DC_LOGPROBS_TEMPERED } dc_logprobs_from;
/* clang-format on */
/* End of dialect_enums */

/* Start from a preset, then change fields. Fields are added at the end, where zero means "as before". */
typedef struct dc_dialect {
    /* Generated: dialect_members, from reference/dialect_fields.def */
    /* clang-format off */
    dc_reads repetition_reads;
    dc_reads counts_read;
    unsigned division; /* a set: bit (1u << dc_division) for each form allowed */
    unsigned grouping; /* a set: bit (1u << dc_grouping) for each form allowed */
    dc_stage sampler_order[DC_STAGE_COUNT];
    dc_order order;
    dc_ties ties;
    bool drafts_counted;
    bool bonus;
    bool saturate;
    bool strict_bits;
    bool half_steps;
    double ulps;
    dc_history_start history_start;
    dc_pick_from pick_from;
    bool flush_to_zero;
    double division_ulps;
    dc_added_stages added_stages;
    dc_logprobs_from logprobs_from;
    double greedy_below;
    double least_temperature;
    dc_words_read bad_words_read;
    bool masked_tokens_counted;
    /* clang-format on */
    /* End of dialect_members */
} dc_dialect;

/* The preset with this name, or NULL. */
const dc_dialect *dc_dialect_preset(const char *name);
/* The name of preset number `index`, or NULL past the last. */
const char *dc_dialect_preset_name(size_t index);

#ifdef __cplusplus
}
#endif

#endif
