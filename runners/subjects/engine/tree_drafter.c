/* Grows a tree of drafts level by level. Each level holds the `branches` likeliest paths by the drafter. */
#include <math.h>

#include "runners/subjects/engine/phases.h"

typedef struct twig {
    int32_t token, parent;
    double score; /* the log-probability of the path that ends in it */
} twig;

/* The best twigs so far, best first. */
typedef struct level {
    twig twigs[DC_ENGINE_MAX_K];
    size_t count, room;
} level;

static void offer(level *to, twig offered) {
    if (to->count == to->room && offered.score <= to->twigs[to->count - 1].score)
        return;
    size_t at = to->count < to->room ? to->count++ : to->count - 1;
    for (; at > 0 && to->twigs[at - 1].score < offered.score; at--)
        to->twigs[at] = to->twigs[at - 1];
    to->twigs[at] = offered;
}

static void offer_children(level *to, int32_t parent, double score, const float *logits, size_t vocab) {
    const int32_t best = dc_seam_greedy_pick(logits, vocab);
    double total = 0;
    for (size_t id = 0; best >= 0 && id < vocab; id++)
        total += expf(logits[id] - logits[best]);
    const double shift = best < 0 ? NAN : score - logits[best] - log(total);
    for (size_t id = 0; id < vocab; id++)
        if (isfinite(logits[id] + shift))
            offer(to, (twig){(int32_t)id, parent, logits[id] + shift});
}

/* The drafter's rows behind the last `leaves` nodes. It reads the whole tree each time, and caches none. */
static bool score_leaves(dc_engine *engine, dc_engine_round *round, size_t leaves, const float **logits) {
    const dc_sequence *sequence = round->sequence;
    dc_kv *kv = &round->slot->drafter;
    dc_segment segment = {kv, sequence->tokens + kv->length, sequence->length - kv->length,
                          .logit_rows = leaves};
    if (round->proposal_count > 0)
        segment = (dc_segment){kv, round->proposal, round->proposal_count, leaves, .parents = round->parents};
    if (!dc_forward_run(&engine->drafter, kv->length ? DC_VERIFY : DC_PREFILL, &segment, 1, engine->error))
        return false;
    kv->length = sequence->length;
    *logits = segment.logits;
    return true;
}

bool dc_draft_tree_round(dc_engine *engine, dc_engine_round *round, size_t depth) {
    level last = {.count = 1}; /* the anchor */
    for (size_t i = 0; i < depth && last.count > 0; i++) {
        const float *logits;
        if (!score_leaves(engine, round, last.count, &logits))
            return false;
        level next = {.room = engine->workload->branches};
        const int32_t first_leaf = (int32_t)round->proposal_count - (int32_t)last.count;
        for (size_t leaf = 0; leaf < last.count; leaf++)
            offer_children(&next, first_leaf + (int32_t)leaf, last.twigs[leaf].score,
                           logits + leaf * engine->vocab, engine->vocab);
        for (size_t at = 0; at < next.count; at++) {
            round->proposal[round->proposal_count] = next.twigs[at].token;
            round->parents[round->proposal_count++] = next.twigs[at].parent;
        }
        last = next;
    }
    round->draft = (dc_draft){.ids = round->proposal, .count = round->proposal_count};
    round->is_tree = round->proposal_count > 0;
    return true;
}
