/* Trees of drafts: rounds written by hand, and a verifier of this file's own that can go wrong. */
#include <math.h>

#include "support/rng.h"
#include "tests/oracle/fixture.h"

#define START_IN(dialect, params)                              \
    "{'type':'trace','version':1,'vocab':4,'dialect':" dialect \
    ",'requires':['trees']}\n" REQUEST_AS("a", "3", params)
#define START(params) START_IN("'vllm'", params)
/* The anchor has the children 0 and 1, and that 1 has the child 2. The right walk is 1, 2, 3, by rows 0,
 * 2, 3. */
#define NODES "'drafts':[0,1,2],'parents':[-1,-1,1],"
#define RAW "[[0,9,0,0],[9,0,0,0],[0,0,9,0],[0,0,5,9]]"
#define TREE(more) STEP(NODES "'raw':" RAW "," more)

Test(oracle_trees, each_token_is_held_to_the_row_of_its_node) {
    t_expect_verdict(
        START("") TREE("'tokens':[1,2,3]") FINISH("'stats':{'rounds':1,'proposed':3,'accepted':2}"), "pass");
    t_expect_verdict(START("") TREE("'tokens':[1,0]"), "pick 0/2/0");
    t_expect_verdict(START("") TREE("'tokens':[1,2,2]"), "pick 0/3/2");
    t_expect_verdict(START("") TREE("'tokens':[1,2,3]") FINISH("'stats':{'proposed':2}"), "counters");
}

Test(oracle_trees, the_walk_goes_on_at_a_child_and_nowhere_else) {
    t_expect_verdict(START("") TREE("'tokens':[1]"), "bonus 0");
    t_expect_message(START("") TREE("'tokens':[1]"), "are siblings tried?");
    t_expect_verdict(START("") TREE("'tokens':[1],'cut':true"), "pass");
    t_expect_verdict(START("'max_tokens':2") TREE("'tokens':[1,2]"), "pass");
    t_expect_verdict(START_IN("{'bonus':false}", "") TREE("'tokens':[1,2]"), "pass");
    t_expect_verdict(START_IN("{'bonus':false}", "") TREE("'tokens':[1]"), "bonus 0");
    t_expect_verdict(START("") TREE("'tokens':[1,2,3,1]"), "chain 0");
}

Test(oracle_trees, masks_go_by_row_and_min_tokens_by_depth) {
    t_expect_verdict(START("") TREE("'tokens':[1,2,3],'banned':[[],[2],[3],[]]"), "pass");
    t_expect_verdict(START("") TREE("'tokens':[1,2,3],'banned':[[],[],[2],[]]"), "pick 0/2/2");
    t_expect_verdict(START("'stop_tokens':[3],'min_tokens':2") TREE("'tokens':[1,2,3]"), "pass");
    t_expect_verdict(START("'stop_tokens':[3],'min_tokens':3") TREE("'tokens':[1,2,3]"), "pick 0/3/3");
}

#define COUNTED(rows) START("'frequency_penalty':1") TREE("'tokens':[1,2,3],'penalized':[[0,9,0,0]," rows "]")

Test(oracle_trees, every_row_counts_its_ancestors_alone) {
    t_expect_verdict(COUNTED("[8,0,0,0],[0,-1,9,0],[0,-1,4,9]"), "pass");
    t_expect_verdict(COUNTED("[9,0,0,0],[0,-1,9,0],[0,-1,4,9]"), "penalty 0/1/0");
}

/* ---- Whole traces ---- */

enum { VOCAB = 7, NODES_DRAFTED = 7 };
static const int32_t PARENTS[NODES_DRAFTED] = {-1, -1, 0, 0, 1, 1, 4};

typedef enum fault { HONEST, BY_INDEX, EARLIER_SIBLINGS, ALL_SIBLINGS, FIRST_CHILD_ONLY, LENIENT } fault;

typedef struct verifier {
    dc_rng rng;
    fault fault;
    double temperature;
    float counts[VOCAB], raw[NODES_DRAFTED + 1][VOCAB], penalized[NODES_DRAFTED + 1][VOCAB];
    int32_t drafts[NODES_DRAFTED], tokens[NODES_DRAFTED + 1];
} verifier;

static bool counts_towards(fault planted, int draft, int node) {
    for (int at = node; at >= 0; at = PARENTS[at]) {
        const bool sibling = PARENTS[draft] == PARENTS[at];
        if (draft == at || (planted == BY_INDEX && draft < at) || (planted == ALL_SIBLINGS && sibling) ||
            (planted == EARLIER_SIBLINGS && sibling && draft < at))
            return true;
    }
    return false;
}

