#include "mutants/campaign/matrix.h"

#include <stdlib.h>
#include <string.h>

const char *dc_mutant_outcome_name(dc_mutant_outcome outcome) {
    static const char *const NAMES[DC_MUTANT_OUTCOME_COUNT] = {
        "killed", "crashed", "timed out", "unbuildable", "same-binary", "survived", "no coverage"};
    return NAMES[outcome];
}

bool dc_matrix_allocate(dc_matrix *matrix) {
    matrix->results = dc_arena_alloc(&matrix->arena, matrix->set->count, sizeof *matrix->results);
    for (size_t i = 0; matrix->results && i < matrix->set->count; i++)
        if (matrix->set->items[i].selected &&
            !(matrix->results[i].cells = dc_arena_alloc(&matrix->arena, matrix->arms.names.count, 1)))
            return false;
    return matrix->results != NULL;
}

bool dc_claim_holds(const dc_matrix *matrix, const dc_claim *claim) {
    if (!matrix->set->items[claim->mutant].selected)
        return true;
    const size_t arm = dc_arms_find(&matrix->arms, claim->arm);
    return arm < matrix->arms.names.count && dc_arm_kills(matrix->results[claim->mutant].cells[arm]);
}

bool dc_is_false_equivalent(const dc_matrix *matrix, size_t mutant) {
    const dc_mutant_result *result = &matrix->results[mutant];
    return matrix->set->items[mutant].selected && dc_config_reason(matrix->config, mutant) &&
           (dc_mutant_outcome_is_caught(result->outcome) || result->told_apart);
}

static bool is_known_survivor(const dc_matrix *matrix, size_t mutant) {
    const dc_mutant *own = &matrix->set->items[mutant];
    const dc_survivors *survivors = &matrix->config->survivors;
    return own->selected && dc_mutant_outcome_is_missed(matrix->results[mutant].outcome) &&
           !dc_config_reason(matrix->config, mutant) &&
           (survivors->updating || dc_survivors_list(survivors, own));
}

size_t dc_sole_killer(const dc_matrix *matrix, size_t mutant) {
    const size_t count = matrix->arms.names.count;
    size_t killer = count, killers = 0;
    for (size_t arm = 0; matrix->set->items[mutant].selected && arm < count; arm++)
        if (dc_arm_kills(matrix->results[mutant].cells[arm]) && killers++ == 0)
            killer = arm;
    return killers == 1 ? killer : count;
}

/* The first arm with no result, if the run died and no later arm has one. Otherwise the count of arms. */
static size_t arm_at_death(const dc_matrix *matrix, size_t mutant) {
    const dc_mutant_result *result = &matrix->results[mutant];
    const size_t count = matrix->arms.names.count;
    size_t arm = count;
    while (result->died && arm > 0 && result->cells[arm - 1] == DC_ARM_ABSENT)
        arm--;
    return arm;
}

/* An arm that dies by `assert` prints nothing, but the death is its kill. Which arm that was is plain if
 * there is only one, or if the arms print in turn and some death has shown that their lines are not held
 * back. */
static void blame_deaths(dc_matrix *matrix) {
    const size_t count = matrix->arms.names.count;
    const bool in_turn = matrix->arms.framework == DC_FRAMEWORK_OTHER && !matrix->arms.from_runner;
    bool flushes = false;
    for (size_t i = 0; in_turn && i < matrix->set->count; i++)
        flushes |= arm_at_death(matrix, i) > 0 && arm_at_death(matrix, i) < count;
    for (size_t i = 0; (count == 1 || flushes) && i < matrix->set->count; i++) {
        dc_mutant_result *result = &matrix->results[i];
        const size_t arm = count == 1 ? 0 : arm_at_death(matrix, i);
        if (result->died && arm < count)
            result->cells[arm] = result->outcome == DC_MUTANT_TIMED_OUT ? DC_ARM_TIMED_OUT : DC_ARM_CRASHED;
    }
}

static void count_mutant(dc_matrix *matrix, size_t mutant) {
    const dc_mutant_result *result = &matrix->results[mutant];
    const size_t arm_count = matrix->arms.names.count;
    matrix->tried++;
    matrix->is_known[mutant] = is_known_survivor(matrix, mutant);
    matrix->counts[result->outcome]++;
    if (dc_is_false_equivalent(matrix, mutant))
        matrix->false_equivalents++;
    else if (matrix->is_known[mutant])
        matrix->known++;
    else if (dc_config_reason(matrix->config, mutant))
        matrix->equivalent += dc_mutant_outcome_is_missed(result->outcome);
    else if (dc_mutant_outcome_is_missed(result->outcome))
        ++*(result->outcome == DC_MUTANT_SURVIVED ? &matrix->unexplained : &matrix->uncovered);
    for (size_t arm = 0; arm < arm_count; arm++)
        matrix->scores[arm].kills += dc_arm_kills(result->cells[arm]);
    const size_t killer = dc_sole_killer(matrix, mutant);
    if (killer < arm_count)
        matrix->scores[killer].unique++;
}

bool dc_matrix_judge(dc_matrix *matrix) {
    const size_t arm_count = matrix->arms.names.count;
    matrix->scores = dc_arena_alloc(&matrix->arena, arm_count, sizeof *matrix->scores);
    matrix->is_known = dc_arena_alloc(&matrix->arena, matrix->set->count, sizeof *matrix->is_known);
    if (!matrix->scores || !matrix->is_known)
        return false;
    blame_deaths(matrix);
    for (size_t i = 0; i < matrix->set->count; i++)
        if (matrix->set->items[i].selected)
            count_mutant(matrix, i);
    for (size_t i = 0; i < matrix->config->claim_count; i++) {
        const dc_claim *claim = &matrix->config->claims[i];
        matrix->scores[dc_arms_find(&matrix->arms, claim->arm)].claims++;
        matrix->broken_claims += !dc_claim_holds(matrix, claim);
    }
    for (size_t arm = 0; arm < arm_count; arm++)
        matrix->idle_arms += matrix->scores[arm].kills == 0;
    matrix->partial = matrix->tried + matrix->set->skipped < matrix->set->count;
    matrix->arms_must_kill = matrix->tried && !matrix->partial && !matrix->config->survivors.path;
    const size_t untested = matrix->counts[DC_MUTANT_UNBUILDABLE] + matrix->counts[DC_MUTANT_SAME_BINARY];
    matrix->passed = (untested < matrix->tried || !matrix->tried) && !matrix->untried &&
                     !matrix->unexplained && !matrix->uncovered && !matrix->false_equivalents &&
                     !matrix->broken_claims && (!matrix->arms_must_kill || !matrix->idle_arms);
    return true;
}

void dc_matrix_free(dc_matrix *matrix) {
    for (size_t i = 0; matrix->results && i < matrix->set->count; i++)
        free(matrix->results[i].witness);
    dc_arms_free(&matrix->arms);
    free(matrix->log);
    dc_arena_free(&matrix->arena);
}
