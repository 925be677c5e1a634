#include <math.h>

#include "reports/stats.h"
#include "support/json.h"

void dc_report_figure_json(cJSON *parent, const char *key, double value) {
    if (isnan(value))
        dc_json_text(parent, key, NULL);
    else
        dc_json_double(parent, key, value);
}

void dc_report_tally_json(cJSON *object, const dc_tally *tally) {
    dc_json_int(object, "rounds", (int64_t)tally->rounds);
    dc_json_int(object, "proposed", (int64_t)tally->proposed);
    dc_json_int(object, "accepted", (int64_t)tally->accepted);
    dc_json_int(object, "rejected", (int64_t)tally->rejected);
    dc_json_int(object, "discarded", (int64_t)tally->discarded);
    dc_report_figure_json(object, "acceptance_rate", dc_tally_acceptance_rate(tally));
    dc_report_figure_json(object, "emitted_per_verify", dc_tally_emitted_per_verify(tally));
    dc_json_int(object, "requests", (int64_t)tally->requests);
    dc_json_int(object, "steps", (int64_t)tally->steps);
    dc_json_int(object, "tokens_delivered", (int64_t)tally->delivered);
}

void dc_report_timings_json(cJSON *parent, const char *key, const dc_timings *timings) {
    cJSON *means = dc_json_object(parent, key);
    for (size_t i = 0; i < timings->by_name.count; i++) {
        const char *name = timings->by_name.entries[i].key;
        dc_report_figure_json(means, name, dc_timings_mean(timings, name));
    }
}

static void add_interval(cJSON *object, const char *key, dc_interval interval) {
    if (isnan(interval.low)) {
        dc_json_text(object, key, NULL);
        return;
    }
    cJSON *ends = dc_json_array(object, key);
    dc_json_double(ends, NULL, interval.low);
    dc_json_double(ends, NULL, interval.high);
}

static void add_positions(cJSON *object, const dc_tally *tally) {
    cJSON *positions = dc_json_array(object, "by_position");
    for (size_t i = 0; i < tally->most_drafts; i++) {
        const dc_position_counts *at = &tally->positions[i];
        cJSON *position = dc_json_object(positions, NULL);
        dc_json_int(position, "position", (int64_t)i);
        dc_json_int(position, "proposed", (int64_t)at->proposed);
        dc_json_int(position, "examined", (int64_t)at->examined);
        dc_json_int(position, "accepted", (int64_t)at->accepted);
        dc_report_figure_json(position, "rate", dc_share((double)at->accepted, (double)at->proposed));
        dc_report_figure_json(position, "rate_if_examined",
                              dc_share((double)at->accepted, (double)at->examined));
    }
    cJSON *lengths = dc_json_array(object, "accepted_lengths");
    for (size_t i = 0; tally->positions && i <= tally->most_drafts; i++)
        dc_json_int(lengths, NULL, (int64_t)tally->positions[i].rounds_of_this_length);
}

static void add_payoff(cJSON *object, dc_payoff payoff) {
    static const char *const SOURCES[] = {"given", "measured", "assumed"};
    if (isnan(payoff.speedup)) {
        dc_json_text(object, "payoff", NULL);
        return;
    }
    cJSON *json = dc_json_object(object, "payoff");
    dc_json_bool(json, "pays", payoff.speedup > 1);
    dc_json_double(json, "speedup", payoff.speedup);
    dc_json_double(json, "break_even", payoff.break_even);
    dc_json_double(json, "round_ms", payoff.round_ms);
    dc_json_double(json, "plain_ms", payoff.plain_ms);
    dc_json_text(json, "plain_ms_source", SOURCES[payoff.source]);
}

static void add_tally(cJSON *object, const dc_stats *stats, const dc_tally *tally) {
    dc_report_tally_json(object, tally);
    add_interval(object, "acceptance_rate_interval", dc_tally_acceptance_interval(tally));
    add_interval(object, "emitted_per_verify_interval", dc_tally_emitted_interval(tally));
    dc_json_int(object, "forwards_saved", tally->forwards_saved);
    dc_json_int(object, "bonus_tokens", (int64_t)tally->bonus_tokens);
    dc_json_int(object, "bonus_tokens_lost", (int64_t)tally->bonus_tokens_lost);
    dc_json_int(object, "tokens_past_end", (int64_t)tally->tokens_past_end);
    add_positions(object, tally);
    dc_report_timings_json(object, "ms_per_round", &tally->round_ms);
    dc_report_timings_json(object, "ms_per_plain_step", &tally->plain_ms);
    add_payoff(object, dc_stats_payoff(stats, tally));
}

static void add_tallies(cJSON *list, const char *name_key, const dc_stats *stats, const dc_map *tallies) {
    for (size_t i = 0; i < tallies->count; i++) {
        cJSON *object = dc_json_object(list, NULL);
        dc_json_text(object, name_key, tallies->entries[i].key);
        add_tally(object, stats, tallies->entries[i].value);
    }
}

cJSON *dc_report_stats_json(const dc_stats *stats, const dc_baselines *baselines) {
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    add_tally(root, stats, &stats->total);
    dc_json_text(root, "by", stats->options.by);
    add_tallies(dc_json_array(root, "groups"), "label", stats, &stats->groups);
    add_tallies(dc_json_array(root, "traces"), "trace", stats, &stats->traces);
    cJSON *list = dc_json_array(root, "baselines");
    for (size_t i = 0; i < baselines->count; i++) {
        const dc_baseline *baseline = &baselines->items[i];
        cJSON *object = dc_json_object(list, NULL);
        dc_json_text(object, "name", baseline->name);
        dc_json_text(object, "group", baseline->group);
        dc_json_text(object, "source", baseline->source);
        dc_report_figure_json(object, "acceptance_rate", baseline->acceptance_rate);
        dc_report_figure_json(object, "emitted_per_verify", baseline->emitted_per_verify);
        dc_report_figure_json(object, "speedup", baseline->speedup);
    }
    cJSON *definitions = dc_json_object(root, "definitions");
    for (const dc_label *definition = dc_stats_definitions; definition->key; definition++)
        dc_json_text(definitions, definition->key, definition->value);
    return root;
}
