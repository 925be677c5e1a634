/* The result of `stats`. */
#ifndef DC_REPORTS_STATS_H
#define DC_REPORTS_STATS_H

#include <cjson/cJSON.h>

#include "oracle/stats/baseline.h"
#include "oracle/stats/stats.h"
#include "reports/page.h"

void dc_report_stats(dc_page *page, const dc_stats *stats, const dc_baselines *baselines);
/* For dc_json_print. */
cJSON *dc_report_stats_json(const dc_stats *stats, const dc_baselines *baselines);

/* Parts that `compare` and `ab` show too. */

/* Adds the counts and the two rates to `object`. */
void dc_report_tally_json(cJSON *object, const dc_tally *tally);
/* Adds an object of the mean of each timing. */
void dc_report_timings_json(cJSON *parent, const char *key, const dc_timings *timings);
/* Adds a number, or null for NaN. */
void dc_report_figure_json(cJSON *parent, const char *key, double value);

/* Each figure's key and meaning. Ends with a zeroed entry. */
extern const dc_label dc_stats_definitions[];

#endif
