#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fixtures/json/event_json.h"
#include "reference/digest.h"
#include "reports/html.h"
#include "reports/verdict.h"
#include "runners/cli/cli.h"
#include "runners/cli/mapped_check.h"
#include "support/clock.h"
#include "support/json.h"

typedef struct progress {
    const char *path;
    uint64_t rows;
    dc_timeline *timeline; /* for an HTML page, or NULL */
} progress;

static void on_finding(void *user, const dc_finding *finding) {
    const progress *p = user;
    if (p->timeline)
        dc_timeline_finding(p->timeline, finding);
}

static void on_event(void *user, const dc_event *event) {
    progress *p = user;
    if (p->timeline)
        dc_timeline_event(p->timeline, event);
    if (event->type != DC_EVENT_STEP)
        return;
    p->rows += dc_step_row_count(&event->step);
    dc_progress("%" PRIu64 " rows of %s", p->rows, p->path);
}

static void start_over(void *user) {
    progress *p = user;
    p->rows = 0;
    if (!p->timeline)
        return;
    dc_timeline_free(p->timeline);
    *p->timeline = (dc_timeline){0};
}

static bool is_format(const dc_args *args, const char *format) {
    return strcmp(dc_arg(args, "format", "text"), format) == 0;
}

/* The formats that are one document over all traces. */
static bool print_document(const dc_args *args, dc_result *const *results, const double *seconds,
                           const dc_timeline *timelines, size_t count) {
    if (is_format(args, "html"))
        return dc_report_html(stdout, results, timelines, count);
    if (is_format(args, "json"))
        return dc_json_print(stdout, dc_report_verdicts_json(results, count));
    return !is_format(args, "junit") || dc_report_verdicts_junit(stdout, results, seconds, count);
}

/* A program that reads our output gets a verdict even then. */
static void print_bad_usage(const dc_args *args, const char *message) {
    dc_result result = {.verdict = DC_ERROR, .error = message};
    print_document(args, (dc_result *[]){&result}, (double[]){0}, &(dc_timeline){0}, 1);
}

static bool read_options(const dc_args *args, dc_dialect *dialect, dc_check_options *options, int64_t *jobs,
                         dc_error *error) {
    int64_t max_findings = 0;
    if (!args->operand_count)
        return dc_fail(error,
                       "check needs a trace, or - for standard input (see `decodecheck check --help`)");
    if (!dc_arg_int(args, "max-findings", 1, 1000000, &max_findings, error) ||
        !dc_arg_jobs(args, 4, jobs, error))
        return false;
    *options = (dc_check_options){.max_findings = (size_t)max_findings,
                                  .no_diagnosis = dc_flag(args, "no-diagnosis"),
                                  .on_finding = on_finding,
                                  .on_event = on_event};
    return !dc_flag(args, "dialect") || dc_dialect_from_text(dc_arg(args, "dialect", NULL), dialect, error) ||
           dc_fail_within(error, "--dialect");
}

static dc_result *check_one(const dc_args *args, const char *path, const dc_dialect *dialect,
                            dc_check_options options, size_t jobs, dc_timeline *timeline) {
    options.user = &(progress){path, 0, is_format(args, "html") ? timeline : NULL};
    dc_result *result = dc_check_in_place(path, dialect, &options, jobs, start_over);
    dc_timeline_end(timeline);
    dc_progress_done();
    if (!result)
        return NULL;
    /* Errors and warnings go to standard error in every format, so the text need not repeat them. */
    dc_result report = *result;
    report.warning_count = 0;
    if (is_format(args, "text"))
        dc_report_verdict_text(stdout, &report);
    fflush(stdout);
    for (size_t i = 0; i < result->warning_count; i++)
        dc_complain("warning: %s", result->warnings[i]);
    if (result->error)
        dc_complain("%s", result->error);
    return result;
}

static int status_of(const dc_args *args, dc_result *const *results, size_t count) {
    const dc_verdict worst = dc_worst_verdict(results, count);
    size_t gaps = 0;
    for (size_t i = 0; i < count; i++)
        gaps += results[i]->gap_count;
    if (worst != DC_PASS || !gaps || !dc_flag(args, "strict"))
        return (int)worst;
    fflush(stdout);
    return dc_complain("the pass has %zu gap%s, and --strict allows none", gaps, gaps == 1 ? "" : "s");
}

static int run(const dc_args *args) {
    dc_dialect dialect;
    dc_check_options options;
    int64_t jobs;
    dc_error error;
    if (!read_options(args, &dialect, &options, &jobs, &error)) {
        print_bad_usage(args, error.message);
        return dc_complain("%s", error.message);
    }
    const size_t count = args->operand_count;
    dc_result **results = calloc(count, sizeof(dc_result *));
    double *seconds = calloc(count, sizeof *seconds);
    dc_timeline *timelines = calloc(count, sizeof *timelines);
    bool ok = results && seconds && timelines;
    for (size_t i = 0; ok && i < count; i++) {
        const double start = dc_now();
        results[i] = check_one(args, args->operands[i], dc_flag(args, "dialect") ? &dialect : NULL, options,
                               (size_t)jobs, &timelines[i]);
        seconds[i] = dc_now() - start;
        ok = results[i] != NULL;
    }
    ok = ok && print_document(args, results, seconds, timelines, count);
    const int status = ok ? status_of(args, results, count) : dc_complain("out of memory");
    for (size_t i = 0; results && i < count; i++)
        dc_result_free(results[i]);
    for (size_t i = 0; timelines && i < count; i++)
        dc_timeline_free(&timelines[i]);
    free(timelines);
    free(results);
    free(seconds);
    return status;
}

const dc_command dc_command_check = {
    .name = "check",
    .summary = "judge every decision of a trace against the logits that made it",
    .usage = "TRACE... [options]",
    .description =
        "Rebuilds each request's penalty counts from its tokens, and holds every logit, pick and round\n"
        "against the reference. After a wrong logit it reads the trace again to name the cause.\n"
        "A TRACE of - is standard input. A folder is a kernel kit from `decodecheck cases`.\n"
        "\n"
        "Exit 0: all hold. 1: there is a finding. 2: bad input, a cut-off trace, or nothing to check.\n"
        "A pass lists its gaps: what the run did not show, and what to change so that it would.",
    .options =
        (const dc_option[]){{"format", "text|json|junit|html", "how to report; the default is text", 0},
                            {"dialect", "NAME", "a preset, or a JSON object, in place of the trace's", 0},
                            {"jobs", "N", "threads that share each row; the cores, up to 4", 'j'},
                            {"max-findings", "N", "findings to list and requests to diagnose; 100", 0},
                            {"no-diagnosis", NULL, "do not read a failing trace again for its causes", 0},
                            {"strict", NULL, "exit 2 if a pass has a gap", 0},
                            {0}},
    .example = "decodecheck check run.jsonl\n"
               "decodecheck check run.jsonl --format html >report.html\n"
               "decodecheck check run.jsonl --format json --dialect '{\"base\":\"vllm\",\"ties\":\"any\"}'",
    .run = run,
    .on_bad_usage = print_bad_usage};
