#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "mutants/seam/batches.h"
#include "reports/seam.h"
#include "runners/cli/cli.h"
#include "support/files.h"
#include "support/json.h"

enum { MAX_MEMORY_MIB = 4096 };

static int report_error(const dc_args *args, const char *message) {
    if (*dc_arg(args, "format", "text") == 'j') {
        cJSON *root = cJSON_CreateObject();
        dc_json_int(root, "schema_version", 1);
        dc_json_text(root, "verdict", "error");
        dc_json_text(root, "error", message);
        dc_json_print(stdout, root);
    }
    return DC_EXIT_ERROR;
}

static void on_bad_usage(const dc_args *args, const char *message) {
    report_error(args, message);
}

static dc_seam_rule rule_of(const dc_args *args) {
    return *dc_arg(args, "rule", "ratio") == 'a' ? DC_SEAM_ANY : DC_SEAM_RATIO;
}

static bool collect(const dc_args *args, dc_answers *answers, dc_error *error) {
    int64_t seconds = 5;
    const char *given = dc_arg(args, "answers", NULL);
    if (args->operand_count != !given)
        return dc_fail(error,
                       "seam takes one shared library or Python function (see `decodecheck seam --help`)");
    if (!dc_arg_int(args, "timeout", 1, 3600, &seconds, error))
        return false;
    dc_answers_job job = {
        .library = given ? NULL : args->operands[0],
        .rule = rule_of(args),
        .seconds = (unsigned)seconds,
        .process = {.max_memory = (size_t)MAX_MEMORY_MIB << 20, .cancel = dc_cancel_on_signals()}};
    char *folder = dc_folder_temporary(error);
    if (!folder)
        return false;
    char *file = dc_path_join(folder, "answers");
    job.file = file;
    bool ok = file || dc_fail_memory(error);
    if (ok && given)
        ok = dc_answers_load(&job, given, answers, error);
    else if (ok)
        ok = dc_answers_collect(&job, answers, error);
    dc_folder_remove(folder, NULL);
    free(file);
    free(folder);
    return ok;
}

/* Ends without the library's own exit handlers, which could hang or crash after the last answer. */
static int work(const char *library, dc_seam_rule rule, const char *file) {
    dc_error error;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!dc_answers_work(library, rule, file, &error))
        return dc_complain("%s", error.message);
    _exit(DC_EXIT_OK);
}

static int run(const dc_args *args) {
    const char *file = getenv(DC_ANSWERS_VARIABLE);
    if (file && args->operand_count == 1)
        return work(args->operands[0], rule_of(args), file);
    dc_error error;
    const char *rounds = dc_arg(args, "write-rounds", NULL);
    if (rounds)
        return dc_batches_write(rounds, rule_of(args), &error) ? DC_EXIT_OK
                                                               : dc_complain("%s", error.message);
    dc_answers answers = {.items = NULL};
    dc_seam_result result;
    bool ok = collect(args, &answers, &error);
    if (ok) {
        dc_seam_check(&answers, &result);
        const bool in_python = !args->operand_count || dc_is_python_function(args->operands[0]);
        ok = (*dc_arg(args, "format", "text") == 'j'
                  ? dc_json_print(stdout, dc_report_seam_json(&result))
                  : dc_report_seam_text(stdout, &result, answers.output, in_python)) ||
             dc_fail_memory(&error);
    }
    dc_answers_free(&answers);
    if (ok)
        return dc_seam_passed(&result) ? DC_EXIT_OK : DC_EXIT_FINDING;
    dc_complain("%s", error.message);
    return report_error(args, error.message);
}

const dc_command dc_command_seam = {
    .name = "seam",
    .summary = "check your accept function against the rule, on every small round",
    .usage = "LIBRARY [options]",
    .description =
        "LIBRARY is a shared library that wraps your accept code in this function (decodecheck/shim.h):\n"
        "\n"
        "  int dc_shim_decide(int vocab, int k, const int32_t *drafts, const float *q, const float *p,\n"
        "                     const float *u_accept, float u_sample, int32_t *tokens);\n"
        "\n"
        "q has k rows of probabilities and p has k + 1. It writes the accepted drafts, then the correction "
        "or\n"
        "the bonus, and returns how many tokens that is. Each answer is compared with the rule, the answers\n"
        "are tallied to show that they follow p exactly, and the boundaries are probed. The library runs in "
        "a\n"
        "process of its own, so a crash or a hang is reported with its round.\n"
        "\n"
        "FILE.py:FUNCTION in place of LIBRARY is a function of the same five inputs on NumPy arrays, with a\n"
        "first axis of rounds. It needs the decodecheck package in $PYTHON (python3).\n"
        "\n"
        "Exit 0 if every round is right, 1 if one is not, 2 if the library cannot be used.",
    .options =
        (const dc_option[]){
            {"format", "text|json", "how to print the result (text)", 0},
            {"rule", "ratio|any", "any: only that the tokens follow p, and none has p = 0 (ratio)", 0},
            {"write-rounds", "FILE",
             "only write the rounds to a new FILE, for a function in another language", 0},
            {"answers", "FILE", "judge these answers to those rounds, in place of a LIBRARY", 0},
            {"timeout", "SECONDS", "64 rounds that take longer count as a hang (5)", 0},
            {0}},
    .example = "c++ -shared -fPIC shim.cpp -o shim.so\ndecodecheck seam shim.so",
    .run = run,
    .on_bad_usage = on_bad_usage,
};
