#include "runners/cli/cli.h"
#include "tests/harness/harness.h"

static const dc_command *const COMMANDS[] = {
#define DC_COMMAND(name) &dc_command_##name,
#include "runners/cli/commands.def"
#undef DC_COMMAND
    NULL};

Test(help, every_command_has_help_with_an_example_of_itself) {
    const char *overview = t_decodecheck("--help")->out;
    t_expect_in(overview, "Usage: decodecheck COMMAND");
    for (const dc_command *const *at = COMMANDS; *at; at++) {
        const dc_command *command = *at;
        t_expect_in(overview, command->summary);
        const dc_process_result *run = t_decodecheck(command->name, "--help");
        t_expect_exit(run, 0);
        t_expect_in(strstr(run->out, "\nExample:\n"), t_format("decodecheck %s", command->name));
        for (const dc_option *option = command->options; option && option->name; option++)
            t_expect_in(run->out, t_format("--%s ", option->name));
        cr_expect_str_eq(t_decodecheck("help", command->name)->out, run->out);
    }
}

Test(help, every_command_refuses_an_unknown_option) {
    for (const dc_command *const *at = COMMANDS; *at; at++) {
        const dc_process_result *run = t_decodecheck((*at)->name, "--no-such-option");
        t_expect_exit(run, 2);
        t_expect_in(run->err, "unknown option --no-such-option");
    }
    t_expect_exit(t_decodecheck("no-such-command"), 2);
    t_expect_exit(t_decodecheck("help", "no-such-command"), 2);
}

Test(help, the_manual_page_has_every_command_and_no_stray_request) {
    const char *page = t_decodecheck("--manual")->out;
    for (const dc_command *const *at = COMMANDS; *at; at++)
        t_expect_in(page, t_format("\n.SS decodecheck %s\n", (*at)->name));
    for (const char *line = page; (line = strstr(line, "\n."));) {
        line += 2;
        const char *request = t_format(" %.*s ", (int)strcspn(line, " \n"), line);
        t_expect_in(" SH SS TP PP RS RE B br sp nf fi nh ad ", request);
    }
}
