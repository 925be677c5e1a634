#include "runners/tools/doctor/report.h"

#include <string.h>

#include "runners/cli/cli.h"

static void show_progress(const char *part) {
    dc_progress("checking %s", part);
}

static bool read_plan(const dc_args *args, dc_doctor_plan *plan, dc_error *error) {
    *plan = (dc_doctor_plan){.model = dc_arg(args, "model", NULL),
                             .drafter = dc_arg(args, "drafter", NULL),
                             .python = dc_arg(args, "python", "python3"),
                             .server = dc_arg(args, "server", "llama-server"),
                             .folder = dc_arg(args, "folder", "."),
                             .gigabytes = 1,
                             .on_part = show_progress};
    plan->wanted[DC_PART_PYTHON] = dc_flag(args, "python");
    plan->wanted[DC_PART_LLAMACPP] = dc_flag(args, "server");
    plan->survey = args->operand_count == 0 && args->given_count == (size_t)dc_flag(args, "format");
    for (size_t i = 0; i < args->operand_count; i++) {
        dc_part part;
        if (!dc_part_named(args->operands[i], &part, error))
            return false;
        plan->wanted[part] = true;
    }
    if (plan->drafter && !plan->model)
        return dc_fail(error, "--drafter needs the --model that it drafts for");
    return dc_arg_double(args, "free-gb", 0, 1e9, &plan->gigabytes, error);
}

static bool report(const dc_args *args, const dc_examination *examination) {
    if (strcmp(dc_arg(args, "format", "text"), "json") == 0)
        return dc_report_doctor_json(stdout, examination);
    dc_report_doctor_text(stdout, examination);
    return true;
}

static int run(const dc_args *args) {
    dc_doctor_plan plan;
    dc_error error;
    if (!read_plan(args, &plan, &error))
        return dc_complain("%s", error.message);
    plan.cancel = dc_cancel_on_signals();
    dc_examination examination;
    const bool examined = dc_doctor_examine(&plan, &examination);
    dc_progress_done();
    int status = examination.broken ? DC_EXIT_FINDING : DC_EXIT_OK;
    if (*plan.cancel)
        status = dc_complain("interrupted");
    else if (!examined || !report(args, &examination))
        status = dc_complain("out of memory");
    dc_examination_free(&examination);
    return status;
}

const dc_command dc_command_doctor = {
    .name = "doctor",
    .summary = "check libraries, packages, models and disk before a long run",
    .usage = "[PART...] [options]",
    .description =
        "Checks the parts that you name, the models that you give, and free disk. Each failure says what to\n"
        "do. With no arguments it surveys every part, and an absent one is no failure. The parts:\n"
        "\n"
        "  check         cJSON, which is all that `check` and `suite` need\n"
        "  run           OpenBLAS, and that the built-in engine can load the models\n"
        "  mutate        libclang\n"
        "  vulkan        a Vulkan device\n"
        "  validation    the same, with the Khronos layer's GPU-assisted validation active\n"
        "  llama.cpp     the shim of `record`, and a llama-server that is linked dynamically\n"
        "  python        NumPy, the decodecheck package and its oracle\n"
        "  transformers  those, torch and transformers\n"
        "  mlx-lm        those of python, MLX and mlx-lm\n"
        "\n"
        "Exit codes: 0 ready, 1 something that you asked about needs mending, 2 bad usage.",
    .options =
        (const dc_option[]){
            {"model", "PATH", "the target: a folder with config.json, or a GGUF file", 0},
            {"drafter", "PATH", "its drafter, whose vocabulary must agree", 0},
            {"python", "PROGRAM", "the interpreter (default python3); implies the part python", 0},
            {"server", "PROGRAM", "the program to record (default llama-server); implies llama.cpp", 0},
            {"folder", "FOLDER", "where traces will go (default .)", 0},
            {"free-gb", "GB", "the space that must be free there (default 1)", 0},
            {"format", "text|json", "what to print (default text)", 0},
            {0}},
    .example = "decodecheck doctor\n"
               "decodecheck doctor transformers --model models/gpt2 --drafter models/distilgpt2\n"
               "decodecheck doctor llama.cpp --model target.gguf --drafter draft.gguf --free-gb 20",
    .run = run,
};
