/* The seam's arms, with values worked out from the rule. `make mutants` holds each to the mutants that it
 * claims in mutants/seam.json. This file needs only reference/accept/seam.c, so that a mutant builds quickly.
 */
#include "decodecheck/seam.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define LENGTH(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define FENCED(type, ...) ((type *)fenced((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))
#define IDS(...) FENCED(int32_t, __VA_ARGS__)
#define FLOATS(...) FENCED(float, __VA_ARGS__)
#define UNIFORMS(...) FENCED(double, __VA_ARGS__)
#define ROWS(...) ((dc_seam_rows){LENGTH(float, __VA_ARGS__) / VOCAB, FLOATS(__VA_ARGS__), VOCAB, NULL})
#define ONE_HOT(...) ((dc_seam_rows){.count = LENGTH(int32_t, __VA_ARGS__), .one_hot = IDS(__VA_ARGS__)})
#define expect_tokens(result, ...)                                         \
    cr_expect((result).outcome.emitted == LENGTH(int32_t, __VA_ARGS__) &&  \
              memcmp((result).tokens, (int32_t[]){__VA_ARGS__, UNTOUCHED}, \
                     sizeof((int32_t[]){__VA_ARGS__, 0})) == 0)

enum { VOCAB = 4, UNTOUCHED = -7 };

/* A copy that ends at a page which cannot be read, so that one step too far always crashes. */
static void *fenced(const void *bytes, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    cr_assert(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, bytes, size);
}

typedef struct result {
    dc_seam_status status;
    int32_t tokens[VOCAB + 2];
    dc_seam_outcome outcome;
} result;

static dc_seam_round round_of(const int32_t *ids, dc_seam_rows q, dc_seam_rows p, const double *u_accept,
                              double u_sample) {
    return (dc_seam_round){VOCAB, {ids, q.count, q, q.count}, p, u_accept, u_sample};
}

static result decide(dc_seam_round round) {
    result got;
    memset(&got.outcome, 0x55, sizeof got.outcome);
    for (int i = 0; i < VOCAB + 2; i++)
        got.tokens[i] = UNTOUCHED;
    /* An endless draw ends its own arm, after 0.1 s of CPU time, so that the others still report. */
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
    got.status = dc_seam_decide(&round, got.tokens, &got.outcome);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 0}, NULL);
    return got;
}

static bool counts(result got, dc_seam_stop stop, size_t proposed, size_t accepted, int32_t rejected,
                   size_t discarded) {
    const dc_seam_outcome *o = &got.outcome;
    return o->stop == stop && o->proposed == proposed && o->accepted == accepted && o->rejected == rejected &&
           o->discarded == discarded;
}

/* Also that nothing was decided. */
static bool ends_with(dc_seam_round round, dc_seam_status status) {
    const result got = decide(round);
    return got.status == status && counts(got, DC_SEAM_NO_DRAFTS, 0, 0, -1, 0) && got.outcome.emitted == 0 &&
           got.tokens[0] == UNTOUCHED;
}

/* Drafts 1, 2, 3, each with q = 1/2 and p = 1/4, and so accepted below u = 1/2. The residuals are ids 0, 1,
 * 2, and the bonus is id 3. */
static dc_seam_round three_drafts(double u0, double u1, double u2) {
    return round_of(
        IDS(1, 2, 3), ROWS(0, .5f, .5f, 0, /**/ 0, 0, .5f, .5f, /**/ .5f, 0, 0, .5f),
        ROWS(.25f, .25f, .5f, 0, /**/ 0, .25f, .25f, .5f, /**/ .5f, 0, .25f, .25f, /**/ 0, 0, 0, 1),
        UNIFORMS(u0, u1, u2), .5);
}

static dc_seam_round sound_round(void) {
    return three_drafts(.25, .25, .25);
}

/* ---- The rule. */

Test(seam, stops_at_the_first_rejection) {
    const result got = decide(three_drafts(.75, .25, .25));
    expect_tokens(got, 0);
    cr_expect(counts(got, DC_SEAM_REJECTED, 3, 0, 1, 2));
}

Test(seam, rejection_in_the_middle_discards_the_rest) {
    const result got = decide(three_drafts(.25, .75, .25));
    expect_tokens(got, 1, 1);
    cr_expect(counts(got, DC_SEAM_REJECTED, 3, 1, 2, 1));
}

Test(seam, rejection_of_the_last_draft_gives_no_bonus) {
    const result got = decide(three_drafts(.25, .25, .75));
    expect_tokens(got, 1, 2, 2);
    cr_expect(counts(got, DC_SEAM_REJECTED, 3, 2, 3, 0));
}

