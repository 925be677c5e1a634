/* Takes the place of the compiled-in shaders, so that a mutant of one needs no link: reads NAME.spv. */
#include <stdlib.h>

#include "runners/subjects/vulkan/device/state.h"
#include "support/files.h"

dc_spirv dc_spirv_of(dc_shader shader, const char *fault) {
    static const char *const FILES[DC_SHADER_COUNT] = {[DC_SHADER_PENALTY] = "penalty.spv",
                                                       [DC_SHADER_ARGMAX] = "argmax.spv",
                                                       [DC_SHADER_ACCEPT_GREEDY] = "accept_greedy.spv",
                                                       [DC_SHADER_ACCEPT_SAMPLED] = "accept_sampled.spv",
                                                       [DC_SHADER_TRUNCATE] = "truncate.spv",
                                                       [DC_SHADER_SAMPLE] = "sample.spv",
                                                       [DC_SHADER_CANARY] = "canary.spv"};
    dc_spirv spirv;
    spirv.words = (const uint32_t *)dc_file_read(FILES[shader], 1 << 20, &spirv.bytes, NULL);
    if (fault || !spirv.words)
        abort();
    return spirv;
}
