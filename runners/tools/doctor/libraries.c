/* Optional libraries, each opened by the same code as in the command that uses it. */
#include "mutants/languages/libclang.h"
#include "runners/subjects/engine/blas.h"
#include "runners/subjects/vulkan/gpu.h"
#include "runners/tools/doctor/exam.h"

void dc_exam_openblas(dc_exam *exam) {
    dc_blas blas;
    dc_error error;
    if (dc_blas_load(&blas, &error))
        dc_exam_ok(exam, "OpenBLAS", "loads");
    else
        dc_exam_note(exam, "OpenBLAS", DC_BROKEN, "install libopenblas-dev (Homebrew: openblas)", "%s",
                     error.message);
}

void dc_exam_libclang(dc_exam *exam) {
#ifdef DC_HAVE_LIBCLANG
    dc_libclang clang;
    dc_error error;
    if (!dc_libclang_load(&clang, &error))
        dc_exam_note(exam, "libclang", DC_BROKEN,
                     "install libclang-19-dev (Homebrew: llvm), or set DECODECHECK_LIBCLANG to the library",
                     "%s", error.message);
    else if (!clang.resources[0])
        dc_exam_note(exam, "libclang", DC_DOUBTFUL,
                     "install libclang-common-N-dev for this version N of libclang",
                     "loads, but its own headers, such as stddef.h, were not found");
    else
        dc_exam_ok(exam, "libclang", "loads, with headers in %s", clang.resources);
#else
    dc_exam_note(exam, "libclang", DC_BROKEN,
                 "install libclang-19-dev (Homebrew: llvm), then build decodecheck again",
                 "this decodecheck was built without it");
#endif
}

static void open_device(dc_exam *exam, const char *subject, bool validation, const char *remedy) {
    dc_error error, name;
    dc_gpu *gpu = dc_gpu_open(&(dc_gpu_options){.validation = validation}, &error);
    if (gpu)
        dc_error_set(&name, "%s", dc_gpu_name(gpu));
    if (gpu && dc_gpu_close(gpu, &error))
        dc_exam_ok(exam, subject, "%s%s", validation ? "GPU-assisted validation is active on " : "",
                   name.message);
    else
        dc_exam_note(exam, subject, DC_BROKEN, remedy, "%s", error.message);
}

#ifdef DC_HAVE_VULKAN
#define BUILD_FIRST ""
#else
#define BUILD_FIRST "install libvulkan-dev and glslang-tools, build decodecheck again, then "
#endif

void dc_exam_vulkan(dc_exam *exam) {
    open_device(exam, "device", false,
                BUILD_FIRST "install libvulkan1 and a driver; mesa-vulkan-drivers has one that needs no GPU");
}

void dc_exam_validation(dc_exam *exam) {
    open_device(exam, "layer", true,
                BUILD_FIRST
                "install vulkan-validationlayers, and unset any VK_ variable that hides or disables it");
}
