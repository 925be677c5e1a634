#include "reports/mutation.h"

#include <stdlib.h>
#include <string.h>

#include "reports/seam.h"

typedef struct report {
    FILE *out;
    dc_markup markup;
    const dc_matrix *matrix;
    const char *heading; /* of the section in hand, until its first item prints it */
    bool failed;
} report;

static void put_heading(report *page) {
    if (page->heading)
        fprintf(page->out, page->markup == DC_MARKDOWN ? "\n## %s\n\n" : "\n== %s\n", page->heading);
    page->heading = NULL;
}

static void begin_item(report *page) {
    put_heading(page);
    fputs(page->markup == DC_MARKDOWN ? "- " : "", page->out);
}

static void put_text(const report *page, const char *text) {
    dc_put_text(page->out, page->markup, text);
}

static void put_mutant(const report *page, size_t index) {
    const dc_mutants *set = page->matrix->set;
    const dc_mutant *mutant = &set->items[index];
    fprintf(page->out, "%s, line %zu, ", mutant->id,
            dc_source_position(&set->sources[mutant->edits->source], mutant->edits->start).line);
    put_text(page, mutant->name);
}

/* Frees `text`. In Markdown the fence is longer than any run of backticks in it. */
static void put_block(report *page, const char *language, char *text) {
    if (!text) {
        page->failed = true;
        return;
    }
    size_t fence = 3, kept = 0;
    for (const char *at = text; *at; at++) {
        fence = strspn(at, "`") >= fence ? strspn(at, "`") + 1 : fence;
        if (*at != '\r' || at[1] != '\n')
            text[kept++] = *at;
    }
    text[kept] = 0;
    for (int side = 0; side < 2; side++) {
        if (page->markup == DC_MARKDOWN) {
            fputs(side ? "" : "\n", page->out);
            for (size_t i = 0; i < fence; i++)
                fputc('`', page->out);
            fprintf(page->out, "%s\n", side ? "\n" : language);
        }
        if (side == 0)
            dc_put_lines(page->out, DC_TERMINAL, "", text);
    }
    free(text);
}

static char *render_witness(const dc_matrix *matrix, size_t mutant, bool as_arm) {
    char *text = NULL, name[32];
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    snprintf(name, sizeof name, "kills_%s", matrix->set->items[mutant].id);
    const dc_witness *witness = matrix->results[mutant].witness;
    const char *path = matrix->set->sources[matrix->set->items[mutant].edits[0].source].path;
    if (!as_arm)
        dc_report_witness(out, witness, "original", "mutant");
    else if (!dc_report_witness_arm_for(out, witness, path, name))
        dc_report_witness_arm(out, witness, matrix->arms.framework, name);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}

char *dc_report_missing_arm(const dc_matrix *matrix, size_t mutant) {
    return render_witness(matrix, mutant, true);
}

static void put_survivor(report *page, size_t index) {
    const dc_matrix *matrix = page->matrix;
    put_heading(page);
    fputs(page->markup == DC_MARKDOWN ? "### " : "\nSURVIVED ", page->out);
    put_mutant(page, index);
    fputc('\n', page->out);
    put_block(page, "diff", dc_mutant_diff(matrix->set, &matrix->set->items[index]));
    if (matrix->results[index].witness) {
        fputs("The smallest round that tells it from the original:\n", page->out);
        put_block(page, "text", render_witness(matrix, index, false));
        const dc_language language = matrix->set->sources[matrix->set->items[index].edits->source].language;
        const bool in_c = language != DC_LANGUAGE_PYTHON && language != DC_LANGUAGE_RUST;
        fprintf(page->out, "An arm that kills it, to paste %s:\n",
                in_c && matrix->arms.framework == DC_FRAMEWORK_OTHER ? "at the end of main()"
                                                                     : "among the others");
        put_block(page, in_c ? "c" : dc_language_name(language), dc_report_missing_arm(matrix, index));
    } else if (matrix->results[index].told_apart) {
        fprintf(page->out, "A round tells it from the original. A run with `--only %s` prints the arm.\n\n",
                matrix->set->items[index].id);
    } else if (matrix->shim_rounds) {
        fprintf(page->out,
                "None of the shim's %zu rounds tells it from the original: it may be equivalent.\n\n",
                matrix->shim_rounds);
    }
}

static bool is_unexplained(const dc_matrix *matrix, size_t mutant) {
    return !matrix->is_known[mutant] &&
           (!dc_config_reason(matrix->config, mutant) || dc_is_false_equivalent(matrix, mutant));
}

static void put_survivors(report *page) {
    const dc_matrix *matrix = page->matrix;
    page->heading = "Survivors";
    for (size_t i = 0; i < matrix->set->count; i++)
        if (matrix->set->items[i].selected && matrix->results[i].outcome == DC_MUTANT_SURVIVED &&
            is_unexplained(matrix, i))
            put_survivor(page, i);
}

