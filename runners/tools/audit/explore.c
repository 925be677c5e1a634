#include "runners/tools/audit/explore.h"

#include <math.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/confirm.h"
#include "runners/tools/audit/discover.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/scenes.h"
#include "runners/tools/audit/session.h"
#include "support/clock.h"

/* How often a scene is played before it is given up, unless soft signs keep coming. */
enum { MOST_ROUNDS = 5, MOST_WIDE_ROUNDS = 2 };
/* The rest of each budget is kept for replays. */
#define EXPLORING_SHARE 0.85

/* Features that are about circumstances. Their evidence is requests that were shown right in them. */
static bool counts_requests(const dc_experiment *experiment) {
    switch (experiment->feature) {
    case DC_FEATURE_PAIRS:
    case DC_FEATURE_LONG:
    case DC_FEATURE_ISOLATION:
    case DC_FEATURE_ABORT:
        return true;
    case DC_FEATURE_LOAD:
        return experiment->widest > 1;
    case DC_FEATURE_WIDE:
        return experiment->widest > 64;
    default:
        return false;
    }
}

static void add_evidence(dc_audit *audit, dc_reading *reading) {
    const dc_experiment *experiment = reading->experiment;
    for (size_t i = 0; i < experiment->count; i++) {
        const dc_ask *ask = &experiment->asks[i];
        const bool shown = reading->asks_shown[i];
        const bool is_short =
            experiment->feature == DC_FEATURE_LONG && !dc_ended_by(dc_first_choice(ask), "length");
        reading->evidence[experiment->feature] += shown && counts_requests(experiment) && !is_short;
        if (shown || (ask->answered && dc_forced_word(ask) >= 0 && dc_first_choice(ask)->text[0]))
            reading->evidence[ask->chat ? DC_FEATURE_CHAT : DC_FEATURE_COMPLETIONS]++;
    }
    for (int feature = 0; feature < DC_FEATURE_COUNT; feature++)
        audit->features[feature].evidence += reading->evidence[feature];
}

/* A scene that has its own setting refused is not played again. */
static void note_refusals(dc_audit *audit, const dc_experiment *experiment) {
    dc_feature_state *state = &audit->features[experiment->feature];
    for (size_t i = 0; i < experiment->count; i++) {
        const dc_ask *ask = &experiment->asks[i];
        if (!ask->reply.refusal)
            continue;
        if (ask->children > 2) {
            audit->server.children = 2;
            return;
        }
        const bool crashed = ask->status >= 500 || ask->status == 200;
        dc_note_gap(audit, crashed ? "server-error" : "request-refused", 1,
                    dc_audit_text(audit, "a valid request for %s was not served (%s)",
                                  dc_feature_info_of(experiment->feature)->name, ask->reply.refusal));
        state->obstacle = dc_audit_text(audit, "the server %s it (%s)", crashed ? "fails on" : "refuses",
                                        ask->reply.refusal);
        state->refused |= !counts_requests(experiment) &&
                          !ask->stream == (experiment->feature != DC_FEATURE_STREAM) && ask->frequency >= 0;
    }
}

static bool is_known(const dc_audit *audit, const dc_sign *sign) {
    return audit->features[sign->feature].failed;
}

static void play(dc_audit *audit, dc_experiment *experiment) {
    dc_feature_state *state = &audit->features[experiment->feature];
    dc_reading reading = {.experiment = experiment};
    audit->doing = dc_feature_info_of(experiment->feature)->name;
    state->experiments++;
    dc_send_experiment(audit, experiment);
    experiment->earlier = audit->latest;
    audit->latest = experiment;
    note_refusals(audit, experiment);
    dc_judge(audit, &reading);
    bool clean = true, replayed = false;
    for (size_t i = 0; i < reading.sign_count; i++) {
        const dc_sign *sign = &reading.signs[i];
        const bool is_about_picks = strcmp(sign->check, "pick") == 0;
        clean &= sign->soft || (is_known(audit, sign) && !is_about_picks);
        if (is_known(audit, sign) || (sign->soft && !dc_is_convincing(&state->suspicion)) || replayed)
            continue;
        dc_confirm(audit, experiment, *sign);
        replayed = true;
    }
    state->quiet_experiments += !reading.sign_count;
    if (clean)
        add_evidence(audit, &reading);
}

/* The lowest goes next: first each scene once, then those that are suspect, then the least covered. */
static double rank_of(const dc_audit *audit, dc_feature feature) {
    const dc_feature_state *state = &audit->features[feature];
    if (state->failed || state->refused || state->unconfirmed > 2)
        return INFINITY;
    if (state->experiments == 0)
        return -2;
    if (dc_is_suspicious(&state->suspicion) || state->unconfirmed)
        return state->experiments < 40 ? -3 : INFINITY;
    const size_t most = feature == DC_FEATURE_WIDE || state->obstacle ? MOST_WIDE_ROUNDS : MOST_ROUNDS;
    /* Where only probes can see a fault, a clean round or two is little evidence. */
    const bool is_thin = state->suspicion.observations > 0 &&
                         state->suspicion.observations < dc_feature_info_of(feature)->chances;
    const bool has_more_forms = dc_scene_has_more_forms(audit, feature);
    if ((!dc_is_held(audit, feature) || is_thin || has_more_forms) && state->experiments < most)
        return (double)state->evidence / (double)(state->evidence + dc_feature_info_of(feature)->needed);
    return audit->options.keep_going ? (double)state->experiments : INFINITY;
}

static bool has_budget(dc_audit *audit, double start) {
    const dc_http *http = &audit->http;
    const char *spent = NULL;
    if ((double)http->requests >= EXPLORING_SHARE * (double)http->most_requests)
        spent = "the budget of requests";
    else if ((double)http->tokens >= EXPLORING_SHARE * (double)http->most_tokens)
        spent = "the budget of tokens";
    else if (dc_now() - start >= EXPLORING_SHARE * (http->deadline - start))
        spent = "the time";
    if (spent && !audit->stopped) {
        audit->stopped = true;
        dc_error_set(&audit->why, "%s ran out", spent);
    }
    return !audit->stopped;
}

void dc_explore(dc_audit *audit) {
    const double start = dc_now();
    dc_experiment *bias_ignored = NULL;
    audit->doing = "getting to know the server";
    if (!dc_discover_endpoints(audit) || !dc_discover_words(audit, &bias_ignored) ||
        !dc_discover_conventions(audit))
        return;
    if (bias_ignored)
        play(audit, bias_ignored);
    if (!audit->server.can_bias && audit->server.completions.works && audit->server.chat.works &&
        audit->options.on_notice)
        audit->options.on_notice(
            "logit_bias does not work through /v1/completions; --chat-only may show more");
    bool unplayable[DC_FEATURE_COUNT] = {false};
    for (;;) {
        dc_feature next = DC_FEATURE_COUNT;
        double lowest = INFINITY;
        for (dc_feature feature = 0; feature < DC_FEATURE_COUNT; feature++)
            if (!unplayable[feature] && rank_of(audit, feature) < lowest) {
                lowest = rank_of(audit, feature);
                next = feature;
            }
        if (next == DC_FEATURE_COUNT || !has_budget(audit, start))
            break;
        dc_experiment *experiment = dc_scene_for(audit, next);
        unplayable[next] = !experiment;
        if (experiment)
            play(audit, experiment);
    }
    dc_conclude_conventions(audit);
}
