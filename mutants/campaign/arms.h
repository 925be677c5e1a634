/* Reading arms (single test cases) from what a test program printed or wrote. Pure: bytes in, list out. */
#ifndef DC_MUTANTS_CAMPAIGN_ARMS_H
#define DC_MUTANTS_CAMPAIGN_ARMS_H

#include <stdbool.h>
#include <stddef.h>

#include "support/map.h"

/* Ordered: of two results under one name, the later in this list stands. */
typedef enum dc_arm_status {
    DC_ARM_ABSENT,
    DC_ARM_SKIPPED,
    DC_ARM_PASSED,
    DC_ARM_UNFINISHED, /* it was announced, and then the output ended */
    DC_ARM_TIMED_OUT,
    DC_ARM_CRASHED,
    DC_ARM_FAILED
} dc_arm_status;

typedef enum dc_framework {
    DC_FRAMEWORK_OTHER,
    DC_FRAMEWORK_CRITERION,
    DC_FRAMEWORK_GOOGLETEST
} dc_framework;

/* Zeroed is empty. Arms keep the order in which they first came. */
typedef struct dc_arms {
    dc_map names;
    dc_arm_status *status; /* [names.count] */
    size_t capacity;
    dc_framework framework;
    size_t planned, reported;  /* the results that TAP plans announce, and the lines that give one */
    const char *repeated;      /* the first name under which two results ran, or NULL */
    bool from_runner;          /* pytest, cargo or ctest named some, and need not name them in order */
    bool counted, counted_any; /* a summary says how many tests passed; and that is not 0 */
    bool by_exit_code;         /* the tests name no arm, so the one here stands for their exit code */
} dc_arms;

/* Adds the arms in `bytes`, which may hold anything: JUnit XML, TAP, the console output of GoogleTest,
 * Criterion, pytest, `cargo test` or ctest, or `ok NAME` and `FAIL NAME` lines. False only without memory. */
bool dc_arms_parse(dc_arms *arms, const char *bytes, size_t size);
/* The JUnit part of that, on NUL-terminated text. `*cases` counts its test cases. */
bool dc_arms_parse_junit(dc_arms *arms, const char *text, size_t *cases);
/* Ignores an empty name. */
bool dc_arms_add(dc_arms *arms, const char *name, dc_arm_status status);
/* The index of the arm that a reported name stands for, or names.count. A failing arm often prints more than
 * its name, so "sum: got 3" stands for "sum" unless a longer name fits. */
size_t dc_arms_find(const dc_arms *arms, const char *reported);
void dc_arms_free(dc_arms *arms);

static inline const char *dc_arm_name(const dc_arms *arms, size_t index) {
    return arms->names.entries[index].key;
}

static inline bool dc_arms_fall_short(const dc_arms *arms) {
    return arms->reported < arms->planned;
}

/* Whether an arm with this result noticed a mutant. */
static inline bool dc_arm_kills(dc_arm_status status) {
    return status > DC_ARM_PASSED;
}

#endif
