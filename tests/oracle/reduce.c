#include <stdlib.h>

#include "oracle/reduce/reduce.h"
#include "tests/oracle/fixture.h"

#define PENALTIES "'repetition_penalty':2,'frequency_penalty':1,'presence_penalty':0.25"
#define P "[-1.6094379,-2.3025851,-2.3025851,-2.3025851,-1.2039728,-2.3025851,-2.9957323,-2.9957323]"
#define Q "[0.1,0.05,0.3,0.15,0.1,0.2,0.05,0.05]"

/* The fixture, after checking that it fails as the original does. */
static const char *reduced(const char *text) {
    dc_error error;
    dc_trace *trace = dc_trace_open(t_write_json("big.jsonl", text), NULL, &error);
    cr_assert_not_null(trace, "%s", error.message);
    dc_result *original = dc_check_trace(trace, NULL);
    cr_assert_eq(original->verdict, DC_FAIL, "%s", t_first_message(original));
    FILE *out = fopen(t_path("small.jsonl"), "w");
    cr_assert(dc_reduce(trace, &original->findings[0], out, &error), "%s", error.message);
    fclose(out);
    const char *fixture = t_read(t_path("small.jsonl"));
    const dc_result *small = t_judge(fixture);
    cr_assert(small->total_findings == 1 && !small->error && !small->warning_count, "%s", fixture);
    const dc_finding *a = &original->findings[0], *b = &small->findings[0];
    cr_expect(a->check == b->check && a->want == b->want && a->got == b->got && (a->causes & ~b->causes) == 0,
              "%s", fixture);
    dc_result_free(original);
    dc_trace_close(trace);
    char *quoted = (char *)t_format("%s", fixture);
    for (char *at = quoted; *at; at++)
        *at = *at == '"' ? '\'' : *at;
    return quoted;
}

Test(oracle_reduce, a_wrong_logit_keeps_its_values_its_cause_and_two_tokens) {
    const char *fixture = reduced(LINES(
        VLLM(6, "0,1,5,5", PENALTIES ",'seed':3,'max_tokens':90,'logit_bias':{'0':1}"), EARLIER("2,4,2"),
        STEP("'anchor':2,'drafts':[4,1],'raw':[[7,8,8,99,8,8],[7,8,8,99,8,8],[7,8,8,99,8,8]],"
             "'penalized':[[4,4,1.75,99,2.75,4],[4,4,1.75,99,2.75,4],[4,4,1.75,99,2.75,4]],'tokens':[3]")));
    t_expect_in(fixture, "'meta':{'reduced_from':'big.jsonl:4','original_ids':'3 4'}}\n"
                         "{'type':'request','id':'a','prompt':[],'params':{" PENALTIES "}}\n"
                         "{'type':'step','request':'a','tokens':[1],'captured':false}\n"
                         "{'type':'step','request':'a','drafts':[1],'tokens':[0],'raw':[[99,8],[99,8]],'"
                         "penalized':[[99,2.75],[99,2.75]]}\n"
                         "{'type':'end'}\n");
}

Test(oracle_reduce, a_cause_that_needs_more_than_tokens_keeps_that_too) {
#define ROW(got) STEP("'raw':[8,8,8,99],'penalized':[" got ",99],'tokens':[3]")
    t_expect_in(reduced(LINES(VLLM(4, "0", PENALTIES), EARLIER("1"), PAUSE("resume", "swap"), EARLIER("2"),
                              ROW("4,4,2.75"))),
                "'type':'resume'");
    t_expect_in(reduced(LINES(VLLM(4, "", PENALTIES), STEP("'captured':false,'drafts':[1,2],'tokens':[0]"),
                              ROW("2.75,2.75,2.75"))),
                "'drafts':[");
    t_expect_in(reduced(LINES(VLLM(4, "0,1,1,1,1,1,1,1,1", PENALTIES ",'penalty_window':8"), ROW("4,4,8"))),
                "'penalty_window':1");
#define PREVIOUS(slot)                                                              \
    LINES(HEADER(4, "'vllm'"), "{'type':'request','id':'x','prompt':[]" slot "}\n", \
          STEP_OF("x", "'captured':false,'tokens':[0,1]"), EVENT_OF("x", "finish"), \
          "{'type':'request','id':'a','prompt':[],'params':{" PENALTIES "}" slot "}\n", ROW("2.75,2.75,8"))
    t_expect_in(reduced(PREVIOUS("")), "'id':'previous'");
    t_expect_in(reduced(PREVIOUS(",'slot':2")), "'id':'previous'");
}

Test(oracle_reduce, a_resume_with_no_mode_stays_apart_from_the_swaps_around_it) {
    const char *fixture =
        reduced(LINES(VLLM(4, "", PENALTIES), EARLIER("0"), PAUSE("resume", "swap"), EARLIER("1"),
                      EVENT_OF("a", "resume"), EARLIER("2"), PAUSE("resume", "swap"), ROW("8,8,2.75")));
    t_expect_in(t_causes(t_judge(fixture)), "output-lost-on-resume");
}

Test(oracle_reduce, it_does_not_cut_until_a_wrong_cause_fits) {
    /* Token 0 alone would look like penalty-ignored. */
    t_expect_text(t_causes(t_judge(reduced(LINES(VLLM(4, "0,1", PENALTIES), ROW("8,3,8"))))), "");
}

