#include <inttypes.h>
#include <stdio.h>

#include "fixtures/json/event_json.h"
#include "fixtures/kit/kit.h"
#include "reports/escape.h"
#include "runners/cli/cli.h"

static bool read_kit_options(const dc_args *args, dc_kit *kit, dc_error *error) {
    *kit = dc_kit_default();
    kit->any_draw = dc_flag(args, "any-draw");
    if (dc_arg(args, "kernel", NULL))
        kit->kernels = 0;
    for (size_t i = 0; dc_arg_at(args, "kernel", i); i++)
        if (!dc_kernels_add(&kit->kernels, dc_arg_at(args, "kernel", i), error))
            return false;
    const char *dialect = dc_arg(args, "dialect", NULL);
    return dc_arg_int(args, "seed", 0, DC_KIT_MAX_SEED, &kit->seed, error) &&
           dc_arg_int(args, "tile", 1, DC_KIT_TILE_VOCAB - 1, &kit->tile, error) &&
           dc_arg_int(args, "max-vocab", 1, INT32_MAX, &kit->max_vocab, error) &&
           dc_kit_set_dtype(kit, dc_arg(args, "dtype", "f32"), error) &&
           (!dialect || dc_dialect_from_text(dialect, &kit->dialect, error));
}

static int run_cases(const dc_args *args) {
    if (args->operand_count != 1 || args->rest_count > 0)
        return dc_complain("name one folder to write the kit into (see `decodecheck cases --help`)");
    const char *folder = args->operands[0];
    dc_kit kit;
    dc_error error;
    if (!read_kit_options(args, &kit, &error) ||
        !dc_kit_write(&kit, folder, dc_flag(args, "replace"), &error))
        return dc_complain("%s", error.message);
    dc_kit_shape shapes[DC_KIT_MAX_CASES];
    printf("wrote %zu cases (seed %" PRId64 ", dialect %s) into ", dc_kit_shapes(&kit, shapes), kit.seed,
           dc_dialect_label(&kit.dialect));
    dc_put_text(stdout, DC_TERMINAL, folder);
    puts("\nAdd each case's output with your runner, then give the folder to `decodecheck check`.");
    return DC_EXIT_OK;
}

static const dc_option OPTIONS[] = {
    {"kernel", "NAME",
     "penalty, argmax, accept, accept-greedy, accept-sampled, truncate or sample; may repeat "
     "(default: all but the last two)",
     0},
    {"seed", "N", "the seed of every input (default: 1)", 0},
    {"dialect", "NAME", "a preset or a JSON object, for `check` to judge by (default: vllm)", 0},
    {"dtype", "f32|f16|bf16", "the type of the logits (default: f32)", 0},
    {"tile", "N", "add an argmax case for this tile size; powers of two are always covered", 0},
    {"max-vocab", "N", "leave out the cases with a larger vocabulary", 0},
    {"any-draw", NULL, "the accept kernel draws its last token in its own way, not from u_sample", 0},
    {"replace", NULL, "write over an earlier kit in KIT, and remove its outputs", 0},
    {0}};

const dc_command dc_command_cases = {
    .name = "cases",
    .summary = "write seeded inputs for a penalty, argmax, accept or truncation kernel",
    .usage = "KIT [options]",
    .description =
        "Writes a kernel kit into the folder KIT, which must be new or empty. Each case is a folder of\n"
        "little-endian arrays with no header; kit.json gives their types and shapes, and cases.txt has one\n"
        "line a case. Your runner adds one file to each case: penalized.bin for a penalty kernel,\n"
        "masked.bin for truncate, tokens.bin for the others. `decodecheck check KIT` judges them.\n"
        "docs/kernel-kit.md describes every file.\n"
        "\n"
        "Exit status: 0 if the kit was written, 2 if not.\n",
    .options = OPTIONS,
    .example = "decodecheck cases kit --kernel penalty --dialect llama.cpp\n"
               "./my-runner kit\n"
               "decodecheck check kit\n",
    .run = run_cases};