/* With no arm to print, a line is enough: what is missing is a test of the statement, whatever the change. */
static void put_uncovered(report *page) {
    const dc_matrix *matrix = page->matrix;
    page->heading = "No coverage: no test reaches this code";
    for (size_t i = 0; i < matrix->set->count; i++) {
        if (matrix->results[i].outcome != DC_MUTANT_NO_COVERAGE || !is_unexplained(matrix, i))
            continue;
        if (matrix->results[i].told_apart) {
            put_survivor(page, i);
        } else {
            begin_item(page);
            put_mutant(page, i);
            fputc('\n', page->out);
        }
    }
}

static void put_known_survivors(report *page) {
    const dc_matrix *matrix = page->matrix;
    for (int caught = 0; caught < 2; caught++) {
        page->heading = caught ? "Listed as survivors, but caught now" : "Known survivors";
        for (size_t i = 0; i < matrix->set->count; i++) {
            const dc_mutant *mutant = &matrix->set->items[i];
            const bool caught_now = mutant->selected &&
                                    dc_mutant_outcome_is_caught(matrix->results[i].outcome) &&
                                    dc_survivors_list(&matrix->config->survivors, mutant);
            if (caught ? caught_now : matrix->is_known[i]) {
                begin_item(page);
                put_mutant(page, i);
                fputc('\n', page->out);
            }
        }
    }
}

static void put_broken_promises(report *page) {
    const dc_matrix *matrix = page->matrix;
    page->heading = "Broken claims";
    for (size_t i = 0; i < matrix->config->claim_count; i++) {
        const dc_claim *claim = &matrix->config->claims[i];
        if (dc_claim_holds(matrix, claim))
            continue;
        begin_item(page);
        fputs("arm \"", page->out);
        put_text(page, claim->arm);
        fputs("\" does not kill ", page->out);
        put_mutant(page, claim->mutant);
        fprintf(page->out, " (its outcome: %s)\n",
                dc_mutant_outcome_name(matrix->results[claim->mutant].outcome));
    }
    page->heading = "Declared equivalent, but not";
    for (size_t i = 0; i < matrix->set->count; i++)
        if (dc_is_false_equivalent(matrix, i)) {
            begin_item(page);
            put_mutant(page, i);
            fprintf(page->out, " (%s)\n",
                    matrix->results[i].told_apart ? "a round tells it from the original"
                                                  : dc_mutant_outcome_name(matrix->results[i].outcome));
        }
}

static void put_idle_arms(report *page) {
    const dc_matrix *matrix = page->matrix;
    page->heading = "Arms that kill nothing";
    for (size_t arm = 0; !matrix->partial && arm < matrix->arms.names.count; arm++)
        if (matrix->scores[arm].kills == 0) {
            begin_item(page);
            put_text(page, dc_arm_name(&matrix->arms, arm));
            fputc('\n', page->out);
        }
}

static void put_remark(report *page, size_t mutant, const char *remark) {
    begin_item(page);
    put_mutant(page, mutant);
    fputs(page->markup == DC_MARKDOWN ? ": " : "\n    ", page->out);
    put_text(page, remark);
    fputc('\n', page->out);
}

static void put_remarks(report *page) {
    const dc_matrix *matrix = page->matrix;
    page->heading = "Equivalent";
    for (size_t i = 0; i < matrix->set->count; i++)
        if (matrix->set->items[i].selected && dc_config_reason(matrix->config, i) &&
            !dc_is_false_equivalent(matrix, i))
            put_remark(page, i, dc_config_reason(matrix->config, i));
    static const char *const HEADINGS[] = {"Killed by an unknown arm", "Crashed", "Timed out", "Unbuildable"};
    for (dc_mutant_outcome outcome = 0; outcome < DC_COUNT(HEADINGS); outcome++) {
        page->heading = HEADINGS[outcome];
        for (size_t i = 0; i < matrix->set->count; i++)
            if (matrix->results[i].outcome == outcome && *matrix->results[i].detail)
                put_remark(page, i, matrix->results[i].detail);
    }
}

static bool has_silent_death(const dc_matrix *matrix) {
    for (size_t i = 0; i < matrix->set->count; i++)
        if (matrix->results[i].died && matrix->results[i].cells[0] == DC_ARM_ABSENT)
            return true;
    return false;
}

