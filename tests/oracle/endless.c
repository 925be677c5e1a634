/* A checker for a run without end forgets the requests that are over. */
#include "oracle/checker.h"
#include "tests/oracle/fixture.h"

static const float ROW[] = {0, 2, 1};

static dc_checker *forgetful_checker(void) {
    dc_checker *checker = dc_checker_new(DC_COUNT(ROW), dc_dialect_preset("vllm"), NULL, NULL);
    dc_checker_forget_finished(checker);
    return checker;
}

static bool pick(dc_checker *checker, const char *id, int32_t token) {
    const dc_rows rows = {ROW, DC_F32, 1, DC_COUNT(ROW)};
    return dc_checker_step(checker, &(dc_step){.request = id, .tokens = {&token, 1}, .raw = rows}, NULL);
}

Test(oracle_endless, the_follower_holds_only_a_few_ids_beside_the_open_ones) {
    dc_follower follower = {.forgets = true};
    const dc_params params = dc_default_params();
    const dc_followed *open =
        dc_follow(&follower, &(dc_event){.request = {.id = "open", .params = &params}}, NULL);
    for (int i = 0; i < 1000; i++) {
        const char *id = t_format("%d", i);
        cr_assert(dc_follow(&follower, &(dc_event){.request = {.id = id, .params = &params}}, NULL));
        if (i % 2)
            dc_follower_abandon(&follower, id);
        else
            cr_assert(dc_follow(&follower, &(dc_event){.type = DC_EVENT_FINISH, .finish.request = id}, NULL));
        cr_assert_leq(follower.requests.count, 4);
    }
    cr_expect_eq(dc_follow(&follower, &(dc_event){.type = DC_EVENT_PREEMPT, .pause.request = "open"}, NULL),
                 open);
    cr_expect_str_eq(open->id, "open");
    dc_follower_free(&follower);
}

Test(oracle_endless, an_id_may_come_again_and_an_abandoned_request_is_unfinished) {
    dc_checker *checker = forgetful_checker();
    for (int use = 0; use < 3; use++) {
        cr_assert(dc_checker_request(checker, &(dc_request){.id = "a"}, NULL) && pick(checker, "a", 1));
        if (use == 1)
            dc_checker_abandon(checker, "a");
        else
            cr_assert(dc_checker_finish(checker, &(dc_finish){.request = "a", .cut = true}, NULL));
    }
    dc_result *result = dc_checker_end(checker);
    cr_expect(result->verdict == DC_PASS && result->coverage.requests == 3 && result->gap_count == 1);
    cr_expect_str_eq(result->gaps[0].reason, "requests-unfinished");
    cr_expect_eq(result->gaps[0].count, 1);
    dc_result_free(result);
}

Test(oracle_endless, a_step_of_a_forgotten_request_is_still_an_error) {
    dc_checker *checker = forgetful_checker();
    cr_assert(dc_checker_request(checker, &(dc_request){.id = "a"}, NULL) && pick(checker, "a", 1));
    cr_assert(dc_checker_finish(checker, &(dc_finish){.request = "a"}, NULL));
    cr_expect_not(pick(checker, "a", 1));
    dc_result *result = dc_checker_end(checker);
    cr_expect_eq(result->verdict, DC_ERROR);
    dc_result_free(result);
}

#define UNSEEN_ROUND(fields, accepted)                                                                      \
    LINES(VLLM(3, "", ""), PICK("[0,2,1]", "1"), STEP("'captured':false,'drafts':[2],'tokens':[2]" fields), \
          FINISH("'cut':true,'stats':{'accepted':" accepted "}"))

Test(oracle_endless, a_dropped_round_may_have_drawn_the_token_that_it_rejected) {
    t_expect_verdict(UNSEEN_ROUND(",'dropped':true", "0"), "pass");
    t_expect_verdict(UNSEEN_ROUND(",'dropped':true", "1"), "pass");
    t_expect_verdict(UNSEEN_ROUND(",'dropped':true", "2"), "counters");
    t_expect_verdict(UNSEEN_ROUND("", "0"), "counters");
}
