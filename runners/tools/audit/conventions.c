/* The ways in which honest servers differ. Where an experiment cannot tell, the answer is the one under which
 * less is judged. */
#include <math.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/discover.h"
#include "runners/tools/audit/judge.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/scenes.h"
#include "runners/tools/audit/session.h"

static dc_ask sent(dc_audit *audit, dc_ask ask) {
    dc_send(audit, &ask, 1);
    return ask;
}

/* NULL unless that token has a top list. */
static const dc_told_token *row_of(const dc_ask *ask, size_t position) {
    const dc_choice *choice = dc_first_choice(ask);
    return ask->answered && position < choice->token_count && choice->tokens[position].top_count > 1
               ? &choice->tokens[position]
               : NULL;
}

/* Logits in half precision differ by whole multiples of a power of two, and so do their logprobs. */
static double grain_of(const dc_told_token *row) {
    for (int exponent = 0; exponent >= -7 && row->top_count >= 5; exponent--) {
        bool whole = true;
        for (size_t i = 1; i < 5; i++)
            whole &= fabs(remainder(row->top[0].logprob - row->top[i].logprob, ldexp(1, exponent))) < 2e-4;
        if (whole)
            return ldexp(1, exponent);
    }
    return 0;
}

/* One row may fit a coarser grain by chance, so this takes the median. */
static void measure_rows(dc_profile *server, const dc_ask *ask) {
    const size_t count = ask->answered ? dc_first_choice(ask)->token_count : 0;
    size_t rows = 0, at_least[8] = {0};
    for (size_t i = 0; i < count; i++) {
        const double grain = row_of(ask, i) ? grain_of(row_of(ask, i)) : 0;
        rows += row_of(ask, i) != NULL;
        for (int k = 0; k < 8; k++)
            at_least[k] += grain >= ldexp(1, -k);
    }
    for (int k = 7; k >= 0; k--)
        server->grain = 2 * at_least[k] > rows ? ldexp(1, -k) : server->grain;
    server->rows_are_dense =
        rows > 0 && 4 * rows >= 3 * count && 4 * (int64_t)rows >= 3 * ask->reply.completion_tokens;
}

static double spread_of(const dc_told_token *row, size_t count) {
    return row->top[0].logprob - row->top[count - 1].logprob;
}

/* A temperature of 1/4 would stretch the list fourfold, and a small top_p would leave one token of it. */
static void find_sampling_stages(dc_audit *audit, const dc_ask *plain) {
    dc_profile *server = &audit->server;
    const dc_told_token *row = row_of(plain, 0);
    dc_ask ask = *plain;
    ask.max_tokens = 1;
    ask.temperature = 0.25;
    const dc_ask cold = sent(audit, ask);
    ask.temperature = 1;
    const dc_ask warm = sent(audit, ask);
    ask.top_p = 0.01;
    const dc_ask narrow = sent(audit, ask);
    if (!row || !row_of(&warm, 0))
        return;
    const size_t count = row_of(&warm, 0)->top_count > 5 ? 5 : row_of(&warm, 0)->top_count - 1;
    const double spread = spread_of(row_of(&warm, 0), count);
    server->raw_of_temperature = row_of(&cold, 0) && row_of(&cold, 0)->top_count >= count && spread > 0.05 &&
                                 spread_of(row_of(&cold, 0), count) < 2 * spread;
    server->raw_of_top_p = count > 1 && row_of(&narrow, 0) && row_of(&narrow, 0)->top_count >= count &&
                           spread_of(row_of(&narrow, 0), count) < 2 * spread + 1;
}

static double furthest_on_shared_path(const dc_ask *a, const dc_ask *b, size_t *rows) {
    double furthest = 0;
    for (*rows = 0; row_of(a, *rows) && row_of(b, *rows);) {
        const dc_told_token *first = row_of(a, *rows), *second = row_of(b, *rows);
        furthest = fmax(furthest, dc_top_distance(first, second));
        ++*rows;
        if (strcmp(first->picked.text, second->picked.text) != 0)
            break;
    }
    return furthest;
}

