/* Every expected figure is worked out in a comment, from the trace alone. */
#include "oracle/stats/interval.h"
#include "tests/harness/harness.h"

#define HEADER "{'type':'trace','version':1,'vocab':10,'dialect':'vllm'}\n"
#define expect_near(json, path, want) cr_expect_float_eq(t_number(json, path), want, 1e-4, "%s", path)

/* The rounds, as accepted of proposed -> tokens:
 *   a (easy)  3 of 3 -> 4, 1 of 3 -> 2, 2 of 2 -> 3, whose bonus is past max_tokens
 *   b (hard)  0 of 3 -> 1, 0 of 3 -> 1
 *   c (easy)  2 of 3 -> 2, which ends on an accepted stop token */
static const char TRACE[] =
    HEADER "{'type':'request','id':'a','prompt':[0],'params':{'max_tokens':9},'meta':{'set':'easy'}}\n"
           "{'type':'request','id':'b','prompt':[0],'meta':{'set':'hard'}}\n"
           "{'type':'step','request':'a','tokens':[1],'captured':false,'ms':{'verify':100}}\n"
           "{'type':'step','request':'b','tokens':[1],'ms':{'verify':100}}\n"
           "{'type':'step','request':'a','drafts':[2,3,4],'tokens':[2,3,4,5],'ms':{'draft':1,'verify':10}}\n"
           "{'type':'step','request':'b','drafts':[2,3,4],'tokens':[7],'ms':{'draft':2,'verify':12}}\n"
           "{'type':'step','request':'a','drafts':[6,7,8],'tokens':[6,1],'ms':{'draft':3,'verify':14}}\n"
           "{'type':'step','request':'b','tokens':[1],'ms':{'draft':5,'verify':8}}\n"
           "{'type':'step','request':'b','drafts':[2,3,4],'tokens':[3],'ms':{'draft':2,'verify':12}}\n"
           "{'type':'step','request':'a','drafts':[2,3],'tokens':[2,3,4]}\n"
           "{'type':'finish','request':'a','output':[1,2,3,4,5,6,1,2,3]}\n"
           "{'type':'request','id':'c','prompt':[0],'params':{'stop_tokens':[9]},'meta':{'set':'easy'}}\n"
           "{'type':'step','request':'c','drafts':[1,9,2],'tokens':[1,9]}\n"
           "{'type':'finish','request':'c','output':[1]}\n";

static const cJSON *json_of(const dc_process_result *run) {
    t_expect_exit(run, 0);
    return t_parse(run->out);
}

#define stats_of(text, ...) \
    json_of(t_decodecheck("stats", t_write_json("run.jsonl", text), "--format=json", __VA_ARGS__))

Test(stats, counts_rounds_and_drafts) {
    const cJSON *stats = stats_of(TRACE, NULL);
    expect_near(stats, "rounds", 6);
    expect_near(stats, "proposed", 17);
    expect_near(stats, "accepted", 8);
    expect_near(stats, "rejected", 3);  /* a's second round and both of b's; c's ended on a stop */
    expect_near(stats, "discarded", 6); /* 1 + 2 + 2, and c's last draft */
    expect_near(stats, "acceptance_rate", 8.0 / 17);
    expect_near(stats, "emitted_per_verify", 13.0 / 6);
    expect_near(stats, "tokens_delivered", 9 + 4 + 2);
    expect_near(stats, "forwards_saved", 15 - 9); /* nine steps gave fifteen tokens */
    expect_near(stats, "bonus_tokens", 2);
    expect_near(stats, "bonus_tokens_lost", 1);
    expect_near(stats, "tokens_past_end", 1);
}

Test(stats, counts_by_position_and_length) {
    const cJSON *stats = stats_of(TRACE, NULL);
    const double proposed[] = {6, 6, 5}, examined[] = {6, 4, 1}, accepted[] = {4, 3, 1},
                 lengths[] = {2, 1, 2, 1};
    for (size_t i = 0; i < 3; i++) {
        const cJSON *position = t_at(stats, t_format("by_position.%zu", i));
        expect_near(position, "rate", accepted[i] / proposed[i]);
        expect_near(position, "rate_if_examined", accepted[i] / examined[i]);
    }
    for (size_t i = 0; i < 4; i++)
        expect_near(stats, t_format("accepted_lengths.%zu", i), lengths[i]);
    cr_expect_null(t_at(stats, "by_position.3"));
}

