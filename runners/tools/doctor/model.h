/* What can be told about a model from its files, without loading its weights. */
#ifndef DC_RUNNERS_TOOLS_DOCTOR_MODEL_H
#define DC_RUNNERS_TOOLS_DOCTOR_MODEL_H

#include "support/arena.h"

#define DC_MAX_MODEL_VOCAB (1 << 24)
#define DC_FETCH_AGAIN "download or convert the model again"

/* Start from zero, and free `arena` afterwards. */
typedef struct dc_model_facts {
    dc_arena arena;
    bool is_gguf;
    const char *architecture;
    size_t vocab;
    const char **tokens; /* [token_count] by id, NULL where an id has none; or NULL without a tokenizer */
    size_t token_count;
    const char *remedy; /* after a failure; NULL stands for DC_FETCH_AGAIN */
} dc_model_facts;

/* A folder as transformers or mlx-lm saves it: config, whole weight files, tokenizer. */
bool dc_read_model_folder(const char *folder, dc_model_facts *facts, dc_error *error);
/* A GGUF file, or the first of a split one. */
bool dc_read_gguf(const char *path, dc_model_facts *facts, dc_error *error);
/* Opens a regular file of weights. -1 also for a Git LFS pointer. */
int dc_open_weights(const char *path, unsigned long long *size, dc_model_facts *facts, dc_error *error);

#endif