/* On a prompt that repeats one word, a bias or a penalty on it would move the top of the list. */
static void find_rewrites(dc_audit *audit, const dc_endpoint *endpoint, const dc_ask *plain) {
    dc_profile *server = &audit->server;
    dc_ask ask = *plain;
    ask.bias[0] = server->can_bias ? 100 : 0;
    ask.max_tokens = 1;
    const dc_ask biased = sent(audit, ask);
    const double limit = 1.25 + 2 * server->grain;
    size_t rows;
    if (furthest_on_shared_path(plain, &biased, &rows) > limit + 2 || !rows)
        return;
    dc_set_worded_prompt(audit, &ask, 12);
    ask.max_tokens = 6;
    const dc_ask unpenalized = sent(audit, ask);
    ask.frequency = endpoint->takes & DC_TAKES_FREQUENCY ? 2 : 0;
    ask.presence = endpoint->takes & DC_TAKES_PRESENCE ? 2 : 0;
    const dc_ask penalized = sent(audit, ask);
    bool telling = false;
    const bool same = furthest_on_shared_path(&unpenalized, &penalized, &rows) <= limit;
    for (size_t i = 0; i < rows; i++)
        telling |= dc_find_listed(row_of(&unpenalized, i), server->words[0].text) != NULL;
    server->raw_of_rewrites = same && rows > 0 && (telling || server->can_bias);
}

/* Whether a greedy pick lost to nothing but tokens that a penalty of the server's own could have held back.
 */
static bool shows_hidden_stage(const dc_profile *server, const dc_ask *ask) {
    const dc_choice *choice = dc_first_choice(ask);
    for (size_t i = 0; i < dc_trusted_tokens(choice); i++) {
        const dc_told_token *row = row_of(ask, i);
        bool lost = false, only_to_seen = true;
        for (size_t j = 0;
             row && j < row->top_count && row->top[j].logprob > row->picked.logprob + 0.02 + server->grain;
             j++) {
            const char *rival = row->top[j].text;
            const bool is_word =
                rival[strcspn(rival, "abcdefghijklmnopqrstuvwxyz")] && dc_is_plain_token(rival);
            lost |= dc_is_plain_token(rival) && strcmp(rival, row->picked.text) != 0;
            only_to_seen &=
                !is_word || ask->chat || strstr(ask->prompt, rival) || strstr(choice->text, rival);
        }
        if (lost)
            return only_to_seen;
    }
    return false;
}

static bool same_text(const dc_ask *a, const dc_ask *b) {
    return a->answered && b->answered && strcmp(dc_first_choice(a)->text, dc_first_choice(b)->text) == 0;
}

/* No penalty has been sent yet, so none can have leaked. */
static void find_defaults(dc_audit *audit) {
    dc_profile *server = &audit->server;
    dc_ask ask = dc_plain_ask(server, "", 20);
    for (size_t i = 0; i < 12; i++)
        ask.words[i] = (uint8_t)(i % 3);
    dc_set_worded_prompt(audit, &ask, 12);
    const dc_ask stated = sent(audit, ask);
    ask.terse = true;
    const dc_ask terse = sent(audit, ask);
    server->can_be_terse = same_text(&stated, &terse);
    measure_rows(server, &stated);
    server->hidden_stage = stated.answered && shows_hidden_stage(server, &stated);
    if (server->hidden_stage && !server->can_be_terse) {
        /* A server that samples at temperature 0 does not repeat itself. */
        const dc_ask again = sent(audit, terse);
        server->hidden_stage = same_text(&again, &terse);
    }
}

/* With no penalty, a probe should agree at any margin. It feeds at once what the race fed token by token, so
 * their rows also show the drift. */
static bool probes_agree(dc_audit *audit) {
    dc_profile *server = &audit->server;
    bool agree = true;
    for (int i = 0; i < 2 && agree; i++) {
        dc_ask race = dc_race(audit, true, 10);
        race.terse = server->can_be_terse;
        race = sent(audit, race);
        for (size_t position = race.chat ? 0 : 3; race.answered && position < 10 && agree;
             position += race.chat ? 10 : 2) {
            const dc_ask *probe = NULL;
            const dc_probe_end end = dc_probe(audit, &race, position, &probe);
            agree = end != DC_PROBE_DISAGREES;
            if (end == DC_PROBE_AGREES && server->raw_of_rewrites && row_of(&race, position) &&
                row_of(probe, 0))
                server->drift =
                    fmax(server->drift, dc_top_distance(row_of(&race, position), row_of(probe, 0)));
        }
    }
    return agree;
}