Test(oracle_reduce, half_rows_keep_their_type) {
    t_expect_in(
        reduced(LINES("{'type':'trace','version':1,'vocab':3,'requires':['typed-inline'],'dialect':'vllm'}"
                      "\n",
                      REQUEST_AS("a", "0", PENALTIES),
                      STEP("'raw':{'dtype':'bf16','values':[[3,1,9]]},'penalized':{'dtype':'bf16','"
                           "values':[[3,1,9]]},'tokens':[2]"))),
        "'raw':{'dtype':'bf16','values':[[3,9]]}");
}

Test(oracle_reduce, each_check_of_a_round_is_kept_for_its_own_reason) {
    t_expect_in(reduced(LINES(VLLM(4, "3,3", ""), ROUND("0,1", "0,1,3", ""))),
                "'tokens':[1],'raw':[[9,1]],'penalized':[[9,1]]}");
    t_expect_in(reduced(LINES(VLLM(4, "", ""), ROUND("0,1", "0,1,2", ",'banned':[[3],[3],[2,3]]"))),
                "'banned':[[0]]");
    t_expect_in(reduced(LINES(VLLM(4, "", ""), ROUND("0,1", "0,1,7", ""))), "'vocab':1,");
    t_expect_in(reduced(LINES(VLLM(4, "1,2,3", ""), ROUND("0,1", "0,1,2", ",'anchor':2"))), "'prompt':[2]");
    t_expect_in(reduced(LINES(VLLM(4, "", ""), ROUND("0,3", "0,1,2", ""))), "'drafts':[2],'tokens':[0,1]");
    t_expect_in(reduced(LINES(VLLM(4, "", ""), ROUND("0,1", "0,1", ""))), "'drafts':[0],'tokens':[0]");
    t_expect_in(reduced(LINES(VLLM(4, "3", "'max_tokens':5"), ROUND("0,1", "0,1,2", ""),
                              ROUND("0,1", "0,1,2", ""), FINISH("'output':[0,1,2,0,1,2]"))),
                "'params':{'max_tokens':1}}\n{'type':'step','request':'a','tokens':[0,1],'captured':false}\n{"
                "'type':'finish','request':'a','output':[0,1]}");
    t_expect_in(reduced(LINES(VLLM(4, "", ""), ROUND("0,1", "0,1,2", ""), ROUND("0,1", "0,1,2", ""),
                              FINISH("'output':[0,1,2,0,1,2],'stats':{'rounds':2,'accepted':6}"))),
                "'stats':{'rounds':1,'accepted':");
}

Test(oracle_reduce, a_sampled_decision_keeps_its_p_and_q) {
#define VERIFY(tokens, more)               \
    LINES(VLLM(8, "1", "'temperature':1"), \
          STEP("'raw':[" P "," P "," P "],'q':[" Q "," Q "],'drafts':[0,2],'tokens':[" tokens "]" more))
    const char *fixture = reduced(VERIFY("0,2,5", ",'u_accept':[0.1,0.9],'u_sample':0.85"));
    t_expect_in(fixture, "'vocab':3,");
    t_expect_message(fixture, "was accepted with p 0.1 and q 0.3, at u 0.9");
    t_expect_message(reduced(VERIFY("0,4", ",'u_accept':[0.1,0.9],'u_sample':0.1")),
                     "takes up [0.428571, 1)");
    t_expect_in(reduced(VERIFY("0,4", ",'u_accept':[0.1,0.9],'u_sample':1.5")), "'u_sample':1.5");
    t_expect_in(reduced(LINES(VLLM(8, "", "'temperature':1,'top_k':2"), STEP("'raw':" P ",'tokens':[7]"))),
                "'vocab':3,");
}

Test(oracle_reduce, a_wrong_logprob_keeps_its_row_and_other_findings_drop_theirs) {
    t_expect_in(reduced(LINES(VLLM(4, "3,3", ""), ROUND("0,1", "0,1,2", ",'logprobs':[null,-2,null]"))),
                "'logprobs':[-2]");
    cr_expect_null(
        strstr(reduced(LINES(VLLM(4, "", ""), STEP(SAME("[0,1,3,2]") ",'tokens':[0],'logprobs':[-3.44019]"))),
               "logprobs"));
}

Test(oracle_reduce, a_wrong_usage_stays_as_wrong_as_it_was) {
    t_expect_in(reduced(LINES(VLLM(4, "3,3", "'max_tokens':3,'stop_tokens':[3]"), ROUND("0,1", "0,1,2", ""),
                              FINISH("'usage':{'prompt_tokens':2,'completion_tokens':4}"))),
                "'usage':{'prompt_tokens':0,'completion_tokens':2}");
}

Test(oracle_reduce, a_wrong_kept_set_keeps_its_row_and_its_stage) {
    const char *fixture = reduced(
        LINES(VLLM(6, "0,1", "'temperature':1,'top_k':2,'seed':7"),
              STEP(SAME("[[9,8,0,0,0,0],[0,1,2,7,8,9]]") ",'drafts':[0],'tokens':[0,5],'kept':[[0,1],[5]]")));
    t_expect_in(fixture, "'params':{'temperature':1,'top_k':2}");
    t_expect_in(fixture, "'raw':[[8,9]],'penalized':[[8,9]],'kept':[[1]]");
}
