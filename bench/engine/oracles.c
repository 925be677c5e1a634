/* Three oracles on the same clean and faulty greedy runs, with f32 and with bf16 activations.
 *
 *     oracles FIXTURE MODEL DRAFTER [f32|bf16] */
#include <string.h>

#include "bench/engine/rivals.h"

enum { OURS, RESCORING, TEXT, ORACLES, REQUESTS = 8, MOST_BASELINES = 8 };

static const char SIZE[] = "{\"request_count\":8,\"params\":{\"max_tokens\":24}}";
static const struct {
    const char *name, *settings;
} CLEAN[] = {{"clean", "{}"},
             {"clean, k = 1", "{\"k\":1}"},
             {"clean, lookup", "{\"drafter\":\"lookup\"}"},
             {"clean, swap", "{\"preempt\":\"swap\"}"},
             {"clean, recompute", "{\"preempt\":\"recompute\"}"},
             {"clean, window", "{\"params\":{\"penalty_window\":16}}"}};

/* Plain decoding of the requests, which serves all runs with the same `params`. */
typedef struct baseline {
    char *params;
    dc_transcript transcript;
    double seconds;
} baseline;

typedef struct comparison {
    const rig *real;
    const char *activations; /* a layer */
    baseline baselines[MOST_BASELINES];
    size_t baseline_count;
    size_t clean_runs, faulty_runs;
    size_t caught[ORACLES], false_runs[ORACLES], false_requests[ORACLES];
    double seconds[ORACLES], decoding_seconds;
    dc_table runs;
} comparison;

static const baseline *baseline_for(comparison *self, const char *settings, dc_workload *workload) {
    cJSON *layer = cJSON_Parse(settings), *none = cJSON_CreateObject();
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(layer, "params");
    char *params = cJSON_PrintUnformatted(member ? member : none);
    cJSON_Delete(layer);
    cJSON_Delete(none);
    rig_require(params && self->baseline_count < MOST_BASELINES, NULL);
    for (size_t i = 0; i < self->baseline_count; i++)
        if (strcmp(params, self->baselines[i].params) == 0) {
            cJSON_free(params);
            return &self->baselines[i];
        }
    baseline *made = &self->baselines[self->baseline_count++];
    dc_workload plain = *workload;
    plain.drafter = DC_DRAFTER_NONE;
    plain.preempt = DC_PREEMPT_NONE;
    plain.slots = REQUESTS;
    plain.capture = false;
    dc_error error;
    const dc_engine_setup setup = {.workload = &plain, .models = &self->real->models};
    const double start = rig_cpu_seconds();
    rig_require(dc_engine_run(&setup, &made->transcript, &error), &error);
    made->seconds = rig_cpu_seconds() - start;
    made->params = params;
    return made;
}

typedef struct timed_checker {
    dc_checker *checker;
    double seconds;
} timed_checker;

static dc_flow check_event(void *user, const dc_event *event, dc_error *error) {
    timed_checker *timed = user;
    const double start = rig_cpu_seconds();
    const bool ok = dc_checker_event(timed->checker, event, error);
    timed->seconds += rig_cpu_seconds() - start;
    return ok ? DC_GO_ON : DC_FLOW_ERROR;
}

static size_t requests_with_findings(const dc_result *result) {
    size_t count = 0;
    for (size_t i = 0; i < result->group_count; i++) {
        size_t earlier = 0;
        while (strcmp(result->groups[earlier].first.request, result->groups[i].first.request) != 0)
            earlier++;
        count += earlier == i;
    }
    return count;
}

/* Decodes with our oracle listening, and returns how many requests that refuses. */
static size_t decode(comparison *self, const dc_workload *workload, const dc_fault *fault,
                     dc_transcript *run) {
    dc_error error;
    timed_checker timed = {.checker = dc_checker_new(workload->vocab, &workload->dialect, NULL, &error)};
    rig_require(timed.checker != NULL, &error);
    const dc_engine_setup setup = {.workload = workload,
                                   .models = &self->real->models,
                                   .replaced = fault ? &fault->phases : NULL,
                                   .listen = check_event,
                                   .user = &timed};
    const double start = rig_cpu_seconds();
    rig_require(dc_engine_run(&setup, run, &error), &error);
    self->decoding_seconds += rig_cpu_seconds() - start - timed.seconds;
    self->seconds[OURS] += timed.seconds;
    dc_result *result = dc_checker_end(timed.checker);
    rig_require(result->verdict != DC_ERROR, &(dc_error){"the checker reached no verdict"});
    const size_t refused = requests_with_findings(result);
    dc_result_free(result);
    return refused;
}

