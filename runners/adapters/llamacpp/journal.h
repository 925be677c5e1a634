/* The journal: what the shim saw in one process, call by call, for `record` to turn into a trace.
 *
 * The shim holds nothing back, so a program that is killed loses at most the record being written. The
 * format is private to one build: host byte order, a dc_journal_head, then records. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_JOURNAL_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_JOURNAL_H

#include <stdbool.h>
#include <stdint.h>

#include "decodecheck/error.h"
#include "runners/adapters/llamacpp/chain_settings.h"

/* Names the folder in which each process makes its journal. Without it the shim records nothing. */
#define DC_JOURNAL_VARIABLE "DECODECHECK_JOURNALS"
#define DC_JOURNAL_MAGIC "dcj2 " DC_VERSION
#define DC_JOURNAL_ALIGN 8u
/* The reason given for decisions that were made inside the model's graph. */
#define DC_BACKEND_SAMPLING "backend sampling"
/* And for those on a context that the shim never saw being fed. */
#define DC_UNSEEN_FORWARD "a forward by neither llama_decode nor llama_process"

typedef struct dc_journal_head {
    char magic[28];
    int32_t failure;  /* the errno that stopped the recording, or 0; set in place, as the disk may be full */
    char release[48]; /* of llama.cpp, as in "version: 9222 (COMMIT)"; "" if the program does not say */
    char missing[48]; /* a function that the shim needs and libllama lacks, or "". No record follows then */
} dc_journal_head;

typedef enum dc_record_kind {
    DC_RECORD_MODEL, /* dc_journal_model, a byte a token (1: it ends a generation), NUL-terminated pieces */
    DC_RECORD_BATCH, /* a dc_journal_token for each token of a forward of the target */
    DC_RECORD_DECISION, /* dc_journal_decision, its bias, its changes, its breakers, and if has_row the raw
                           row */
    DC_RECORD_ACCEPT,   /* an int32_t token */
    DC_RECORD_COPY,     /* dc_journal_copy: this sampler is now a copy of another */
    DC_RECORD_RESET,
    DC_RECORD_FREE,
    DC_RECORD_GRAMMAR, /* a grammar vetted this sampler's last pick: the int32_t token that it refused, or -1
                        */
    DC_RECORD_DRAFTER  /* a decision on a second context, which was not recorded */
} dc_record_kind;

/* `size` bytes follow, then padding to DC_JOURNAL_ALIGN. */
typedef struct dc_record {
    uint32_t kind, size;
    uint64_t sampler; /* its address, which is reused only after a DC_RECORD_FREE */
} dc_record;

typedef struct dc_journal_model {
    uint32_t vocab, context_size;
} dc_journal_model;

typedef struct dc_journal_token {
    int32_t token;    /* -1 for an embedding */
    int32_t position; /* -1 where the batch gives none */
    int32_t sequence;
    int32_t has_output;
} dc_journal_token;

typedef struct dc_journal_copy {
    uint64_t source;
    uint32_t seed;
} dc_journal_copy;

typedef struct dc_token_value {
    int32_t token;
    float value;
} dc_token_value;

typedef struct dc_journal_decision {
    dc_chain_settings settings;
    char unseen[64]; /* why it has no row, or "" */
    uint32_t seed, vocab;
    uint32_t bias_count, change_count; /* changes: the penalized logits whose bits are not the raw ones */
    uint32_t breaker_size;             /* in int32_t: each of DRY's breakers is its length, then its ids */
    int32_t token;
    int32_t row; /* as llama_get_logits_ith takes it, in the last batch */
    bool in_batch, has_row;
} dc_journal_decision;

#endif
