#include "tests/suite/common.h"

#define PENALIZED_REQUEST "{'type':'request','id':'a','prompt':[0],'params':{'repetition_penalty':2}}\n"
#define PLAIN_REQUEST "{'type':'request','id':'another id','prompt':[0]}\n"
#define PLAIN_STEP "{'type':'step','request':'another id','raw':[4,3,-1,0],'tokens':[0]}\n"

void suite_prepare(void) {
    t_write("engine.sh", "cat \"$1.jsonl\" >\"$DECODECHECK_TRACE\"\n");
    t_write_json("plain.jsonl", HEADER PLAIN_REQUEST PLAIN_STEP);
    t_write_json("penalized.jsonl", HEADER PENALIZED_REQUEST
                 "{'type':'step','request':'a','raw':[4,3,-1,0],'penalized':[2,3,-1,0],'tokens':[1]}\n");
    t_write_json("wrong.jsonl", HEADER PENALIZED_REQUEST
                 "{'type':'step','request':'a','raw':[4,3,-1,0],'penalized':[4,3,-1,0],'tokens':[0]}\n");
    t_write_json(
        "cut.jsonl",
        "{'type':'trace','version':1,'vocab':4,'dialect':'vllm','sealed':true}\n" PLAIN_REQUEST PLAIN_STEP);
    t_write_json("rich.jsonl", HEADER PLAIN_REQUEST PLAIN_STEP
                 "{'type':'preempt','request':'another id','mode':'swap'}\n"
                 "{'type':'resume','request':'another id'}\n"
                 "{'type':'step','request':'another id','drafts':[2,2],'raw':[[4,0,0,0],[4,0,0,0],[4,0,0,0]],"
                 "'tokens':[0]}\n"
                 "{'type':'preempt','request':'another id','mode':'recompute'}\n"
                 "{'type':'resume','request':'another id','mode':'recompute'}\n");
}

const dc_process_result *suite_run(const char *members, const char *const *options) {
    const char *argv[16] = {t_built("decodecheck"), "suite",
                            t_write_json("my suite.json", t_format("{%s}", members)), "-o", t_path("out")};
    for (size_t i = 0; options && options[i]; i++)
        argv[5 + i] = options[i];
    return t_run((dc_process_spec){.argv = argv});
}

const cJSON *suite_report(const char *members, int status) {
    const dc_process_result *run = suite_run(members, T_ARGV("--format", "json"));
    t_expect_exit(run, status);
    return t_parse(run->out);
}