static void judge(comparison *self, const char *name, const char *settings, const dc_fault *fault) {
    dc_workload workload;
    dc_transcript run;
    size_t refused[ORACLES];
    rig_workload(self->real, RIG_LIST(settings, SIZE, self->activations), &workload);
    /* All requests share one batch, which is fastest, unless the fault needs a slot to be used again. */
    workload.slots = strcmp(name, "other-request") == 0 ? REQUESTS / 2 : REQUESTS;
    refused[OURS] = decode(self, &workload, fault, &run);

    const double start = rig_cpu_seconds();
    refused[RESCORING] = refused_by_rescoring(&self->real->models, &workload, &run);
    self->seconds[RESCORING] += rig_cpu_seconds() - start;

    const baseline *plain = baseline_for(self, settings, &workload);
    refused[TEXT] = refused_by_text(&plain->transcript, &run);
    self->seconds[TEXT] += plain->seconds;

    *(fault ? &self->faulty_runs : &self->clean_runs) += 1;
    dc_table_cell(&self->runs, "%s", name);
    for (size_t oracle = 0; oracle < ORACLES; oracle++) {
        (fault ? self->caught : self->false_runs)[oracle] += refused[oracle] > 0;
        self->false_requests[oracle] += fault ? 0 : refused[oracle];
        dc_table_cell(&self->runs, "%zu", refused[oracle]);
    }
    fprintf(stderr, "%s: %zu, %zu, %zu\n", name, refused[OURS], refused[RESCORING], refused[TEXT]);
    dc_transcript_free(&run);
    dc_workload_free(&workload);
}

static void print_totals(const comparison *self) {
    static const char *const names[ORACLES] = {"decodecheck", "rescoring", "text match"};
    const double runs = (double)(self->clean_runs + self->faulty_runs);
    dc_table table = rig_table(
        RIG_LIST("oracle", "faults caught", "clean runs refused", "clean requests refused", "seconds a run"));
    for (size_t oracle = 0; oracle < ORACLES; oracle++) {
        dc_table_cell(&table, "%s", names[oracle]);
        dc_table_cell(&table, "%zu of %zu", self->caught[oracle], self->faulty_runs);
        dc_table_cell(&table, "%zu of %zu", self->false_runs[oracle], self->clean_runs);
        dc_table_cell(&table, "%zu of %zu", self->false_requests[oracle], self->clean_runs * REQUESTS);
        dc_table_cell(&table, "%.3f", self->seconds[oracle] / runs);
    }
    rig_print(&table);
    printf("The decoding itself took %.1f seconds a run.\n\n", self->decoding_seconds / runs);
}

/* The rivals judge greedy chains under the three penalties, on the fixture's own model and prompts. */
static bool suits_rivals(const dc_fault *fault) {
    static const char *const keys[] = {"temperature", "branches", "presence_window", "vocab", "requests"};
    for (size_t i = 0; fault->settings && i < DC_COUNT(keys); i++)
        if (strstr(fault->settings, keys[i]))
            return false;
    return true;
}

static void hold_contest(const rig *real, const char *dtype) {
    char layer[64];
    snprintf(layer, sizeof layer, "{\"activations\":\"%s\"}", dtype);
    comparison self = {.real = real,
                       .activations = layer,
                       .runs = rig_table(RIG_LIST("run", "decodecheck", "rescoring", "text match"))};
    for (size_t i = 0; i < DC_COUNT(CLEAN); i++)
        judge(&self, CLEAN[i].name, CLEAN[i].settings, NULL);
    for (size_t i = 0; dc_fault_at(i); i++) {
        const dc_fault *fault = dc_fault_at(i);
        if (suits_rivals(fault))
            judge(&self, fault->name, fault->settings ? fault->settings : "{}", fault);
    }
    printf("With %s activations: requests refused, of %d\n\n", dtype, REQUESTS);
    rig_print(&self.runs);
    print_totals(&self);
    for (size_t i = 0; i < self.baseline_count; i++) {
        cJSON_free(self.baselines[i].params);
        dc_transcript_free(&self.baselines[i].transcript);
    }
}

int main(int argc, char **argv) {
    rig_require(argc == 4 || argc == 5, &(dc_error){"usage: oracles FIXTURE MODEL DRAFTER [f32|bf16]"});
    rig real;
    rig_open(&real, argv + 1);
    hold_contest(&real, argc == 5 ? argv[4] : "f32");
    if (argc == 4)
        hold_contest(&real, "bf16");
    dc_models_close(&real.models);
    return 0;
}
