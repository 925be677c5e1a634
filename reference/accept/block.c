#include "reference/accept/block.h"

#include <math.h>

/* An engine's weight below this may have underflowed. */
#define TINY_WEIGHT 1e-30

dc_bounded dc_block_weight(dc_bounded before, dc_bounded p, double q) {
    /* The drafter cannot have drawn such a token, and the rule does not say what becomes of it. */
    if (!(q > 0))
        return (dc_bounded){0, 0, before.greatest * p.greatest > 0};
    const double least = before.least * p.least;
    return (dc_bounded){least < TINY_WEIGHT ? 0 : fmin(least / q, 1), fmin(before.value * p.value / q, 1),
                        fmin(before.greatest * p.greatest / q, 1)};
}

static double excess(double p, double q) {
    return p > q ? p - q : 0;
}

void dc_block_add_residual(dc_bounded *sum, dc_bounded weight, dc_bounded p, double q) {
    sum->least += excess(weight.least * p.least, q);
    sum->value += excess(weight.value * p.value, q);
    sum->greatest += excess(weight.greatest * p.greatest, q);
}

/* It rises with both. */
static double threshold_at(double weight, double residual) {
    return weight == 1 ? 1 : residual / (residual + (1 - weight));
}

dc_bounded dc_block_threshold(dc_bounded weight, dc_bounded residual) {
    return (dc_bounded){threshold_at(weight.least, residual.least),
                        threshold_at(weight.value, residual.value),
                        threshold_at(weight.greatest, residual.greatest)};
}

/* Engines write both < and <=, so a uniform that equals the threshold may go either way. */
bool dc_block_must_pass(dc_bounded threshold, dc_uniform u) {
    return u.drawn ? u.value < threshold.least : threshold.least == 1;
}

bool dc_block_may_pass(dc_bounded threshold, dc_uniform u) {
    return u.drawn ? u.value <= threshold.greatest : threshold.greatest > 0;
}
