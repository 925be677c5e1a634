/* Reading pytest, `cargo test` and ctest line by line, for dc_arms_parse. */
#ifndef DC_MUTANTS_CAMPAIGN_ARMS_RUNNERS_H
#define DC_MUTANTS_CAMPAIGN_ARMS_RUNNERS_H

#include <string.h>

#include "mutants/campaign/arms.h"

/* Start from {.arms = ...}. */
typedef struct dc_runner_reader {
    dc_arms *arms;
    enum { DC_IN_RESULTS, DC_IN_PYTEST_QUOTE, DC_IN_CARGO_QUOTE, DC_IN_CTEST } place;
    const char *running; /* the arm that has started and not ended; it lies in an earlier line */
} dc_runner_reader;

/* May change `line`. `*taken` if no other reader is to see it. False only without memory. */
bool dc_runner_read(dc_runner_reader *in, char *line, bool *taken);

/* What follows `prefix` in `text`, or NULL. */
static inline char *dc_text_after(char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

#endif
