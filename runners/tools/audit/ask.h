/* A request as JSON, and its reply as the audit's words and as tokens. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_ASK_H
#define DC_RUNNERS_TOOLS_AUDIT_ASK_H

#include "runners/tools/audit/audit.h"

/* Greedy and with no setting, for completions if the server has them. */
dc_ask dc_plain_ask(const dc_profile *server, const char *prompt, int max_tokens);
const dc_endpoint *dc_endpoint_of(const dc_profile *server, const dc_ask *ask);
const char *dc_ask_path(const dc_ask *ask);
/* malloc'd; NULL without memory. */
char *dc_ask_body(const dc_profile *server, const dc_ask *ask);

static inline bool dc_is_penalized(const dc_ask *ask) {
    return ask->frequency != 0 || ask->presence != 0;
}

static inline const dc_choice *dc_first_choice(const dc_ask *ask) {
    return &ask->reply.choices[0];
}

bool dc_is_biased(const dc_ask *ask);
/* The word that its bias leaves no rival, or -1. */
int dc_forced_word(const dc_ask *ask);
/* Whether it has a setting that only capture can judge. */
bool dc_needs_capture(const dc_ask *ask);
bool dc_ended_by(const dc_choice *choice, const char *finish);

/* A text as far as it is made of the words. */
typedef struct dc_spelling {
    uint8_t words[2 * DC_LONGEST_OUTPUT];
    size_t count;
    bool whole;
} dc_spelling;

dc_spelling dc_spell(const dc_profile *server, const char *text);
/* Whether a token's text names one ordinary token. A special token's or a part of a character's does not. */
bool dc_is_plain_token(const char *text);
/* How many of the first tokens are plain and spell the start of the text. Only those can be trusted: servers
 * leave out, merge or rename the others. */
size_t dc_trusted_tokens(const dc_choice *choice);
/* The logprob of `text` in the token's top list, or NULL. */
const dc_listed *dc_find_listed(const dc_told_token *token, const char *text);
/* How far apart two top lists are at least, over the best tokens of each. */
double dc_top_distance(const dc_told_token *a, const dc_told_token *b);

#endif
