#include "runners/subjects/engine/run_report.h"

#include <inttypes.h>

#include "fixtures/json/event_json.h"
#include "reference/half.h"
#include "reports/table.h"
#include "reports/verdict.h"
#include "support/json.h"

static const char *drafter_name(const dc_run_report *report) {
    return report->drafter ? report->drafter : dc_drafter_names[report->checked->workload->drafter];
}

void dc_report_run_start(FILE *out, const dc_run_report *report) {
    const dc_workload *workload = report->checked->workload;
    fprintf(out, "seed %" PRIu64 ", model ", workload->seed);
    dc_put_text(out, DC_TERMINAL, report->model ? report->model : "seeded");
    fprintf(out, " (%zu tokens), drafter ", workload->vocab);
    dc_put_text(out, DC_TERMINAL, drafter_name(report));
    fprintf(out, ", k %zu", workload->k);
    if (workload->branches > 1)
        fprintf(out, ", branches %zu", workload->branches);
    if (workload->verify == DC_VERIFY_BLOCK)
        fputs(", verify block", out);
    fprintf(out, ", slots %zu, preempt %s, backend %s, rows %s\n", workload->slots,
            dc_preemption_names[workload->preempt], workload->backend->name, dc_dtype_name(workload->dtype));
    fputs("params ", out);
    dc_json_print(out, dc_params_to_json(&workload->params));
    if (report->checked->fault)
        fprintf(out, "planted fault %s: the engine %s\n", report->checked->fault->name,
                report->checked->fault->summary);
}

static void print_tokens(FILE *out, const dc_workload *workload, const dc_transcript *transcript) {
    for (size_t i = 0; i < transcript->count; i++) {
        dc_put_text(out, DC_TERMINAL, workload->entries[i].request.id);
        fputc(':', out);
        for (size_t at = 0; at < transcript->outputs[i].count; at++)
            fprintf(out, " %" PRId32, transcript->outputs[i].ids[at]);
        fputc('\n', out);
    }
}

/* What to do next about a planted fault that was not caught. */
static void print_fault_note(FILE *out, const dc_fault *fault) {
    if (fault->kind == DC_FAULT_FORWARD) {
        fprintf(out, "No check can see %s. `decodecheck compare` with the trace of a clean run does.\n",
                fault->name);
    } else {
        fprintf(out,
                "The planted fault was NOT CAUGHT: this run may be too short, or not reach it.\n"
                "It shows in the vllm dialect with %s%s%s\n",
                dc_built_in_layer, fault->settings ? " and " : "", fault->settings ? fault->settings : "");
    }
}

void dc_report_run_text(FILE *out, const dc_run_report *report, const dc_checked_run_result *result) {
    const dc_transcript *transcript = &result->transcript;
    if (report->with_tokens)
        print_tokens(out, report->checked->workload, transcript);
    fprintf(out,
            "decoded %" PRIu64 " tokens for %zu requests in %.2f s, accepting %" PRIu64 " of %" PRIu64
            " drafts; transcript %016" PRIx64 "\n\n",
            transcript->tokens, transcript->count, transcript->seconds, transcript->accepted,
            transcript->proposed, dc_transcript_digest(transcript));
    if (!result->check) {
        fprintf(out, "UNCHECKED: %s\n",
                report->checked->unchecked ? "checking was off" : "capture was off, so there were no rows");
        return;
    }
    dc_report_verdict_text(out, result->check);
    if (result->check->findings_by_check[DC_CHECK_PENALTY] > 0 && !result->diagnosed)
        fputs("Add -o FILE to have causes named: that takes a second reading.\n", out);
    if (report->checked->fault && result->check->verdict != DC_FAIL)
        print_fault_note(out, report->checked->fault);
}

static void add_run(cJSON *run, const dc_run_report *report, const dc_transcript *transcript) {
    const dc_checked_run *checked = report->checked;
    char digest[17];
    snprintf(digest, sizeof digest, "%016" PRIx64, dc_transcript_digest(transcript));
    dc_json_int(run, "seed", (int64_t)checked->workload->seed);
    dc_json_text(run, "model", report->model);
    dc_json_text(run, "drafter", drafter_name(report));
    dc_json_text(run, "fault", checked->fault ? checked->fault->name : NULL);
    dc_json_int(run, "tokens", (int64_t)transcript->tokens);
    dc_json_int(run, "rounds", (int64_t)transcript->rounds);
    dc_json_int(run, "proposed", (int64_t)transcript->proposed);
    dc_json_int(run, "accepted", (int64_t)transcript->accepted);
    dc_json_double(run, "seconds", transcript->seconds);
    dc_json_text(run, "transcript", digest);
    cJSON *requests = dc_json_array(run, "requests");
    for (size_t i = 0; i < transcript->count; i++) {
        cJSON *request = dc_json_object(requests, NULL);
        dc_json_text(request, "id", checked->workload->entries[i].request.id);
        cJSON *output = dc_json_array(request, "output");
        for (size_t at = 0; at < transcript->outputs[i].count; at++)
            dc_json_int(output, NULL, transcript->outputs[i].ids[at]);
    }
}

bool dc_report_run_json(FILE *out, const dc_run_report *report, const dc_checked_run_result *result) {
    cJSON *root = result->check ? dc_report_verdict_json(result->check) : cJSON_CreateObject();
    if (!result->check) {
        dc_json_int(root, "schema_version", 1);
        dc_json_text(root, "verdict", "unchecked");
    }
    add_run(dc_json_object(root, "run"), report, &result->transcript);
    return dc_json_print(out, root);
}

bool dc_report_fault_list(FILE *out) {
    dc_table table = {.columns = 3};
    dc_table_cell(&table, "fault");
    dc_table_cell(&table, "caught by");
    dc_table_cell(&table, "the engine...");
    for (size_t i = 0; dc_fault_at(i); i++) {
        const dc_fault *fault = dc_fault_at(i);
        dc_table_cell(&table, "%s", fault->name);
        dc_table_cell(&table, "%s",
                      fault->kind == DC_FAULT_FORWARD ? "compare" : dc_check_name(fault->check));
        dc_table_cell(&table, "%s", fault->summary);
    }
    return dc_table_print(out, DC_TERMINAL, &table);
}
