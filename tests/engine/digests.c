/* The built-in engine's traces, judged once by their rows and once by digests of those. */
#include <stdlib.h>

#include "fixtures/json/event_json.h"
#include "fixtures/trace/capture_event.h"
#include "oracle/follow/follower.h"
#include "reference/digest.h"
#include "runners/subjects/engine/checked_run.h"
#include "tests/oracle/fixture.h"

static void mark(uint8_t *listed, size_t vocab, dc_ids ids) {
    for (size_t i = 0; i < ids.count; i++)
        if ((size_t)ids.ids[i] < vocab)
            listed[ids.ids[i]] = true;
}

/* As device code would: it lists every token that the request has seen or biases, and the best four others.
 */
static dc_step digested(dc_step step, const dc_followed *request, size_t vocab, dc_arena *arena) {
    char *bytes = dc_arena_alloc(arena, step.penalized.count, dc_digest_size(vocab));
    float *raw = dc_arena_alloc(arena, 2 * vocab, sizeof *raw), *penalized = raw + vocab;
    const float temperature = (float)request->params.temperature;
    step.digests = (dc_digests){bytes, 0, step.penalized.count, step.raw.dtype, step.penalized.dtype};
    for (size_t row = 0, position; row < step.digests.count; row++) {
        uint8_t *listed = dc_arena_copy(arena, request->own, vocab, 1);
        mark(listed, vocab, (dc_ids){request->outline.selected, request->latest.output_ahead});
        mark(listed, vocab, step.drafts);
        for (size_t i = 0; i < request->params.logit_bias_count; i++)
            listed[request->params.logit_bias[i].token] = true;
        dc_row_widen(dc_row_at(&step.raw, row), step.raw.dtype, vocab, raw);
        dc_row_widen(dc_row_at(&step.penalized, row), step.penalized.dtype, vocab, penalized);
        const bool selects = dc_round_selects_at(&request->latest.round, row, &position);
        const dc_digest_head head = {.temperature =
                                         temperature > 0 ? temperature : (float)(step.logprob_count != 0),
                                     .token = selects ? step.tokens.ids[position] : -1};
        step.digests.size +=
            dc_digest_make((dc_row_pair){raw, penalized, vocab}, listed, 4, head, bytes + step.digests.size);
    }
    step.raw = step.penalized = (dc_rows){0};
    return step;
}

static bool copy_event(dc_capture *capture, const dc_event *event, dc_followed *request, size_t vocab) {
    if (event->type == DC_EVENT_REQUEST) {
        request->own = calloc(vocab, 1);
        mark(request->own, vocab, event->request.prompt);
    }
    if (event->type != DC_EVENT_STEP)
        return dc_capture_event(capture, event);
    dc_arena arena = {0};
    const dc_step step =
        event->step.penalized.count ? digested(event->step, request, vocab, &arena) : event->step;
    const bool ok = dc_capture_step(capture, &step);
    dc_arena_free(&arena);
    return ok;
}

static void write_digests(const char *from, const char *to) {
    dc_error error;
    dc_trace *trace = dc_trace_open(from, NULL, &error);
    cr_assert(trace, "%s", error.message);
    const dc_trace_header *header = dc_trace_header_of(trace);
    cJSON *json = dc_dialect_to_json(&header->dialect);
    char *dialect = cJSON_IsString(json) ? strdup(json->valuestring) : cJSON_PrintUnformatted(json);
    const dc_capture_options options = {.path = to,
                                        .vocab = header->vocab,
                                        .dialect = dialect,
                                        .trees = true,
                                        .block = true,
                                        .digests = true};
    dc_capture *capture;
    cr_assert(dc_capture_open(&capture, &options, &error), "%s", error.message);
    dc_follower follower = {.free_own = free};
    for (dc_event event; dc_trace_next(trace, &event, &error) == DC_READ_EVENT;)
        cr_assert(copy_event(capture, &event, dc_follow(&follower, &event, NULL), header->vocab));
    cr_assert(dc_capture_close(capture, &error), "%s", error.message);
    dc_follower_free(&follower);
    dc_trace_close(trace);
    cJSON_Delete(json);
    free(dialect);
}

