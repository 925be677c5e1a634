/* What a result holds beside its verdict. */
#include "oracle/findings.h"
#include "tests/oracle/fixture.h"

#define RIGHT STEP(SAME("[1,2]") ",'tokens':[1]")
#define PROMPT_COUNTED \
    LINES(VLLM(2, "0", "'frequency_penalty':1"), STEP("'raw':[1,2],'penalized':[0,2],'tokens':[1]"))

Test(oracle_results, every_verdict_check_and_cause_has_a_name_and_nothing_else_has) {
    cr_expect_str_eq(dc_verdict_name(DC_FAIL), "fail");
    cr_expect_str_eq(dc_check_name(DC_CHECK_COUNT - 1), "kept");
    cr_expect(!dc_check_name(DC_CHECK_COUNT) && !dc_check_name((dc_check)-1) && !dc_cause_name(64));
}

Test(oracle_results, the_readers_warnings_are_kept_up_to_a_hundred) {
    const char *trace = LINES(VLLM(2, "", ""), STEP("'first':1," SAME("[1,2]") ",'tokens':[1]"));
    const dc_result *result = t_judge(trace);
    cr_assert_eq(result->warning_count, 1);
    t_expect_in(result->warnings[0], "first");
    cr_expect_eq(result->distribution.p_value, 1);
    for (int i = 0; i < 120; i++)
        trace = t_format("%s" STEP("'key%d':1," SAME("[1,2]") ",'tokens':[1]"), trace, i);
    cr_expect_leq(t_judge(trace)->warning_count, 100);
}

Test(oracle_results, the_source_of_the_settings_comes_from_the_header) {
#define TRACE(meta)                                                                      \
    LINES("{'type':'trace','version':1,'vocab':2,'dialect':'vllm','meta':{" meta "}}\n", \
          REQUEST_AS("a", "", ""), RIGHT)
    cr_expect_str_eq(t_judge(TRACE("'settings_source':'client','z':'other'"))->settings_source, "client");
    cr_expect_null(t_judge(TRACE("'a':'other'"))->settings_source);
#undef TRACE
}

Test(oracle_results, a_file_that_cannot_be_read_is_named) {
    dc_result *result = dc_check_file(t_path("missing.jsonl"), NULL, NULL);
    cr_expect_eq(result->verdict, DC_ERROR);
    cr_expect_str_eq(result->name, t_path("missing.jsonl"));
    dc_result_free(result);
}

Test(oracle_results, diagnosis_can_be_turned_off) {
    const char *path = t_write_json("wrong.jsonl", PROMPT_COUNTED);
    for (int off = 0; off < 2; off++) {
        dc_result *result = dc_check_file(path, NULL, &(dc_check_options){.no_diagnosis = off});
        cr_assert_eq(result->verdict, DC_FAIL);
        cr_expect((result->findings[0].causes == 0) == off && (result->passing_preset_count == 0) == off);
        cr_expect_eq(result->warning_count, 0);
        dc_result_free(result);
    }
}

Test(oracle_results, the_first_preset_can_be_one_that_passes) {
    const dc_result *result =
        t_judge(LINES(WITH("'base':'llama.cpp'", 2, "0", "'frequency_penalty':1"), RIGHT));
    cr_assert_gt(result->passing_preset_count, 0);
    cr_expect_str_eq(result->passing_presets[0], dc_dialect_preset_name(0));
}

Test(oracle_results, a_message_that_grows_too_long_is_cut) {
    dc_finding findings[2] = {0};
    for (int i = 0; i < 3; i++)
        dc_finding_say(&findings[0], "%300d", i);
    cr_expect_eq(strlen(findings[0].message), sizeof findings[0].message - 1);
    cr_expect(findings[1].check == 0 && !findings[1].request);
}
