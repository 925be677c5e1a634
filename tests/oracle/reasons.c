/* Programs rely on a finding's reason, so each is pinned here by a subject with that fault. */
#include "tests/oracle/fixture.h"

#define SAMPLED(more) VLLM(4, "3", "'temperature':1" more)
#define ONE_DRAFT(q, tokens, more) \
    STEP(SAME("[[0,0,0,0],[0,0,0,0]]") ",'drafts':[0],'q':[" q "],'tokens':[" tokens "]" more)

static void expect_reason(const char *reason, const char *start, const char *events) {
    const dc_result *result = t_judge(LINES(start, events));
    cr_assert_gt(result->finding_count, 0, "%s: %s", reason, t_summary(result));
    t_expect_text(result->findings[0].reason, reason);
    t_expect_in(t_read("docs/rules.md"), t_format("`%s`", reason));
}

Test(oracle_reasons, of_a_greedy_step) {
    const char *start = VLLM(4, "3", "");
    const char *const cases[][2] = {
        {"not-the-last-prompt-token", ROUND("0,1", "0,1,2", ",'anchor':1")},
        {"not-the-last-token", EARLIER("2") ROUND("0,1", "0,1,2", ",'anchor':1")},
        {"wrong-logit", STEP("'raw':[1,0,0,0],'penalized':[2,0,0,0],'tokens':[0]")},
        {"outside-vocabulary", EARLIER("4")},
        {"banned", ROUND("0,1", "0,1,2", ",'banned':[[0],[],[]]")},
        {"logit-is-nan", PICK("['nan',0,0,0]", "0")},
        {"logit-is-minus-infinity", PICK("['-inf',0,0,0]", "0")},
        {"not-the-best", PICK("[1,0,0,0]", "1")},
        {"wrong-tie-break", PICK("[1,1,0,0]", "1")},
        {"continued-after-rejection", ROUND("3,1", "0,1,2", "")},
        {"no-bonus-token", ROUND("0,1", "0,1", "")},
        {"ended-without-rejection", ROUND("0,1", "0", "")}};
    expect_reason("wrong-logprob", start, ROUND("0,1", "0,1,2", ",'logprobs':[0,0,0]"));
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        expect_reason(cases[i][0], start, cases[i][1]);
}

Test(oracle_reasons, of_a_sampled_step) {
    const char *low = PICK("[3,2,0,-1]", "3");
    expect_reason("cut-by-top_k", SAMPLED(",'top_k':2"), low);
    expect_reason("cut-by-top_p", SAMPLED(",'top_p':0.5"), low);
    expect_reason("cut-by-min_p", SAMPLED(",'min_p':0.5"), low);
    const char *const cases[][2] = {
        {"underflows", PICK("[900,2,0,-1]", "3")},
        {"u_accept-out-of-range", ONE_DRAFT("[1,0,0,0]", "1", ",'u_accept':[1]")},
        {"u_sample-out-of-range", ONE_DRAFT("[1,0,0,0]", "1", ",'u_sample':1")},
        {"wrongly-accepted", ONE_DRAFT("[1,0,0,0]", "0,1", ",'u_accept':[0.9]")},
        {"wrongly-rejected", ONE_DRAFT("[1,0,0,0]", "1", ",'u_accept':[0.1]")},
        {"not-in-residual", ONE_DRAFT("[0.5,0.5,0,0]", "1", "")},
        {"wrong-draw-from-residual", ONE_DRAFT("[1,0,0,0]", "1", ",'u_sample':0.9")},
        {"wrong-draw-from-p", ONE_DRAFT("[1,0,0,0]", "0,0", ",'u_sample':0.9")}};
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        expect_reason(cases[i][0], SAMPLED(""), cases[i][1]);
}

Test(oracle_reasons, of_a_finish) {
    const char *const cases[][3] = {{"wrong-token", "", "'output':[0,2,2]"},
                                    {"tokens-missing", "", "'output':[0]"},
                                    {"past-last-step", "", "'output':[0,1,2,2]"},
                                    {"past-stop-token", "'stop_tokens':[1]", "'output':[0,1,2]"},
                                    {"past-max-tokens", "'max_tokens':2", "'output':[0,1,2]"},
                                    {"before-min-tokens", "'min_tokens':4", "'cut':false"},
                                    {"ended-early", "'max_tokens':4,'stop_tokens':[3]", "'cut':false"},
                                    {"wrong-prompt_tokens", "", "'usage':{'prompt_tokens':2}"},
                                    {"wrong-completion_tokens", "", "'usage':{'completion_tokens':2}"},
                                    {"setting-not-applied", "'unapplied':['stop']", "'output':[0,1,2]"},
                                    {"wrong-rounds", "", "'stats':{'rounds':2,'accepted':0}"},
                                    {"wrong-proposed", "", "'stats':{'proposed':3}"},
                                    {"wrong-accepted", "", "'stats':{'accepted':3}"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        expect_reason(cases[i][0], t_format(HEADER(4, "'vllm'") REQUEST_AS("a", "3", "%s"), cases[i][1]),
                      t_format(ROUND("0,1", "0,1,2", "") FINISH("%s"), cases[i][2]));
}

Test(oracle_reasons, of_the_distribution) {
    const char *steps = "";
    for (int i = 0; i < 60; i++)
        steps = t_format("%s%s", steps, PICK("[0,0.1,0.3,0.2]", "2"));
    expect_reason("tokens-by-rank", SAMPLED(""), steps);
}
