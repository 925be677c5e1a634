/* A generation's settings as the trace's params. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_SETTINGS_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_SETTINGS_H

#include "runners/adapters/llamacpp/client_log.h"
#include "runners/adapters/llamacpp/recording.h"

/* Starts from what the sampler was constructed with. If `answer` is not NULL, the server's echo replaces
 * that, and the client's request replaces both. *unmodelled is set to what the oracle cannot model, or NULL.
 * False without memory. */
bool dc_settings_params(const dc_generation *generation, const dc_completion *answer, dc_arena *arena,
                        dc_params *params, const char **unmodelled);

/* Whether two sets lead to the same rows and the same draw. */
bool dc_settings_agree(const dc_params *a, const dc_params *b);

/* Whether the chain runs the stages that are switched on in this order. */
bool dc_settings_fit_order(const dc_generation *generation, const dc_params *params,
                           const dc_stage order[DC_STAGE_COUNT]);

#endif
