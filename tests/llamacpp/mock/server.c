/* A program that uses the mock library as llama-server uses libllama: two slots in each batch, a drafter on
 * a second context, and a copy of the sampler around each round. It prints what a client would log.
 *
 * Each argument switches something on; tests/llamacpp/record.c says what each is for. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/rng.h"
#include "tests/llamacpp/mock/mock.h"

#ifdef MOCK_NEWER
enum { WHOLE_WINDOW = MOCK_CONTEXT, COUNTS_REPLAYED_CORRECTION = 0 };
#else
enum { WHOLE_WINDOW = -1, COUNTS_REPLAYED_CORRECTION = 1 };
#endif
enum { SLOTS = 2, PROMPT = 5, OUTPUT = 40, DRAFTS = 3 };

typedef struct slot {
    int32_t id;
    struct llama_sampler *chain, *grammar;
    int32_t tokens[PROMPT + OUTPUT + DRAFTS + 1], count;
    int32_t drafts[DRAFTS + 1], draft_count, first_row;
    bool replaying;
    int proposed, accepted;
} slot;

typedef struct batch {
    int32_t count, tokens[MOCK_BATCH], positions[MOCK_BATCH], *sequences[MOCK_BATCH];
    int8_t outputs[MOCK_BATCH];
} batch;

static char **switches;
static struct llama_context *target, *drafter;

static bool is_on(const char *name) {
    for (char **at = switches; *at; at++)
        if (strcmp(*at, name) == 0)
            return true;
    return false;
}

static void add(batch *next, slot *owner, int32_t token, int32_t position, bool output) {
    next->tokens[next->count] = token;
    next->positions[next->count] = position;
    next->sequences[next->count] = &owner->id;
    next->outputs[next->count++] = output ? 1 : 0;
}

static void decode(struct llama_context *context, batch *next) {
    const struct llama_batch plain = {next->count, next->tokens,    NULL,         next->positions,
                                      NULL,        next->sequences, next->outputs};
    if (is_on("unknown-forward")) {
        mock_forward(context, plain);
        return;
    }
#ifdef MOCK_NEWER
    struct llama_batch_ext *opaque = llama_batch_ext_init(context);
    llama_batch_ext_add_token(opaque, 0, 0);
    llama_batch_ext_clear(opaque);
    for (int32_t i = 0; i < next->count; i++) {
        llama_batch_ext_add_token(opaque, *next->sequences[i], next->tokens[i]);
        llama_batch_ext_set_pos(opaque, i, &next->positions[i]);
        llama_batch_ext_set_output_logits(opaque, i, next->outputs[i]);
    }
    llama_process(context, LLAMA_PROCESS_TYPE_DECODE, opaque);
    llama_batch_ext_free(opaque);
#else
    llama_decode(context, plain);
#endif
}

static struct llama_sampler *make_chain(int32_t id) {
    const struct llama_logit_bias bias[] = {{3, -INFINITY}, {4, 0.75f}, {1000, 1}};
    struct llama_sampler *biased = llama_sampler_init_logit_bias(MOCK_VOCAB, 3, bias);
    const float frequency = is_on("wrong-setting") ? 0.125f : 0.25f;
    struct llama_sampler *penalties = mock_penalties(is_on("no-window") ? 0
                                                     : id               ? WHOLE_WINDOW
                                                                        : 8,
                                                     1.5f, frequency, 0.5f);
    if (is_on("late-penalties"))
        return MOCK_CHAIN(biased, llama_sampler_init_top_k(4), penalties, llama_sampler_init_greedy());
    struct llama_sampler *dry =
        mock_dry(is_on("dry") ? 0.8f : 0, 1.75f, 1, MOCK_CONTEXT, (const char *[]){"e", "bc"}, 2);
    struct llama_sampler *xtc =
        is_on("custom") ? mock_custom() : llama_sampler_init_xtc(is_on("xtc") ? 1 : 0, 0.1f, 0, 0);
    if (!is_on("sampled"))
        return MOCK_CHAIN(biased, penalties, dry, xtc, llama_sampler_init_greedy());
    struct llama_sampler *top_k = llama_sampler_init_top_k(3), *draw = llama_sampler_init_dist(7 + id);
    struct llama_sampler *min_p = llama_sampler_init_min_p(0.5f, 0), *heat = llama_sampler_init_temp(4);
    if (is_on("temperature-first") && (id || !is_on("one-slot-only")))
        return MOCK_CHAIN(biased, penalties, dry, xtc, heat, top_k, min_p, draw);
    return MOCK_CHAIN(biased, penalties, dry, xtc, top_k, min_p, heat, draw);
}

static int32_t apply(slot *owner, int32_t index, bool grammar_first) {
    struct llama_token_data room[MOCK_VOCAB];
    struct llama_token_data_array row = mock_candidates(target, index, room);
    llama_sampler_apply(grammar_first ? owner->grammar : NULL, &row);
    llama_sampler_apply(owner->chain, &row);
    return row.data[row.selected].id;
}

/* The ratio rule for a drafter that is sure: the draft with its p, or else a draw that is not the draft. */
static int32_t by_ratio_rule(slot *owner, int32_t index) {
    static dc_rng rng = {3};
    struct llama_token_data room[MOCK_VOCAB];
    struct llama_token_data_array row = mock_candidates(target, index, room);
    llama_sampler_apply(owner->chain, &row);
    const int32_t draft = owner->drafts[index - owner->first_row];
    double total = 0, own = 0;
    for (size_t i = 0; i < row.size; i++) {
        total += expf(row.data[i].logit);
        own += row.data[i].id == draft ? expf(row.data[i].logit) : 0;
    }
    if (dc_rng_double(&rng) * total < own || is_on("accept-all"))
        return draft;
    double left = dc_rng_double(&rng) * (total - own);
    size_t i = 0;
    for (; i + 1 < row.size && left >= 0; i += left >= 0)
        left -= row.data[i].id == draft ? 0 : expf(row.data[i].logit);
    return row.data[i].id;
}