Test(stats, splits_by_label) {
    const cJSON *stats = stats_of(TRACE, "--by", "set");
    cr_expect_str_eq(t_text(stats, "groups.0.label"), "easy");
    expect_near(stats, "groups.0.acceptance_rate", 8.0 / 11);
    expect_near(stats, "groups.0.emitted_per_verify", 11.0 / 4);
    expect_near(stats, "groups.1.acceptance_rate", 0);
    cr_expect(cJSON_IsNull(t_at(stats, "groups.1.acceptance_rate_interval")),
              "one request gives no interval");
    const dc_process_result *typo = t_decodecheck("stats", t_path("run.jsonl"), "--by", "sett");
    t_expect_exit(typo, 2);
    t_expect_in(typo->err, "the requests have \"set\"");
}

Test(stats, takes_a_label_from_the_header_and_pools_traces) {
    const char *other = t_write_json(
        "other.jsonl", "{'type':'trace','version':1,'vocab':10,'dialect':'vllm','meta':{'set':'hard'}}\n"
                       "{'type':'request','id':'a','prompt':[0]}\n"
                       "{'type':'step','request':'a','drafts':[1,2],'tokens':[1,2,3]}\n");
    const cJSON *stats = stats_of(TRACE, other, "--by", "set");
    expect_near(stats, "acceptance_rate", 10.0 / 19);
    expect_near(stats, "groups.1.acceptance_rate", 2.0 / 8);
    expect_near(stats, "traces.1.acceptance_rate", 1);
}

Test(stats, gives_intervals_over_requests) {
    /* Four requests accept 1, 2, 2 and 3 of 4: the mean is 0.5, the residuals -1, 0, 0, 1, and the standard
     * error sqrt(2 * 4/3) / 16 = 0.102062. With t(3) = 3.182446 the reach is 0.324807. */
    const char *const tokens[] = {"1,9", "1,2,9", "1,2,9", "1,2,3,9"};
    const char *trace = HEADER;
    for (size_t i = 0; i < 4; i++)
        trace = t_format("%s{'type':'request','id':'%zu','prompt':[]}\n"
                         "{'type':'step','request':'%zu','drafts':[1,2,3,4],'tokens':[%s]}\n",
                         trace, i, i, tokens[i]);
    const cJSON *stats = stats_of(trace, NULL);
    expect_near(stats, "acceptance_rate_interval.0", 0.5 - 0.324807);
    expect_near(stats, "acceptance_rate_interval.1", 0.5 + 0.324807);
    expect_near(stats, "emitted_per_verify_interval.0", 3 - 4 * 0.324807);
    expect_near(stats, "emitted_per_verify_interval.1", 3 + 4 * 0.324807);
}

Test(stats, student_t_matches_the_tables) {
    const double table[][2] = {{1, 12.7062}, {2, 4.3027},    {5, 2.5706},    {10, 2.2281},
                               {30, 2.0423}, {1000, 1.9623}, {1001, 1.9623}, {1e9, 1.96}};
    for (size_t i = 0; i < DC_COUNT(table); i++)
        cr_expect_float_eq(dc_student_95((uint64_t)table[i][0]), table[i][1], 1e-4, "%g", table[i][0]);
}

Test(stats, says_whether_speculation_pays) {
    /* Four rounds are timed, at 2 + 12 ms on average. The one plain step that is no prefill costs 8 ms
     * without its fruitless draft. */
    const cJSON *stats = stats_of(TRACE, NULL);
    expect_near(stats, "ms_per_round.draft", 2);
    expect_near(stats, "ms_per_round.verify", 12);
    expect_near(stats, "payoff.break_even", 14.0 / 8);
    expect_near(stats, "payoff.speedup", 13.0 / 6 * 8 / 14);
    cr_expect(cJSON_IsTrue(t_at(stats, "payoff.pays")));
    cr_expect(cJSON_IsFalse(t_at(stats_of(TRACE, "--plain-ms", "6"), "payoff.pays")));
}

Test(stats, takes_the_plain_cost_from_another_run) {
    const char *plain =
        t_write_json("plain.jsonl", HEADER "{'type':'request','id':'a','prompt':[]}\n"
                                           "{'type':'step','request':'a','tokens':[1],'ms':{'prefill':90}}\n"
                                           "{'type':'step','request':'a','tokens':[1],'ms':{'decode':7}}\n");
    const cJSON *stats = stats_of(TRACE, "--plain", plain);
    expect_near(stats, "payoff.break_even", 14.0 / 7);
    expect_near(stats, "requests", 3);
    const char *untimed =
        t_write_json("untimed.jsonl", HEADER "{'type':'request','id':'a','prompt':[]}\n"
                                             "{'type':'step','request':'a','tokens':[1]}\n");
    t_expect_exit(t_decodecheck("stats", plain, "--plain", untimed), 2);
}

