#include "runners/tools/ab/report.h"

#include <math.h>

#include "reports/compare.h"
#include "reports/stats.h"
#include "support/json.h"

static void put_verdict(dc_page *page, const dc_ab_result *result) {
    switch (result->verdict) {
    case DC_AB_OUTPUTS_DIFFER:
        dc_page_heading(page, "No winner: the outputs differ (%s), so the speeds are not of the same work",
                        dc_fork_class_name(result->difference.verdict));
        break;
    case DC_AB_INSIDE_SPREAD:
        dc_page_heading(page, "No winner: the difference of %+.1f%% is inside the spread",
                        100 * (result->ratio - 1));
        break;
    default:
        dc_page_heading(page, "%s is faster, by %.1f%%: the difference is outside the spread",
                        dc_ab_arm_name(result->verdict == DC_AB_B_FASTER),
                        100 * (fmax(result->ratio, 1 / result->ratio) - 1));
    }
}

static void put_speeds(dc_page *page, const dc_ab_result *result) {
    dc_table table = DC_TABLE("arm", "median tokens/s", "lowest", "highest", "runs", "command");
    for (size_t arm = 0; arm < 2; arm++) {
        const dc_spread speed = result->arms[arm].speed;
        dc_table_cell(&table, "%s", dc_ab_arm_name(arm));
        dc_table_cell(&table, "%s", dc_significant(speed.median, 4).text);
        dc_table_cell(&table, "%s", dc_significant(speed.low, 4).text);
        dc_table_cell(&table, "%s", dc_significant(speed.high, 4).text);
        dc_table_cell(&table, "%zu", result->run_count / 2);
        dc_table_cell(&table, "%s", result->options.commands[arm]);
    }
    dc_page_table(page, &table);
}

/* Completes a row whose first cell is there. */
static void add_both(dc_table *table, double a, double b) {
    const double change = dc_share(b - a, a);
    dc_table_cell(table, "%s", dc_fixed(a, 3).text);
    dc_table_cell(table, "%s", dc_fixed(b, 3).text);
    dc_table_cell(table, "%s%s", change >= 0 ? "+" : "", dc_percent(change).text);
}

static void add_timings(dc_table *table, const char *per, const dc_timings *a, const dc_timings *b) {
    for (size_t i = 0; i < a->by_name.count + b->by_name.count; i++) {
        const bool of_a = i < a->by_name.count;
        const char *name = of_a ? a->by_name.entries[i].key : b->by_name.entries[i - a->by_name.count].key;
        if (!of_a && dc_map_find(&a->by_name, name))
            continue;
        dc_table_cell(table, "%s, ms per %s", name, per);
        add_both(table, dc_timings_mean(a, name), dc_timings_mean(b, name));
    }
}

static void put_rounds(dc_page *page, const dc_ab_result *result) {
    const dc_tally *a = &result->arms[0].stats.total, *b = &result->arms[1].stats.total;
    dc_table table = DC_TABLE("mean", "A", "B", "change");
    add_timings(&table, "round", &a->round_ms, &b->round_ms);
    add_timings(&table, "plain step", &a->plain_ms, &b->plain_ms);
    dc_table_cell(&table, "acceptance_rate");
    add_both(&table, dc_tally_acceptance_rate(a), dc_tally_acceptance_rate(b));
    dc_table_cell(&table, "emitted_per_verify");
    add_both(&table, dc_tally_emitted_per_verify(a), dc_tally_emitted_per_verify(b));
    dc_page_table(page, &table);
}

void dc_report_ab(dc_page *page, const dc_ab_result *result) {
    const dc_ab_options *options = &result->options;
    put_verdict(page, result);
    put_speeds(page, result);
    put_rounds(page, result);
    dc_page_paragraph(
        page, "%zu ABBA blocks after %zu discarded warm-up%s of each arm, with cool-downs of %g s; %s.",
        options->blocks, options->warmups, dc_plural(options->warmups), options->cooldown,
        options->trace_clock ? "timed by the steps' ms" : "wall clock, start-up included");
    if (!result->differing_run) {
        dc_page_paragraph(page, "The outputs are identical in all %zu runs, %s.", result->run_count,
                          result->rounds_identical ? "and so are the rounds" : "but the rounds are not");
        return;
    }
    if (result->runs[result->differing_run].arm == 0)
        dc_page_paragraph(page,
                          "Command A does not repeat its own output. Below, A is its first measured run "
                          "and B a later one.");
    else if (result->differing_run > 1)
        dc_page_paragraph(page, "Command B does not repeat its own output: its first run matched A's.");
    dc_report_forks(page, &result->difference.pairs[0]);
}

static void add_arm(cJSON *arms, const dc_ab_result *result, size_t index) {
    const dc_ab_arm *arm = &result->arms[index];
    cJSON *object = dc_json_object(arms, NULL);
    dc_json_text(object, "arm", dc_ab_arm_name(index));
    dc_json_text(object, "command", result->options.commands[index]);
    cJSON *speed = dc_json_object(object, "tokens_per_second");
    dc_json_double(speed, "median", arm->speed.median);
    dc_json_double(speed, "min", arm->speed.low);
    dc_json_double(speed, "max", arm->speed.high);
    dc_report_timings_json(object, "ms_per_round", &arm->stats.total.round_ms);
    dc_report_timings_json(object, "ms_per_plain_step", &arm->stats.total.plain_ms);
    dc_report_figure_json(object, "acceptance_rate", dc_tally_acceptance_rate(&arm->stats.total));
    dc_report_figure_json(object, "emitted_per_verify", dc_tally_emitted_per_verify(&arm->stats.total));
}

static void add_runs(cJSON *runs, const dc_ab_result *result) {
    for (size_t i = 0; i < result->run_count; i++) {
        cJSON *run = dc_json_object(runs, NULL);
        dc_json_text(run, "arm", dc_ab_arm_name(result->runs[i].arm));
        dc_json_int(run, "tokens", (int64_t)result->runs[i].tokens);
        dc_json_double(run, "seconds", result->runs[i].seconds);
    }
}

cJSON *dc_report_ab_json(const dc_ab_result *result) {
    static const char *const VERDICTS[] = {"a-faster", "b-faster", "inside-spread", "outputs-differ"};
    const bool has_winner = result->verdict == DC_AB_A_FASTER || result->verdict == DC_AB_B_FASTER;
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", VERDICTS[result->verdict]);
    dc_json_text(root, "winner", has_winner ? dc_ab_arm_name(result->verdict == DC_AB_B_FASTER) : NULL);
    dc_json_double(root, "ratio", result->ratio);
    dc_json_bool(root, "inside_spread", result->inside_spread);
    dc_json_bool(root, "outputs_identical", !result->differing_run);
    dc_json_bool(root, "rounds_identical", result->rounds_identical && !result->differing_run);
    dc_json_text(root, "clock", result->options.trace_clock ? "trace" : "wall");
    dc_json_int(root, "blocks", (int64_t)result->options.blocks);
    dc_json_int(root, "warmups", (int64_t)result->options.warmups);
    dc_json_double(root, "cooldown", result->options.cooldown);
    cJSON *arms = dc_json_array(root, "arms");
    for (size_t arm = 0; arm < 2; arm++)
        add_arm(arms, result, arm);
    add_runs(dc_json_array(root, "runs"), result);
    if (result->differing_run)
        dc_json_int(root, "differing_run", (int64_t)result->differing_run);
    dc_report_forks_json(root, &result->difference);
    return root;
}
