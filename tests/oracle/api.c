/* The checker in process, with no file. */
#include <fenv.h>
#include <float.h>

#include "tests/oracle/fixture.h"

static dc_checker *start(const dc_check_options *options) {
    dc_checker *checker = dc_checker_new(2, dc_dialect_preset("vllm"), options, NULL);
    dc_params params = dc_default_params();
    params.repetition_penalty = 3;
    char id[] = "a";
    int32_t prompt[] = {0};
    cr_assert(
        dc_checker_request(checker, &(dc_request){.id = id, .prompt = {prompt, 1}, .params = &params}, NULL));
    id[0] = 'x'; /* nothing handed in is needed afterwards */
    prompt[0] = 1;
    params.repetition_penalty = 1;
    return checker;
}

static bool step(dc_checker *checker, const char *id, float raw, float got, dc_error *error) {
    const dc_step event = {.request = id,
                           .tokens = {(int32_t[]){0}, 1},
                           .raw = {(float[]){raw, -9}, DC_F32, 1, 2},
                           .penalized = {(float[]){got, -9}, DC_F32, 1, 2}};
    return dc_checker_step(checker, &event, error);
}

static dc_verdict end(dc_checker *checker) {
    dc_result *result = dc_checker_end(checker);
    const dc_verdict verdict = result->verdict;
    dc_result_free(result);
    return verdict;
}

Test(oracle_api, a_right_step_passes_a_wrong_one_fails_and_none_is_an_error) {
    dc_checker *checker = start(NULL);
    cr_expect(step(checker, "a", 6, 2, NULL) && dc_checker_preempt(checker, "a", NULL, NULL) &&
              dc_checker_resume(checker, "a", "swap", NULL) && !dc_checker_failed(checker));
    cr_expect_eq(end(checker), DC_PASS);
    checker = start(NULL);
    cr_expect(step(checker, "a", 6, 6, NULL) && dc_checker_failed(checker));
    cr_expect_eq(end(checker), DC_FAIL);
    cr_expect_eq(end(start(NULL)), DC_ERROR);
}

Test(oracle_api, after_a_malformed_event_it_takes_no_more_and_cannot_pass) {
    dc_error error;
    dc_checker *checker = start(NULL);
    cr_expect(step(checker, "a", 6, 2, &error));
    cr_expect_not(step(checker, "b", 6, 2, &error));
    t_expect_in(error.message, "request \"b\" has not been started");
    cr_expect_not(step(checker, "a", 6, 6, &error));
    cr_expect_eq(end(checker), DC_ERROR);
}

Test(oracle_api, malformed_events_are_named) {
    dc_error error;
    cr_expect_null(dc_checker_new(2, dc_dialect_preset("none"), NULL, &error));
    cr_expect_null(dc_checker_new(0, dc_dialect_preset("vllm"), NULL, &error));
    for (int mistake = 0; mistake < 5; mistake++) {
        static const char *const WORDS[] = {"used twice", "finished already", "tokens", "not been started",
                                            "prompt"};
        dc_checker *checker = start(NULL);
        const bool ok = mistake == 0   ? dc_checker_request(checker, &(dc_request){.id = "a"}, &error)
                        : mistake == 1 ? dc_checker_finish(checker, &(dc_finish){.request = "a"}, &error) &&
                                             step(checker, "a", 6, 2, &error)
                        : mistake == 2 ? dc_checker_step(checker, &(dc_step){.request = "a"}, &error)
                        : mistake == 3
                            ? dc_checker_resume(checker, "b", NULL, &error)
                            : dc_checker_request(
                                  checker, &(dc_request){.id = "b", .prompt = {(int32_t[]){2}, 1}}, &error);
        cr_expect_not(ok);
        t_expect_in(error.message, WORDS[mistake]);
        cr_expect_eq(end(checker), DC_ERROR);
    }
}

static void count_finding(void *user, const dc_finding *finding) {
    *(uint64_t *)user += finding->rows_checked;
}

Test(oracle_api, the_list_is_capped_but_the_totals_and_the_callback_are_not) {
    uint64_t sum = 0;
    dc_checker *checker =
        start(&(dc_check_options){.max_findings = 2, .on_finding = count_finding, .user = &sum});
    for (int i = 0; i < 3; i++)
        step(checker, "a", 6, 6, NULL);
    for (int i = 0; i < 2; i++) {
        dc_checker_request(checker, &(dc_request){.id = i ? "c" : "b"}, NULL);
        step(checker, i ? "c" : "b", 6, 2, NULL);
        step(checker, i ? "c" : "b", 6, 2, NULL);
    }
    dc_result *result = dc_checker_end(checker);
    cr_expect(result->finding_count == 2 && result->total_findings == 7 &&
              result->findings_by_check[DC_CHECK_PENALTY] == 7);
    cr_expect(result->group_count == 2 && result->total_groups == 3 && result->groups[0].count == 3 &&
              result->groups[1].count == 2);
    cr_expect(sum == 28 && result->findings[0].causes == 0);
    t_expect_text(result->groups[1].first.request, "b");
    dc_result_free(result);
}

Test(oracle_api, the_callers_rounding_mode_changes_nothing_and_is_kept) {
    dc_checker *checker = start(NULL);
    fesetround(FE_DOWNWARD);
    cr_expect(step(checker, "a", 1, 0x1.555556p-2f, NULL));
    cr_expect_eq(fegetround(), FE_DOWNWARD);
    fesetround(FE_TONEAREST);
    cr_expect_eq(end(checker), DC_PASS);
}

Test(oracle_api, a_malformed_finish_is_refused) {
    dc_error error;
    dc_checker *checker = start(NULL);
    cr_expect(step(checker, "a", 6, 2, &error));
    cr_expect_not(dc_checker_finish(
        checker, &(dc_finish){.request = "a", .has_output = true, .output = {NULL, 2}}, &error));
    cr_expect_eq(end(checker), DC_ERROR);
    checker = start(NULL);
    cr_expect_not(dc_checker_finish(checker, &(dc_finish){.request = "b"}, &error));
    cr_expect_eq(end(checker), DC_ERROR);
}

Test(oracle_api, a_missing_dialect_or_request_id_is_named) {
    dc_error error;
    cr_expect_null(dc_checker_new(2, NULL, NULL, &error));
    t_expect_in(error.message, "no dialect");
    dc_checker *checker = start(NULL);
    cr_expect_not(dc_checker_resume(checker, NULL, NULL, &error));
    cr_expect_str_eq(error.message, "request \"\" has not been started");
    cr_expect_eq(end(checker), DC_ERROR);
}

Test(oracle_api, an_error_names_a_place_once_and_only_in_a_file) {
    dc_result *result = dc_checker_end(start(NULL));
    cr_expect_str_eq(result->error, "no decision to check: there is no step");
    cr_expect_str_eq(result->dialect_name, "vllm");
    dc_result_free(result);
    const dc_result *file = t_judge(HEADER(2, "'vllm'"));
    cr_expect_str_eq(file->error, t_format("%s:1: no decision to check: there is no step", file->name));
    file = t_judge(LINES(VLLM(2, "", ""), EVENT_OF("b", "resume")));
    cr_expect_str_eq(file->error,
                     t_format("%s:3: unknown request \"b\": no request event has introduced it", file->name));
}

Test(oracle_api, the_first_token_of_a_step_without_rows_must_exist_too) {
    t_expect_verdict(LINES(VLLM(2, "", ""), EARLIER("2")), "pick 0/0/2");
}
