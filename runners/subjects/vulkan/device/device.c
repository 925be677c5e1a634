/* Choosing a device, opening it, and proving that validation is active on it. */
#include <stdio.h>
#include <stdlib.h>

#include "runners/subjects/vulkan/device/state.h"

enum { MAX_DEVICES = 32, MAX_QUEUE_FAMILIES = 32 };

static bool find_compute_queue(const dc_gpu *gpu, VkPhysicalDevice physical, uint32_t *family) {
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    gpu->vk.GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (*family = 0; *family < count; ++*family)
        if (families[*family].queueFlags & VK_QUEUE_COMPUTE_BIT)
            return true;
    return false;
}

/* Takes the device if it can run the shaders and ranks above `best`. Returns the better rank. */
static int consider(dc_gpu *gpu, VkPhysicalDevice physical, int best) {
    VkPhysicalDeviceVulkan12Properties more = {.sType =
                                                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &more};
    gpu->vk.GetPhysicalDeviceProperties(physical, &all.properties);
    if (all.properties.apiVersion < VK_API_VERSION_1_2)
        return best;
    gpu->vk.GetPhysicalDeviceProperties2(physical, &all);
    const VkPhysicalDeviceType type = all.properties.deviceType;
    const int rank = type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU     ? 3
                     : type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? 2
                                                                      : 1;
    uint32_t family;
    if (rank <= best || !more.shaderSignedZeroInfNanPreserveFloat32 ||
        all.properties.limits.maxComputeWorkGroupInvocations < DC_GPU_TILE ||
        !find_compute_queue(gpu, physical, &family))
        return best;
    gpu->physical = physical;
    gpu->queue_family = family;
    snprintf(gpu->name, sizeof gpu->name, "%s, driver %s", all.properties.deviceName, more.driverInfo);
    return rank;
}

static bool choose_device(dc_gpu *gpu, dc_error *error) {
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    if (gpu->vk.EnumeratePhysicalDevices(gpu->instance, &count, devices) < 0)
        count = 0;
    int best = 0;
    for (uint32_t i = 0; i < count; i++)
        best = consider(gpu, devices[i], best);
    return best > 0 ||
           dc_fail(error, "no device has Vulkan 1.2 and preserves infinities, NaN and signed zeros "
                          "(mesa-vulkan-drivers has one that needs no GPU)");
}

/* robustBufferAccess stays off: with it a stray write is legal, and the layer does not report one. */
static bool create_device(dc_gpu *gpu, dc_error *error) {
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = gpu->queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue};
    if (!DC_VK_CALL(CreateDevice, gpu->physical, &info, NULL, &gpu->device))
        return false;
    gpu->vk.GetDeviceQueue(gpu->device, gpu->queue_family, 0, &gpu->queue);
    return true;
}

/* A layer can load and still see nothing: its settings, or a missing device feature, turn the checks off. */
static bool prove_validation(dc_gpu *gpu, dc_error *error) {
    enum { WORDS = 4 };
    if (!dc_gpu_load(gpu, DC_BUFFER_CANARY, NULL, WORDS * sizeof(uint32_t), error))
        return false;
    dc_dispatch canary = {DC_SHADER_CANARY, {DC_BUFFER_CANARY}, {WORDS - 1}, 1, 1};
    if (!dc_gpu_run(gpu, &canary, error))
        return false;
    gpu->starting = false;
    canary.constants[0] = WORDS;
    if (dc_gpu_run(gpu, &canary, error))
        return dc_fail(error, "validation was asked for but is not active: the layer did not report a write "
                              "past a buffer, made to test it");
    const bool reported = gpu->message_count > 0;
    gpu->message_count = 0;
    return reported;
}

dc_gpu *dc_gpu_open(const dc_gpu_options *options, dc_error *error) {
    dc_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) {
        (void)dc_fail_memory(error);
        return NULL;
    }
    gpu->fault = options->fault;
    gpu->starting = true;
    if (dc_instance_start(gpu, options->validation, error) && choose_device(gpu, error) &&
        create_device(gpu, error) && dc_dispatcher_start(gpu, error) &&
        (!options->validation || prove_validation(gpu, error))) {
        gpu->starting = false;
        return gpu;
    }
    dc_gpu_close(gpu, NULL);
    return NULL;
}

const char *dc_gpu_name(const dc_gpu *gpu) {
    return gpu->name;
}

size_t dc_gpu_message_count(const dc_gpu *gpu) {
    return gpu->message_count;
}

bool dc_gpu_close(dc_gpu *gpu, dc_error *error) {
    if (gpu->device) {
        dc_dispatcher_stop(gpu);
        dc_buffers_stop(gpu);
        gpu->vk.DestroyDevice(gpu->device, NULL);
    }
    dc_instance_stop(gpu);
    const bool quiet = dc_instance_is_quiet(gpu, error);
    free(gpu);
    return quiet;
}
