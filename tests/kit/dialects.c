/* No false alarm: the built-in engine has every dialect's arithmetic, and shares no code with the oracle. */
#include "oracle/kit/kit.h"
#include "reference/half.h"
#include "runners/subjects/engine/backend.h"
#include "tests/harness/harness.h"

static void load_table(void *tables, const dc_dialect *dialect, const dc_kit_case *made, size_t slot) {
    const size_t vocab = made->shape.vocab;
    const int32_t *prompt = (int32_t *)made->inputs[DC_KIT_PROMPT_COUNTS] + slot * vocab;
    const int32_t *output = (int32_t *)made->inputs[DC_KIT_OUTPUT_COUNTS] + slot * vocab;
    for (size_t id = 0; id < vocab; id++) {
        const dc_count_change change = {(int32_t)id,
                                        output[id] + (dialect->repetition_reads == DC_READS_ALL) * prompt[id],
                                        output[id] + (dialect->counts_read == DC_READS_ALL) * prompt[id]};
        cr_assert(dc_backend_cpu.update(tables, slot, &change, 1, NULL));
    }
}

static void run_slot(void *tables, const dc_kit *kit, dc_kit_case *made, size_t slot, void *output) {
    const dc_kit_shape *shape = &made->shape;
    const dc_kit_settings settings = ((dc_kit_settings *)made->inputs[DC_KIT_SETTINGS])[slot];
    const int32_t *drafts = (int32_t *)made->inputs[DC_KIT_DRAFTS] + slot * (shape->rows - 1);
    const dc_rows raw = {made->inputs[DC_KIT_LOGITS], kit->dtype, shape->slots * shape->rows, shape->width};
    dc_params params = dc_default_params();
    params.repetition_penalty = settings.repetition;
    params.frequency_penalty = settings.frequency;
    params.presence_penalty = settings.presence;
    float *logits = dc_arena_alloc(&made->arena, shape->vocab, sizeof *logits);
    load_table(tables, &kit->dialect, made, slot);
    for (size_t i = 0, row = slot * shape->rows; i < shape->rows; i++, row++) {
        if (i > 0 && kit->dialect.drafts_counted)
            cr_assert(dc_backend_cpu.update(tables, slot, &(dc_count_change){drafts[i - 1], 1, 1}, 1, NULL));
        dc_row_widen(dc_row_at(&raw, row), kit->dtype, shape->vocab, logits);
        const dc_rewrite rewrite = {
            slot, logits, 1, &params, .prefix_ends = &(size_t){0}, .picks = &(int32_t){0}};
        cr_assert(dc_backend_cpu.rewrite(tables, &rewrite, NULL));
        for (size_t id = 0, at = row * shape->width; id < shape->vocab; id++, at++)
            if (kit->dtype == DC_F32)
                ((float *)output)[at] = logits[id];
            else
                ((uint16_t *)output)[at] = dc_half_from_float(kit->dtype, logits[id]);
    }
}

static void expect_engine_passes(const char *preset, dc_dtype dtype) {
    dc_kit kit = dc_kit_default();
    kit.kernels = 1u << DC_KERNEL_PENALTY;
    kit.max_vocab = 1003;
    kit.dtype = dtype;
    kit.dialect = *dc_dialect_preset(preset);
    dc_kit_shape shapes[DC_KIT_MAX_CASES];
    const size_t count = dc_kit_shapes(&kit, shapes);
    dc_findings *findings = dc_findings_new(&(dc_check_options){.no_diagnosis = true});
    for (const dc_kit_shape *shape = shapes; shape < shapes + count; shape++) {
        dc_kit_case made;
        cr_assert(dc_kit_case_make(&kit, shape, &made, NULL));
        const dc_backend_config config = {shape->vocab, shape->slots, 1, &kit.dialect, .dtype = dtype};
        void *tables = dc_backend_cpu.open(&config, NULL);
        void *output = dc_arena_alloc(&made.arena, dc_kit_array_of(&kit, shape, DC_KIT_PENALIZED).bytes, 1);
        for (size_t slot = 0; slot < shape->slots; slot++)
            run_slot(tables, &kit, &made, slot, output);
        cr_assert(dc_backend_cpu.close(tables, NULL) &&
                  dc_kit_judge_case(&kit, &made, output, findings, NULL));
        dc_kit_case_free(&made);
    }
    const dc_result *result = &findings->result;
    cr_expect_gt(result->coverage.counted_logits, 0);
    cr_expect_eq(result->total_findings, 0, "%s in %s, %s: %s", preset, dc_dtype_name(dtype),
                 result->findings[0].request, result->findings[0].message);
    dc_result_free(&findings->result);
}

Test(kit_dialects, an_honest_kernel_passes_under_every_preset) {
    for (size_t i = 0; dc_dialect_preset_name(i); i++)
        expect_engine_passes(dc_dialect_preset_name(i), DC_F32);
}

Test(kit_dialects, and_in_both_half_types) {
    for (dc_dtype dtype = DC_F16; dtype <= DC_BF16; dtype++) {
        expect_engine_passes("splash", dtype);
        expect_engine_passes("mlx-lm", dtype);
    }
}
