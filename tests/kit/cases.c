/* What the cases hold, and that none of them can be passed without running a kernel. */
#include <math.h>

#include "fixtures/kit/kit.h"
#include "oracle/kit/kit.h"
#include "tests/kit/support.h"

Test(kit_cases, every_kernel_meets_every_vocabulary_slot_count_and_padding) {
    static const size_t VOCABS[] = {1, 1003, 65537, 151936, 248320};
    for (dc_kernel kernel = 0; !dc_kernel_truncates(kernel); kernel++) {
        dc_kit kit = dc_kit_default();
        kit.kernels = 1u << kernel;
        dc_kit_shape shapes[DC_KIT_MAX_CASES];
        const size_t count = dc_kit_shapes(&kit, shapes);
        unsigned vocabs = 0, slots = 0, paddings = 0;
        for (const dc_kit_shape *shape = shapes; shape < shapes + count; shape++) {
            cr_expect_eq(shape->kernel, kernel);
            for (size_t i = 0; i < DC_COUNT(VOCABS); i++)
                vocabs |= (unsigned)(shape->vocab == VOCABS[i]) << i;
            slots |= 1u << (shape->slots - 1);
            paddings |= 1u << (shape->width > shape->vocab);
        }
        cr_expect(vocabs == 0x1f && slots == 0xff && paddings == 3, "%s", dc_kernel_name(kernel));
    }
}

Test(kit_cases, the_widest_kit_fits_its_list) {
    dc_kit kit = dc_kit_default();
    kit.kernels = (1u << DC_KERNEL_COUNT) - 1;
    kit.tile = 1;
    dc_kit_shape shapes[2 * DC_KIT_MAX_CASES];
    cr_expect_leq(dc_kit_shapes(&kit, shapes), DC_KIT_MAX_CASES);
}

static uint64_t fingerprint(int version, int64_t seed) {
    dc_kit kit = dc_kit_default();
    kit.version = version;
    kit.seed = seed;
    return t_kit_fingerprint(kit);
}

/* A kit may be written on one machine and judged on another. */
Test(kit_cases, a_seed_gives_the_same_bytes_on_every_host) {
    static const uint64_t PRINTS[DC_KIT_VERSION] = {0xd7cf1e0ff5b14c39u, 0x38becb582465f0a6u};
    for (int version = 1; version <= DC_KIT_VERSION; version++) {
        const uint64_t print = fingerprint(version, 1);
        cr_expect_eq(print, PRINTS[version - 1], "version %d: %#llx", version, (unsigned long long)print);
    }
    cr_expect_neq(fingerprint(1, 2), PRINTS[0]);
}

static uint64_t count_findings(const dc_kit *kit, const dc_kit_case *made, const void *output) {
    dc_findings *findings = dc_findings_new(&(dc_check_options){.no_diagnosis = true});
    dc_error error;
    cr_assert(dc_kit_judge_case(kit, made, output, findings, &error), "%s", error.message);
    const uint64_t count = findings->result.total_findings;
    dc_result_free(&findings->result);
    return count;
}

static void expect_idle_kernel_fails(const dc_kit *kit, const dc_kit_shape *shape) {
    dc_kit_case made;
    cr_assert(dc_kit_case_make(kit, shape, &made, NULL));
    const size_t bytes = dc_kit_array_of(kit, shape, dc_kit_output_of(shape->kernel)).bytes;
    void *output = dc_arena_alloc(&made.arena, bytes, 1);
    /* With one token there is only one answer, which is why a runner starts from -1. */
    if (shape->vocab > 1 || shape->kernel == DC_KERNEL_PENALTY)
        cr_expect_gt(count_findings(kit, &made, output), 0, "%s passes with zeros", shape->name);
    memset(output, 0xff, bytes);
    cr_expect_gt(count_findings(kit, &made, output), 0, "%s passes with -1 or NaN", shape->name);
    if (shape->kernel == DC_KERNEL_PENALTY)
        cr_expect_gt(count_findings(kit, &made, made.inputs[DC_KIT_LOGITS]), 0, "%s passes untouched",
                     shape->name);
    dc_kit_case_free(&made);
}

static void expect_idle_kernels_fail(const char *preset, dc_dtype dtype, int64_t seed) {
    dc_kit kit = dc_kit_default();
    kit.seed = seed;
    kit.dtype = dtype;
    kit.max_vocab = 1003;
    kit.dialect = *dc_dialect_preset(preset);
    kit.dialect.flush_to_zero = true;
    kit.dialect.division_ulps = 2.5;
    kit.dialect.ties = DC_TIES_ANY;
    dc_kit_shape shapes[DC_KIT_MAX_CASES];
    const size_t count = dc_kit_shapes(&kit, shapes);
    for (size_t i = 0; i < count; i++)
        expect_idle_kernel_fails(&kit, &shapes[i]);
}

Test(kit_cases, no_case_passes_with_its_output_as_it_was_filled) {
    expect_idle_kernels_fail("vllm", DC_F32, 1);
}

Test(kit_cases, nor_in_bf16_with_uncounted_drafts) {
    expect_idle_kernels_fail("sglang", DC_BF16, 2);
}
