#include "reports/stats.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define BAR_WIDTH 30
/* More groups than this get no column of their own in the table by position. */
#define MOST_GROUP_COLUMNS 6

const dc_label dc_stats_definitions[] = {
    {"rounds", "steps with at least one draft"},
    {"proposed", "their drafts: accepted + rejected + discarded"},
    {"accepted", "leading tokens that equal their drafts, before any cut; never the bonus"},
    {"rejected", "rounds that ended on a rejection"},
    {"discarded", "drafts never examined"},
    {"acceptance_rate", "accepted / proposed"},
    {"emitted_per_verify", "tokens selected per round, with the correction or bonus"},
    {"forwards_saved", "tokens that rounds delivered, less one forward for each round"},
    {"bonus_tokens_lost", "rounds that accepted every draft, but whose request ended before the bonus"},
    {"interval", "95% confidence, taking each request as one observation"},
    {"speedup", "emitted_per_verify x the cost of a plain step / the cost of a round"},
    {NULL, NULL}};

typedef struct named_tally {
    const char *name;
    const dc_tally *tally;
} named_tally;

/* The rows of each table: every group, every trace if there are several, then the total. */
typedef struct stats_report {
    dc_page *page;
    const dc_stats *stats;
    named_tally *sets;
    size_t set_count;
} stats_report;

static bool list_sets(stats_report *report, dc_arena *arena) {
    const dc_stats *stats = report->stats;
    report->sets = dc_arena_alloc(arena, stats->groups.count + stats->traces.count + 1, sizeof *report->sets);
    if (!report->sets)
        return false;
    for (size_t i = 0; i < stats->groups.count; i++)
        report->sets[report->set_count++] =
            (named_tally){stats->groups.entries[i].key, stats->groups.entries[i].value};
    for (size_t i = 0; stats->traces.count > 1 && i < stats->traces.count; i++)
        report->sets[report->set_count++] =
            (named_tally){stats->traces.entries[i].key, stats->traces.entries[i].value};
    report->sets[report->set_count++] = (named_tally){"all", &stats->total};
    return true;
}

static const char *set_title(const stats_report *report) {
    return report->stats->options.by ? report->stats->options.by : "trace";
}

static void put_rates(const stats_report *report) {
    dc_table table = DC_TABLE(set_title(report), "requests", "rounds", "acceptance_rate", "interval",
                              "emitted_per_verify", "interval");
    for (size_t i = 0; i < report->set_count; i++) {
        const dc_tally *tally = report->sets[i].tally;
        const dc_interval rate = dc_tally_acceptance_interval(tally),
                          emitted = dc_tally_emitted_interval(tally);
        dc_table_cell(&table, "%s", report->sets[i].name);
        dc_table_cell(&table, "%" PRIu64, tally->requests);
        dc_table_cell(&table, "%" PRIu64, tally->rounds);
        dc_table_cell(&table, "%s", dc_fixed(dc_tally_acceptance_rate(tally), 3).text);
        dc_table_cell(&table, "%s", dc_range(rate.low, rate.high, 3).text);
        dc_table_cell(&table, "%s", dc_fixed(dc_tally_emitted_per_verify(tally), 2).text);
        dc_table_cell(&table, "%s", dc_range(emitted.low, emitted.high, 2).text);
    }
    dc_page_table(report->page, &table);
}

static void put_counts(const stats_report *report) {
    dc_table table = DC_TABLE(set_title(report), "proposed", "accepted", "rejected", "discarded", "delivered",
                              "forwards_saved", "bonus_tokens_lost");
    for (size_t i = 0; i < report->set_count; i++) {
        const dc_tally *tally = report->sets[i].tally;
        const uint64_t counts[] = {tally->proposed, tally->accepted, tally->rejected, tally->discarded,
                                   tally->delivered};
        dc_table_cell(&table, "%s", report->sets[i].name);
        for (size_t column = 0; column < DC_COUNT(counts); column++)
            dc_table_cell(&table, "%" PRIu64, counts[column]);
        dc_table_cell(&table, "%" PRId64, tally->forwards_saved);
        dc_table_cell(&table, "%" PRIu64, tally->bonus_tokens_lost);
    }
    dc_page_table(report->page, &table);
}

