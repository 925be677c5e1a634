#include "runners/tools/audit/confirm.h"

#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/judge.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/scenes.h"
#include "runners/tools/audit/session.h"

/* A fault may hang on timing or on chance, so it has a few replays to show itself. */
enum { REPLAYS = 3 };

void dc_judge(dc_audit *audit, dc_reading *reading) {
    dc_judge_replies(audit, reading);
    dc_judge_rows(audit, reading);
    dc_judge_twins(audit, reading);
    dc_judge_by_probes(audit, reading);
}

static int index_without(int index, size_t begin, size_t end) {
    if (index < (int)begin)
        return index;
    return index < (int)end ? -1 : index - (int)(end - begin);
}

dc_experiment *dc_experiment_without(dc_audit *audit, const dc_experiment *experiment, size_t begin,
                                     size_t end) {
    dc_experiment *copy = dc_experiment_new(audit, experiment->feature, experiment->count - (end - begin));
    for (size_t i = 0; copy && i < experiment->count; i++) {
        if (i >= begin && i < end)
            continue;
        dc_ask *ask = &copy->asks[copy->count++];
        *ask = experiment->asks[i];
        ask->twin = index_without(ask->twin, begin, end);
        ask->answered = false;
    }
    return copy;
}

/* Takes from the server's slots what earlier requests left there, so that a replay shows only its own effect.
 */
static bool clear_slots(dc_audit *audit) {
    dc_ask asks[2];
    for (size_t i = 0; i < DC_COUNT(asks); i++) {
        asks[i] = dc_plain_ask(&audit->server, dc_open_prompt(audit), 1);
        asks[i].logprobs = false;
    }
    return dc_send(audit, asks, DC_COUNT(asks));
}

/* If the experiment shows the sought sign, it becomes the fault's. A probe looks only at the request named.
 */
static bool shows(dc_audit *audit, dc_experiment *experiment, dc_sign sought, dc_audit_fault *fault) {
    dc_reading reading = {.experiment = experiment, .sought = &sought};
    if (!experiment || !clear_slots(audit) || !dc_send_experiment(audit, experiment))
        return false;
    dc_judge(audit, &reading);
    const dc_sign *found = NULL;
    for (size_t i = 0; i < reading.sign_count; i++)
        if (strcmp(reading.signs[i].reason, sought.reason) == 0 &&
            (!found || reading.signs[i].ask == sought.ask))
            found = &reading.signs[i];
    if (!found)
        return false;
    const char *cause = found->cause ? found->cause : fault->sign.cause;
    fault->sign = *found;
    fault->sign.cause = fault->sign.cause && sought.cause ? sought.cause : cause;
    fault->reduced = experiment;
    return true;
}

static bool is_needed(const dc_audit_fault *fault, size_t index) {
    const int ask = fault->sign.ask;
    const dc_ask *asks = fault->reduced->asks;
    const bool all_needed = fault->sign.soft && strcmp(fault->sign.reason, "too-sharp") == 0;
    const bool needs_twin = ask >= 0 && !(fault->sign.probe && asks[ask].relation != DC_FORWARD_OF) &&
                            asks[ask].twin == (int)index;
    return all_needed || (int)index == ask || needs_twin;
}

/* Tries the experiment without those of the requests [begin, end) that the sign does not name. */
static bool can_drop(dc_audit *audit, dc_audit_fault *fault, size_t begin, size_t end) {
    const dc_experiment *current = fault->reduced;
    dc_experiment *smaller = NULL;
    dc_sign sought = fault->sign;
    for (size_t i = end; i-- > begin && current;) {
        if (is_needed(fault, i))
            continue;
        current = smaller = dc_experiment_without(audit, current, i, i + 1);
        sought.ask = index_without(sought.ask, i, i + 1);
    }
    /* A lone request may have met what the clearing of the slots left, so it must show the sign twice. */
    dc_audit_fault first = *fault;
    if (!smaller || !smaller->count || !shows(audit, smaller, sought, &first))
        return false;
    if (smaller->count == 1)
        return shows(audit, dc_experiment_without(audit, smaller, 0, 0), sought, fault);
    *fault = first;
    return true;
}

/* Drops ever smaller runs of requests. Where a fault takes a full batch, each try costs as much as the batch,
 * so it ends when a third of the budget is gone. */
static void drop_requests(dc_audit *audit, dc_audit_fault *fault) {
    const size_t last_request = audit->http.requests + audit->http.most_requests / 3;
    for (size_t run = fault->reduced->count; run > 0; run /= 2)
        for (size_t begin = 0; begin < fault->reduced->count;) {
            if (audit->stopped || audit->http.requests + fault->reduced->count > last_request)
                return;
            const size_t count = fault->reduced->count;
            if (!can_drop(audit, fault, begin, begin + run < count ? begin + run : count))
                begin += run;
        }
    fault->is_least = !audit->stopped;
}

