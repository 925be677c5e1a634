/* What single digests settle, held against their whole rows. */
#include "reference/digest.h"

#include <math.h>

#include "oracle/evidence/digest_rows.h"
#include "support/rng.h"
#include "tests/oracle/fixture.h"

enum { VOCAB = 600 };

typedef struct subject {
    float raw[VOCAB], penalized[VOCAB];
    uint16_t halves[VOCAB];
    dc_dtype dtype; /* of the raw row */
    const char *dialect;
    dc_params params;
    int32_t prompt, token;
    char bytes[32 + 12 * VOCAB];
    dc_step step;
} subject;

/* Logits that fall as `slope` times the logarithm of their rank, in a seeded order of ids. */
static void fill(subject *s, double slope, dc_dtype dtype, uint64_t seed) {
    dc_rng rng = {seed};
    *s = (subject){.dtype = dtype, .dialect = "vllm", .params = dc_default_params(), .prompt = 5};
    for (size_t rank = 0; rank < VOCAB; rank++) {
        const size_t id = (rank * 7 + 3) % VOCAB;
        const float logit = (float)(12 - slope * log(1 + (double)rank + dc_rng_float(&rng)));
        s->raw[id] = s->penalized[id] = dc_round_to(dtype, logit);
        s->halves[id] = dc_half_from_float(DC_BF16, logit);
    }
}

static int32_t at_rank(size_t rank) {
    return (int32_t)((rank * 7 + 3) % VOCAB);
}

static dc_step whole(subject *s, int32_t token) {
    s->token = token;
    return (dc_step){.request = "a",
                     .tokens = {&s->token, 1},
                     .raw = {s->dtype == DC_F32 ? (const void *)s->raw : s->halves, s->dtype, 1, VOCAB},
                     .penalized = {s->penalized, DC_F32, 1, VOCAB}};
}

static dc_step digest(subject *s, int32_t token, int32_t told, size_t best) {
    uint8_t listed[VOCAB] = {0};
    const dc_digest_head head = {.temperature = (float)s->params.temperature, .token = told};
    const size_t size =
        dc_digest_make((dc_row_pair){s->raw, s->penalized, VOCAB}, listed, best, head, s->bytes);
    s->token = token;
    return (dc_step){
        .request = "a", .tokens = {&s->token, 1}, .digests = {s->bytes, size, 1, s->dtype, DC_F32}};
}

static dc_checker *begin(const subject *s) {
    dc_checker *checker = dc_checker_new(VOCAB, dc_dialect_preset(s->dialect), NULL, NULL);
    cr_assert(dc_checker_request(
        checker, &(dc_request){.id = "a", .prompt = {&s->prompt, 1}, .params = &s->params}, NULL));
    return checker;
}

/* The first finding's reason, an error's message, "open" with a gap for the digest, or "pass". */
static const char *outcome_of(dc_checker *checker) {
    dc_result *result = dc_checker_end(checker);
    const char *outcome = result->finding_count ? result->findings[0].reason : result->error;
    for (size_t i = 0; !outcome && i < result->gap_count; i++)
        outcome = strcmp(result->gaps[i].reason, "digest-unsettled") == 0 ? "open" : NULL;
    outcome = t_format("%s", outcome ? outcome : "pass");
    dc_result_free(result);
    return outcome;
}

static const char *judge(const subject *s, dc_step step) {
    dc_checker *checker = begin(s);
    dc_checker_step(checker, &step, NULL);
    return outcome_of(checker);
}

static bool is_cut(const char *outcome) {
    return strncmp(outcome, "cut-by", 6) == 0;
}

typedef struct tally {
    size_t picks, cut, found, open;
} tally;

static void hold_against_row(subject *s, size_t best, tally *sum) {
    for (size_t rank = 0; rank < VOCAB; rank += 1 + rank / 8) {
        const int32_t token = at_rank(rank);
        const char *want = judge(s, whole(s, token));
        dc_step step = digest(s, token, token, best);
        const char *got = judge(s, step);
        const bool open = strcmp(got, "open") == 0;
        cr_assert(open || is_cut(got) == is_cut(want), "rank %zu: %s against %s", rank, got, want);
        *sum = (tally){sum->picks + 1, sum->cut + is_cut(want), sum->found + is_cut(got), sum->open + open};
        dc_arena arena = {0};
        cr_assert(dc_expand_digests(VOCAB, &step, &arena));
        cr_assert(!is_cut(got) || is_cut(judge(s, step)), "rank %zu: %s is lost in the expanded row", rank,
                  got);
        dc_arena_free(&arena);
        const char *untold = judge(s, digest(s, token, -1, best));
        cr_assert(strcmp(untold, "open") == 0 || is_cut(untold) == is_cut(want), "rank %zu: %s", rank,
                  untold);
    }
}

