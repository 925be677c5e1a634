/* A generation's settings as the trace's params. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_SETTINGS_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_SETTINGS_H

#include "runners/adapters/llamacpp/client_log.h"
#include "runners/adapters/llamacpp/recording.h"

/* The settings of dc_chain_asked, the bias, and what the server did not apply. *unchecked is set to why no
 * row can be held to them, or NULL. False without memory. */
bool dc_settings_params(const dc_generation *generation, const dc_completion *answer, dc_arena *arena,
                        dc_params *params, const char **unchecked);

/* Names the one stage that keeps the picks from being checked. False without memory. */
bool dc_settings_add_unmodelled(dc_params *params, const char *name, dc_arena *arena);

/* Whether the sampler's settings are those that the client asked for. */
bool dc_settings_agree(const dc_params *held, const dc_params *asked);

#endif
