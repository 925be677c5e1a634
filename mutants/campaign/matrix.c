#include "mutants/campaign/matrix.h"

#include <stdlib.h>
#include <string.h>

const char *dc_mutant_outcome_name(dc_mutant_outcome outcome) {
    static const char *const NAMES[DC_MUTANT_OUTCOME_COUNT] = {"killed",      "crashed",     "timed out",
                                                               "unbuildable", "same-binary", "survived"};
    return NAMES[outcome];
}

bool dc_claim_holds(const dc_matrix *matrix, const dc_claim *claim) {
    const size_t arm = dc_arms_find(&matrix->arms, claim->arm);
    return arm < matrix->arms.names.count && dc_arm_kills(matrix->results[claim->mutant].cells[arm]);
}

bool dc_is_false_equivalent(const dc_matrix *matrix, size_t mutant) {
    const dc_mutant_result *result = &matrix->results[mutant];
    return matrix->set->items[mutant].selected && dc_config_reason(matrix->config, mutant) &&
           (dc_mutant_outcome_is_caught(result->outcome) || result->witness);
}

static bool is_known_survivor(const dc_matrix *matrix, size_t mutant) {
    const dc_mutant *own = &matrix->set->items[mutant];
    const dc_survivors *survivors = &matrix->config->survivors;
    return own->selected && matrix->results[mutant].outcome == DC_MUTANT_SURVIVED &&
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

bool dc_starts_unbuilt_function(const dc_matrix *matrix, size_t mutant) {
    const dc_mutant *items = matrix->set->items, *own = &items[mutant];
    if (!own->selected || !*own->function || matrix->results[mutant].outcome != DC_MUTANT_SAME_BINARY)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < matrix->set->count; i++) {
        if (!items[i].selected || items[i].edits->source != own->edits->source ||
            strcmp(items[i].function, own->function) != 0 ||
            matrix->results[i].outcome == DC_MUTANT_UNBUILDABLE)
            continue;
        if (i < mutant || matrix->results[i].outcome != DC_MUTANT_SAME_BINARY)
            return false;
        count++;
    }
    return count >= 3;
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
    else if (result->outcome == DC_MUTANT_SURVIVED)
        ++*(dc_config_reason(matrix->config, mutant) ? &matrix->equivalent : &matrix->unexplained);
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
    matrix->partial = matrix->tried < matrix->set->count;
    matrix->arms_must_kill = !matrix->partial && !matrix->config->survivors.path;
    const size_t untested = matrix->counts[DC_MUTANT_UNBUILDABLE] + matrix->counts[DC_MUTANT_SAME_BINARY];
    matrix->passed = untested < matrix->tried && !matrix->unexplained && !matrix->false_equivalents &&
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
