/* Hooks on a sampler's life and on its decisions. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runners/adapters/llamacpp/candidates.h"
#include "runners/adapters/llamacpp/shim/shim.h"

/* One decision, from before the chain runs until its token is known. */
typedef struct pending_decision {
    dc_journal_decision head;
    const struct llama_sampler *chain;
    chain_view view;
    float *raw, *penalized; /* head.vocab each, or NULL */
    /* For this one decision, the boundary stage's callbacks are replaced by a copy that looks at its input.
     * A hook on llama_sampler_apply would miss it in a build that inlines the chain's calls. */
    struct llama_sampler_i spy, *replaced;
} pending_decision;

static _Thread_local pending_decision *deciding;
static _Thread_local const struct llama_sampler *last_decider;

static bool same_bits(const float *a, const float *b) {
    uint32_t first, second;
    memcpy(&first, a, sizeof first);
    memcpy(&second, b, sizeof second);
    return first == second;
}

static void remove_spy(pending_decision *current) {
    if (current->replaced)
        current->view.boundary->iface = current->replaced;
    current->replaced = NULL;
}

static void spy_apply(struct llama_sampler *sampler, struct llama_token_data_array *candidates) {
    remove_spy(deciding);
    dc_llama_scatter(deciding->penalized, deciding->head.vocab, candidates);
    deciding->head.has_row = true;
    sampler->iface->apply(sampler, candidates);
}

static void install_spy(pending_decision *current) {
    current->replaced = current->view.boundary->iface;
    memcpy(&current->spy, current->replaced, offsetof(struct llama_sampler_i, optional));
    current->spy.apply = spy_apply;
    current->view.boundary->iface = &current->spy;
    deciding = current;
}

static void end_decision(pending_decision *current) {
    remove_spy(current);
    free(current->raw);
    free(current->penalized);
    deciding = NULL;
}

static void leave_unseen(pending_decision *current, const char *reason) {
    snprintf(current->head.unseen, sizeof current->head.unseen, "%s", reason);
}

/* A mask, as from a grammar, may stand between the forward and the chain. Nothing else may. */
static bool only_masked(const float *input, const float *logits, size_t vocab) {
    for (size_t token = 0; token < vocab; token++)
        if (input[token] != -INFINITY && !same_bits(&input[token], &logits[token]))
            return false;
    return true;
}

static void copy_input(pending_decision *current, const row_source *source,
                       const struct llama_token_data_array *candidates) {
    const size_t vocab = current->head.vocab;
    current->raw = malloc(vocab * sizeof(float));
    current->penalized = malloc(vocab * sizeof(float));
    if (!current->raw || !current->penalized) {
        journal_fail(ENOMEM);
        return;
    }
    if (candidates)
        dc_llama_scatter(current->raw, vocab, candidates);
    else if (source->logits)
        memcpy(current->raw, source->logits, vocab * sizeof(float));
    if (source->kind == NO_MODEL || (source->logits && only_masked(current->raw, source->logits, vocab)))
        install_spy(current);
    else
        leave_unseen(current, "logits that are not those of llama_get_logits_ith");
}

/* `candidates` is NULL where libllama will make them from the row. False for a drafter's decision. */
static bool begin_decision(pending_decision *current, struct llama_sampler *chain,
                           const struct llama_token_data_array *candidates) {
    const row_source source = current_row();
    last_decider = NULL;
    if (source.kind == DRAFTER_ROW) {
        journal_write(DC_RECORD_DRAFTER, chain, NULL, 0);
        return false;
    }
    current->chain = last_decider = chain;
    current->view = chain_describe(chain);
    current->head.settings = current->view.settings;
    current->head.seed = REAL(llama_sampler_get_seed)(chain);
    current->head.vocab = (uint32_t)(source.kind == NO_MODEL && candidates ? candidates->size : source.vocab);
    current->head.row = source.row;
    current->head.in_batch = source.kind == TARGET_ROW;
    if (source.backend)
        leave_unseen(current, DC_BACKEND_SAMPLING);
    else if (!current->head.vocab)
        leave_unseen(current, DC_UNSEEN_FORWARD);
    else if (!current->view.boundary)
        leave_unseen(current, "a chain that picks no token");
    else
        copy_input(current, &source, candidates);
    return true;
}

static void record_decision(pending_decision *current, int32_t token) {
    dc_journal_decision *head = &current->head;
    const size_t width = head->has_row ? head->vocab : 0;
    dc_token_value *changes = malloc((width + 1) * sizeof *changes);
    if (!changes) {
        journal_fail(ENOMEM);
        return;
    }
    for (size_t i = 0; i < width; i++)
        if (!same_bits(&current->raw[i], &current->penalized[i]))
            changes[head->change_count++] = (dc_token_value){(int32_t)i, current->penalized[i]};
    if (current->replaced) /* the chain skipped the stage, as it does those that ran on the backend */
        leave_unseen(current, DC_BACKEND_SAMPLING);
    head->token = token;
    head->bias_count = (uint32_t)(current->view.bias.size / sizeof(dc_token_value));
    head->breaker_size = (uint32_t)(current->view.breakers.size / sizeof(int32_t));
    const part parts[] = {{head, sizeof *head},
                          current->view.bias,
                          {changes, head->change_count * sizeof *changes},
                          current->view.breakers,
                          {current->raw, width * sizeof(float)}};
    journal_write(DC_RECORD_DECISION, current->chain, parts, sizeof parts / sizeof *parts);
    free(changes);
}

