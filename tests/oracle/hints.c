/* Another dialect is suggested only if the trace passes under it, and shows as much. */
#include "tests/oracle/fixture.h"

static const char *suggested(const char *trace) {
    const dc_result *result = t_judge(trace);
    cr_assert_eq(result->verdict, DC_FAIL);
    const char *names = " ";
    for (size_t i = 0; i < result->passing_preset_count; i++)
        names = t_format("%s%s ", names, result->passing_presets[i]);
    return names;
}

static const char *repeated(const char *lines, int times) {
    const char *text = "";
    for (int i = 0; i < times; i++)
        text = LINES(text, lines);
    return text;
}

Test(oracle_hints, a_preset_that_only_blurs_a_wrong_distribution_is_not_suggested) {
    const char *always_best = repeated(STEP("'raw':" BF16("300,300,298") ",'tokens':[0]"), 200);
    t_expect_text(suggested(LINES(TYPED("", 3), REQUEST_AS("a", "", "'temperature':2"), always_best)), " ");
}

Test(oracle_hints, a_preset_that_leaves_right_picks_undecided_is_not_suggested) {
#define CLOSE(token) STEP("'raw':" BF16("300,298,0") ",'tokens':[" token "]")
    const char *start = LINES(TYPED("", 3), REQUEST_AS("a", "", "'temperature':1,'top_k':1"));
    t_expect_text(suggested(LINES(start, repeated(CLOSE("0"), 3), CLOSE("1"))), " ");
}

Test(oracle_hints, another_order_of_the_stages_can_mend_a_distribution) {
    /* Temperature first keeps all three tokens. Top-p first keeps two, which are then nearly as likely. */
    const char *turns =
        repeated(LINES(STEP("'raw':[5,4.9,0],'tokens':[0]"), STEP("'raw':[5,4.9,0],'tokens':[1]")), 300);
    const char *names = suggested(LINES(VLLM(3, "", "'temperature':10,'top_p':0.9"), turns));
    t_expect_in(names, " llama.cpp ");
    cr_expect(!strstr(names, " transformers "));
}

Test(oracle_hints, a_preset_must_hold_beyond_the_steps_with_findings) {
#define PROMPT_COUNTED(got) STEP("'raw':[8,9],'penalized':[" got "],'tokens':[0]")
    const char *start = VLLM(2, "1", "'presence_penalty':2");
    t_expect_in(suggested(LINES(start, PROMPT_COUNTED("8,7"))), " llama.cpp ");
    t_expect_text(
        suggested(LINES(start, PROMPT_COUNTED("8,7"), STEP("'raw':[80,9],'penalized':[78,9],'tokens':[0]"))),
        " ");
}

Test(oracle_hints, an_approximate_division_is_suggested_by_its_field) {
#define THIRD_OF_FIVE(got) \
    LINES(VLLM(2, "0", "'repetition_penalty':3"), STEP("'raw':[5,9],'penalized':[" got ",9],'tokens':[1]"))
    cr_expect(t_judge(THIRD_OF_FIVE("1.6666664"))->passing_division_ulps == 2);
    cr_expect(t_judge(THIRD_OF_FIVE("1.666665"))->passing_division_ulps == 0);
}
