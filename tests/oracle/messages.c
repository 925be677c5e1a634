/* What a finding tells the engineer who has to find the bug. */
#include "tests/oracle/fixture.h"

Test(oracle_messages, a_banned_pick_shows_the_nan_that_won) {
#define EARLY VLLM(2, "", "'stop_tokens':[1],'min_tokens':4")
    t_expect_message(LINES(EARLY, STEP("'raw':[1,2],'penalized':[1,'nan'],'tokens':[1]")),
                     "went from 2 to nan");
    t_expect_message(LINES(EARLY, STEP("'raw':[1,'nan'],'tokens':[1]")), "its raw logit is nan");
    cr_expect(!strstr(t_first_message(t_judge(LINES(EARLY, PICK("[1,2]", "1")))), "nan"));
}

Test(oracle_messages, an_impossible_token_shows_the_uniform_of_zero_that_took_it) {
#define TOP_ONE VLLM(2, "", "'temperature':1,'top_k':1")
#define ACCEPTED(row, u) \
    STEP("'raw':[" row "," row "],'drafts':[0],'q':'one-hot','u_accept':[" u "],'tokens':[0,1]")
    t_expect_message(LINES(TOP_ONE, ACCEPTED("[1,2]", "0")), "accepted with a u_accept of 0");
    t_expect_message(LINES(TOP_ONE, ACCEPTED("['-inf',2]", "0")), "accepted with a u_accept of 0");
    t_expect_message(LINES(TOP_ONE, STEP("'raw':[1,2],'u_sample':0,'tokens':[0]")),
                     "drawn with a u_sample of 0");
    cr_expect(!strstr(t_first_message(t_judge(LINES(TOP_ONE, ACCEPTED("[1,2]", "0.5")))), "u_accept"));
}

Test(oracle_messages, a_round_that_ends_on_its_draft_has_two_readings) {
    const char *trace = LINES(VLLM(4, "", ""), ROUND("0,1", "0", ""));
    t_expect_message(trace, "dropped the token behind its last draft");
    t_expect_message(trace, "rejected that draft wrongly");
}

Test(oracle_messages, a_quotient_that_is_slightly_off_names_division_ulps) {
#define THIRD_OF_FIVE(got) \
    LINES(VLLM(2, "0", "'repetition_penalty':3"), STEP("'raw':[5,9],'penalized':[" got ",9],'tokens':[1]"))
    t_expect_message(THIRD_OF_FIVE("1.6666664"), "the value fits \"division_ulps\": 2");
    t_expect_message(THIRD_OF_FIVE("1.666665"), "no count or known formula");
}
