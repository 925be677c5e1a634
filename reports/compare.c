#include "reports/compare.h"

#include <inttypes.h>

#include "reference/half.h"

/* For each pair; the JSON report holds them all. */
#define MOST_FORKS_SHOWN 5

/* A, B, C and so on; past Z, the run's number. */
static dc_figure letter_of(size_t run) {
    return run < 26 ? (dc_figure){{(char)('A' + run)}} : dc_fixed((double)run + 1, 0);
}

static dc_figure index_or_dash(bool known, int64_t index) {
    return known ? dc_fixed((double)index, 0) : (dc_figure){"-"};
}

static void add_side_row(dc_table *table, size_t run, const dc_fork_side *side) {
    dc_table_cell(table, "%s", letter_of(run).text);
    dc_table_cell(table, "%s", index_or_dash(side->has_token, side->token).text);
    dc_table_cell(table, "%s", index_or_dash(side->step >= 0, side->step).text);
    dc_table_cell(table, "%s", index_or_dash(side->row >= 0, side->row).text);
    dc_table_cell(table, "%s", index_or_dash(side->line > 0, (int64_t)side->line).text);
    dc_table_cell(table, "%s", dc_significant(side->top_two_gap, 3).text);
    if (side->has_rows)
        dc_table_cell(table, "%s, %s", dc_dtype_name(side->precision),
                      side->gap_is_penalized ? "raw and penalized" : "raw only");
    else
        dc_table_cell(table, "%s", side->step >= 0 ? "not captured" : "-");
    if (side->finding)
        dc_table_cell(table, "FAIL %s", dc_check_name(side->finding->check));
    else
        dc_table_cell(table, "%s", side->has_rows ? "no finding" : "-");
}

static void put_distance(dc_page *page, const dc_fork *fork) {
    const dc_row_distance *rows = &fork->rows;
    if (rows->largest == 0)
        dc_page_paragraph(page, "The raw rows are equal.");
    else if (rows->shift == 0)
        dc_page_paragraph(page, "Largest raw difference %.3g, at token %" PRId32 "; threshold %g.",
                          rows->largest, rows->largest_at, fork->threshold);
    else
        dc_page_paragraph(page,
                          "Largest raw difference %.3g, at token %" PRId32
                          "; %.3g after allowing for a common shift of %.3g; threshold %g.",
                          rows->largest, rows->largest_at, rows->distance, rows->shift, fork->threshold);
}

static void put_evidence(dc_page *page, const dc_pair *pair, const dc_fork *fork) {
    dc_table table = DC_TABLE("run", "token", "step", "row", "line", "top-two gap", "rows", "check");
    for (size_t side = 0; side < 2; side++)
        add_side_row(&table, pair->runs[side], &fork->sides[side]);
    dc_page_table(page, &table);
    if (fork->has_distance)
        put_distance(page, fork);
    for (size_t i = 0; i < 2; i++) {
        const dc_fork_side *side = &fork->sides[i];
        if (side->finding) {
            dc_page_paragraph(page, "What is wrong in %s:", letter_of(pair->runs[i]).text);
            dc_page_block(page, side->finding->message);
        }
        if (side->earlier_findings)
            dc_page_paragraph(page, "%s has %" PRIu64 " finding%s earlier in this request; run check on it.",
                              letter_of(pair->runs[i]).text, side->earlier_findings,
                              dc_plural(side->earlier_findings));
    }
}

static void put_fork(dc_page *page, const dc_pair *pair, const dc_fork *fork) {
    dc_page_heading(page, "%s: request \"%s\", %s against %s", dc_fork_class_name(fork->kind), fork->request,
                    letter_of(pair->runs[0]).text, letter_of(pair->runs[1]).text);
    if (fork->position >= 0) {
        dc_page_paragraph(page, "The outputs part at position %" PRId64 ": %s.", fork->position,
                          fork->reason);
        put_evidence(page, pair, fork);
    } else if (fork->kind == DC_INCOMPARABLE) {
        dc_page_paragraph(page, "Not compared: %s.", fork->reason);
    } else {
        dc_page_paragraph(page, "Run %s does not have this request.",
                          letter_of(pair->runs[fork->sides[0].present ? 1 : 0]).text);
    }
}

