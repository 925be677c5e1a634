/* Each class of fork, from real decodes of the built-in engine against its own plain decoding. */
#include "tests/harness/harness.h"

/* Decodes `count` requests plainly, then with speculation and `option`, and compares the two. */
static const cJSON *compare_with_plain(const char *count, const char *option, const char *verdict,
                                       int status) {
    const char *plain = t_path("plain.jsonl"), *changed = t_path("changed.jsonl");
    t_expect_exit(t_decodecheck("run", "--no-check", "--request-count", count, "-o", plain, "--drafter=none"),
                  0);
    t_expect_exit(t_decodecheck("run", "--no-check", "--request-count", count, "-o", changed, option), 0);
    const dc_process_result *run = t_decodecheck("compare", plain, changed, "--format=json");
    t_expect_exit(run, status);
    const cJSON *report = t_parse(run->out);
    cr_assert_str_eq(t_text(report, "verdict"), verdict, "%s", run->out);
    return report;
}

/* The engine itself rounds to bf16, which moves logits some 10,000 times as far as one BLAS kernel differs
 * from another. That forks about one request in six, so a run of 64 has forks whatever the CPU. */
Test(compare_engine, a_half_precision_forward_drifts) {
    const cJSON *report = compare_with_plain("64", "--activations=bf16", "drift", 0), *fork;
    cJSON_ArrayForEach(fork, t_at(report, "forks")) {
        cr_expect_gt(t_number(fork, "largest_difference"), 1e-3);
        cr_expect_lt(t_number(fork, "sides.0.top_two_gap"), 0.2);
    }
    t_expect_exit(t_decodecheck("compare", t_path("plain.jsonl"), t_path("changed.jsonl"), "--strict"), 1);
}

Test(compare_engine, a_wrong_count_is_a_fault) {
    const cJSON *report = compare_with_plain("12", "--fault=anchor-not-counted", "fault", 1), *fork;
    cJSON_ArrayForEach(fork, t_at(report, "forks")) {
        cr_expect_str_eq(t_text(fork, "sides.1.finding.check"), "penalty");
        cr_expect_null(t_at(fork, "sides.0.finding"));
        cr_expect_lt(t_number(fork, "largest_difference"), 1e-3, "the rows alone would pass for drift");
    }
}

Test(compare_engine, a_corrupt_cache_passes_check_but_is_the_forward) {
    const cJSON *report = compare_with_plain("6", "--fault=corrupt-kv", "forward", 1);
    cr_expect_eq(t_number(report, "pairs.0.requests.forward"), 6);
    t_expect_exit(t_decodecheck("check", t_path("changed.jsonl")), 0);
}

Test(compare_engine, ab_needs_no_option_to_time_the_engine) {
    const char *run =
        t_format("'%s' run --request-count 1 --max-tokens 8 --capture off", t_built("decodecheck"));
    const dc_process_result *timed =
        t_decodecheck("ab", run, run, "--blocks=2", "--cooldown=0", "--format=json");
    t_expect_exit(timed, 0);
    const cJSON *report = t_parse(timed->out);
    cr_expect_eq(t_number(report, "runs.7.tokens"), 8);
    cr_expect_gt(t_number(report, "arms.1.ms_per_round.verify"), 0);
    cr_expect(cJSON_IsTrue(t_at(report, "rounds_identical")));
}
