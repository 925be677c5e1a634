#include "oracle/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MAX_FINDINGS = 100, MAX_WARNINGS = 100 };

const char *const DC_GAP_REASONS[DC_GAP_REASON_COUNT + 1] = {
    "steps-without-rows",  "no-penalized-rows",  "unmodelled-stage",
    "picks-undecided",     "shared-seed",        "distribution-untested",
    "requests-unfinished", "ending-unexplained", NULL};

const char *dc_verdict_name(dc_verdict verdict) {
    return verdict == DC_PASS ? "pass" : verdict == DC_FAIL ? "fail" : "error";
}

const char *dc_check_name(dc_check check) {
    static const char *const NAMES[DC_CHECK_COUNT] = {
        "anchor", "penalty",  "pick",     "chain",        "bonus",    "uniform", "accept",
        "draw",   "delivery", "counters", "distribution", "logprobs", "kept"};
    return (unsigned)check < DC_CHECK_COUNT ? NAMES[check] : NULL;
}

dc_findings *dc_findings_new(const dc_check_options *options) {
    dc_findings *findings = calloc(1, sizeof *findings);
    if (!findings)
        return NULL;
    if (options)
        findings->options = *options;
    if (!findings->options.max_findings)
        findings->options.max_findings = DEFAULT_MAX_FINDINGS;
    findings->result.verdict = DC_ERROR;
    findings->result.distribution.p_value = 1;
    return findings;
}

void dc_result_free(dc_result *result) {
    dc_findings *findings = (dc_findings *)result;
    if (!findings)
        return;
    dc_arena_free(&findings->arena);
    free(findings->listed);
    free(findings->pending);
    free(findings->groups);
    free(findings->warnings);
    free(findings);
}

bool dc_findings_stop(dc_findings *findings, const char *message) {
    if (!findings->result.error) {
        dc_error_set(&findings->error, "%s", message);
        findings->result.error = findings->error.message;
    }
    return false;
}

static void stop_for_memory(dc_findings *findings) {
    dc_findings_stop(findings, "out of memory");
}

void dc_findings_gap(dc_findings *findings, const char *reason, uint64_t count, const char *format, ...) {
    dc_result *result = &findings->result;
    if (!count || result->gap_count == DC_GAP_REASON_COUNT)
        return;
    char *message = findings->gap_messages[result->gap_count];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof *findings->gap_messages, format, args);
    va_end(args);
    findings->gaps[result->gap_count++] = (dc_gap){reason, count, message};
    result->gaps = findings->gaps;
}

void dc_findings_warn(dc_findings *findings, const char *format, ...) {
    dc_result *result = &findings->result;
    if (result->warning_count == MAX_WARNINGS)
        return;
    char text[sizeof findings->error.message];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    const char *copy = dc_arena_text(&findings->arena, text);
    if (!copy || !DC_RESERVE(findings->warnings, findings->warning_capacity, result->warning_count + 1)) {
        stop_for_memory(findings);
        return;
    }
    findings->warnings[result->warning_count++] = copy;
    result->warnings = findings->warnings;
}

void dc_finding_say(dc_finding *finding, const char *format, ...) {
    const size_t used = strlen(finding->message);
    va_list args;
    va_start(args, format);
    vsnprintf(finding->message + used, sizeof finding->message - used, format, args);
    va_end(args);
}

void dc_findings_hold(dc_findings *findings, const dc_finding *finding) {
    if (DC_RESERVE(findings->pending, findings->pending_capacity, findings->pending_count + 1))
        findings->pending[findings->pending_count++] = *finding;
    else
        stop_for_memory(findings);
}

/* A copy that outlives the request. */
static bool keep(dc_findings *findings, const dc_finding *finding, dc_finding *copy) {
    *copy = *finding;
    if (finding->request)
        copy->request = dc_arena_text(&findings->arena, finding->request);
    return !finding->request || copy->request;
}

static bool list_finding(dc_findings *findings, const dc_finding *finding) {
    dc_result *result = &findings->result;
    if (result->finding_count == findings->options.max_findings)
        return true;
    if (!DC_RESERVE(findings->listed, findings->finding_capacity, result->finding_count + 1))
        return false;
    result->findings = findings->listed;
    const bool kept = keep(findings, finding, &findings->listed[result->finding_count]);
    result->finding_count += kept;
    return kept;
}

static bool group_finding(dc_findings *findings, const dc_finding *finding, dc_request_groups *groups) {
    dc_result *result = &findings->result;
    if (!*groups)
        *groups = calloc(DC_CHECK_COUNT, sizeof **groups);
    if (!*groups)
        return false;
    uint64_t *number = &(*groups)[finding->check];
    if (*number) {
        if (*number <= result->group_count)
            findings->groups[*number - 1].count++;
        return true;
    }
    *number = ++result->total_groups;
    if (*number > findings->options.max_findings)
        return true;
    if (!DC_RESERVE(findings->groups, findings->group_capacity, result->group_count + 1))
        return false;
    result->groups = findings->groups;
    dc_group *group = &findings->groups[result->group_count];
    *group = (dc_group){.count = 1};
    const bool kept = keep(findings, finding, &group->first);
    result->group_count += kept;
    return kept;
}

void dc_findings_flush(dc_findings *findings, dc_request_groups *groups) {
    for (dc_check check = 0; findings->pending_count && check < DC_CHECK_COUNT; check++)
        for (size_t i = 0; i < findings->pending_count; i++) {
            const dc_finding *finding = &findings->pending[i];
            if (finding->check != check)
                continue;
            findings->result.total_findings++;
            findings->result.findings_by_check[check]++;
            if (!list_finding(findings, finding) || !group_finding(findings, finding, groups))
                stop_for_memory(findings);
            if (findings->options.on_finding)
                findings->options.on_finding(findings->options.user, finding);
        }
    findings->pending_count = 0;
}
