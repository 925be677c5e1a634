/* What the oracle's own tools may see of a checker, beyond decodecheck/check.h. */
#ifndef DC_ORACLE_CHECKER_H
#define DC_ORACLE_CHECKER_H

#include "oracle/checks/check.h"
#include "oracle/findings.h"

/* The result so far. It outlives the checker as what dc_checker_end gives. */
dc_findings *dc_checker_findings(const dc_checker *checker);
/* The law of the last sampled row that selected a token, or NULL. */
const dc_law *dc_checker_last_law(const dc_checker *checker);
/* Has `watcher` called on each row, after the checks. It fails only without memory. */
typedef bool dc_row_watcher(void *user, const dc_view *view, dc_row *row);
void dc_checker_watch_rows(dc_checker *checker, dc_row_watcher *watcher, void *user);

/* ---- For a run without end. Memory then depends only on the requests that are open. ---- */

/* From now on, the id of a finished request may be used again. */
void dc_checker_forget_finished(dc_checker *checker);
/* Lets go of an open request, which counts as unfinished. */
void dc_checker_abandon(dc_checker *checker, const char *request);
/* Counts steps that were dropped whole, so that no event tells of them. */
void dc_checker_count_dropped(dc_checker *checker, uint64_t steps);
/* Says that the rows are mapped, and has the crew, if any, share the pass over each. */
void dc_checker_take_mapped_rows(dc_checker *checker, dc_crew *crew);

#endif
