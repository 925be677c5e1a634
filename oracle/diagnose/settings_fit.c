/* Each guess changes one setting of every request. The likeliest guess is named, if it explains the tokens
 * far better than the stated settings do and bets against it gain nothing. */
#include "oracle/diagnose/settings_fit.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fixtures/json/event_json.h"
#include "oracle/checker.h"
#include "oracle/evidence/sums.h"

/* A search weighs half as many logits as the trace has, within these limits, so that it costs less than the
 * check. */
enum { FEWEST_LOGITS = 30000000, MOST_LOGITS = 500000000 };
enum { MOST_TOKENS = 3000, MOST_VALUES = 32 };

/* In nats of likelihood: the lead over the stated settings that a guess needs, how far it may fall behind the
 * leader, and the head start of one that is a common bug. */
enum { NEEDED_LEAD = 10, MOST_BEHIND = 12, HEAD_START = 3 };
/* The wealth of the bets against a guess at which it no longer fits. */
enum { REFUTED = 200 };

typedef enum change {
    STATED,
    NO_TEMPERATURE,
    TEMPERATURE_TWICE,
    ARGMAX,
    TEMPERATURE,
    TOP_K,
    TOP_P,
    MIN_P,
    CHANGES
} change;

static const struct {
    const char *words;
    double values[MOST_VALUES]; /* up to the first 0 */
} GUESSES[CHANGES] = {
    [STATED] = {"", {1}},
    [NO_TEMPERATURE] = {"temperature 1", {1}},
    [TEMPERATURE_TWICE] = {"the temperature applied twice", {1}},
    [ARGMAX] = {"temperature 0, or top_k 1,", {1}},
    [TEMPERATURE] = {"temperature", {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85,
                                     0.9, 1.1, 1.2, 1.3, 1.4, 1.5, 1.7,  2,   2.5,  3}},
    [TOP_K] = {"top_k", {2, 3, 4, 5, 8, 10, 20, 32, 40, 50, 64, 100}},
    [TOP_P] = {"top_p", {0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95}},
    [MIN_P] = {"min_p", {0.01, 0.02, 0.05, 0.1, 0.2}}};

typedef struct guess {
    change change;
    double value;
    double score; /* its log-likelihood; -inf once it is out */
    dc_bettor by_rank, by_id;
} guess;

/* The tokens that a guess must explain. Each kind is known before the token is drawn. */
typedef enum scope { ALL_TOKENS, IN_ROUNDS, FIRST_TOKENS } scope;

typedef struct search {
    scope scope;
    guess guesses[CHANGES * MOST_VALUES]; /* the first changes nothing */
    size_t count;
    uint64_t tokens, logits, budget;
} search;

static void start_search(search *self, scope tokens, uint64_t trace_logits) {
    memset(self, 0, sizeof *self);
    self->budget = (uint64_t)fmin(fmax((double)trace_logits / 2, FEWEST_LOGITS), MOST_LOGITS);
    self->scope = tokens;
    for (change kind = 0; kind < CHANGES; kind++)
        for (const double *value = GUESSES[kind].values; *value > 0; value++)
            self->guesses[self->count++] =
                (guess){.change = kind,
                        .value = *value,
                        .score = kind != STATED && kind < TEMPERATURE ? HEAD_START : 0};
}

static dc_params changed(dc_params params, const guess *one) {
    if (one->change == NO_TEMPERATURE || one->change == TEMPERATURE)
        params.temperature = one->value;
    else if (one->change == TEMPERATURE_TWICE)
        params.temperature *= params.temperature;
    else if (one->change == ARGMAX || one->change == TOP_K)
        params.top_k = (int64_t)one->value;
    else if (one->change == TOP_P)
        params.top_p = one->value;
    else if (one->change == MIN_P)
        params.min_p = one->value;
    return params;
}

static void score(guess *one, const dc_law *law, size_t token) {
    one->score += dc_law_may_keep(law, token) ? log(dc_law_p(law, token)) : -INFINITY;
    if (one->change == STATED || isinf(one->score))
        return;
    dc_outcome by_rank, by_id;
    dc_place_token(law->row.weights, law->row.vocab, token, &by_rank, &by_id);
    by_rank.error = by_id.error = fmin(law->row.mass.tolerance + dc_law_doubt(law), 1);
    dc_bet(&one->by_rank, by_rank);
    dc_bet(&one->by_id, by_id);
    if (one->by_rank.peak + one->by_id.peak > REFUTED)
        one->score = -INFINITY;
}

static const guess *leader(const search *self) {
    const guess *best = &self->guesses[0];
    for (size_t i = 1; i < self->count; i++)
        best = self->guesses[i].score > best->score ? &self->guesses[i] : best;
    return best;
}

static bool is_spent(const search *self) {
    return self->tokens >= MOST_TOKENS || self->logits >= self->budget;
}

