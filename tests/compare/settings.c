/* Which requests can be compared at all. */
#include "tests/compare/pair.h"

Test(compare, refuses_other_prompts_and_settings) {
    const char *other_prompt = HEADER "{'type':'request','id':'a','prompt':[1]}\n" NEAR_1;
    t_expect_in(t_text(expect_verdict(START("") NEAR_1, other_prompt, "error", 2), "error"),
                "its prompt differs");
    expect_verdict(START("") NEAR_1, START("'logit_bias':{'3':1}") NEAR_1, "error", 2);
    expect_verdict(START(""), START(""), "error", 2);
#define ALSO_B(params) REQUEST_OF("b", params) STEP_OF("b", "'tokens':[1]")
    expect_verdict(START("") NEAR_1 ALSO_B(""), START("") NEAR_1 ALSO_B("'max_tokens':5"), "error", 2);
    expect_verdict(START("") NEAR_1 ALSO_B(""), START("") PICK(2, "0,9,0,0") ALSO_B("'max_tokens':5"),
                   "fault", 1);
}

Test(compare, takes_other_spellings_of_the_same_settings) {
    expect_verdict(START("'stop_tokens':[2,3],'repetition_penalty':1.3,'top_k':50,'seed':1") NEAR_1,
                   START("'stop_tokens':[3,2],'repetition_penalty':1.2999999523162842") NEAR_1, "identical",
                   0);
}

static const char *started_with(const char *common, const char *own) {
    return t_format(START("%s%s%s") STEP("'tokens':[1]"), common, *common && *own ? "," : "", own);
}

Test(compare, names_each_setting_that_differs) {
    /* What both have, what each has, and the name; NULL where the difference changes nothing. */
    static const char *const CASES[][4] = {
        {"", "'repetition_penalty':2", "", "repetition_penalty"},
        {"", "'frequency_penalty':1", "'frequency_penalty':2", "frequency_penalty"},
        {"", "'presence_penalty':1", "", "presence_penalty"},
        {"", "'presence_penalty':-0.0", "", NULL},
        {"'repetition_penalty':2", "'penalty_window':5", "", "repetition_window"},
        {"'frequency_penalty':1", "'frequency_window':5", "", "frequency_window"},
        {"'presence_penalty':1", "'penalty_window':5", "", "presence_window"},
        {"'presence_penalty':1", "'penalty_window':5", "'presence_window':5", NULL},
        {"", "'penalty_window':5", "", NULL},
        {"", "'logit_bias':{'2':1}", "'logit_bias':{'3':1}", "logit_bias"},
        {"", "'logit_bias':{'2':0}", "", NULL},
        {"", "'temperature':1", "", "temperature"},
        {"'temperature':1", "'top_k':1", "", "top_k"},
        {"'temperature':1", "'top_k':-1", "", NULL},
        {"'temperature':1", "'top_p':0.5", "", "top_p"},
        {"'temperature':1", "'min_p':0.5", "", "min_p"},
        {"", "'top_p':0.5,'min_p':0.5", "", NULL},
        {"", "'stop_tokens':[0]", "", "stop_tokens"},
        {"", "'min_tokens':1", "", "min_tokens"}};
    for (size_t i = 0; i < DC_COUNT(CASES); i++) {
        const char *const *c = CASES[i];
        const dc_process_result *run = run_compare(started_with(c[0], c[1]), started_with(c[0], c[2]), NULL);
        t_expect_in(run->out, c[3] ? t_format("its %s differs", c[3]) : "\"verdict\":\"identical\"");
    }
}
