/* Storage buffers, in memory that the host maps. */
#include <string.h>

#include "runners/subjects/vulkan/device/state.h"

/* Memory behind each buffer that is ours, so that the canary and the planted stray write harm nothing. */
enum { SPARE_BYTES = 4096 };

static bool find_memory_type(const dc_gpu *gpu, uint32_t allowed, VkMemoryPropertyFlags wanted,
                             uint32_t *type) {
    VkPhysicalDeviceMemoryProperties memory;
    gpu->vk.GetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
    for (*type = 0; *type < memory.memoryTypeCount; ++*type)
        if ((allowed >> *type & 1) && (memory.memoryTypes[*type].propertyFlags & wanted) == wanted)
            return true;
    return false;
}

static bool reserve_memory(dc_gpu *gpu, dc_device_buffer *buffer, dc_error *error) {
    VkMemoryRequirements needs;
    gpu->vk.GetBufferMemoryRequirements(gpu->device, buffer->buffer, &needs);
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .allocationSize = needs.size + SPARE_BYTES};
    if (info.allocationSize <= buffer->capacity)
        return true;
    const VkMemoryPropertyFlags mapped =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags cached = mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    if (!find_memory_type(gpu, needs.memoryTypeBits, cached, &info.memoryTypeIndex) &&
        !find_memory_type(gpu, needs.memoryTypeBits, mapped, &info.memoryTypeIndex))
        return dc_fail(error, "the Vulkan device has no memory that the host can map");
    gpu->vk.FreeMemory(gpu->device, buffer->memory, NULL);
    buffer->memory = VK_NULL_HANDLE;
    buffer->capacity = 0;
    if (!DC_VK_CALL(AllocateMemory, gpu->device, &info, NULL, &buffer->memory) ||
        !DC_VK_CALL(MapMemory, gpu->device, buffer->memory, 0, VK_WHOLE_SIZE, 0, &buffer->mapped))
        return false;
    buffer->capacity = info.allocationSize;
    return true;
}

static bool resize(dc_gpu *gpu, dc_device_buffer *buffer, size_t bytes, dc_error *error) {
    gpu->vk.DestroyBuffer(gpu->device, buffer->buffer, NULL);
    buffer->buffer = VK_NULL_HANDLE;
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = bytes,
                                     .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    const bool ok = DC_VK_CALL(CreateBuffer, gpu->device, &info, NULL, &buffer->buffer) &&
                    reserve_memory(gpu, buffer, error) &&
                    DC_VK_CALL(BindBufferMemory, gpu->device, buffer->buffer, buffer->memory, 0);
    buffer->bytes = ok ? bytes : 0;
    return ok;
}

void *dc_gpu_load(dc_gpu *gpu, dc_gpu_buffer name, const void *data, size_t bytes, dc_error *error) {
    dc_device_buffer *buffer = &gpu->buffers[name];
    const size_t size = bytes ? bytes : sizeof(uint32_t); /* Vulkan has no empty buffer */
    if (size != buffer->bytes && !resize(gpu, buffer, size, error))
        return NULL;
    if (data)
        memcpy(buffer->mapped, data, bytes);
    return buffer->mapped;
}

void dc_buffers_stop(dc_gpu *gpu) {
    for (size_t i = 0; i < DC_BUFFER_COUNT; i++) {
        gpu->vk.DestroyBuffer(gpu->device, gpu->buffers[i].buffer, NULL);
        gpu->vk.FreeMemory(gpu->device, gpu->buffers[i].memory, NULL);
    }
}
