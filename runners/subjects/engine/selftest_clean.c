/* Honest runs under seeded mixtures of every setting. Each is a fixture's text, so that it can be repeated.
 */
#include <inttypes.h>
#include <stdio.h>

#include "runners/subjects/engine/selftest.h"

/* One sampled run in this many is long, so that the checks over the whole trace have something to go on. */
enum { LONG_RUN_EVERY = 20 };

typedef struct menu {
    bool greedy_too;
    const char *choices[9]; /* members of an object, up to a NULL */
} menu;

static const menu SETTINGS[] = {
    {true, {"\"vocab\":12", "\"vocab\":12", "\"vocab\":97", "\"vocab\":509"}},
    {true,
     {"\"drafter\":\"model\"", "\"verify\":\"block\"", "\"verify\":\"block\"", "\"branches\":2",
      "\"branches\":3", "\"drafter\":\"lookup\"", "\"drafter\":\"lookup\",\"verify\":\"block\"",
      "\"drafter\":\"none\""}},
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

/* A run takes each of these only now and then, or little would be left for the later stages to act on. */
enum { RARE_ONE_IN = 4 };
static const menu RARE_PARAMS[] = {
    {true,
     {"\"repetition_window\":5", "\"frequency_window\":3,\"presence_window\":9",
      "\"repetition_window\":0,\"frequency_window\":-1,\"presence_window\":2"}},
    {true,
     {"\"dry_multiplier\":0.8", "\"dry_multiplier\":0.8,\"dry_breakers\":[[2],[5,7],[5],[0,1,3]]",
      "\"dry_multiplier\":2,\"dry_base\":1.1,\"dry_allowed_length\":1,\"dry_window\":10,\"dry_breakers\":[[0]"
      ",[1],[4]]",
      "\"dry_multiplier\":0.3,\"dry_allowed_length\":0,\"dry_window\":6"}},
    {true, {"\"no_repeat_ngram_size\":3", "\"no_repeat_ngram_size\":4"}},
    {true, {"\"bad_words\":[[4],[2,2],[0,1],[1,3],[5,0],[6,8],[3,2,1]]"}},
    {true, {"\"typical_p\":0.3", "\"typical_p\":0.9"}},
    {true,
     {"\"xtc_probability\":1", "\"xtc_probability\":0.5", "\"xtc_probability\":0.3,\"xtc_threshold\":0.02"}},
    {true, {"\"min_keep\":3", "\"min_keep\":7"}},
    {true,
     {"\"sampler_order\":[\"xtc\",\"typical_p\",\"top_n_sigma\",\"eta_cutoff\",\"min_p\",\"top_p\",\"epsilon_"
      "cutoff\",\"top_k\",\"temperature\"]",
      "\"sampler_order\":[\"top_k\",\"top_n_sigma\",\"xtc\",\"temperature\",\"epsilon_cutoff\",\"top_p\","
      "\"typical_p\",\"eta_cutoff\",\"min_p\"]"}},
    {false, {"\"epsilon_cutoff\":0.003", "\"epsilon_cutoff\":0.05"}},
    {false, {"\"eta_cutoff\":0.01", "\"eta_cutoff\":0.2"}},
    {false, {"\"top_n_sigma\":0.7", "\"top_n_sigma\":2"}},
    {false, {"\"dynatemp_range\":0.5", "\"dynatemp_range\":0.8,\"dynatemp_exponent\":2"}}};

typedef struct text {
    char bytes[2048]; /* well above the longest choice from every menu */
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
    for (size_t i = 0; i < DC_COUNT(RARE_PARAMS); i++) {
        const bool taken = dc_rng_below(&rng, RARE_ONE_IN) == 0;
        add_choices(&params, &RARE_PARAMS[i], taken, sampled, &rng);
    }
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
        for (size_t i = 0; i < DC_FEATURE_COUNT; i++)
            selftest->runs_reaching[i] += result.transcript.reached >> i & 1;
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
