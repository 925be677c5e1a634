#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_CANDIDATES_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_CANDIDATES_H

#include <math.h>

#include "runners/adapters/llamacpp/abi.h"

/* Candidates, in whatever order, as a row by token id. One that is absent cannot be picked, so it is -inf. */
static inline void dc_llama_scatter(float *row, size_t vocab,
                                    const struct llama_token_data_array *candidates) {
    for (size_t token = 0; token < vocab; token++)
        row[token] = -INFINITY;
    for (size_t i = 0; i < candidates->size; i++)
        if ((uint32_t)candidates->data[i].id < vocab)
            row[candidates->data[i].id] = candidates->data[i].logit;
}

#endif
