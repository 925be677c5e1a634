#include "reference/half.h"
#include "reports/compare.h"
#include "reports/stats.h"
#include "support/json.h"

static void add_index(cJSON *object, const char *key, int64_t index) {
    if (index >= 0)
        dc_json_int(object, key, index);
}

static void add_side(cJSON *sides, size_t run, const dc_fork_side *side) {
    cJSON *object = dc_json_object(sides, NULL);
    dc_json_int(object, "run", (int64_t)run);
    dc_json_bool(object, "has_request", side->present);
    if (side->has_token)
        dc_json_int(object, "token", side->token);
    add_index(object, "step", side->step);
    add_index(object, "row", side->row);
    if (side->line)
        dc_json_int(object, "line", (int64_t)side->line);
    if (side->has_rows) {
        dc_json_text(object, "precision", dc_dtype_name(side->precision));
        dc_report_figure_json(object, "top_two_gap", side->top_two_gap);
        dc_json_text(object, "gap_of", side->gap_is_penalized ? "penalized" : "raw");
    }
    if (side->earlier_findings)
        dc_json_int(object, "earlier_findings", (int64_t)side->earlier_findings);
    if (side->finding) {
        cJSON *finding = dc_json_object(object, "finding");
        dc_json_text(finding, "check", dc_check_name(side->finding->check));
        dc_json_text(finding, "message", side->finding->message);
    }
}

static void add_fork(cJSON *forks, const dc_pair *pair, const dc_fork *fork) {
    cJSON *object = dc_json_object(forks, NULL);
    dc_json_text(object, "request", fork->request);
    dc_json_text(object, "class", dc_fork_class_name(fork->kind));
    dc_json_text(object, "reason", fork->reason);
    add_index(object, "position", fork->position);
    if (fork->has_distance) {
        dc_json_double(object, "largest_difference", fork->rows.largest);
        dc_json_int(object, "largest_difference_token", fork->rows.largest_at);
        dc_json_double(object, "shift", fork->rows.shift);
        dc_json_double(object, "distance", fork->rows.distance);
        dc_json_double(object, "threshold", fork->threshold);
    }
    cJSON *sides = dc_json_array(object, "sides");
    for (size_t side = 0; side < 2; side++)
        add_side(sides, pair->runs[side], &fork->sides[side]);
}

void dc_report_forks_json(cJSON *parent, const dc_comparison *comparison) {
    cJSON *forks = dc_json_array(parent, "forks");
    for (size_t i = 0; i < comparison->pair_count; i++)
        for (size_t fork = 0; fork < comparison->pairs[i].fork_count; fork++)
            add_fork(forks, &comparison->pairs[i], &comparison->pairs[i].forks[fork]);
}

/* Every command's verdict for exit code 2 is "error". */
static const char *verdict_name(dc_fork_class verdict) {
    return verdict == DC_INCOMPARABLE ? "error" : dc_fork_class_name(verdict);
}

static void add_pair(cJSON *pairs, const dc_pair *pair) {
    cJSON *object = dc_json_object(pairs, NULL);
    cJSON *runs = dc_json_array(object, "runs");
    for (size_t side = 0; side < 2; side++)
        dc_json_int(runs, NULL, (int64_t)pair->runs[side]);
    dc_json_text(object, "verdict", verdict_name(pair->verdict));
    dc_json_bool(object, "outputs_identical", pair->verdict == DC_IDENTICAL);
    dc_json_bool(object, "rounds_identical", dc_pair_rounds_identical(pair));
    dc_json_int(object, "tokens_matched", (int64_t)pair->tokens_matched);
    dc_json_int(object, "requests_with_other_rounds", (int64_t)pair->rounds_differ);
    cJSON *requests = dc_json_object(object, "requests");
    for (dc_fork_class kind = 0; kind < DC_FORK_CLASS_COUNT; kind++)
        dc_json_int(requests, dc_fork_class_name(kind), (int64_t)pair->requests_by_class[kind]);
}

cJSON *dc_report_comparison_json(const dc_comparison *comparison) {
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", verdict_name(comparison->verdict));
    if (comparison->verdict == DC_INCOMPARABLE)
        dc_json_text(root, "error", DC_INCOMPARABLE_ERROR);
    dc_json_bool(root, "outputs_identical", comparison->verdict == DC_IDENTICAL);
    dc_json_bool(root, "rounds_identical", comparison->rounds_identical);
    cJSON *runs = dc_json_array(root, "runs");
    for (size_t i = 0; i < comparison->run_count; i++) {
        cJSON *run = dc_json_object(runs, NULL);
        dc_json_text(run, "trace", comparison->runs[i].name);
        dc_report_tally_json(run, &comparison->runs[i].tally);
    }
    cJSON *pairs = dc_json_array(root, "pairs");
    for (size_t i = 0; i < comparison->pair_count; i++)
        add_pair(pairs, &comparison->pairs[i]);
    dc_report_forks_json(root, comparison);
    return root;
}
