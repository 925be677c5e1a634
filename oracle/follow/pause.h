#ifndef DC_ORACLE_FOLLOW_PAUSE_H
#define DC_ORACLE_FOLLOW_PAUSE_H

#include <string.h>

#include "decodecheck/trace.h"

typedef enum dc_resumed { DC_NOT_RESUMED, DC_RESUMED, DC_RESUMED_RECOMPUTE, DC_RESUMED_SWAP } dc_resumed;

/* Takes a request's preempt or resume, and gives how it resumed: DC_NOT_RESUMED after a preempt. The mode may
 * be named at either end of the pause; `*paused`, zeroed at first, keeps it in between. */
static inline dc_resumed dc_follow_pause(dc_resumed *paused, const dc_event *event) {
    const char *mode = event->pause.mode;
    if (mode)
        *paused = strcmp(mode, "recompute") == 0 ? DC_RESUMED_RECOMPUTE
                  : strcmp(mode, "swap") == 0    ? DC_RESUMED_SWAP
                                                 : DC_RESUMED;
    if (event->type != DC_EVENT_RESUME)
        return DC_NOT_RESUMED;
    const dc_resumed resumed = *paused == DC_NOT_RESUMED ? DC_RESUMED : *paused;
    *paused = DC_NOT_RESUMED;
    return resumed;
}

#endif
