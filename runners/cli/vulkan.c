#include <stdio.h>
#include <string.h>

#include "reports/escape.h"
#include "runners/cli/cli.h"
#include "runners/subjects/vulkan/kernels.h"
#include "runners/subjects/vulkan/kit_runner.h"

static bool run_cases_on(dc_gpu *gpu, const dc_kit *kit, const char *folder, size_t *count, dc_error *error) {
    dc_kit_shape shapes[DC_KIT_MAX_CASES];
    *count = dc_kit_shapes(kit, shapes);
    for (size_t i = 0; i < *count; i++) {
        dc_progress("case %zu of %zu: %s", i + 1, *count, shapes[i].name);
        if (!dc_gpu_run_case(gpu, kit, folder, &shapes[i], error))
            return false;
    }
    return true;
}

static int run_vulkan(const dc_args *args) {
    if (args->operand_count != 1 || args->rest_count > 0)
        return dc_complain("name one kit (see `decodecheck vulkan --help`)");
    const char *folder = args->operands[0];
    const dc_gpu_options options = {.validation = strcmp(dc_arg(args, "validation", "off"), "on") == 0,
                                    .fault = dc_arg(args, "shader-fault", NULL)};
    dc_kit kit;
    dc_error error;
    /* Outputs of an earlier run go first, so that a run which fails leaves none to pass in its place. */
    const bool ready = dc_kit_open(folder, &kit, &error) &&
                       dc_gpu_supports(&kit.dialect, kit.dtype, &error) &&
                       dc_kit_clear_outputs(&kit, folder, &error);
    dc_gpu *gpu = ready ? dc_gpu_open(&options, &error) : NULL;
    if (!gpu)
        return dc_complain("%s", error.message);
    fputs("device: ", stdout);
    dc_put_text(stdout, DC_TERMINAL, dc_gpu_name(gpu));
    printf("\nGPU-assisted validation: %s\n", options.validation ? "active" : "not asked for");

    size_t count;
    const bool ran = run_cases_on(gpu, &kit, folder, &count, &error);
    dc_progress_done();
    const bool quiet = dc_gpu_close(gpu, ran ? &error : NULL);
    if (!ran || !quiet) {
        dc_complain("%s", error.message);
        return quiet ? DC_EXIT_ERROR : DC_EXIT_FINDING;
    }
    printf("added the outputs of %zu cases; `decodecheck check` judges them\n", count);
    return DC_EXIT_OK;
}

static const dc_option OPTIONS[] = {
    {"validation", "on|off", "run under the Khronos layer's GPU-assisted validation (default: off)", 0},
    {"shader-fault", DC_SHADER_FAULTS, "plant a fault in a shader, to see it caught", 0},
    {0}};

const dc_command dc_command_vulkan = {
    .name = "vulkan",
    .summary = "run a kernel kit through the built-in Vulkan shaders",
    .usage = "KIT [options]",
    .description =
        "Runs every case of a kit that `decodecheck cases` wrote, and adds the outputs in place of any "
        "earlier\n"
        "ones. It takes a GPU if there is one, or else Mesa's lavapipe; VK_DRIVER_FILES chooses a driver.\n"
        "With --validation on it first writes past a buffer on purpose, and stops unless the layer reports "
        "that.\n"
        "\n"
        "Exit status: 0 if every case ran, 1 after a validation message, 2 for any other failure, such as\n"
        "validation that was asked for but is not active.\n",
    .options = OPTIONS,
    .example = "decodecheck cases kit\n"
               "decodecheck vulkan kit --validation on\n"
               "decodecheck check kit\n",
    .run = run_vulkan};
