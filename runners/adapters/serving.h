/* `record` for engines that load the Python package as a plugin. That package also merges their spools. */
#ifndef DC_RUNNERS_ADAPTERS_SERVING_H
#define DC_RUNNERS_ADAPTERS_SERVING_H

#include <stdio.h>

#include "runners/adapters/launch.h"

#define DC_MERGER "decodecheck.serving"
#define DC_NO_PLUGIN                                                                                       \
    "the plugin was never loaded. Install decodecheck with pip in the engine's own environment, and name " \
    "it in VLLM_PLUGINS or SGLANG_PLUGINS if you set one"

/* Runs the program, as dc_launch_program does, with its plugin told to write spools into `folder`. */
bool dc_serving_launch(const dc_record_options *options, const char *folder, dc_launch_end *end,
                       dc_error *error);
/* The malloc'd path of the engine's Python, or NULL if the plugin has not been loaded yet. */
char *dc_serving_interpreter(const char *folder);
/* As dc_record. */
bool dc_record_serving(const dc_record_options *options, FILE *report, dc_error *error);

#endif
