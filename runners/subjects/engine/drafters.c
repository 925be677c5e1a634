/* The two draft providers: a smaller model, and a search of the sequence itself. */
#include <string.h>

#include "runners/subjects/engine/phases.h"

enum { LONGEST_MATCH = 3 };

static size_t tokens_left(const dc_sequence *sequence) {
    return sequence->limit - dc_sequence_output(sequence).count;
}

/* ---- Prompt lookup ---- */

/* Proposes what followed the latest earlier occurrence of the sequence's last tokens, longest match first. */
static bool propose_by_lookup(void *context, const dc_draft_request *request, dc_draft *draft) {
    (void)context;
    const int32_t *tokens = request->tokens;
    const size_t length = request->token_count;
    for (size_t match = LONGEST_MATCH; match > 0; match--)
        for (size_t after = length - 1; after >= match; after--) {
            if (memcmp(tokens + after - match, tokens + length - match, match * sizeof *tokens) != 0)
                continue;
            draft->ids = tokens + after;
            draft->count = length - after < request->k ? length - after : request->k;
            draft->q = (dc_seam_rows){.count = draft->count, .one_hot = draft->ids};
            return true;
        }
    return true;
}

/* ---- A model ---- */

/* The drafter samples under the request's temperature and truncation, but knows nothing of penalties. */
static bool extend_proposal(dc_engine *engine, dc_engine_round *round, const float *logits) {
    dc_sequence *sequence = round->sequence;
    float *q = round->slot->q + round->proposal_count * engine->vocab;
    int32_t *token = &round->proposal[round->proposal_count++];
    if (!dc_sequence_samples(sequence)) {
        *token = dc_seam_greedy_pick(logits, engine->vocab);
        if (*token >= 0)
            return true;
    } else if (dc_sampler_weigh(&engine->sampler, &sequence->entry->params, logits, (dc_ids){0}, q, NULL)) {
        return engine->phases->draw_draft(engine, sequence, q, token);
    }
    return dc_fail(engine->error, "request \"%s\": all of the drafter's logits are NaN or -inf",
                   sequence->entry->request.id);
}

/* What the drafter has yet to read: the sequence past its cache, or else its own last draft. */
static dc_segment unread(dc_engine_round *round) {
    dc_segment segment = {.kv = &round->slot->drafter, .count = 1, .logit_rows = 1};
    if (round->proposal_count > 0) {
        segment.tokens = &round->proposal[round->proposal_count - 1];
    } else {
        segment.tokens = round->sequence->tokens + segment.kv->length;
        segment.count = round->sequence->length - segment.kv->length;
    }
    return segment;
}

/* Drafts for all slots at once, one position at a time. Each provider call then hands over its slot's. */
static bool run_drafter(dc_engine *engine, dc_engine_round *rounds, size_t count) {
    for (size_t position = 0; position < engine->workload->k; position++) {
        dc_segment segments[DC_ENGINE_MAX_SLOTS];
        dc_engine_round *owners[DC_ENGINE_MAX_SLOTS];
        size_t batch = 0;
        dc_path path = DC_DECODE;
        for (size_t i = 0; i < count; i++) {
            if (position >= tokens_left(rounds[i].sequence))
                continue;
            path = rounds[i].slot->drafter.length == 0 ? DC_PREFILL : path;
            owners[batch] = &rounds[i];
            segments[batch++] = unread(&rounds[i]);
        }
        if (!dc_forward_run(&engine->drafter, path, segments, batch, engine->error))
            return false;
        for (size_t i = 0; i < batch; i++)
            if (!extend_proposal(engine, owners[i], segments[i].logits))
                return false;
    }
    return true;
}

static bool propose_from_model(void *context, const dc_draft_request *request, dc_draft *draft) {
    const dc_engine_round *round = context;
    draft->ids = round->proposal;
    draft->count = round->proposal_count;
    if (dc_sequence_samples(round->sequence))
        draft->q = (dc_seam_rows){.count = draft->count, .values = round->slot->q, .width = request->vocab};
    else
        draft->q = (dc_seam_rows){.count = draft->count, .one_hot = draft->ids};
    return true;
}

static bool draft_trees(dc_engine *engine, dc_engine_round *rounds, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const size_t left = tokens_left(rounds[i].sequence), k = engine->workload->k;
        if (!dc_draft_tree_round(engine, &rounds[i], k < left ? k : left))
            return false;
    }
    return true;
}

bool dc_draft_rounds(dc_engine *engine, dc_engine_round *rounds, size_t count) {
    const dc_workload *workload = engine->workload;
    const bool by_model = workload->drafter == DC_DRAFTER_MODEL;
    if (workload->drafter == DC_DRAFTER_NONE || workload->k == 0)
        return true;
    if (workload->branches > 1)
        return draft_trees(engine, rounds, count);
    if (by_model && !run_drafter(engine, rounds, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        const dc_sequence *sequence = rounds[i].sequence;
        const dc_draft_provider provider = {by_model ? propose_from_model : propose_by_lookup, &rounds[i]};
        const dc_draft_request request = {sequence->tokens, sequence->length, engine->vocab, workload->k};
        /* A refused draft comes back empty, and the slot takes a plain step. */
        (void)dc_seam_ask(&provider, &request, tokens_left(sequence), &rounds[i].draft);
        rounds[i].is_block =
            workload->verify == DC_VERIFY_BLOCK && dc_sequence_samples(sequence) && rounds[i].draft.count > 0;
    }
    return true;
}
