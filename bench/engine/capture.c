/* How much writing a trace slows decoding on real weights.
 *
 *     capture FIXTURE MODEL DRAFTER
 *
 * Two whole runs differ by more than the few percent in question, so the cost is taken within one. Every step
 * is reported to two writers, one for each form of trace, and each is timed. The copy of the raw rows that
 * the engine makes for them is timed by making it again. What remains is the time of decoding without
 * capture. All of that is the decoding thread's time; the writers' own threads have a column apart. */
#include <stdlib.h>
#include <string.h>

#include "bench/engine/rig.h"
#include "support/clock.h"
#include "support/files.h"

#define GOAL_PERCENT 3.0

enum { WHOLE, DIFFERENCES, FORMS };

typedef struct meter {
    dc_capture *captures[FORMS];
    double writing[FORMS], copying; /* seconds */
    float *copy;
    size_t copy_capacity;
    uint64_t steps, rows;
} meter;

static double others_seconds(void) {
    return rig_cpu_seconds() - dc_thread_seconds();
}

static void time_copy(meter *self, const dc_step *step) {
    const size_t values = step->raw.count * step->raw.width;
    rig_require(DC_RESERVE(self->copy, self->copy_capacity, values), NULL);
    const double start = dc_thread_seconds();
    memcpy(self->copy, step->penalized.data, values * sizeof *self->copy);
    self->copying += dc_thread_seconds() - start;
    self->rows += step->raw.count;
    self->steps++;
}

static dc_flow write_both(void *user, const dc_event *event, dc_error *error) {
    meter *self = user;
    for (size_t turn = 0; turn < FORMS; turn++) {
        /* They take turns at going first, when the rows are not yet in the processor's cache. */
        const size_t form = (turn + self->steps) % FORMS;
        const double start = dc_thread_seconds();
        if (!dc_engine_record(self->captures[form], event, error))
            return DC_FLOW_ERROR;
        self->writing[form] += dc_thread_seconds() - start;
    }
    if (event->type == DC_EVENT_STEP)
        time_copy(self, &event->step);
    return DC_GO_ON;
}

static void open_writers(meter *self, const char *folder, size_t vocab) {
    dc_error error;
    for (size_t form = 0; form < FORMS; form++) {
        char *path = dc_path_join(folder, form == WHOLE ? "whole.jsonl" : "differences.jsonl");
        rig_require(path != NULL, NULL);
        const dc_capture_options options = {
            .path = path, .vocab = vocab, .dialect = "vllm", .differences = form == DIFFERENCES};
        rig_require(dc_capture_open(&self->captures[form], &options, &error), &error);
        free(path);
    }
}

/* Adds a row to the table, and returns the slowdown in percent with rows stored as differences. */
static double measure(const rig *real, const char *name, const char *settings, dc_table *table) {
    dc_error error;
    dc_workload workload;
    dc_transcript transcript;
    meter costs = {0};
    rig_workload(real, RIG_LIST(settings), &workload);
    char *folder = dc_folder_temporary(&error);
    rig_require(folder != NULL, &error);
    open_writers(&costs, folder, workload.vocab);

    const dc_engine_setup setup = {
        .workload = &workload, .models = &real->models, .listen = write_both, .user = &costs};
    const double start = dc_thread_seconds(), others_start = others_seconds();
    rig_require(dc_engine_run(&setup, &transcript, &error), &error);
    const double decoding =
        dc_thread_seconds() - start - costs.writing[WHOLE] - costs.writing[DIFFERENCES] - 2 * costs.copying;

    double percent[FORMS];
    dc_table_cell(table, "%s", name);
    dc_table_cell(table, "%.0f", (double)costs.rows);
    dc_table_cell(table, "%.1f", 1e3 * decoding / (double)costs.rows);
    for (size_t form = 0; form < FORMS; form++) {
        const double closing = dc_thread_seconds();
        rig_require(dc_capture_close(costs.captures[form], &error), &error);
        percent[form] =
            100 * (costs.writing[form] + costs.copying + dc_thread_seconds() - closing) / decoding;
        dc_table_cell(table, "%.1f%%", percent[form]);
    }
    dc_table_cell(table, "%.1f%%", 100 * (others_seconds() - others_start) / decoding);
    rig_require(dc_folder_remove(folder, &error), &error);
    free(folder);
    free(costs.copy);
    dc_transcript_free(&transcript);
    dc_workload_free(&workload);
    return percent[DIFFERENCES];
}

int main(int argc, char **argv) {
    static const struct {
        const char *name, *settings;
    } cases[] = {{"plain, 1 slot", "{\"drafter\":\"none\",\"slots\":1,\"request_count\":2}"},
                 {"speculative, 1 slot", "{\"slots\":1,\"request_count\":2}"},
                 {"plain, 16 slots", "{\"drafter\":\"none\"}"},
                 {"speculative, 16 slots", "{}"},
                 {"sampled with q, 16 slots", "{\"params\":{\"temperature\":0.7}}"}};
    rig_require(argc == 4, &(dc_error){"usage: capture FIXTURE MODEL DRAFTER"});
    rig real;
    rig_open(&real, argv + 1);
    dc_table table = rig_table(
        RIG_LIST("decoding", "rows", "ms a row", "whole rows", "differences", "both, on other threads"));
    double worst = 0;
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const double percent = measure(&real, cases[i].name, cases[i].settings, &table);
        worst = percent > worst ? percent : worst;
    }
    rig_print(&table);
    printf("With differences, capture costs at most %.1f%%; the goal is under %.0f%%\n", worst, GOAL_PERCENT);
    dc_models_close(&real.models);
    return !(worst < GOAL_PERCENT);
}
