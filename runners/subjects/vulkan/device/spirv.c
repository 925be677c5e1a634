/* The compiled shaders. A faulty one is an honest one that the build has edited with a script in faults/. */
#include <string.h>

#include "runners/subjects/vulkan/device/state.h"
#include "spirv/accept_greedy.h"
#include "spirv/accept_sampled.h"
#include "spirv/argmax.h"
#include "spirv/argmax/wrong-tie-break.h"
#include "spirv/canary.h"
#include "spirv/penalty.h"
#include "spirv/penalty/drafts-not-counted.h"
#include "spirv/penalty/vocab-tail-skipped.h"
#include "spirv/penalty/write-past-buffer.h"
#include "spirv/sample.h"
#include "spirv/sample/noise-shared.h"
#include "spirv/truncate.h"
#include "spirv/truncate/search-stops-early.h"
#include "spirv/truncate/tie-dropped.h"

#define SPIRV(name) \
    { spirv_##name, sizeof spirv_##name }

static const dc_spirv HONEST[DC_SHADER_COUNT] = {[DC_SHADER_PENALTY] = SPIRV(penalty),
                                                 [DC_SHADER_ARGMAX] = SPIRV(argmax),
                                                 [DC_SHADER_ACCEPT_GREEDY] = SPIRV(accept_greedy),
                                                 [DC_SHADER_ACCEPT_SAMPLED] = SPIRV(accept_sampled),
                                                 [DC_SHADER_TRUNCATE] = SPIRV(truncate),
                                                 [DC_SHADER_SAMPLE] = SPIRV(sample),
                                                 [DC_SHADER_CANARY] = SPIRV(canary)};

static const struct {
    const char *name;
    dc_shader shader;
    dc_spirv spirv;
} FAULTS[] = {{"write-past-buffer", DC_SHADER_PENALTY, SPIRV(write_past_buffer)},
              {"vocab-tail-skipped", DC_SHADER_PENALTY, SPIRV(vocab_tail_skipped)},
              {"drafts-not-counted", DC_SHADER_PENALTY, SPIRV(drafts_not_counted)},
              {"wrong-tie-break", DC_SHADER_ARGMAX, SPIRV(wrong_tie_break)},
              {"search-stops-early", DC_SHADER_TRUNCATE, SPIRV(search_stops_early)},
              {"tie-dropped", DC_SHADER_TRUNCATE, SPIRV(tie_dropped)},
              {"noise-shared", DC_SHADER_SAMPLE, SPIRV(noise_shared)}};

dc_spirv dc_spirv_of(dc_shader shader, const char *fault) {
    for (size_t i = 0; fault && i < DC_COUNT(FAULTS); i++)
        if (FAULTS[i].shader == shader && strcmp(FAULTS[i].name, fault) == 0)
            return FAULTS[i].spirv;
    return HONEST[shader];
}
