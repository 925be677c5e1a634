/* What a pass did not show, and how a request may end. */
#include "oracle/findings.h"
#include "tests/oracle/fixture.h"

#define GOOD PICK("[0,1,3,2]", "2")
#define RAW_ONLY STEP("'raw':[0,1,3,2],'tokens':[2]")
#define CUT FINISH("'cut':true")
#define DONE EVENT_OF("a", "finish")

/* Each gap of a pass as "reason count", but for those of the distribution. */
static const char *gaps_of(const char *trace) {
    const dc_result *result = t_judge(trace);
    t_expect_text(t_summary(result), "pass");
    const char *text = "";
    for (const dc_gap *gap = result->gaps; gap && gap < result->gaps + result->gap_count; gap++)
        if (strcmp(gap->reason, "distribution-untested") != 0)
            text = t_format("%s%s%s %d", text, *text ? ", " : "", gap->reason, (int)gap->count);
    return text;
}

static const char *times(int count, const char *event) {
    return count ? t_format("%s%s", event, times(count - 1, event)) : "";
}

Test(oracle_gaps, each_has_its_reason_and_count) {
    t_expect_text(gaps_of(LINES(VLLM(4, "", "'max_tokens':1"), GOOD, DONE)), "");
    t_expect_text(gaps_of(LINES(VLLM(4, "", ""), EARLIER("1"), EARLIER("1"), GOOD, CUT)),
                  "steps-without-rows 2");
    t_expect_text(gaps_of(LINES(VLLM(4, "", ""), GOOD, REQUEST_AS("b", "", ""), CUT)),
                  "requests-unfinished 1");
    t_expect_text(gaps_of(LINES(VLLM(4, "", "'max_tokens':9"), GOOD, DONE)), "ending-unexplained 1");
    t_expect_text(gaps_of(LINES(VLLM(4, "", "'stop_tokens':[0]"), GOOD, DONE)), "ending-unexplained 1");
    for (size_t i = 0; DC_GAP_REASONS[i]; i++)
        t_expect_in(t_read("docs/rules.md"), t_format("| `%s` |", DC_GAP_REASONS[i]));
}

Test(oracle_gaps, penalized_rows_are_missed_only_where_a_setting_rewrites_logits) {
    const char *const settings[] = {"'repetition_penalty':1.1", "'frequency_penalty':0.1",
                                    "'presence_penalty':0.1", "'logit_bias':{'0':1}"};
    for (size_t i = 0; i < DC_COUNT(settings); i++)
        t_expect_text(
            gaps_of(t_format(HEADER(4, "'vllm'") REQUEST_AS("a", "", "%s") RAW_ONLY CUT, settings[i])),
            "no-penalized-rows 1");
    t_expect_text(gaps_of(LINES(VLLM(4, "", ""), RAW_ONLY, CUT)), "");
}

Test(oracle_gaps, undecided_picks_count_from_over_a_tenth) {
    const char *start = VLLM(4, "", "'temperature':1,'top_k':2"), *tied = PICK("[0,0,0,0]", "3"), *cut = CUT;
    t_expect_text(gaps_of(LINES(start, times(9, GOOD), tied, cut)), "");
    t_expect_text(gaps_of(LINES(start, times(8, GOOD), tied, cut)), "picks-undecided 1");
}

