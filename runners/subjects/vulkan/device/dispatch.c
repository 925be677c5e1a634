/* Pipelines and dispatches. All shaders share one layout, one descriptor set and one command buffer. */
#include "runners/subjects/vulkan/device/state.h"

static bool create_layout(dc_gpu *gpu, dc_error *error) {
    VkDescriptorSetLayoutBinding bindings[DC_GPU_MAX_BINDINGS];
    for (uint32_t i = 0; i < DC_GPU_MAX_BINDINGS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    const VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                 .bindingCount = DC_GPU_MAX_BINDINGS,
                                                 .pBindings = bindings};
    const VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                           DC_GPU_MAX_CONSTANTS * sizeof(uint32_t)};
    const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = 1,
                                               .pSetLayouts = &gpu->set_layout,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &constants};
    return DC_VK_CALL(CreateDescriptorSetLayout, gpu->device, &set, NULL, &gpu->set_layout) &&
           DC_VK_CALL(CreatePipelineLayout, gpu->device, &layout, NULL, &gpu->layout);
}

static bool create_set(dc_gpu *gpu, dc_error *error) {
    const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, DC_GPU_MAX_BINDINGS};
    const VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = 1,
                                             .poolSizeCount = 1,
                                             .pPoolSizes = &size};
    if (!DC_VK_CALL(CreateDescriptorPool, gpu->device, &pool, NULL, &gpu->descriptor_pool))
        return false;
    const VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                             .descriptorPool = gpu->descriptor_pool,
                                             .descriptorSetCount = 1,
                                             .pSetLayouts = &gpu->set_layout};
    return DC_VK_CALL(AllocateDescriptorSets, gpu->device, &set, &gpu->set);
}

static bool create_commands(dc_gpu *gpu, dc_error *error) {
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = gpu->queue_family};
    if (!DC_VK_CALL(CreateCommandPool, gpu->device, &pool, NULL, &gpu->command_pool))
        return false;
    const VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                  .commandPool = gpu->command_pool,
                                                  .commandBufferCount = 1};
    return DC_VK_CALL(AllocateCommandBuffers, gpu->device, &commands, &gpu->commands);
}

bool dc_dispatcher_start(dc_gpu *gpu, dc_error *error) {
    return create_layout(gpu, error) && create_set(gpu, error) && create_commands(gpu, error);
}

void dc_dispatcher_stop(dc_gpu *gpu) {
    gpu->vk.DestroyCommandPool(gpu->device, gpu->command_pool, NULL);
    gpu->vk.DestroyDescriptorPool(gpu->device, gpu->descriptor_pool, NULL);
    for (size_t i = 0; i < DC_SHADER_COUNT; i++)
        gpu->vk.DestroyPipeline(gpu->device, gpu->pipelines[i], NULL);
    gpu->vk.DestroyPipelineLayout(gpu->device, gpu->layout, NULL);
    gpu->vk.DestroyDescriptorSetLayout(gpu->device, gpu->set_layout, NULL);
}

static bool create_pipeline(dc_gpu *gpu, dc_shader shader, dc_error *error) {
    const dc_spirv spirv = dc_spirv_of(shader, gpu->fault);
    const VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = spirv.bytes, .pCode = spirv.words};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = gpu->layout};
    if (!DC_VK_CALL(CreateShaderModule, gpu->device, &code, NULL, &info.stage.module))
        return false;
    const bool ok = DC_VK_CALL(CreateComputePipelines, gpu->device, VK_NULL_HANDLE, 1, &info, NULL,
                               &gpu->pipelines[shader]);
    gpu->vk.DestroyShaderModule(gpu->device, info.stage.module, NULL);
    return ok;
}

/* A binding that the shader lacks gets the first buffer, so that none is left on a destroyed one. */
static void bind_buffers(dc_gpu *gpu, const dc_dispatch *dispatch) {
    VkDescriptorBufferInfo buffers[DC_GPU_MAX_BINDINGS];
    VkWriteDescriptorSet writes[DC_GPU_MAX_BINDINGS];
    for (uint32_t i = 0; i < DC_GPU_MAX_BINDINGS; i++) {
        const dc_gpu_buffer name = dispatch->bindings[dispatch->bindings[i] == DC_BUFFER_NONE ? 0 : i];
        buffers[i] = (VkDescriptorBufferInfo){gpu->buffers[name].buffer, 0, VK_WHOLE_SIZE};
        writes[i] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                           .dstSet = gpu->set,
                                           .dstBinding = i,
                                           .descriptorCount = 1,
                                           .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                           .pBufferInfo = &buffers[i]};
    }
    gpu->vk.UpdateDescriptorSets(gpu->device, DC_GPU_MAX_BINDINGS, writes, 0, NULL);
}

static bool record(dc_gpu *gpu, const dc_dispatch *dispatch, dc_error *error) {
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (!DC_VK_CALL(BeginCommandBuffer, gpu->commands, &begin))
        return false;
    gpu->vk.CmdBindPipeline(gpu->commands, VK_PIPELINE_BIND_POINT_COMPUTE, gpu->pipelines[dispatch->shader]);
    gpu->vk.CmdBindDescriptorSets(gpu->commands, VK_PIPELINE_BIND_POINT_COMPUTE, gpu->layout, 0, 1, &gpu->set,
                                  0, NULL);
    gpu->vk.CmdPushConstants(gpu->commands, gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             sizeof dispatch->constants, dispatch->constants);
    gpu->vk.CmdDispatch(gpu->commands, (uint32_t)dispatch->groups_x, (uint32_t)dispatch->groups_y, 1);
    /* What the shader wrote is next used by the host or by another shader. */
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_SHADER_READ_BIT};
    gpu->vk.CmdPipelineBarrier(gpu->commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                               VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1,
                               &barrier, 0, NULL, 0, NULL);
    return DC_VK_CALL(EndCommandBuffer, gpu->commands);
}

bool dc_gpu_run(dc_gpu *gpu, const dc_dispatch *dispatch, dc_error *error) {
    enum { MAX_GROUPS = 65535 }; /* what every device allows */
    if (dispatch->groups_x > MAX_GROUPS || dispatch->groups_y > MAX_GROUPS)
        return dc_fail(error, "the rows are too long or too many for one Vulkan dispatch");
    if (!gpu->pipelines[dispatch->shader] && !create_pipeline(gpu, dispatch->shader, error))
        return false;
    bind_buffers(gpu, dispatch);
    const VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &gpu->commands};
    return record(gpu, dispatch, error) && DC_VK_CALL(QueueSubmit, gpu->queue, 1, &submit, VK_NULL_HANDLE) &&
           DC_VK_CALL(QueueWaitIdle, gpu->queue) && dc_instance_is_quiet(gpu, error);
}
