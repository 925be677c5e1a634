/* What a generation's decisions add up to. */
#include "runners/adapters/llamacpp/recording.h"

size_t dc_step_length(const dc_generation *generation, size_t first) {
    size_t length = 1;
    while (first + length < generation->count && !generation->decisions[first + length].starts_step)
        length++;
    return length;
}

size_t dc_last_step(const dc_generation *generation) {
    size_t first = generation->count - 1;
    while (first > 0 && !generation->decisions[first].starts_step)
        first--;
    return first;
}

bool dc_is_end_token(const dc_generation *generation, int32_t token) {
    for (size_t i = 0; generation->model && i < generation->model->end_tokens.count; i++)
        if (generation->model->end_tokens.ids[i] == token)
            return true;
    return false;
}

dc_draft_totals dc_generation_totals(const dc_generation *generation) {
    dc_draft_totals totals = {0};
    for (size_t first = 0, length; first < generation->count && !generation->irregular; first += length) {
        const dc_llama_decision *step = &generation->decisions[first];
        const dc_ids drafts = step->drafts;
        length = dc_step_length(generation, first);
        totals.rounds += drafts.count > 0;
        totals.proposed += (int64_t)drafts.count;
        totals.replays += step->replays;
        totals.replayed_drafts += step->replays ? (int64_t)drafts.count : 0;
        size_t accepted = 0;
        while (accepted < length && accepted < drafts.count && step[accepted].token == drafts.ids[accepted])
            accepted++;
        totals.accepted += (int64_t)accepted;
        totals.accepted_ends += accepted == length && dc_is_end_token(generation, step[length - 1].token);
    }
    return totals;
}

int64_t dc_server_drafts(const dc_generation *generation, int64_t reported) {
    const int64_t counted =
        reported - generation->discarded_drafts + dc_generation_totals(generation).replayed_drafts;
    return counted < 0 ? reported : counted;
}

int64_t dc_server_acceptances(const dc_generation *generation, int64_t reported) {
    const dc_draft_totals totals = dc_generation_totals(generation);
    const int64_t counted = reported + totals.accepted_ends;
    return counted + totals.replays == totals.accepted ? totals.accepted : counted;
}
