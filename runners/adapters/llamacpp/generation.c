/* What a generation's decisions add up to. */
#include "runners/adapters/llamacpp/recording.h"

size_t dc_step_length(const dc_generation *generation, size_t first) {
    size_t length = 1;
    while (first + length < generation->count && !generation->decisions[first + length].starts_step)
        length++;
    return length;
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
        for (size_t i = 0; i < length && i < drafts.count && step[i].seen->token == drafts.ids[i]; i++)
            totals.accepted++;
    }
    return totals;
}