Test(stats, marks_a_speedup_that_rests_on_an_assumption) {
    const char *path =
        t_write_json("run.jsonl", HEADER "{'type':'request','id':'a','prompt':[]}\n"
                                         "{'type':'step','request':'a','drafts':[1],'tokens':[1,2],"
                                         "'ms':{'draft':1,'verify':3,'total':5}}\n");
    t_expect_in(t_decodecheck("stats", path)->out, "may pay: at most 1.20x"); /* 2 * 3 / 5 */
}

Test(stats, plain_decoding_has_no_rate) {
    const cJSON *stats = stats_of(HEADER "{'type':'request','id':'a','prompt':[]}\n"
                                         "{'type':'step','request':'a','tokens':[1]}\n",
                                  NULL);
    expect_near(stats, "rounds", 0);
    cr_expect(cJSON_IsNull(t_at(stats, "acceptance_rate")));
    cr_expect(cJSON_IsNull(t_at(stats, "payoff")));
}

Test(stats, an_engine_without_a_bonus_loses_none) {
    const char *events = "{'type':'request','id':'a','prompt':[],'params':{'max_tokens':2}}\n"
                         "{'type':'step','request':'a','drafts':[1,2],'tokens':[1,2]}\n";
    const char *no_bonus = "{'type':'trace','version':1,'vocab':10,'dialect':{'bonus':false}}\n";
    expect_near(stats_of(t_format(HEADER "%s", events), NULL), "bonus_tokens_lost", 1);
    expect_near(stats_of(t_format("%s%s", no_bonus, events), NULL), "bonus_tokens_lost", 0);
}

Test(stats, opens_no_row_file) {
    const char *trace =
        HEADER "{'type':'request','id':'a','prompt':[]}\n"
               "{'type':'step','request':'a','drafts':[1],'tokens':[2],'raw':{'file':'gone.npy'}}\n";
    expect_near(stats_of(trace, NULL), "rejected", 1);
}

Test(stats, refuses_what_it_cannot_count) {
    const char *cut_off = t_write_json("cut.jsonl", t_format("%s{'type':'step','requ", TRACE));
    const dc_process_result *run = t_decodecheck("stats", cut_off, "--format", "json");
    t_expect_exit(run, 2);
    t_expect_in(t_text(t_parse(run->out), "error"), "cut.jsonl:16");
    t_expect_exit(t_decodecheck("stats", t_write_json("empty.jsonl", HEADER)), 2);
    const char *whole = t_write_json("run.jsonl", TRACE);
    t_expect_in(t_decodecheck("stats", whole, whole)->err, "given twice");
}

Test(stats, shows_baselines_beside_the_run) {
    const char *trace = t_write_json("run.jsonl", TRACE);
    const char *named = t_write_json(
        "named.json",
        "{'baselines':[{'name':'v1 | <b>','group':'easy','acceptance_rate':0.5,'source':'notes'}]}");
    const char *saved =
        t_write("saved.json", t_decodecheck("stats", trace, "--by=set", "--format=json")->out);
    const dc_process_result *run = t_decodecheck("stats", trace, "--by=set", "--baseline", named,
                                                 "--baseline", saved, "--format=markdown");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "| v1 \\| &lt;b&gt; ");
    t_expect_in(run->out, "+0.227"); /* 8/11 - 0.5 */
    t_expect_in(run->out, "+0.000");
}

Test(stats, refuses_a_wrong_baseline_by_line) {
    const char *const cases[][2] = {
        {"{'baselines':[{'name':'a',\n'acceptance_rate':62}]}", "b.json:2: \"acceptance_rate\" must be"},
        {"{'baselines':[{'name':'a',\n'aceptance_rate':0.6}]}", "b.json:2: unknown key"},
        {"{'baselines':[{'name':'a','speedup':'2'}]}", "must be a number"},
        {"{'baselines':[{'name':'a'}]}", "a baseline needs"},
        {"{'baselines':[{'speedup':2}]}", "needs a \"name\""},
        {"{'version':2,'baselines':[]}", "reads only \"version\": 1"},
        {"[1]", "needs \"baselines\""}};
    const char *trace = t_write_json("run.jsonl", TRACE);
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const dc_process_result *run =
            t_decodecheck("stats", trace, "--baseline", t_write_json("b.json", cases[i][0]));
        t_expect_exit(run, 2);
        t_expect_in(run->err, cases[i][1]);
    }
}

