#include "runners/tools/suite/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "reports/junit.h"
#include "reports/table.h"
#include "reports/verdict.h"
#include "support/json.h"

enum { SHOWN_GROUPS = 3 };

static const char *const VERDICTS[] = {"not-run", "pass", "caught", "fail"};
static const char *const CONTRASTS[] = {NULL, "control", "same", "changed"};

/* Quoted for a POSIX shell, so that a pasted line passes the same words. */
static void put_word(FILE *out, const char *word) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    const bool quoted = !*word || word[strspn(word, plain)];
    fputs(quoted ? " '" : " ", out);
    for (char *part; *word; free(part)) {
        const size_t length = strcspn(word, "'");
        part = strndup(word, length);
        dc_put_text(out, DC_TERMINAL, part ? part : "?");
        fputs(word[length] ? "'\\''" : "", out);
        word += length + (word[length] != 0);
    }
    fputs(quoted ? "'" : "", out);
}

static bool is_overridden(const dc_strings *env, size_t index) {
    const size_t length = strcspn(env->items[index], "=");
    for (size_t i = index + 1; i < env->count; i++)
        if (strcspn(env->items[i], "=") == length && strncmp(env->items[i], env->items[index], length) == 0)
            return true;
    return false;
}

static void put_command(FILE *out, const dc_cell *cell, const dc_strings *command) {
    fputs(" && env", out);
    for (int setting = 0; setting < 2; setting++) /* env takes its -u options first */
        for (size_t i = 0; i < cell->env.count; i++)
            if ((strchr(cell->env.items[i], '=') != NULL) == setting && !is_overridden(&cell->env, i)) {
                fputs(setting ? "" : " -u", out);
                put_word(out, cell->env.items[i]);
            }
    for (size_t i = 0; i < command->count; i++)
        put_word(out, command->items[i]);
}

static void put_command_line(FILE *out, const dc_cell *cell) {
    fputs("cd", out);
    put_word(out, cell->cwd);
    if (cell->setup.count)
        put_command(out, cell, &cell->setup);
    put_command(out, cell, &cell->argv);
    fputc('\n', out);
}

void dc_report_suite_plan(FILE *out, const dc_suite *suite) {
    for (size_t i = 0; i < suite->cell_count; i++) {
        dc_put_text(out, DC_TERMINAL, suite->cells[i].name);
        fputs("\n  ", out);
        put_command_line(out, &suite->cells[i]);
    }
}

/* DC_CELL_FAILURE_COUNT if there is none. */
static dc_cell_failure first_failure(const dc_cell *cell) {
    int failure = 0;
    while (failure < DC_CELL_FAILURE_COUNT && !cell->failures[failure])
        failure++;
    return (dc_cell_failure)failure;
}

static void put_details(FILE *out, const dc_cell *cell) {
    const bool failed = cell->verdict == DC_CELL_FAIL;
    for (int failure = 0; failure < DC_CELL_FAILURE_COUNT; failure++)
        if (cell->failures[failure] &&
            (failed || failure != DC_CELL_EXIT || first_failure(cell) == DC_CELL_EXIT)) {
            fprintf(out, "%s: ", dc_cell_failure_name((dc_cell_failure)failure));
            dc_put_text(out, DC_TERMINAL, cell->failures[failure]);
            fputc('\n', out);
        }
    const dc_result *result = cell->result;
    if (result)
        dc_report_gaps_text(out, result);
    for (size_t i = 0; result && i < result->group_count && i < (failed ? SHOWN_GROUPS : 1); i++)
        dc_report_finding_text(out, strrchr(cell->trace, '/') + 1, &result->groups[i].first);
    if (failed && !cell->failures[DC_CELL_FINDING] && cell->last_output && *cell->last_output) {
        fputs("output ends with:\n", out);
        dc_put_lines(out, DC_TERMINAL, "  ", cell->last_output);
    }
    if (cell->kept) {
        fputs("kept in:", out);
        put_word(out, cell->folder);
        fputc('\n', out);
    }
    if (failed) {
        fputs("repeat: ", out);
        put_command_line(out, cell);
    }
}

