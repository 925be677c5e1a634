/* The `pick` and `distribution` checks of a step that has only top log-probabilities. A pick is wrong only if
 * it is wrong for every row with that top, and settled only if it is right for every one. */
#include "oracle/evidence/top.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "fixtures/json/event_json.h"
#include "oracle/checks/check.h"
#include "oracle/stats/rare.h"
#include "support/json.h"

/* Far above the 1e6 of the other bets, so that a client may judge a thousand parts of a run one by one. */
#define FAILING_WEALTH 4e9

/* Servers truncate by defaults that the client never sees. "Too flat" holds under any truncation. "Too sharp"
 * is bet only on the head of the law, which such defaults keep: so many tokens, with at least this share of
 * the best one's probability, and with at most this mass ahead of them. */
enum { HEAD_TOKENS = 5 };
#define HEAD_SHARE 0.1
#define HEAD_MASS 0.78

enum { TOO_FLAT, TOO_SHARP, BET_COUNT };

typedef struct top_bets {
    dc_rare tests[BET_COUNT];
    dc_rare failed[BET_COUNT]; /* a test as it stood when it failed */
    dc_map seeds;
    uint64_t unjudged, draws;
} top_bets;

typedef struct top_request {
    bool started, judged, bet_on;
} top_request;

/* Other settings need the logits themselves, or tokens that a list does not show. */
static bool can_judge(const dc_params *params, bool *can) {
    static const char *const KEYS[] = {"frequency_penalty",
                                       "presence_penalty",
                                       "penalty_window",
                                       "frequency_window",
                                       "presence_window",
                                       "logit_bias",
                                       "temperature",
                                       "top_k",
                                       "top_p",
                                       "min_p",
                                       "seed",
                                       "stop_tokens",
                                       "max_tokens",
                                       NULL};
    cJSON *json = dc_params_to_json(params);
    if (!json)
        return false;
    *can = !dc_json_unknown_member(json, KEYS);
    cJSON_Delete(json);
    return true;
}

/* A request with an earlier one's seed draws the same numbers, and would be a copy of it. */
static bool start_request(const dc_view *view) {
    top_request *request = view->request_state;
    top_bets *bets = view->state;
    const dc_params *params = &view->request->params;
    char seed[24];
    snprintf(seed, sizeof seed, "%" PRIx64, params->seed);
    request->started = true;
    request->bet_on = !params->has_seed || !dc_map_find(&bets->seeds, seed);
    return can_judge(params, &request->judged) && (!params->has_seed || dc_map_insert(&bets->seeds, seed));
}

static int32_t best_listed(const dc_top_evidence *top) {
    int32_t best = top->row->listed[0].token;
    for (size_t i = 1; i < top->row->count; i++)
        if (dc_top_logit(top, top->row->listed[i].token).least > dc_top_logit(top, best).least)
            best = top->row->listed[i].token;
    return best;
}

/* Whether the token is the best in every row with this top. */
static bool is_surely_best(const dc_top_evidence *top, int32_t token) {
    const double least = dc_top_logit(top, token).least;
    bool best = least > dc_top_best_unlisted(top, token);
    for (size_t i = 0; i < top->row->count; i++)
        best &=
            top->row->listed[i].token == token || least > dc_top_logit(top, top->row->listed[i].token).most;
    return best;
}

static bool is_raw_best(const dc_top_row *row, int32_t token) {
    const dc_bias *best = row->listed;
    for (size_t i = 1; i < row->count; i++)
        best = row->listed[i].value > best->value ? &row->listed[i] : best;
    return best->token == token;
}

static void check_greedy(const dc_view *view, const dc_top_evidence *top, const dc_row *row) {
    const int32_t best = best_listed(top);
    const double lead = dc_top_logit(top, best).least - dc_top_logit(top, row->token).most;
    if (lead > 0) {
        dc_report_token(view, DC_CHECK_PICK, "not-the-best", row,
                        "picked %d, but %d leads it by at least %.3g\nbias and penalties add %g to the first "
                        "and %g to the second",
                        row->token, best, lead, dc_top_rewrite(top, row->token), dc_top_rewrite(top, best));
    } else if (is_surely_best(top, row->token)) {
        view->coverage->greedy_picks++;
        view->coverage->picks_changed += !is_raw_best(top->row, row->token);
    } else {
        view->coverage->undecided++;
    }
}

