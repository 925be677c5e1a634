/* The result of `check` as one page that needs no other file, no network and no script. */
#ifndef DC_REPORTS_HTML_H
#define DC_REPORTS_HTML_H

#include "oracle/stats/timeline.h"
#include "reports/page.h"

/* `timelines[i]` listened to the check that gave `results[i]`, and has ended. False without memory. */
bool dc_report_html(FILE *out, dc_result *const *results, const dc_timeline *timelines, size_t count);

/* Its parts. */
extern const char dc_html_style[];
/* All that stands ahead of the body's content. Neither text is escaped. */
void dc_html_start(FILE *out, const char *title, const char *more_style);
void dc_html_strips(dc_page *page, const dc_timeline *timeline);
enum { DC_MOST_NODES_DRAWN = 256 }; /* in one tree */
/* `room` is how many tokens the request delivered from this round's first one on. */
void dc_html_tree(FILE *out, const dc_strip_tree *tree, dc_shape shape, size_t room, dc_marks marks);

#endif
