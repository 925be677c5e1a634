/* Small traces written in a test. In their JSON, ' stands for ". */
#ifndef DC_TESTS_ORACLE_FIXTURE_H
#define DC_TESTS_ORACLE_FIXTURE_H

#include <stdio.h>

#include "decodecheck/check.h"
#include "tests/harness/harness.h"

/* Joins events into a trace. */
#define LINES(...) t_join(T_ARGV(__VA_ARGS__))
const char *t_join(const char *const *parts);

#define HEADER(vocab, dialect) "{'type':'trace','version':1,'vocab':" #vocab ",'dialect':" dialect "}\n"
#define REQUEST_AS(id, prompt, params) \
    "{'type':'request','id':'" id "','prompt':[" prompt "],'params':{" params "}}\n"
#define STEP_OF(id, fields) "{'type':'step','request':'" id "'," fields "}\n"
#define EVENT_OF(id, type) "{'type':'" type "','request':'" id "'}\n"

/* These are for one request, "a". */
#define VLLM(vocab, prompt, params) LINES(HEADER(vocab, "'vllm'"), REQUEST_AS("a", prompt, params))
#define WITH(fields, vocab, prompt, params) \
    LINES(HEADER(vocab, "{" fields "}"), REQUEST_AS("a", prompt, params))
#define STEP(fields) STEP_OF("a", fields)
#define EARLIER(tokens) STEP("'captured':false,'tokens':[" tokens "]")
#define PAUSE(type, mode) "{'type':'" type "','request':'a','mode':'" mode "'}\n"
#define FINISH(fields) "{'type':'finish','request':'a'," fields "}\n"
#define TYPED(fields, vocab) \
    "{'type':'trace','version':1,'vocab':" #vocab ",'requires':['typed-inline'],'dialect':{" fields "}}\n"
#define BF16(values) "{'dtype':'bf16','values':[[" values "]]}"
/* Rows that no penalty changed. */
#define SAME(rows) "'raw':" rows ",'penalized':" rows
#define PICK(rows, tokens) STEP(SAME(rows) ",'tokens':[" tokens "]")
/* Row i is best at token i. */
#define ROUND(drafts, tokens, more) \
    STEP(SAME("[[9,0,0,1],[0,9,0,1],[0,0,9,1]]") ",'drafts':[" drafts "],'tokens':[" tokens "]" more)

/* The result holds until the next call. */
const dc_result *t_judge(const char *trace);
/* "pass", "error", or each finding as "check step/row/token", joined by ", ". Absent numbers are left out. */
const char *t_summary(const dc_result *result);
/* The first finding's causes, joined by spaces. */
const char *t_causes(const dc_result *result);

#define t_expect_text(got, want)                                                   \
    do {                                                                           \
        const char *got_ = (got);                                                  \
        cr_expect(strcmp(got_, want) == 0, "got \"%s\", want \"%s\"", got_, want); \
    } while (0)
#define t_expect_verdict(trace, want) t_expect_text(t_summary(t_judge(trace)), want)
#define t_expect_message(trace, part) t_expect_in(t_first_message(t_judge(trace)), part)
const char *t_first_message(const dc_result *result);

#endif
