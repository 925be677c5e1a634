/* A caller's floating-point environment changes no answer, and comes back as it was. */
#include <fenv.h>

#include "decodecheck/check.h"
#include "tests/kit/support.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

/* Flushes denormals, as a program linked with -ffast-math does, and rounds upward too. */
static void disturb(void) {
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined(__aarch64__)
    unsigned long control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1ul << 24));
#endif
    fesetround(FE_UPWARD);
}

Test(kit_environment, a_correct_kit_passes) {
    const char *kit = t_small_kit("--seed", "7");
    t_run_example(kit, NULL, NULL);
    disturb();
    dc_result *result = dc_check_file(kit, NULL, NULL);
    cr_expect_eq(result->verdict, DC_PASS, "%s", result->error ? result->error : "a finding");
    cr_expect_eq(fegetround(), FE_UPWARD);
    dc_result_free(result);
}

Test(kit_environment, a_trace_is_read_judged_and_diagnosed_as_ever) {
    const char *path = t_write_json(
        "t.jsonl",
        "{'type':'trace','version':1,'vocab':2,'dialect':'vllm'}\n"
        "{'type':'request','id':'a','prompt':[0],'params':{'repetition_penalty':2}}\n"
        "{'type':'step','request':'a','raw':[-4e-40,0.7],'penalized':[-2e-40,0.7],'tokens':[1]}\n");
    dc_result *usual = dc_check_file(path, NULL, NULL);
    disturb();
    dc_trace *trace = dc_trace_open(path, NULL, NULL);
    dc_event event;
    cr_assert(dc_trace_next(trace, &event, NULL) == DC_READ_EVENT &&
              dc_trace_next(trace, &event, NULL) == DC_READ_EVENT);
    static const float RAW[] = {-4e-40f, 0.7f};
    cr_expect_arr_eq(event.step.raw.data, RAW, sizeof RAW);
    cr_assert(dc_trace_rewind(trace, NULL));
    dc_result *disturbed = dc_check_trace(trace, NULL);
    cr_assert(usual->finding_count == 1 && disturbed->finding_count == 1);
    cr_expect(usual->findings[0].causes && usual->findings[0].causes == disturbed->findings[0].causes);
    cr_expect_str_eq(disturbed->findings[0].message, usual->findings[0].message);
    dc_result_free(usual);
    dc_result_free(disturbed);
    dc_trace_close(trace);
}