Test(oracle_digest, a_sampled_pick_is_judged_as_in_its_row_or_left_open) {
    static const struct {
        double temperature, top_p, min_p;
        int64_t top_k;
    } SETTINGS[] = {{0.7, 0.9, 0, 0},  {1, 0.95, 0, 0},       {1.5, 0.5, 0, 0},
                    {0.2, 0.95, 0, 0}, {1, 1, 0, 40},         {0.8, 1, 0.02, 0},
                    {0.7, 0.8, 0, 20}, {1.2, 0.9, 0.01, 100}, {1, 1, 0, 0}};
    static const char *const DIALECTS[] = {"vllm", "transformers", "llama.cpp"};
    tally plain = {0}, others = {0};
    subject s;
    for (size_t i = 0; i < DC_COUNT(SETTINGS) * 12; i++) {
        const size_t form = i / DC_COUNT(SETTINGS), at = i % DC_COUNT(SETTINGS);
        fill(&s, form % 2 ? 1.1 : 2.5, form / 2 % 2 ? DC_F32 : DC_BF16, i);
        s.dialect = DIALECTS[form / 4];
        s.params.temperature = SETTINGS[at].temperature;
        s.params.top_p = SETTINGS[at].top_p;
        s.params.min_p = SETTINGS[at].min_p;
        s.params.top_k = SETTINGS[at].top_k;
        hold_against_row(&s, i % 4 ? 16 : 1, form < 2 && at < 6 ? &plain : &others);
    }
    /* One truncation of a bf16 row, behind the temperature, is nearly always settled. */
    cr_expect_gt(plain.found, plain.cut * 97 / 100, "%zu of %zu", plain.found, plain.cut);
    cr_expect_lt(plain.open, plain.picks * 3 / 100, "%zu of %zu", plain.open, plain.picks);
    cr_expect_gt(others.found, others.cut * 3 / 4, "%zu of %zu", others.found, others.cut);
}

/* Draws by inverse CDF from the nucleus at `temperature` and `top_p`, whatever the request says. */
static const char *judge_draws(double slope, double temperature, double top_p) {
    subject s;
    fill(&s, slope, DC_BF16, 1);
    s.params.temperature = 1;
    s.params.top_p = 0.9;
    double sums[VOCAB], total = 0;
    for (size_t rank = 0; rank < VOCAB; rank++)
        sums[rank] = total += exp((s.raw[at_rank(rank)] - 12) / temperature);
    size_t last = 0;
    while (sums[last] < top_p * total)
        last++;
    dc_checker *checker = begin(&s);
    dc_rng rng = {7};
    for (int i = 0; i < 2500; i++) {
        size_t rank = 0;
        for (const double goal = dc_rng_float(&rng) * sums[last]; sums[rank] <= goal;)
            rank++;
        const dc_step step = digest(&s, at_rank(rank), at_rank(rank), 8);
        cr_assert(dc_checker_step(checker, &step, NULL));
    }
    return outcome_of(checker);
}

Test(oracle_digest, the_bets_pass_an_honest_sampler_and_fail_a_wrong_one) {
    t_expect_text(judge_draws(2.5, 1, 0.9), "pass");
    const char *long_tail = judge_draws(1.1, 1, 0.9);
    cr_expect(strcmp(long_tail, "pass") == 0 || strcmp(long_tail, "open") == 0, "%s", long_tail);
    t_expect_text(judge_draws(2.5, 0.8, 0.9), "tokens-by-rank");
    t_expect_text(judge_draws(1.1, 0.8, 0.9), "tokens-by-rank");
    t_expect_text(judge_draws(1.1, 1, 0.6), "tokens-by-rank");
    t_expect_text(judge_draws(1.1, 1, 0.999), "cut-by-top_p");
}