/* Lines that are safe on a terminal. NULL without memory. */
static const char *details_of(dc_arena *arena, const dc_cell *cell) {
    char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return NULL;
    put_details(memory, cell);
    const char *copy = fclose(memory) == 0 && text ? dc_arena_text(arena, text) : NULL;
    free(text);
    return copy;
}

static void add_verdict_cell(dc_table *table, const dc_cell *cell) {
    const dc_cell_failure failure = first_failure(cell);
    if (cell->verdict == DC_CELL_FAIL && failure < DC_CELL_FAILURE_COUNT)
        dc_table_cell(
            table, "FAIL %s",
            dc_cell_failure_name(cell->failures[DC_CELL_NOT_CAUGHT] ? DC_CELL_NOT_CAUGHT : failure));
    else if (cell->verdict == DC_CELL_PASS && dc_gaps_shown(cell->result))
        dc_table_cell(table, "pass with gaps");
    else
        dc_table_cell(table, "%s", VERDICTS[cell->verdict]);
}

static bool put_cell_table(FILE *out, const dc_suite *suite, dc_markup markup) {
    static const char *const headings[] = {"verdict",  "rows",         "accepted",
                                           "rejected", "after resume", "seconds"};
    const bool controlled = suite->control.count > 0;
    dc_table table = {.columns = suite->axes.count + DC_COUNT(headings) + controlled};
    for (size_t axis = 0; axis < suite->axes.count; axis++)
        dc_table_cell(&table, "%s", suite->axes.items[axis]);
    for (size_t i = 0; i < DC_COUNT(headings); i++)
        dc_table_cell(&table, "%s", headings[i]);
    if (controlled)
        dc_table_cell(&table, "transcript");
    for (const dc_cell *cell = suite->cells; cell < suite->cells + suite->cell_count; cell++) {
        for (size_t axis = 0; axis < suite->axes.count; axis++)
            dc_table_cell(&table, "%s", cell->choices.items[axis]);
        add_verdict_cell(&table, cell);
        const dc_coverage covered = cell->result ? cell->result->coverage : (dc_coverage){0};
        const uint64_t counts[] = {covered.rows, covered.accepted, covered.rejections,
                                   covered.rows_after_resume};
        for (size_t i = 0; i < DC_COUNT(counts); i++)
            dc_table_cell(&table, "%" PRIu64, counts[i]);
        dc_table_cell(&table, "%.1f", cell->seconds);
        if (controlled)
            dc_table_cell(&table, "%s", CONTRASTS[cell->contrast] ? CONTRASTS[cell->contrast] : "-");
    }
    return dc_table_print(out, markup, &table);
}

static bool is_met(const dc_demand_result *demand) {
    return demand->got >= demand->wanted;
}

static bool put_demand_table(FILE *out, const dc_suite *suite, dc_markup markup) {
    static const char *const headings[] = {"demand", "verdict", "at least", "reached"};
    dc_table table = {.columns = DC_COUNT(headings)};
    for (size_t i = 0; i < DC_COUNT(headings); i++)
        dc_table_cell(&table, "%s", headings[i]);
    for (size_t i = 0; i < suite->demand_count; i++) {
        const dc_demand_result *demand = &suite->demand_results[i];
        dc_table_cell(&table, "%s", demand->name);
        dc_table_cell(&table, "%s", is_met(demand) ? "met" : "FAIL");
        dc_table_cell(&table, "%" PRIu64, demand->wanted);
        dc_table_cell(&table, "%" PRIu64, demand->got);
    }
    fputc('\n', out);
    return dc_table_print(out, markup, &table);
}

