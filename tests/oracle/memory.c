/* Running out of memory may cost the verdict, but must never change it. */
#include <stdlib.h>

#include "tests/oracle/fixture.h"

/* Allocations to go until one fails; 0 once it has, or if none is to. */
static _Thread_local size_t countdown;

#ifdef __linux__
static bool fails_now(void) {
    return countdown && --countdown == 0;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);

void *__wrap_malloc(size_t size) {
    return fails_now() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails_now() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return fails_now() ? NULL : __real_realloc(old, size);
}
#endif

static bool says_out_of_memory(const dc_result *result) {
    for (size_t i = 0; i < result->warning_count; i++)
        if (strstr(result->warnings[i], "memory"))
            return true;
    return result->error && strstr(result->error, "memory");
}

static bool is_same(const dc_result *a, const dc_result *b) {
    const dc_coverage *x = &a->coverage, *y = &b->coverage;
    return a->verdict == b->verdict && a->total_findings == b->total_findings && x->rows == y->rows &&
           x->greedy_picks == y->greedy_picks && x->sampled_picks == y->sampled_picks &&
           x->undecided == y->undecided && x->counted_logits == y->counted_logits &&
           x->picks_changed_by_rounding == y->picks_changed_by_rounding &&
           a->distribution.uniforms == b->distribution.uniforms &&
           a->passing_preset_count == b->passing_preset_count &&
           (!a->finding_count || a->findings[0].causes == b->findings[0].causes);
}

/* Lets each allocation of a check fail in turn. */
static void expect_sound(const char *trace, dc_verdict verdict) {
    t_needs_linux("the linker must wrap malloc");
    const dc_result *whole = t_judge(trace);
    cr_assert_eq(whole->verdict, verdict, "%s", t_first_message(whole));
    size_t refusals = 0;
    for (size_t nth = 1, left = 0; left == 0; nth++) {
        countdown = nth;
        dc_result *result = dc_check_file(whole->name, NULL, NULL);
        left = countdown;
        countdown = 0;
        const bool refused = !result || says_out_of_memory(result);
        cr_expect(!result || result->verdict == DC_ERROR || result->verdict == verdict, "allocation %zu",
                  nth);
        cr_expect(refused || is_same(result, whole), "allocation %zu failed unsaid: %s", nth,
                  result ? t_first_message(result) : "");
        refusals += refused;
        dc_result_free(result);
    }
    cr_expect_gt(refusals, 10);
}

#define PENALTIES "'repetition_penalty':2,'frequency_penalty':0.5,'logit_bias':{'3':1},'stop_tokens':[3]"

Test(oracle_memory, a_greedy_pass) {
    expect_sound(LINES(VLLM(4, "0", PENALTIES), EARLIER("1,1,1,1,1,1,1,1"),
                       STEP("'raw':[8,8,9,0],'penalized':[4,0,9,1],'banned':[[2]],'drafts':[2],'tokens':[0]"),
                       STEP("'raw':[8,8,9,0],'tokens':[2]"), FINISH("'output':[1],'cut':true")),
                 DC_PASS);
}

Test(oracle_memory, a_pick_that_rounding_changed) {
    expect_sound(LINES(TYPED("", 2), REQUEST_AS("a", "0", "'repetition_penalty':1.05"),
                       STEP("'raw':" BF16("16,15.25") ",'penalized':" BF16("15.25,15.25") ",'tokens':[0]")),
                 DC_PASS);
}

Test(oracle_memory, a_sampled_pass) {
    expect_sound(LINES(VLLM(3, "0", "'temperature':1,'top_p':0.9,'top_k':2,'seed':1"),
                       STEP("'raw':[[1,2,0],[1,2,0]],'q':[[0.2,0.5,0.3]],'drafts':[1],'tokens':[1,0],"
                            "'u_accept':[0.5],'u_sample':0.1")),
                 DC_PASS);
}

Test(oracle_memory, one_wrong_pick_among_right_logits) {
    expect_sound(LINES(TYPED("", 2), REQUEST_AS("a", "", ""), STEP(SAME(BF16("1,2")) ",'tokens':[0]")),
                 DC_FAIL);
    expect_sound(
        LINES(VLLM(2, "", ""), STEP(SAME("[1,2]") ",'tokens':[1]"), STEP("'raw':[1,2],'tokens':[0]")),
        DC_FAIL);
    expect_sound(LINES(VLLM(2, "", ""), STEP(SAME("[1,2]") ",'tokens':[1]"),
                       STEP(SAME("[1,2]") ",'banned':[[1]],'tokens':[1]")),
                 DC_FAIL);
}

Test(oracle_memory, a_wrong_logit_with_its_cause) {
    expect_sound(LINES(HEADER(3, "'vllm'"), "{'type':'request','id':'b','prompt':[],'slot':0}\n",
                       STEP_OF("b", "'captured':false,'tokens':[1]"),
                       "{'type':'finish','request':'b','output':[1]}\n",
                       "{'type':'request','id':'a','prompt':[0],'slot':0,'params':{'frequency_penalty':1}}\n",
                       STEP("'raw':[1,2,3],'penalized':[1,1,3],'drafts':[0],'tokens':[2]"),
                       STEP("'raw':[1,2,3],'penalized':[1,1,2],'tokens':[2]")),
                 DC_FAIL);
    expect_sound(
        LINES(VLLM(2, "0", "'frequency_penalty':1"), STEP("'raw':[1,2],'penalized':[0,2],'tokens':[1]")),
        DC_FAIL);
}
