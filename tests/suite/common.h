/* The engine in these tests is a script that copies a prepared trace into place. */
#ifndef DC_TESTS_SUITE_COMMON_H
#define DC_TESTS_SUITE_COMMON_H

#include "tests/harness/harness.h"

/* Writes engine.sh and the traces NAME.jsonl that `engine.sh NAME` leaves:
 *   plain     no penalty; picks 0           penalized  repetition 2; picks 1
 *   wrong     ignores its penalty           cut        sealed, with no end
 *   rich      4 rows, a rejection in mid-round, and a resume after "swap" */
void suite_prepare(void);
/* Runs a suite whose file is {MEMBERS}, in ' quotes, into the scratch folder "out". */
const dc_process_result *suite_run(const char *members, const char *const *options);
/* The JSON report of such a run, which must exit with `status`. */
const cJSON *suite_report(const char *members, int status);

#define ENGINE(trace) "'command':['sh','engine.sh','" trace "']"
#define SCRIPT(text) "'command':['sh','-c','" text "']"
#define HEADER "{'type':'trace','version':1,'vocab':4,'dialect':'vllm'}\n"

#endif
