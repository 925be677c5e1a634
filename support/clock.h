#ifndef DC_SUPPORT_CLOCK_H
#define DC_SUPPORT_CLOCK_H

#include <time.h>

static inline double dc_seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Seconds on a clock that never steps back. */
static inline double dc_now(void) {
    return dc_seconds_on(CLOCK_MONOTONIC);
}

/* The processor time of the calling thread. */
static inline double dc_thread_seconds(void) {
    return dc_seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

#endif
