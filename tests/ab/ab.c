/* The arms report their own times and are timed with --clock trace, so no test depends on this machine. */
#include <unistd.h>

#include "tests/harness/harness.h"

/* engine.sh ARM TOKEN MS...: logs the run, then writes a round of two tokens that takes the next MS. */
static const char ENGINE[] =
    "cd \"$(dirname \"$0\")\"; arm=$1 token=$2; printf %s $arm >>order\n"
    "printf %s \"${DECODECHECK_TRACE%/*/*}\" >folder\n"
    "shift $((1 + $(tr -cd $arm <order | wc -c)))\n"
    "cat >\"$DECODECHECK_TRACE\" <<END\n"
    "{\"type\":\"trace\",\"version\":1,\"vocab\":4,\"dialect\":\"vllm\"}\n"
    "{\"type\":\"request\",\"id\":\"a\",\"prompt\":[0]}\n"
    "{\"type\":\"step\",\"request\":\"a\",\"drafts\":[1],\"tokens\":[1,$token],\"ms\":{\"verify\":$1}}\n"
    "END\n";

static const dc_process_result *run_ab(const char *a, const char *b, const char *format) {
    const char *engine = t_write("engine.sh", ENGINE);
    t_write("order", "");
    return t_decodecheck("ab", t_format("sh '%s' A %s", engine, a), t_format("sh '%s' B %s", engine, b),
                         "--blocks=2", "--cooldown=0", "--clock=trace", "--format", format);
}

Test(ab, runs_abba_blocks_and_discards_warm_ups) {
    const dc_process_result *run = run_ab("2  9999 100 200 250 400", "2  1 50 40 20 25", "json");
    t_expect_exit(run, 0);
    cr_expect_str_eq(t_read(t_path("order")), "ABABBAABBA");
    const cJSON *report = t_parse(run->out);
    /* A gives 20, 10, 8 and 5 tokens a second; B 40, 50, 100 and 80. */
    cr_expect_eq(t_number(report, "arms.0.tokens_per_second.median"), 9);
    cr_expect_eq(t_number(report, "arms.0.tokens_per_second.min"), 5);
    cr_expect_eq(t_number(report, "arms.1.tokens_per_second.median"), 65);
    cr_expect_eq(t_number(report, "arms.1.tokens_per_second.max"), 100);
    cr_expect_eq(t_number(report, "arms.0.ms_per_round.verify"), 237.5);
    cr_expect_str_eq(t_text(report, "winner"), "B");
    cr_expect_neq(access(t_read(t_path("folder")), F_OK), 0, "the traces are left behind");
}

Test(ab, calls_no_winner_inside_the_spread) {
    const dc_process_result *run = run_ab("2  1 100 100 100 49", "2  1 50 50 50 50", "json");
    t_expect_exit(run, 0);
    cr_expect_str_eq(t_text(t_parse(run->out), "verdict"), "inside-spread");
    cr_expect(cJSON_IsNull(t_at(t_parse(run->out), "winner")));
}

Test(ab, calls_no_winner_when_the_outputs_differ) {
    const dc_process_result *run = run_ab("2  1 100 100 100 100", "3  1 1 1 1 1", "json");
    t_expect_exit(run, 1);
    cr_expect_str_eq(t_text(t_parse(run->out), "verdict"), "outputs-differ");
    cr_expect(cJSON_IsNull(t_at(t_parse(run->out), "winner")));
}

Test(ab, compares_every_run_not_only_the_first) {
    const char *odd_in_last_run =
        t_format("$(grep -q ABABBAABB '%s' && echo 3 || echo 2)  1 9 9 9 9", t_path("order"));
    const dc_process_result *run = run_ab(odd_in_last_run, "2  1 1 1 1 1", "markdown");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "### No winner: the outputs differ");
    t_expect_in(run->out, "Command A does not repeat its own output");
}

Test(ab, takes_a_trace_from_standard_output_and_rests_between_runs) {
    const char *trace = t_write_json("t.jsonl", "{'type':'trace','version':1,'vocab':4,'dialect':'vllm'}\n"
                                                "{'type':'request','id':'a','prompt':[0]}\n"
                                                "{'type':'step','request':'a','tokens':[1]}\n");
    const char *command = t_format("cat '%s'", trace);
    const dc_process_result *run = t_decodecheck("ab", command, command, "--blocks=2", "--cooldown=0.05");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "identical in all 8 runs");
    cr_expect_geq(run->seconds, 9 * 0.05);
    t_expect_in(t_decodecheck("ab", command, command, "--cooldown=0", "--clock=trace")->err, "no ms timings");
}

Test(ab, outputs_differ_even_when_the_rows_are_out_of_reach) {
    const char *commands[2];
    for (int arm = 0; arm < 2; arm++) {
        const char *trace =
            t_format("{'type':'trace','version':1,'vocab':4,'dialect':'vllm'}\n"
                     "{'type':'request','id':'a','prompt':[0]}\n"
                     "{'type':'step','request':'a','tokens':[%d],'raw':{'file':'rows.npy'}}\n",
                     arm);
        commands[arm] = t_format("cat '%s'", t_write_json(t_format("%d.jsonl", arm), trace));
    }
    const dc_process_result *run =
        t_decodecheck("ab", commands[0], commands[1], "--blocks=2", "--cooldown=0");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "the outputs differ (unexplained)");
}

Test(ab, says_what_is_wrong_with_a_command) {
    const char *const cases[][2] = {
        {"echo no such model >&2; exit 3", "no such model"},
        {"echo 42 tokens", "must write a trace to the path in $DECODECHECK_TRACE"},
        {"echo junk >\"$DECODECHECK_TRACE\"", "A.jsonl:1:"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const dc_process_result *run = t_decodecheck("ab", cases[i][0], "true", "--warmups=0");
        t_expect_exit(run, 2);
        t_expect_in(run->err, "command A, run 1 of 12");
        t_expect_in(run->err, cases[i][1]);
    }
    t_expect_in(t_decodecheck("ab", "sleep 60", "true", "--timeout=0.1")->err, "ran out of time");
    t_expect_exit(t_decodecheck("ab", "true"), 2);
}