Test(oracle_gaps, an_unmodelled_stage_excuses_picks_and_nothing_else) {
    const char *const starts[] = {VLLM(4, "", "'unmodelled':['mirostat']"),
                                  VLLM(4, "", "'unmodelled':['mirostat'],'temperature':1,'top_k':1")};
    for (size_t i = 0; i < DC_COUNT(starts); i++) {
        const char *worst = PICK("[0,1,3,2]", "0");
        t_expect_text(gaps_of(LINES(starts[i], worst, CUT)), "unmodelled-stage 1");
        t_expect_verdict(LINES(starts[i], STEP("'raw':[0,1,3,2],'penalized':[0,1,3,1],'tokens':[0]")),
                         "penalty 0/0/3");
        t_expect_verdict(LINES(starts[i], STEP(SAME("[0,1,3,2]") ",'banned':[0],'tokens':[0]")),
                         "pick 0/0/0");
        t_expect_verdict(LINES(starts[i], worst, FINISH("'output':[1],'stats':{'rounds':1}")),
                         "delivery, counters");
        t_expect_message(LINES(starts[i], RAW_ONLY), "needs penalized rows");
    }
    t_expect_message(VLLM(4, "", "'unmodelled':'mirostat'"), "unmodelled must be a list of names");
    t_expect_message(VLLM(4, "", "'unmodelled':[1]"), "unmodelled[0] must be a name");
    t_expect_message(VLLM(4, "", "'unmodelled':['a','']"), "unmodelled[1] must be a name");
}

Test(oracle_endings, a_request_needs_a_reason_to_end) {
    const char *both = VLLM(4, "", "'max_tokens':2,'stop_tokens':[0]"),
               *long_enough = VLLM(4, "", "'min_tokens':2");
    t_expect_verdict(LINES(both, GOOD, DONE), "delivery");
    t_expect_verdict(LINES(both, GOOD, FINISH("'output':[1]")), "delivery");
    t_expect_text(gaps_of(LINES(both, GOOD, CUT)), "");
    t_expect_text(gaps_of(LINES(both, GOOD, GOOD, DONE)), "");
    t_expect_text(gaps_of(LINES(both, PICK("[3,1,0,2]", "0"), FINISH("'output':[]"))), "");
    t_expect_verdict(LINES(long_enough, GOOD, DONE), "delivery");
    t_expect_text(gaps_of(LINES(long_enough, GOOD, GOOD, DONE)), "ending-unexplained 1");
    t_expect_text(gaps_of(LINES(VLLM(4, "", "'min_tokens':2,'max_tokens':1"), GOOD, DONE)), "");
    t_expect_text(gaps_of(LINES(HEADER(4, "'vllm'"), REQUEST_AS("b", "", "'max_tokens':0,'stop_tokens':[0]"),
                                EVENT_OF("b", "finish"), REQUEST_AS("a", "", ""), GOOD, CUT)),
                  "");
}

Test(oracle_endings, min_tokens_yields_where_nothing_else_is_left) {
    const char *start = LINES(VLLM(4, "", "'min_tokens':5,'stop_tokens':[0,1]"), GOOD);
    t_expect_verdict(LINES(start, STEP("'raw':[1,0,3,2],'allowed':[0,1],'tokens':[0]"), DONE), "pass");
    t_expect_verdict(LINES(start, STEP("'raw':[1,0,'-inf','-inf'],'tokens':[0]"), DONE), "pass");
    t_expect_verdict(LINES(start, STEP("'raw':[1,0,3,2],'allowed':[0,1],'tokens':[1]"), DONE), "pick 1/0/1");
    t_expect_verdict(LINES(start, STEP("'raw':[4,0,3,2],'allowed':[0,3],'tokens':[0]"), DONE),
                     "pick 1/0/0, delivery");
    t_expect_text(gaps_of(LINES(start, EARLIER("0"), DONE)), "steps-without-rows 1");
}

Test(oracle_endings, the_one_token_that_a_mask_leaves_may_have_any_logit) {
#define REWRITTEN(allowed) STEP("'raw':[1,0,3,2],'penalized':[9,0,3,2],'allowed':[" allowed "],'tokens':[0]")
    t_expect_verdict(LINES(VLLM(4, "", ""), REWRITTEN("0")), "pass");
    t_expect_verdict(LINES(VLLM(4, "", ""), REWRITTEN("0,1")), "penalty 0/0/0");
    t_expect_in(t_causes(t_judge(LINES(VLLM(4, "2", "'repetition_penalty':2"), REWRITTEN("0"), GOOD))),
                "penalty-ignored");
}