static int32_t pick(slot *owner, int32_t index) {
    int32_t token = llama_get_sampled_token_ith(target, index);
    if (is_on("ratio-rule") && index - owner->first_row < owner->draft_count) {
        token = by_ratio_rule(owner, index);
    } else if (token < 0) {
        token = apply(owner, index, false);
        struct llama_token_data alone = {token, 1, 0};
        llama_sampler_apply(owner->grammar, &(struct llama_token_data_array){&alone, 1, -1, false});
        if (alone.logit == -INFINITY && !is_on("keep-refused"))
            token = apply(owner, index, true);
    }
    if (is_on("overrule") && owner->id)
        token = 5;
    for (int i = 0; i < 1 + is_on("accept-twice") - is_on("never-accept"); i++)
        llama_sampler_accept(owner->chain, token);
    return token;
}

static void draft(slot *owner) {
    struct llama_sampler *chain = MOCK_CHAIN(llama_sampler_init_greedy());
    int32_t token = owner->tokens[owner->count - 1];
    for (int32_t i = 0; i < DRAFTS; i++) {
        batch next = {0};
        add(&next, owner, token, owner->count - 1 + i, true);
        decode(drafter, &next);
        owner->drafts[i] = token = llama_sampler_sample(chain, drafter, 0);
    }
    owner->draft_count = DRAFTS;
    owner->proposed += DRAFTS;
    llama_sampler_free(chain);
}

static void verify(slot *owner) {
    struct llama_sampler *saved = llama_sampler_clone(owner->chain);
    const bool replayed = owner->replaying;
    int32_t picks[DRAFTS + 2], count = 0;
    do {
        picks[count] = pick(owner, owner->first_row + count);
        count++;
    } while (count <= owner->draft_count &&
             (picks[count - 1] == owner->drafts[count - 1] || is_on("ignore-rejection")));
    owner->replaying = count <= owner->draft_count && (is_on("restore") || is_on("restore-in-place"));
    if (owner->replaying && is_on("restore")) {
        llama_sampler_free(owner->chain);
        owner->chain = saved;
    } else {
        if (owner->replaying)
            llama_sampler_copy(saved, owner->chain);
        llama_sampler_free(saved);
    }
    memcpy(owner->replaying ? owner->drafts : owner->tokens + owner->count, picks, count * sizeof *picks);
    owner->draft_count = owner->replaying ? count : 0;
    owner->count += owner->replaying ? 0 : count;
    owner->accepted += owner->replaying ? 0 : count - 1 - (replayed && !COUNTS_REPLAYED_CORRECTION);
}

static void add_slot(batch *next, slot *owner) {
    const bool prefill = owner->count == PROMPT;
    for (int32_t i = owner->id ? 3 : 0; prefill && i < PROMPT - 1; i++) /* slot 1 has a cached start */
        add(next, owner, owner->tokens[i], i, false);
    if (!prefill && drafter && !owner->replaying)
        draft(owner);
    owner->first_row = next->count;
    add(next, owner, owner->tokens[owner->count - 1], owner->count - 1, true);
    for (int32_t i = 0; i < owner->draft_count; i++)
        add(next, owner, owner->drafts[i], owner->count + i, true);
}

