#include <inttypes.h>
#include <string.h>

#include "runners/tools/suite/cell.h"

static bool is_control_of(const dc_suite *suite, const dc_cell *control, const dc_cell *cell) {
    for (size_t axis = 0; axis < suite->control.count; axis++) {
        const char *wanted =
            suite->control.items[axis] ? suite->control.items[axis] : cell->choices.items[axis];
        if (strcmp(control->choices.items[axis], wanted) != 0)
            return false;
    }
    return suite->control.count > 0;
}

static bool compare_with_control(const dc_suite *suite, dc_cell *cell) {
    if (is_control_of(suite, cell, cell)) {
        cell->contrast = DC_IS_CONTROL;
        return true;
    }
    for (size_t i = 0; cell->verdict == DC_CELL_PASS && i < suite->cell_count; i++)
        if (suite->cells[i].verdict == DC_CELL_PASS && is_control_of(suite, &suite->cells[i], cell))
            return dc_cell_contrast_with(cell, &suite->cells[i]);
    return true;
}

static bool has_only_allowed_gaps(const dc_result *result, const dc_demands *demands) {
    for (size_t i = 0; i < result->gap_count; i++)
        if (!dc_strings_has(&demands->allowed_gaps, result->gaps[i].reason))
            return false;
    return true;
}

/* Lists every demand with what the passing ones among `cells` reached. NULL without memory. */
static dc_demand_result *measure(dc_arena *arena, const dc_demands *demands, const dc_cell *cells,
                                 size_t cell_count, size_t *count) {
    dc_coverage total = {0};
    uint64_t changed = 0, tested = 0, passed = 0, without_gaps = 0;
    for (const dc_cell *cell = cells; cell < cells + cell_count; cell++) {
        if (cell->verdict != DC_CELL_PASS)
            continue;
#define ADD(counter) total.counter += cell->result->coverage.counter;
        DC_DEMAND_COUNTERS(ADD)
        changed += cell->contrast == DC_CHANGED_TOKENS;
        tested += cell->result->distribution.tokens;
        passed++;
        without_gaps += has_only_allowed_gaps(cell->result, demands);
    }
#define RESULT(counter) {#counter, demands->least.counter, total.counter},
    const dc_demand_result counters[] = {
        {"cells_without_gaps", demands->limits_gaps ? passed : 0, without_gaps},
        {"distribution_tokens", demands->distribution_tokens, tested},
        DC_DEMAND_COUNTERS(RESULT)};
    dc_demand_result *results =
        dc_arena_alloc(arena, DC_COUNT(counters) + demands->resume_modes.count + 1, sizeof *results);
    if (!results)
        return NULL;
    *count = 0;
    for (size_t i = 0; i < DC_COUNT(counters); i++)
        if (counters[i].wanted)
            results[(*count)++] = counters[i];
    for (size_t i = 0; i < demands->resume_modes.count; i++) {
        const char *mode = demands->resume_modes.items[i];
        dc_demand_result result = {dc_arena_printf(arena, "rows after %s", mode), 1, 0};
        if (!result.name)
            return NULL;
        for (const dc_cell *cell = cells; cell < cells + cell_count; cell++)
            result.got += cell->verdict == DC_CELL_PASS ? dc_cell_rows_after(cell, mode) : 0;
        results[(*count)++] = result;
    }
    if (demands->changed_transcript)
        results[(*count)++] = (dc_demand_result){"changed_transcript", 1, changed};
    return results;
}

bool dc_cell_judge_demands(dc_cell *cell, bool compared) {
    dc_demands demands = cell->demands;
    demands.changed_transcript &= compared && cell->contrast != DC_IS_CONTROL;
    size_t count = 0;
    const dc_demand_result *results = measure(&cell->arena, &demands, cell, 1, &count);
    const char *unmet = results ? "" : NULL;
    for (size_t i = 0; unmet && i < count; i++)
        if (results[i].got < results[i].wanted)
            unmet = dc_arena_printf(&cell->arena, "%s%s%s: %" PRIu64 " of the %" PRIu64 " demanded", unmet,
                                    *unmet ? "; " : "", results[i].name, results[i].got, results[i].wanted);
    if (unmet && *unmet)
        dc_cell_fail(cell, DC_CELL_COVERAGE, "%s", unmet);
    return unmet != NULL;
}

bool dc_suite_judge_coverage(dc_suite *suite, dc_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < suite->cell_count; i++)
        ok = compare_with_control(suite, &suite->cells[i]);
    for (size_t i = 0; ok && i < suite->cell_count; i++)
        ok = suite->cells[i].verdict != DC_CELL_PASS || dc_cell_judge_demands(&suite->cells[i], true);
    if (ok && !suite->partial) {
        suite->demand_results =
            measure(&suite->arena, &suite->demands, suite->cells, suite->cell_count, &suite->demand_count);
        ok = suite->demand_results != NULL;
    }
    return ok || dc_fail_memory(error);
}