static void put_conclusion(FILE *out, const dc_suite *suite, dc_markup markup) {
    size_t cells[DC_COUNT(VERDICTS)] = {0}, met = 0, with_gaps = 0;
    uint64_t rows = 0;
    for (const dc_cell *cell = suite->cells; cell < suite->cells + suite->cell_count; cell++) {
        cells[cell->verdict]++;
        with_gaps += cell->verdict == DC_CELL_PASS && dc_gaps_shown(cell->result);
        rows += cell->verdict == DC_CELL_PASS ? cell->result->coverage.rows : 0;
    }
    for (size_t i = 0; i < suite->demand_count; i++)
        met += is_met(&suite->demand_results[i]);
    fputs(suite->verdict == DC_PASS   ? "\nPASS "
          : suite->verdict == DC_FAIL ? "\nFAIL "
                                      : "\nINTERRUPTED ",
          out);
    dc_put_text(out, markup, suite->name);
    fprintf(out, ": %zu cell%s", suite->cell_count, suite->cell_count == 1 ? "" : "s");
    if (cells[DC_CELL_PASS])
        fprintf(out, "; %zu passed, on %" PRIu64 " rows", cells[DC_CELL_PASS], rows);
    if (with_gaps)
        fprintf(out, ", %zu of them with gaps", with_gaps);
    if (cells[DC_CELL_CAUGHT])
        fprintf(out, "; %zu failed as expected", cells[DC_CELL_CAUGHT]);
    if (cells[DC_CELL_FAIL])
        fprintf(out, "; %zu failed", cells[DC_CELL_FAIL]);
    if (cells[DC_CELL_NOT_RUN])
        fprintf(out, "; %zu not run", cells[DC_CELL_NOT_RUN]);
    if (suite->demand_count)
        fprintf(out, "; %zu of %zu demands met", met, suite->demand_count);
    fputs(suite->partial ? "; only a part of the matrix ran, so \"require\" was not judged\n" : "\n", out);
}

static bool put_summary(FILE *out, dc_arena *arena, const dc_suite *suite, dc_markup markup) {
    if (!put_cell_table(out, suite, markup) || (suite->demand_count && !put_demand_table(out, suite, markup)))
        return false;
    for (const dc_cell *cell = suite->cells; cell < suite->cells + suite->cell_count; cell++) {
        if (cell->verdict != DC_CELL_FAIL && cell->verdict != DC_CELL_CAUGHT && !cell->kept &&
            !dc_gaps_shown(cell->result))
            continue;
        const char *details = details_of(arena, cell);
        if (!details)
            return false;
        fprintf(out, "\n%s: ", cell->verdict == DC_CELL_FAIL ? "FAIL" : VERDICTS[cell->verdict]);
        dc_put_text(out, markup, cell->name);
        fputs(markup == DC_MARKDOWN ? "\n\n" : "\n", out);
        /* Four spaces make a code block, which no text within it can close. */
        dc_put_lines(out, DC_TERMINAL, markup == DC_MARKDOWN ? "    " : "  ", details);
    }
    put_conclusion(out, suite, markup);
    return true;
}

