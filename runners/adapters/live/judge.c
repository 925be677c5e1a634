#include "runners/adapters/live/judge.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fixtures/trace/part.h"
#include "oracle/checker.h"
#include "reports/escape.h"
#include "reports/verdict.h"
#include "support/files.h"
#include "support/json.h"

/* Past these, only a check that has not failed before is shown, and the count at each power of ten. */
enum { REQUESTS_SHOWN = 20 };

void dc_live_say(FILE *report, const char *format, ...) {
    va_list args;
    va_start(args, format);
    dc_put_message(report, format, args);
    va_end(args);
    fflush(report);
}

void dc_judge_object(dc_judge *judge, const char *problem) {
    if (!judge->problem.message[0])
        dc_error_set(&judge->problem, "%s", problem);
}

/* ---- Findings, as they happen ---- */

static void on_finding(void *user, const dc_finding *finding) {
    dc_judge *judge = user;
    if (!judge->first.reason)
        judge->first = *finding;
}

static bool is_power_of_ten(uint64_t number) {
    while (number % 10 == 0)
        number /= 10;
    return number == 1;
}

static void show(dc_judge *judge, const dc_finding *finding, const char *remark) {
    judge->checks_shown |= 1u << finding->check;
    fputs("decodecheck: ", judge->report);
    dc_report_finding_text(judge->report, NULL, finding);
    dc_put_lines(judge->report, DC_TERMINAL, "  ", remark);
    fflush(judge->report);
}

static void announce(dc_judge *judge, const dc_keeping *keeping) {
    const uint64_t failing = judge->failing_requests += keeping->is_first;
    const bool is_new_check = !(judge->checks_shown >> judge->first.check & 1);
    const bool is_news = keeping->is_kept || !judge->told_of_limit || failing <= REQUESTS_SHOWN;
    judge->told_of_limit |= keeping->is_first && !keeping->is_kept;
    if (is_new_check || (keeping->is_first && is_news)) {
        show(judge, &judge->first, keeping->remark.message);
    } else if (keeping->is_first && (!judge->told_of_counting || is_power_of_ten(failing))) {
        judge->told_of_counting = true;
        dc_live_say(judge->report,
                    "%" PRIu64 " requests have failed; more findings like these are only counted", failing);
    }
}

static void tell_of_drops(dc_judge *judge) {
    if (!judge->told_of_drops)
        dc_live_say(judge->report,
                    "the checker is behind, so rows are being dropped; the verdict counts them");
    judge->told_of_drops = true;
}

static bool is_abandonment(const dc_event *event) {
    return event->type == DC_EVENT_FINISH && event->finish.meta_count &&
           strcmp(event->finish.meta[0].key, "abandoned") == 0;
}

static bool take_event(dc_judge *judge, const dc_event *event, dc_error *error) {
    if (is_abandonment(event)) {
        dc_checker_abandon(judge->checker, event->finish.request);
        dc_keeper_abandon(&judge->keeper, event->finish.request);
        return true;
    }
    judge->first.reason = NULL;
    dc_keeping keeping;
    if (!dc_checker_event(judge->checker, event, error) ||
        !dc_keeper_event(&judge->keeper, event, judge->first.reason != NULL, &keeping, error))
        return false;
    if (judge->first.reason)
        announce(judge, &keeping);
    if (event->type == DC_EVENT_STEP && event->step.dropped)
        tell_of_drops(judge);
    const dc_findings *findings = dc_checker_findings(judge->checker);
    if (findings->will_fail && !judge->told_of_distribution) {
        judge->told_of_distribution = true;
        show(judge, &findings->foreseen,
             "not kept: the evidence is the whole run's; record one without --live");
    }
    return true;
}

/* ---- Parts ---- */

static bool begin(dc_judge *judge, const dc_trace_header *header, dc_error *error) {
    const dc_check_options options = {.on_finding = on_finding, .user = judge};
    judge->checker = dc_checker_new(header->vocab, &header->dialect, &options, error);
    if (!judge->checker)
        return false;
    dc_checker_forget_finished(judge->checker);
    return dc_keeper_begin(&judge->keeper, judge->options, header) || dc_fail_memory(error);
}

static bool read_part(dc_judge *judge, const char *path, dc_error *error) {
    dc_trace *trace = dc_trace_open_part(path, error);
    bool ok = trace && (judge->checker || begin(judge, dc_trace_header_of(trace), error));
    dc_event event;
    for (dc_read read; ok && (read = dc_trace_next(trace, &event, error)) != DC_READ_END;) {
        event.line = 0; /* the part is soon gone */
        ok = read == DC_READ_EVENT && take_event(judge, &event, error);
    }
    dc_trace_close(trace);
    return ok;
}