/* The temperature that a truncation sees: 1 if it comes first. */
static double temperature_at(const dc_sampler *sampler, const char *stage) {
    for (size_t i = 0; i < sampler->count && strcmp(sampler->stages[i]->name, stage) != 0; i++)
        if (strcmp(sampler->stages[i]->name, "temperature") == 0)
            return sampler->params->temperature;
    return 1;
}

/* An earlier truncation only adds to the mass ahead of a token, so each is tested by itself. */
static bool is_cut_off(const dc_view *view, const dc_top_evidence *top, const dc_row *row) {
    const dc_params *params = top->params;
    const dc_sampler *sampler = &view->judged->sampler;
    const double most = dc_top_logit(top, row->token).most;
    const size_t ahead = dc_top_count_above(top, most);
    const double mass = dc_top_mass_above(top, most, temperature_at(sampler, "top_p"));
    const double floor = most - temperature_at(sampler, "min_p") * log(params->min_p);
    if (params->top_k > 0 && ahead >= (size_t)params->top_k)
        dc_report_token(view, DC_CHECK_PICK, "cut-by-top_k", row,
                        "picked %d, but %zu tokens are ahead of it, and top_k is %" PRId64, row->token, ahead,
                        params->top_k);
    else if (params->top_p < 1 && mass > params->top_p + 0.01)
        dc_report_token(view, DC_CHECK_PICK, "cut-by-top_p", row,
                        "picked %d, but the tokens ahead of it have a mass of at least %.3f, and top_p is %g",
                        row->token, mass, params->top_p);
    else if (dc_top_count_above(top, floor) > 0)
        dc_report_token(view, DC_CHECK_PICK, "cut-by-min_p", row,
                        "picked %d, which has less than min_p (%g) of the best token's probability",
                        row->token, params->min_p);
    else
        return false;
    return true;
}

/* A server lists the picked token wherever it ranks. Only the tokens above `rest` would be there whatever was
 * picked, so only they may be bet on. They come best first. */
static size_t tokens_to_bet_on(const dc_top_evidence *top, int32_t *tokens) {
    size_t count = 0;
    for (size_t i = 0; i < top->row->count; i++) {
        const dc_bias entry = top->row->listed[i];
        if (!(entry.value > top->row->rest))
            continue;
        size_t at = count++;
        for (; at > 0 && dc_top_logit(top, tokens[at - 1]).least < dc_top_logit(top, entry.token).least; at--)
            tokens[at] = tokens[at - 1];
        tokens[at] = entry.token;
    }
    return count;
}

/* The weight of all the tokens but the first, over that of the first: at most, or at least. */
static double odds_against_first(const dc_top_evidence *top, const int32_t *tokens, size_t count,
                                 double temperature, bool most) {
    const dc_top_range first = dc_top_logit(top, tokens[0]);
    double odds = 0;
    for (size_t i = 1; i < count; i++) {
        const dc_top_range other = dc_top_logit(top, tokens[i]);
        odds += exp((most ? other.most - first.least : other.least - first.most) / temperature);
    }
    return odds;
}

static size_t head_size(const dc_top_evidence *top, const int32_t *tokens, size_t count) {
    const dc_params *params = top->params;
    const double sharpest = fmin(params->temperature, 1), first = dc_top_logit(top, tokens[0]).most;
    const double floor =
        fmax(first + sharpest * log(fmax(HEAD_SHARE, params->min_p)), dc_top_best_unlisted(top, -1));
    size_t size = 1;
    while (size < count && size < HEAD_TOKENS && (params->top_k <= 0 || size < (size_t)params->top_k) &&
           dc_top_logit(top, tokens[size]).least > floor)
        size++;
    const double total = 1 + odds_against_first(top, tokens, size, sharpest, false);
    while (size > 1 && 1 + odds_against_first(top, tokens, size - 1, sharpest, true) >
                           fmin(HEAD_MASS, params->top_p - 0.02) * total)
        size--;
    return size;
}

static void observe(top_bets *bets, int test, bool happened, double most) {
    dc_rare_observe(&bets->tests[test], happened, most);
    if (!bets->failed[test].observations && bets->tests[test].wealth >= FAILING_WEALTH)
        bets->failed[test] = bets->tests[test];
}

