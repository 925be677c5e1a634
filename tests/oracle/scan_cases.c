#include "tests/oracle/scan_cases.h"

#include <float.h>
#include <math.h>

#include "oracle/evidence/proof.h"
#include "support/fail.h"
#include "support/rng.h"

enum { MOST = 40000, TOUCHED = 61 };

static float any_logit(dc_rng *rng, dc_dtype dtype) {
    static const float EDGES[] = {0,        -0.0f,  INFINITY, -INFINITY, NAN,   -NAN, FLT_MAX,
                                  -FLT_MAX, 1e-40f, -6e-8f,   6e-8f,     65504, 1,    -1};
    const uint32_t kind = dc_rng_below(rng, 8);
    return dc_round_to(dtype, kind == 0   ? EDGES[dc_rng_below(rng, DC_COUNT(EDGES))]
                              : kind == 1 ? dc_float_of((uint32_t)dc_rng_next(rng))
                                          : 20 * dc_rng_float(rng) - 10);
}

static void store(char *row, dc_dtype dtype, size_t id, float value) {
    const uint16_t half = dtype == DC_F32 ? 0 : dc_half_from_float(dtype, value);
    memcpy(row + id * dc_dtype_size(dtype), dtype == DC_F32 ? (void *)&value : (void *)&half,
           dc_dtype_size(dtype));
}

static float read_plainly(const dc_scan_job *job, bool raw, size_t id) {
    if (job->banned && job->banned[id])
        return -INFINITY;
    return raw ? dc_row_value(job->raw, job->raw_dtype, id) : dc_row_value(job->penalized, job->dtype, id);
}

static dc_scan_counts count_plainly(const dc_scan_job *job, float bar, size_t *above) {
    const float raw_pick = read_plainly(job, true, job->pick), pick = read_plainly(job, false, job->pick);
    dc_scan_counts counts = {0};
    for (size_t id = 0; id < job->vocab; id++) {
        const float raw = read_plainly(job, true, id), got = read_plainly(job, false, id);
        counts.differing += dc_bits_of(raw) != dc_bits_of(got);
        counts.raw_rivals +=
            raw > raw_pick || (job->earlier_ties && id < job->pick && raw == raw_pick && raw > -INFINITY);
        counts.penalized_rivals += got >= pick && got > -INFINITY;
        *above += dc_row_value(job->raw, job->raw_dtype, id) > bar;
    }
    return counts;
}

/* A row with few rivals, which a maximum must find, has a pick near `top` and nearly all else below it. */
static float scarce_logit(dc_rng *rng, const dc_scan_job *job, size_t id, float top) {
    const bool near = id == job->pick || dc_rng_below(rng, (uint32_t)job->vocab) < 2;
    const float step = (float)dc_ulp(job->raw_dtype, top) * ((float)dc_rng_below(rng, 3) - 1);
    return dc_round_to(job->raw_dtype, near ? top + step : top - 2 - 9 * dc_rng_float(rng));
}

static void fill_rows(dc_rng *rng, dc_scan_job *job, int32_t *ids, uint8_t *banned) {
    const bool scarce = dc_rng_below(rng, 2);
    const float top = (float[]){7, 0, -5}[dc_rng_below(rng, 3)];
    const uint32_t banned_in_8 = dc_rng_below(rng, 2) ? dc_rng_below(rng, 9) : 0,
                   spacing = 1 + dc_rng_below(rng, 300);
    for (size_t id = 0; id < job->vocab; id++) {
        const float value = scarce ? scarce_logit(rng, job, id, top) : any_logit(rng, job->raw_dtype);
        store((char *)job->raw, job->raw_dtype, id, value);
        store((char *)job->penalized, job->dtype, id,
              dc_rng_below(rng, 9) ? value
              : scarce             ? scarce_logit(rng, job, id, top)
                                   : any_logit(rng, job->dtype));
        if (dc_rng_below(rng, id < job->vocab / 3 ? 2 : spacing) == 0 || id == job->vocab - 1)
            ids[job->id_count++] = (int32_t)id;
        banned[id] = dc_rng_below(rng, 8) < banned_in_8;
        job->banned_count += banned[id];
    }
    job->banned = job->banned_count ? banned : NULL;
}

