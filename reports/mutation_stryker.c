/* The JSON that Stryker's viewer and dashboard read (mutation-testing-elements, schema version 2). */
#include <stdlib.h>
#include <string.h>

#include "reports/mutation.h"
#include "support/json.h"

static void add_position(cJSON *location, const char *key, const dc_source_file *source, size_t offset) {
    const dc_position position = dc_source_position(source, offset);
    cJSON *object = dc_json_object(location, key);
    dc_json_int(object, "line", (int64_t)position.line);
    dc_json_int(object, "column", (int64_t)position.column);
}

/* The format has no word for same-binary or equivalent. Both are Ignored, and the reason tells them apart. */
static void add_status(cJSON *object, const dc_matrix *matrix, size_t index) {
    static const char *const STATUS[DC_MUTANT_OUTCOME_COUNT] = {
        "Killed", "RuntimeError", "Timeout", "CompileError", "Ignored", "Survived", "NoCoverage"};
    const dc_mutant_result *result = &matrix->results[index];
    const char *reason = dc_config_reason(matrix->config, index);
    const bool false_equivalent = dc_is_false_equivalent(matrix, index);
    const bool equivalent = reason && !false_equivalent && dc_mutant_outcome_is_missed(result->outcome);
    dc_json_text(object, "status", equivalent ? "Ignored" : STATUS[result->outcome]);
    char *arm = result->witness ? dc_report_missing_arm(matrix, index) : NULL;
    dc_arena arena = {NULL};
    const char *detail = equivalent ? reason : arm ? arm : result->detail;
    const char *text = dc_arena_printf(&arena, "%s%s%s%s",
                                       equivalent ? "equivalent" : dc_mutant_outcome_name(result->outcome),
                                       false_equivalent ? ", though declared equivalent" : "",
                                       arm       ? "; this arm kills it:\n"
                                       : *detail ? ": "
                                                 : "",
                                       detail);
    dc_json_text(object, "statusReason", text ? text : detail);
    dc_arena_free(&arena);
    free(arm);
}

static void add_result(cJSON *object, const dc_matrix *matrix, size_t index) {
    const dc_mutant_result *result = &matrix->results[index];
    add_status(object, matrix, index);
    cJSON *killers = dc_json_array(object, "killedBy");
    int64_t completed = 0;
    for (size_t arm = 0; arm < matrix->arms.names.count; arm++) {
        completed += result->cells[arm] >= DC_ARM_PASSED;
        if (dc_arm_kills(result->cells[arm]))
            dc_json_text(killers, NULL, dc_arm_name(&matrix->arms, arm));
    }
    dc_json_int(object, "testsCompleted", completed);
    dc_json_int(object, "duration", (int64_t)(result->seconds * 1000));
}

static void add_file(cJSON *files, const dc_mutants *set, size_t index, const dc_matrix *matrix) {
    const dc_source_file *source = &set->sources[index];
    const char *extension = strrchr(source->path, '.');
    cJSON *file = dc_json_object(files, source->path);
    dc_json_text(file, "language",
                 source->language != DC_LANGUAGE_OTHER  ? dc_language_name(source->language)
                 : extension && !strchr(extension, '/') ? extension + 1
                                                        : "text");
    dc_json_text(file, "source", source->text);
    cJSON *mutants = dc_json_array(file, "mutants");
    for (size_t i = 0; i < set->count; i++) {
        const dc_mutant *mutant = &set->items[i];
        if (!mutant->selected || mutant->edits->source != index)
            continue;
        cJSON *object = dc_json_object(mutants, NULL);
        dc_json_text(object, "id", mutant->id);
        dc_json_text(object, "mutatorName", dc_operator_name(mutant->kind));
        dc_json_text(object, "description", mutant->name);
        dc_json_text(object, "replacement", mutant->edits->replacement);
        cJSON *location = dc_json_object(object, "location");
        add_position(location, "start", source, mutant->edits->start);
        add_position(location, "end", source, mutant->edits->end);
        if (matrix)
            add_result(object, matrix, i);
        else
            dc_json_text(object, "status", "Pending");
    }
}

/* An arm's id is its name. Which file it is in we do not know, so all are listed under one. */
static void add_arms(cJSON *root, const dc_matrix *matrix) {
    cJSON *tests = dc_json_array(dc_json_object(dc_json_object(root, "testFiles"), "arms"), "tests");
    for (size_t arm = 0; arm < matrix->arms.names.count; arm++) {
        cJSON *test = dc_json_object(tests, NULL);
        dc_json_text(test, "id", dc_arm_name(&matrix->arms, arm));
        dc_json_text(test, "name", dc_arm_name(&matrix->arms, arm));
    }
}

/* What decides the exit code, for which the format has no place. */
static void add_verdict(cJSON *root, const dc_matrix *matrix) {
    cJSON *own = dc_json_object(root, "decodecheck");
    dc_json_int(own, "schema_version", 1);
    dc_json_text(own, "verdict", matrix->passed ? "pass" : "fail");
    dc_json_int(own, "jobs", (int64_t)matrix->jobs);
    dc_json_int(own, "untried", (int64_t)matrix->untried);
    cJSON *known = dc_json_array(own, "known_survivors");
    for (size_t i = 0; i < matrix->set->count; i++)
        if (matrix->is_known[i])
            dc_json_text(known, NULL, matrix->set->items[i].id);
    cJSON *idle = dc_json_array(own, "idle_arms"), *broken = dc_json_array(own, "broken_claims");
    cJSON *false_equivalents = dc_json_array(own, "false_equivalents");
    for (size_t arm = 0; arm < matrix->arms.names.count; arm++)
        if (matrix->scores[arm].kills == 0)
            dc_json_text(idle, NULL, dc_arm_name(&matrix->arms, arm));
    for (size_t i = 0; i < matrix->config->claim_count; i++) {
        const dc_claim *claim = &matrix->config->claims[i];
        if (dc_claim_holds(matrix, claim))
            continue;
        cJSON *object = dc_json_object(broken, NULL);
        dc_json_text(object, "arm", claim->arm);
        dc_json_text(object, "mutant", matrix->set->items[claim->mutant].id);
    }
    for (size_t i = 0; i < matrix->set->count; i++)
        if (dc_is_false_equivalent(matrix, i))
            dc_json_text(false_equivalents, NULL, matrix->set->items[i].id);
}

cJSON *dc_report_stryker(const dc_mutants *set, const dc_matrix *matrix) {
    cJSON *root = cJSON_CreateObject();
    dc_json_text(root, "schemaVersion", "2");
    cJSON *thresholds = dc_json_object(root, "thresholds"), *framework = dc_json_object(root, "framework");
    dc_json_int(thresholds, "high", 100);
    dc_json_int(thresholds, "low", 100);
    dc_json_text(framework, "name", "decodecheck");
    dc_json_text(framework, "version", DC_VERSION);
    cJSON *files = dc_json_object(root, "files");
    for (size_t i = 0; i < set->source_count; i++)
        add_file(files, set, i, matrix);
    if (matrix) {
        add_arms(root, matrix);
        add_verdict(root, matrix);
        cJSON *milliseconds = dc_json_object(root, "performance");
        dc_json_int(milliseconds, "setup", 0);
        dc_json_int(milliseconds, "initialRun", (int64_t)(matrix->setup_seconds * 1000));
        dc_json_int(milliseconds, "mutation", (int64_t)(matrix->mutant_seconds * 1000));
    }
    return root;
}