Test(oracle_digest, the_mass_above_another_token_says_nothing_of_the_pick) {
    subject s;
    fill(&s, 1.1, DC_BF16, 1);
    s.params.temperature = 1;
    s.params.top_p = 0.9;
    s.params.logit_bias = &(dc_bias){at_rank(30), -0.25};
    s.params.logit_bias_count = 1;
    s.penalized[at_rank(30)] -= 0.25f; /* which lists it */
    t_expect_text(judge(&s, digest(&s, at_rank(30), at_rank(30), 4)), "pass");
    t_expect_text(judge(&s, digest(&s, at_rank(30), at_rank(590), 4)), "open");
}

Test(oracle_digest, picks_that_cannot_be_bet_on_leave_the_distribution_untested) {
    subject s;
    fill(&s, 2, DC_F32, 1);
    s.params.temperature = 1;
    s.raw[50] = s.penalized[50] = s.raw[3]; /* so the rest is as high as the best */
    dc_checker *checker = begin(&s);
    const dc_step step = digest(&s, 3, 3, 1);
    cr_assert(dc_checker_step(checker, &step, NULL));
    dc_result *result = dc_checker_end(checker);
    cr_expect_eq(result->coverage.sampled_picks, 1);
    t_expect_text(result->gaps[result->gap_count - 1].reason, "distribution-untested");
    dc_result_free(result);
}

Test(oracle_digest, one_wrong_bit_anywhere_is_a_finding) {
    subject s;
    fill(&s, 2, DC_BF16, 1);
    t_expect_text(judge(&s, digest(&s, 3, 3, 1)), "pass");
    s.penalized[VOCAB - 1] = dc_float_of(dc_bits_of(s.penalized[VOCAB - 1]) ^ 1);
    t_expect_text(judge(&s, digest(&s, 3, 3, 1)), "wrong-logit");
}

Test(oracle_digest, a_greedy_pick_is_wrong_even_if_it_is_not_listed) {
    subject s;
    fill(&s, 2, DC_F32, 1);
    t_expect_text(judge(&s, digest(&s, 50, 50, 1)), "not-the-best");
    t_expect_text(judge(&s, digest(&s, 50, -1, 1)), "not-the-best");
    s.raw[50] = s.penalized[50] = s.raw[3];
    t_expect_text(judge(&s, digest(&s, 50, -1, 1)), "open");
    t_expect_text(judge(&s, digest(&s, 3, 3, 1)), "pass");
}

Test(oracle_digest, what_it_does_not_show_is_a_gap) {
    subject s;
    fill(&s, 2, DC_F32, 1);
    s.params.repetition_penalty = 1.5; /* never applied, and the prompt's token is not listed */
    t_expect_text(judge(&s, digest(&s, 3, 3, 1)), "open");
    t_expect_text(judge(&s, digest(&s, 3, 3, VOCAB)), "wrong-logit");
    s.params.repetition_penalty = 1;

    /* The one listed token is banned, so the best of the others is unknown. */
    dc_step step = digest(&s, at_rank(9), at_rank(9), 1);
    step.banned = &(dc_ids){&(int32_t){3}, 1};
    step.mask_count = 1;
    t_expect_text(judge(&s, step), "open");

    step = digest(&s, 3, 3, 1);
    step.logprobs = &(dc_logprob){true, -1};
    step.logprob_count = 1;
    t_expect_text(judge(&s, step), "open");

    s.params.temperature = 1;
    step = digest(&s, 3, 3, 1);
    t_expect_text(judge(&s, step), "pass");
    step.u_sample = (dc_uniform){true, 0.5};
    t_expect_text(judge(&s, step), "open");
    s.params.typical_p = 0.5;
    t_expect_text(judge(&s, digest(&s, 3, 3, 1)), "open");
}

static const char *judge_logprob(double temperature, double off_by) {
    subject s;
    fill(&s, 2, DC_F32, 1);
    s.params.temperature = temperature;
    s.params.logit_bias = &(dc_bias){3, 2};
    s.params.logit_bias_count = 1;
    s.penalized[3] += 2;
    double total = 0;
    for (size_t id = 0; id < VOCAB; id++)
        total += exp((double)s.raw[id]);
    dc_step step = digest(&s, 3, 3, 4);
    step.logprobs = &(dc_logprob){true, s.raw[3] - log(total) + off_by};
    step.logprob_count = 1;
    return judge(&s, step);
}

