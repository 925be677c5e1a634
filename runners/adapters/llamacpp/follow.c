#include "runners/adapters/llamacpp/follow.h"

#include <stdlib.h>
#include <string.h>

/* A sampler stands at some point of a generation. Copies of it share the generation until one moves on. */
typedef struct dc_live_sampler {
    uint64_t address;
    dc_generation *generation; /* NULL before its first pick */
    size_t picks;              /* how many of the generation's decisions are in its past */
    bool awaits_accept;        /* it has not been told about its last pick */
    int32_t *told;             /* the other tokens that it has been told about since then */
    size_t told_count, told_capacity;
    bool has_seed; /* a copy draws the same numbers as its source, whatever seed it reports */
    uint32_t seed;
} live_sampler;

static live_sampler *find_sampler(const dc_llama_follower *follower, uint64_t address) {
    for (size_t i = 0; i < follower->sampler_count; i++)
        if (follower->samplers[i]->address == address)
            return follower->samplers[i];
    return NULL;
}

static live_sampler *sampler_at(dc_llama_follower *follower, uint64_t address) {
    live_sampler *sampler = find_sampler(follower, address);
    if (sampler || !DC_RESERVE(follower->samplers, follower->sampler_capacity, follower->sampler_count + 1))
        return sampler;
    sampler = calloc(1, sizeof *sampler);
    if (sampler) {
        sampler->address = address;
        follower->samplers[follower->sampler_count++] = sampler;
    }
    return sampler;
}

void dc_follow_forget(dc_llama_follower *follower, uint64_t sampler) {
    for (size_t i = 0; i < follower->sampler_count; i++)
        if (follower->samplers[i]->address == sampler) {
            free(follower->samplers[i]->told);
            free(follower->samplers[i]);
            follower->samplers[i] = follower->samplers[--follower->sampler_count];
            return;
        }
}

static dc_llama_decision *last_pick(const live_sampler *sampler) {
    return &sampler->generation->decisions[sampler->picks - 1];
}

/* With drafts that were sampled, llama-server lets the chain draw, sets that draw aside, and selects by the
 * ratio rule. The shim sees the result only as an accept. It must follow the same law as the chain's draw. */
static bool may_follow_ratio_rule(const live_sampler *sampler) {
    return sampler->picks == sampler->generation->count && last_pick(sampler)->drafts.count > 0 &&
           last_pick(sampler)->seen->settings.temperature > 0;
}

bool dc_follow_accept(dc_llama_follower *follower, uint64_t address, int32_t token) {
    live_sampler *sampler = sampler_at(follower, address);
    if (!sampler)
        return false;
    if (sampler->awaits_accept && sampler->told_count == 0 &&
        (token == last_pick(sampler)->token || may_follow_ratio_rule(sampler))) {
        last_pick(sampler)->banned &= token == last_pick(sampler)->token;
        last_pick(sampler)->token = token;
        sampler->awaits_accept = false;
        return true;
    }
    if (!DC_RESERVE(sampler->told, sampler->told_capacity, sampler->told_count + 1))
        return false;
    sampler->told[sampler->told_count++] = token;
    return true;
}

bool dc_follow_copy(dc_llama_follower *follower, uint64_t address, const dc_journal_copy *copy) {
    dc_follow_forget(follower, address);
    const live_sampler *source = sampler_at(follower, copy->source);
    live_sampler *sampler = sampler_at(follower, address);
    if (!source || !sampler || !DC_RESERVE(sampler->told, sampler->told_capacity, source->told_count))
        return false;
    for (size_t i = 0; i < source->told_count; i++)
        sampler->told[i] = source->told[i];
    sampler->told_count = source->told_count;
    sampler->generation = source->generation;
    sampler->picks = source->picks;
    sampler->awaits_accept = source->awaits_accept;
    sampler->seed = source->has_seed ? source->seed : copy->seed;
    sampler->has_seed = true;
    return true;
}

void dc_follow_grammar(dc_llama_follower *follower, uint64_t address, int32_t refused) {
    const live_sampler *sampler = find_sampler(follower, address);
    if (!sampler || !sampler->generation)
        return;
    sampler->generation->vetted = true;
    last_pick(sampler)->banned |= sampler->awaits_accept && refused == last_pick(sampler)->token;
}