static bool put_junit(FILE *out, dc_arena *arena, const dc_suite *suite) {
    dc_junit_case *cases = dc_arena_alloc(arena, suite->cell_count + suite->demand_count, sizeof *cases);
    bool ok = cases != NULL;
    for (size_t i = 0; ok && i < suite->cell_count; i++) {
        const dc_cell *cell = &suite->cells[i];
        const dc_cell_failure failure = first_failure(cell);
        cases[i] = (dc_junit_case){.name = cell->name,
                                   .detail = details_of(arena, cell),
                                   .seconds = cell->seconds,
                                   .gaps = cell->result ? cell->result->gaps : NULL,
                                   .gap_count = dc_gaps_shown(cell->result)};
        if (cell->verdict == DC_CELL_NOT_RUN) {
            cases[i].verdict = DC_ERROR;
            cases[i].summary = "the suite was interrupted";
        } else if (cell->verdict == DC_CELL_FAIL && failure < DC_CELL_FAILURE_COUNT) {
            cases[i].verdict = DC_FAIL;
            cases[i].summary =
                dc_arena_printf(arena, "%s: %s", dc_cell_failure_name(failure), cell->failures[failure]);
        } else {
            cases[i].summary = dc_arena_printf(arena, "%s: %" PRIu64 " rows", VERDICTS[cell->verdict],
                                               cell->result ? cell->result->coverage.rows : 0);
        }
        ok = cases[i].summary && cases[i].detail;
    }
    for (size_t i = 0; ok && i < suite->demand_count; i++) {
        const dc_demand_result *demand = &suite->demand_results[i];
        dc_junit_case *test = &cases[suite->cell_count + i];
        test->name = dc_arena_printf(arena, "require %s", demand->name);
        test->verdict = is_met(demand) ? DC_PASS : DC_FAIL;
        test->summary =
            dc_arena_printf(arena, "%" PRIu64 " of the %" PRIu64 " demanded", demand->got, demand->wanted);
        ok = test->name && test->summary;
    }
    if (ok)
        dc_report_junit(out, suite->name, cases, suite->cell_count + suite->demand_count);
    return ok;
}

static void add_cell_json(cJSON *cells, const dc_suite *suite, const dc_cell *cell) {
    cJSON *object = dc_json_object(cells, NULL);
    dc_json_text(object, "name", cell->name);
    cJSON *choices = dc_json_object(object, "choices");
    for (size_t axis = 0; axis < suite->axes.count; axis++)
        dc_json_text(choices, suite->axes.items[axis], cell->choices.items[axis]);
    dc_json_text(object, "verdict", VERDICTS[cell->verdict]);
    cJSON *failures = dc_json_object(object, "failures");
    for (int failure = 0; failure < DC_CELL_FAILURE_COUNT; failure++)
        if (cell->failures[failure])
            dc_json_text(failures, dc_cell_failure_name((dc_cell_failure)failure), cell->failures[failure]);
    dc_json_int(object, "rows", cell->result ? (int64_t)cell->result->coverage.rows : 0);
    dc_json_text(object, "transcript", CONTRASTS[cell->contrast]);
    dc_json_double(object, "seconds", cell->seconds);
    dc_json_text(object, "kept", cell->kept ? cell->folder : NULL);
    dc_json_add(object, "check", cell->result ? dc_report_verdict_json(cell->result) : cJSON_CreateNull());
}

static bool put_json(FILE *out, const dc_suite *suite) {
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", dc_verdict_name(suite->verdict));
    dc_json_text(root, "name", suite->name);
    dc_json_bool(root, "partial", suite->partial);
    cJSON *cells = dc_json_array(root, "cells"), *demands = dc_json_array(root, "demands");
    for (size_t i = 0; i < suite->cell_count; i++)
        add_cell_json(cells, suite, &suite->cells[i]);
    for (size_t i = 0; i < suite->demand_count; i++) {
        const dc_demand_result *demand = &suite->demand_results[i];
        cJSON *object = dc_json_object(demands, NULL);
        dc_json_text(object, "name", demand->name);
        dc_json_bool(object, "met", is_met(demand));
        dc_json_int(object, "least", (int64_t)demand->wanted);
        dc_json_int(object, "reached", (int64_t)demand->got);
    }
    return dc_json_print(out, root);
}

bool dc_report_suite(FILE *out, const dc_suite *suite, dc_suite_format format) {
    if (format == DC_SUITE_JSON)
        return put_json(out, suite);
    dc_arena arena = {0};
    const bool ok =
        format == DC_SUITE_JUNIT
            ? put_junit(out, &arena, suite)
            : put_summary(out, &arena, suite, format == DC_SUITE_TEXT ? DC_TERMINAL : DC_MARKDOWN);
    dc_arena_free(&arena);
    return ok;
}
