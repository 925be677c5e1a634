#include "runners/subjects/engine/faults/faults.h"

#include <string.h>

#include "support/nearest.h"

const dc_fault *dc_fault_at(size_t index) {
    static const dc_fault *const lists[] = {
        dc_history_faults, dc_formula_faults,  dc_round_faults,   dc_sampling_faults,
        dc_stage_faults,   dc_verifier_faults, dc_forward_faults, NULL};
    for (size_t i = 0; lists[i]; i++)
        for (const dc_fault *fault = lists[i]; fault->name; fault++)
            if (index-- == 0)
                return fault;
    return NULL;
}

const dc_fault *dc_fault_find(const char *name, dc_error *error) {
    dc_nearest nearest = {.word = name};
    for (size_t i = 0; dc_fault_at(i); i++) {
        if (strcmp(name, dc_fault_at(i)->name) == 0)
            return dc_fault_at(i);
        dc_nearest_offer(&nearest, dc_fault_at(i)->name);
    }
    if (nearest.name)
        dc_error_set(error, "unknown fault \"%s\"; did you mean \"%s\"?", name, nearest.name);
    else
        dc_error_set(error, "unknown fault \"%s\"; `decodecheck run --list-faults` lists them", name);
    return NULL;
}

bool dc_fault_prepare(const dc_fault *fault, dc_workload *workload, dc_error *error) {
    return dc_workload_apply_text(workload, dc_built_in_layer, error) &&
           (!fault || !fault->settings || dc_workload_apply_text(workload, fault->settings, error));
}