size_t t_scan_disagreements(size_t width, dc_dtype dtype) {
    static char memory[2][4 * MOST + 8];
    static int32_t ids[MOST];
    static uint8_t banned[MOST];
    static float gathered[2][MOST];
    const dc_kernels *kernels = dc_kernels_at(width);
    dc_crew *crew = dc_crew_new(3);
    dc_rng rng = {dtype};
    size_t wrong = 0;
    for (size_t trial = 0; trial < 400; trial++) {
        dc_scan_job job = {memory[0] + trial % 3,
                           memory[1] + trial % 5,
                           dtype,
                           dc_rng_below(&rng, 3) ? dtype : DC_F32,
                           .vocab = trial % 11 ? 1 + 3 * trial : MOST - trial,
                           .earlier_ties = trial % 16 < 9,
                           .ids = ids,
                           .raw_at_ids = gathered[0],
                           .penalized_at_ids = gathered[1],
                           .crew = trial % 2 ? crew : NULL};
        job.pick = dc_rng_below(&rng, (uint32_t)job.vocab);
        fill_rows(&rng, &job, ids, banned);
        const float bar = any_logit(&rng, DC_F32);
        size_t above = 0;
        const dc_scan_counts got = dc_scan(kernels, &job), want = count_plainly(&job, bar, &above);
        wrong += memcmp(&got, &want, sizeof got) != 0 ||
                 dc_count_above(kernels, job.raw, dtype, job.vocab, bar) != above;
        for (size_t i = 0; i < job.id_count; i++)
            wrong += dc_bits_of(gathered[0][i]) != dc_bits_of(read_plainly(&job, true, (size_t)ids[i])) ||
                     dc_bits_of(gathered[1][i]) != dc_bits_of(read_plainly(&job, false, (size_t)ids[i]));
    }
    dc_crew_free(crew);
    return wrong;
}

size_t t_widen_disagreements(size_t width, dc_dtype dtype) {
    enum { COUNT = 65536 + 3 };
    static uint16_t halves[2 * COUNT];
    static float wide[COUNT];
    for (size_t i = 0; i < DC_COUNT(halves); i++)
        halves[i] = (uint16_t)(i + 7);
    dc_widen(dc_kernels_at(width), halves, dtype, COUNT, wide);
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT; i++)
        wrong += dc_bits_of(wide[i]) != dc_bits_of(dc_row_value(halves, dtype, i));
    return wrong;
}

static bool any_history(dc_rng *rng, const dc_dialect *dialect, dc_history *history) {
    int32_t tokens[2 * TOUCHED];
    for (size_t i = 0; i < DC_COUNT(tokens); i++)
        tokens[i] = (int32_t)dc_rng_below(rng, TOUCHED);
    dc_params params = dc_default_params();
    params.logit_bias = &(dc_bias){5, 1.5};
    params.logit_bias_count = dc_rng_below(rng, 2);
    params.presence_window = dc_rng_below(rng, 2) ? 20 : DC_SHARED_WINDOW;
    params.frequency_window = dc_rng_below(rng, 2) ? 40 : DC_SHARED_WINDOW;
    dc_span spans[DC_PENALTIES];
    dc_history_spans(dialect, &params, TOUCHED, DC_COUNT(tokens), spans);
    return dc_history_open(history, TOUCHED, (dc_ids){tokens, DC_COUNT(tokens)}, &params) &&
           dc_history_count(history, spans);
}

static bool proofs_differ(dc_proof a, dc_proof b) {
    return a.differing != b.differing || a.proven != b.proven || a.counted != b.counted ||
           a.repeated != b.repeated || a.worst_ulps != b.worst_ulps ||
           memcmp(a.beyond, b.beyond, sizeof a.beyond) != 0;
}

static size_t compare_proofs(size_t width, dc_rng *rng, const dc_rule *rule, dc_form form,
                             const dc_history *history) {
    float raw[2 * TOUCHED] = {0}, got[2 * TOUCHED] = {0};
    int32_t proven[2 * TOUCHED];
    bool ordinary[TOUCHED] = {0};
    for (size_t i = 0; i < history->touched; i++) {
        const dc_token token = dc_history_entry(history, i);
        raw[i] = any_logit(rng, rule->dtype);
        const float want = dc_round_to(rule->dtype, dc_penalize(rule, form, &token, raw[i]).value);
        const bool right = dc_rng_below(rng, 4);
        got[i] = right ? want
                       : dc_round_to(rule->dtype,
                                     dc_rng_below(rng, 2)
                                         ? -want
                                         : dc_float_of(dc_bits_of(want) + (rule->dtype ? 1 << 16 : 1)));
        ordinary[i] = right && fabsf(want) > 1e-3f && fabsf(want) < 1e3f && !token.biased &&
                      (form.grouping <= DC_SEQUENTIAL || token.count <= 1) &&
                      !(rule->dialect->half_steps && rule->dtype != DC_F32);
    }
    const dc_proof proof = dc_prove(&(dc_proof_job){rule, history, raw, got, proven, width}, form);
    dc_proof want = {0};
    size_t wrong = 0;
    for (size_t i = 0; i < history->touched; i++) {
        const dc_token token = dc_history_entry(history, i);
        const dc_match match = dc_match_logit(rule, &token, raw[i], got[i]);
        wrong += proven[i] ? !match.ok || match.ulps != 0 : ordinary[i];
        want.differing += dc_bits_of(raw[i]) != dc_bits_of(got[i]);
        want.proven += proven[i] != 0;
        want.counted += proven[i] && dc_is_counted(rule, &token);
        want.repeated += proven[i] && !dc_is_counted(rule, &token) && token.seen;
    }
    return wrong + proofs_differ(proof, want);
}

