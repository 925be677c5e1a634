/* Stands behind gpu.h in a build without Vulkan. No device opens, so nothing else is ever called. */
#include "runners/subjects/vulkan/gpu.h"

static bool fail_absent(dc_error *error) {
    return dc_fail(error,
                   "this decodecheck was built without Vulkan: install libvulkan-dev and glslang-tools "
                   "(`make deps-shaders`), then build it again");
}

dc_gpu *dc_gpu_open(const dc_gpu_options *options, dc_error *error) {
    (void)options;
    fail_absent(error);
    return NULL;
}

const char *dc_gpu_name(const dc_gpu *gpu) {
    (void)gpu;
    return "no device";
}

void *dc_gpu_load(dc_gpu *gpu, dc_gpu_buffer buffer, const void *data, size_t bytes, dc_error *error) {
    (void)gpu, (void)buffer, (void)data, (void)bytes;
    fail_absent(error);
    return NULL;
}

bool dc_gpu_run(dc_gpu *gpu, const dc_dispatch *dispatch, dc_error *error) {
    (void)gpu, (void)dispatch;
    return fail_absent(error);
}

size_t dc_gpu_message_count(const dc_gpu *gpu) {
    (void)gpu;
    return 0;
}

bool dc_gpu_close(dc_gpu *gpu, dc_error *error) {
    (void)gpu;
    return fail_absent(error);
}