Test(oracle_endings, usage_counts_the_prompt_and_what_was_delivered) {
    const char *start = LINES(VLLM(4, "3,3", "'stop_tokens':[1]"), ROUND("0,1", "0,1,2", ""));
    const char *const cases[][2] = {{"'usage':{'prompt_tokens':2,'completion_tokens':2}", "pass"},
                                    {"'usage':{'prompt_tokens':1}", "counters"},
                                    {"'usage':{'completion_tokens':3}", "counters"},
                                    {"'usage':{'completion_tokens':1}", "pass"},
                                    {"'usage':{'completion_tokens':0}", "counters"},
                                    {"'output':[0],'usage':{'completion_tokens':1}", "pass"},
                                    {"'output':[0],'usage':{'completion_tokens':2}", "pass"},
                                    {"'output':[0,1],'usage':{'completion_tokens':1}", "counters"},
                                    {"'cut':true,'usage':{'completion_tokens':0}", "pass"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        t_expect_verdict(t_format("%s" FINISH("%s"), start, cases[i][0]), cases[i][1]);
}

Test(oracle_gaps, a_near_miss_of_a_key_that_matters_is_an_error) {
    const char *const cases[][2] = {{"{'type':'request','id':'b','prompt':[],'param':{}}\n", "params"},
                                    {STEP("'raws':[0,1,3,2],'captured':false,'tokens':[2]"), "raw"},
                                    {STEP("'raw':[0,1,3,2],'penalised':[0,1,3,2],'tokens':[2]"), "penalized"},
                                    {FINISH("'outputs':[2]"), "output"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const dc_result *result = t_judge(LINES(VLLM(4, "", ""), GOOD, cases[i][0]));
        cr_expect_eq(result->verdict, DC_ERROR);
        t_expect_in(t_first_message(result), t_format("has no \"%s\"", cases[i][1]));
    }
    t_expect_verdict(LINES(VLLM(4, "", ""), GOOD, FINISH("'output_text':'hi','output':[2],'stat':1")),
                     "pass");
}

Test(oracle_presets, a_tiny_temperature_means_what_the_engine_makes_of_it) {
    const char *tiny = REQUEST_AS("a", "", "'temperature':1e-7"), *second = PICK("[1,0.99,0,0]", "1");
    t_expect_verdict(LINES(HEADER(4, "'vllm@0.35'"), tiny, second), "pass");
    t_expect_verdict(LINES(HEADER(4, "'vllm@0.35'"), REQUEST_AS("a", "", ""), second), "pick 0/0/1");
    /* As the first release stored it: the later preset with these fields must not lend its floor. */
    t_expect_verdict(LINES(HEADER(4, "{'division_ulps':2}"), tiny, second), "pick 0/0/1");
    const char *ties = times(60, PICK("[1,1,0,0]", "0"));
    t_expect_verdict(LINES(HEADER(4, "'sglang@1.0'"), tiny, ties), "pass");
    t_expect_verdict(
        LINES(HEADER(4, "{'base':'sglang@1.0','greedy_below':0}"), tiny, PICK("[1,1,0,0]", "1"), GOOD),
        "pass");
    t_expect_verdict(LINES(HEADER(4, "'sglang@1.0'"), tiny, PICK("[1,1,0,0]", "1")), "pick 0/0/1");
}

Test(oracle_presets, a_gpu_may_divide_approximately) {
    const char *run = LINES(REQUEST_AS("a", "", "'repetition_penalty':3"), EARLIER("0"),
                            STEP("'raw':[9,5],'penalized':[3.0000005,5],'tokens':[1]"));
    t_expect_verdict(LINES(HEADER(2, "'vllm'"), run), "penalty 1/0/0");
    t_expect_verdict(LINES(HEADER(2, "'vllm@0.35'"), run), "pass");
    t_expect_verdict(LINES(HEADER(2, "'sglang@1.0'"), run), "pass");
}
