#include "reports/html.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "reports/verdict.h"

static const char *const VERDICT_WORDS[] = {"PASS", "FAIL", "ERROR"};

/* A part of the text report, as it stands on a terminal. */
static void put_as_text(dc_page *page, const dc_result *result, void (*report)(FILE *, const dc_result *)) {
    char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (memory)
        report(memory, result);
    if (memory && fclose(memory) == 0 && text) {
        while (size && text[size - 1] == '\n')
            text[--size] = '\0';
        dc_page_block(page, text);
    } else {
        page->failed = true;
    }
    free(text);
}

static void put_summary(dc_page *page, const dc_result *result) {
    for (size_t i = 0; i < dc_gaps_shown(result); i++) {
        fprintf(page->out, "<p><strong>Gap: %s.</strong> ", result->gaps[i].reason);
        dc_put_text(page->out, DC_XML, result->gaps[i].message);
        fputs(".</p>\n", page->out);
    }
    if (result->verdict == DC_PASS)
        dc_page_paragraph(page, "Every logit and decision that could be settled holds.");
    if (result->total_findings) {
        fprintf(page->out, "<p>%" PRIu64 " finding%s:", result->total_findings,
                dc_plural(result->total_findings));
        const char *separator = " ";
        for (dc_check check = 0; check < DC_CHECK_COUNT; check++)
            if (result->findings_by_check[check]) {
                fprintf(page->out, "%s%" PRIu64 " %s", separator, result->findings_by_check[check],
                        dc_check_name(check));
                separator = ", ";
            }
        fputs(".</p>\n", page->out);
    }
    if (result->error)
        dc_page_paragraph(page, "%s", result->error);
    for (size_t i = 0; i < result->passing_preset_count; i++)
        dc_page_paragraph(page, "The trace passes under the dialect %s.", result->passing_presets[i]);
    for (size_t i = 0; i < result->warning_count; i++)
        dc_page_paragraph(page, "Warning: %s", result->warnings[i]);
}

/* What a reader could wrongly take a pass to have covered. */
static void put_caveats(dc_page *page, const dc_result *result) {
    const dc_coverage *coverage = &result->coverage;
    if (result->verdict != DC_PASS)
        return;
    if (coverage->greedy_picks && !coverage->picks_changed)
        dc_page_paragraph(page, "The penalties changed no pick.");
}

static void put_tile(FILE *out, const char *title, const char *value) {
    fprintf(out, "<div><dt>%s</dt><dd>", title);
    dc_put_text(out, DC_XML, value);
    fputs("</dd></div>", out);
}

static void put_tiles(FILE *out, const dc_result *result, const dc_tally *tally) {
    const dc_coverage *coverage = &result->coverage;
    fputs("<dl>", out);
    put_tile(out, "rows checked", dc_fixed((double)coverage->rows, 0).text);
    put_tile(out, "requests", dc_fixed((double)coverage->requests, 0).text);
    put_tile(out, "undecided", dc_fixed((double)coverage->undecided, 0).text);
    put_tile(out, "steps with no rows", dc_fixed((double)coverage->unchecked, 0).text);
    if (coverage->greedy_picks)
        put_tile(out, "picks changed by penalties", dc_fixed((double)coverage->picks_changed, 0).text);
    if (tally->rounds) {
        put_tile(out, "accepted / proposed", dc_percent(dc_tally_acceptance_rate(tally)).text);
        put_tile(out, "tokens per round", dc_fixed(dc_tally_emitted_per_verify(tally), 2).text);
    }
    if (result->dialect_name)
        put_tile(out, "dialect", result->dialect_name);
    fputs("</dl>\n", out);
}

static void put_verdict(dc_page *page, const dc_result *result, const dc_tally *tally) {
    fprintf(page->out, "<header class=\"%s\">\n<h1><b>%s</b> ", dc_verdict_name(result->verdict),
            VERDICT_WORDS[result->verdict]);
    dc_put_text(page->out, DC_XML, result->name ? result->name : "");
    fputs("</h1>\n", page->out);
    put_summary(page, result);
    put_caveats(page, result);
    if (result->coverage.steps)
        put_tiles(page->out, result, tally);
    fputs("</header>\n", page->out);
}

static void report_each_group(FILE *out, const dc_result *result) {
    for (size_t i = 0; i < result->group_count; i++)
        dc_report_finding_text(out, result->name, &result->groups[i].first);
    if (result->total_groups > result->group_count)
        fprintf(out, "and %" PRIu64 " more; see --max-findings", result->total_groups - result->group_count);
}

static void put_findings(dc_page *page, const dc_result *result) {
    if (result->group_count == 0)
        return;
    fputs("<section>\n", page->out);
    dc_page_heading(page, "Findings");
    put_as_text(page, result, dc_report_findings_text);
    if (result->group_count > 1) {
        fputs("<details><summary>The first of each check in each request</summary>\n", page->out);
        put_as_text(page, result, report_each_group);
        fputs("</details>\n", page->out);
    }
    fputs("</section>\n", page->out);
}

