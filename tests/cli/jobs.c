/* `check --jobs`, on rows long enough to be mapped and shared out. */
#include <unistd.h>

#include "runners/cli/mapped_check.h"
#include "support/rng.h"
#include "tests/harness/harness.h"

enum { VOCAB = 40009, STEPS = 100, STEP_BYTES = 2 * VOCAB * sizeof(float) };

/* With `faulty`, every seventh step has a stray logit, and every eleventh a wrong pick. Without, it is
 * sampled. */
static const char *write_trace(bool faulty) {
    static float raw[VOCAB], penalized[VOCAB];
    const dc_capture_options options = {.path = t_path("run.jsonl"), .vocab = VOCAB, .dialect = "vllm"};
    dc_params params = dc_default_params();
    params.temperature = faulty ? 0 : 0.5;
    params.top_p = faulty ? 1 : 0.9999;
    dc_capture *capture;
    dc_rng rng = {3};
    cr_assert(dc_capture_open(&capture, &options, NULL));
    dc_capture_request(capture, &(dc_request){.id = "a", .prompt = {(int32_t[]){1}, 1}, .params = &params});
    for (int step = 0; step < STEPS; step++) {
        for (size_t id = 0; id < VOCAB; id++)
            raw[id] = penalized[id] = id == (size_t)step ? 9 : -dc_rng_float(&rng);
        penalized[VOCAB - 1 - step] -= (float)(faulty && step % 7 == 6);
        const int32_t token = step + (faulty && step % 11 == 10);
        dc_capture_step(capture, &(dc_step){.request = "a",
                                            .tokens = {&token, 1},
                                            .raw = {raw, DC_F32, 1, VOCAB},
                                            .penalized = {penalized, DC_F32, 1, VOCAB}});
    }
    cr_assert(dc_capture_close(capture, NULL));
    return options.path;
}

static const char *expect_the_same_for_any_jobs(const char *path, int status) {
    const dc_process_result *single = t_decodecheck("check", path, "--format", "json", "--jobs", "1");
    t_expect_exit(single, status);
    const dc_process_result *unmapped = t_run((dc_process_spec){
        .argv = T_ARGV("sh", "-c", "cd \"$1\" && cat run.jsonl | \"$0\" check - --format json",
                       t_built("decodecheck"), t_path(""))});
    for (const char *const *key = T_ARGV("findings", "coverage"); *key; key++)
        cr_expect(cJSON_Compare(t_at(t_parse(unmapped->out), *key), t_at(t_parse(single->out), *key), true));
    for (const char *const *jobs = T_ARGV("2", "3", "256"); *jobs; jobs++) {
        const dc_process_result *run = t_decodecheck("check", path, "--format", "json", "-j", *jobs);
        t_expect_exit(run, status);
        cr_expect_str_eq(run->out, single->out);
    }
    return single->out;
}

Test(check_jobs, any_number_gives_the_same_findings_in_the_same_order) {
    const cJSON *result = t_parse(expect_the_same_for_any_jobs(write_trace(true), 1));
    cr_expect_eq(cJSON_GetArraySize(t_at(result, "findings")), STEPS / 7 + STEPS / 11);
}

Test(check_jobs, any_number_gives_the_same_error_for_rows_that_are_cut_off) {
    const char *path = write_trace(false);
    expect_the_same_for_any_jobs(path, 0);
    cr_assert_eq(truncate(t_path("run.jsonl.rows"), 70 * STEP_BYTES + 999), 0);
    t_expect_in(expect_the_same_for_any_jobs(path, 2), "run past the end of the file");
    t_expect_in(t_decodecheck("check", path, "--jobs", "0")->err, "--jobs takes a whole number from 1");
}

typedef struct shrinking {
    off_t size;
    bool reads_on; /* as a thread would that is in the midst of a row */
    size_t starts;
} shrinking;

static void shrink_midway(void *user, const dc_event *event) {
    const shrinking *plan = user;
    if (event->line != 40 || plan->starts)
        return;
    cr_assert_eq(truncate(t_path("run.jsonl.rows"), plan->size), 0);
    if (plan->reads_on)
        cr_expect_eq(((const volatile float *)event->step.penalized.data)[VOCAB - 1], 0);
}

static void count_start(void *user) {
    ((shrinking *)user)->starts++;
}

Test(check_jobs, a_row_file_that_shrinks_during_the_check_gives_an_error_and_no_finding) {
    for (size_t jobs = 1; jobs <= 4; jobs++) {
        shrinking plan = {(off_t)(jobs % 2 * 41 * STEP_BYTES + 100), .reads_on = jobs % 2 == 0};
        const dc_check_options options = {.on_event = shrink_midway, .user = &plan};
        dc_result *result = dc_check_in_place(write_trace(false), NULL, &options, jobs, count_start);
        cr_expect(result->verdict == DC_ERROR && result->total_findings == 0 && plan.starts == 1);
        t_expect_in(result->error, "run past the end of the file");
        dc_result_free(result);
    }
}
