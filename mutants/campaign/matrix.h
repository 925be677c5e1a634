/* The kill matrix: what every arm did on every mutant, and the verdict that follows. */
#ifndef DC_MUTANTS_CAMPAIGN_MATRIX_H
#define DC_MUTANTS_CAMPAIGN_MATRIX_H

#include "mutants/campaign/config.h"
#include "mutants/seam/seam_check.h"

typedef enum dc_mutant_outcome {
    DC_MUTANT_KILLED,    /* an arm failed */
    DC_MUTANT_CRASHED,   /* none failed, but one crashed, or the run ended badly or early */
    DC_MUTANT_TIMED_OUT, /* none failed, but one or the run took too long */
    DC_MUTANT_UNBUILDABLE,
    DC_MUTANT_SAME_BINARY,
    DC_MUTANT_SURVIVED,
    DC_MUTANT_NO_COVERAGE, /* the tests pass with a trap in its place too */
    DC_MUTANT_OUTCOME_COUNT
} dc_mutant_outcome;

/* "killed", "same-binary" and so on. */
const char *dc_mutant_outcome_name(dc_mutant_outcome outcome);

static inline bool dc_mutant_outcome_is_caught(dc_mutant_outcome outcome) {
    return outcome <= DC_MUTANT_TIMED_OUT;
}

/* Such a mutant fails the run, unless it is declared equivalent or a known survivor. */
static inline bool dc_mutant_outcome_is_missed(dc_mutant_outcome outcome) {
    return outcome >= DC_MUTANT_SURVIVED;
}

typedef struct dc_mutant_result {
    dc_mutant_outcome outcome;
    uint8_t *cells;   /* a dc_arm_status for each arm */
    char detail[200]; /* what the cells do not tell, such as the compiler's error */
    double seconds;
    dc_witness *witness; /* malloc'd, or NULL: a round on which this survivor differs from the original */
    bool died;           /* with no arm to blame, the run ended by a signal, a bad status or its time limit */
    bool told_apart;     /* there is a witness, or there was in the run that saved this result */
    bool done;
} dc_mutant_result;

typedef struct dc_arm_score {
    size_t kills, unique, claims;
} dc_arm_score;

typedef struct dc_matrix {
    const dc_mutants *set;
    const dc_config *config;
    dc_arms arms;              /* those that pass on the original */
    size_t skipped_arms;       /* those that it skips */
    dc_mutant_result *results; /* for each mutant of the set; only those of the selected ones are filled */
    size_t jobs;
    bool shared_products;  /* the build writes outside the copy, so there was one job */
    size_t shim_rounds;    /* 0 without a shim */
    bool shim_breaks_rule; /* the original does */
    double setup_seconds, mutant_seconds;
    char *log;         /* after a failed set-up: the end of the command's output, or NULL */
    size_t resumed;    /* results that an earlier run saved */
    size_t untried;    /* mutants that were selected and got no result; they are no longer selected */
    bool started_anew; /* the saved results did not hold any more */

    /* Set by dc_matrix_judge. */
    dc_arm_score *scores; /* for each arm */
    bool *is_known;       /* for each mutant: an unexplained survivor that is stored, or about to be */
    size_t counts[DC_MUTANT_OUTCOME_COUNT];
    size_t tried, equivalent, known, unexplained, uncovered, false_equivalents, broken_claims, idle_arms;
    bool partial;        /* a subset ran */
    bool arms_must_kill; /* not if a subset ran, or with a file of known survivors */
    bool passed;
    dc_arena arena;
} dc_matrix;

/* Both are false without memory. Results are allocated once the arms are known. */
bool dc_matrix_allocate(dc_matrix *matrix);
bool dc_matrix_judge(dc_matrix *matrix);
bool dc_claim_holds(const dc_matrix *matrix, const dc_claim *claim);
/* Declared equivalent, but caught by the tests or told apart by the shim. */
bool dc_is_false_equivalent(const dc_matrix *matrix, size_t mutant);
/* The arm that alone kills this mutant, or the count of arms. */
size_t dc_sole_killer(const dc_matrix *matrix, size_t mutant);
void dc_matrix_free(dc_matrix *matrix);

#endif