Test(oracle_digest, a_log_probability_is_settled_by_a_sum_at_temperature_1_and_bounded_without) {
    t_expect_text(judge_logprob(1, 0), "pass");
    t_expect_text(judge_logprob(1, 0.003), "wrong-logprob");
    t_expect_text(judge_logprob(1, -0.003), "wrong-logprob");
    t_expect_text(judge_logprob(0.5, 0), "open");
    t_expect_text(judge_logprob(0.5, 0.3), "wrong-logprob");
    t_expect_text(judge_logprob(0.5, -9), "wrong-logprob");
}

/* Word `word` of the digest is replaced. Its records start at word 8. */
static const char *judge_damaged(size_t word, uint32_t bits, bool audited) {
    subject s;
    fill(&s, 2, DC_BF16, 1);
    s.params.temperature = 1;
    dc_step step = audited ? whole(&s, at_rank(20)) : (dc_step){0};
    const dc_step digested = digest(&s, at_rank(20), at_rank(20), 4);
    step = audited ? step : digested;
    step.digests = digested.digests;
    memcpy(s.bytes + 4 * word, &bits, sizeof bits);
    return judge(&s, step);
}

Test(oracle_digest, an_audit_refuses_a_digest_that_is_not_its_rows) {
    t_expect_text(judge_damaged(7, 0, true), "pass");
    t_expect_in(judge_damaged(1, dc_bits_of(0), true), "it leaves out token");
    t_expect_in(judge_damaged(3, dc_bits_of(2), true), "its log_sum is 2");
    t_expect_in(judge_damaged(5, dc_bits_of(0.5f), true), "of mass 0.5 above the pick");
    t_expect_in(judge_damaged(6, 19, true), "it has 19 tokens");
    t_expect_in(judge_damaged(9, dc_bits_of(1), true), "the capture is at fault");
    t_expect_in(judge_damaged(10, dc_bits_of(1), true), "it gives token 3 the values");

    subject s;
    fill(&s, 2, DC_F32, 1);
    const dc_digests before = digest(&s, 3, 3, 4).digests;
    s.penalized[0] -= 1;
    dc_step step = whole(&s, 3);
    step.digests = before;
    t_expect_in(judge(&s, step), "it leaves out token 0");
    step.digests.raw = DC_BF16;
    t_expect_in(judge(&s, step), "the rows and types that those state");
}

Test(oracle_digest, bytes_that_are_no_digest_are_an_error) {
    t_expect_in(judge_damaged(0, 0, false), "it lists no token");
    t_expect_in(judge_damaged(0, 4, false), "12 bytes behind its last row");
    t_expect_in(judge_damaged(0, UINT32_MAX, false), "runs past the end");
    t_expect_in(judge_damaged(1, dc_bits_of(NAN), false), "its rest is nan");
    t_expect_in(judge_damaged(2, dc_bits_of(-1), false), "its temperature must be");
    t_expect_in(judge_damaged(6, VOCAB, false), "counts 600 tokens above");
    t_expect_in(judge_damaged(7, 1, false), "is the offset right?");
    t_expect_in(judge_damaged(8, VOCAB, false), "outside the vocabulary");
    t_expect_in(judge_damaged(9, dc_bits_of(1.0001f), false), "which are not bf16 and f32");
}

Test(oracle_digest, the_form_must_be_declared_and_its_file_whole) {
    const char *step = STEP("'tokens':[0],'digests':{'file':'short.bin','raw':'f32','penalized':'f32'}");
    t_write("short.bin", "AAA");
    t_expect_in(t_judge(LINES(VLLM(3, "", ""), step))->error, "needs \"requires\":[\"digests\"]");
    const char *header = "{'type':'trace','version':1,'vocab':3,'dialect':'vllm','requires':['digests']}\n";
    t_expect_in(t_judge(LINES(header, REQUEST_AS("a", "", ""), step))->error, "digests: file \"short.bin\"");
}

Test(oracle_digest, dropped_rows_are_a_gap_of_their_own) {
    const dc_result *result =
        t_judge(LINES(VLLM(2, "", ""), PICK("[1,0]", "0"),
                      STEP("'captured':false,'dropped':true,'tokens':[1]"), FINISH("'cut':true")));
    cr_assert_eq(result->gap_count, 1);
    t_expect_text(result->gaps[0].reason, "rows-dropped");
    cr_expect_eq(result->gaps[0].count, 1);
    t_expect_in(t_judge(LINES(VLLM(2, "", ""), STEP(SAME("[1,0]") ",'dropped':true,'tokens':[0]")))->error,
                "has no rows");
}
