#include "runners/tools/doctor/exam.h"

#include <stdarg.h>
#include <stdio.h>

enum { PROGRAM_TIMEOUT = 300 };

void dc_exam_note(dc_exam *exam, const char *subject, dc_health health, const char *remedy,
                  const char *format, ...) {
    char detail[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(detail, sizeof detail, format, args);
    va_end(args);
    dc_examination *result = exam->result;
    const dc_observation observation = {.part = exam->part,
                                        .subject = subject,
                                        .health = health == DC_BROKEN && !exam->wanted ? DC_ABSENT : health,
                                        .detail = dc_arena_text(&result->arena, detail),
                                        .remedy = remedy ? dc_arena_text(&result->arena, remedy) : NULL};
    if (!observation.detail || (remedy && !observation.remedy) ||
        !DC_RESERVE(result->observations, result->capacity, result->count + 1)) {
        exam->no_memory = true;
        return;
    }
    result->observations[result->count++] = observation;
    result->broken += observation.health == DC_BROKEN;
}

bool dc_exam_run(dc_exam *exam, const char *subject, const char *remedy, const char *const *argv,
                 dc_process_result *run) {
    const dc_process_spec spec = {.argv = argv,
                                  .env = (const char *const[]){"LC_MESSAGES=C", NULL},
                                  .merge_output = true,
                                  .timeout = PROGRAM_TIMEOUT,
                                  .cancel = exam->plan->cancel};
    dc_error error;
    const bool started = dc_process_run(&spec, run, &error);
    if (!started)
        dc_exam_note(exam, subject, DC_BROKEN, remedy, "%s", error.message);
    return started;
}
