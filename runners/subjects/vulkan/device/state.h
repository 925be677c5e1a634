/* What the files behind gpu.h share. */
#ifndef DC_RUNNERS_SUBJECTS_VULKAN_DEVICE_STATE_H
#define DC_RUNNERS_SUBJECTS_VULKAN_DEVICE_STATE_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "runners/subjects/vulkan/gpu.h"

typedef struct dc_device_buffer {
    VkBuffer buffer;
    VkDeviceMemory memory;
    void *mapped;
    size_t bytes, capacity;
} dc_device_buffer;

struct dc_gpu {
    struct {
#define DC_VK(name) PFN_vk##name name;
#include "runners/subjects/vulkan/device/functions.def"
#undef DC_VK
    } vk;
    const char *fault;
    char name[800];

    VkInstance instance;
    VkDebugUtilsMessengerEXT messenger;
    bool starting; /* the layer's warnings about its own settings do not count */
    size_t message_count;
    char first_message[960];

    VkPhysicalDevice physical;
    uint32_t queue_family;
    VkDevice device;
    VkQueue queue;

    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkDescriptorPool descriptor_pool;
    VkDescriptorSet set;
    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkPipeline pipelines[DC_SHADER_COUNT]; /* each made when it first runs */
    dc_device_buffer buffers[DC_BUFFER_COUNT];
};

static inline bool dc_vk_succeeded(VkResult result, const char *function, dc_error *error) {
    return result == VK_SUCCESS || dc_fail(error, "vk%s failed with VkResult %d", function, (int)result);
}
/* Calls a function that returns a VkResult; `gpu` and `error` must be in scope. */
#define DC_VK_CALL(name, ...) dc_vk_succeeded(gpu->vk.name(__VA_ARGS__), #name, error)

/* Each stop undoes as much as its start did, also after a failure. */
bool dc_instance_start(dc_gpu *gpu, bool validation, dc_error *error);
void dc_instance_stop(dc_gpu *gpu);
/* False if there has been a validation message. */
bool dc_instance_is_quiet(const dc_gpu *gpu, dc_error *error);

bool dc_dispatcher_start(dc_gpu *gpu, dc_error *error);
void dc_dispatcher_stop(dc_gpu *gpu);
void dc_buffers_stop(dc_gpu *gpu);

typedef struct dc_spirv {
    const uint32_t *words;
    size_t bytes;
} dc_spirv;

/* The shader with `fault` planted in it if that is one of its own, else the honest one. */
dc_spirv dc_spirv_of(dc_shader shader, const char *fault);

#endif
