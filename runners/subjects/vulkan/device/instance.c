/* The loader, the instance and the messenger. The layer changes no result code, so its messages are counted.
 */
#include <stdio.h>

#include "runners/subjects/vulkan/device/state.h"
#include "support/library.h"

#define VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"

static VKAPI_ATTR VkBool32 VKAPI_CALL count_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                    VkDebugUtilsMessageTypeFlagsEXT types,
                                                    const VkDebugUtilsMessengerCallbackDataEXT *message,
                                                    void *user) {
    (void)types;
    dc_gpu *gpu = user;
    if (gpu->starting && severity < VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT)
        return VK_FALSE;
    if (gpu->message_count++ == 0)
        snprintf(gpu->first_message, sizeof gpu->first_message, "%s", message->pMessage);
    return VK_FALSE;
}

bool dc_instance_is_quiet(const dc_gpu *gpu, dc_error *error) {
    return gpu->message_count == 0 ||
           dc_fail(error, "Vulkan validation message 1 of %zu: %s", gpu->message_count, gpu->first_message);
}

static bool explain(VkResult result, dc_error *error) {
    if (result == VK_ERROR_LAYER_NOT_PRESENT)
        return dc_fail(error,
                       "validation was asked for but is not active: the loader finds no " VALIDATION_LAYER
                       " (install vulkan-validationlayers)");
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return dc_fail(error,
                       "the Vulkan loader finds no driver (mesa-vulkan-drivers has one that needs no GPU)");
    return dc_vk_succeeded(result, "CreateInstance", error);
}

static bool create_instance(dc_gpu *gpu, PFN_vkGetInstanceProcAddr find, bool validation,
                            const VkDebugUtilsMessengerCreateInfoEXT *messenger, dc_error *error) {
    static const char *const LAYERS[] = {VALIDATION_LAYER};
    static const char *const EXTENSIONS[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                             VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    static const VkValidationFeatureEnableEXT GPU_ASSISTED[] = {
        VK_VALIDATION_FEATURE_ENABLE_GPU_ASSISTED_EXT};
    const VkValidationFeaturesEXT features = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                              .pNext = messenger,
                                              .enabledValidationFeatureCount = DC_COUNT(GPU_ASSISTED),
                                              .pEnabledValidationFeatures = GPU_ASSISTED};
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .pApplicationName = "decodecheck",
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pNext = validation ? (const void *)&features : messenger,
                                       .pApplicationInfo = &application,
                                       .enabledLayerCount = validation ? 1 : 0,
                                       .ppEnabledLayerNames = LAYERS,
                                       .enabledExtensionCount = validation ? 2 : 1,
                                       .ppEnabledExtensionNames = EXTENSIONS};
    const PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    VkInstance instance;
    if (!explain(create(&info, NULL, &instance), error))
        return false;
    gpu->instance = instance;
    return true;
}

static bool bind_functions(dc_gpu *gpu, PFN_vkGetInstanceProcAddr find, dc_error *error) {
    const char *missing = NULL;
#define DC_VK(name)                                               \
    gpu->vk.name = (PFN_vk##name)find(gpu->instance, "vk" #name); \
    missing = gpu->vk.name ? missing : "vk" #name;
#include "runners/subjects/vulkan/device/functions.def"
#undef DC_VK
    return !missing || dc_fail(error, "the Vulkan loader has no %s", missing);
}

/* The messenger is there without `validation` too, for a layer that the environment turns on. */
bool dc_instance_start(dc_gpu *gpu, bool validation, dc_error *error) {
    static const char *const LOADERS[] = {"libvulkan.so.1", "libvulkan.1.dylib", NULL};
    const VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = count_message,
        .pUserData = gpu};
    void *loader = dc_library_open(LOADERS, "libvulkan1", error);
    PFN_vkGetInstanceProcAddr find;
    return loader && dc_library_bind(loader, "vkGetInstanceProcAddr", &find, error) &&
           create_instance(gpu, find, validation, &messenger, error) && bind_functions(gpu, find, error) &&
           DC_VK_CALL(CreateDebugUtilsMessengerEXT, gpu->instance, &messenger, NULL, &gpu->messenger);
}

void dc_instance_stop(dc_gpu *gpu) {
    if (gpu->messenger)
        gpu->vk.DestroyDebugUtilsMessengerEXT(gpu->instance, gpu->messenger, NULL);
    if (gpu->instance)
        gpu->vk.DestroyInstance(gpu->instance, NULL);
}
