/* Judging a pick without rows. The request's bias lets only the words win, so its text can be read as tokens.
 * One pick is then asked for again, alone and greedily, with the output so far as part of the prompt. The
 * penalties are off and written out as a bias, and the picked word gets a margin for drift on top. If another
 * word wins even so, the two requests contradict each other. */
#include <math.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/events.h"
#include "runners/tools/audit/judge.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/session.h"

/* Any window from this length on is an honest one. */
enum { SHORTEST_WINDOW = 8, LAST_POSITION = 11 };

static double penalty_within(const dc_ask *ask, const dc_spelling *output, size_t position, size_t window,
                             int word) {
    int count = 0;
    for (size_t i = position > window ? position - window : 0; i < position; i++)
        count += output->words[i] == word;
    return ask->frequency * count + (count ? ask->presence : 0);
}

/* Of all honest windows, each word gets the one that is kindest to the pick. */
static void write_penalties_as_bias(const dc_audit *audit, const dc_ask *ask, const dc_spelling *output,
                                    size_t position, dc_ask *probe) {
    /* At temperature T a word that is 8 T behind is drawn once in three thousand times. */
    const double margin = audit->server.margin + (ask->top_p < 1 ? 0 : 8 * ask->temperature);
    for (int word = 0; word < DC_WORDS; word++) {
        const double all = penalty_within(ask, output, position, position, word);
        const double recent = penalty_within(ask, output, position, SHORTEST_WINDOW, word);
        const bool picked = word == output->words[position];
        const double bias = ask->bias[word] + (picked ? margin - fmin(all, recent) : -fmax(all, recent));
        probe->bias[word] = round(bias * 1000) / 1000;
    }
}

dc_probe_end dc_probe(dc_audit *audit, const dc_ask *ask, size_t position, const dc_ask **sent) {
    const dc_profile *server = &audit->server;
    const dc_spelling output = dc_spell(server, dc_first_choice(ask)->text);
    const bool counts_unknown =
        dc_is_penalized(ask) && ask->word_count && (server->habits.prompt_counts || !server->prompt_is_known);
    const bool can_check_tokens = ask->reply.prompt_tokens > 0 || server->words_are_spaced;
    if (!server->can_bias || server->margin == 0 || position >= output.count || counts_unknown ||
        dc_needs_capture(ask) || (position > 0 && (ask->chat || !can_check_tokens)))
        return DC_PROBE_VOID;
    dc_ask *probe = dc_audit_alloc(audit, 1, sizeof *probe);
    if (!probe)
        return DC_PROBE_VOID;
    *probe = dc_plain_ask(server, ask->prompt, 1);
    probe->chat = ask->chat;
    for (size_t i = 0; i < position; i++)
        probe->prompt = dc_audit_text(audit, "%s%s", probe->prompt, server->words[output.words[i]].text);
    write_penalties_as_bias(audit, ask, &output, position, probe);
    if (!dc_send(audit, probe, 1) || !probe->answered)
        return DC_PROBE_VOID;
    const dc_spelling answer = dc_spell(server, dc_first_choice(probe)->text);
    /* Text need not be tokenized again as it was generated. */
    const bool same_tokens = ask->reply.prompt_tokens <= 0 ||
                             probe->reply.prompt_tokens == ask->reply.prompt_tokens + (int64_t)position;
    *sent = probe;
    if (!answer.count || !same_tokens)
        return DC_PROBE_VOID;
    return answer.words[0] == output.words[position] ? DC_PROBE_AGREES : DC_PROBE_DISAGREES;
}

static size_t fork_of(const dc_spelling *a, const dc_spelling *b) {
    size_t at = 0;
    while (at < a->count && at < b->count && a->words[at] == b->words[at])
        at++;
    return at;
}

/* How likely a wrong count is to show here: too small a one where a word still repeats, too large a one where
 * it gives way. Presence acts only on a word's first return. */
static double promise_of(const dc_ask *ask, const dc_spelling *output, size_t position) {
    const uint8_t *words = output->words, word = words[position];
    size_t earlier = 0;
    for (size_t i = 0; i < position; i++)
        earlier += words[i] == word;
    const bool repeats = position > 0 && words[position - 1] == word;
    const bool ends_run = position + 1 == output->count || words[position + 1] != word;
    if (!dc_is_penalized(ask))
        return 1;
    if (ask->frequency == 0)
        return earlier == 1 || (earlier == 0 && position > 3) ? 3 : 1.5;
    return repeats && ends_run ? 3 : 1.5;
}

static dc_feature feature_of(const dc_ask *ask, dc_feature aim) {
    if (dc_is_penalized(ask))
        return ask->frequency != 0 ? DC_FEATURE_FREQUENCY : DC_FEATURE_PRESENCE;
    if (ask->temperature != 0)
        return ask->top_p < 1 ? DC_FEATURE_TOP_P : DC_FEATURE_COLD;
    return aim;
}

