/* The sampler stages, against a chain that works in f32 on a list of candidates, as llama.cpp's does. */
#include <math.h>

#include "oracle/evidence/law.h"
#include "reference/pick.h"
#include "support/rng.h"
#include "tests/oracle/fixture.h"

enum { MOST = 600 };

typedef struct entry {
    float logit, p, key;
    size_t id;
} entry;

typedef struct chain {
    entry all[MOST], *list;
    size_t count;
    const dc_params *params;
} chain;

static int by_key(const void *a, const void *b) {
    return (((const entry *)a)->key > ((const entry *)b)->key) -
           (((const entry *)a)->key < ((const entry *)b)->key);
}

/* Sorts, takes the softmax, and gives the entropy. */
static float softmax(chain *c) {
    float sum = 0, entropy = 0;
    for (size_t i = 0; i < c->count; i++)
        c->list[i].key = -c->list[i].logit;
    qsort(c->list, c->count, sizeof *c->list, by_key);
    for (size_t i = 0; i < c->count; i++)
        sum += c->list[i].p = expf(c->list[i].logit - c->list[0].logit);
    for (size_t i = 0; i < c->count; i++) {
        const float p = c->list[i].p /= sum;
        entropy -= p > 0 ? p * logf(p) : 0;
    }
    return entropy;
}

static void keep_mass(chain *c, double mass) {
    float sum = 0;
    for (size_t i = 0; mass < 1 && i < c->count; i++) {
        sum += c->list[i].p;
        if (sum >= (float)mass && (int64_t)i + 1 >= c->params->min_keep)
            c->count = i + 1;
    }
}

static void keep_p(chain *c, float bar) {
    while (bar > 0 && c->list[c->count - 1].p < bar && (int64_t)c->count > c->params->min_keep)
        c->count--;
}

static void xtc(chain *c) {
    size_t last = 0;
    while (last + 1 < c->count && c->list[last + 1].p >= (float)c->params->xtc_threshold)
        last++;
    if ((int64_t)(c->count - last) >= c->params->min_keep) {
        c->list += last;
        c->count -= last;
    }
}

static void temperature(chain *c, float entropy) {
    const float t = (float)c->params->temperature, range = (float)c->params->dynatemp_range,
                low = fmaxf(0, t - range);
    const float evenness = entropy / logf(fmaxf((float)c->count, 2));
    const float used =
        range > 0 ? low + (t + range - low) * powf(evenness, (float)c->params->dynatemp_exponent) : t;
    for (size_t i = 0; i < c->count; i++)
        c->list[i].logit /= used;
}

static void run_stage(chain *c, const char *name, bool acts) {
    const dc_params *s = c->params;
    const float entropy = softmax(c), eta = (float)s->eta_cutoff;
    if (strcmp(name, "temperature") == 0)
        temperature(c, entropy);
    if (strcmp(name, "top_k") == 0 && s->top_k && (size_t)s->top_k < c->count)
        c->count = (size_t)s->top_k;
    if (strcmp(name, "top_p") == 0)
        keep_mass(c, s->top_p);
    if (strcmp(name, "min_p") == 0)
        keep_p(c, (float)s->min_p * c->list[0].p);
    if (strcmp(name, "epsilon_cutoff") == 0)
        keep_p(c, (float)s->epsilon_cutoff);
    if (strcmp(name, "eta_cutoff") == 0)
        keep_p(c, fminf(eta, sqrtf(eta) * expf(-entropy)));
    if (strcmp(name, "xtc") == 0 && acts)
        xtc(c);
    if (strcmp(name, "typical_p") != 0)
        return;
    for (size_t i = 0; i < c->count; i++)
        c->list[i].key = fabsf(-logf(c->list[i].p) - entropy);
    qsort(c->list, c->count, sizeof *c->list, by_key);
    keep_mass(c, s->typical_p);
}

static void add_p(const dc_params *params, const float *logits, size_t vocab, bool acts, double *p) {
    static chain c;
    c = (chain){.list = c.all, .count = vocab, .params = params};
    for (size_t id = 0; id < vocab; id++)
        c.all[id] = (entry){.logit = logits[id], .id = id};
    for (size_t i = 0; i < params->sampler_order.count; i++)
        run_stage(&c, params->sampler_order.names[i], acts);
    softmax(&c);
    for (size_t i = 0; i < c.count; i++)
        p[c.list[i].id] += c.list[i].p * (acts ? params->xtc_probability : 1 - params->xtc_probability);
}

