/* What a recording came to. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_SUMMARY_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_SUMMARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/arena.h"

typedef struct dc_unchecked {
    const char *reason;
    size_t requests, steps;
    bool picks_only; /* their logits are checked */
} dc_unchecked;

/* Zeroed is empty. Free `arena` when done. */
typedef struct dc_record_summary {
    bool written;
    const char *settings_source;      /* "client", "sampler" or "mixed" */
    size_t requests, client_requests; /* these leave out the discarded ones */
    size_t discarded;                 /* runs of picks that a restored sampler threw away */
    size_t with_draws;   /* sampled requests with a grammar, whose draws are a request of their own */
    const char *release; /* of llama.cpp: our name for it, or its own words if `untried` */
    bool untried;
    uint64_t rows, drafter_decisions;
    int64_t proposed, accepted;
    dc_unchecked *unchecked;
    size_t unchecked_count;
    dc_arena arena;
} dc_record_summary;

#endif