static bool take_part(dc_judge *judge, const char *name, dc_error *error) {
    dc_arena arena = {0};
    const char *path = dc_arena_printf(&arena, "%s/%s", judge->spools, name);
    const char *rows = dc_arena_printf(&arena, "%s/%s.rows", judge->spools, name);
    const bool ok = path && rows ? read_part(judge, path, error) : dc_fail_memory(error);
    if (ok) {
        unlink(path);
        unlink(rows);
    }
    dc_arena_free(&arena);
    return ok;
}

static bool take_note(dc_judge *judge, const char *text) {
    const char *note = dc_arena_text(&judge->arena, text);
    if (!note || !DC_RESERVE(judge->notes, judge->note_capacity, judge->note_count + 1))
        return false;
    judge->notes[judge->note_count++] = note;
    return true;
}

static bool take_message(dc_judge *judge, const char *word, const char *text, int socket, dc_error *error) {
    if (strcmp(word, "part") == 0) {
        const bool ok = take_part(judge, text, error);
        send(socket, "", 1, 0); /* if the merger has gone, its lines will end */
        return ok;
    }
    if (strcmp(word, "note") == 0)
        return take_note(judge, text) || dc_fail_memory(error);
    if (strcmp(word, "dropped") == 0) {
        judge->dropped_unseen += strtoull(text, NULL, 10);
        tell_of_drops(judge);
    } else if (strcmp(word, "problem") == 0) {
        dc_live_say(judge->report, "this run cannot pass: %s", text);
        dc_judge_object(judge, text);
    } else {
        return dc_fail(error, "the engine's decodecheck package is not of this release, " DC_VERSION);
    }
    return true;
}

bool dc_judge_listen(dc_judge *judge, int socket, dc_error *error) {
    FILE *lines = fdopen(dup(socket), "r");
    if (!lines)
        return dc_fail(error, "cannot hear the merger: %s", strerror(errno));
    char *line = NULL;
    size_t capacity = 0;
    bool ok = true, ended = false;
    while (ok && !ended && getline(&line, &capacity, lines) > 0) {
        line[strcspn(line, "\n")] = '\0';
        char *text = line + strcspn(line, " ");
        if (*text)
            *text++ = '\0';
        ended = strcmp(line, "end") == 0;
        ok = ended || take_message(judge, line, text, socket, error);
    }
    free(line);
    fclose(lines);
    return ok && (ended || dc_fail(error, "the merger, python -m decodecheck.serving, ended before the run"));
}

/* ---- The verdict ---- */

static bool write_json(const char *path, const dc_result *result, dc_error *error) {
    FILE *file = fopen(path, "w");
    const bool printed = file && dc_json_print(file, dc_report_verdict_json(result));
    const bool closed = file && fclose(file) == 0;
    return (printed && closed) || dc_fail(error, "cannot write %s: %s", path, strerror(errno));
}

static void report_result(const dc_judge *judge, const dc_result *result) {
    FILE *out = judge->report;
    fputc('\n', out);
    dc_report_verdict_text(out, result);
    for (size_t i = 0; i < judge->note_count; i++)
        dc_put_lines(out, DC_TERMINAL, "  ", judge->notes[i]);
    if (judge->failing_requests) {
        fprintf(out, "  kept %" PRIu64 " of %" PRIu64 " failing requests in ", judge->keeper.kept,
                judge->failing_requests);
        dc_put_text(out, DC_TERMINAL, judge->options->output);
        fputs("; `decodecheck check` on one looks for its cause\n", out);
    }
    if (result->error)
        dc_live_say(out, "%s", result->error);
}

static dc_verdict report(const dc_judge *judge, const dc_result *result) {
    dc_verdict status = result->verdict;
    report_result(judge, result);
    if (status == DC_PASS && result->gap_count && judge->options->strict) {
        dc_live_say(judge->report, "the pass has gaps, and --strict allows none");
        status = DC_ERROR;
    }
    dc_error error;
    if (judge->options->json && !write_json(judge->options->json, result, &error)) {
        dc_live_say(judge->report, "%s", error.message);
        status = status == DC_FAIL ? DC_FAIL : DC_ERROR;
    }
    return status;
}

dc_verdict dc_judge_conclude(dc_judge *judge) {
    dc_result *result = NULL;
    dc_keeper_end(&judge->keeper);
    if (judge->checker) {
        dc_checker_count_dropped(judge->checker, judge->dropped_unseen);
        if (judge->problem.message[0])
            dc_findings_stop(dc_checker_findings(judge->checker), judge->problem.message);
        result = dc_checker_end(judge->checker);
    }
    dc_judge_object(judge, "no decision to check: no step reached the checker");
    const dc_result none = {.verdict = DC_ERROR, .error = judge->problem.message};
    const dc_verdict status = report(judge, result ? result : &none);
    fflush(judge->report);
    dc_result_free(result);
    free((void *)judge->notes);
    dc_arena_free(&judge->arena);
    return status;
}