/* A generation whose prompt is that of `earlier` (if any), its first `picks` picks, then `more`. */
static dc_generation *add_generation(dc_llama_follower *follower, const dc_generation *earlier, size_t picks,
                                     dc_ids more) {
    dc_recording *recording = follower->recording;
    const dc_ids start = earlier ? earlier->prompt : (dc_ids){0};
    dc_generation *generation = dc_arena_alloc(&recording->arena, 1, sizeof *generation);
    int32_t *prompt = dc_arena_alloc(&recording->arena, start.count + picks + more.count, sizeof *prompt);
    if (!generation || !prompt ||
        !DC_RESERVE(recording->generations, recording->capacity, recording->count + 1))
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < start.count; i++)
        prompt[count++] = start.ids[i];
    for (size_t i = 0; earlier && i < picks; i++)
        prompt[count++] = earlier->decisions[i].token;
    for (size_t i = 0; i < more.count; i++)
        prompt[count++] = more.ids[i];
    *generation =
        (dc_generation){.model = follower->model, .prompt = {prompt, count}, .prompt_positions = -1};
    return recording->generations[recording->count++] = generation;
}

/* Moves the sampler to a new generation. `told` says whether what it was told belongs to the history. */
static bool start_generation(dc_llama_follower *follower, live_sampler *sampler,
                             const dc_llama_decision *first, bool told) {
    const dc_ids more = {sampler->told, told ? sampler->told_count : 0};
    const size_t picks = sampler->picks - (told && sampler->awaits_accept);
    dc_generation *generation = add_generation(follower, sampler->generation, picks, more);
    if (!generation)
        return false;
    generation->seed = sampler->has_seed ? sampler->seed : first->seen->seed;
    sampler->generation = generation;
    sampler->picks = 0;
    if (first->index < 0)
        return true;
    const int32_t position = follower->batches.tokens[first->index].position;
    generation->prompt_positions = position < 0 ? -1 : (int64_t)position + 1;
    if (!dc_batches_prompt(&follower->batches, (size_t)first->index, generation->prompt,
                           &follower->recording->arena, &generation->model_prompt))
        return false;
    /* Some programs leave the prompt out of the penalties. One that counts all of it is held to the batch. */
    if (generation->model_prompt.count == generation->prompt.count)
        generation->prompt = generation->model_prompt;
    return true;
}

/* Moves the decisions from `kept` on into a generation of their own, where they are still checked. */
static bool discard_tail(dc_llama_follower *follower, dc_generation *generation, size_t kept) {
    const size_t count = generation->count - kept;
    dc_generation *tail = add_generation(follower, generation, kept, (dc_ids){0});
    if (!tail || !DC_RESERVE(tail->decisions, tail->capacity, count))
        return false;
    memcpy(tail->decisions, generation->decisions + kept, count * sizeof *tail->decisions);
    tail->count = count;
    tail->seed = generation->seed;
    tail->vetted = generation->vetted;
    tail->irregular = generation->irregular;
    tail->discarded = true;
    const dc_draft_totals totals = dc_generation_totals(tail);
    generation->discarded_drafts += totals.proposed - totals.replayed_drafts;
    generation->count = kept;
    return true;
}

/* A sampler that is behind its generation is a restored copy if all that were ahead of it are gone. */
static bool is_restored(const dc_llama_follower *follower, const live_sampler *sampler) {
    for (size_t i = 0; i < follower->sampler_count; i++)
        if (follower->samplers[i]->generation == sampler->generation &&
            follower->samplers[i]->picks > sampler->picks)
            return false;
    return sampler->generation->decisions[sampler->picks].starts_step;
}

static bool same_settings(const dc_journal_decision *a, const dc_journal_decision *b) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the same bits are meant, also for a NaN
    return memcmp(&a->settings, &b->settings, sizeof a->settings) == 0 && a->vocab == b->vocab &&
           a->bias_count == b->bias_count &&
           memcmp(dc_llama_decision_bias(a), dc_llama_decision_bias(b),
                  a->bias_count * sizeof(dc_token_value)) == 0;
}

/* Whether the model was given new text, as in the next turn of a chat. If not, any further tokens that the
 * sampler was told about are a mistake, such as an accept after llama_sampler_sample, and stay out. */
