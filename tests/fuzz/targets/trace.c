#include <string.h>

#include "decodecheck/check.h"
#include "tests/fuzz/targets/fuzz.h"

typedef struct reading {
    size_t events;
    dc_read end;
    dc_error error;
} reading;

static void take_warning(void *user, const char *message) {
    (void)user;
    REQUIRE(strncmp(message, "<stdin>:", 8) == 0);
}

static void require_sound_rows(const dc_rows *rows, size_t vocab) {
    if (!rows->count)
        return;
    REQUIRE(rows->width >= vocab && (uintptr_t)rows->data % 64 == 0);
    const volatile char *bytes = rows->data;
    (void)bytes[rows->count * rows->width * (rows->dtype == DC_F32 ? 4 : 2) - 1];
}

static void require_sound_step(const dc_step *step, size_t vocab) {
    REQUIRE(step->tokens.count > 0 && step->u_accept_count <= step->drafts.count);
    REQUIRE(step->uncaptured ||
            (step->tokens.count <= step->raw.count && step->raw.count <= step->drafts.count + 1));
    REQUIRE(step->penalized.count <= step->raw.count);
    require_sound_rows(&step->raw, vocab);
    require_sound_rows(&step->penalized, vocab);
    require_sound_rows(&step->q, vocab);
}

static reading read_all(dc_trace *trace) {
    reading result = {0};
    dc_event event;
    for (; (result.end = dc_trace_next(trace, &event, &result.error)) == DC_READ_EVENT; result.events++)
        if (event.type == DC_EVENT_STEP)
            require_sound_step(&event.step, dc_trace_header_of(trace)->vocab);
    REQUIRE(result.end == DC_READ_END || strncmp(result.error.message, "<stdin>:", 8) == 0);
    return result;
}

/* Whatever the reader lets through must be safe to judge, and a trace that ends in an error cannot pass. */
static void judge(dc_trace *trace, dc_read end) {
    enum { QUICK_VOCAB = 4096 };
    if (dc_trace_header_of(trace)->vocab > QUICK_VOCAB)
        return;
    REQUIRE(dc_trace_rewind(trace, NULL));
    dc_result *result = dc_check_trace(trace, NULL);
    REQUIRE(result && (end == DC_READ_END || result->verdict != DC_PASS));
    dc_result_free(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    REQUIRE(dup2(file_holding(data, size), STDIN_FILENO) == STDIN_FILENO);
    const dc_trace_options options = {.warn = take_warning, .optional_rows = size % 2};
    dc_error error = {""};
    dc_trace *trace = dc_trace_open("-", &options, &error);
    if (!trace) {
        REQUIRE(strncmp(error.message, "<stdin>:", 8) == 0);
        return 0;
    }
    const reading first = read_all(trace);
    REQUIRE(dc_trace_rewind(trace, &error));
    const reading second = read_all(trace);
    REQUIRE(first.events == second.events && strcmp(first.error.message, second.error.message) == 0);
    judge(trace, first.end);
    dc_trace_close(trace);
    return 0;
}
