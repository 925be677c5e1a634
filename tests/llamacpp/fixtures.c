/* The real faults of llama.cpp b9222, each reduced from a recording. docs/llama-cpp.md describes them. */
#include "tests/harness/harness.h"

static const char *report_on(const char *name) {
    const dc_process_result *run = t_decodecheck("check", t_format("fixtures/cases/llamacpp-%s.jsonl", name));
    t_expect_exit(run, 1);
    return run->out;
}

Test(llamacpp_faults, a_clone_loses_its_counts) {
    t_expect_in(report_on("clone"), "raw 8   want 2.75 (0x1.6p+1)   got 8");
    t_expect_in(report_on("restored-sampler"), "want 2.92209816 (0x1.76075p+1)   got 4.92209816");
}

Test(llamacpp_faults, a_window_of_minus_one_turns_penalties_off) {
    t_expect_in(report_on("window-minus-one"), "cause: penalty-ignored");
}

Test(llamacpp_faults, a_stream_drops_the_first_token_of_a_character) {
    t_expect_in(report_on("stream-drops-token"), "FAIL delivery");
}
