/* Judging an experiment's top logprobs with the oracle. A sign needs rows that fit no honest habits. */
#include <stdlib.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/events.h"
#include "runners/tools/audit/judge.h"
#include "runners/tools/audit/notes.h"

/* A shorter window counts as a fault, and a longer one than a history here can be as none. */
enum { SHORTEST_WINDOW = 8, LONGEST_WINDOW = DC_MOST_PROMPT_WORDS + DC_LONGEST_OUTPUT };

/* Never NULL while the audit is not broken. Frees the events. */
static dc_result *check_events(dc_top_events *events, bool to_the_end) {
    const dc_dialect dialect = dc_events_dialect(events);
    dc_error error;
    dc_checker *checker = dc_checker_new(DC_AUDIT_VOCAB, &dialect, NULL, &error);
    bool ok = checker != NULL;
    for (size_t i = 0; ok && i < events->count && (to_the_end || !dc_checker_failed(checker)); i++)
        ok = dc_checker_event(checker, &events->events[i], &error);
    if (!ok)
        dc_audit_break(events->audit, "the oracle refused the replies: %s", error.message);
    dc_events_free(events);
    return checker ? dc_checker_end(checker) : NULL;
}

static dc_result *check_one(dc_audit *audit, const dc_experiment *experiment, dc_habits habits,
                            dc_what_if what_if, bool to_the_end) {
    dc_top_events events = {.audit = audit, .habits = habits, .what_if = what_if};
    dc_events_add(&events, experiment);
    return check_events(&events, to_the_end);
}

static size_t findings_of(dc_result *result) {
    const size_t count = result ? result->total_findings : 0;
    dc_result_free(result);
    return count;
}

static bool fits(dc_audit *audit, const dc_experiment *experiment, dc_habits habits, dc_what_if what_if) {
    return findings_of(check_one(audit, experiment, habits, what_if, false)) == 0;
}

static bool rows_allow(dc_audit *audit, dc_habits habits, bool long_ones_only) {
    bool fitting = true;
    for (const dc_experiment *other = audit->latest; fitting && other; other = other->earlier)
        if (other->sound && (!long_ones_only || other->feature == DC_FEATURE_LONG))
            fitting = fits(audit, other, habits, DC_AS_ASKED);
    return fitting;
}

bool dc_rows_show_what_counts(dc_audit *audit) {
    dc_habits habits = audit->server.habits;
    habits.prompt_counts = !habits.prompt_counts;
    return !rows_allow(audit, habits, false);
}

int dc_shortest_window(dc_audit *audit) {
    dc_habits habits = audit->server.habits;
    habits.window = SHORTEST_WINDOW;
    while (habits.window < LONGEST_WINDOW && !rows_allow(audit, habits, true))
        habits.window++;
    return habits.window;
}

static bool fits_all(dc_audit *audit, const dc_experiment *experiment, dc_habits habits) {
    return fits(audit, experiment, habits, DC_AS_ASKED) && rows_allow(audit, habits, false);
}

/* Looks for habits that explain this experiment and all earlier ones: no window first, then the usual ones.
 */
static bool find_habits(dc_audit *audit, const dc_experiment *experiment, const dc_finding *finding,
                        dc_habits *habits) {
    static const int USUAL[] = {0, 64, 128, 32, 16, 20, 8};
    const dc_habits known = audit->server.habits;
    *habits = known;
    habits->truncates_first = !known.truncates_first;
    if (strcmp(finding->reason, "not-the-best") != 0 && fits_all(audit, experiment, *habits))
        return true;
    const int usual = DC_COUNT(USUAL);
    for (int i = 0; i <= usual + LONGEST_WINDOW - SHORTEST_WINDOW; i++)
        for (int prompt = 0; prompt < 2; prompt++) {
            *habits = (dc_habits){prompt, known.truncates_first,
                                  i < usual ? USUAL[i] : LONGEST_WINDOW - (i - usual)};
            if (fits_all(audit, experiment, *habits))
                return true;
        }
    return false;
}

/* The setting that a wrong pick of this request is first laid to. The reduction drops the others. */
static dc_feature feature_of(const dc_ask *ask, const char *reason) {
    if (strcmp(reason, "cut-by-top_p") == 0)
        return DC_FEATURE_TOP_P;
    if (ask->temperature != 0 && !dc_is_penalized(ask))
        return ask->temperature < 1 ? DC_FEATURE_COLD : DC_FEATURE_HOT;
    if (dc_is_penalized(ask))
        return ask->frequency != 0 ? DC_FEATURE_FREQUENCY : DC_FEATURE_PRESENCE;
    return dc_is_biased(ask) ? DC_FEATURE_BIAS : DC_FEATURE_GREEDY;
}

static const char *cause_of(dc_audit *audit, const dc_experiment *experiment, dc_feature feature) {
    static const struct {
        dc_what_if what_if;
        const char *name;
    } CAUSES[] = {{DC_IF_NO_PENALTY, "penalty-ignored"},
                  {DC_IF_SWAPPED, "presence-frequency-swapped"},
                  {DC_IF_ONE_BEHIND, "anchor-not-counted"},
                  {DC_IF_NO_BIAS, "bias-ignored"},
                  {DC_IF_GREEDY, "always-greedy"},
                  {DC_IF_NO_TOP_P, "top_p-ignored"},
                  {DC_IF_TEMPERATURE_1, "temperature-ignored"}};
    for (size_t i = 0; i < DC_COUNT(CAUSES) && feature != DC_FEATURE_GREEDY; i++)
        if (fits(audit, experiment, audit->server.habits, CAUSES[i].what_if))
            return CAUSES[i].name;
    return NULL;
}

