/* Wrong ways to compute one logit, each made of calls to the reference and held to its bounds. */
#ifndef DC_ORACLE_DIAGNOSE_FORMULAS_H
#define DC_ORACLE_DIAGNOSE_FORMULAS_H

#include "reference/stages/penalty.h"

/* Whether the formula takes `raw` to `got`. */
typedef bool dc_formula(const dc_rule *rule, const dc_token *token, float raw, float got);

dc_formula dc_formula_right;
dc_formula dc_formula_applied_twice;
dc_formula dc_formula_per_occurrence;
dc_formula dc_formula_negative_divided;
dc_formula dc_formula_swapped;

/* What the formula makes of `raw`, to within a few roundings: enough to tell which token it would pick. */
dc_expected dc_formula_estimate(dc_formula *formula, const dc_rule *rule, const dc_token *token, float raw);

/* The `division_ulps` that Triton's approximate division needs. Messages quote it. */
#define DC_GPU_DIVISION_ULPS 2

/* No larger count is tried. */
#define DC_LARGEST_COUNT (1u << 21)

/* The counts from 1 up, `*least` to `*most`, with which the token would give `got`. False if none does. */
bool dc_fitting_counts(const dc_rule *rule, dc_token token, float raw, float got, uint32_t *least,
                       uint32_t *most);

#endif