static void add_baseline_row(dc_table *table, const dc_baseline *baseline, const char *figure, double theirs,
                             double ours, dc_interval interval) {
    if (isnan(theirs))
        return;
    dc_table_cell(table, "%s", baseline->name);
    dc_table_cell(table, "%s", baseline->group ? baseline->group : "all");
    dc_table_cell(table, "%s", figure);
    dc_table_cell(table, "%.3f", theirs);
    dc_table_cell(table, "%s", dc_fixed(ours, 3).text);
    dc_table_cell(table, "%s%s", ours >= theirs ? "+" : "", dc_fixed(ours - theirs, 3).text);
    const bool inside = theirs >= interval.low && theirs <= interval.high;
    dc_table_cell(table, "%s", isnan(interval.low) ? "n/a" : inside ? "inside" : "outside");
    dc_table_cell(table, "%s", baseline->source ? baseline->source : "");
}

static void put_baselines(const stats_report *report, const dc_baselines *baselines) {
    static const dc_tally NO_SUCH_GROUP = {0};
    dc_table table =
        DC_TABLE("baseline", "set", "figure", "there", "this run", "difference", "interval", "source");
    for (size_t i = 0; i < baselines->count; i++) {
        const dc_baseline *baseline = &baselines->items[i];
        const dc_tally *tally = &report->stats->total;
        if (baseline->group) {
            const dc_map_entry *group = dc_map_find(&report->stats->groups, baseline->group);
            tally = group ? group->value : &NO_SUCH_GROUP;
        }
        add_baseline_row(&table, baseline, "acceptance_rate", baseline->acceptance_rate,
                         dc_tally_acceptance_rate(tally), dc_tally_acceptance_interval(tally));
        add_baseline_row(&table, baseline, "emitted_per_verify", baseline->emitted_per_verify,
                         dc_tally_emitted_per_verify(tally), dc_tally_emitted_interval(tally));
        add_baseline_row(&table, baseline, "speedup", baseline->speedup,
                         dc_stats_payoff(report->stats, tally).speedup, (dc_interval){NAN, NAN});
    }
    dc_page_heading(report->page, "Baselines");
    dc_page_table(report->page, &table);
}

static double rate_at(const dc_tally *tally, size_t position) {
    if (position >= tally->most_drafts)
        return NAN;
    return dc_share((double)tally->positions[position].accepted, (double)tally->positions[position].proposed);
}

static void put_positions(const stats_report *report) {
    const dc_tally *total = &report->stats->total;
    const size_t groups = report->stats->groups.count <= MOST_GROUP_COLUMNS ? report->stats->groups.count : 0;
    dc_table table = DC_TABLE("position", "proposed", "examined", "accepted", "of examined", "of proposed");
    for (size_t i = 0; i < groups; i++, table.columns++)
        dc_table_cell(&table, "%s", report->sets[i].name);
    for (size_t position = 0; position < total->most_drafts; position++) {
        const dc_position_counts *at = &total->positions[position];
        dc_table_cell(&table, "%zu", position);
        dc_table_cell(&table, "%" PRIu64, at->proposed);
        dc_table_cell(&table, "%" PRIu64, at->examined);
        dc_table_cell(&table, "%" PRIu64, at->accepted);
        dc_table_cell(&table, "%s", dc_percent(dc_share((double)at->accepted, (double)at->examined)).text);
        dc_table_cell(&table, "%s", dc_percent(rate_at(total, position)).text);
        for (size_t i = 0; i < groups; i++)
            dc_table_cell(&table, "%s", dc_percent(rate_at(report->sets[i].tally, position)).text);
    }
    dc_page_heading(report->page, "Acceptance by position");
    dc_page_table(report->page, &table);
}

static void put_lengths(const stats_report *report) {
    static const char BLOCK[] = "\u2588";
    const size_t block_size = sizeof BLOCK - 1;
    const dc_tally *total = &report->stats->total;
    char bar[BAR_WIDTH * sizeof BLOCK];
    for (size_t i = 0; i < BAR_WIDTH; i++)
        memcpy(bar + i * block_size, BLOCK, sizeof BLOCK);
    dc_table table = DC_TABLE("drafts accepted", "rounds", "share", "");
    for (size_t length = 0; length <= total->most_drafts; length++) {
        const uint64_t rounds = total->positions[length].rounds_of_this_length;
        const double share = (double)rounds / (double)total->rounds;
        dc_table_cell(&table, "%zu", length);
        dc_table_cell(&table, "%" PRIu64, rounds);
        dc_table_cell(&table, "%s", dc_percent(share).text);
        dc_table_cell(&table, "%.*s", (int)(ceil(share * BAR_WIDTH) * (double)block_size), bar);
    }
    dc_page_heading(report->page, "Accepted lengths");
    dc_page_table(report->page, &table);
}

