#include "oracle/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MAX_FINDINGS = 100, MAX_WARNINGS = 100 };

const char *dc_verdict_name(dc_verdict verdict) {
    return verdict == DC_PASS ? "pass" : verdict == DC_FAIL ? "fail" : "error";
}

const char *dc_check_name(dc_check check) {
    static const char *const NAMES[DC_CHECK_COUNT] = {"anchor",   "penalty",  "pick",        "chain",
                                                      "bonus",    "uniform",  "accept",      "draw",
                                                      "delivery", "counters", "distribution"};
    return (unsigned)check < DC_CHECK_COUNT ? NAMES[check] : NULL;
}

dc_docket *dc_docket_new(const dc_check_options *options) {
    dc_docket *docket = calloc(1, sizeof *docket);
    if (!docket)
        return NULL;
    if (options)
        docket->options = *options;
    if (!docket->options.max_findings)
        docket->options.max_findings = DEFAULT_MAX_FINDINGS;
    docket->result.verdict = DC_ERROR;
    docket->result.distribution.p_value = 1;
    return docket;
}

void dc_result_free(dc_result *result) {
    dc_docket *docket = (dc_docket *)result;
    if (!docket)
        return;
    dc_arena_free(&docket->arena);
    free(docket->findings);
    free(docket->pending);
    free(docket->groups);
    free(docket->warnings);
    free(docket);
}

bool dc_docket_stop(dc_docket *docket, const char *message) {
    if (!docket->result.error) {
        dc_error_set(&docket->error, "%s", message);
        docket->result.error = docket->error.message;
    }
    return false;
}

static void stop_for_memory(dc_docket *docket) {
    dc_docket_stop(docket, "out of memory");
}

void dc_docket_warn(dc_docket *docket, const char *format, ...) {
    dc_result *result = &docket->result;
    if (result->warning_count == MAX_WARNINGS)
        return;
    char text[sizeof docket->error.message];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    const char *copy = dc_arena_text(&docket->arena, text);
    if (!copy || !DC_RESERVE(docket->warnings, docket->warning_capacity, result->warning_count + 1)) {
        stop_for_memory(docket);
        return;
    }
    docket->warnings[result->warning_count++] = copy;
    result->warnings = docket->warnings;
}

void dc_finding_say(dc_finding *finding, const char *format, ...) {
    const size_t used = strlen(finding->message);
    va_list args;
    va_start(args, format);
    vsnprintf(finding->message + used, sizeof finding->message - used, format, args);
    va_end(args);
}

void dc_docket_hold(dc_docket *docket, const dc_finding *finding) {
    if (DC_RESERVE(docket->pending, docket->pending_capacity, docket->pending_count + 1))
        docket->pending[docket->pending_count++] = *finding;
    else
        stop_for_memory(docket);
}

/* A copy that outlives the request. */
static bool keep(dc_docket *docket, const dc_finding *finding, dc_finding *copy) {
    *copy = *finding;
    if (finding->request)
        copy->request = dc_arena_text(&docket->arena, finding->request);
    return !finding->request || copy->request;
}

static bool list_finding(dc_docket *docket, const dc_finding *finding) {
    dc_result *result = &docket->result;
    if (result->finding_count == docket->options.max_findings)
        return true;
    if (!DC_RESERVE(docket->findings, docket->finding_capacity, result->finding_count + 1))
        return false;
    result->findings = docket->findings;
    const bool kept = keep(docket, finding, &docket->findings[result->finding_count]);
    result->finding_count += kept;
    return kept;
}

static bool group_finding(dc_docket *docket, const dc_finding *finding, dc_request_groups *groups) {
    dc_result *result = &docket->result;
    if (!*groups)
        *groups = calloc(DC_CHECK_COUNT, sizeof **groups);
    if (!*groups)
        return false;
    uint64_t *number = &(*groups)[finding->check];
    if (*number) {
        if (*number <= result->group_count)
            docket->groups[*number - 1].count++;
        return true;
    }
    *number = ++result->total_groups;
    if (*number > docket->options.max_findings)
        return true;
    if (!DC_RESERVE(docket->groups, docket->group_capacity, result->group_count + 1))
        return false;
    result->groups = docket->groups;
    dc_group *group = &docket->groups[result->group_count];
    *group = (dc_group){.count = 1};
    const bool kept = keep(docket, finding, &group->first);
    result->group_count += kept;
    return kept;
}

void dc_docket_flush(dc_docket *docket, dc_request_groups *groups) {
    for (dc_check check = 0; docket->pending_count && check < DC_CHECK_COUNT; check++)
        for (size_t i = 0; i < docket->pending_count; i++) {
            const dc_finding *finding = &docket->pending[i];
            if (finding->check != check)
                continue;
            docket->result.total_findings++;
            docket->result.findings_by_check[check]++;
            if (!list_finding(docket, finding) || !group_finding(docket, finding, groups))
                stop_for_memory(docket);
            if (docket->options.on_finding)
                docket->options.on_finding(docket->options.user, finding);
        }
    docket->pending_count = 0;
}
