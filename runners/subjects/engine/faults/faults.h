/* Mistakes that can be planted in the built-in engine. Each replaces some of its phases. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_FAULTS_FAULTS_H
#define DC_RUNNERS_SUBJECTS_ENGINE_FAULTS_FAULTS_H

#include "decodecheck/check.h"
#include "runners/subjects/engine/phases.h"

typedef enum dc_fault_kind {
    DC_FAULT_CAUSE, /* `check` knows it as a cause, by the same name unless `cause` gives one */
    DC_FAULT_ROUND,
    DC_FAULT_SAMPLING, /* how soon it shows is a matter of chance */
    DC_FAULT_FORWARD   /* every decision is right by its own logits, so only `compare` can see it */
} dc_fault_kind;

typedef struct dc_fault {
    const char *name;
    const char *summary; /* completes "The engine..." */
    dc_fault_kind kind;
    dc_check check;       /* the one that must catch it; not for DC_FAULT_FORWARD */
    const char *settings; /* a workload layer that, over the built-in one, makes it show; or NULL */
    dc_phases phases;
    const char *reason; /* of the first finding; NULL: any */
    const char *cause;
} dc_fault;

/* Each list ends with a zeroed fault. */
extern const dc_fault dc_history_faults[], dc_formula_faults[], dc_round_faults[], dc_sampling_faults[],
    dc_forward_faults[], dc_stage_faults[], dc_verifier_faults[];

/* Fault number `index` of them all, or NULL past the last. */
const dc_fault *dc_fault_at(size_t index);
const dc_fault *dc_fault_find(const char *name, dc_error *error);
/* Applies the layers of a run with no fixture: the built-in one, then that of `fault`, which may be NULL. */
bool dc_fault_prepare(const dc_fault *fault, dc_workload *workload, dc_error *error);

/* For the faults themselves: the honest decision on accept uniforms times `scale`, which it leaves as drawn.
 */
bool dc_decide_with_scaled_uniforms(dc_engine *engine, dc_engine_round *round, double scale);

/* The last request that started in the same slot, or NULL. */
const dc_sequence *dc_previous_in_slot(const dc_engine *engine, const dc_sequence *sequence);

#endif