static void put_payoff(dc_page *page, dc_payoff payoff) {
    static const char *const SOURCES[] = {[DC_PLAIN_GIVEN] = "as given",
                                          [DC_PLAIN_MEASURED] = "the mean of the steps with no drafts",
                                          [DC_PLAIN_ASSUMED] =
                                              "assumed equal to verify; --plain TRACE gives the true cost"};
    if (isnan(payoff.speedup)) {
        dc_page_paragraph(page,
                          "Whether speculation pays is unknown: that takes the cost of a plain step. Add "
                          "--plain TRACE or --plain-ms.");
        return;
    }
    const bool assumed = payoff.source == DC_PLAIN_ASSUMED;
    const char *verdict = !(payoff.speedup > 1) ? "does not pay" : assumed ? "may pay" : "pays";
    dc_page_paragraph(page,
                      "Speculation %s: %s%.2fx the speed of plain decoding. It breaks even at %.2f tokens "
                      "per round.",
                      verdict, assumed ? "at most " : "", payoff.speedup, payoff.break_even);
    dc_page_paragraph(page, "A plain step costs %s ms (%s).", dc_significant(payoff.plain_ms, 3).text,
                      SOURCES[payoff.source]);
}

static void put_costs(const stats_report *report) {
    const dc_tally *total = &report->stats->total;
    const dc_map *names = &total->round_ms.by_name;
    dc_page_heading(report->page, "Cost, in ms per round");
    if (names->count == 0) {
        dc_page_paragraph(report->page,
                          "No round carries ms timings, so whether speculation pays is unknown.");
        return;
    }
    dc_table table = {.columns = names->count + 4};
    dc_table_cell(&table, "%s", set_title(report));
    for (size_t name = 0; name < names->count; name++)
        dc_table_cell(&table, "%s", names->entries[name].key);
    dc_table_cell(&table, "round");
    dc_table_cell(&table, "plain step");
    dc_table_cell(&table, "speedup");
    for (size_t i = 0; i < report->set_count; i++) {
        const dc_tally *tally = report->sets[i].tally;
        const dc_payoff payoff = dc_stats_payoff(report->stats, tally);
        dc_table_cell(&table, "%s", report->sets[i].name);
        for (size_t name = 0; name < names->count; name++)
            dc_table_cell(&table, "%s",
                          dc_fixed(dc_timings_mean(&tally->round_ms, names->entries[name].key), 3).text);
        dc_table_cell(&table, "%s", dc_fixed(payoff.round_ms, 3).text);
        dc_table_cell(&table, "%s", dc_fixed(payoff.plain_ms, 3).text);
        dc_table_cell(&table, "%s", dc_fixed(payoff.speedup, 2).text);
    }
    dc_page_table(report->page, &table);
    put_payoff(report->page, dc_stats_payoff(report->stats, total));
}

static void put_definitions(dc_page *page) {
    dc_table table = DC_TABLE("figure", "meaning");
    for (const dc_label *definition = dc_stats_definitions; definition->key; definition++) {
        dc_table_cell(&table, "%s", definition->key);
        dc_table_cell(&table, "%s", definition->value);
    }
    dc_page_heading(page, "Definitions");
    dc_page_table(page, &table);
}

static void put_report(const stats_report *report, const dc_baselines *baselines) {
    const dc_stats *stats = report->stats;
    if (stats->traces.count == 1)
        dc_page_heading(report->page, "Acceptance in %s", stats->traces.entries[0].key);
    else
        dc_page_heading(report->page, "Acceptance in %zu traces", stats->traces.count);
    put_rates(report);
    put_counts(report);
    if (!stats->options.by && stats->label_keys.count)
        dc_page_paragraph(report->page, "The requests are labelled; --by %s splits these tables.",
                          stats->label_keys.entries[0].key);
    if (baselines->count)
        put_baselines(report, baselines);
    if (stats->total.rounds == 0) {
        dc_page_paragraph(report->page, "No step has a draft: this is plain decoding.");
        return;
    }
    put_positions(report);
    put_lengths(report);
    put_costs(report);
    put_definitions(report->page);
}

void dc_report_stats(dc_page *page, const dc_stats *stats, const dc_baselines *baselines) {
    stats_report report = {.page = page, .stats = stats};
    dc_arena arena = {0};
    if (list_sets(&report, &arena))
        put_report(&report, baselines);
    else
        page->failed = true;
    dc_arena_free(&arena);
}