static bool is_in_scope(const search *self, const dc_view *view, const dc_row *row) {
    if (!row->selects || !view->judged->tests || view->judged->echo.standing != DC_INDEPENDENT)
        return false;
    if (self->scope == FIRST_TOKENS)
        return view->request->latest.output_ahead + row->position == 0;
    return self->scope == ALL_TOKENS || view->step->drafts.count;
}

static bool take_row(void *user, const dc_view *view, dc_row *row) {
    search *self = user;
    self->logits += row->vocab;
    if (!is_in_scope(self, view, row) || (size_t)row->token >= row->vocab || is_spent(self))
        return true;
    const float *logits = dc_row_deciding(row);
    if (!logits)
        return false;
    const float best = dc_greatest(logits, row->vocab, INFINITY);
    if (isinf(best))
        return true;
    self->tokens++;
    const double bar = leader(self)->score - MOST_BEHIND;
    for (guess *one = self->guesses; one < self->guesses + self->count; one++) {
        if (isinf(one->score) || (one->change != STATED && one->score < bar)) {
            one->score = -INFINITY;
            continue;
        }
        const dc_params params = changed(view->request->params, one);
        const dc_sampler sampler = dc_sampler_of(view->dialect, &params);
        const dc_law *law = dc_row_law(row, &sampler, logits, best);
        if (!law)
            return false;
        score(one, law, (size_t)row->token);
        self->logits += row->vocab;
    }
    return true;
}

/* `request` is the only one to read, or NULL for all. */
static bool read_again(search *self, dc_trace *trace, size_t event_count, const char *request,
                       dc_error *error) {
    const dc_trace_header *header = dc_trace_header_of(trace);
    dc_checker *checker =
        dc_checker_new(header->vocab, &header->dialect, &(dc_check_options){.max_findings = 1}, error);
    if (!checker)
        return false;
    dc_checker_watch_rows(checker, take_row, self);
    bool ok = dc_trace_rewind(trace, error);
    for (size_t taken = 0; ok && taken < event_count && !is_spent(self); taken++) {
        dc_event event;
        dc_error_set(error, "the trace became shorter");
        ok = dc_trace_next(trace, &event, error) == DC_READ_EVENT;
        if (ok && (!request || strcmp(request, dc_event_request(&event)) == 0))
            ok = dc_checker_event(checker, &event, error);
    }
    dc_result_free(dc_checker_end(checker));
    return ok;
}

static double lead_of(const search *self) {
    return leader(self)->score - self->guesses[0].score;
}

static void say_fit(const search *self, dc_finding *finding) {
    static const char *const TOKENS[] = {"tokens", "tokens of steps with drafts",
                                         "tokens that start a request"};
    const guess *best = leader(self);
    if (finding->check != DC_CHECK_DISTRIBUTION)
        return;
    dc_finding_say(finding, "\n%s", GUESSES[best->change].words);
    if (best->change >= TEMPERATURE)
        dc_finding_say(finding, " %g", best->value);
    dc_finding_say(finding, " fits the first %" PRIu64 " %s", self->tokens, TOKENS[self->scope]);
}

/* Where the fault may be confined to. */
static scope narrower_scope(const dc_finding *finding, const dc_coverage *coverage) {
    if (strcmp(finding->reason, "first-tokens-by-rank") == 0)
        return FIRST_TOKENS;
    return coverage->rounds && coverage->rounds < coverage->steps ? IN_ROUNDS : ALL_TOKENS;
}

bool dc_name_fitting_setting(dc_findings *findings, dc_trace *trace, size_t event_count, dc_error *error) {
    const dc_result *result = &findings->result;
    if (!result->finding_count || !result->group_count)
        return true;
    /* That check concludes, so its finding is the last, if it is listed at all. */
    dc_finding *listed = &findings->listed[result->finding_count - 1];
    dc_finding *grouped = &findings->groups[result->group_count - 1].first;
    if (grouped->check != DC_CHECK_DISTRIBUTION)
        return true;
    search *wide = malloc(2 * sizeof *wide);
    if (!wide)
        return dc_fail_memory(error);
    search *narrow = wide + 1;
    const uint64_t logits = result->coverage.rows * dc_trace_header_of(trace)->vocab;
    start_search(wide, ALL_TOKENS, logits);
    start_search(narrow, narrower_scope(grouped, &result->coverage), logits);
    const bool ok =
        read_again(wide, trace, event_count, grouped->request, error) &&
        (narrow->scope == ALL_TOKENS || read_again(narrow, trace, event_count, grouped->request, error));
    /* A search that spent its budget says nothing of the tokens that it did not reach. */
    const bool wide_fits = lead_of(wide) >= NEEDED_LEAD;
    const bool confined = !wide_fits || (!is_spent(wide) && lead_of(narrow) > lead_of(wide) + HEAD_START);
    const search *best = confined ? narrow : wide;
    if (ok && lead_of(best) >= NEEDED_LEAD) {
        say_fit(best, listed);
        say_fit(best, grouped);
    }
    free(wide);
    return ok;
}
