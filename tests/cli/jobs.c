/* `check --jobs`, on traces long enough for the threads to start. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decodecheck/check.h"
#include "support/rng.h"
#include "tests/harness/harness.h"

enum { VOCAB = 30011, STEPS = 100, STEP_BYTES = 2 * VOCAB * sizeof(float) };

/* With `faulty`, every seventh step has a stray logit, and every eleventh a wrong pick. */
static const char *write_trace(bool faulty) {
    static float raw[VOCAB], penalized[VOCAB];
    const dc_capture_options options = {.path = t_path("run.jsonl"), .vocab = VOCAB, .dialect = "vllm"};
    const dc_params params = dc_default_params();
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

static void shrink_midway(void *user, const dc_event *event) {
    if (event->line == 40)
        cr_assert_eq(truncate(t_path("run.jsonl.rows"), *(const off_t *)user), 0);
}

Test(check_jobs, a_row_file_that_shrinks_during_the_check_gives_an_error_and_no_finding) {
    for (size_t jobs = 1; jobs <= 4; jobs++) {
        off_t size = (off_t)(jobs % 2 * 41 * STEP_BYTES + 100);
        const dc_check_options options = {.on_event = shrink_midway, .user = &size, .jobs = jobs};
        dc_result *result = dc_check_file(write_trace(false), NULL, &options);
        cr_expect(result->verdict == DC_ERROR && result->total_findings == 0);
        t_expect_in(result->error, "run past the end of the file");
        dc_result_free(result);
    }
}

/* A writer that is still at work. The rows behind its last line are not yet what they will be. */
typedef struct late_writer {
    char *rows;
    const char *lines;
    size_t last_line;
} late_writer;

enum {
    EARLY_STEPS = 60,
    LATE_BYTES = (STEPS - EARLY_STEPS) * STEP_BYTES,
    LATE_AT = 64 + EARLY_STEPS * STEP_BYTES
};

static void swap_late_rows(late_writer *writer) {
    char *old = malloc(LATE_BYTES);
    const int fd = open(t_path("run.jsonl.rows"), O_RDWR);
    cr_assert(pread(fd, old, LATE_BYTES, LATE_AT) == LATE_BYTES &&
              pwrite(fd, writer->rows, LATE_BYTES, LATE_AT) == LATE_BYTES && close(fd) == 0);
    free(writer->rows);
    writer->rows = old;
}

static void write_the_rest(void *user, const dc_event *event) {
    late_writer *writer = user;
    if (event->line != writer->last_line)
        return;
    swap_late_rows(writer);
    FILE *out = fopen(t_path("run.jsonl"), "a");
    cr_assert(fputs(writer->lines, out) >= 0 && fclose(out) == 0);
}

Test(check_jobs, rows_are_not_read_before_their_line_is_written) {
    const char *path = write_trace(false), *text = t_read(path);
    late_writer writer = {calloc(LATE_BYTES, 1), text, 2 + EARLY_STEPS};
    for (size_t line = 0; line < writer.last_line; line++)
        writer.lines = strchr(writer.lines, '\n') + 1;
    cr_assert_eq(truncate(path, writer.lines - text), 0);
    swap_late_rows(&writer);
    dc_result *result = dc_check_file(
        path, NULL, &(dc_check_options){.on_event = write_the_rest, .user = &writer, .jobs = 2});
    cr_expect(result->verdict == DC_PASS && result->coverage.rows == STEPS, "%s",
              result->error ? result->error : "");
    dc_result_free(result);
    free(writer.rows);
}