Test(stats, a_longer_round_keeps_the_positions_of_the_shorter_ones) {
    const cJSON *stats = stats_of(HEADER "{'type':'request','id':'a','prompt':[]}\n"
                                         "{'type':'step','request':'a','drafts':[1],'tokens':[1,2]}\n"
                                         "{'type':'step','request':'a','drafts':[1,2,3],'tokens':[5]}\n",
                                  NULL);
    const double lengths[] = {1, 1, 0, 0}, rates[] = {0.5, 0, 0};
    for (size_t i = 0; i < 4; i++)
        expect_near(stats, t_format("accepted_lengths.%zu", i), lengths[i]);
    for (size_t i = 0; i < 3; i++)
        expect_near(stats, t_format("by_position.%zu.rate", i), rates[i]);
    expect_near(stats, "steps", 2);
}

Test(stats, a_round_past_the_end_costs_a_forward_and_saves_none) {
    const cJSON *stats = stats_of(HEADER "{'type':'request','id':'a','prompt':[],'params':{'max_tokens':2}}\n"
                                         "{'type':'step','request':'a','drafts':[1,2],'tokens':[1,2,3]}\n"
                                         "{'type':'step','request':'a','drafts':[1,2],'tokens':[1,2,3]}\n",
                                  NULL);
    expect_near(stats, "forwards_saved", 2 - 2);
    expect_near(stats, "tokens_past_end", 4);
}

Test(stats, a_request_without_rounds_has_no_part_in_an_interval) {
    const cJSON *stats = stats_of(HEADER "{'type':'request','id':'a','prompt':[]}\n"
                                         "{'type':'step','request':'a','drafts':[1],'tokens':[1,2]}\n"
                                         "{'type':'request','id':'b','prompt':[]}\n"
                                         "{'type':'finish','request':'b','output':[1]}\n",
                                  NULL);
    cr_expect(cJSON_IsNull(t_at(stats, "acceptance_rate_interval")));
    expect_near(stats, "tokens_past_end", 0);
}

Test(stats, intervals_stay_within_what_is_possible) {
    const cJSON *stats = stats_of(TRACE, NULL);
    expect_near(stats, "acceptance_rate_interval.0", 0);
    expect_near(stats, "acceptance_rate_interval.1", 1);
    expect_near(stats, "emitted_per_verify_interval.0", 1);
    expect_near(stats, "emitted_per_verify_interval.1", 4);
}

Test(stats, two_requests_give_an_interval_and_equal_ones_a_point) {
#define ONE_ROUND(id)                                                             \
    "{'type':'request','id':'" id "','prompt':[]}\n{'type':'step','request':'" id \
    "','drafts':[1,2],'tokens':[1,9]}\n"
    const cJSON *stats = stats_of(HEADER ONE_ROUND("a") ONE_ROUND("b"), NULL);
    expect_near(stats, "acceptance_rate_interval.0", 0.5);
    expect_near(stats, "acceptance_rate_interval.1", 0.5);
}

Test(stats, a_plain_step_is_costed_within_its_group_and_never_by_a_prefill) {
#define TIMED(id, members, ms) "{'type':'step','request':'" id "'," members ",'ms':{'verify':" ms "}}\n"
#define PLAIN(id, ms) TIMED(id, "'tokens':[1]", ms)
#define OPENS(id)                                                                            \
    "{'type':'request','id':'" id "','prompt':[],'meta':{'set':'" id "'}}\n" PLAIN(id, "90") \
        TIMED(id, "'drafts':[1],'tokens':[2]", "1")
    const cJSON *stats =
        stats_of(HEADER OPENS("a") PLAIN("a", "0.25") "{'type':'resume','request':'a'}\n" PLAIN("a", "90")
                     OPENS("b") PLAIN("b", "0.75") OPENS("c"),
                 "--by", "set");
    expect_near(stats, "groups.0.payoff.break_even", 1 / 0.25);
    expect_near(stats, "groups.2.payoff.break_even", 1 / 0.5); /* it has none, and takes the mean of all */
    expect_near(stats_of(TRACE, "--plain-ms", "0.5"), "payoff.break_even", 14 / 0.5);
}

Test(stats, names_a_missing_file_and_the_labels_that_there_are) {
    t_expect_in(t_decodecheck("stats", t_path("missing.jsonl"))->err, "missing.jsonl");
    const char *labelled =
        t_write_json("run.jsonl", HEADER
                     "{'type':'request','id':'z','prompt':[],'meta':{'x':'1','y':'2'}}\n" ONE_ROUND("a"));
    t_expect_in(t_decodecheck("stats", labelled, "--by=set")->err, "have \"x\", \"y\"");
    t_expect_exit(t_decodecheck("stats", labelled, "--by=x"), 0);
    t_expect_in(t_decodecheck("stats", t_write_json("bare.jsonl", HEADER ONE_ROUND("a")), "--by=set")->err,
                "no meta");
}