Test(seam, full_acceptance_emits_the_bonus_from_row_k) {
    const result got = decide(sound_round());
    expect_tokens(got, 1, 2, 3, 3);
    cr_expect(got.status == DC_SEAM_OK && counts(got, DC_SEAM_BONUS, 3, 3, -1, 0));
}

Test(seam, with_only_k_rows_the_caller_owes_the_bonus) {
    const result got = decide(round_of(IDS(2), ONE_HOT(2), ROWS(0, 0, 1, 0), UNIFORMS(.5), .5));
    expect_tokens(got, 2);
    cr_expect(counts(got, DC_SEAM_BONUS_OWED, 1, 1, -1, 0));
}

Test(seam, emitted_count_over_all_accept_patterns) {
    /* Bit i of the pattern: draft i would be accepted. */
    static const size_t LEADING[8] = {0, 1, 0, 2, 0, 1, 0, 3};
    for (int pattern = 0; pattern < 8; pattern++)
        for (size_t rows = 3; rows <= 4; rows++) {
            dc_seam_round round =
                three_drafts(pattern & 1 ? .25 : .75, pattern & 2 ? .25 : .75, pattern & 4 ? .25 : .75);
            round.p.count = rows;
            const dc_seam_outcome got = decide(round).outcome;
            cr_expect_eq(got.accepted, LEADING[pattern]);
            cr_expect_eq(got.emitted, pattern == 7 ? rows : LEADING[pattern] + 1);
            cr_expect_eq(got.accepted + (got.rejected >= 0) + got.discarded, 3);
        }
}

Test(seam, p_equal_to_q_accepts_at_the_largest_uniform) {
    const result got =
        decide(round_of(IDS(1), ROWS(.1f, .7f, .2f, 0), ROWS(.1f, .7f, .2f, 0), UNIFORMS(1 - 0x1p-53), .5));
    expect_tokens(got, 1);
    cr_expect_eq(got.outcome.accepted, 1);
}

Test(seam, disjoint_p_and_q_always_reject) {
    const result got =
        decide(round_of(IDS(1), ROWS(.5f, .5f, 0, 0), ROWS(0, 0, .25f, .75f), UNIFORMS(0x1p-24), .5));
    expect_tokens(got, 3);
}

Test(seam, q_zero_rejects_the_draft) {
    const result got = decide(round_of(IDS(0), ROWS(0, 1, 0, 0), ROWS(.25f, 0, .75f, 0), UNIFORMS(.5), .5));
    expect_tokens(got, 2);
}

Test(seam, u_zero_rejects_a_draft_with_p_zero) {
    const result got = decide(round_of(IDS(1), ONE_HOT(1), ROWS(1, 0, 0, 0), UNIFORMS(0), .5));
    expect_tokens(got, 0);
}

Test(seam, accepts_just_below_p_over_q_and_not_at_it) {
    cr_expect_eq(decide(three_drafts(.5 - 0x1p-54, .5, .25)).outcome.accepted, 1);
}

Test(seam, correction_comes_from_the_residual) {
    /* The residual is 0, 1/8, 0, 3/8; p itself would give id 0 and then id 1. */
    dc_seam_round round =
        round_of(IDS(2), ROWS(.25f, .125f, .625f, 0), ROWS(.25f, .25f, .125f, .375f), UNIFORMS(.5), .125);
    expect_tokens(decide(round), 1);
    round.u_sample = .375;
    expect_tokens(decide(round), 3);
}

Test(seam, empty_residual_draws_from_p) {
    const result got =
        decide(round_of(IDS(0), ROWS(0, .5f, .5f, 0), ROWS(0, .5f, .5f, 0), UNIFORMS(.5), .75));
    expect_tokens(got, 2);
    cr_expect(counts(got, DC_SEAM_REJECTED, 1, 0, 0, 0));
}

Test(seam, greedy_is_one_hot_p_with_no_uniforms) {
    expect_tokens(decide(round_of(IDS(3, 1, 2), ONE_HOT(3, 1, 2), ONE_HOT(3, 0, 2, 1), NULL, 0)), 3, 0);
    expect_tokens(decide(round_of(IDS(3), ONE_HOT(3), ONE_HOT(3, 2), NULL, 0)), 3, 2);
}

Test(seam, no_drafts_is_a_no_op) {
    cr_expect(ends_with((dc_seam_round){.vocab = VOCAB, .draft.asked = 2}, DC_SEAM_OK));
}

Test(seam, draw_passes_over_ids_with_no_weight) {
    const float *p = FLOATS(0, .25f, 0, .75f);
    const double u[] = {0, .25 - 0x1p-55, .25, 1 - 0x1p-53};
    for (int i = 0; i < 4; i++) {
        int32_t token = UNTOUCHED;
        cr_expect(dc_seam_draw(p, VOCAB, u[i], &token) == DC_SEAM_OK && token == (i < 2 ? 1 : 3));
    }
}

