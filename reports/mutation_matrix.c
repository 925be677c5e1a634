/* The tables of a mutation report. */
#include <string.h>

#include "reports/mutation.h"
#include "reports/table.h"

static char cell_letter(const dc_mutant_result *result, size_t arm) {
    static const char LETTERS[] = {
        [DC_ARM_ABSENT] = '-',    [DC_ARM_SKIPPED] = '-', [DC_ARM_PASSED] = '.', [DC_ARM_UNFINISHED] = 'C',
        [DC_ARM_TIMED_OUT] = 'T', [DC_ARM_CRASHED] = 'C', [DC_ARM_FAILED] = 'K'};
    return LETTERS[result->cells[arm]];
}

static size_t line_of(const dc_mutants *set, const dc_mutant *mutant) {
    return dc_source_position(&set->sources[mutant->edits->source], mutant->edits->start).line;
}

static const char *outcome_word(const dc_matrix *matrix, size_t mutant) {
    const dc_mutant_outcome outcome = matrix->results[mutant].outcome;
    const bool explained =
        dc_config_reason(matrix->config, mutant) && !dc_is_false_equivalent(matrix, mutant);
    return dc_mutant_outcome_is_missed(outcome) && explained ? "equivalent" : dc_mutant_outcome_name(outcome);
}

/* One character for each arm, under its number written downwards. */
static void put_text_matrix(FILE *out, const dc_matrix *matrix) {
    const dc_mutants *set = matrix->set;
    const size_t arms = matrix->arms.names.count;
    size_t power = 1;
    while (power * 10 <= arms)
        power *= 10;
    for (; power; power /= 10) {
        for (size_t number = 1; number <= arms; number++)
            fputc(number < power ? ' ' : '0' + (int)(number / power % 10), out);
        fputs(power == 1 ? "  id        outcome      line  mutant\n" : "\n", out);
    }
    for (size_t i = 0; i < set->count; i++) {
        if (!set->items[i].selected)
            continue;
        for (size_t arm = 0; arm < arms; arm++)
            fputc(cell_letter(&matrix->results[i], arm), out);
        fprintf(out, "  %s  %-11s %5zu  ", set->items[i].id, outcome_word(matrix, i),
                line_of(set, &set->items[i]));
        dc_put_text(out, DC_TERMINAL, set->items[i].name);
        fputc('\n', out);
    }
}

static void add_heads(dc_table *table, const char *const *heads) {
    for (; *heads; heads++)
        dc_table_cell(table, "%s", *heads);
}

bool dc_report_kill_matrix(FILE *out, dc_markup markup, const dc_matrix *matrix) {
    fputs("One column for each arm: K failed, C crashed, T timed out, . passed, - no result.\n\n", out);
    if (markup == DC_TERMINAL) {
        put_text_matrix(out, matrix);
        return true;
    }
    const dc_mutants *set = matrix->set;
    const size_t arms = matrix->arms.names.count;
    dc_table table = {.columns = 4 + arms};
    add_heads(&table, (const char *const[]){"id", "outcome", "line", "mutant", NULL});
    for (size_t arm = 0; arm < arms; arm++)
        dc_table_cell(&table, "%zu", arm + 1);
    for (size_t i = 0; i < set->count; i++) {
        if (!set->items[i].selected)
            continue;
        add_heads(&table, (const char *const[]){set->items[i].id, outcome_word(matrix, i), NULL});
        dc_table_cell(&table, "%zu", line_of(set, &set->items[i]));
        dc_table_cell(&table, "%s", set->items[i].name);
        for (size_t arm = 0; arm < arms; arm++)
            dc_table_cell(&table, "%c", cell_letter(&matrix->results[i], arm));
    }
    return dc_table_print(out, markup, &table);
}

static const char *unique_kills(const dc_matrix *matrix, size_t arm, dc_arena *arena) {
    const size_t width = sizeof matrix->set->items->id;
    char *ids = dc_arena_alloc(arena, matrix->scores[arm].unique + 1, width), *end = ids;
    for (size_t i = 0; ids && matrix->scores[arm].unique && i < matrix->set->count; i++) {
        const dc_mutant_result *result = &matrix->results[i];
        if (result->cells && dc_arm_kills(result->cells[arm]) && dc_sole_killer(matrix, i) == arm)
            end += snprintf(end, width + 1, "%s%s", end > ids ? " " : "", matrix->set->items[i].id);
    }
    return ids;
}

bool dc_report_arm_scores(FILE *out, dc_markup markup, const dc_matrix *matrix) {
    dc_table table = {.columns = 6};
    add_heads(&table, (const char *const[]){"column", "arm", "kills", "claims", "unique",
                                            "killed by it alone", NULL});
    for (size_t arm = 0; arm < matrix->arms.names.count; arm++) {
        const dc_arm_score *score = &matrix->scores[arm];
        const char *ids = unique_kills(matrix, arm, &table.arena);
        table.failed |= !ids;
        dc_table_cell(&table, "%zu", arm + 1);
        dc_table_cell(&table, "%s", dc_arm_name(&matrix->arms, arm));
        dc_table_cell(&table, "%zu", score->kills);
        dc_table_cell(&table, "%zu", score->claims);
        dc_table_cell(&table, "%zu", score->unique);
        dc_table_cell(&table, "%s", ids ? ids : "");
    }
    return dc_table_print(out, markup, &table);
}

bool dc_report_mutant_list(FILE *out, dc_markup markup, const dc_mutants *set) {
    dc_table table = {.columns = 4};
    add_heads(&table, (const char *const[]){"id", "operator", "line", "mutant", NULL});
    for (const dc_mutant *mutant = set->items; mutant < set->items + set->count; mutant++) {
        if (!mutant->selected)
            continue;
        add_heads(&table, (const char *const[]){mutant->id, dc_operator_name(mutant->kind), NULL});
        dc_table_cell(&table, "%zu", line_of(set, mutant));
        dc_table_cell(&table, "%s", mutant->name);
    }
    return dc_table_print(out, markup, &table);
}
