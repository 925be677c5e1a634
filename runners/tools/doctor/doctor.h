/* Checks, before a long run, that what it needs is in place. */
#ifndef DC_RUNNERS_TOOLS_DOCTOR_DOCTOR_H
#define DC_RUNNERS_TOOLS_DOCTOR_DOCTOR_H

#include <signal.h>

#include "support/arena.h"

typedef enum dc_part {
    DC_PART_CHECK,
    DC_PART_RUN,
    DC_PART_MUTATE,
    DC_PART_VULKAN,
    DC_PART_VALIDATION,
    DC_PART_LLAMACPP,
    DC_PART_PYTHON,
    DC_PART_TRANSFORMERS,
    DC_PART_MLX_LM,
    DC_PART_COUNT
} dc_part;

typedef struct dc_doctor_plan {
    bool wanted[DC_PART_COUNT];  /* only these parts can fail */
    bool survey;                 /* look at the other parts too */
    const char *model, *drafter; /* a folder or a GGUF file; or NULL */
    const char *python, *server; /* programs */
    const char *folder;          /* where traces will go */
    double gigabytes;            /* that must be free there */
    const volatile sig_atomic_t *cancel;
    void (*on_part)(const char *name); /* may be NULL */
} dc_doctor_plan;

/* DC_ABSENT is a failure in a part that is not wanted. */
typedef enum dc_health { DC_HEALTHY, DC_DOUBTFUL, DC_ABSENT, DC_BROKEN } dc_health;

typedef struct dc_observation {
    const char *part, *subject;
    dc_health health;
    const char *detail;
    const char *remedy; /* NULL if healthy */
} dc_observation;

typedef struct dc_examination {
    dc_arena arena;
    dc_observation *observations;
    size_t count, capacity;
    size_t broken;
} dc_examination;

bool dc_part_named(const char *name, dc_part *part, dc_error *error);
/* False only without memory. Free the examination in either case. */
bool dc_doctor_examine(const dc_doctor_plan *plan, dc_examination *examination);
void dc_examination_free(dc_examination *examination);

#endif
