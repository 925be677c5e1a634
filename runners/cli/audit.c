#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "runners/cli/report.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/report.h"

static void show_progress(const char *line) {
    dc_progress("%s", line);
}

static void show_notice(const char *line) {
    dc_complain("%s", line);
}

static bool is_format(const dc_args *args, const char *format) {
    return strcmp(dc_arg(args, "format", "text"), format) == 0;
}

static int print_report(const dc_args *args, dc_audit *audit, int status) {
    if (dc_wants_json(args))
        return dc_end_json(dc_report_audit_json(audit), status);
    dc_page page = dc_report_page(args);
    if (is_format(args, "html"))
        page.markup = DC_XML;
    if (is_format(args, "junit"))
        dc_report_audit_junit(stdout, audit);
    else
        dc_report_audit(&page, audit);
    fflush(stdout);
    return dc_end_page(&page, status);
}

/* A program that reads our output gets a verdict even then. */
static void print_bad_usage(const dc_args *args, const char *message) {
    dc_audit audit = {.subject = ""};
    dc_audit_break(&audit, "%s", message);
    print_report(args, &audit, DC_EXIT_ERROR);
    dc_audit_free(&audit);
}

static bool names_a_port(const dc_args *args) {
    bool names = false;
    for (size_t i = 0; i < args->rest_count; i++)
        names |= strstr(args->rest[i], "{port}") != NULL;
    return names;
}

/* The name goes into shell scripts. The message leaves it out, in case the key itself was given. */
static bool read_key(const dc_args *args, dc_audit_options *options, dc_error *error) {
    const char *name = dc_arg(args, "key-env", "OPENAI_API_KEY");
    bool is_name = name[0] && !isdigit((unsigned char)name[0]);
    for (const char *c = name; *c; c++)
        is_name &= isalnum((unsigned char)*c) || *c == '_';
    const char *key = is_name ? getenv(name) : NULL;
    options->key_variable = name;
    options->key = key && key[0] ? key : NULL;
    return options->key || !dc_flag(args, "key-env") ||
           dc_fail(error, "--key-env must name an environment variable that is set");
}

static bool read_options(const dc_args *args, dc_audit_options *options, dc_error *error) {
    int64_t seed = 1, requests = 1000, tokens = 50000, concurrency = 72;
    *options = (dc_audit_options){.url = dc_arg(args, "url", NULL),
                                  .argv = args->rest_count ? args->rest : NULL,
                                  .model = dc_arg(args, "model", NULL),
                                  .folder = dc_arg(args, "output", NULL),
                                  .seconds = 900,
                                  .timeout = 120,
                                  .start_timeout = 900,
                                  .keep_going = dc_flag(args, "keep-going"),
                                  .no_capture = dc_flag(args, "no-capture"),
                                  .chat_only = dc_flag(args, "chat-only"),
                                  .on_progress = show_progress,
                                  .on_notice = show_notice};
    if (args->operand_count || (!options->url && !options->argv))
        return dc_fail(
            error,
            "audit needs --url URL, or a server's command after \"--\" (see `decodecheck audit --help`)");
    if (!options->url && !names_a_port(args))
        return dc_fail(
            error,
            "the server's command needs {port} where it takes its port, or --url to say where it listens");
    if (!dc_arg_int(args, "seed", 0, INT32_MAX, &seed, error) ||
        !dc_arg_int(args, "requests", 1, 1000000, &requests, error) ||
        !dc_arg_int(args, "tokens", 1, 100000000, &tokens, error) ||
        !dc_arg_int(args, "concurrency", 1, 1000, &concurrency, error) ||
        !dc_arg_double(args, "time", 0.1, 1e6, &options->seconds, error) ||
        !dc_arg_double(args, "timeout", 0.1, 1e6, &options->timeout, error) ||
        !dc_arg_double(args, "start-timeout", 0.1, 1e6, &options->start_timeout, error))
        return false;
    options->seed = (uint64_t)seed;
    options->requests = (size_t)requests;
    options->tokens = (size_t)tokens;
    options->concurrency = (size_t)concurrency;
    return read_key(args, options, error);
}

static int run(const dc_args *args) {
    dc_audit audit = {0};
    dc_error error;
    if (!read_options(args, &audit.options, &error)) {
        print_bad_usage(args, error.message);
        return dc_complain("%s", error.message);
    }
    audit.options.cancel = dc_cancel_on_signals();
    dc_audit_run(&audit);
    int status = print_report(args, &audit, (int)dc_audit_verdict(&audit));
    const size_t gaps = dc_audit_gap_count(&audit);
    if (dc_audit_error(&audit))
        dc_complain("%s", dc_audit_error(&audit));
    if (status == DC_EXIT_OK && gaps && dc_flag(args, "strict"))
        status = dc_complain("the pass has %zu gap%s, and --strict allows none", gaps, dc_plural(gaps));
    dc_audit_free(&audit);
    return status;
}

const dc_command dc_command_audit = {
    .name = "audit",
    .summary = "find decoding faults in any OpenAI-compatible server",
    .usage = "[options] (--url URL | -- SERVER [ARGUMENT...])",
    .description =
        "Sends seeded traffic to a server and judges what comes back: penalties, bias, temperature, top_p,\n"
        "seeds, stop strings, streams and usage, alone and under load. Each fault is replayed and reduced,\n"
        "and gets a curl script and a report in Markdown.\n"
        "\n"
        "After \"--\" it starts the server itself, with {port} replaced by a free loopback port. llama.cpp,\n"
        "vLLM and SGLang then run under capture, so that every logit is checked too. An API key is read "
        "from\n"
        "$OPENAI_API_KEY.\n"
        "\n"
        "Exit 0: nothing failed. 1: there is a fault. 2: bad input, a broken server, or nothing shown.",
    .options =
        (const dc_option[]){
            {"url", "URL", "the server's address, with or without /v1", 0},
            {"model", "NAME", "the model to ask for, if the server has several", 0},
            {"format", "text|json|junit|html|markdown", "how to report; the default is text", 0},
            {"output", "FOLDER", "for scripts, reports and traces; decodecheck-audit-N", 'o'},
            {"strict", NULL, "exit 2 if a pass has a gap", 0},
            {"seed", "N", "of the traffic; 1", 0},
            {"requests", "N", "the most requests to send; 1000", 0},
            {"tokens", "N", "the most tokens to ask for; 50000", 0},
            {"time", "SECONDS", "the longest to send for; 900", 0},
            {"concurrency", "N", "the most requests at once; 72", 0},
            {"keep-going", NULL, "spend the budget even when every feature is settled", 0},
            {"timeout", "SECONDS", "the longest in which no request ends; 120", 0},
            {"start-timeout", "SECONDS", "the longest that the server may take to start; 900", 0},
            {"no-capture", NULL, "start the server, but judge it from outside alone", 0},
            {"chat-only", NULL, "send nothing to /v1/completions, and judge all through chat", 0},
            {"key-env", "NAME", "the environment variable that holds the key", 0},
            {0}},
    .example = "decodecheck audit -- llama-server -m model.gguf --port {port}\n"
               "decodecheck audit --url http://127.0.0.1:8000 --format html >audit.html",
    .run = run,
    .on_bad_usage = print_bad_usage};
