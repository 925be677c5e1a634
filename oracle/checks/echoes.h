/* What earlier requests drew, and with which seeds, in memory of a fixed size.
 *
 * Old tokens are forgotten, and among millions of seeds a new one may be taken for a repeat. Either costs
 * power, and neither makes a bet unfair. */
#ifndef DC_ORACLE_CHECKS_ECHOES_H
#define DC_ORACLE_CHECKS_ECHOES_H

#include "oracle/follow/history.h"

typedef struct dc_echoes dc_echoes;

typedef enum dc_standing {
    DC_INDEPENDENT, /* of every earlier request that had this standing */
    DC_REPEATS_SEED,
    DC_READS_ITS_SEED /* its prompt also holds what that seed drew, so its rows depend on its own numbers */
} dc_standing;

/* One request's part. */
typedef struct dc_echo_key {
    dc_echoes *echoes;
    dc_standing standing;
    uint64_t seed, parent; /* hashes; 0 for none */
    uint64_t history;      /* a hash of the first `length` tokens */
    size_t length;
} dc_echo_key;

typedef struct dc_echo {
    bool found, of_sibling;
    int32_t token;
} dc_echo;

/* NULL without memory. free() releases it. */
dc_echoes *dc_echoes_new(void);
/* Takes in a sampled request at its start. `parent` may be NULL. */
dc_echo_key dc_echoes_admit(dc_echoes *echoes, const dc_params *params, const char *parent, dc_ids prompt);
/* Notes the request's token after `history`, which only grows from call to call. Gives the token that the
 * last request independent of it drew after the same history. */
dc_echo dc_echo_swap(dc_echo_key *key, const dc_history *history, int32_t token);

#endif