/* The oracle speaks of ids, and most of these are the audit's own. */
static const char *in_words(dc_audit *audit, const dc_finding *finding) {
    const char *text = "", *rest = finding->message;
    static const char *const AHEAD[] = {"picked ", ", but "};
    for (size_t i = 0; i < DC_COUNT(AHEAD) && strncmp(rest, AHEAD[i], strlen(AHEAD[i])) == 0; i++) {
        char *end;
        const char *digits = rest + strlen(AHEAD[i]), *token = dc_token_text(audit, strtol(digits, &end, 10));
        if (!token || end == digits)
            break;
        text = dc_audit_text(audit, "%s%s\"%.40s\"", text, AHEAD[i], token);
        rest = end;
    }
    text = dc_audit_text(audit, "%s%s", text, dc_audit_line(audit, rest));
    return finding->step < 0 ? text : dc_audit_text(audit, "output token %d: %s", (int)finding->step, text);
}

static void report(dc_audit *audit, dc_reading *reading, const dc_finding *finding) {
    const dc_experiment *experiment = reading->experiment;
    int index = -1, sampled = 0;
    for (size_t i = 0; i < experiment->count; i++) {
        if (finding->request && experiment->asks[i].number == strtoul(finding->request, NULL, 10))
            index = (int)i;
        if (experiment->asks[i].temperature != 0)
            sampled = (int)i;
    }
    const dc_feature feature = feature_of(&experiment->asks[index >= 0 ? index : sampled], finding->reason);
    dc_note_sign(reading, (dc_sign){.check = dc_check_name(finding->check),
                                    .reason = finding->reason,
                                    .message = in_words(audit, finding),
                                    .cause = cause_of(audit, experiment, feature),
                                    .feature = feature,
                                    .ask = index,
                                    .position = (int)finding->step});
}

/* One experiment seldom tells two sampled laws apart, so this reads all that aimed at the feature. */
static bool refutes_so_far(dc_audit *audit, const dc_experiment *experiment, dc_what_if what_if,
                           size_t *rows) {
    dc_top_events events = {.audit = audit, .habits = audit->server.habits, .what_if = what_if};
    for (const dc_experiment *other = audit->latest; other; other = other->earlier)
        if (other->feature == experiment->feature && other->sound)
            dc_events_add(&events, other);
    *rows = events.rows;
    return findings_of(check_events(&events, false)) > 0;
}

static size_t refutations(dc_audit *audit, const dc_ask *ask, dc_what_if what_if) {
    const dc_experiment alone = {.asks = (dc_ask *)ask, .count = 1};
    return findings_of(check_one(audit, &alone, audit->server.habits, what_if, true));
}

static void count_evidence(dc_audit *audit, dc_reading *reading, const dc_coverage *coverage) {
    const dc_experiment *experiment = reading->experiment;
    const dc_feature aim = experiment->feature;
    reading->evidence[DC_FEATURE_GREEDY] += aim == DC_FEATURE_GREEDY ? coverage->greedy_picks : 0;
    for (size_t i = 0; i < experiment->count; i++) {
        const dc_ask *ask = &experiment->asks[i];
        const size_t frequency = ask->frequency != 0 ? refutations(audit, ask, DC_IF_NO_FREQUENCY) : 0;
        const size_t presence = ask->presence != 0 ? refutations(audit, ask, DC_IF_NO_PRESENCE) : 0;
        reading->evidence[DC_FEATURE_FREQUENCY] += frequency;
        reading->evidence[DC_FEATURE_PRESENCE] += presence;
        reading->evidence[DC_FEATURE_HOT] +=
            aim == DC_FEATURE_HOT ? refutations(audit, ask, DC_IF_GREEDY) : 0;
        /* A victim of a leak has no setting of its own to show. */
        const bool is_bare = !dc_is_penalized(ask) && ask->temperature == 0 && ask->answered &&
                             dc_has_raw_rows(&audit->server, ask) &&
                             dc_trusted_tokens(dc_first_choice(ask)) > 1;
        reading->asks_shown[i] |= frequency || presence || (is_bare && aim != DC_FEATURE_PAIRS);
    }
    size_t rows;
    if ((aim == DC_FEATURE_COLD || aim == DC_FEATURE_TOP_P) && coverage->rows &&
        refutes_so_far(audit, experiment, aim == DC_FEATURE_COLD ? DC_IF_TEMPERATURE_1 : DC_IF_NO_TOP_P,
                       &rows))
        reading->evidence[aim] += audit->features[aim].evidence ? coverage->rows : rows;
}

void dc_judge_rows(dc_audit *audit, dc_reading *reading) {
    dc_experiment *experiment = reading->experiment;
    dc_result *result = check_one(audit, experiment, audit->server.habits, DC_AS_ASKED, true);
    dc_habits habits;
    /* A replay looks for what fitted no habits. Its few requests alone might fit some. */
    if (result && result->finding_count && !reading->sought &&
        find_habits(audit, experiment, &result->findings[0], &habits)) {
        audit->server.habits = habits;
        dc_result_free(result);
        result = check_one(audit, experiment, habits, DC_AS_ASKED, true);
    }
    if (!result)
        return;
    experiment->sound = !result->total_findings;
    for (size_t i = 0; i < result->group_count && i < 8; i++)
        report(audit, reading, &result->groups[i].first);
    if (!reading->sought) {
        audit->rows += result->coverage.rows;
        if (experiment->sound)
            count_evidence(audit, reading, &result->coverage);
    }
    dc_result_free(result);
}