static dc_spelling words_of(const dc_profile *server, const dc_ask *ask) {
    return dc_spell(server, ask->answered ? dc_first_choice(ask)->text : "");
}

/* How many of the first word the output begins with. */
static size_t run_of(const dc_profile *server, const dc_ask *ask) {
    const dc_spelling output = words_of(server, ask);
    size_t run = 0;
    while (run < output.count && output.words[run] == 0)
        run++;
    return run;
}

/* A request in which a rival only just breaks a run of the first word. The bias is above a race's, since a
 * repetition penalty grows with the logit. */
static dc_ask barely_broken_run(dc_audit *audit) {
    enum { RUN = 8, BIAS = 55 };
    dc_ask ask = dc_plain_ask(&audit->server, "", RUN), broken = {0};
    dc_set_worded_prompt(audit, &ask, 12);
    ask.bias[0] = BIAS;
    for (double lasts = -40, breaks = 40; breaks - lasts > 0.25;) {
        const double lead = (lasts + breaks) / 2;
        ask.bias[1] = BIAS + lead;
        ask = sent(audit, ask);
        const bool is_whole = run_of(&audit->server, &ask) >= RUN;
        *(is_whole ? &lasts : &breaks) = lead;
        broken = is_whole ? broken : ask;
    }
    return broken;
}

/* A weak penalty of the server's own seldom changes free text, but it breaks that run too soon. Raw rows show
 * that, and so does a probe, which moves the run into the prompt, where the penalty may not count it. */
static bool breaks_a_run_too_soon(dc_audit *audit) {
    const dc_profile *server = &audit->server;
    const dc_ask broken = barely_broken_run(audit), *probe;
    const size_t run = run_of(server, &broken);
    const dc_told_token *row = server->raw_of_rewrites ? row_of(&broken, run) : NULL;
    const dc_listed *word = row ? dc_find_listed(row, server->words[0].text) : NULL;
    if (word && strcmp(row->picked.text, server->words[1].text) == 0 && row->picked.logprob > -60)
        return word->logprob + broken.bias[0] - row->picked.logprob - broken.bias[1] >
               (server->grain > 0 ? 1 : 0.04);
    return run > 0 && dc_probe(audit, &broken, run, &probe) == DC_PROBE_DISAGREES;
}

static void find_margin(dc_audit *audit) {
    dc_profile *server = &audit->server;
    server->margin = server->can_bias && !server->hidden_stage ? fmax(1, 2.5 * server->grain) : 0;
    while (server->margin > 0 && !probes_agree(audit))
        server->margin = server->margin < 4 ? 4 * server->margin : 0;
    if (server->margin > 0)
        server->margin = fmax(server->margin, ceil(8 * server->drift) / 4);
}

/* A prompt that holds one word twelve times costs it at least 16 if it counts. Two biases put the word's lead
 * over a rival between 0 and 8, far enough from both for drift. */
static void find_whether_prompt_counts(dc_audit *audit) {
    dc_profile *server = &audit->server;
    dc_ask ask = dc_plain_ask(server, "", 1);
    if (ask.chat || server->margin == 0 || !server->words_are_spaced ||
        !(server->completions.takes & DC_TAKES_FREQUENCY))
        return;
    dc_set_worded_prompt(audit, &ask, 12);
    ask.bias[0] = 50;
    double wins = -40, loses = 40; /* leads given to the rival */
    while (loses - wins > 5) {
        const double lead = (wins + loses) / 2;
        ask.bias[1] = 50 + lead;
        ask = sent(audit, ask);
        const dc_spelling answer = words_of(server, &ask);
        if (!answer.count)
            return;
        *(answer.words[0] == 0 ? &wins : &loses) = lead;
    }
    ask.bias[1] = 50 + wins - 3;
    ask.frequency = 2;
    ask = sent(audit, ask);
    const dc_spelling answer = words_of(server, &ask);
    server->prompt_is_known = answer.count && wins > -40 && loses < 40;
    server->habits.prompt_counts = server->prompt_is_known && answer.words[0] != 0;
}

