/* Kept sets in the report of `check`. */
#include "tests/oracle/fixture.h"

#define ROW "[3,2,1,1,1,0.5,-1,'-inf']"

Test(cli_kept, the_report_shows_each_reason_by_itself) {
    static const char *const SETS[] = {"0,1", "0,1,2,3,4,5", "0,1,2,3,4,5,6", "0,2,3,4", "0,7", "0"};
    const char *trace = HEADER(8, "'vllm'");
    for (size_t i = 0; i < DC_COUNT(SETS); i++)
        trace = t_format("%s" REQUEST_AS("%zu", "3", "'temperature':1,'top_k':4")
                             STEP_OF("%zu", SAME(ROW) ",'kept':[[%s]],'tokens':[0]"),
                         trace, i, i, SETS[i]);
    const char *report = t_decodecheck("check", t_write_json("kept.jsonl", trace))->out;
    t_expect_in(report, "FAIL kept  request \"4\"");
    t_expect_in(report, "2 findings of this kind, in 2 requests: \"0\" 1, \"5\" 1\n");
}
