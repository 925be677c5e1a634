#include "runners/subjects/engine/models.h"

/* A prime, so that no tile size divides it. */
enum { SEEDED_VOCAB = 509 };

static bool open_both(dc_models *models, const dc_workload *workload, const char *target, const char *drafter,
                      dc_error *error) {
    const size_t vocab = workload->vocab ? workload->vocab : SEEDED_VOCAB;
    if (!(target ? dc_model_load(&models->target, target, error)
                 : dc_model_seed(&models->target, vocab, workload->seed, error)))
        return false;
    if (!drafter) {
        models->drafter = dc_model_first_half(&models->target);
        return true;
    }
    if (!dc_model_load(&models->drafter, drafter, error))
        return false;
    return models->drafter.vocab == models->target.vocab ||
           dc_fail(error, "the drafter %s has %zu tokens, but the target has %zu", drafter,
                   models->drafter.vocab, models->target.vocab);
}

bool dc_models_open(dc_models *models, const dc_workload *workload, const char *target, const char *drafter,
                    dc_error *error) {
    *models = (dc_models){0};
    if (dc_blas_load(&models->blas, error) && open_both(models, workload, target, drafter, error))
        return true;
    dc_models_close(models);
    return false;
}

size_t dc_models_context(const dc_models *models) {
    const size_t target = models->target.context, drafter = models->drafter.context;
    return target < drafter ? target : drafter;
}

bool dc_models_fit(const dc_models *models, dc_workload *workload, dc_error *error) {
    return dc_workload_fit(workload, models->target.vocab, dc_models_context(models), error);
}

void dc_models_close(dc_models *models) {
    dc_model_free(&models->target);
    dc_model_free(&models->drafter);
}