static dc_probe_end probe_and_report(dc_audit *audit, dc_reading *reading, size_t index, size_t position) {
    const dc_ask *ask = &reading->experiment->asks[index], *probe = NULL;
    const dc_probe_end end = dc_probe(audit, ask, position, &probe);
    if (end != DC_PROBE_VOID)
        dc_note_chance(audit, reading, end == DC_PROBE_DISAGREES);
    if (end != DC_PROBE_DISAGREES)
        return end;
    const dc_spelling output = dc_spell(&audit->server, dc_first_choice(ask)->text);
    const char *message = dc_audit_text(audit,
                                        "output token %zu is \"%s\", but asked for again, greedily%s and "
                                        "with a lead of %g for that token, it is \"%.40s\"",
                                        position, audit->server.words[output.words[position]].text,
                                        dc_is_penalized(ask) ? ", with the penalties written as a bias" : "",
                                        audit->server.margin, dc_first_choice(probe)->text);
    dc_note_sign(reading, (dc_sign){.check = "pick",
                                    .reason = "contradicted",
                                    .message = message,
                                    .feature = feature_of(ask, reading->experiment->feature),
                                    .ask = (int)index,
                                    .position = (int)position,
                                    .soft = true,
                                    .probe = probe});
    return end;
}

/* A request that should equal its greedy twin needs a probe only where it first does not. */
static void probe_fork(dc_audit *audit, dc_reading *reading, size_t index, const dc_spelling *output,
                       const dc_spelling *twin) {
    const dc_feature aim = reading->experiment->feature;
    const size_t fork = fork_of(output, twin);
    const bool same = fork == output->count || fork == twin->count;
    if (same && fork > 0)
        dc_note_chance(audit, reading, false);
    if (same ? fork > 0 : probe_and_report(audit, reading, index, fork) == DC_PROBE_AGREES) {
        reading->asks_shown[index] = true;
        reading->evidence[aim] += aim == DC_FEATURE_FORWARD || aim == DC_FEATURE_PREFIX;
    }
}

static void probe_picks(dc_audit *audit, dc_reading *reading, size_t index, const dc_spelling *output) {
    const dc_ask *ask = &reading->experiment->asks[index];
    const dc_sign *sought = reading->sought;
    const size_t count = ask->chat                           ? output->count > 0
                         : output->count < LAST_POSITION + 1 ? output->count
                                                             : LAST_POSITION + 1;
    double scores[LAST_POSITION + 1];
    for (size_t i = 0; i < count; i++)
        scores[i] = sought && sought->position == (int)i
                        ? INFINITY
                        : promise_of(ask, output, i) * (0.3 + dc_rng_double(&audit->rng));
    for (size_t done = 0; done < count && (int)done < (sought ? 3 : ask->probes); done++) {
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            best = scores[i] > scores[best] ? i : best;
        scores[best] = -1;
        const dc_probe_end end = probe_and_report(audit, reading, index, best);
        if (end == DC_PROBE_DISAGREES && sought)
            return;
        /* A first pick has no count to get wrong, but another request's. */
        reading->asks_shown[index] |= end == DC_PROBE_AGREES && (best > 0 || !dc_is_penalized(ask));
        reading->evidence[DC_FEATURE_GREEDY] +=
            end == DC_PROBE_AGREES && reading->experiment->feature == DC_FEATURE_GREEDY;
    }
}

static bool rows_serve(const dc_profile *server, const dc_ask *ask) {
    if (ask->relation == DC_FORWARD_OF)
        return ask->logprobs && dc_endpoint_of(server, ask)->listed;
    return server->rows_are_dense && dc_has_raw_rows(server, ask);
}

/* Agreement with a greedy twin shows a setting only if a request without it, the last one, disagrees. */
static void count_narrowed(dc_audit *audit, dc_reading *reading) {
    const dc_experiment *experiment = reading->experiment;
    const dc_ask *free_one = &experiment->asks[experiment->count - 1];
    if (experiment->asks[1].relation != DC_NEARLY || !experiment->asks[0].answered || !free_one->answered ||
        strcmp(dc_first_choice(free_one)->text, dc_first_choice(&experiment->asks[0])->text) == 0 ||
        audit->stopped)
        return;
    for (size_t i = 0; i < experiment->count; i++)
        reading->evidence[experiment->feature] +=
            experiment->asks[i].relation == DC_NEARLY && reading->asks_shown[i];
}

void dc_judge_by_probes(dc_audit *audit, dc_reading *reading) {
    const dc_experiment *experiment = reading->experiment;
    const dc_sign *sought = reading->sought;
    for (size_t i = 0; i < experiment->count && audit->server.can_bias; i++) {
        const dc_ask *ask = &experiment->asks[i],
                     *twin = ask->twin >= 0 ? &experiment->asks[ask->twin] : NULL;
        if (!ask->answered || !ask->probes || rows_serve(&audit->server, ask) ||
            (sought && (!sought->probe || sought->ask != (int)i)))
            continue;
        const dc_spelling output = dc_spell(&audit->server, dc_first_choice(ask)->text);
        const bool has_twin = twin && twin->answered;
        const dc_spelling other = dc_spell(&audit->server, has_twin ? dc_first_choice(twin)->text : "");
        if (has_twin && (ask->relation == DC_NEARLY || ask->relation == DC_FORWARD_OF))
            probe_fork(audit, reading, i, &output, &other);
        else
            probe_picks(audit, reading, i, &output);
        const size_t fork = fork_of(&output, &other);
        if (ask->relation == DC_PENALIZED_FROM && reading->asks_shown[i] && fork < output.count &&
            fork < other.count)
            reading->evidence[ask->frequency != 0 ? DC_FEATURE_FREQUENCY : DC_FEATURE_PRESENCE]++;
    }
    if (!sought && experiment->count > 2 &&
        (experiment->feature == DC_FEATURE_COLD || experiment->feature == DC_FEATURE_TOP_P))
        count_narrowed(audit, reading);
}
