#include "oracle/evidence/law.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An engine's p below this may be 0, or anything up to it. */
#define TINY_P 1e-36

void dc_law_free(dc_law *law) {
    free(law->row.weights);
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

/* Runs the reference from stage `first` on. */
static void run_reference(dc_law *law, size_t first) {
    dc_threshold *row = &law->row;
    dc_candidates left = {.items = law->candidates, .scale = row->scale};
    dc_list_candidates(&left, row->logits, row->vocab, row->possible, row->sure);
    left.fewest = row->fewest;
    memset(law->fates, 0, row->vocab * sizeof *law->fates);
    for (size_t place = first; place < law->sampler.count; place++) {
        law->sampler.stages[place]->rule->apply(&left, law->sampler.params);
        for (size_t i = 0; i < left.count; i++)
            law->fates[left.items[i].id] = (struct dc_fate){(uint8_t)left.items[i].kept, (uint8_t)place};
        dc_remove_cut(&left);
    }
    law->has_holes = left.has_holes;
    row->scale = left.scale;
    row->best = left.items[0].logit;
    row->mass = dc_mass_of(&left);
    dc_threshold_drop_underflow(row, dc_least_best(&left));
    memset(row->weights, 0, row->vocab * sizeof *row->weights);
    for (size_t i = 0; i < left.count; i++)
        row->weights[left.items[i].id] = (float)dc_weight(&left, i);
}

bool dc_law_build_on(dc_law *law, const dc_sampler *sampler, const float *logits, size_t vocab,
                     dc_scale scale) {
    const float best = scale.best;
    float *weights = law->row.weights ? law->row.weights : calloc(vocab, sizeof *weights);
    if (!weights)
        return false;
    law->sampler = *sampler;
    law->has_holes = false;
    law->row = (dc_threshold){.logits = logits,
                              .vocab = vocab,
                              .best = best,
                              .scale = scale,
                              .fewest = vocab,
                              .sure = -INFINITY,
                              .possible = -FLT_MAX,
                              .weights = weights};
    size_t place = 0;
    while (place < sampler->count && dc_threshold_apply(&law->row, sampler->stages[place], sampler->params))
        place++;
    law->listed = place < sampler->count;
    if (!law->listed) {
        dc_threshold_drop_underflow(&law->row, best);
        dc_threshold_weigh(&law->row);
        return true;
    }
    if (!reserve_list(law, vocab))
        return false;
    run_reference(law, place);
    return true;
}

double dc_law_least(const dc_law *law, size_t id) {
    const double p = dc_law_keeps_surely(law, id) ? dc_law_p(law, id) / (1 + law->row.mass.tolerance) : 0;
    return p < TINY_P ? 0 : p;
}

double dc_law_greatest(const dc_law *law, size_t id) {
    if (!dc_law_may_keep(law, id))
        return 0;
    /* Without holes the best token, whose weight is 1, is kept whatever else is. */
    const double weight = law->row.weights[id];
    const double total =
        fmax(law->row.mass.sure_total + (dc_law_keeps_surely(law, id) ? 0 : weight), !law->has_holes);
    return fmax(total > 0 ? weight / total : 1, TINY_P) * (1 + law->row.mass.tolerance);
}

double dc_law_doubt(const dc_law *law) {
    return 1 - law->row.mass.sure_total / law->row.mass.total;
}

const dc_known_stage *dc_law_cut_by(const dc_law *law, size_t id) {
    const bool by_threshold = !(law->row.logits[id] >= law->row.possible);
    return by_threshold ? law->row.cut_by : law->sampler.stages[law->fates[id].cut_by];
}