static bool is_new_turn(const live_sampler *sampler, const dc_llama_decision *next, bool text_was_fed) {
    const dc_llama_decision *last = last_pick(sampler);
    if (next->index < 0)
        return sampler->told_count > 0;
    if (next->forward == last->forward)
        return false;
    /* One of n samples makes its first pick from another slot's row. What its own slot held is gone. */
    if (next->sequence != last->sequence && next->anchor == last->token && sampler->told_count == 0)
        return false;
    return text_was_fed ||
           (sampler->told_count > 0 && !sampler->awaits_accept &&
            next->anchor == sampler->told[sampler->told_count - 1] && next->anchor != last->token);
}

/* Leaves the sampler at the end of the generation to which its next decision belongs. */
static bool find_generation(dc_llama_follower *follower, live_sampler *sampler, dc_llama_decision *next) {
    const bool text_was_fed = next->index >= 0 && dc_batches_pick(&follower->batches, (size_t)next->index);
    if (!sampler->generation || is_new_turn(sampler, next, text_was_fed))
        return start_generation(follower, sampler, next, true);
    const dc_llama_decision *last = last_pick(sampler);
    const bool behind = sampler->picks < sampler->generation->count;
    if (!same_settings(last->seen, next->seen) || (behind && !is_restored(follower, sampler)))
        return start_generation(follower, sampler, next, false);
    if (next->index >= 0 && next->forward == last->forward) {
        next->starts_step = next->index != last->index + 1 || last->drafts.count == 0;
        if (next->starts_step)
            sampler->generation->irregular = "rows that are not one chain of drafts";
    }
    /* It was told about another token than its pick: the program has a rule of acceptance of its own. */
    if (sampler->awaits_accept && sampler->told_count > 0)
        sampler->generation->irregular = "tokens that the program chose over the chain's picks";
    next->replays = behind;
    return !behind || discard_tail(follower, sampler->generation, sampler->picks);
}

/* A second pick from the same row, with no accept between, replaces the first: a grammar refused that. */
static bool replaces_last_pick(const live_sampler *sampler, const dc_llama_decision *next) {
    return sampler->awaits_accept && sampler->told_count == 0 &&
           sampler->picks == sampler->generation->count && last_pick(sampler)->forward == next->forward &&
           last_pick(sampler)->index == next->index && same_settings(last_pick(sampler)->seen, next->seen);
}

bool dc_follow_decision(dc_llama_follower *follower, uint64_t address, const dc_journal_decision *seen) {
    dc_llama_decision next = {.seen = seen,
                              .token = seen->token,
                              .order = follower->recording->decisions++,
                              .forward = follower->batches.forward,
                              .index =
                                  seen->in_batch ? dc_batches_find_row(&follower->batches, seen->row) : -1,
                              .starts_step = true,
                              .anchor = -1,
                              .sequence = -1};
    live_sampler *sampler = sampler_at(follower, address);
    if (!sampler)
        return false;
    if (replaces_last_pick(sampler, &next)) {
        dc_llama_decision *replaced = last_pick(sampler);
        replaced->refused = replaced->seen;
        replaced->seen = seen;
        replaced->token = seen->token;
        replaced->banned = false;
        sampler->generation->vetted = true;
        return true;
    }
    if (next.index >= 0) {
        next.anchor = follower->batches.tokens[next.index].token;
        next.sequence = follower->batches.tokens[next.index].sequence;
        if (!dc_batches_drafts(&follower->batches, (size_t)next.index, &follower->recording->arena,
                               &next.drafts))
            return false;
    }
    if (!find_generation(follower, sampler, &next))
        return false;
    dc_generation *generation = sampler->generation;
    if (!DC_RESERVE(generation->decisions, generation->capacity, generation->count + 1))
        return false;
    generation->decisions[generation->count++] = next;
    sampler->picks = generation->count;
    sampler->awaits_accept = true;
    sampler->told_count = 0;
    return true;
}

void dc_follow_free(dc_llama_follower *follower) {
    while (follower->sampler_count)
        dc_follow_forget(follower, follower->samplers[0]->address);
    free(follower->samplers);
    dc_batches_free(&follower->batches);
}
