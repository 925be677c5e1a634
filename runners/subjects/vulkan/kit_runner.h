#ifndef DC_RUNNERS_SUBJECTS_VULKAN_KIT_RUNNER_H
#define DC_RUNNERS_SUBJECTS_VULKAN_KIT_RUNNER_H

#include "fixtures/kit/kit.h"
#include "runners/subjects/vulkan/gpu.h"

/* Reads one case's inputs from the kit's folder, runs the shaders on them and adds the output. */
bool dc_gpu_run_case(dc_gpu *gpu, const dc_kit *kit, const char *folder, const dc_kit_shape *shape,
                     dc_error *error);

#endif
