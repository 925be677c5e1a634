#include "oracle/stats/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/arena.h"

/* A position is a depth, so all the siblings of a tree count as one proposal there. */
static bool add_positions(dc_tally *tally, dc_shape round) {
    if (round.depth > tally->most_drafts) {
        const size_t had = tally->positions ? tally->most_drafts + 1 : 0, need = (size_t)round.depth + 1;
        if (!DC_RESERVE(tally->positions, tally->position_capacity, need))
            return false;
        memset(tally->positions + had, 0, (need - had) * sizeof *tally->positions);
        tally->most_drafts = round.depth;
    }
    const size_t examined = round.accepted + dc_shape_rejected(round);
    for (size_t i = 0; i < round.depth; i++) {
        tally->positions[i].proposed++;
        tally->positions[i].examined += i < examined;
        tally->positions[i].accepted += i < round.accepted;
    }
    tally->positions[round.accepted].rounds_of_this_length++;
    return true;
}

/* `room` is how many tokens the request delivered from this round's first one on. */
static bool add_round(dc_tally *tally, dc_shape round, size_t room, bool bonus_expected) {
    const bool rejected = dc_shape_rejected(round);
    tally->rounds++;
    tally->proposed += round.drafts;
    tally->accepted += round.accepted;
    tally->rejected += rejected;
    tally->discarded += round.drafts - round.accepted - rejected;
    tally->emitted += round.tokens;
    tally->bonus_tokens += dc_shape_has_bonus(round);
    if (bonus_expected && round.accepted == dc_shape_path(round) && room <= round.accepted)
        tally->bonus_tokens_lost++;
    tally->forwards_saved += (int64_t)(room < round.tokens ? room : round.tokens) - 1;
    return add_positions(tally, round);
}

bool dc_tally_request(dc_tally *tally, const dc_outline *outline, bool has_bonus) {
    const dc_tally before = *tally;
    size_t room = outline->delivered;
    for (size_t i = 0; i < outline->step_count; i++) {
        const dc_shape step = outline->steps[i];
        if (step.drafts && !add_round(tally, step, room, has_bonus))
            return false;
        room -= room < step.tokens ? room : step.tokens;
    }
    tally->requests++;
    tally->steps += outline->step_count;
    tally->delivered += outline->delivered;
    if (outline->selected_count > outline->delivered)
        tally->tokens_past_end += outline->selected_count - outline->delivered;
    if (tally->rounds > before.rounds) {
        dc_ratio_add(&tally->accepted_per_proposed, (double)(tally->accepted - before.accepted),
                     (double)(tally->proposed - before.proposed));
        dc_ratio_add(&tally->emitted_per_round, (double)(tally->emitted - before.emitted),
                     (double)(tally->rounds - before.rounds));
    }
    return true;
}

/* The timing `total` if the step has one, since it spans the others; or else their sum. */
static double step_cost(const dc_step *step) {
    double sum = 0;
    for (size_t i = 0; i < step->ms_count; i++) {
        if (strcmp(step->ms[i].name, "total") == 0)
            return step->ms[i].ms;
        sum += step->ms[i].ms;
    }
    return sum;
}

static bool add_timing(dc_timings *timings, dc_timing timing) {
    dc_map_entry *entry = dc_map_insert(&timings->by_name, timing.name);
    if (entry && !entry->value)
        entry->value = calloc(1, sizeof(dc_timing_sum));
    if (!entry || !entry->value)
        return false;
    dc_timing_sum *sum = entry->value;
    sum->ms += timing.ms;
    sum->steps++;
    return true;
}

bool dc_tally_timings(dc_tally *tally, const dc_step *step, bool is_prefill) {
    const bool is_round = step->drafts.count > 0;
    const double cost = step_cost(step);
    tally->all_ms += cost;
    if (step->ms_count == 0 || (!is_round && is_prefill))
        return true;
    dc_timings *timings = is_round ? &tally->round_ms : &tally->plain_ms;
    timings->steps++;
    timings->cost_ms += cost;
    for (size_t i = 0; i < step->ms_count; i++) {
        /* A drafter that ran and proposed nothing is no cost of plain decoding. */
        if (!is_round && strcmp(step->ms[i].name, "draft") == 0)
            timings->cost_ms -= step->ms[i].ms;
        if (!add_timing(timings, step->ms[i]))
            return false;
    }
    return true;
}

void dc_tally_free(dc_tally *tally) {
    free(tally->positions);
    dc_map_free(&tally->round_ms.by_name, free);
    dc_map_free(&tally->plain_ms.by_name, free);
    *tally = (dc_tally){0};
}

double dc_share(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

double dc_tally_acceptance_rate(const dc_tally *tally) {
    return dc_share((double)tally->accepted, (double)tally->proposed);
}

double dc_tally_emitted_per_verify(const dc_tally *tally) {
    return dc_share((double)tally->emitted, (double)tally->rounds);
}

dc_interval dc_tally_acceptance_interval(const dc_tally *tally) {
    return dc_ratio_interval(&tally->accepted_per_proposed, 0, 1);
}

dc_interval dc_tally_emitted_interval(const dc_tally *tally) {
    const double most = fmax((double)tally->most_drafts + 1, dc_tally_emitted_per_verify(tally));
    return dc_ratio_interval(&tally->emitted_per_round, 1, most);
}

double dc_timings_mean(const dc_timings *timings, const char *name) {
    const dc_map_entry *entry = dc_map_find(&timings->by_name, name);
    const dc_timing_sum *sum = entry ? entry->value : NULL;
    return sum ? dc_share(sum->ms, (double)sum->steps) : NAN;
}

double dc_timings_cost(const dc_timings *timings) {
    return dc_share(timings->cost_ms, (double)timings->steps);
}