void dc_report_forks(dc_page *page, const dc_pair *pair) {
    size_t shown = 0;
    for (dc_fork_class kind = DC_FAULT; kind > DC_IDENTICAL; kind--)
        for (size_t i = 0; i < pair->fork_count && shown < MOST_FORKS_SHOWN; i++)
            if (pair->forks[i].kind == kind) {
                put_fork(page, pair, &pair->forks[i]);
                shown++;
            }
    if (shown < pair->fork_count)
        dc_page_paragraph(page, "And %zu more, none of them worse; --format json lists them all.",
                          pair->fork_count - shown);
}

static void put_runs(dc_page *page, const dc_comparison *comparison) {
    dc_table table = DC_TABLE("run", "trace", "requests", "tokens", "rounds", "proposed", "accepted",
                              "rejected", "discarded");
    for (size_t i = 0; i < comparison->run_count; i++) {
        const dc_tally *tally = &comparison->runs[i].tally;
        const uint64_t counts[] = {tally->requests, tally->delivered, tally->rounds,   tally->proposed,
                                   tally->accepted, tally->rejected,  tally->discarded};
        dc_table_cell(&table, "%s", letter_of(i).text);
        dc_table_cell(&table, "%s", comparison->runs[i].name);
        for (size_t column = 0; column < DC_COUNT(counts); column++)
            dc_table_cell(&table, "%" PRIu64, counts[column]);
    }
    dc_page_table(page, &table);
}

static void add_outputs_cell(dc_table *table, const dc_pair *pair) {
    char text[DC_FORK_CLASS_COUNT * 40] = "";
    int used = 0;
    for (dc_fork_class kind = 0; kind < DC_FORK_CLASS_COUNT; kind++)
        if (pair->requests_by_class[kind])
            used += snprintf(text + used, sizeof text - (size_t)used, "%s%" PRIu64 " %s", used ? ", " : "",
                             pair->requests_by_class[kind], dc_fork_class_name(kind));
    dc_table_cell(table, "%s", text);
}

static void add_rounds_cell(dc_table *table, const dc_comparison *comparison, const dc_pair *pair) {
    const bool first_plain = comparison->runs[pair->runs[0]].tally.rounds == 0;
    const bool second_plain = comparison->runs[pair->runs[1]].tally.rounds == 0;
    if (dc_pair_rounds_identical(pair))
        dc_table_cell(table, "%s", first_plain ? "none in either" : "identical");
    else if (first_plain || second_plain)
        dc_table_cell(table, "differ: %s is plain decoding", letter_of(pair->runs[first_plain ? 0 : 1]).text);
    else
        dc_table_cell(table, "differ in %" PRIu64 " request%s, first in \"%s\" at round %zu",
                      pair->rounds_differ, dc_plural(pair->rounds_differ), pair->rounds_first,
                      pair->rounds_first_at);
}

static void put_pairs(dc_page *page, const dc_comparison *comparison) {
    dc_table table = DC_TABLE("runs", "outputs, by request", "tokens matched", "rounds");
    for (size_t i = 0; i < comparison->pair_count; i++) {
        const dc_pair *pair = &comparison->pairs[i];
        dc_table_cell(&table, "%s and %s", letter_of(pair->runs[0]).text, letter_of(pair->runs[1]).text);
        add_outputs_cell(&table, pair);
        dc_table_cell(&table, "%" PRIu64, pair->tokens_matched);
        add_rounds_cell(&table, comparison, pair);
    }
    dc_page_table(page, &table);
}

void dc_report_comparison(dc_page *page, const dc_comparison *comparison) {
    static const char *const MEANINGS[] = {
        [DC_IDENTICAL] = "every request has the same output in every run",
        [DC_DRIFT] = "the outputs differ, but only where rounding decided a near tie",
        [DC_INCOMPARABLE] = DC_INCOMPARABLE_ERROR,
        [DC_UNEXPLAINED] = "the outputs differ, and the traces do not show why",
        [DC_FORWARD] = "the outputs differ because the forwards do, by more than rounding",
        [DC_FAULT] = "the outputs differ because a run decided wrongly"};
    dc_page_heading(page, "%s: %s", dc_fork_class_name(comparison->verdict), MEANINGS[comparison->verdict]);
    put_runs(page, comparison);
    put_pairs(page, comparison);
    for (size_t i = 0; i < comparison->pair_count; i++)
        dc_report_forks(page, &comparison->pairs[i]);
}
