/* The chain that a client asked llama-server for, and what of its request the server did not apply. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_ASKED_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_ASKED_H

#include "runners/adapters/llamacpp/client_log.h"
#include "runners/adapters/llamacpp/recording.h"

typedef struct dc_asked_chain {
    dc_chain_settings settings;        /* each within the range that a trace allows */
    bool sent[DC_LLAMA_SETTING_COUNT]; /* the request gave this one, for a stage that it wants to run */
    bool has_order;                    /* the request has `samplers` */
} dc_asked_chain;

/* Starts from what the samplers were constructed with. If `answer` is not NULL, the server's echo replaces
 * that, and the client's request replaces both. */
dc_asked_chain dc_chain_asked(const dc_generation *generation, const dc_completion *answer);

/* Whether a stage with these settings can change a logit or a pick. */
bool dc_chain_acts(const dc_chain_settings *chain, dc_llama_stage stage);
/* Whether chance has a part in its picks. */
bool dc_chain_draws(const dc_chain_settings *chain);

/* The client's limit on the output, or DC_UNLIMITED. `body` may be NULL. */
int64_t dc_asked_max_tokens(const cJSON *body);

/* The keys of the request that the server is seen to have left out or changed. False without memory. */
bool dc_asked_unapplied(const dc_generation *generation, const dc_completion *answer, dc_arena *arena,
                        dc_names *keys);

#endif