static bool is_concurrent(const dc_experiment *experiment) {
    bool concurrent = false;
    for (size_t i = 1; i < experiment->count; i++)
        concurrent |= experiment->asks[i].wave == experiment->asks[i - 1].wave;
    return concurrent;
}

/* One simplification of the request that shows the sign. False if it changes nothing. */
static bool simplify(dc_ask *ask, int step, int position) {
    const dc_ask before = *ask;
    if (step == 0 && ask->frequency != 0)
        ask->presence = 0;
    else if (step == 1 && ask->presence != 0)
        ask->frequency = 0;
    else if (step == 2)
        ask->frequency = ask->presence = 0;
    else if (step == 3 && ask->relation != DC_STREAM_OF)
        ask->stream = false;
    else if (step == 4 && position >= 0)
        ask->max_tokens = position + 1;
    return ask->presence != before.presence || ask->frequency != before.frequency ||
           ask->stream != before.stream || ask->max_tokens != before.max_tokens;
}

static void drop_settings(dc_audit *audit, dc_audit_fault *fault) {
    for (int step = 0; step < 5 && fault->sign.ask >= 0 && fault->reduced->count <= 4; step++) {
        dc_experiment *simpler = dc_experiment_without(audit, fault->reduced, 0, 0);
        if (simpler && simplify(&simpler->asks[fault->sign.ask], step, fault->sign.position))
            shows(audit, simpler, fault->sign, fault);
    }
    if (!is_concurrent(fault->reduced) || fault->reduced->count > 16)
        return;
    dc_experiment *in_turn = dc_experiment_without(audit, fault->reduced, 0, 0);
    for (size_t i = 0; in_turn && i < in_turn->count; i++)
        in_turn->asks[i].wave = (int)i;
    shows(audit, in_turn, fault->sign, fault);
}

/* A wrong pick that takes other requests is a fault of what it takes, not of the setting. */
static dc_feature feature_to_blame(const dc_audit_fault *fault) {
    const dc_experiment *reduced = fault->reduced;
    if (strcmp(fault->sign.check, "distribution") == 0 && reduced->feature == DC_FEATURE_LOAD)
        return DC_FEATURE_LOAD; /* the same setting was held alone */
    if (strcmp(fault->sign.check, "pick") != 0)
        return fault->sign.feature;
    const dc_ask *ask = &reduced->asks[fault->sign.ask];
    bool aborts = false;
    size_t others = 0;
    for (size_t i = 0; i < reduced->count; i++) {
        aborts |= reduced->asks[i].abort;
        others += !is_needed(fault, i);
    }
    if (ask->relation == DC_FORWARD_OF && fault->sign.probe)
        return fault->sign.feature;
    if (!others || (!fault->is_least && !is_concurrent(reduced)))
        return ask->chat && reduced->feature == DC_FEATURE_CHAT ? DC_FEATURE_CHAT : fault->sign.feature;
    if (aborts)
        return DC_FEATURE_ABORT;
    if (!is_concurrent(reduced))
        return DC_FEATURE_ISOLATION;
    return reduced->feature == DC_FEATURE_WIDE && reduced->count > 16 ? DC_FEATURE_WIDE : DC_FEATURE_LOAD;
}

void dc_add_fault(dc_audit *audit, dc_audit_fault fault) {
    audit->features[fault.sign.feature].failed = true;
    for (size_t i = 0; i < audit->fault_count; i++)
        if (audit->faults[i].sign.feature == fault.sign.feature &&
            strcmp(audit->faults[i].sign.reason, fault.sign.reason) == 0)
            return;
    if (audit->fault_count < DC_MOST_AUDIT_FAULTS)
        audit->faults[audit->fault_count++] = fault;
}

void dc_confirm(dc_audit *audit, const dc_experiment *experiment, dc_sign sign) {
    dc_audit_fault fault = {.sign = sign, .first_count = experiment->count};
    audit->doing = "replaying a fault";
    for (int i = 0; i < REPLAYS && !fault.reduced; i++)
        shows(audit, dc_experiment_without(audit, experiment, 0, 0), sign, &fault);
    if (!fault.reduced) {
        dc_feature_state *state = &audit->features[experiment->feature];
        state->unconfirmed++;
        state->obstacle = dc_audit_text(
            audit, "%s: %s",
            audit->stopped ? "seen once, and not replayed" : "seen, but not again in a replay", sign.message);
        return;
    }
    audit->doing = "reducing a fault";
    drop_requests(audit, &fault);
    drop_settings(audit, &fault);
    fault.sign.feature = feature_to_blame(&fault);
    dc_add_fault(audit, fault);
    dc_feature_state *aim = &audit->features[experiment->feature];
    if (!aim->failed && (sign.soft || fault.sign.feature == DC_FEATURE_ISOLATION)) {
        aim->refused = true;
        aim->obstacle = dc_audit_text(audit, "its requests meet the fault in %s",
                                      dc_feature_info_of(fault.sign.feature)->name);
    }
}
