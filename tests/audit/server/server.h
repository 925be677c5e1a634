/* A small OpenAI-compatible server for testing `audit`. It has no model and uses none of the project's code.
 *
 *     server PORT [TRAIT...]
 *
 * A trait is a fault, an honest convention or a breach of HTTP; tests/audit/cases.txt uses most of them. */
#ifndef DC_TESTS_AUDIT_SERVER_H
#define DC_TESTS_AUDIT_SERVER_H

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { VOCAB = 64, LONGEST = 512 };

typedef struct job {
    int prompt[LONGEST], prompt_count;
    int max_tokens;
    double temperature, top_p, frequency, presence, bias[VOCAB];
    uint64_t random;
    int row, batch;   /* its place among the requests that came together, and their number */
    int stale[VOCAB]; /* counts that a faulty server starts with */
} job;

typedef struct output {
    int tokens[LONGEST], count;
    double logprobs[LONGEST][VOCAB];
} output;

/* traits.c. A trait given as NAME=NUMBER has that value, and any other 1; one that is not given has 0. */
void set_traits(char **traits);
int trait(const char *name);

/* decoder.c */
uint64_t scramble(uint64_t x);
const char *piece(int token);
int tokenize(const char *text, int *tokens, int count);
/* Whether the request suffers the fault: with `under-load` only in a batch, with `past-64` only from row 64
 * on, and with `when-cold` only below temperature 1. */
bool suffers(const job *request, const char *fault);
void decode(job *request, output *out);

/* api.c. Writes the body of the answer, and returns its status. */
int answer(const char *path, const cJSON *body, int row, int batch, FILE *out);

#endif
