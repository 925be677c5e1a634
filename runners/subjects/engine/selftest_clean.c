/* Honest runs under seeded mixtures of every setting. Each is a fixture's text, so that it can be repeated.
 */
#include <inttypes.h>
#include <stdio.h>

#include "runners/subjects/engine/selftest.h"

/* One sampled run in this many is long, so that the checks over the whole trace have something to go on. */
enum { LONG_RUN_EVERY = 20 };

typedef struct menu {
    bool greedy_too;
    const char *choices[8]; /* members of an object, up to a NULL */
} menu;

static const menu SETTINGS[] = {
    {true, {"\"vocab\":12", "\"vocab\":12", "\"vocab\":97", "\"vocab\":509"}},
    {true,
     {"\"drafter\":\"model\"", "\"drafter\":\"model\"", "\"drafter\":\"lookup\"", "\"drafter\":\"none\""}},
    {true, {"\"k\":1", "\"k\":2", "\"k\":3", "\"k\":6"}},
    {true, {"\"slots\":1", "\"slots\":2", "\"slots\":3"}},
    {true, {"\"preempt\":\"none\"", "\"preempt\":\"recompute\"", "\"preempt\":\"swap\",\"preempt_every\":2"}},
    {true,
     {"\"dtype\":\"f32\"", "\"dtype\":\"f32\"", "\"dtype\":\"f16\"", "\"dtype\":\"bf16\"",
      "\"activations\":\"bf16\""}},
    {false, {"\"evidence\":\"tokens\"", "\"evidence\":\"q\"", "\"evidence\":\"uniforms\""}}};

static const menu PARAMS[] = {
    {true, {"\"repetition_penalty\":1", "\"repetition_penalty\":0.9", "\"repetition_penalty\":1.3"}},
    {true, {"\"frequency_penalty\":0", "\"frequency_penalty\":0.1", "\"frequency_penalty\":-0.05"}},
    {true, {"\"presence_penalty\":0", "\"presence_penalty\":1.5", "\"presence_penalty\":-0.3"}},
    {true,
     {"\"penalty_window\":-1", "\"penalty_window\":-1", "\"penalty_window\":2", "\"penalty_window\":16"}},
    {true, {"\"logit_bias\":{}", "\"logit_bias\":{\"2\":1.7,\"5\":-3}"}},
    {true, {"\"stop_tokens\":[]", "\"stop_tokens\":[]", "\"stop_tokens\":[2,7],\"min_tokens\":9"}},
    {false, {"\"temperature\":0.3", "\"temperature\":0.7", "\"temperature\":1", "\"temperature\":1.5"}},
    {false, {"\"top_k\":0", "\"top_k\":0", "\"top_k\":5"}},
    {false, {"\"top_p\":1", "\"top_p\":1", "\"top_p\":0.8"}},
    {false, {"\"min_p\":0", "\"min_p\":0", "\"min_p\":0.1"}}};

typedef struct text {
    char bytes[1024]; /* well above the longest choice from every menu */
    size_t length;
} text;

static void add_choices(text *to, const menu *menus, size_t count, bool sampled, dc_rng *rng) {
    for (size_t i = 0; i < count; i++) {
        uint32_t choices = 0;
        while (menus[i].choices[choices])
            choices++;
        if (sampled || menus[i].greedy_too)
            to->length += (size_t)snprintf(to->bytes + to->length, sizeof to->bytes - to->length, "%s,",
                                           menus[i].choices[dc_rng_below(rng, choices)]);
    }
}

/* Even runs are greedy and odd ones sampled, and each pair takes the next dialect. */
static char *make_fixture(dc_selftest *selftest, size_t run) {
    const bool sampled = run % 2 == 1, is_long = sampled && run / 2 % LONG_RUN_EVERY == LONG_RUN_EVERY - 1;
    dc_rng rng = {dc_mix(dc_mix(selftest->seed) + run)};
    size_t presets = 1;
    while (dc_dialect_preset_name(presets))
        presets++;
    text settings = {0}, params = {0};
    add_choices(&settings, SETTINGS, DC_COUNT(SETTINGS), sampled, &rng);
    add_choices(&params, PARAMS, DC_COUNT(PARAMS), sampled, &rng);
    return dc_arena_printf(&selftest->arena,
                           "{\"seed\":%" PRIu32
                           ",\"dialect\":\"%s\",\"request_count\":%d,%s\"params\":{%s\"max_tokens\":24}}",
                           dc_rng_below(&rng, UINT32_MAX), dc_dialect_preset_name(run / 2 % presets),
                           is_long ? 80 : 4, settings.bytes, params.bytes);
}

static bool note_alarm(dc_selftest *selftest, const char *fixture, const dc_result *check, dc_error *error) {
    const char *what =
        check->finding_count
            ? dc_arena_printf(&selftest->arena, "%s: %s", dc_check_name(check->findings[0].check),
                              check->findings[0].message)
            : dc_arena_text(&selftest->arena, check->error ? check->error : "no verdict");
    if (!what || !DC_RESERVE(selftest->alarms, selftest->alarm_capacity, selftest->alarm_count + 1))
        return dc_fail_memory(error);
    selftest->alarms[selftest->alarm_count++] = (dc_false_alarm){fixture, what};
    return true;
}

static bool run_clean(dc_selftest *selftest, const char *fixture, dc_error *error) {
    dc_workload workload;
    dc_workload_init(&workload);
    dc_checked_run_result result = {0};
    bool ok = dc_workload_apply_text(&workload, fixture, error) &&
              dc_run_checked_seeded((dc_checked_run){0}, &workload, &result, error);
    if (ok) {
        *(workload.params.temperature > 0 ? &selftest->sampled_runs : &selftest->greedy_runs) += 1;
        selftest->clean_rows += result.check->coverage.rows;
        ok = result.check->verdict == DC_PASS || note_alarm(selftest, fixture, result.check, error);
    }
    dc_checked_run_result_free(&result);
    dc_workload_free(&workload);
    return ok || dc_fail_within(error, "%s", fixture);
}

bool dc_selftest_clean(dc_selftest *selftest, size_t runs, dc_selftest_progress *progress, dc_error *error) {
    for (size_t run = 0; run < runs; run++) {
        if (!progress("clean runs", run, runs))
            return dc_fail(error, "interrupted");
        const char *fixture = make_fixture(selftest, run);
        if (!fixture)
            return dc_fail_memory(error);
        if (!run_clean(selftest, fixture, error))
            return false;
    }
    return true;
}