Test(seam, greedy_pick_takes_the_lowest_id_of_a_tie) {
    cr_expect_eq(dc_seam_greedy_pick(FLOATS(-3, -1, -1, -2), VOCAB), 1);
    cr_expect_eq(dc_seam_greedy_pick(FLOATS(5, 1, 5, 2), VOCAB), 0);
}

Test(seam, greedy_pick_never_takes_nan_or_minus_infinity) {
    cr_expect_eq(dc_seam_greedy_pick(FLOATS(NAN, -INFINITY, -3e38f, NAN), VOCAB), 2);
    cr_expect_eq(dc_seam_greedy_pick(FLOATS(NAN, -INFINITY), 2), -1);
}

/* ---- Refusals. */

Test(seam, refuses_an_accept_uniform_outside_0_to_1) {
    cr_expect(ends_with(three_drafts(1, .25, .25), DC_SEAM_BAD_UNIFORM));
    cr_expect(ends_with(three_drafts(.25, -0x1p-60, .25), DC_SEAM_BAD_UNIFORM));
    cr_expect(ends_with(three_drafts(.75, .25, NAN), DC_SEAM_BAD_UNIFORM), "also one that would go unread");
}

Test(seam, refuses_a_sample_uniform_outside_0_to_1) {
    dc_seam_round round = sound_round();
    round.u_sample = -.5;
    cr_expect(ends_with(round, DC_SEAM_BAD_UNIFORM));
}

Test(seam, refuses_a_sampled_round_with_no_uniforms) {
    dc_seam_round round = sound_round();
    round.u_accept = NULL;
    cr_expect(ends_with(round, DC_SEAM_BAD_UNIFORM));
}

Test(seam, refuses_more_drafts_than_asked_for) {
    dc_seam_round round = sound_round();
    round.draft.asked = 2;
    cr_expect(ends_with(round, DC_SEAM_TOO_MANY_DRAFTS));
}

Test(seam, refuses_k_above_the_vocabulary) {
    dc_seam_round round = sound_round();
    round.draft.asked = VOCAB;
    cr_expect_eq(decide(round).status, DC_SEAM_OK);
    round.draft.asked = VOCAB + 1;
    cr_expect(ends_with(round, DC_SEAM_K_ABOVE_VOCAB));
}

Test(seam, refuses_an_id_outside_the_vocabulary) {
    cr_expect(ends_with(round_of(IDS(VOCAB), ONE_HOT(0), ONE_HOT(0), NULL, 0), DC_SEAM_ID_OUTSIDE_VOCAB));
    cr_expect(ends_with(round_of(IDS(0), ONE_HOT(-1), ONE_HOT(0), NULL, 0), DC_SEAM_ID_OUTSIDE_VOCAB));
    cr_expect(ends_with(round_of(IDS(0), ONE_HOT(0), ONE_HOT(0, VOCAB), NULL, 0), DC_SEAM_ID_OUTSIDE_VOCAB));
}

Test(seam, refuses_a_wrong_number_of_rows) {
    cr_expect(ends_with(round_of(IDS(0, 0), ONE_HOT(0, 0), ONE_HOT(0), NULL, 0), DC_SEAM_MISSHAPEN_ROWS));
    cr_expect(ends_with(round_of(IDS(0), ONE_HOT(0), ONE_HOT(0, 0, 0), NULL, 0), DC_SEAM_MISSHAPEN_ROWS));
    dc_seam_round round = sound_round();
    round.draft.q.count = 2;
    cr_expect(ends_with(round, DC_SEAM_MISSHAPEN_ROWS));
}

Test(seam, refuses_a_misshapen_row) {
    dc_seam_round narrow = sound_round(), missing = narrow, both = narrow, no_ids = narrow;
    narrow.p.width = VOCAB - 1;
    missing.draft.q.values = NULL;
    both.p.one_hot = IDS(0, 0, 0, 0);
    no_ids.draft.ids = NULL;
    cr_expect(ends_with(narrow, DC_SEAM_MISSHAPEN_ROWS) && ends_with(missing, DC_SEAM_MISSHAPEN_ROWS));
    cr_expect(ends_with(both, DC_SEAM_MISSHAPEN_ROWS) && ends_with(no_ids, DC_SEAM_MISSHAPEN_ROWS));
}

