/* Small pairs of traces, and what `compare` says of them. In their JSON, ' stands for ". */
#ifndef DC_TESTS_COMPARE_PAIR_H
#define DC_TESTS_COMPARE_PAIR_H

#include "tests/harness/harness.h"

#define HEADER_OF(dialect) "{'type':'trace','version':1,'vocab':4,'dialect':" dialect "}\n"
#define HEADER HEADER_OF("'vllm'")
#define REQUEST_OF(id, params) "{'type':'request','id':'" id "','prompt':[0],'params':{" params "}}\n"
#define START(params) HEADER REQUEST_OF("a", params)
#define STEP_OF(id, members) "{'type':'step','request':'" id "'," members "}\n"
#define STEP(members) STEP_OF("a", members)
#define PICK(token, raw) STEP("'tokens':[" #token "],'raw':[" raw "]")
#define FINISH(members) "{'type':'finish','request':'a'," members "}\n"

#define NEAR_1 PICK(1, "0,2.001,2,0")
#define NEAR_2 PICK(2, "0,2,2.002,0")

static inline const dc_process_result *run_compare(const char *a, const char *b, const char *option) {
    return t_decodecheck("compare", t_write_json("a.jsonl", a), t_write_json("b.jsonl", b), "--format=json",
                         option);
}

/* The verdict may not depend on which run comes first. Returns the report of `a` against `b`. */
static inline const cJSON *expect_verdict(const char *a, const char *b, const char *verdict, int status) {
    const cJSON *report = NULL;
    for (int order = 0; order < 2; order++) {
        const dc_process_result *run = order ? run_compare(a, b, NULL) : run_compare(b, a, NULL);
        t_expect_exit(run, status);
        report = t_parse(run->out);
        cr_expect_str_eq(t_text(report, "verdict"), verdict, "%s", run->out);
    }
    return report;
}

#endif
