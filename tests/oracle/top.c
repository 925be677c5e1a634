/* Steps that have only top log-probabilities. */
#include "tests/oracle/fixture.h"

#define START(dialect, prompt, params)                                                                       \
    LINES("{'type':'trace','version':1,'vocab':1000,'requires':['top-logprobs'],'dialect':'" dialect "'}\n", \
          REQUEST_AS("a", prompt, params))
/* Probabilities of 0.5, 0.25 and 0.1. */
#define LIST "'ids':[1,2,3],'logprobs':[-0.693147,-1.386294,-2.302585]"
#define TOP(token, more) STEP("'tokens':[" token "],'top':{" LIST more "}")

Test(oracle_top, a_greedy_pick_follows_the_penalties) {
    const char *start = START("vllm", "1", "'frequency_penalty':1");
    const dc_result *result = t_judge(LINES(start, TOP("1", ""), TOP("2", ""), TOP("1", "")));
    t_expect_text(t_summary(result), "pass");
    cr_expect(result->coverage.rows == 3 && result->coverage.greedy_picks == 3 &&
              result->coverage.picks_changed == 1);
    cr_expect_eq(result->coverage.unchecked, 0);
    t_expect_verdict(LINES(start, TOP("1", ""), TOP("1", "")), "pick 1/0/1");
    t_expect_verdict(LINES(START("llama.cpp", "1", "'presence_penalty':1"), TOP("1", "")), "pick 0/0/1");
    t_expect_verdict(LINES(start, TOP("9", "")), "pick 0/0/9");
}

Test(oracle_top, what_the_list_cannot_settle_is_undecided) {
    const char *const traces[] = {
        LINES(START("vllm", "1", "'logit_bias':{'9':5}"), TOP("9", "")),
        LINES(START("vllm", "1", "'logit_bias':{'9':5}"), TOP("1", "")),
        LINES(START("vllm", "1", ""), TOP("2", ",'error':0.4")),
        LINES(START("vllm", "1", "'logit_bias':{'1':-1}"), TOP("1", ",'rewrite_error':0.5")),
        LINES(START("vllm", "1", "'repetition_penalty':2"), TOP("3", ""))};
    for (size_t i = 0; i < DC_COUNT(traces); i++) {
        const dc_result *result = t_judge(traces[i]);
        cr_expect(result->verdict == DC_ERROR && result->coverage.undecided == 1, "trace %zu", i);
    }
}

Test(oracle_top, a_truncation_cuts_only_what_it_surely_cuts) {
    const char *const cases[][3] = {
        {"'temperature':1,'top_p':0.7", "3", "cut-by-top_p"},   {"'temperature':1,'top_p':0.8", "3", NULL},
        {"'temperature':0.5,'top_p':0.7", "2", "cut-by-top_p"}, {"'temperature':2,'top_p':0.7", "3", NULL},
        {"'temperature':1,'top_k':2", "3", "cut-by-top_k"},     {"'temperature':1,'top_k':2", "2", NULL},
        {"'temperature':1,'min_p':0.3", "3", "cut-by-min_p"},   {"'temperature':2,'min_p':0.3", "3", NULL}};
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const dc_result *result = t_judge(
            t_format(t_format("%s%s", START("vllm", "1", "%s"), TOP("%s", "")), cases[i][0], cases[i][1]));
        t_expect_text(result->finding_count ? result->findings[0].reason : "none",
                      cases[i][2] ? cases[i][2] : "none");
    }
    /* llama.cpp truncates ahead of the temperature. */
    cr_expect_eq(
        t_judge(LINES(START("llama.cpp", "1", "'temperature':0.5,'top_p':0.7"), TOP("2", "")))->finding_count,
        0);
}

/* Of every three draws, the third is `third` and the others are token 1. */
static const char *reason_after_draws(const char *start, const char *third) {
    const char *trace = start;
    for (int i = 0; i < 60; i++)
        trace = LINES(trace, TOP("1", ""), TOP("1", ""), third);
    const dc_result *result = t_judge(trace);
    return result->finding_count ? result->findings[0].reason : t_summary(result);
}

Test(oracle_top, draws_are_bet_on_among_the_listed_tokens) {
    t_expect_text(reason_after_draws(START("vllm", "1", "'temperature':1"), TOP("2", "")), "pass");
    t_expect_text(reason_after_draws(START("vllm", "1", "'temperature':0.2"), TOP("2", "")), "too-flat");
    t_expect_text(reason_after_draws(START("vllm", "1", "'temperature':1"), TOP("1", "")), "too-sharp");
    t_expect_text(reason_after_draws(START("vllm", "1", "'temperature':1,'top_p':0.4"), TOP("1", "")),
                  "pass");
}

Test(oracle_top, what_it_cannot_show_is_a_gap) {
    const char *const cases[][2] = {{"'temperature':1", "top-logprobs-untested"},
                                    {"'repetition_penalty':2", "top-logprobs-unjudged"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const dc_result *result =
            t_judge(t_format(LINES(START("vllm", "1", "%s"), TOP("1", "")), cases[i][0]));
        size_t found = 0;
        for (size_t gap = 0; gap < result->gap_count; gap++)
            found += strcmp(result->gaps[gap].reason, cases[i][1]) == 0;
        cr_expect_eq(found, 1, "%s", cases[i][1]);
    }
}

Test(oracle_top, a_malformed_list_is_refused) {
    const char *const cases[][2] = {
        {STEP("'tokens':[1],'top':{'ids':[1,2],'logprobs':[0]}"), "one for each"},
        {STEP("'tokens':[1],'top':{'ids':[1,1],'logprobs':[-1,-2]}"), "twice"},
        {STEP("'tokens':[1],'top':{'ids':[1000],'logprobs':[-1]}"), "outside the vocabulary"},
        {TOP("1,1", ""), "one token"},
        {TOP("1", ",'error':-1"), "at least 0"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        t_expect_in(t_judge(LINES(START("vllm", "1", ""), cases[i][0]))->error, cases[i][1]);
    t_expect_in(t_judge(LINES(VLLM(4, "1", ""), TOP("1", "")))->error, "top-logprobs");
}
