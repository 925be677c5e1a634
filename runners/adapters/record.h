/* `decodecheck record`: runs an engine under the adapter that fits it. */
#ifndef DC_RUNNERS_ADAPTERS_RECORD_H
#define DC_RUNNERS_ADAPTERS_RECORD_H

#include <stdio.h>

#include "runners/adapters/launch.h"

/* Returns when the program has ended; dc_launch_program says how signals reach it. If a trace was written,
 * `report` gets a few lines about it. False if no row was captured, or if the program or the capture failed.
 * In the last two cases there may still be a trace. */
bool dc_record(const dc_record_options *options, FILE *report, dc_error *error);
/* "vllm", "sglang" or, for llama-server, "llama.cpp"; otherwise NULL. It reads past launchers such as `uv
 * run` and `python -m`, but not into the options of any other program. */
const char *dc_record_engine_named_by(const char *const *argv);
/* False, with the reason, unless the engine is vLLM or SGLang. `option` is the one that needs them. */
bool dc_record_needs_serving(const dc_record_options *options, const char *option, dc_error *error);

#endif