static void score(verifier *v) {
    for (int i = 0; i < NODES_DRAFTED; i++) {
        const int32_t any = (int32_t)dc_rng_below(&v->rng, VOCAB);
        v->drafts[i] = i % 2 && any == v->drafts[i - 1] ? (any + 1) % VOCAB : any;
    }
    for (int row = 0; row <= NODES_DRAFTED; row++)
        for (int id = 0; id < VOCAB; id++) {
            float count = v->counts[id];
            for (int draft = 0; draft < NODES_DRAFTED; draft++)
                count += (float)(v->drafts[draft] == id && counts_towards(v->fault, draft, row - 1));
            v->raw[row][id] = 4 * dc_rng_float(&v->rng);
            v->penalized[row][id] = v->raw[row][id] - count / 64;
        }
}

/* By a race, or at temperature 0 the best. */
static int32_t pick(verifier *v, const float *logits) {
    int32_t best = 0;
    double most = -INFINITY;
    for (int32_t id = 0; id < VOCAB; id++) {
        const double value = logits[id] - v->temperature * log(-log(dc_rng_float(&v->rng) + 1e-9));
        best = value > most ? id : best;
        most = fmax(value, most);
    }
    return best;
}

static int child_of(const verifier *v, int node, int32_t token) {
    for (int i = 0; i < NODES_DRAFTED; i++)
        if (PARENTS[i] == node && v->drafts[i] == token && !(v->fault == FIRST_CHILD_ONLY && i % 2))
            return i;
    return -1;
}

static size_t walk(verifier *v) {
    size_t count = 0;
    int node = -1;
    do {
        int32_t token = pick(v, v->penalized[node + 1]);
        if (v->fault == LENIENT && child_of(v, node, token) < 0) {
            const int32_t second = pick(v, v->penalized[node + 1]);
            token = child_of(v, node, second) < 0 && node < 0 ? v->drafts[0] : token;
        }
        v->tokens[count++] = token;
        v->counts[token]++;
        node = child_of(v, node, token);
    } while (node >= 0);
    return count;
}

static const dc_result *judged(fault planted, double temperature, int rounds) {
    verifier v = {.rng = {3}, .fault = planted, .temperature = temperature};
    dc_params params = dc_default_params();
    params.temperature = temperature;
    params.frequency_penalty = 1.0 / 64;
    dc_capture *capture;
    const dc_capture_options options = {
        .path = t_path("run.jsonl"), .vocab = VOCAB, .dialect = "vllm", .trees = true};
    cr_assert(dc_capture_open(&capture, &options, NULL));
    dc_capture_request(capture, &(dc_request){.id = "a", .params = &params});
    for (int round = 0; round < rounds; round++) {
        score(&v);
        const size_t count = walk(&v);
        dc_capture_step(capture, &(dc_step){.request = "a",
                                            .drafts = {v.drafts, NODES_DRAFTED},
                                            .parents = {PARENTS, NODES_DRAFTED},
                                            .tokens = {v.tokens, count},
                                            .raw = {v.raw, DC_F32, NODES_DRAFTED + 1, VOCAB},
                                            .penalized = {v.penalized, DC_F32, NODES_DRAFTED + 1, VOCAB}});
    }
    cr_assert(dc_capture_close(capture, NULL));
    return t_judge(t_read(options.path));
}

Test(oracle_trees, an_honest_verifier_passes_greedy_and_sampled) {
    t_expect_text(t_summary(judged(HONEST, 0, 50)), "pass");
    const dc_result *result = judged(HONEST, 1, 2000);
    t_expect_text(t_summary(result), "pass");
    cr_expect(result->distribution.p_value > 0.01 && !result->distribution.too_short);
}

Test(oracle_trees, wrong_counts_get_their_cause) {
    t_expect_text(t_causes(judged(BY_INDEX, 0, 10)), "tree-counted-by-index");
    t_expect_text(t_causes(judged(EARLIER_SIBLINGS, 0, 10)), "tree-siblings-counted");
    t_expect_text(t_causes(judged(ALL_SIBLINGS, 1, 10)), "tree-siblings-counted");
}

Test(oracle_trees, a_skipped_branch_and_a_lenient_walk_fail) {
    t_expect_in(t_summary(judged(FIRST_CHILD_ONLY, 0, 50)), "bonus");
    t_expect_text(t_summary(judged(LENIENT, 1, 400)), "distribution");
}
