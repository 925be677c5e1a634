/* The results of several traces as one report. */
#include <stdlib.h>
#include <string.h>

#include "reports/junit.h"
#include "reports/verdict.h"
#include "support/json.h"

dc_verdict dc_worst_verdict(dc_result *const *results, size_t count) {
    dc_verdict worst = DC_PASS;
    for (size_t i = 0; i < count; i++)
        if (worst != DC_FAIL && results[i]->verdict != DC_PASS)
            worst = results[i]->verdict;
    return worst;
}

/* Copies the items of the trace's list `key` to `all`, each with the trace's name. */
static void gather(cJSON *all, const cJSON *trace, const char *key, const char *name) {
    const cJSON *item;
    cJSON_ArrayForEach(item, cJSON_GetObjectItemCaseSensitive(trace, key)) {
        dc_json_text(dc_json_add(all, NULL, cJSON_Duplicate(item, true)), "trace", name);
    }
}

cJSON *dc_report_verdicts_json(dc_result *const *results, size_t count) {
    if (count == 1)
        return dc_report_verdict_json(results[0]);
    int64_t rows = 0, undecided = 0, unchecked = 0, total_findings = 0;
    for (size_t i = 0; i < count; i++) {
        rows += (int64_t)results[i]->coverage.rows;
        undecided += (int64_t)results[i]->coverage.undecided;
        unchecked += (int64_t)results[i]->coverage.unchecked;
        total_findings += (int64_t)results[i]->total_findings;
    }
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", dc_verdict_name(dc_worst_verdict(results, count)));
    cJSON *gaps = dc_json_array(root, "gaps");
    dc_json_int(root, "rows", rows);
    dc_json_int(root, "undecided", undecided);
    dc_json_int(root, "unchecked", unchecked);
    dc_json_int(root, "total_findings", total_findings);
    cJSON *findings = dc_json_array(root, "findings"), *traces = dc_json_array(root, "traces");
    for (size_t i = 0; i < count; i++) {
        const cJSON *trace = dc_json_add(traces, NULL, dc_report_verdict_json(results[i]));
        gather(gaps, trace, "gaps", results[i]->name);
        gather(findings, trace, "findings", results[i]->name);
    }
    return root;
}

static char *text_of(const dc_result *result) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    dc_report_verdict_text(out, result);
    fclose(out);
    return text;
}

bool dc_report_verdicts_junit(FILE *out, dc_result *const *results, const double *seconds, size_t count) {
    dc_junit_case *cases = calloc(count, sizeof *cases);
    bool ok = cases != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        const dc_result *result = results[i];
        cases[i] = (dc_junit_case){.name = result->name ? result->name : "check",
                                   .verdict = result->verdict,
                                   .summary = result->finding_count ? dc_check_name(result->findings[0].check)
                                                                    : result->error,
                                   .detail = text_of(result),
                                   .seconds = seconds[i],
                                   .gaps = result->gaps,
                                   .gap_count = dc_gaps_shown(result)};
        ok = cases[i].detail != NULL;
    }
    if (ok)
        dc_report_junit(out, "decodecheck check", cases, count);
    for (size_t i = 0; cases && i < count; i++)
        free((void *)cases[i].detail);
    free(cases);
    return ok;
}
