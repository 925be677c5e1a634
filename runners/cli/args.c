#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runners/cli/cli.h"
#include "support/nearest.h"

/* Not getopt_long: it takes any unique prefix of a name, so a new option would break users' scripts. */
static const dc_option *find_option(const dc_command *command, const char *word, const char **inline_value) {
    const size_t length = strcspn(word, "=");
    *inline_value = word[length] ? word + length + 1 : NULL;
    for (const dc_option *option = command->options; option && option->name; option++) {
        if (word[1] == '-' && length == strlen(option->name) + 2 &&
            strncmp(word + 2, option->name, length - 2) == 0)
            return option;
        if (option->letter && word[1] == option->letter) {
            *inline_value = word[2] ? word + 2 : NULL;
            return option;
        }
    }
    return NULL;
}

static bool is_allowed(const char *choices, const char *value) {
    if (!strchr(choices, '|'))
        return true;
    for (const char *at = choices; *at; at += *at == '|') {
        const size_t length = strcspn(at, "|");
        if (length == strlen(value) && strncmp(at, value, length) == 0)
            return true;
        at += length;
    }
    return false;
}

static bool fail_unknown(const dc_command *command, const char *word, dc_error *error) {
    char name[64];
    const char *bare = word + strspn(word, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    dc_nearest nearest = {.word = name};
    for (const dc_option *option = command->options; option && option->name; option++)
        dc_nearest_offer(&nearest, option->name);
    if (nearest.name)
        return dc_fail(error, "unknown option %s; did you mean --%s?", word, nearest.name);
    return dc_fail(error, "unknown option %s", word);
}

/* Takes the option at argv[*at], and moves *at onto its value if that is the next word. */
static bool take_option(dc_args *args, int argc, char **argv, int *at, dc_error *error) {
    const char *word = argv[*at], *value;
    const dc_option *option = find_option(args->command, word, &value);
    if (!option)
        return fail_unknown(args->command, word, error);
    if (!option->value && value)
        return dc_fail(error, "--%s takes no value", option->name);
    if (option->value && !value) {
        if (*at + 1 == argc)
            return dc_fail(error, "--%s needs a value: %s", option->name, option->value);
        value = argv[++*at];
    }
    if (option->value && !is_allowed(option->value, value))
        return dc_fail(error, "--%s is one of %s, not \"%s\"", option->name, option->value, value);
    args->given[args->given_count++] = (struct dc_given){option, value ? value : ""};
    return true;
}

bool dc_args_parse(const dc_command *command, int argc, char **argv, dc_args *args, dc_error *error) {
    *args = (dc_args){.command = command,
                      .operands = calloc((size_t)argc, sizeof *args->operands),
                      .given = calloc((size_t)argc, sizeof *args->given),
                      .rest = (const char *const *)argv + argc};
    if (!args->operands || !args->given)
        return dc_fail_memory(error);
    bool ok = true;
    for (int at = 1; at < argc; at++) {
        if (strcmp(argv[at], "--") == 0) {
            args->rest = (const char *const *)argv + at + 1;
            args->rest_count = (size_t)(argc - at - 1);
            break;
        }
        if (argv[at][0] != '-' || !argv[at][1])
            args->operands[args->operand_count++] = argv[at];
        else if (!take_option(args, argc, argv, &at, ok ? error : NULL))
            ok = false;
    }
    if (ok && args->rest_count && !strstr(command->usage, "-- "))
        return dc_fail(error, "%s takes nothing after --", command->name);
    return ok;
}

void dc_args_free(dc_args *args) {
    free(args->operands);
    free(args->given);
}

const char *dc_arg_at(const dc_args *args, const char *name, size_t index) {
    for (size_t i = 0; i < args->given_count; i++)
        if (strcmp(args->given[i].option->name, name) == 0 && index-- == 0)
            return args->given[i].value;
    return NULL;
}

const char *dc_arg(const dc_args *args, const char *name, const char *fallback) {
    for (size_t i = args->given_count; i-- > 0;)
        if (strcmp(args->given[i].option->name, name) == 0)
            return args->given[i].value;
    return fallback;
}

bool dc_flag(const dc_args *args, const char *name) {
    return dc_arg(args, name, NULL) != NULL;
}

bool dc_arg_int(const dc_args *args, const char *name, int64_t low, int64_t high, int64_t *value,
                dc_error *error) {
    const char *text = dc_arg(args, name, NULL);
    if (!text)
        return true;
    char *end;
    errno = 0;
    const long long parsed = strtoll(text, &end, 10);
    if (errno || end == text || *end || parsed < low || parsed > high)
        return dc_fail(error, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"", name,
                       low, high, text);
    *value = parsed;
    return true;
}

bool dc_arg_jobs(const dc_args *args, int64_t most, int64_t *jobs, dc_error *error) {
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
    *jobs = cores < 1 ? 1 : cores > most ? most : cores;
    return dc_arg_int(args, "jobs", 1, 256, jobs, error);
}

bool dc_arg_double(const dc_args *args, const char *name, double low, double high, double *value,
                   dc_error *error) {
    const char *text = dc_arg(args, name, NULL);
    if (!text)
        return true;
    char *end;
    const double parsed = strtod(text, &end);
    if (end == text || *end || !(parsed >= low && parsed <= high))
        return dc_fail(error, "--%s takes a number from %g to %g, not \"%s\"", name, low, high, text);
    *value = parsed;
    return true;
}