/* Leaves the two traces in the scratch folder, and gives their results. False if the run samples. */
static bool run_twice(const dc_fault *fault, bool planted, dc_result *results[2]) {
    const char *whole = t_path("whole.jsonl"), *digests = t_path("digests.jsonl");
    dc_workload workload;
    dc_workload_init(&workload);
    dc_error error;
    dc_checked_run_result run = {0};
    cr_assert(dc_fault_prepare(fault, &workload, &error), "%s", error.message);
    workload.seed = 1;
    const dc_checked_run checked = {.fault = planted ? fault : NULL, .trace = whole, .unchecked = true};
    cr_assert(dc_run_checked_seeded(checked, &workload, &run, &error), "%s", error.message);
    dc_checked_run_result_free(&run);
    dc_workload_free(&workload);
    write_digests(whole, digests);
    results[0] = dc_check_file(whole, NULL, NULL);
    results[1] = dc_check_file(digests, NULL, NULL);
    return !results[0]->coverage.sampled_picks;
}

static bool is_unsettled(const dc_result *result) {
    for (size_t i = 0; i < result->gap_count; i++)
        if (strcmp(result->gaps[i].reason, "digest-unsettled") == 0)
            return true;
    return false;
}

/* The message on a log-probability states a range, which a digest widens. */
static const char *described(const dc_finding *finding) {
    return t_format("%s %s %s %lld/%lld/%lld causes %llx %s", dc_check_name(finding->check), finding->reason,
                    finding->request ? finding->request : "", (long long)finding->step,
                    (long long)finding->row, (long long)finding->token, (unsigned long long)finding->causes,
                    finding->check == DC_CHECK_LOGPROBS ? "" : finding->message);
}

Test(engine_digests, every_greedy_fault_gets_the_findings_of_its_whole_rows) {
    size_t compared = 0;
    for (size_t i = 0; dc_fault_at(i); i++) {
        const dc_fault *fault = dc_fault_at(i);
        if (fault->kind == DC_FAULT_SAMPLING || fault->kind == DC_FAULT_FORWARD)
            continue;
        dc_result *results[2];
        if (run_twice(fault, true, results)) {
            compared++;
            cr_expect_eq(results[1]->verdict, DC_FAIL, "%s", fault->name);
            cr_expect_eq(results[1]->total_findings, results[0]->total_findings, "%s", fault->name);
            for (size_t at = 0; at < results[0]->finding_count && at < results[1]->finding_count; at++)
                cr_expect_str_eq(described(&results[1]->findings[at]), described(&results[0]->findings[at]),
                                 "%s: %s\nagainst %s", fault->name, described(&results[1]->findings[at]),
                                 described(&results[0]->findings[at]));
        }
        dc_result_free(results[0]);
        dc_result_free(results[1]);
    }
    cr_expect_geq(compared, 35, "%zu", compared);
}

Test(engine_digests, the_same_runs_without_their_faults_raise_nothing) {
    for (size_t i = 0; dc_fault_at(i); i++) {
        dc_result *results[2];
        const char *name = dc_fault_at(i)->name;
        const bool greedy = run_twice(dc_fault_at(i), false, results);
        cr_expect_eq(results[1]->verdict, DC_PASS, "%s: %s", name, t_summary(results[1]));
        cr_expect_eq(results[1]->coverage.rows, results[0]->coverage.rows, "%s", name);
        cr_expect_eq(results[1]->coverage.counted_logits, results[0]->coverage.counted_logits, "%s", name);
        cr_expect_eq(results[1]->coverage.untouched_logits, results[0]->coverage.untouched_logits, "%s",
                     name);
        /* A pick that is not settled is never passed over in silence. */
        const dc_coverage *all = &results[0]->coverage, *some = &results[1]->coverage;
        cr_expect(some->greedy_picks + some->sampled_picks >= all->greedy_picks + all->sampled_picks ||
                      is_unsettled(results[1]),
                  "%s", name);
        cr_expect(!greedy || some->picks_changed == all->picks_changed || is_unsettled(results[1]), "%s",
                  name);
        dc_result_free(results[0]);
        dc_result_free(results[1]);
    }
}

Test(engine_digests, reduce_keeps_the_finding_and_its_cause) {
    dc_result *results[2];
    run_twice(dc_fault_find("drafts-not-counted", NULL), true, results);
    t_expect_exit(t_decodecheck("reduce", t_path("digests.jsonl"), "-o", t_path("small.jsonl")), 0);
    const dc_process_result *run = t_decodecheck("check", t_path("small.jsonl"));
    t_expect_exit(run, 1);
    t_expect_in(run->out, "drafts-not-counted");
    t_expect_exit(t_decodecheck("stats", t_path("digests.jsonl")), 0);
    t_expect_exit(t_decodecheck("compare", t_path("digests.jsonl"), t_path("whole.jsonl")), 0);
    dc_result_free(results[0]);
    dc_result_free(results[1]);
}
