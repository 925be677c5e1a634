/* typical_p: in rising order of |-ln p - H|, keeps the fewest tokens whose mass reaches it. That order is the
 * order of distance from one logit, so the tokens kept are a stretch of the sorted list. */
#include <math.h>

#include "reference/stages/entropy.h"

/* A walk outward from the typical logit. It has taken the candidates [begin, end). */
typedef struct walk {
    const dc_candidates *candidates;
    double centre;
    size_t begin, end;
    size_t last; /* taken */
} walk;

static double distance(const walk *self, size_t index) {
    return index < self->candidates->count ? fabs(self->candidates->items[index].logit - self->centre)
                                           : INFINITY;
}

/* Past the end, if none is left. */
static size_t next(const walk *self) {
    const bool upward = self->begin > 0 && distance(self, self->begin - 1) <= distance(self, self->end);
    return upward ? self->begin - 1 : self->end;
}

/* Walks until the tokens that are at least `least_kept` reach the goal and min_keep, or none is left. */
static walk walk_until(const dc_candidates *candidates, double centre, dc_kept least_kept, double goal) {
    walk self = {.candidates = candidates, .centre = centre};
    while (self.end < candidates->count && candidates->items[self.end].logit > centre)
        self.begin = ++self.end;
    double sum = 0;
    for (size_t count = 0; !(sum >= goal && count >= candidates->min_keep);) {
        self.last = next(&self);
        if (self.last == candidates->count)
            break;
        if (self.last < self.begin)
            self.begin--;
        else
            self.end++;
        if (candidates->items[self.last].kept >= least_kept) {
            sum += dc_weight(candidates, self.last);
            count++;
        }
    }
    return self;
}

static bool is_on(const dc_params *params) {
    return params->typical_p > 0 && params->typical_p < 1;
}

static void apply(dc_candidates *candidates, const dc_params *params) {
    const dc_mass mass = dc_mass_of(candidates);
    const dc_entropy entropy = dc_entropy_of(candidates);
    const double centre = entropy.least_typical / 2 + entropy.greatest_typical / 2;
    /* Tokens whose distances lie closer together than this may come in either order. */
    const double doubt =
        entropy.greatest_typical - entropy.least_typical + dc_tie_width(candidates->scale, (float)centre);
    const walk shortest = walk_until(candidates, centre, DC_POSSIBLY_KEPT,
                                     (params->typical_p - mass.tolerance) * mass.sure_total);
    const walk longest =
        walk_until(candidates, centre, DC_SURELY_KEPT, (params->typical_p + mass.tolerance) * mass.total);
    for (size_t i = 0; i < candidates->count; i++) {
        const size_t rival = i == shortest.last ? next(&shortest) : shortest.last;
        const double own = distance(&shortest, i);
        dc_keep(&candidates->items[i], own + doubt < distance(&shortest, rival),
                own - doubt <= distance(&longest, longest.last));
    }
}

const dc_stage_rule dc_typical_p_stage = {.is_on = is_on,
                                          .apply = apply,
                                          .has_floor = true,
                                          .makes_holes = true,
                                          .interleaves = true,
                                          .ahead_of = DC_TOP_P};
