/* Judging a kit's folder: every case must be there and right. After a failure, which dialect would pass. */
#include "oracle/kit/kit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fixtures/json/event_json.h"
#include "oracle/diagnose/trials.h"

typedef struct kit_check {
    const char *folder;
    dc_kit kit;
    dc_kit_shape shapes[DC_KIT_MAX_CASES];
    bool failed[DC_KIT_MAX_CASES];
    size_t count;
} kit_check;

/* Findings about inputs that the kernel never saw would blame it for nothing. */
static bool inputs_are_intact(const dc_kit *kit, const char *folder, const dc_kit_case *made,
                              dc_error *error) {
    for (dc_kit_role role = 0; role < DC_KIT_ROLE_COUNT; role++) {
        if (!made->inputs[role])
            continue;
        const dc_kit_array array = dc_kit_array_of(kit, &made->shape, role);
        void *stored = dc_kit_file_read((dc_kit_file){kit, folder, &made->shape, role}, error);
        if (!stored)
            return false;
        const bool same = memcmp(stored, made->inputs[role], array.bytes) == 0;
        free(stored);
        if (!same)
            return dc_fail(error,
                           "%s/%s/%s.bin: is not what the options in kit.json give; a runner must leave "
                           "the inputs as they are",
                           folder, made->shape.name, array.name);
    }
    return true;
}

static dc_kit_file output_file(const dc_kit *kit, const char *folder, const dc_kit_shape *shape) {
    return (dc_kit_file){kit, folder, shape, dc_kit_output_of(shape->kernel)};
}

static bool judge_stored_case(const dc_kit *kit, const char *folder, const dc_kit_shape *shape,
                              dc_findings *findings, dc_error *error) {
    void *output = dc_kit_file_read(output_file(kit, folder, shape), error);
    if (!output)
        return false;
    dc_kit_case made;
    const bool ok = dc_kit_case_make(kit, shape, &made, error) &&
                    inputs_are_intact(kit, folder, &made, error) &&
                    dc_kit_judge_case(kit, &made, output, findings, error);
    dc_kit_case_free(&made);
    free(output);
    return ok;
}

static void judge_all(kit_check *self, dc_findings *findings) {
    const dc_kit_shape *first_missing = NULL;
    size_t missing = 0;
    dc_error error;
    for (size_t i = 0; i < self->count; i++) {
        const dc_kit_shape *shape = &self->shapes[i];
        const uint64_t before = findings->result.total_findings;
        if (dc_kit_file_is_missing(output_file(&self->kit, self->folder, shape)))
            first_missing = missing++ ? first_missing : shape;
        else if (judge_stored_case(&self->kit, self->folder, shape, findings, &error))
            findings->result.kit_cases++;
        else
            dc_findings_stop(findings, error.message);
        self->failed[i] = findings->result.total_findings > before;
    }
    if (!first_missing)
        return;
    dc_error_set(&error, "%s: %zu of %zu cases have no output; the first lacks %s/%s.bin", self->folder,
                 missing, self->count, first_missing->name,
                 dc_kit_array_of(&self->kit, first_missing, dc_kit_output_of(first_missing->kernel)).name);
    dc_findings_stop(findings, error.message);
}

/* Tries the cases that failed first, since most dialects fall at one of those. */
static bool passes_under(const kit_check *self, const dc_dialect *dialect) {
    dc_kit kit = self->kit;
    kit.dialect = *dialect;
    dc_findings *trial = dc_findings_new(&(dc_check_options){.max_findings = 1, .no_diagnosis = true});
    bool passes = trial != NULL;
    for (int failed = 1; failed >= 0; failed--)
        for (size_t i = 0; passes && i < self->count; i++)
            if (self->failed[i] == failed)
                passes = judge_stored_case(&kit, self->folder, &self->shapes[i], trial, NULL) &&
                         !trial->result.total_findings && !trial->result.error &&
                         !trial->result.distribution.too_short;
    dc_result_free(trial ? &trial->result : NULL);
    return passes;
}

static void name_passing_presets(const kit_check *self, dc_findings *findings) {
    size_t count = 0;
    while (dc_dialect_preset_name(count))
        count++;
    const char **names = dc_arena_alloc(&findings->arena, count, sizeof *names);
    findings->result.passing_presets = names;
    for (size_t i = 0; names && i < count; i++)
        if (passes_under(self, dc_dialect_preset(dc_dialect_preset_name(i))))
            names[findings->result.passing_preset_count++] = dc_dialect_preset_name(i);
}

/* 2.5 ulps is what Vulkan allows a division; CUDA's fast math stays within 2. */
static void name_hardware_liberties(const kit_check *self, dc_findings *findings) {
    static const struct {
        bool flush_to_zero;
        double division_ulps;
        const char *fields;
    } LIBERTIES[] = {{true, 0, "\"flush_to_zero\": true"},
                     {false, 2.5, "\"division_ulps\": 2.5"},
                     {true, 2.5, "\"flush_to_zero\": true, \"division_ulps\": 2.5"}};
    for (size_t i = 0; i < DC_COUNT(LIBERTIES); i++) {
        dc_dialect dialect = self->kit.dialect;
        dialect.flush_to_zero |= LIBERTIES[i].flush_to_zero;
        if (dialect.division_ulps < LIBERTIES[i].division_ulps)
            dialect.division_ulps = LIBERTIES[i].division_ulps;
        if (passes_under(self, &dialect)) {
            dc_findings_warn(findings,
                             "the kit would pass with %s in its dialect; add that only if the device's "
                             "specification allows it",
                             LIBERTIES[i].fields);
            return;
        }
    }
}

static void check_kit(kit_check *self, dc_findings *findings) {
    dc_result *result = &findings->result;
    result->dialect_name = dc_dialect_label(&self->kit.dialect);
    result->kit_seed = self->kit.seed;
    self->count = dc_kit_shapes(&self->kit, self->shapes);
    dc_kit whole = self->kit;
    whole.max_vocab = 0;
    dc_kit_shape all[DC_KIT_MAX_CASES];
    const size_t left_out = dc_kit_shapes(&whole, all) - self->count;
    if (left_out)
        dc_findings_warn(findings, "this kit leaves out %zu cases, for vocabularies above %" PRId64, left_out,
                         self->kit.max_vocab);
    judge_all(self, findings);
    dc_findings_gap(
        findings, "distribution-untested", result->distribution.too_short,
        "this dialect's rounding leaves p too uncertain to test the draws of some `sample` cases. "
        "Run the kernel on a kit of f32 logits too");
    result->verdict = result->total_findings ? DC_FAIL : result->error ? DC_ERROR : DC_PASS;
    const bool another_may_pass = !result->error && !(dc_failed_checks(result) & ~DC_DIALECT_CHECKS);
    if (result->verdict == DC_FAIL && another_may_pass && !findings->options.no_diagnosis) {
        name_passing_presets(self, findings);
        name_hardware_liberties(self, findings);
    }
}

dc_result *dc_check_kit(const char *folder, const dc_dialect *dialect, const dc_check_options *options) {
    dc_findings *findings = dc_findings_new(options);
    if (!findings)
        return NULL;
    findings->result.name = dc_arena_text(&findings->arena, folder);
    kit_check self = {.folder = folder};
    dc_error error;
    if (dc_kit_open(folder, &self.kit, &error)) {
        self.kit.dialect = dialect ? *dialect : self.kit.dialect;
        check_kit(&self, findings);
    } else {
        dc_findings_stop(findings, error.message);
    }
    return &findings->result;
}
