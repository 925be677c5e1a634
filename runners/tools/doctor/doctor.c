#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>

#include "runners/tools/doctor/exam.h"
#include "support/nearest.h"

static void examine_cjson(dc_exam *exam) {
    dc_exam_ok(exam, "cJSON", "%s", cJSON_Version());
}

static const struct {
    const char *name, *alias;
    void (*examine)(dc_exam *exam);
} PARTS[DC_PART_COUNT] = {
    [DC_PART_CHECK] = {"check", "suite", examine_cjson},
    [DC_PART_RUN] = {"run", "selftest", dc_exam_openblas},
    [DC_PART_MUTATE] = {"mutate", NULL, dc_exam_libclang},
    [DC_PART_VULKAN] = {"vulkan", NULL, dc_exam_vulkan},
    [DC_PART_VALIDATION] = {"validation", NULL, dc_exam_validation},
    [DC_PART_LLAMACPP] = {"llama.cpp", "record", dc_exam_llamacpp},
    [DC_PART_PYTHON] = {"python", NULL, dc_exam_python},
    [DC_PART_TRANSFORMERS] = {"transformers", NULL, dc_exam_transformers},
    [DC_PART_MLX_LM] = {"mlx-lm", "mlx", dc_exam_mlx_lm},
};

bool dc_part_named(const char *name, dc_part *part, dc_error *error) {
    const char *names[DC_PART_COUNT + 1] = {0};
    for (int i = 0; i < DC_PART_COUNT; i++) {
        names[i] = PARTS[i].name;
        *part = (dc_part)i;
        if (strcmp(name, PARTS[i].name) == 0 || (PARTS[i].alias && strcmp(name, PARTS[i].alias) == 0))
            return true;
    }
    return dc_fail_unknown(error, "part", name, names);
}

static void examine(dc_exam *exam, const char *part, bool wanted, void (*check)(dc_exam *exam)) {
    if (exam->plan->cancel && *exam->plan->cancel)
        return;
    exam->part = part;
    exam->wanted = wanted;
    if (exam->plan->on_part)
        exam->plan->on_part(part);
    check(exam);
}

bool dc_doctor_examine(const dc_doctor_plan *given, dc_examination *examination) {
    *examination = (dc_examination){0};
    dc_doctor_plan plan = *given;
    plan.wanted[DC_PART_PYTHON] |= plan.wanted[DC_PART_TRANSFORMERS] || plan.wanted[DC_PART_MLX_LM];
    plan.wanted[DC_PART_VULKAN] |= plan.wanted[DC_PART_VALIDATION];
    dc_exam exam = {.plan = &plan, .result = examination};
    for (int part = 0; part < DC_PART_COUNT; part++)
        if (plan.wanted[part] || plan.survey)
            examine(&exam, PARTS[part].name, plan.wanted[part], PARTS[part].examine);
    examine(&exam, "models", true, dc_exam_models);
    examine(&exam, "disk", true, dc_exam_disk);
    return !exam.no_memory;
}

void dc_examination_free(dc_examination *examination) {
    free(examination->observations);
    dc_arena_free(&examination->arena);
}
