#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "reports/escape.h"
#include "runners/cli/cli.h"
#include "runners/cli/manual.h"
#include "support/nearest.h"

static const dc_command *const COMMANDS[] = {
#define DC_COMMAND(name) &dc_command_##name,
#include "runners/cli/commands.def"
#undef DC_COMMAND
    NULL};

static void print_overview(FILE *out) {
    fputs("decodecheck: a correctness oracle and test harness for LLM decoding\n\n"
          "Usage: decodecheck COMMAND [arguments]\n\n",
          out);
    for (size_t i = 0; COMMANDS[i]; i++)
        fprintf(out, "  %-9s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\n`decodecheck COMMAND --help` gives its options and an example.\n", out);
}

static void print_help(const dc_command *command) {
    printf("Usage: decodecheck %s %s\n\n", command->name, command->usage);
    dc_put_lines(stdout, DC_TERMINAL, "", command->description);
    puts("\nOptions:");
    for (const dc_option *option = command->options; option && option->name; option++) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        if (width > 26)
            printf("\n%28s%s\n", "", option->help);
        else
            printf("%*s%s\n", 28 - width, "", option->help);
    }
    printf("  %-26s%s\n\nExample:\n", "-h, --help", "print this text");
    dc_put_lines(stdout, DC_TERMINAL, "  ", command->example);
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int run_command(const dc_command *command, int argc, char **argv) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (asks_for_help(argv[i])) {
            print_help(command);
            return DC_EXIT_OK;
        }
    dc_args args;
    dc_error error;
    int status;
    if (dc_args_parse(command, argc, argv, &args, &error)) {
        status = command->run(&args);
    } else {
        status = dc_complain("%s (see `decodecheck %s --help`)", error.message, command->name);
        if (command->on_bad_usage)
            command->on_bad_usage(&args, error.message);
    }
    dc_args_free(&args);
    return status;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return DC_EXIT_ERROR;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0 && !asks_for_help(argv[2]))
        return dispatch(3, (char *[]){argv[0], argv[2], "--help", NULL});
    if (strcmp(argv[1], "--manual") == 0) {
        dc_report_manual(stdout, COMMANDS);
        return DC_EXIT_OK;
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_overview(stdout);
        return DC_EXIT_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("decodecheck " DC_VERSION);
        return DC_EXIT_OK;
    }
    dc_nearest nearest = {.word = argv[1]};
    for (size_t i = 0; COMMANDS[i]; i++) {
        if (strcmp(argv[1], COMMANDS[i]->name) == 0)
            return run_command(COMMANDS[i], argc - 1, argv + 1);
        dc_nearest_offer(&nearest, COMMANDS[i]->name);
    }
    if (nearest.name)
        return dc_complain("unknown command \"%s\"; did you mean \"%s\"?", argv[1], nearest.name);
    return dc_complain("unknown command \"%s\" (see `decodecheck --help`)", argv[1]);
}

int main(int argc, char **argv) {
    signal(SIGCHLD, SIG_DFL); /* if our parent left it ignored, children's exit codes would be lost */
    const int status = dispatch(argc, argv);
    dc_progress_done();
    const bool written = fflush(stdout) == 0 && !ferror(stdout);
    dc_end_if_cancelled();
    if (!written)
        return dc_complain("cannot write to standard output: %s", strerror(errno));
    return status;
}
