#include "runners/subjects/engine/selftest.h"
#include "tests/harness/harness.h"

Test(engine_faults, selftest_catches_every_fault_and_200_clean_runs_raise_nothing) {
    const dc_process_spec elsewhere = {.argv = T_ARGV(t_built("decodecheck"), "selftest", "--format", "json"),
                                       .cwd = t_path(".")};
    const dc_process_result *run = t_run(elsewhere);
    t_expect_exit(run, 0);
    const cJSON *report = t_parse(run->out);
    for (size_t i = 0; dc_fault_at(i); i++) {
        const dc_fault *fault = dc_fault_at(i);
        cr_expect_str_eq(t_text(report, t_format("faults.%zu.caught_by", i)),
                         fault->kind == DC_FAULT_FORWARD ? "compare" : dc_check_name(fault->check));
        cr_expect_gt(t_number(report, t_format("faults.%zu.rows", i)), 0);
    }
    cr_expect_eq(t_number(report, "clean.greedy_runs"), 100);
    cr_expect_eq(t_number(report, "clean.sampled_runs"), 100);
    for (dc_engine_feature feature = 0; feature < DC_FEATURE_COUNT; feature++)
        cr_expect_gt(t_number(report, t_format("clean.runs_reaching.%s", dc_feature_name(feature))), 0);
    cr_expect_eq(cJSON_GetArraySize(t_at(report, "clean.false_alarms")), 0);
}

Test(engine_faults, every_cause_and_every_check_has_a_fault) {
    for (size_t i = 0; dc_cause_name(i); i++) {
        const dc_fault *fault = dc_fault_find(dc_cause_name(i), NULL);
        cr_expect(fault && fault->kind == DC_FAULT_CAUSE, "%s", dc_cause_name(i));
    }
    /* The engine records no kept sets. Their faulty subjects are kernels, in tests/kit. */
    bool covered[DC_CHECK_COUNT] = {[DC_CHECK_KEPT] = true};
    for (size_t i = 0; dc_fault_at(i); i++)
        covered[dc_fault_at(i)->check] |= dc_fault_at(i)->kind != DC_FAULT_FORWARD;
    for (dc_check check = 0; check < DC_CHECK_COUNT; check++)
        cr_expect(covered[check], "%s", dc_check_name(check));
}

static const char *problem_with(dc_fault fault) {
    dc_fault_outcome outcome;
    dc_error error;
    cr_assert(dc_selftest_fault(&fault, 1, t_path("."), &outcome, &error), "%s", error.message);
    return outcome.problem ? outcome.problem : "";
}

Test(engine_faults, selftest_fails_a_fault_that_is_not_what_it_claims) {
    dc_fault fault = *dc_fault_find("applied-twice", NULL);
    cr_expect_str_eq(problem_with(fault), "");
    fault.phases = dc_fault_find("prompt-ignored", NULL)->phases;
    cr_expect_str_eq(problem_with(fault), "its cause was not named");
    fault.phases = dc_fault_find("bonus-dropped", NULL)->phases;
    cr_expect_str_eq(problem_with(fault), "caught by the wrong check");
    fault.phases = (dc_phases){0};
    cr_expect_str_eq(problem_with(fault), "not caught");
    fault.kind = DC_FAULT_FORWARD;
    cr_expect_str_eq(problem_with(fault), "compare did not class it as forward");
}

Test(engine_faults, selftest_fails_if_its_clean_runs_leave_a_stage_out) {
    dc_selftest selftest = {.greedy_runs = DC_CLEAN_RUNS};
    for (size_t i = 0; i < DC_FEATURE_COUNT; i++)
        selftest.runs_reaching[i] = 1;
    cr_expect(dc_selftest_passed(&selftest));
    selftest.runs_reaching[DC_FEATURE_xtc] = 0;
    cr_expect_not(dc_selftest_passed(&selftest));
}

Test(engine_faults, the_docs_list_every_fault) {
    const char *page = t_read("docs/faults.md");
    for (size_t i = 0; dc_fault_at(i); i++)
        t_expect_in(page, t_format("`%s`", dc_fault_at(i)->name));
}
