/* Follows one process's samplers through its journal, and adds their generations to a recording.
 * Each function returns false only without memory. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_FOLLOW_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_FOLLOW_H

#include "runners/adapters/llamacpp/batches.h"
#include "runners/adapters/llamacpp/recording.h"

/* Zeroed, but for `recording`, is the start. */
typedef struct dc_llama_follower {
    dc_recording *recording;
    dc_llama_model *model;
    dc_batches batches;
    struct dc_live_sampler **samplers;
    size_t sampler_count, sampler_capacity;
} dc_llama_follower;

bool dc_follow_decision(dc_llama_follower *follower, uint64_t sampler, const dc_journal_decision *seen);
bool dc_follow_accept(dc_llama_follower *follower, uint64_t sampler, int32_t token);
bool dc_follow_copy(dc_llama_follower *follower, uint64_t sampler, const dc_journal_copy *copy);
/* `refused` is -1 if the grammar allowed the pick. */
void dc_follow_grammar(dc_llama_follower *follower, uint64_t sampler, int32_t refused);
/* A reset or a free. */
void dc_follow_forget(dc_llama_follower *follower, uint64_t sampler);
void dc_follow_free(dc_llama_follower *follower);

#endif
