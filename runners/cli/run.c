#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fixtures/json/event_json.h"
#include "reports/verdict.h"
#include "runners/cli/cli.h"
#include "runners/subjects/engine/run_report.h"
#include "runners/subjects/vulkan/gpu.h"
#include "support/files.h"
#include "support/json.h"
#include "support/output.h"

static const dc_option OPTIONS[] = {
    {"output", "FILE", "write a trace to FILE and FILE.rows (default: $DECODECHECK_TRACE)", 'o'},
    {"format", "text|json", "the report's form", 0},
    {"model", "DIR", "a GPT-2 folder with config.json and model.safetensors", 0},
    {"drafter", "DIR", "such a folder; or model (the target's first layers), lookup or none", 0},
    {"fault", "NAME", "plant this fault", 0},
    {"list-faults", NULL, "list the faults and do nothing else", 0},
    {"seed", "N", "for seeded weights, generated prompts and sampling (default 1)", 0},
    {"vocab", "N", "the vocabulary of seeded weights (default 509)", 0},
    {"request-count", "N", "decode N requests, repeating the fixture's if it has fewer", 0},
    {"dialect", "NAME", "a preset or a JSON object (default vllm)", 0},
    {"k", "N", "drafts a round (default 3)", 'k'},
    {"branches", "N", "draft a tree of k levels with N nodes in each (default 1: a chain)", 0},
    {"verify", "token|block", "how sampled drafts are judged (default token)", 0},
    {"slots", "N", "requests in a batch (default 3)", 0},
    {"lanes", "N", "the older name of --slots", 0},
    {"preempt", "none|recompute|swap", "how a request loses its slot (default none)", 0},
    {"preempt-every", "N", "steps until it does (default 5)", 0},
    {"repetition-penalty", "X", "without a fixture, the default is 1.3", 0},
    {"frequency-penalty", "X", "without a fixture, the default is 0.2", 0},
    {"presence-penalty", "X", "without a fixture, the default is 0.5", 0},
    {"penalty-window", "N", "tokens that the penalties read (default -1: all)", 0},
    {"temperature", "X", "default 0: greedy", 0},
    {"top-k", "N", "default 0: off", 0},
    {"top-p", "X", "default 1: off", 0},
    {"min-p", "X", "default 0: off", 0},
    {"typical-p", "X", "default 1: off", 0},
    {"top-n-sigma", "X", "default 0: off", 0},
    {"xtc-probability", "X", "default 0: off", 0},
    {"dry-multiplier", "X", "default 0: off", 0},
    {"no-repeat-ngram-size", "N", "default 0: off", 0},
    {"max-tokens", "N", "default 48", 0},
    {"params", "JSON", "any of a trace's params, such as {\"stop_tokens\":[13]}", 0},
    {"dtype", "f32|f16|bf16", "the type of the logit rows (default f32)", 0},
    {"activations", "f32|f16|bf16", "the type that the forward rounds to (default f32)", 0},
    {"backend", "cpu|vulkan", "what applies the penalties and picks (default cpu)", 0},
    {"validation", "on|off", "with vulkan: run under GPU-assisted validation (default off)", 0},
    {"shader-fault", DC_SHADER_FAULTS, "with vulkan: plant this fault in a shader", 0},
    {"capture", "on|off", "off: steps carry no rows, so no logit is checked", 0},
    {"evidence", "tokens|q|uniforms", "what sampled steps record (default uniforms, which includes q)", 0},
    {"differences", NULL, "store penalized rows as their differences from the raw ones", 0},
    {"no-check", NULL, "only decode and record", 0},
    {"stop-early", NULL, "stop at the first finding", 0},
    {"tokens", NULL, "print each request's output", 0},
    {0}};

/* The options that stand for a fixture's key, or for one in its `params`, with '-' in place of '_'. */
static const char *const SETTINGS[] = {"seed",    "vocab",    "request-count", "k",     "lanes",
                                       "slots",   "preempt",  "preempt-every", "dtype", "activations",
                                       "backend", "evidence", "branches",      "verify"};
static const char *const PARAMS[] = {"repetition-penalty",
                                     "frequency-penalty",
                                     "presence-penalty",
                                     "penalty-window",
                                     "temperature",
                                     "top-k",
                                     "top-p",
                                     "min-p",
                                     "typical-p",
                                     "top-n-sigma",
                                     "xtc-probability",
                                     "dry-multiplier",
                                     "no-repeat-ngram-size",
                                     "max-tokens"};

