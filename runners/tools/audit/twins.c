#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/judge.h"
#include "runners/tools/audit/notes.h"

typedef struct twin_case {
    dc_audit *audit;
    dc_reading *reading;
    const dc_ask *ask, *twin;
    const dc_choice *own, *other;
} twin_case;

static void report(const twin_case *c, dc_sign sign) {
    sign.ask = (int)(c->ask - c->reading->experiment->asks);
    sign.position = -1;
    dc_note_sign(c->reading, sign);
}

/* Servers trim a chat's text in one form of reply and not in the other. */
static bool same_but_for_margins(const char *a, const char *b) {
    static const char SPACES[] = " \t\r\n";
    a += strspn(a, SPACES);
    b += strspn(b, SPACES);
    for (; *a && *a == *b; b++)
        a++;
    return !a[strspn(a, SPACES)] && !b[strspn(b, SPACES)];
}

static size_t shared_tokens(const dc_choice *a, const dc_choice *b) {
    const size_t first = dc_trusted_tokens(a), second = dc_trusted_tokens(b);
    size_t count = 0;
    while (count < first && count < second &&
           strcmp(a->tokens[count].picked.text, b->tokens[count].picked.text) == 0)
        count++;
    return count;
}

static bool lists_same_tokens(const dc_choice *a, const dc_choice *b) {
    bool same =
        a->token_count > 0 && a->token_count == b->token_count && dc_trusted_tokens(b) == b->token_count;
    for (size_t i = 0; same && i < a->token_count; i++)
        same = strcmp(a->tokens[i].picked.text, b->tokens[i].picked.text) == 0;
    return same;
}

/* Drift can change a free text, so a difference counts only if a bias forced the tokens or both list the
 * same. */
static void compare_stream(const twin_case *c) {
    const bool is_fixed =
        dc_forced_word(c->ask) >= 0 || (!c->ask->stop && lists_same_tokens(c->own, c->other));
    const bool same = same_but_for_margins(c->own->text, c->other->text);
    const char *message = NULL;
    if (!c->ask->reply.streamed) {
        c->audit->features[DC_FEATURE_STREAM].obstacle =
            "the server answers a request for a stream with a plain reply";
        return;
    }
    if (is_fixed && !same)
        message = dc_audit_text(c->audit, "the stream gave \"%.80s\", but the plain reply \"%.80s\"",
                                c->own->text, c->other->text);
    else if (is_fixed && c->own->finish[0] && c->other->finish[0] && !dc_ended_by(c->own, c->other->finish))
        message = dc_audit_text(c->audit, "the stream ended by \"%.20s\", but the plain reply by \"%.20s\"",
                                c->own->finish, c->other->finish);
    if (message)
        report(c, (dc_sign){.check = "delivery",
                            .reason = "stream-differs",
                            .message = message,
                            .feature = DC_FEATURE_STREAM});
    else
        c->reading->evidence[DC_FEATURE_STREAM] += same;
}

static void compare_prompt_usage(const twin_case *c) {
    const int64_t own = c->ask->reply.prompt_tokens, other = c->twin->reply.prompt_tokens;
    if (own >= 0 && other >= 0 && own != other && c->ask->children == c->twin->children)
        report(c, (dc_sign){.check = "counters",
                            .reason = "wrong-prompt_tokens",
                            .feature = DC_FEATURE_USAGE,
                            .message = dc_audit_text(c->audit,
                                                     "usage says %" PRId64 " prompt tokens, but %" PRId64
                                                     " for the same prompt before",
                                                     own, other)});
}

static bool first_rows_are_equal(const dc_choice *a, const dc_choice *b) {
    if (!a->token_count || !b->token_count || a->tokens[0].top_count < 3 || b->tokens[0].top_count < 3)
        return false;
    /* Rounded values, or few of them, can be equal where the rows are not. */
    const size_t count =
        (a->tokens[0].top_count < b->tokens[0].top_count ? a->tokens[0].top_count : b->tokens[0].top_count) -
        1;
    bool equal = count >= 4 && fabs(remainder(a->tokens[0].top[0].logprob * 1024, 1)) > 1e-6;
    for (size_t i = 0; equal && i < count; i++)
        equal = a->tokens[0].top[i].logprob == b->tokens[0].top[i].logprob;
    return equal;
}

static const dc_ask *find_related(const twin_case *c, dc_relation relation) {
    const dc_experiment *experiment = c->reading->experiment;
    for (size_t i = 0; i < experiment->count; i++)
        if (experiment->asks[i].relation == relation && experiment->asks[i].twin == c->ask->twin &&
            experiment->asks[i].answered)
            return &experiment->asks[i];
    return NULL;
}

