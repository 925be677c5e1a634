/* The penalty reference: what one logit should become, and how far from that a correct kernel may land.
 * docs/rules.md gives the same rules in words. */
#ifndef DC_REFERENCE_STAGES_PENALTY_H
#define DC_REFERENCE_STAGES_PENALTY_H

#include "decodecheck/dialect.h"
#include "reference/half.h"

/* What all logits of a row are held to. */
typedef struct dc_rule {
    const dc_dialect *dialect;
    double repetition, frequency, presence; /* as the client gave them */
    dc_dtype dtype;                         /* of the penalized row */
} dc_rule;

/* What the history and the settings say of one token. */
typedef struct dc_token {
    uint32_t seen;  /* occurrences that repetition reads */
    uint32_t count; /* occurrences that frequency reads */
    bool present;   /* presence reads one; the same as count > 0 unless their windows differ */
    bool biased;
    double bias;
    float dry; /* what DRY subtracts after the penalties (repeats.h), or 0 */
} dc_token;

/* One of the ways in which a dialect may compute. */
typedef struct dc_form {
    dc_division division;
    dc_grouping grouping;
    bool flush; /* denormals become zero */
} dc_form;

#define DC_MAX_FORMS (2 * DC_DIVISION_COUNT * DC_GROUPING_COUNT)

typedef struct dc_expected {
    float value;  /* before it is stored in the row's type */
    double bound; /* the largest |difference| allowed; 0 asks for the same bits */
    double ulp;   /* the unit in which distances are reported */
} dc_expected;

typedef struct dc_match {
    bool ok;
    dc_expected nearest; /* of the form that fits best */
    double ulps;         /* the distance from it; infinite if only one side is finite */
} dc_match;

/* Fills `forms` and returns how many. The first is the one that messages quote. */
size_t dc_forms(const dc_dialect *dialect, dc_form forms[DC_MAX_FORMS]);
/* Whether frequency or presence acts on the token. */
bool dc_is_counted(const dc_rule *rule, const dc_token *token);
/* The gap above |value| in `dtype`; at the top of the range, the gap below. */
double dc_ulp(dc_dtype dtype, float value);
/* NaN and -inf can never be picked. */
bool dc_is_selectable(float logit);

dc_expected dc_penalize(const dc_rule *rule, dc_form form, const dc_token *token, float raw);
/* The least and the greatest value of the row's type that the bound admits. */
void dc_admitted(const dc_rule *rule, dc_expected expected, float *least, float *greatest);
/* Holds `got` against every form of the dialect. */
dc_match dc_match_logit(const dc_rule *rule, const dc_token *token, float raw, float got);

#endif
