#include <string.h>

#include "reports/verdict.h"
#include "support/json.h"

static void add_count(cJSON *parent, const char *key, uint64_t count) {
    dc_json_int(parent, key, (int64_t)count);
}

static void add_causes(cJSON *parent, dc_causes causes) {
    cJSON *names = dc_json_array(parent, "causes");
    for (size_t i = 0; dc_cause_name(i); i++)
        if (causes >> i & 1)
            dc_json_text(names, NULL, dc_cause_name(i));
}

static void add_finding(cJSON *list, const dc_finding *finding) {
    cJSON *json = dc_json_object(list, NULL);
    dc_json_text(json, "check", dc_check_name(finding->check));
    dc_json_text(json, "reason", finding->reason);
    if (finding->request)
        dc_json_text(json, "request", finding->request);
    if (finding->step >= 0)
        dc_json_int(json, "step", finding->step);
    if (finding->row >= 0) {
        dc_json_int(json, "row", finding->row);
        dc_json_int(json, "token", finding->token);
    }
    add_causes(json, finding->causes);
    if (finding->confined_to)
        dc_json_text(json, "confined_to", finding->confined_to);
    if (finding->line)
        add_count(json, "line", finding->line);
    if (finding->check == DC_CHECK_PENALTY) {
        dc_json_float(json, "raw", finding->raw);
    }
    if (finding->check == DC_CHECK_PENALTY || finding->check == DC_CHECK_LOGPROBS) {
        dc_json_float(json, "want", finding->want);
        dc_json_float(json, "got", finding->got);
    }
    dc_json_text(json, "message", finding->message);
}

static void add_findings(cJSON *root, const dc_result *result) {
    cJSON *findings = dc_json_array(root, "findings");
    for (size_t i = 0; i < result->finding_count; i++)
        add_finding(findings, &result->findings[i]);
    add_count(root, "total_findings", result->total_findings);
    cJSON *by_check = dc_json_object(root, "findings_by_check");
    for (dc_check check = 0; check < DC_CHECK_COUNT; check++)
        if (result->findings_by_check[check])
            add_count(by_check, dc_check_name(check), result->findings_by_check[check]);
    cJSON *groups = dc_json_array(root, "groups");
    for (size_t i = 0; i < result->group_count; i++) {
        const dc_group *group = &result->groups[i];
        cJSON *json = dc_json_object(groups, NULL);
        dc_json_text(json, "check", dc_check_name(group->first.check));
        dc_json_text(json, "request", group->first.request);
        add_count(json, "findings", group->count);
        add_causes(json, group->first.causes);
    }
    add_count(root, "total_groups", result->total_groups);
}

static void add_gaps(cJSON *root, const dc_result *result) {
    cJSON *gaps = dc_json_array(root, "gaps");
    for (size_t i = 0; i < result->gap_count; i++) {
        cJSON *json = dc_json_object(gaps, NULL);
        dc_json_text(json, "reason", result->gaps[i].reason);
        add_count(json, "count", result->gaps[i].count);
        dc_json_text(json, "message", result->gaps[i].message);
    }
}

static void add_coverage(cJSON *root, const dc_coverage *coverage) {
    cJSON *json = dc_json_object(root, "coverage");
#define ADD(name) add_count(json, #name, coverage->name)
    ADD(requests);
    ADD(steps);
    ADD(first_token_rows);
    ADD(verify_rows);
    ADD(rows_after_rejection);
    ADD(rows_after_resume);
    ADD(rows_after_recompute);
    ADD(rows_after_swap);
    ADD(rows_without_penalized);
    ADD(rounds);
    ADD(proposed);
    ADD(accepted);
    ADD(rejections);
    ADD(mid_round_rejections);
    ADD(untouched_logits);
    ADD(biased_logits);
    ADD(repeated_logits);
    ADD(counted_logits);
    ADD(banned_logits);
    ADD(half_step_bounds);
    ADD(bounds_hiding_a_count);
    ADD(greedy_picks);
    ADD(sampled_picks);
    ADD(picks_changed);
    ADD(picks_changed_by_rounding);
    ADD(logprobs);
    ADD(kept_sets);
#undef ADD
    dc_json_double(json, "worst_ulps", coverage->worst_ulps);
    cJSON *histogram = dc_json_array(json, "ulp_histogram");
    for (size_t bin = 0; bin < DC_ULP_BINS; bin++)
        add_count(histogram, NULL, coverage->ulp_histogram[bin]);
}

static void add_distribution(cJSON *root, const dc_distribution *distribution) {
    if (!distribution->tokens && !distribution->too_short && !distribution->rounds_to_detect)
        return;
    cJSON *json = dc_json_object(root, "distribution");
    dc_json_double(json, "p_value", distribution->p_value);
    dc_json_bool(json, "too_short", distribution->too_short);
    add_count(json, "tokens", distribution->tokens);
    add_count(json, "drafts", distribution->drafts);
    add_count(json, "uniforms", distribution->uniforms);
    if (distribution->rounds_to_detect)
        add_count(json, "rounds_to_detect", distribution->rounds_to_detect);
}

static void add_texts(cJSON *root, const char *key, const char *const *texts, size_t count) {
    cJSON *list = dc_json_array(root, key);
    for (size_t i = 0; i < count; i++)
        dc_json_text(list, NULL, texts[i]);
}

cJSON *dc_report_verdict_json(const dc_result *result) {
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", dc_verdict_name(result->verdict));
    add_gaps(root, result);
    add_count(root, "rows", result->coverage.rows);
    add_count(root, "undecided", result->coverage.undecided);
    add_count(root, "unchecked", result->coverage.unchecked);
    add_findings(root, result);
    dc_json_text(root, "trace", result->name);
    dc_json_text(root, "dialect", result->dialect_name);
    if (result->error)
        dc_json_text(root, "error", result->error);
    if (result->settings_source)
        dc_json_text(root, "settings_source", result->settings_source);
    if (result->kit_cases) {
        cJSON *kit = dc_json_object(root, "kit");
        add_count(kit, "cases", result->kit_cases);
        dc_json_int(kit, "seed", result->kit_seed);
    }
    add_coverage(root, &result->coverage);
    add_distribution(root, &result->distribution);
    add_texts(root, "warnings", result->warnings, result->warning_count);
    add_texts(root, "passing_presets", result->passing_presets, result->passing_preset_count);
    if (result->passing_division_ulps > 0)
        dc_json_double(root, "passing_division_ulps", result->passing_division_ulps);
    return root;
}
