/* Trees and blocks in the commands that read a trace. */
#include "tests/harness/harness.h"

#define START(params)                                                                        \
    "{'type':'trace','version':1,'vocab':4,'dialect':'vllm','requires':['trees','block']}\n" \
    "{'type':'request','id':'a','prompt':[3],'params':{" params "}}\n"
#define STEP(members) "{'type':'step','request':'a'," members "}\n"
/* The right walk is 1, 2, 3, by rows 0, 2 and 3. */
#define TREE(more)                                                                                           \
    STEP("'drafts':[0,1,2,1],'parents':[-1,-1,1,0],'raw':[[0,9,0,0],[9,0,0,0],[0,0,9,0],[0,0,5,9],[1,2,3,4]" \
         "]," more)
#define COUNTED(rows) \
    START("'frequency_penalty':1") TREE("'tokens':[1,2,3],'penalized':[[0,9,0,0],[8,0,0,0]," rows "]")
#define RIGHT COUNTED("[0,-1,9,0],[0,-1,4,9],[0,1,3,4]")
#define BY_INDEX COUNTED("[-1,-1,9,0],[-1,-1,4,9],[0,0,2,4]")

static const char *output_of(const char *command, const char *trace, const char *option, int status) {
    const dc_process_result *run = t_decodecheck(command, t_write_json("t.jsonl", trace), option);
    t_expect_exit(run, status);
    return run->out;
}

/* The fixture, after making sure that it fails by this check alone. */
static const char *reduced(const char *trace, const char *check) {
    const char *fixture = output_of("reduce", trace, NULL, 0);
    const dc_process_result *run = t_decodecheck("check", t_write("small.jsonl", fixture), "--format=json");
    t_expect_exit(run, 1);
    const cJSON *verdict = t_parse(run->out);
    cr_expect_str_eq(t_text(verdict, "findings.0.check"), check);
    cr_expect_null(t_at(verdict, "findings.1"));
    return fixture;
}

Test(cli_rounds, stats_count_every_node_and_take_depth_for_position) {
    const char *text = output_of("stats", RIGHT, "--format=json", 0);
    const cJSON *all = t_parse(text);
    cr_expect(t_number(all, "proposed") == 4 && t_number(all, "accepted") == 2 &&
              t_number(all, "rejected") == 0);
    cr_expect_eq(cJSON_GetArraySize(t_at(all, "by_position")), 2);
    cr_expect_eq(t_number(all, "by_position.1.accepted"), 1);
}

Test(cli_rounds, dialect_reads_the_counts_of_a_tree) {
    t_expect_in(output_of("dialect", RIGHT, NULL, 0), "drafts_counted    true");
}

Test(cli_rounds, compare_takes_the_row_that_the_walk_stood_at) {
    const char *plain = t_write_json("plain.jsonl", START("") STEP("'raw':[0,9,0,0],'tokens':[1]")
                                                        STEP("'raw':[0,0,9,0],'tokens':[2]"));
    const dc_process_result *run = t_decodecheck(
        "compare", plain, t_write_json("tree.jsonl", START("") TREE("'tokens':[1,0]")), "--format=json");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "\"row\":2");
    t_expect_in(run->out, "\"pick\"");
}

Test(cli_rounds, the_page_draws_the_tree_and_marks_its_rows) {
    const char *page = output_of("check", COUNTED("[0,-1,9,0],[0,-1,4,9],[1,2,3,4]"), "--format=html", 1);
    t_expect_in(page, "<circle cx=\"19\" cy=\"16\" r=\"3.5\" class=\"accepted\">");
    t_expect_in(page, "<circle cx=\"32\" cy=\"6\" r=\"3.5\" class=\"discarded hit\"><title>row 4</title>");
    t_expect_in(page, "<circle cx=\"45\" cy=\"16\" r=\"3.5\" class=\"bonus\">");
}

Test(cli_rounds, reduce_keeps_as_much_of_a_tree_as_the_finding_needs) {
    t_expect_in(reduced(BY_INDEX, "penalty"), "\"parents\":[-1,-1]");
    cr_expect_null(strstr(reduced(START("") TREE("'tokens':[1,0]"), "pick"), "parents"));
    cr_expect_null(strstr(reduced(COUNTED("[0,-1,9,0],[0,-1,4,9],[7,1,3,4]"), "penalty"), "parents"));
    t_expect_in(reduced(START("") TREE("'tokens':[1]"), "bonus"), "\"tokens\":[0]");
    reduced(START("") TREE("'tokens':[1,2,3,1]"), "chain");
    t_expect_in(reduced(START("")
                            TREE("'tokens':[1,2,3]") "{'type':'finish','request':'a','stats':{'accepted':1}}",
                        "counters"),
                "\"stats\"");
}

Test(cli_rounds, reduce_keeps_a_block_whole_and_merges_its_tokens) {
#define P "[0,-0.69314718,-1.38629436,-1.38629436]"
#define BLOCK(more)                                              \
    START("'temperature':1")                                     \
    STEP("'verify':'block','drafts':[1,1],'raw':[" P "," P "," P \
         "],'q':[[0.25,0.5,0.125,0.125],[0.0625,0.75,0.09375,0.09375]]," more)
    const char *fixture = reduced(BLOCK("'u_accept':[0.9,0.1],'tokens':[0]"), "accept");
    t_expect_in(fixture, "merged");
    t_expect_in(fixture, "\"verify\":\"block\",\"u_accept\":[0.9,0.1]");
    t_expect_in(reduced(BLOCK("'tokens':[1,2]"), "draw"), "merged");
}