static void record_accept(const struct llama_sampler *chain, int32_t token) {
    journal_write(DC_RECORD_ACCEPT, chain, &(part){&token, sizeof token}, 1);
}

/* llama.cpp picks first, and then asks its grammar about that one token. */
static bool vets_last_pick(const struct llama_sampler *sampler,
                           const struct llama_token_data_array *candidates) {
    stage known;
    return sampler && last_decider && candidates->size == 1 && !(stage_find(sampler, &known) && known.idle);
}

static void record_vetting(const struct llama_token_data *pick) {
    const int32_t refused = pick->logit == -INFINITY ? pick->id : -1;
    journal_write(DC_RECORD_GRAMMAR, last_decider, &(part){&refused, sizeof refused}, 1);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it does not know that end_decision runs as a cleanup
HOOK void llama_sampler_apply(struct llama_sampler *sampler, struct llama_token_data_array *candidates) {
    WATCH;
    if (!watched || !is_decider(sampler)) {
        const bool vets = watched && vets_last_pick(sampler, candidates);
        REAL(llama_sampler_apply)(sampler, candidates);
        if (vets)
            record_vetting(candidates->data);
        return;
    }
    __attribute__((cleanup(end_decision))) pending_decision current = {0};
    const bool recorded = begin_decision(&current, sampler, candidates);
    REAL(llama_sampler_apply)(sampler, candidates);
    if (recorded && (uint64_t)candidates->selected < candidates->size)
        record_decision(&current, candidates->data[candidates->selected].id);
}

HOOK int32_t llama_sampler_sample(struct llama_sampler *sampler, struct llama_context *context, int32_t row) {
    WATCH;
    if (!watched || !is_decider(sampler))
        return REAL(llama_sampler_sample)(sampler, context, row);
    __attribute__((cleanup(end_decision))) pending_decision current = {0};
    fetch_row(context, row);
    const bool recorded = begin_decision(&current, sampler, NULL);
    consume_backend_pick();
    const int32_t token = REAL(llama_sampler_sample)(sampler, context, row);
    if (recorded) {
        record_decision(&current, token);
        record_accept(sampler, token);
    }
    return token;
}

/* A pick that the backend made passes through no apply. Its accept is the first that names the chain. */
static void record_backend_pick(struct llama_sampler *chain, int32_t token) {
    __attribute__((cleanup(end_decision))) pending_decision current = {0};
    if (begin_decision(&current, chain, NULL))
        record_decision(&current, token);
    consume_backend_pick();
}
// NOLINTEND(clang-analyzer-unix.Malloc)

HOOK void llama_sampler_accept(struct llama_sampler *sampler, int32_t token) {
    WATCH;
    if (watched && is_decider(sampler)) {
        if (current_row().picked)
            record_backend_pick(sampler, token);
        record_accept(sampler, token);
    }
    REAL(llama_sampler_accept)(sampler, token);
}

HOOK void llama_sampler_reset(struct llama_sampler *sampler) {
    WATCH;
    if (watched && is_decider(sampler))
        journal_write(DC_RECORD_RESET, sampler, NULL, 0);
    REAL(llama_sampler_reset)(sampler);
}

static void record_copy(const struct llama_sampler *from, struct llama_sampler *to) {
    stages_copy(from, to);
    if (!to || !is_decider(from))
        return;
    dc_journal_copy copy;
    memset(&copy, 0, sizeof copy);
    copy.source = (uintptr_t)from;
    copy.seed = REAL(llama_sampler_get_seed)(from);
    journal_write(DC_RECORD_COPY, to, &(part){&copy, sizeof copy}, 1);
}

HOOK struct llama_sampler *llama_sampler_clone(const struct llama_sampler *sampler) {
    WATCH;
    struct llama_sampler *clone = REAL(llama_sampler_clone)(sampler);
    if (watched)
        record_copy(sampler, clone);
    return clone;
}

HOOK void llama_sampler_copy(const struct llama_sampler *from, struct llama_sampler *to) {
    WATCH;
    REAL(llama_sampler_copy)(from, to);
    if (watched && from != to)
        record_copy(from, to);
}

HOOK void llama_sampler_free(struct llama_sampler *sampler) {
    WATCH;
    if (watched && is_decider(sampler))
        journal_write(DC_RECORD_FREE, sampler, NULL, 0);
    if (watched)
        stages_forget(sampler);
    REAL(llama_sampler_free)(sampler);
}
