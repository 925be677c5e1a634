/* What every subcommand shares: its description, its parsed arguments and its messages. */
#ifndef DC_CLI_H
#define DC_CLI_H

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

#include "support/fail.h"

enum { DC_EXIT_OK, DC_EXIT_FINDING, DC_EXIT_ERROR };

typedef struct dc_option {
    const char *name;  /* without the dashes */
    const char *value; /* "FILE"; "a|b|c" allows only those words; NULL for a flag */
    const char *help;
    char letter; /* a short form, or 0 */
} dc_option;

typedef struct dc_args dc_args;

/* --help and the manual page are made from this. */
typedef struct dc_command {
    const char *name;
    const char *summary;      /* one line */
    const char *usage;        /* what follows the name: "TRACE... [options]" */
    const char *description;  /* paragraphs, wrapped at 100 columns, with the exit codes */
    const dc_option *options; /* ends with a zeroed one */
    const char *example;      /* one command a line */
    int (*run)(const dc_args *args);
    /* If not NULL: called after bad usage has been reported, to print it in the chosen format too. */
    void (*on_bad_usage)(const dc_args *args, const char *message);
} dc_command;

struct dc_args {
    const dc_command *command;
    const char **operands; /* those before "--" */
    size_t operand_count;
    const char *const *rest; /* those after "--", NULL-terminated */
    size_t rest_count;
    struct dc_given {
        const dc_option *option;
        const char *value;
    } * given;
    size_t given_count;
};

/* argv[0] is the command's name. After an error `args` still holds every option that was sound. */
bool dc_args_parse(const dc_command *command, int argc, char **argv, dc_args *args, dc_error *error);
void dc_args_free(dc_args *args);

bool dc_flag(const dc_args *args, const char *name);
/* The last value given, or `fallback`. */
const char *dc_arg(const dc_args *args, const char *name, const char *fallback);
/* Value number `index` of an option that may repeat, or NULL. */
const char *dc_arg_at(const dc_args *args, const char *name, size_t index);
/* These leave `value` alone if the option is absent. */
bool dc_arg_int(const dc_args *args, const char *name, int64_t low, int64_t high, int64_t *value,
                dc_error *error);
bool dc_arg_double(const dc_args *args, const char *name, double low, double high, double *value,
                   dc_error *error);
/* --jobs; without it, the number of cores, up to `most`. */
bool dc_arg_jobs(const dc_args *args, int64_t most, int64_t *jobs, dc_error *error);

/* Prints "decodecheck: MESSAGE" on standard error, escaped, and returns DC_EXIT_ERROR. */
DC_PRINTF(1, 2) int dc_complain(const char *format, ...);
/* Rewrites one line on standard error, if that is a terminal, at most ten times a second. */
DC_PRINTF(1, 2) void dc_progress(const char *format, ...);
/* Erases that line. */
void dc_progress_done(void);

/* From now on SIGINT, SIGTERM and SIGHUP store their number in the returned flag, for dc_process_spec.cancel,
 * instead of ending the program. The command cleans up and returns; main then ends by that signal. */
const volatile sig_atomic_t *dc_cancel_on_signals(void);
/* If such a signal came, ends the program by it, so that a calling shell stops too. */
void dc_end_if_cancelled(void);

#define DC_COMMAND(name) extern const dc_command dc_command_##name;
#include "runners/cli/commands.def"
#undef DC_COMMAND

#endif
