#include "runners/adapters/record.h"

#include <string.h>

#include "runners/adapters/llamacpp/record.h"
#include "runners/adapters/llamacpp/report.h"
#include "runners/adapters/serving.h"

static const char LLAMACPP[] = "llama.cpp";
static const char *const SERVING[] = {"vllm", "sglang"};

/* Whether the word is that program, or a module of that package. */
static bool names(const char *word, const char *engine) {
    const size_t length = strlen(engine);
    return strncmp(word, engine, length) == 0 && (word[length] == '\0' || word[length] == '.');
}

const char *dc_record_engine_named_by(const char *const *argv) {
    bool in_python = false;
    for (; *argv && (in_python || (*argv)[0] != '-'); argv++) {
        const char *slash = strrchr(*argv, '/');
        const char *word = slash ? slash + 1 : *argv;
        for (size_t i = 0; i < DC_COUNT(SERVING); i++)
            if (names(word, SERVING[i]))
                return SERVING[i];
        if (strcmp(word, "llama-server") == 0)
            return LLAMACPP;
        if (word[0] != '-')
            in_python = strncmp(word, "python", strlen("python")) == 0;
    }
    return NULL;
}

static bool record_llamacpp(const dc_record_options *options, FILE *report, dc_error *error) {
    dc_record_summary summary = {0};
    const bool ok = dc_record_run(options, &summary, error);
    if (summary.written)
        dc_report_recording(report, options->output, &summary);
    dc_arena_free(&summary.arena);
    return ok;
}

/* NULL if nothing names one. */
static const char *engine_of(const dc_record_options *options) {
    return options->engine ? options->engine : dc_record_engine_named_by(options->argv);
}

static bool is_serving(const char *engine, dc_error *error) {
    for (size_t i = 0; i < DC_COUNT(SERVING); i++)
        if (strcmp(engine, SERVING[i]) == 0)
            return true;
    return dc_fail(error, "unknown engine \"%s\"; the known ones are vllm, sglang and llama.cpp", engine);
}

bool dc_record_needs_serving(const dc_record_options *options, const char *option, dc_error *error) {
    const char *engine = engine_of(options);
    if (!engine)
        return dc_fail(error, "%s is for vLLM and SGLang; if the program runs one, name it with --engine",
                       option);
    if (strcmp(engine, LLAMACPP) == 0)
        return dc_fail(error, "%s is for vLLM and SGLang; record llama.cpp without it, and check the trace",
                       option);
    return is_serving(engine, error) &&
           (!options->client_log || dc_fail(error, "--client-log is for llama.cpp only"));
}

bool dc_record(const dc_record_options *options, FILE *report, dc_error *error) {
    const char *engine = engine_of(options);
    if (!options->digests && (!engine || strcmp(engine, LLAMACPP) == 0))
        return record_llamacpp(options, report, error);
    return dc_record_needs_serving(options, "--digests", error) && dc_record_serving(options, report, error);
}