/* Applies {"KEY": VALUE}, or {"params": {"KEY": VALUE}}, if the option was given. */
static bool apply_option(const dc_args *args, const char *name, bool is_param, dc_workload *workload,
                         dc_error *error) {
    const char *text = dc_arg(args, name, NULL);
    if (!text)
        return true;
    char key[32], *end;
    snprintf(key, sizeof key, "%s", name);
    for (char *dash = strchr(key, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    const double number = strtod(text, &end);
    cJSON *layer = cJSON_CreateObject();
    cJSON *parent = is_param ? cJSON_AddObjectToObject(layer, "params") : layer;
    const bool made = end != text && !*end && isfinite(number) ? cJSON_AddNumberToObject(parent, key, number)
                                                               : cJSON_AddStringToObject(parent, key, text);
    const cJSON *culprit;
    const bool ok = made ? dc_workload_set(workload, layer->child, &culprit, error) : dc_fail_memory(error);
    cJSON_Delete(layer);
    return ok || dc_fail_within(error, "--%s %s", name, text);
}

static bool apply_params_option(const char *text, dc_workload *workload, dc_error *error) {
    cJSON *params = cJSON_ParseWithOpts(text, NULL, true);
    const bool ok = cJSON_IsObject(params) ? dc_workload_set_params(workload, params, error)
                                           : dc_fail(error, "this is not a JSON object");
    cJSON_Delete(params);
    return ok || dc_fail_within(error, "--params");
}

/* Returns the drafter's folder, or NULL if --drafter is absent or one of the words. */
static const char *apply_drafter_option(const dc_args *args, dc_workload *workload) {
    const char *drafter = dc_arg(args, "drafter", NULL);
    if (!drafter)
        return NULL;
    for (int i = 0; dc_drafter_names[i]; i++)
        if (strcmp(drafter, dc_drafter_names[i]) == 0) {
            workload->drafter = (dc_drafter)i;
            return NULL;
        }
    workload->drafter = DC_DRAFTER_MODEL;
    return drafter;
}

static bool apply_options(const dc_args *args, dc_workload *workload, dc_error *error) {
    for (size_t i = 0; dc_arg_at(args, "params", i); i++)
        if (!apply_params_option(dc_arg_at(args, "params", i), workload, error))
            return false;
    for (size_t i = 0; i < DC_COUNT(SETTINGS); i++)
        if (!apply_option(args, SETTINGS[i], false, workload, error))
            return false;
    for (size_t i = 0; i < DC_COUNT(PARAMS); i++)
        if (!apply_option(args, PARAMS[i], true, workload, error))
            return false;
    workload->shaders.validation = strcmp(dc_arg(args, "validation", "off"), "on") == 0;
    workload->shaders.fault = dc_arg(args, "shader-fault", NULL);
    workload->capture = strcmp(dc_arg(args, "capture", workload->capture ? "on" : "off"), "on") == 0;
    return !dc_flag(args, "dialect") ||
           dc_dialect_from_text(dc_arg(args, "dialect", NULL), &workload->dialect, error) ||
           dc_fail_within(error, "--dialect");
}

static bool spares_model(const char *trace, const char *folder, dc_error *error) {
    static const char *const FILES[] = {"config.json", "model.safetensors"};
    bool ok = true;
    for (size_t i = 0; ok && folder && i < DC_COUNT(FILES); i++) {
        char *path = dc_path_join(folder, FILES[i]);
        ok = path ? dc_output_spares(trace, DC_TRACE_AND_ROWS, path, error) : dc_fail_memory(error);
        free(path);
    }
    return ok;
}

static bool read_checked_run(const dc_args *args, const char *fixture, dc_checked_run *checked,
                             dc_error *error) {
    const char *from_environment = getenv("DECODECHECK_TRACE");
    checked->trace = dc_arg(args, "output", from_environment && *from_environment ? from_environment : NULL);
    checked->differences = dc_flag(args, "differences");
    checked->unchecked = dc_flag(args, "no-check");
    checked->stop_early = dc_flag(args, "stop-early");
    if (args->operand_count > 1)
        return dc_fail(error, "run takes one fixture at most");
    if (checked->trace && (!*checked->trace || strcmp(checked->trace, "-") == 0))
        return dc_fail(error, "--output needs the name of a file, since the rows are stored beside it");
    if (!dc_output_spares(checked->trace, DC_TRACE_AND_ROWS, fixture, error) ||
        !spares_model(checked->trace, dc_arg(args, "model", NULL), error) ||
        !spares_model(checked->trace, dc_arg(args, "drafter", NULL), error))
        return false;
    if (checked->unchecked && checked->stop_early)
        return dc_fail(error, "--stop-early needs the check that --no-check turns off");
    if (!dc_flag(args, "fault"))
        return true;
    checked->fault = dc_fault_find(dc_arg(args, "fault", NULL), error);
    return checked->fault != NULL;
}

static void show_progress(size_t finished, size_t requests, uint64_t steps) {
    dc_progress("%zu of %zu requests, %" PRIu64 " steps", finished, requests, steps);
}

static bool wants_json(const dc_args *args) {
    return strcmp(dc_arg(args, "format", "text"), "json") == 0;
}

static void print_error_object(const dc_args *args, const char *message) {
    if (wants_json(args))
        dc_json_print(stdout, dc_report_verdict_json(&(dc_result){.verdict = DC_ERROR, .error = message}));
}

static int refuse(const dc_args *args, const dc_error *error) {
    print_error_object(args, error->message);
    return dc_complain("%s", error->message);
}

static int decode_and_report(const dc_args *args, const dc_run_report *report) {
    if (!wants_json(args)) {
        dc_report_run_start(stdout, report);
        fflush(stdout);
    }
    dc_checked_run_result result;
    dc_error error;
    const bool ok = dc_run_checked(report->checked, &result, &error);
    if (ok)
        dc_checked_run_diagnose(report->checked, &result);
    dc_progress_done();
    int status = result.check ? (int)result.check->verdict : DC_EXIT_OK;
    if (!ok)
        status = refuse(args, &error);
    else if (!wants_json(args))
        dc_report_run_text(stdout, report, &result);
    else if (!dc_report_run_json(stdout, report, &result))
        status = dc_complain("out of memory");
    if (ok && result.check && result.check->error)
        dc_complain("%s", result.check->error);
    dc_checked_run_result_free(&result);
    return status;
}

static int run_workload(const dc_args *args, dc_workload *workload) {
    const char *fixture = args->operand_count ? args->operands[0] : NULL;
    dc_models models;
    dc_checked_run checked = {.workload = workload, .models = &models, .progress = show_progress};
    dc_error error;
    if (!read_checked_run(args, fixture, &checked, &error) ||
        !(fixture ? dc_workload_apply_file(workload, fixture, &error)
                  : dc_fault_prepare(checked.fault, workload, &error)) ||
        !apply_options(args, workload, &error))
        return refuse(args, &error);
    const dc_run_report report = {.checked = &checked,
                                  .model = dc_arg(args, "model", NULL),
                                  .drafter = apply_drafter_option(args, workload),
                                  .with_tokens = dc_flag(args, "tokens")};
    if (!dc_models_open(&models, workload, report.model, report.drafter, &error))
        return refuse(args, &error);
    const bool fits = dc_models_fit(&models, workload, &error);
    const int status = fits ? decode_and_report(args, &report) : refuse(args, &error);
    dc_models_close(&models);
    return status;
}

static int run(const dc_args *args) {
    if (dc_flag(args, "list-faults"))
        return dc_report_fault_list(stdout) ? DC_EXIT_OK : dc_complain("out of memory");
    dc_workload workload;
    dc_workload_init(&workload);
    const int status = run_workload(args, &workload);
    dc_workload_free(&workload);
    return status;
}

const dc_command dc_command_run = {
    .name = "run",
    .summary = "decode with the built-in speculative engine, and check every decision",
    .usage = "[FIXTURE] [options]",
    .description =
        "Decodes the prompts of a JSON fixture, or generated ones, with a small GPT-2 engine on OpenBLAS, "
        "and\n"
        "checks each step as it is made. The weights are seeded unless --model names real ones. Options\n"
        "override the fixture. Without a fixture, --fault also chooses settings under which the fault "
        "shows.\n"
        "\n"
        "Exits 0 on a pass, or when capture or checking is off and the report says UNCHECKED; 1 on a\n"
        "finding; 2 on bad usage or input.",
    .options = OPTIONS,
    .example = "decodecheck run --repetition-penalty 1.3 --presence-penalty 1.5 --preempt swap\n"
               "decodecheck run --fault drafts-not-counted -o run.jsonl\n"
               "decodecheck run fixtures/engine/gpt2.json --model models/gpt2 --drafter models/distilgpt2",
    .run = run,
    .on_bad_usage = print_error_object};
