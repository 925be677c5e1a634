/* The part of the `pick` check that holds at any temperature. Each function reports, and is false if it did.
 */
#ifndef DC_ORACLE_CHECKS_TOKEN_H
#define DC_ORACLE_CHECKS_TOKEN_H

#include "oracle/checks/check.h"

/* The row's token is in the vocabulary, and not banned. */
bool dc_check_token_allowed(const dc_view *view, const dc_row *row);
/* Its logit is neither NaN nor -inf. */
bool dc_check_token_selectable(const dc_view *view, const dc_row *row, float logit);
/* Adds a line if a uniform of exactly 0 selected the row's token, which has p = 0. */
void dc_say_zero_uniform(const dc_view *view, const dc_row *row, dc_finding *finding);

#endif