/* One row of a chart, up to the opening of its last cell. `label` holds no text of the user's. */
static void start_bar(FILE *out, const char *label, double share, bool is_beyond) {
    /* A bar for one in a million must still be seen. */
    const double width = share > 0 ? fmax(100 * share, 0.6) : 0;
    fprintf(out, "<span>%s</span><div><u%s style=\"width:%.1f%%\"></u></div><span>", label,
            is_beyond ? " class=\"beyond\"" : "", width);
}

static void put_ulp_chart(dc_page *page, const dc_result *result) {
    static const char *const BINS[DC_ULP_BINS] = {"exact",   "up to 0.5", "up to 1",
                                                  "up to 2", "up to 4",   "above 4"};
    const dc_coverage *coverage = &result->coverage;
    uint64_t total = 0;
    for (size_t bin = 0; bin < DC_ULP_BINS; bin++)
        total += coverage->ulp_histogram[bin];
    dc_page_heading(page, "Distance from the reference, in ulps");
    if (total == 0) {
        dc_page_paragraph(page, "No captured logit had a frequency or presence penalty.");
        return;
    }
    dc_page_paragraph(page, "%" PRIu64 " logit%s with a count; worst within the bound: %s.", total,
                      dc_plural(total), dc_significant(coverage->worst_ulps, 3).text);
    fputs("<div class=\"bars\">\n", page->out);
    for (size_t bin = 0; bin < DC_ULP_BINS; bin++) {
        const bool is_beyond = bin + 1 == DC_ULP_BINS && result->findings_by_check[DC_CHECK_PENALTY];
        start_bar(page->out, BINS[bin], (double)coverage->ulp_histogram[bin] / (double)total, is_beyond);
        fprintf(page->out, "%" PRIu64 "</span>\n", coverage->ulp_histogram[bin]);
    }
    fputs("</div>\n", page->out);
}

static void put_position_chart(dc_page *page, const dc_tally *tally) {
    dc_page_heading(page, "Acceptance by position");
    if (tally->rounds == 0) {
        dc_page_paragraph(page, "No step has a draft.");
        return;
    }
    dc_page_paragraph(page, "Accepted of proposed, over %" PRIu64 " round%s.", tally->rounds,
                      dc_plural(tally->rounds));
    fputs("<div class=\"bars\">\n", page->out);
    for (size_t i = 0; i < tally->most_drafts; i++) {
        const dc_position_counts *at = &tally->positions[i];
        const double share = dc_share((double)at->accepted, (double)at->proposed);
        char label[32];
        snprintf(label, sizeof label, "draft %zu", i);
        start_bar(page->out, label, share, false);
        fprintf(page->out, "%s (%" PRIu64 " of %" PRIu64 ")</span>\n", dc_percent(share).text, at->accepted,
                at->proposed);
    }
    fputs("</div>\n", page->out);
}

static void put_trace(dc_page *page, const dc_result *result, const dc_timeline *timeline) {
    fputs("<article>\n", page->out);
    put_verdict(page, result, &timeline->tally);
    put_findings(page, result);
    if (result->coverage.steps) {
        fputs("<div class=\"charts\"><section>\n", page->out);
        put_ulp_chart(page, result);
        fputs("</section><section>\n", page->out);
        put_position_chart(page, &timeline->tally);
        fputs("</section></div>\n", page->out);
        dc_html_strips(page, timeline);
        fputs("<section><details><summary>The text report</summary>\n", page->out);
        put_as_text(page, result, dc_report_verdict_text);
        fputs("</details></section>\n", page->out);
    }
    fputs("</article>\n", page->out);
    page->failed |= timeline->out_of_memory;
}

static void put_overview(dc_page *page, dc_verdict verdict, dc_result *const *results, size_t count) {
    fprintf(page->out, "<article><header class=\"%s\">\n<h1><b>%s</b> %zu traces</h1>\n",
            dc_verdict_name(verdict), VERDICT_WORDS[verdict], count);
    dc_table table = DC_TABLE("verdict", "trace", "rows", "findings", "gaps");
    for (size_t i = 0; i < count; i++) {
        dc_table_cell(&table, "%s", VERDICT_WORDS[results[i]->verdict]);
        dc_table_cell(&table, "%s", results[i]->name ? results[i]->name : "");
        dc_table_cell(&table, "%" PRIu64, results[i]->coverage.rows);
        dc_table_cell(&table, "%" PRIu64, results[i]->total_findings);
        dc_table_cell(&table, "%zu", dc_gaps_shown(results[i]));
    }
    dc_page_table(page, &table);
    fputs("</header></article>\n", page->out);
}

void dc_html_start(FILE *out, const char *title, const char *more_style) {
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
            "'unsafe-inline'\"/>\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n"
            "<title>%s: decodecheck</title>\n<style>\n%s%s</style>\n</head>\n<body>\n",
            title, dc_html_style, more_style);
}

bool dc_report_html(FILE *out, dc_result *const *results, const dc_timeline *timelines, size_t count) {
    const dc_verdict verdict = dc_worst_verdict(results, count);
    dc_page page = {.out = out, .markup = DC_XML};
    dc_html_start(out, VERDICT_WORDS[verdict], "");
    if (count > 1)
        put_overview(&page, verdict, results, count);
    for (size_t i = 0; i < count; i++)
        put_trace(&page, results[i], &timelines[i]);
    fputs("<footer>decodecheck " DC_VERSION "</footer>\n</body>\n</html>\n", out);
    return !page.failed;
}
