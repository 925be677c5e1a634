/* The target and the drafter of a run. One pair may serve any number of runs. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_MODELS_H
#define DC_RUNNERS_SUBJECTS_ENGINE_MODELS_H

#include "runners/subjects/engine/model.h"
#include "runners/subjects/engine/workload.h"

typedef struct dc_models {
    dc_blas blas;
    dc_model target, drafter;
} dc_models;

/* With no `target` folder the weights are seeded, by the workload's `seed` and `vocab`. With no `drafter`
 * folder the target's first layers draft. After an error there is nothing to close. */
bool dc_models_open(dc_models *models, const dc_workload *workload, const char *target, const char *drafter,
                    dc_error *error);
/* The longest sequence that both can hold. */
size_t dc_models_context(const dc_models *models);
/* dc_workload_fit for these models. */
bool dc_models_fit(const dc_models *models, dc_workload *workload, dc_error *error);
void dc_models_close(dc_models *models);

#endif