/* Rows that are this close move a draw among four words less than once in a hundred times. */
static void compare_seeded_race(const twin_case *c) {
    if (!c->own->token_count || !c->other->token_count || c->own->tokens[0].top_count < 4 ||
        c->other->tokens[0].top_count < 4)
        return;
    const double distance = dc_top_distance(&c->own->tokens[0], &c->other->tokens[0]);
    if (distance > 0.002)
        return;
    const bool differs = strcmp(c->own->text, c->other->text) != 0;
    dc_note_chance(c->audit, c->reading, differs);
    if (differs)
        report(c, (dc_sign){.check = "distribution",
                            .reason = "seed-ignored",
                            .feature = DC_FEATURE_SEED,
                            .soft = true,
                            .message = dc_audit_text(c->audit,
                                                     "seed %u gave \"%.40s\" alone, and \"%.40s\" beside "
                                                     "other requests, from top logprobs that differ by %.1g",
                                                     c->ask->seed, c->other->text, c->own->text, distance)});
}

/* Only a first token counts: behind it, drafts may use up the random numbers in another way. */
static void compare_seeded(const twin_case *c) {
    const dc_ask *reseeded = find_related(c, DC_RESEEDED);
    if (dc_is_biased(c->ask)) {
        compare_seeded_race(c);
    } else if (strcmp(c->own->text, c->other->text) == 0) {
        c->reading->evidence[DC_FEATURE_SEED] +=
            reseeded && strcmp(dc_first_choice(reseeded)->text, c->own->text) != 0;
    } else if (first_rows_are_equal(c->own, c->other) &&
               strcmp(c->own->tokens[0].picked.text, c->other->tokens[0].picked.text) != 0) {
        report(c,
               (dc_sign){.check = "distribution",
                         .reason = "seed-ignored",
                         .feature = DC_FEATURE_SEED,
                         .message = dc_audit_text(
                             c->audit, "seed %u gave \"%.40s\" and then \"%.40s\", from equal top logprobs",
                             c->ask->seed, c->other->tokens[0].picked.text, c->own->tokens[0].picked.text)});
    } else {
        c->audit->features[DC_FEATURE_SEED].obstacle =
            "one seed gave two texts, but nothing shows that their rows were equal, and drift may do that";
    }
}

/* If every token behind a first one was the likeliest: at most how often an honest sampler does that.
 * Otherwise 1. Above temperature 1 a runner-up is at least as close as its list says. */
static double chance_of_only_the_best(const dc_experiment *experiment) {
    double chance = 1;
    for (size_t i = 0; i < experiment->count; i++) {
        const dc_choice *choice = dc_first_choice(&experiment->asks[i]);
        const size_t count = experiment->asks[i].answered ? dc_trusted_tokens(choice) : 0;
        for (size_t at = 1; at < count; at++) {
            const dc_told_token *token = &choice->tokens[at];
            if (token->top_count < 2 || token->top[1].logprob == token->top[0].logprob)
                continue;
            if (strcmp(token->picked.text, token->top[0].text) != 0)
                return 1;
            chance /= 1 + exp(token->top[1].logprob - token->top[0].logprob);
        }
    }
    return chance;
}

/* Many seeds, at a high temperature and from an open prompt, that all give one text. A server that verifies
 * its drafts greedily still draws the first token, so its texts differ, and only their logprobs give it away.
 */
static void compare_reseeded(const twin_case *c) {
    const dc_experiment *experiment = c->reading->experiment;
    if (experiment->feature != DC_FEATURE_HOT || c->ask != &experiment->asks[experiment->count - 1])
        return;
    size_t different = 0;
    for (size_t i = 0; i < experiment->count; i++)
        different += experiment->asks[i].answered &&
                     strcmp(dc_first_choice(&experiment->asks[i])->text, c->other->text) != 0;
    c->reading->evidence[DC_FEATURE_HOT] += different;
    if (!dc_ended_by(c->own, "length"))
        return;
    const bool greedy = !different || (c->audit->server.rows_are_dense &&
                                       chance_of_only_the_best(experiment) < DC_SOFT_SIGN_RATE / 10);
    dc_note_chance(c->audit, c->reading, greedy);
    if (!greedy)
        return;
    const char *outcome = different ? "took the likeliest token at every place but the first"
                                    : dc_audit_text(c->audit, "gave \"%.60s\"", c->own->text);
    report(c, (dc_sign){.check = "distribution",
                        .reason = "too-sharp",
                        .cause = different ? "greedy-after-first-token" : "always-greedy",
                        .feature = DC_FEATURE_HOT,
                        .soft = true,
                        .message = dc_audit_text(
                            c->audit, "%zu requests at temperature %g, with different seeds, all %s",
                            experiment->count, c->ask->temperature, outcome)});
}

