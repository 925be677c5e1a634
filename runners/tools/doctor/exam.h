/* What the doctor's checks share. */
#ifndef DC_RUNNERS_TOOLS_DOCTOR_EXAM_H
#define DC_RUNNERS_TOOLS_DOCTOR_EXAM_H

#include "runners/tools/doctor/doctor.h"
#include "support/process.h"

typedef struct dc_exam {
    const dc_doctor_plan *plan;
    dc_examination *result;
    const char *part; /* now being examined */
    bool wanted;
    size_t vocab; /* the model's, or 0 */
    bool no_memory;
} dc_exam;

DC_PRINTF(5, 6)
void dc_exam_note(dc_exam *exam, const char *subject, dc_health health, const char *remedy,
                  const char *format, ...);
#define dc_exam_ok(exam, subject, ...) dc_exam_note(exam, subject, DC_HEALTHY, NULL, __VA_ARGS__)
/* Runs a program with both streams in `out`. Notes a failure to start it. */
bool dc_exam_run(dc_exam *exam, const char *subject, const char *remedy, const char *const *argv,
                 dc_process_result *run);

void dc_exam_openblas(dc_exam *exam);
void dc_exam_libclang(dc_exam *exam);
void dc_exam_vulkan(dc_exam *exam);
void dc_exam_validation(dc_exam *exam);
void dc_exam_llamacpp(dc_exam *exam);
void dc_exam_python(dc_exam *exam);
void dc_exam_transformers(dc_exam *exam);
void dc_exam_mlx_lm(dc_exam *exam);
void dc_exam_models(dc_exam *exam);
void dc_exam_disk(dc_exam *exam);

#endif
