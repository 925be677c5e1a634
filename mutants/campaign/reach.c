/* Whether the tests reach a mutant's code. A run that passes shows nothing until they do. */
#include <string.h>

#include "mutants/campaign/job.h"

static bool is_same_trap(const dc_edit *a, const dc_edit *b) {
    return b->replacement && a->source == b->source && a->start == b->start && a->end == b->end &&
           strcmp(a->replacement, b->replacement) == 0;
}

void dc_reach_note(const dc_campaign_baseline *baseline, const dc_mutant *mutant, dc_reach reach) {
    const dc_mutants *set = baseline->set;
    for (size_t i = 0; mutant->trap.replacement && i < set->count; i++)
        if (is_same_trap(&mutant->trap, &set->items[i].trap))
            baseline->reach[i] = (uint8_t)reach;
}

bool dc_job_spring(dc_job *job, const dc_edit *edits, size_t count, bool stops_build, dc_reach *reach,
                   dc_error *error) {
    dc_mutant_result result = {.outcome = DC_MUTANT_SURVIVED};
    if (!dc_job_build(job, edits, count, &result, error))
        return false;
    if (result.outcome == DC_MUTANT_UNBUILDABLE) {
        *reach = stops_build ? DC_REACHED_IN_BINARY : DC_REACH_UNKNOWN;
        return true;
    }
    const bool in_binary = dc_job_compare(job, edits, count) == DC_BINARY_DIFFERS;
    if (!dc_job_test(job, &job->baseline->set->sources[edits->source], &result, error))
        return false;
    if (dc_mutant_outcome_is_caught(result.outcome))
        *reach = in_binary ? DC_REACHED_IN_BINARY : DC_REACHED;
    else
        *reach = result.outcome == DC_MUTANT_SURVIVED ? DC_NOT_REACHED : DC_REACH_UNKNOWN;
    return true;
}

bool dc_job_reach(dc_job *job, const dc_mutant *mutant, dc_reach *reach, dc_error *error) {
    *reach = job->baseline->reach[mutant - job->baseline->set->items];
    if (*reach != DC_REACH_UNKNOWN || !mutant->trap.replacement)
        return true;
    if (!dc_job_spring(job, &mutant->trap, 1, mutant->trap_stops_build, reach, error))
        return false;
    dc_reach_note(job->baseline, mutant, *reach);
    return true;
}