size_t t_proof_disagreements(size_t width, dc_dtype dtype) {
    dc_rng rng = {dtype};
    size_t wrong = 0;
    for (size_t trial = 0; trial < 1400; trial++) {
        const dc_dialect *dialect = dc_dialect_preset(dc_dialect_preset_name(trial % 7));
        const dc_rule rule = {dialect, trial % 5 ? 0.5 + dc_rng_double(&rng) : 1,
                              trial % 4 ? dc_rng_double(&rng) - 0.5 : 0,
                              trial % 3 ? dc_rng_double(&rng) - 0.5 : 0, dtype};
        dc_form forms[DC_MAX_FORMS];
        const uint32_t form_count = (uint32_t)dc_forms(dialect, forms);
        const dc_form form = forms[dc_rng_below(&rng, form_count)];
        dc_history history;
        wrong +=
            any_history(&rng, dialect, &history) ? compare_proofs(width, &rng, &rule, form, &history) : 1;
        dc_history_free(&history);
    }
    return wrong;
}

static dc_dialect any_dialect(dc_rng *rng) {
    dc_dialect dialect = *dc_dialect_preset(dc_dialect_preset_name(dc_rng_below(rng, 11)));
    dialect.division_ulps = (double[]){0, 2, 2.5, 0.3}[dc_rng_below(rng, 4)];
    dialect.ulps = (double[]){2, 2, 0, 9.1}[dc_rng_below(rng, 4)];
    dialect.flush_to_zero = dc_rng_below(rng, 2);
    return dialect;
}

/* `within` counts the logits that are inexact but right, and `left` those of them that are not proven. */
static size_t compare_near_proofs(size_t width, dc_rng *rng, const dc_rule *rule, const dc_history *history,
                                  size_t *within, size_t *left) {
    float raw[2 * TOUCHED] = {0}, got[2 * TOUCHED] = {0};
    int32_t proven[2 * TOUCHED];
    dc_form forms[DC_MAX_FORMS];
    const uint32_t form_count = (uint32_t)dc_forms(rule->dialect, forms);
    for (size_t i = 0; i < history->touched; i++) {
        const dc_token token = dc_history_entry(history, i);
        raw[i] = any_logit(rng, DC_F32);
        const dc_expected want = dc_penalize(rule, forms[dc_rng_below(rng, form_count)], &token, raw[i]);
        got[i] = dc_round_to(rule->dtype, (float)(want.value + want.ulp * ((int)dc_rng_below(rng, 41) - 20) /
                                                                   (dc_rng_below(rng, 4) ? 4 : 2)));
    }
    const dc_proof_job job = {rule, history, raw, got, proven, width};
    dc_proof proof = dc_prove(&job, forms[0]), want = {.differing = proof.differing};
    dc_prove_near(&job, &proof);
    size_t wrong = 0;
    for (size_t i = 0; i < history->touched; i++) {
        const dc_token token = dc_history_entry(history, i);
        const dc_match match = dc_match_logit(rule, &token, raw[i], got[i]);
        const bool inexact = match.ok && match.ulps > 0 && rule->dialect->grouping < 1u << DC_RUNNING_SUM;
        *within += inexact;
        *left += inexact && !proven[i];
        if (!proven[i])
            continue;
        wrong += !match.ok;
        want.proven++;
        want.counted += dc_is_counted(rule, &token);
        want.repeated += !dc_is_counted(rule, &token) && token.seen;
        want.worst_ulps = fmax(want.worst_ulps, match.ulps);
        for (size_t bin = 0; bin < DC_COUNT(want.beyond); bin++)
            want.beyond[bin] += dc_is_counted(rule, &token) && match.ulps > (double[]){0, 0.5, 1, 2, 4}[bin];
    }
    return wrong + proofs_differ(proof, want);
}

size_t t_near_proof_disagreements(size_t width, dc_dtype dtype) {
    dc_rng rng = {dtype};
    size_t wrong = 0, within = 0, left = 0;
    for (size_t trial = 0; trial < (dtype == DC_F32 ? 3000 : 100); trial++) {
        const dc_dialect dialect = any_dialect(&rng);
        const dc_rule rule = {&dialect, trial % 5 ? 0.5 + dc_rng_double(&rng) : 1,
                              trial % 4   ? 4 * dc_rng_double(&rng) - 2
                              : trial % 8 ? 1e-39
                                          : 0,
                              trial % 3 ? 4 * dc_rng_double(&rng) - 2 : 0, dtype};
        dc_history history;
        wrong += any_history(&rng, &dialect, &history)
                     ? compare_near_proofs(width, &rng, &rule, &history, &within, &left)
                     : 1;
        dc_history_free(&history);
    }
    return wrong + (dtype == DC_F32 && !(within > 10000 && left < within / 2));
}
