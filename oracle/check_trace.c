/* Checking a stored trace: one reading for the verdict and, only after a failure, more for the diagnosis. */
#include "oracle/check_trace.h"

#include <stdlib.h>
#include <string.h>

#include "fixtures/trace/mapped.h"
#include "oracle/checker.h"
#include "oracle/diagnose/diagnosis.h"
#include "oracle/diagnose/hints.h"
#include "oracle/diagnose/settings_fit.h"
#include "oracle/kit/kit.h"
#include "support/fp.h"

/* Returns how many events the checker took. */
static size_t feed(dc_checker *checker, dc_trace *trace, dc_hint_notes *notes) {
    const dc_check_options *options = &dc_checker_findings(checker)->options;
    for (size_t taken = 0;; taken++) {
        dc_event event;
        dc_error error;
        const dc_read read = dc_trace_next(trace, &event, &error);
        if (read == DC_READ_ERROR)
            dc_findings_stop(dc_checker_findings(checker), error.message);
        if (read != DC_READ_EVENT || !dc_checker_event(checker, &event, NULL))
            return taken;
        dc_hints_note(notes, &dc_trace_header_of(trace)->dialect, &event);
        if (options->on_event)
            options->on_event(options->user, &event);
    }
}

static bool name_causes(dc_findings *findings, dc_trace *trace, size_t event_count, dc_error *error) {
    const dc_trace_header *header = dc_trace_header_of(trace);
    dc_diagnosis *diagnosis = dc_diagnosis_new(header->vocab, &header->dialect, &findings->result);
    if (!diagnosis)
        return dc_fail_memory(error);
    bool ok = dc_trace_rewind(trace, error);
    for (size_t taken = 0; ok && taken < event_count && dc_diagnosis_is_open(diagnosis); taken++) {
        dc_event event;
        dc_error_set(error, "the trace became shorter");
        ok = dc_trace_next(trace, &event, error) == DC_READ_EVENT &&
             (dc_diagnosis_event(diagnosis, &event) || dc_fail_memory(error));
    }
    dc_diagnosis_end(diagnosis, ok ? findings : NULL);
    return ok;
}

static void diagnose(dc_findings *findings, dc_trace *trace, size_t event_count, const dc_hint_notes *notes) {
    const unsigned failed = dc_failed_checks(&findings->result);
    const bool another_may_pass = !findings->result.error && !(failed & ~DC_DIALECT_CHECKS);
    dc_error error;
    if ((dc_diagnosis_is_wanted(&findings->result) && !name_causes(findings, trace, event_count, &error)) ||
        (findings->result.findings_by_check[DC_CHECK_DISTRIBUTION] &&
         !dc_name_fitting_setting(findings, trace, event_count, &error)) ||
        (another_may_pass && !dc_hints_find(findings, trace, notes, &error)))
        dc_findings_warn(findings, "no diagnosis, because the second reading failed: %s", error.message);
}

static dc_result *unreadable(const char *name, const char *message) {
    dc_findings *findings = dc_findings_new(NULL);
    if (!findings)
        return NULL;
    findings->result.name = dc_arena_text(&findings->arena, name);
    dc_findings_stop(findings, message);
    return &findings->result;
}

static dc_result *check_trace(dc_trace *trace, const dc_check_options *options, dc_in_place mapping) {
    const dc_trace_header *header = dc_trace_header_of(trace);
    dc_error error;
    dc_checker *checker = dc_checker_new(header->vocab, &header->dialect, options, &error);
    if (!checker)
        return unreadable(header->name, error.message);
    if (mapping.lost && dc_trace_map_rows(trace, mapping.lost, mapping.crew))
        dc_checker_take_mapped_rows(checker, mapping.crew);
    dc_findings *findings = dc_checker_findings(checker);
    findings->result.name = dc_arena_text(&findings->arena, header->name);
    for (size_t i = 0; i < header->meta_count; i++)
        if (strcmp(header->meta[i].key, "settings_source") == 0)
            findings->result.settings_source = dc_arena_text(&findings->arena, header->meta[i].value);
    dc_hint_notes notes = {0};
    const size_t event_count = feed(checker, trace, &notes);
    dc_result *result = dc_checker_end(checker);
    if (result->verdict == DC_FAIL && !findings->options.no_diagnosis)
        diagnose(findings, trace, event_count, &notes);
    return result;
}

dc_result *dc_check_trace(dc_trace *trace, const dc_check_options *options) {
    DC_DEFAULT_FP;
    return check_trace(trace, options, (dc_in_place){0});
}

static void keep_warning(void *findings, const char *message) {
    dc_findings_warn(findings, "%s", message);
}

dc_result *dc_check_mapped_file(const char *path, const dc_dialect *dialect, const dc_check_options *options,
                                dc_in_place mapping) {
    DC_DEFAULT_FP;
    if (dc_kit_is_meant(path))
        return dc_check_kit(path, dialect, options);
    dc_findings *warnings = dc_findings_new(NULL); /* the reader warns before there is a result */
    if (!warnings)
        return NULL;
    const dc_trace_options reading = {.dialect = dialect,
                                      .rewindable = !options || !options->no_diagnosis,
                                      .warn = keep_warning,
                                      .user = warnings};
    dc_error error;
    dc_trace *trace = dc_trace_open(path, &reading, &error);
    dc_result *result = trace ? check_trace(trace, options, mapping) : unreadable(path, error.message);
    if (trace)
        dc_trace_close(trace);
    for (size_t i = 0; result && i < warnings->result.warning_count; i++)
        keep_warning(result, warnings->result.warnings[i]);
    dc_result_free(&warnings->result);
    return result;
}

dc_result *dc_check_file(const char *path, const dc_dialect *dialect, const dc_check_options *options) {
    return dc_check_mapped_file(path, dialect, options, (dc_in_place){0});
}