static void compare_forward(const twin_case *c) {
    const dc_profile *server = &c->audit->server;
    const double limit = fmax(1, fmax(6 * server->grain, 4 * server->drift));
    const size_t shared = shared_tokens(c->own, c->other);
    double sum = 0, furthest = 0;
    size_t rows = 0, where = 0;
    for (size_t i = 0; i <= shared && i < c->own->token_count && i < c->other->token_count; i++) {
        if (c->own->tokens[i].top_count < 2 || c->other->tokens[i].top_count < 2 ||
            !dc_is_plain_token(c->own->tokens[i].picked.text) ||
            !dc_is_plain_token(c->other->tokens[i].picked.text))
            continue;
        const double distance = dc_top_distance(&c->own->tokens[i], &c->other->tokens[i]);
        where = distance > furthest ? i : where;
        furthest = fmax(furthest, distance);
        sum += distance;
        rows++;
    }
    if (!rows)
        return;
    const bool far = sum > limit * (double)rows || furthest > 2 * limit;
    const dc_feature aim = c->reading->experiment->feature;
    dc_note_chance(c->audit, c->reading, far);
    c->reading->evidence[aim] += !far && (aim == DC_FEATURE_FORWARD || aim == DC_FEATURE_PREFIX);
    if (!far)
        c->audit->server.widest_drift = fmax(server->widest_drift, furthest);
    else
        report(c,
               (dc_sign){.check = "forward",
                         .reason = "rows-apart",
                         .feature = aim == DC_FEATURE_PREFIX ? aim : DC_FEATURE_FORWARD,
                         .soft = true,
                         .message = dc_audit_text(c->audit,
                                                  "the top logprobs of output token %zu are %.2f away from "
                                                  "those of the same request alone; drift explains %.2f",
                                                  where, furthest, limit)});
}

/* The children and their siblings are samples of one law. That the children are all alike and no sibling is
 * like them is then one of at least fifty orders, all equally likely. */
static void compare_children(const twin_case *c) {
    const dc_reply *reply = &c->ask->reply;
    const dc_experiment *experiment = c->reading->experiment;
    if (reply->choice_count != (size_t)c->ask->children) {
        c->audit->features[DC_FEATURE_CHILDREN].obstacle = dc_audit_text(
            c->audit, "the server gave %zu of %d choices", reply->choice_count, c->ask->children);
        return;
    }
    bool alike = true, unlike_siblings = true;
    for (size_t i = 1; i < reply->choice_count; i++)
        alike &= strcmp(reply->choices[i].text, c->own->text) == 0;
    for (size_t i = 0; i < experiment->count; i++)
        if (experiment->asks[i].relation == DC_SIBLING_OF)
            unlike_siblings &= experiment->asks[i].answered &&
                               strcmp(dc_first_choice(&experiment->asks[i])->text, c->own->text) != 0;
    dc_note_chance(c->audit, c->reading, alike && unlike_siblings);
    c->reading->evidence[DC_FEATURE_CHILDREN] += !alike;
    if (alike && unlike_siblings)
        report(c, (dc_sign){
                      .check = "distribution",
                      .reason = "identical-children",
                      .feature = DC_FEATURE_CHILDREN,
                      .soft = true,
                      .message = dc_audit_text(
                          c->audit,
                          "all %d choices are \"%.60s\", at a temperature at which separate requests differ",
                          c->ask->children, c->own->text)});
    if (reply->completion_tokens >= 0 && dc_ended_by(c->own, "length") &&
        dc_ended_by(&reply->choices[1], "length"))
        dc_note_convention(c->audit, "usage with n",
                           reply->completion_tokens > c->ask->max_tokens
                               ? "counts all choices"
                               : "counts one choice; OpenAI's counts all");
}

void dc_judge_twins(dc_audit *audit, dc_reading *reading) {
    static void (*const COMPARE[])(const twin_case *) = {[DC_STREAM_OF] = compare_stream,
                                                         [DC_SEEDED_AS] = compare_seeded,
                                                         [DC_RESEEDED] = compare_reseeded,
                                                         [DC_FORWARD_OF] = compare_forward,
                                                         [DC_PENALIZED_FROM] = NULL};
    const dc_experiment *experiment = reading->experiment;
    for (size_t i = 0; i < experiment->count; i++) {
        twin_case c = {audit, reading, &experiment->asks[i], NULL, dc_first_choice(&experiment->asks[i]),
                       NULL};
        if (c.ask->answered && c.ask->children > 1)
            compare_children(&c);
        if (!c.ask->answered || c.ask->twin < 0 || !experiment->asks[c.ask->twin].answered)
            continue;
        c.twin = &experiment->asks[c.ask->twin];
        c.other = dc_first_choice(c.twin);
        compare_prompt_usage(&c);
        if (COMPARE[c.ask->relation])
            COMPARE[c.ask->relation](&c);
    }
}