static double sometimes(dc_rng *rng, double off, double least, double most) {
    return dc_rng_below(rng, 3) ? off : least + (most - least) * dc_rng_double(rng);
}

static dc_params any_params(dc_rng *rng) {
    static const char *names[] = {"temperature", "top_k",          "top_p",      "min_p",
                                  "typical_p",   "epsilon_cutoff", "eta_cutoff", "xtc"};
    for (size_t i = DC_COUNT(names); i > 1; i--) {
        const size_t other = dc_rng_below(rng, i);
        const char *last = names[i - 1];
        names[i - 1] = names[other];
        names[other] = last;
    }
    dc_params s = dc_default_params();
    s.sampler_order = (dc_names){names, DC_COUNT(names)};
    s.temperature = 0.6 + dc_rng_double(rng);
    s.dynatemp_range = sometimes(rng, 0, 0.1, 0.5);
    s.dynatemp_exponent = sometimes(rng, 1, 0.5, 3);
    s.top_k = (int64_t)sometimes(rng, 0, 1, 50);
    s.top_p = sometimes(rng, 1, 0.3, 1);
    s.min_p = sometimes(rng, 0, 0, 0.2);
    s.typical_p = sometimes(rng, 1, 0.2, 1);
    s.epsilon_cutoff = sometimes(rng, 0, 0, 0.1);
    s.eta_cutoff = sometimes(rng, 0, 0, 0.3);
    s.xtc_probability = fmin(sometimes(rng, 0, 0, 1.5), 1);
    s.xtc_threshold = 0.02 + 0.3 * dc_rng_double(rng);
    s.min_keep = (int64_t)sometimes(rng, 1, 2, 7);
    return s;
}

Test(oracle_stages, the_law_holds_an_honest_chains_p_in_any_order_and_little_else) {
    dc_rng rng = {21};
    static float logits[MOST];
    int wrong = 0, vague = 0;
    for (int trial = 0; trial < 1500; trial++) {
        const size_t vocab = trial % 10 ? 24 : MOST;
        const bool coarse = trial % 3 == 0; /* logits in steps of a half have many ties */
        const dc_params params = any_params(&rng);
        double p[MOST] = {0};
        for (size_t id = 0; id < vocab; id++)
            logits[id] =
                dc_round_to(coarse ? DC_BF16 : DC_F32, 9 * powf(dc_rng_float(&rng), 2) - (coarse ? 90 : 3));
        add_p(&params, logits, vocab, false, p);
        add_p(&params, logits, vocab, true, p);
        const dc_sampler sampler =
            dc_sampler_of(dc_dialect_preset(trial % 2 ? "llama.cpp" : "vllm"), &params);
        dc_law law = {0};
        cr_assert(dc_law_build(&law, &sampler, logits, vocab, logits[dc_best_token(logits, vocab)], 0));
        double width = 0;
        for (size_t id = 0; id < vocab; id++) {
            wrong += !(dc_law_least(&law, id) <= p[id] && p[id] <= dc_law_greatest(&law, id));
            width += dc_law_greatest(&law, id) - dc_law_least(&law, id);
        }
        vague += !coarse && width > 0.01;
        dc_law_free(&law);
    }
    cr_expect_eq(wrong, 0, "%d probabilities lie outside", wrong);
    cr_expect_lt(vague, 60, "%d laws are vague", vague);
}

/* p is 0.4, 0.3, 0.2 and 0.1, and H is 1.28. */
#define FOUR "[-0.9163,-1.204,-1.6094,-2.3026]"

/* For each token, "+" if it may be picked, and otherwise "-". */
static const char *support(const char *dialect, const char *params, const char *row, const char *reason) {
    static char signs[5];
    for (int token = 0; token < 4; token++) {
        const dc_result *result = t_judge(t_format(
            HEADER(4, "'%s'") REQUEST_AS("a", "", "%s") PICK("%s", "%d"), dialect, params, row, row, token));
        cr_assert_null(result->error, "%s", result->error);
        signs[token] = result->finding_count ? '-' : '+';
        if (result->finding_count && reason)
            t_expect_text(result->findings[0].reason, reason);
    }
    return signs;
}

