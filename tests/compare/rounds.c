/* Whether two runs had the same rounds. */
#include "tests/compare/pair.h"

Test(compare, holds_before_against_after_behind_a_plain_run) {
    const char *plain = t_write_json("p.jsonl", START("") STEP("'tokens':[1]") STEP("'tokens':[2]"));
    const char *before = t_write_json("b.jsonl", START("") STEP("'drafts':[1],'tokens':[1,2]"));
    const char *after =
        t_write_json("c.jsonl", START("") STEP("'drafts':[3],'tokens':[1]") STEP("'tokens':[2]"));
    t_expect_exit(t_decodecheck("compare", plain, before, before, "--same-rounds"), 0);
    t_expect_exit(t_decodecheck("compare", plain, before, after, "--same-rounds"), 1);
    const dc_process_result *run = t_decodecheck("compare", plain, before, after, "--strict");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "differ in 1 request, first in \"a\" at round 0");
}

#define ROUND(drafts, tokens) STEP("'drafts':[" drafts "],'tokens':[" tokens "]")
#define PLAIN(token) STEP("'tokens':[" token "]")

/* Both ways round. The outputs are the same. */
static void expect_rounds(const char *a, const char *b, const char *words) {
    for (int order = 0; order < 2; order++) {
        const dc_process_result *run = run_compare(order ? a : b, order ? b : a, "--format=text");
        t_expect_exit(run, 0);
        if (words)
            t_expect_in(run->out, words);
        t_expect_exit(run_compare(order ? a : b, order ? b : a, "--same-rounds"), words ? 1 : 0);
    }
}

Test(compare, a_round_differs_by_its_drafts_its_acceptances_or_its_tokens) {
    const char *first = "differ in 1 request, first in \"a\" at round 0";
    expect_rounds(START("") ROUND("3", "1"), START("") ROUND("3,3", "1"), first);
    expect_rounds(START("") ROUND("3", "1"), START("") ROUND("1", "1"), first);
    expect_rounds(START("") ROUND("1", "1,2"), START("") ROUND("1", "1") PLAIN("2"), first);
    expect_rounds(START("") ROUND("3", "1") ROUND("3", "2"), START("") ROUND("3,3", "1") ROUND("3,3", "2"),
                  first);
}

Test(compare, rounds_are_held_side_by_side_to_the_last_and_plain_steps_are_none) {
    expect_rounds(START("") ROUND("3", "1") ROUND("3", "2"), START("") ROUND("0", "1") ROUND("3,3", "2"),
                  "at round 1");
    expect_rounds(START("") ROUND("1", "1,2"),
                  START("") ROUND("1", "1,2") ROUND("1", "1") FINISH("'output':[1,2],'cut':true"),
                  "at round 1");
    expect_rounds(START("") PLAIN("1") ROUND("3", "2"), START("") ROUND("3", "1") PLAIN("2"), NULL);
}

Test(compare, a_plain_run_may_stand_anywhere_among_speculative_ones) {
    const char *plain = t_write_json("p.jsonl", START("") PLAIN("1"));
    const char *one = t_write_json("1.jsonl", START("") ROUND("3", "1"));
    const char *two = t_write_json("2.jsonl", START("") ROUND("3,3", "1"));
    t_expect_exit(t_decodecheck("compare", one, plain, one, "--same-rounds"), 0);
    t_expect_exit(t_decodecheck("compare", plain, one, plain, one, "--same-rounds"), 0);
    t_expect_exit(t_decodecheck("compare", plain, one, plain, two, "--same-rounds"), 1);
}
