/* The config file: which mutants each arm claims, and which are equivalent. See docs/mutate-reference.md. */
#ifndef DC_MUTANTS_CAMPAIGN_CONFIG_H
#define DC_MUTANTS_CAMPAIGN_CONFIG_H

#include "mutants/campaign/arms.h"
#include "mutants/campaign/survivors.h"
#include "mutants/mutant.h"

typedef struct dc_claim {
    const char *arm;
    size_t mutant;
} dc_claim;

/* Zeroed is an empty config. */
typedef struct dc_config {
    const char *path;
    dc_claim *claims; /* only those on selected mutants */
    size_t claim_count, claim_capacity;
    const char **reasons;   /* NULL, or for each mutant why it is equivalent or NULL */
    dc_survivors survivors; /* from a file of their own; freed with the config */
    dc_arena arena;
} dc_config;

/* An entry that names no mutant is an error, unless it starts with a file that is not being mutated. */
bool dc_config_load(dc_config *config, const char *path, const dc_mutants *set, dc_error *error);
/* Refuses a claim by an arm that the baseline did not run. */
bool dc_config_check_arms(const dc_config *config, const dc_arms *arms, dc_error *error);
void dc_config_free(dc_config *config);

static inline const char *dc_config_reason(const dc_config *config, size_t mutant) {
    return config->reasons ? config->reasons[mutant] : NULL;
}

#endif
