#include "decodecheck/dialect.h"

#include <string.h>

#define ONLY(form) (1u << (form))
#define DIVIDE_OR_RECIPROCAL (ONLY(DC_DIVIDE) | ONLY(DC_RECIPROCAL))
#define DEFAULTS .drafts_counted = true, .bonus = true, .ulps = 2
#define STAGES(a, b, c, d) .sampler_order = {a, b, c, d}
#define MLX_LM                                                                                \
    DEFAULTS, .division = ONLY(DC_DIVIDE), .grouping = ONLY(DC_REPEATED), .half_steps = true, \
              .ties = DC_TIES_ANY, STAGES(DC_TOP_P, DC_MIN_P, DC_TOP_K, DC_TEMPERATURE)

/* Fields left out are zero: both penalties read all, repetition comes first, ties go to the lowest id. */
static const struct {
    const char *name;
    dc_dialect dialect;
} PRESETS[] = {
    {"splash",
     {DEFAULTS, .counts_read = DC_READS_OUTPUT, .division = ONLY(DC_RECIPROCAL), .grouping = ONLY(DC_GROUPED),
      STAGES(DC_TEMPERATURE, DC_MIN_P, DC_TOP_K, DC_TOP_P), .saturate = true, .strict_bits = true}},
    {"vllm",
     {DEFAULTS, .counts_read = DC_READS_OUTPUT, .division = DIVIDE_OR_RECIPROCAL,
      .grouping = ONLY(DC_SEQUENTIAL), STAGES(DC_TEMPERATURE, DC_MIN_P, DC_TOP_K, DC_TOP_P)}},
    {"llama.cpp",
     {DEFAULTS, .division = DIVIDE_OR_RECIPROCAL, .grouping = ONLY(DC_GROUPED) | ONLY(DC_SEQUENTIAL),
      STAGES(DC_TOP_K, DC_TOP_P, DC_MIN_P, DC_TEMPERATURE), .ties = DC_TIES_ANY}},
    {"transformers",
     {DEFAULTS, .counts_read = DC_READS_OUTPUT, .division = DIVIDE_OR_RECIPROCAL | ONLY(DC_RECIPROCAL_F64),
      .grouping = ONLY(DC_GROUPED), STAGES(DC_TEMPERATURE, DC_TOP_K, DC_TOP_P, DC_MIN_P)}},
    {"tensorrt-llm",
     {DEFAULTS, .division = ONLY(DC_DIVIDE), .grouping = ONLY(DC_GROUPED),
      STAGES(DC_TEMPERATURE, DC_TOP_K, DC_TOP_P, DC_MIN_P), .ties = DC_TIES_ANY}},
    {"sglang",
     {.drafts_counted = false,
      .bonus = true,
      .ulps = 2,
      .repetition_reads = DC_READS_OUTPUT,
      .counts_read = DC_READS_OUTPUT,
      .division = DIVIDE_OR_RECIPROCAL,
      .grouping = ONLY(DC_RUNNING_SUM),
      STAGES(DC_TEMPERATURE, DC_TOP_K, DC_TOP_P, DC_MIN_P),
      .order = DC_ADDITIVE_FIRST}},
    {"mlx-lm", {MLX_LM}},
    {"mlx-lm@0.32", {MLX_LM, .pick_from = DC_PICK_LOGPROBS}},
    {"mlx-lm-speculative@0.32",
     {MLX_LM, .history_start = DC_FROM_LAST_PROMPT_TOKEN, .pick_from = DC_PICK_LOGPROBS}},
    {"sglang@1.0",
     {DEFAULTS, .repetition_reads = DC_READS_OUTPUT, .counts_read = DC_READS_OUTPUT,
      .division = DIVIDE_OR_RECIPROCAL, .grouping = ONLY(DC_GROUPED),
      STAGES(DC_TEMPERATURE, DC_TOP_P, DC_TOP_K, DC_MIN_P), .order = DC_ADDITIVE_FIRST}},
};

const char *dc_dialect_preset_name(size_t index) {
    return index < sizeof PRESETS / sizeof *PRESETS ? PRESETS[index].name : NULL;
}

const dc_dialect *dc_dialect_preset(const char *name) {
    for (size_t i = 0; dc_dialect_preset_name(i); i++)
        if (strcmp(name, PRESETS[i].name) == 0)
            return &PRESETS[i].dialect;
    return NULL;
}