Test(oracle_stages, each_keeps_what_its_rule_says) {
    const char *const cases[][3] = {
        {"'typical_p':0.45", "-++-", "cut-by-typical_p"},
        {"'typical_p':0.1,'min_keep':3", "+++-", "cut-by-typical_p"},
        {"'epsilon_cutoff':0.25", "++--", "cut-by-epsilon_cutoff"},
        {"'epsilon_cutoff':0.9", "+---", "cut-by-epsilon_cutoff"},
        {"'eta_cutoff':0.25", "+++-", "cut-by-eta_cutoff"},
        {"'eta_cutoff':0.09", "++++", NULL},
        {"'top_p':0.1,'min_keep':2", "++--", "cut-by-top_p"},
        {"'min_p':0.9,'min_keep':3", "+++-", "cut-by-min_p"},
        {"'xtc_probability':1,'xtc_threshold':0.15", "--++", "cut-by-xtc"},
        {"'xtc_probability':1,'xtc_threshold':0.15,'min_keep':3", "++++", NULL},
        {"'xtc_probability':0.5,'xtc_threshold':0.15", "++++", NULL},
        {"'xtc_probability':1,'xtc_threshold':0.25,'top_k':2,'sampler_order':['xtc','top_k']", "-++-", NULL},
        {"'xtc_probability':1,'xtc_threshold':0.25,'top_k':2,'sampler_order':['top_k','xtc']", "-+--", NULL}};
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        t_expect_text(support("vllm", t_format("'temperature':1,%s", cases[i][0]), FOUR, cases[i][2]),
                      cases[i][1]);
}

Test(oracle_stages, at_temperature_0_the_pick_is_the_best_of_what_the_earlier_stages_left) {
    t_expect_text(support("llama.cpp", "'xtc_probability':1,'xtc_threshold':0.15", FOUR, NULL), "--+-");
    t_expect_text(support("llama.cpp", "'xtc_probability':0.5,'xtc_threshold':0.15", FOUR, NULL), "+-+-");
    t_expect_text(support("llama.cpp", "'typical_p':0.45", FOUR, NULL), "-+--");
    t_expect_text(support("vllm", "'typical_p':0.45", FOUR, "not-the-best"), "+---");
    t_expect_text(support("llama.cpp", "'dynatemp_range':1", FOUR, NULL), "++++");
}

Test(oracle_stages, a_dialect_says_whether_masked_tokens_count_as_left) {
    const char *params = "'temperature':1,'xtc_probability':1,'min_keep':3", *row = "[1,0,'-inf','-inf']";
    t_expect_text(support("llama.cpp", params, row, NULL), "-+--");
    t_expect_text(support("vllm", params, row, NULL), "++--");
}

Test(oracle_stages, xtc_that_never_acts_fails_even_at_temperature_0) {
    const char *trace =
        LINES(HEADER(4, "'llama.cpp'"), REQUEST_AS("a", "", "'xtc_probability':0.5,'xtc_threshold':0.15"));
    for (int i = 0; i < 120; i++)
        trace = t_format("%s%s", trace, PICK(FOUR, "0"));
    t_expect_verdict(trace, "distribution");
}

/* With a threshold of 0.25 it cuts the best token alone, whose p is then 0.2, below the second's 0.4. */
Test(oracle_stages, xtc_that_always_acts_fails_by_its_own_bet) {
    const char *trace = VLLM(4, "", "'temperature':1,'xtc_probability':0.5,'xtc_threshold':0.25");
    for (int i = 0; i < 150; i++)
        trace = t_format("%s" PICK(FOUR, "%c"), trace, "121312"[i % 6]);
    t_expect_message(trace, "XTC does not act as often");
}

Test(oracle_stages, bad_settings_are_refused_with_their_line_and_cause) {
    const char *const cases[][2] = {
        {"'sampler_order':['top_q']", ":2: sampler_order: unknown stage \"top_q\"; did you mean"},
        {"'sampler_order':['xtc','xtc']", "lists xtc twice"},
        {"'temperature':0.5,'sampler_order':['top_k']", "switch temperature on, but sampler_order does not"},
        {"'typical_p':0.5,'sampler_order':['top_k']", "switch typical_p on"},
        {"'typical_p':0", "typical_p must be above 0"},
        {"'dry_multiplier':1,'dry_base':0.5", "dry_base must be"},
        {"'dry_breakers':[[1],[]]", "dry_breakers[1] has 0 ids"},
        {"'bad_words':[1]", "bad_words[0] must be a list of token ids"},
        {"'bad_words':[[4]]", "bad_words holds the id 4, outside"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        t_expect_message(t_format(HEADER(4, "'vllm'") REQUEST_AS("a", "", "%s"), cases[i][0]), cases[i][1]);
}
