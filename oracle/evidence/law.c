#include "oracle/evidence/law.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An engine's p below this may be 0, or anything up to it. */
#define TINY_P 1e-36

void dc_law_free(dc_law *law) {
    dc_pool_free(&law->row.pool);
    free(law->candidates);
    free(law->fates);
}

static bool reserve_list(dc_law *law, size_t vocab) {
    if (!law->candidates)
        law->candidates = calloc(vocab, sizeof *law->candidates);
    if (!law->fates)
        law->fates = calloc(vocab, sizeof *law->fates);
    return law->candidates && law->fates;
}

/* A token's p, from its own weight and those of the others. Without holes the best token, whose weight is 1,
 * is kept whatever else is. */
static double least_p(double weight, dc_mass mass, bool surely_kept) {
    const double p = surely_kept ? weight / mass.total / (1 + mass.tolerance) : 0;
    return p < TINY_P ? 0 : p;
}

static double greatest_p(double weight, dc_mass mass, bool surely_kept, bool has_holes) {
    const double total = fmax(mass.sure_total + (surely_kept ? 0 : weight), !has_holes);
    return fmax(total > 0 ? weight / total : 1, TINY_P) * (1 + mass.tolerance);
}

/* The mass, with the tolerance of one token's p. In a half type that grows with its distance from the best.
 */
static dc_mass mass_for(dc_mass mass, dc_scale scale, float logit) {
    if (scale.rounding > 0 || scale.shift_rounding > 0)
        mass.tolerance += (1 + mass.tolerance) * dc_depth_error(scale, logit);
    return mass;
}

/* Notes who cut the tokens that are no longer kept, and removes them. */
static void remove_cut(dc_law *law, dc_candidates *left, size_t place) {
    for (size_t i = 0; i < left->count; i++)
        if (left->items[i].kept == DC_NOT_KEPT)
            law->fates[left->items[i].id].cut_by = (uint8_t)place;
    dc_remove_cut(left);
}

/* Runs the reference from stage `first` on, with one outcome of the sampler's chance. */
static dc_candidates run_outcome(dc_law *law, size_t first, bool acts) {
    const dc_threshold *row = &law->row;
    dc_candidates left = {.items = law->candidates, .scale = row->scale};
    dc_list_candidates(&left, row->logits, row->vocab, row->possible, row->sure);
    left.fewest = row->fewest;
    for (size_t place = first; place < law->sampler.count; place++) {
        dc_sampler_apply(&law->sampler, place, acts, &left);
        remove_cut(law, &left, place);
    }
    const double underflow = dc_underflow_edge(left.scale, dc_least_best(&left));
    for (size_t i = 0; i < left.count; i++)
        dc_keep(&left.items[i], true, left.items[i].logit >= underflow);
    remove_cut(law, &left, law->sampler.count);
    if (left.count == 1)
        left.items[0].kept = DC_SURELY_KEPT;
    return left;
}

static void add_outcome(dc_law *law, const dc_candidates *left, bool acts) {
    const double share = acts ? law->sampler.chance : 1 - law->sampler.chance;
    const dc_mass mass = dc_mass_of(left);
    for (size_t i = 0; i < left->count; i++) {
        const dc_candidate *item = &left->items[i];
        const double weight = dc_weight(left, i);
        const bool sure = item->kept == DC_SURELY_KEPT;
        struct dc_fate *fate = &law->fates[item->id];
        fate->kept = item->kept > fate->kept ? (uint8_t)item->kept : fate->kept;
        law->p_by_chance += acts ? -(double)law->row.weights[item->id] : (float)(share * weight / mass.total);
        fate->kept_by_chance = !acts;
        const dc_mass own = mass_for(mass, left->scale, item->logit);
        fate->least += share * least_p(weight, own, sure);
        fate->greatest += share * greatest_p(weight, own, sure, left->has_holes);
        law->row.weights[item->id] += (float)(share * weight / mass.total);
    }
    dc_mass *all = &law->row.mass;
    all->sure_total += share * mass.sure_total / mass.total;
    all->least_total += share * mass.least_total / mass.total;
    all->spread = fmax(all->spread, mass.spread);
    all->drift = fmax(all->drift, mass.drift);
    all->tolerance = all->spread + all->drift;
    law->has_holes |= left->has_holes;
}

static void run_reference(dc_law *law, size_t first) {
    dc_threshold *row = &law->row;
    memset(law->fates, 0, row->vocab * sizeof *law->fates);
    dc_pool_hold_all(&row->pool);
    memset(dc_pool_weights_to_set(&row->pool), 0, row->vocab * sizeof *row->weights);
    row->mass = (dc_mass){.total = 1};
    for (int acts = law->sampler.chance == 1; acts <= 1; acts++) {
        const dc_candidates left = run_outcome(law, first, acts);
        add_outcome(law, &left, acts);
    }
    row->mass.sure_total = fmin(row->mass.sure_total, 1);
    row->mass.least_total = fmin(row->mass.least_total, 1);
}

bool dc_law_build_on(dc_law *law, const dc_sampler *sampler, const float *logits, size_t vocab,
                     dc_scale scale) {
    const float best = scale.best;
    if (!dc_pool_open(&law->row.pool, logits, vocab))
        return false;
    law->sampler = *sampler;
    law->has_holes = false;
    law->p_by_chance = 0;
    law->row = (dc_threshold){.logits = logits,
                              .vocab = vocab,
                              .best = best,
                              .scale = scale,
                              .fewest = vocab,
                              .sure = -INFINITY,
                              .possible = -FLT_MAX,
                              .weights = law->row.pool.row_weights,
                              .crew = law->row.crew,
                              .pool = law->row.pool};
    size_t place = 0;
    while (place < sampler->count && dc_threshold_apply(&law->row, sampler->stages[place], sampler->params))
        place++;
    law->listed = place < sampler->count;
    if (!law->listed) {
        dc_threshold_drop_underflow(&law->row);
        dc_threshold_weigh(&law->row);
        return true;
    }
    if (!reserve_list(law, vocab))
        return false;
    run_reference(law, place);
    return true;
}

double dc_law_least(const dc_law *law, size_t id) {
    if (law->listed)
        return law->fates[id].least;
    const dc_mass own = mass_for(law->row.mass, law->row.scale, law->row.logits[id]);
    return least_p(law->row.weights[id], own, dc_law_keeps_surely(law, id));
}

double dc_law_greatest(const dc_law *law, size_t id) {
    if (!dc_law_may_keep(law, id))
        return 0;
    if (law->listed)
        return law->fates[id].greatest;
    const dc_mass own = mass_for(law->row.mass, law->row.scale, law->row.logits[id]);
    return greatest_p(law->row.weights[id], own, dc_law_keeps_surely(law, id), false);
}

double dc_law_doubt(const dc_law *law) {
    return 1 - law->row.mass.sure_total / law->row.mass.total;
}

const dc_known_stage *dc_law_cut_by(const dc_law *law, size_t id) {
    if (!(law->row.logits[id] >= law->row.possible))
        return law->row.cut_by;
    return law->fates[id].cut_by < law->sampler.count ? law->sampler.stages[law->fates[id].cut_by] : NULL;
}
