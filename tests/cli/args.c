#include "runners/cli/cli.h"
#include "tests/harness/harness.h"

static const dc_option OPTIONS[] = {{"output", "FILE", "", 'o'},
                                    {"format", "text|json", "", 0},
                                    {"count", "N", "", 0},
                                    {"quiet", NULL, "", 'q'},
                                    {0}};
static const dc_command WITH_REST = {.name = "try", .usage = "FILE... -- COMMAND", .options = OPTIONS};
static const dc_command WITHOUT_REST = {.name = "try", .usage = "FILE...", .options = OPTIONS};

static dc_args args;
static dc_error error;

static void free_args(void) {
    dc_args_free(&args);
    args = (dc_args){0};
}

static bool parse(const dc_command *command, const char *const *argv) {
    int argc = 0;
    while (argv[argc])
        argc++;
    free_args();
    return dc_args_parse(command, argc, (char **)argv, &args, &error);
}

TestSuite(args, .fini = free_args);

Test(args, takes_options_in_every_form) {
    const char *const *argv =
        T_ARGV("try", "a", "--output=x=y", "-oz", "-", "-o", "--w", "-q", "--", "--count", "b");
    cr_assert(parse(&WITH_REST, argv));
    cr_expect(args.operand_count == 2 && strcmp(args.operands[1], "-") == 0);
    cr_expect_str_eq(dc_arg_at(&args, "output", 0), "x=y");
    cr_expect_str_eq(dc_arg_at(&args, "output", 1), "z");
    cr_expect_null(dc_arg_at(&args, "output", 3));
    cr_expect_str_eq(dc_arg(&args, "output", NULL), "--w");
    cr_expect_str_eq(dc_arg(&args, "format", "text"), "text");
    cr_expect(dc_flag(&args, "quiet") && !dc_flag(&args, "count"));
    cr_expect(args.rest_count == 2 && args.rest[2] == NULL);
}

Test(args, names_what_is_wrong) {
    const char *const cases[][2] = {
        {"--out", "did you mean --output?"}, {"--fromat=json", "did you mean --format?"},
        {"-x", "unknown option -x"},         {"--quiet=1", "takes no value"},
        {"--count", "needs a value"},        {"--format=js", "one of text|json"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        cr_expect_not(parse(&WITH_REST, T_ARGV("try", cases[i][0])));
        t_expect_in(error.message, cases[i][1]);
    }
    cr_expect_not(parse(&WITHOUT_REST, T_ARGV("try", "--", "more")));
}

Test(args, keeps_sound_options_after_an_error) {
    const char *const *argv = T_ARGV("try", "--first", "--format", "json", "--second");
    cr_expect_not(parse(&WITH_REST, argv));
    t_expect_in(error.message, "--first");
    cr_expect_str_eq(dc_arg(&args, "format", "text"), "json");
}

Test(args, numbers_must_be_whole_words_within_range) {
    const char *const bad[] = {"", "3x", "11", "-1", "nan", "99999999999999999999"};
    int64_t whole = 5;
    double real = 5;
    for (size_t i = 0; i < DC_COUNT(bad); i++) {
        cr_assert(parse(&WITH_REST, T_ARGV("try", "--count", bad[i])));
        cr_expect_not(dc_arg_int(&args, "count", 0, 10, &whole, &error), "%s", bad[i]);
        cr_expect_not(dc_arg_double(&args, "count", 0, 10, &real, &error), "%s", bad[i]);
    }
    cr_expect(dc_arg_int(&args, "output", 0, 1, &whole, &error) && whole == 5 && real == 5);
    cr_assert(parse(&WITH_REST, T_ARGV("try", "--count", "10")));
    cr_expect(dc_arg_int(&args, "count", 0, 10, &whole, &error) && whole == 10);
}

Test(signals, set_the_flag_and_end_the_program_later, .signal = SIGTERM) {
    const volatile sig_atomic_t *cancel = dc_cancel_on_signals();
    dc_end_if_cancelled();
    raise(SIGINT);
    if (*cancel == SIGINT)
        raise(SIGTERM);
    dc_end_if_cancelled();
}