bool dc_discover_conventions(dc_audit *audit) {
    dc_profile *server = &audit->server;
    const dc_ask ask = dc_plain_ask(server, server->sample_prompt, 1);
    const dc_endpoint *endpoint = dc_endpoint_of(server, &ask);
    find_defaults(audit);
    if (endpoint->listed) {
        const dc_ask plain = sent(audit, ask);
        find_sampling_stages(audit, &plain);
        find_rewrites(audit, endpoint, &plain);
    }
    find_margin(audit);
    if (server->can_bias && !server->hidden_stage && breaks_a_run_too_soon(audit)) {
        server->hidden_stage = true;
        server->margin = 0;
    }
    find_whether_prompt_counts(audit);
    return !audit->stopped;
}

static const char *kind_of_logprobs(const dc_profile *server) {
    if (!server->completions.listed && !server->chat.listed)
        return "none that can be read, so probes judge the picks";
    if (!server->rows_are_dense)
        return "missing for many tokens, so probes judge the picks";
    if (server->raw_of_rewrites && server->raw_of_temperature && server->raw_of_top_p)
        return "raw";
    if (!server->raw_of_top_p)
        return "processed, up to the truncation";
    return server->raw_of_temperature ? "processed by bias and penalties"
                                      : "processed, up to the temperature";
}

static void note_no_window(dc_audit *audit, size_t shortest) {
    dc_note_convention(audit, "penalty window",
                       shortest > 100 ? "none within 100 tokens"
                                      : dc_audit_text(audit, "none of fewer than %zu tokens", shortest));
}

/* A word that only a growing penalty can unseat lasts for ever if a window caps its count. */
static void find_window_by_probes(dc_audit *audit) {
    dc_ask ask = dc_race(audit, false, DC_LONGEST_OUTPUT);
    memset(ask.bias, 0, sizeof ask.bias);
    ask.bias[0] = 100;
    ask.bias[1] = 15;
    ask.frequency = 1.125;
    ask.logprobs = false;
    ask = sent(audit, ask);
    const size_t run = run_of(&audit->server, &ask);
    if (run == DC_LONGEST_OUTPUT)
        dc_note_convention(audit, "penalty window", "there is one, of fewer than about 90 tokens");
    else if (run > 16)
        note_no_window(audit, run);
}

void dc_conclude_conventions(dc_audit *audit) {
    const dc_profile *server = &audit->server;
    const bool counts_held = dc_is_held(audit, DC_FEATURE_FREQUENCY),
               by_rows = server->raw_of_rewrites && server->rows_are_dense;
    if (!server->sample_text || !server->words[0].text)
        return;
    dc_note_convention(audit, "logprobs", kind_of_logprobs(server));
    if (counts_held && (server->prompt_is_known || (by_rows && dc_rows_show_what_counts(audit))))
        dc_note_convention(audit, "penalties read",
                           server->habits.prompt_counts ? "the prompt and the output" : "the output alone");
    if (counts_held && by_rows && server->habits.window)
        dc_note_convention(audit, "penalty window", dc_audit_text(audit, "%d tokens", server->habits.window));
    else if (counts_held && by_rows && dc_is_held(audit, DC_FEATURE_LONG))
        note_no_window(audit, (size_t)dc_shortest_window(audit));
    else if (counts_held && !by_rows && !audit->stopped)
        find_window_by_probes(audit);
    if (server->habits.truncates_first && dc_is_held(audit, DC_FEATURE_TOP_P))
        dc_note_convention(audit, "top_p", "comes before the temperature");
    if (server->grain > 0)
        dc_note_convention(audit, "logits",
                           dc_audit_text(audit, "in half precision, in steps of %g", server->grain));
    if (server->rows_are_dense && audit->features[DC_FEATURE_FORWARD].evidence)
        dc_note_convention(audit, "drift",
                           dc_audit_text(audit, "up to %.2g in the top logprobs",
                                         fmax(server->drift, server->widest_drift)));
    if (server->hidden_stage)
        dc_note_convention(
            audit, "defaults",
            "a penalty that the client cannot switch off, so picks cannot be judged from outside");
}