/* Both bets are on the pick given that it lies in a set of tokens, which needs nothing outside that set. */
static void place_bets(const dc_view *view, const dc_top_evidence *top, int32_t token) {
    int32_t tokens[DC_MOST_TOP_LOGPROBS];
    const size_t count = tokens_to_bet_on(top, tokens);
    size_t rank = 0;
    while (rank < count && tokens[rank] != token)
        rank++;
    if (count < 2 || rank == count)
        return;
    const double temperature = top->params->temperature;
    /* Where rounding could put the second first, a truncation could leave it alone. */
    bool first_is_sure = true;
    for (size_t i = 1; i < count; i++)
        first_is_sure &= dc_top_logit(top, tokens[0]).least > dc_top_logit(top, tokens[i]).most;
    if (first_is_sure)
        observe(view->state, TOO_FLAT, rank > 0,
                1 - 1 / (1 + odds_against_first(top, tokens, count, temperature, true)));
    const size_t head = head_size(top, tokens, count);
    if (head > 1 && rank < head)
        observe(view->state, TOO_SHARP, rank == 0,
                1 / (1 + odds_against_first(top, tokens, head, temperature, false)));
}

static void check_sampled(const dc_view *view, const dc_top_evidence *top, const dc_row *row) {
    const top_request *request = view->request_state;
    if (is_cut_off(view, top, row))
        return;
    /* It is surely kept if nothing truncates, or if it is surely the best. */
    const dc_params *params = top->params;
    if (is_surely_best(top, row->token) || (params->top_p == 1 && params->top_k <= 0 && params->min_p == 0))
        view->coverage->sampled_picks++;
    else
        view->coverage->undecided++;
    ((top_bets *)view->state)->draws++;
    if (request->bet_on)
        place_bets(view, top, row->token);
}

static bool check_step(const dc_view *view) {
    const top_request *request = view->request_state;
    top_bets *bets = view->state;
    const dc_row row = {.token = view->round->tokens.ids[0]};
    if (!view->step->top.count)
        return true;
    if (!request->started && !start_request(view))
        return false;
    view->coverage->rows++;
    if (!request->judged || view->step->mask_count || row.token < 0 || (size_t)row.token >= view->vocab) {
        view->coverage->undecided++;
        bets->unjudged++;
        return true;
    }
    dc_history *history = &view->judged->history;
    const dc_top_evidence top = {&view->step->top, history, &view->request->params};
    dc_span spans[DC_PENALTIES];
    dc_history_spans(view->dialect, top.params, history->prompt_length, history->length, spans);
    if (!dc_history_count(history, spans))
        return false;
    if (top.params->temperature == 0)
        check_greedy(view, &top, &row);
    else
        check_sampled(view, &top, &row);
    view->findings->will_fail |= bets->failed[TOO_FLAT].observations || bets->failed[TOO_SHARP].observations;
    return true;
}

static void conclude(const dc_view *view) {
    static const char *const REASONS[] = {"too-flat", "too-sharp"}, *const EVENTS[] = {"not the likeliest",
                                                                                       "the likeliest"};
    const top_bets *bets = view->state;
    for (int i = 0; i < BET_COUNT; i++) {
        const dc_rare *test = &bets->failed[i];
        dc_finding finding = {.check = DC_CHECK_DISTRIBUTION,
                              .reason = REASONS[i],
                              .step = -1,
                              .row = -1,
                              .token = -1,
                              .rows_checked = view->coverage->rows};
        dc_finding_say(&finding,
                       "%" PRIu64 " of %" PRIu64
                       " picks among the top tokens were %s, against at most %.1f expected (p = %.1e)",
                       test->events, test->observations, EVENTS[i], test->allowed, 1 / test->wealth);
        if (test->observations)
            dc_findings_hold(view->findings, &finding);
    }
    /* Against a sampler that is always greedy, the bets gain about one nat for each other token that was due.
     */
    const dc_rare *sharp = &bets->tests[TOO_SHARP];
    if ((double)sharp->observations - sharp->allowed < log(FAILING_WEALTH * DC_RARE_ODDS))
        dc_findings_gap(view->findings, "top-logprobs-untested", bets->draws,
                        "too few draws fell among close tokens of a top list to test the distribution; "
                        "record more tokens");
    dc_findings_gap(view->findings, "top-logprobs-unjudged", bets->unjudged,
                    "top log-probabilities cannot show a mask, a repetition penalty or a stage that reads "
                    "the whole row; capture the rows");
}

static void release(void *state) {
    dc_map_free(&((top_bets *)state)->seeds, NULL);
}

const dc_check_rule dc_top_check = {.state_size = sizeof(top_bets),
                                    .request_state_size = sizeof(top_request),
                                    .step = check_step,
                                    .conclude = conclude,
                                    .release = release};
