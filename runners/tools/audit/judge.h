/* The four judges of an experiment. Each adds signs and evidence to the reading. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_JUDGE_H
#define DC_RUNNERS_TOOLS_AUDIT_JUDGE_H

#include "runners/tools/audit/audit.h"

/* replies.c: what each reply shows by itself. */
void dc_judge_replies(dc_audit *audit, dc_reading *reading);
/* rows.c: the oracle, on top logprobs. It also finds the server's habits. */
void dc_judge_rows(dc_audit *audit, dc_reading *reading);
/* twins.c: requests that must agree, or must differ. */
void dc_judge_twins(dc_audit *audit, dc_reading *reading);
/* probes.c: picks that rows cannot judge are asked for again. It sends requests. */
void dc_judge_by_probes(dc_audit *audit, dc_reading *reading);

typedef enum dc_probe_end { DC_PROBE_VOID, DC_PROBE_AGREES, DC_PROBE_DISAGREES } dc_probe_end;

/* Asks for one pick of `ask` again, alone. *probe is the request that did so, unless the result is void. */
dc_probe_end dc_probe(dc_audit *audit, const dc_ask *ask, size_t position, const dc_ask **probe);

/* rows.c: habits that fit may not be the only ones. Whether the rows settle if the prompt counts; and the
 * shortest window that they leave possible. */
bool dc_rows_show_what_counts(dc_audit *audit);
int dc_shortest_window(dc_audit *audit);

#endif