static void put_notes(report *page) {
    const dc_matrix *matrix = page->matrix;
    page->heading = "Notes";
    if (matrix->arms.repeated) {
        begin_item(page);
        fputs("Results that share a name count as one arm, so one of them may kill nothing unseen: ",
              page->out);
        put_text(page, matrix->arms.repeated);
        fputc('\n', page->out);
    }
    const char *const notes[] = {
        matrix->partial
            ? "Only some mutants were tried, so an arm that kills none of them does not fail the run."
            : NULL,
        matrix->shared_products
            ? "What the tests run may lie outside the scratch copy, where jobs would share it: one ran."
            : NULL,
        matrix->started_anew ? "The saved results were of other source, commands or arms, so none was used."
                             : NULL,
        matrix->arms.by_exit_code ? "The tests name no arm, so their exit code is the only one." : NULL,
        matrix->idle_arms && has_silent_death(matrix)
            ? "Some mutants ended the tests before any result. If an arm dies by `assert`, it gets the kill "
              "once each arm flushes its line."
            : NULL,
        matrix->shim_breaks_rule ? "The original breaks the accept rule (see `decodecheck seam`), so check "
                                   "what a printed arm expects."
                                 : NULL};
    for (size_t i = 0; i < DC_COUNT(notes); i++)
        if (notes[i]) {
            begin_item(page);
            fprintf(page->out, "%s\n", notes[i]);
        }
}

static void put_count(FILE *out, const char **separator, size_t count, const char *one, const char *many) {
    if (count) {
        fprintf(out, "%s%zu %s", *separator, count, count == 1 ? one : many);
        *separator = ", ";
    }
}

static void put_verdict(const report *page) {
    const dc_matrix *matrix = page->matrix;
    FILE *out = page->out;
    const char *separator = "\n";
    put_count(out, &separator, matrix->tried, "mutant", "mutants");
    if (matrix->partial)
        fprintf(out, " of %zu", matrix->set->count);
    put_count(out, &separator, matrix->resumed, "from saved results", "from saved results");
    put_count(out, &separator, matrix->set->skipped, "more in skipped code", "more in skipped code");
    put_count(out, &separator, matrix->arms.names.count, "arm", "arms");
    put_count(out, &separator, matrix->skipped_arms, "skipped arm", "skipped arms");
    put_count(out, &separator, matrix->jobs, "job", "jobs");
    fprintf(out, ", %.1f s:", matrix->setup_seconds + matrix->mutant_seconds);
    for (dc_mutant_outcome outcome = 0; outcome < DC_MUTANT_OUTCOME_COUNT; outcome++)
        if (outcome != DC_MUTANT_NO_COVERAGE || matrix->counts[outcome])
            fprintf(out, "%s %zu %s", outcome ? "," : "", matrix->counts[outcome],
                    dc_mutant_outcome_name(outcome));
    if (matrix->equivalent)
        fprintf(out, " (%zu declared equivalent)", matrix->equivalent);
    if (matrix->known)
        fprintf(out, " (%zu known)", matrix->known);
    fputs(page->markup == DC_MARKDOWN ? "\n\n" : "\n", out);
    if (matrix->passed) {
        fprintf(out, "PASS: no %s survivor%s", matrix->config->survivors.path ? "new" : "unexplained",
                matrix->idle_arms ? "" : ", and every arm kills");
        if (matrix->config->claim_count)
            fprintf(out, "; claims kept: %zu", matrix->config->claim_count);
    } else {
        separator = matrix->untried ? "INCOMPLETE: " : "FAIL: ";
        put_count(out, &separator, matrix->untried, "mutant not tried", "mutants not tried");
        put_count(out, &separator, matrix->unexplained, "unexplained survivor", "unexplained survivors");
        put_count(out, &separator, matrix->uncovered, "mutant with no coverage", "mutants with no coverage");
        put_count(out, &separator, matrix->arms_must_kill ? matrix->idle_arms : 0, "arm kills nothing",
                  "arms kill nothing");
        put_count(out, &separator, matrix->broken_claims, "broken claim", "broken claims");
        put_count(out, &separator, matrix->false_equivalents, "false equivalent", "false equivalents");
        if (*separator == 'F')
            fputs("FAIL: no mutant reached the tests", out);
    }
    fputc('\n', out);
}

static void put_findings(report *page) {
    put_survivors(page);
    put_uncovered(page);
    put_broken_promises(page);
    put_idle_arms(page);
    put_notes(page);
}

/* On a terminal the end is what one sees, so the findings and the verdict come last. In Markdown they lead.
 */
bool dc_report_mutation(FILE *out, dc_markup markup, const dc_matrix *matrix) {
    report page = {.out = out, .markup = markup, .matrix = matrix};
    if (matrix->tried == 0)
        return fputs("Nothing to do: no mutant lies in the changed lines, or in this shard.\n", out) >= 0;
    if (markup == DC_MARKDOWN) {
        fputs("# Mutation report\n", out);
        put_verdict(&page);
        put_findings(&page);
    }
    page.heading = "Kill matrix";
    put_heading(&page);
    page.failed |= !dc_report_kill_matrix(out, markup, matrix);
    page.heading = "Arms";
    put_heading(&page);
    page.failed |= !dc_report_arm_scores(out, markup, matrix);
    put_remarks(&page);
    put_known_survivors(&page);
    if (markup != DC_MARKDOWN) {
        put_findings(&page);
        put_verdict(&page);
    }
    return !page.failed;
}