static void print_exchange(const slot *owner) {
    printf("{\"request\":{\"prompt\":\"%s\",\"n_predict\":%d,\"repeat_penalty\":1.5,\"repeat_last_n\":%d,"
           "\"frequency_penalty\":0.25,\"presence_penalty\":0.5,\"logit_bias\":[[3,false],[4,0.75]],"
           "\"return_tokens\":true},\"response\":{\"content\":\"",
           owner->id ? "bcdef" : "abcde", OUTPUT, owner->id ? WHOLE_WINDOW : 8);
    for (int i = 0; i < OUTPUT; i++)
        putchar('a' + owner->tokens[PROMPT + i]);
    printf("\",\"tokens\":[");
    for (int i = 0; i < OUTPUT - is_on("drop-token"); i++)
        printf("%s%d", i ? "," : "", owner->tokens[PROMPT + i]);
    printf("],\"stop_type\":\"limit\",\"tokens_evaluated\":%d,"
           "\"timings\":{\"predicted_n\":%d,\"draft_n\":%d,\"draft_n_accepted\":%d}}}\n",
           PROMPT, OUTPUT, owner->proposed, owner->accepted + is_on("miscount"));
}

static void start(slot *owner, int32_t id) {
    *owner = (slot){.id = id, .chain = make_chain(id), .count = PROMPT};
    owner->grammar = is_on("grammar") ? llama_sampler_init_grammar(NULL, "even", "root") : NULL;
    llama_sampler_accept(owner->chain, 9);
    llama_sampler_reset(owner->chain);
    for (int32_t i = 0; i < PROMPT; i++) {
        owner->tokens[i] = id + i;
        if (id || !is_on("skip-prompt"))
            llama_sampler_accept(owner->chain, id + i);
    }
}

static void serve(void) {
    slot slots[SLOTS];
    for (int32_t id = 0; id < SLOTS; id++)
        start(&slots[id], id);
    while (slots[0].count < PROMPT + OUTPUT || slots[1].count < PROMPT + OUTPUT) {
        batch next = {0};
        for (slot *owner = slots; owner < slots + SLOTS; owner++)
            if (owner->count < PROMPT + OUTPUT)
                add_slot(&next, owner);
        decode(target, &next);
        for (slot *owner = slots; owner < slots + SLOTS; owner++)
            if (owner->count < PROMPT + OUTPUT)
                verify(owner);
    }
    for (int32_t id = SLOTS; id-- > 0;) {
        print_exchange(&slots[id]);
        llama_sampler_free(slots[id].chain);
        llama_sampler_free(slots[id].grammar);
    }
}

/* As a terminal chat does: no positions, one sampler for all turns, and a fork of it at the end. */
static void chat(void) {
    struct llama_sampler *chain = make_chain(0);
    int32_t token = 0;
    for (int turn = 0; turn < 3; turn++) {
        int32_t text[] = {1, 2, 5 + turn};
        for (int i = 0; i < 3 && !is_on("skip-prompt"); i++)
            llama_sampler_accept(chain, text[i]);
        llama_decode(target, (struct llama_batch){.n_tokens = 3, .token = text});
        for (int i = 0; i < 10; i++) {
            token = llama_sampler_sample(chain, target, -1);
            if (is_on("accept-twice"))
                llama_sampler_accept(chain, token);
            llama_decode(target, (struct llama_batch){.n_tokens = 1, .token = &token});
        }
    }
    struct llama_sampler *fork = llama_sampler_clone(chain);
    llama_sampler_sample(chain, target, -1);
    llama_sampler_sample(fork, target, -1);
    llama_sampler_free(fork);
    llama_sampler_free(chain);
}

int main(int argc, char **argv) {
    switches = argv + (argc > 0);
    if (is_on("unlinked"))
        return is_on("fail") ? 3 : 0;
    if (is_on("full-disk")) {
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){8192, 8192});
    }
    target = mock_context(is_on("backend"));
    llama_n_ctx(target);
    drafter = is_on("speculative") ? mock_context(false) : NULL;
    if (!is_on("idle"))
        is_on("chat") ? chat() : serve();
    fflush(stdout);
    if (is_on("echo"))
        putchar(getchar());
    if (is_on("killed"))
        raise(SIGKILL);
    if (is_on("stop-record") || is_on("interrupt-record")) {
        signal(SIGINT, SIG_DFL);
        kill(getppid(), is_on("stop-record") ? SIGTERM : SIGINT);
        pause();
    }
    llama_free(drafter);
    llama_free(target);
    return 0;
}