Test(seam, refuses_a_non_finite_row) {
    cr_expect(ends_with(round_of(IDS(0), ROWS(NAN, 1, 0, 0), ONE_HOT(0), NULL, 0), DC_SEAM_NON_FINITE_ROW));
    cr_expect(
        ends_with(round_of(IDS(0), ONE_HOT(0), ROWS(0, 1, 0, 0, /**/ 0, 0, 0, INFINITY), UNIFORMS(.5), 0),
                  DC_SEAM_NON_FINITE_ROW));
}

Test(seam, refuses_a_negative_probability) {
    cr_expect(
        ends_with(round_of(IDS(0), ROWS(1.5f, -.5f, 0, 0), ONE_HOT(0), NULL, 0), DC_SEAM_NOT_PROBABILITIES));
}

Test(seam, refuses_a_row_that_does_not_sum_to_1) {
    cr_expect_eq(decide(round_of(IDS(0), ROWS(1, 0x1p-7f, 0, 0), ONE_HOT(0), NULL, 0)).status, DC_SEAM_OK);
    cr_expect(ends_with(round_of(IDS(0), ROWS(1, 0x1.01p-7f, 0, 0), ONE_HOT(0), NULL, 0),
                        DC_SEAM_NOT_PROBABILITIES));
    cr_expect(
        ends_with(round_of(IDS(0), ROWS(.5f, 0, 0, 0), ONE_HOT(0), NULL, 0), DC_SEAM_NOT_PROBABILITIES));
}

Test(seam, draw_refuses_a_bad_uniform_or_row) {
    int32_t token = UNTOUCHED;
    cr_expect_eq(dc_seam_draw(FLOATS(1), 1, -1, &token), DC_SEAM_BAD_UNIFORM);
    cr_expect_eq(dc_seam_draw(FLOATS(2), 1, .5, &token), DC_SEAM_NOT_PROBABILITIES);
    cr_expect_eq(token, UNTOUCHED);
}

Test(seam, every_refusal_has_its_name) {
    static const char *const NAMES[] = {"ok",
                                        "bad-uniform",
                                        "too-many-drafts",
                                        "id-outside-vocab",
                                        "misshapen-rows",
                                        "non-finite-row",
                                        "not-probabilities",
                                        "k-above-vocab",
                                        "provider-failed",
                                        "unknown"};
    for (int status = 0; status <= DC_SEAM_PROVIDER_FAILED + 1; status++)
        cr_expect_str_eq(dc_seam_status_name((dc_seam_status)status), NAMES[status]);
}

/* ---- Asking for drafts. */

/* Proposes `extra` more drafts than it is asked for. */
typedef struct drafter {
    size_t extra, calls;
    bool fails;
    dc_seam_status status;
    dc_draft draft;
} drafter;

static bool propose(void *context, const dc_draft_request *request, dc_draft *draft) {
    static const int32_t PROPOSED[] = {3, 2, 1, 0, 0};
    drafter *self = context;
    self->calls++;
    const size_t count = request->k + self->extra;
    *draft = (dc_draft){
        .ids = PROPOSED, .count = count, .q = {.count = count, .one_hot = PROPOSED}, .asked = count};
    return !self->fails;
}

static drafter ask(drafter self, size_t k, size_t remaining) {
    self.draft.count = 99;
    self.status = dc_seam_ask(&(dc_draft_provider){propose, &self},
                              &(dc_draft_request){.vocab = VOCAB, .k = k}, remaining, &self.draft);
    return self;
}

Test(seam, ask_limits_k_to_the_tokens_that_remain) {
    const drafter limited = ask((drafter){0}, 3, 1), full = ask((drafter){0}, VOCAB, 9);
    cr_expect(limited.status == DC_SEAM_OK && limited.draft.count == 1 && limited.draft.asked == 1);
    cr_expect(full.status == DC_SEAM_OK && full.draft.count == VOCAB && full.draft.ids[0] == 3);
}

Test(seam, ask_leaves_the_provider_alone_when_nothing_remains) {
    const drafter got = ask((drafter){0}, 3, 0);
    cr_expect(got.status == DC_SEAM_OK && got.calls == 0 && got.draft.count == 0);
}

Test(seam, ask_refuses_k_above_the_vocabulary_before_limiting_it) {
    cr_expect_eq(ask((drafter){0}, VOCAB + 1, 1).status, DC_SEAM_K_ABOVE_VOCAB);
}

Test(seam, ask_leaves_no_drafts_after_too_many) {
    const drafter got = ask((drafter){.extra = 1}, 3, 2);
    cr_expect(got.status == DC_SEAM_TOO_MANY_DRAFTS && got.draft.count == 0);
}

Test(seam, ask_reports_a_provider_that_fails) {
    const drafter got = ask((drafter){.fails = true}, 2, 2);
    cr_expect(got.status == DC_SEAM_PROVIDER_FAILED && got.draft.count == 0);
}
