#include "tests/kit/support.h"

const char *t_kit_with(const char *const *options) {
    const char *argv[24] = {t_built("decodecheck"), "cases", t_path("kit")};
    for (size_t i = 0; options[i]; i++)
        argv[3 + i] = options[i];
    t_expect_exit(t_run((dc_process_spec){.argv = argv}), 0);
    return argv[2];
}

void t_run_example(const char *kit, const char *old, const char *replacement) {
    const char *runner = t_built("examples/kit-runner");
    if (old) {
        const char *source = t_read("examples/kit/runner.c"), *at = strstr(source, old);
        cr_assert(at && !strstr(at + 1, old), "the example must hold this exactly once: %s", old);
        const char *edited = t_format("%.*s%s%s", (int)(at - source), source, replacement, at + strlen(old));
        runner = t_path("runner");
        const char *const *compile = T_ARGV("cc", "-ffp-contract=off", "-Iexamples/kit",
                                            t_write("runner.c", edited), "-o", runner, "-lm");
        t_expect_exit(t_run((dc_process_spec){.argv = compile}), 0);
    }
    t_expect_exit(t_run((dc_process_spec){.argv = T_ARGV(runner, kit)}), 0);
}

const cJSON *t_kit_verdict(const char *kit, int status) {
    const dc_process_result *run = t_decodecheck("check", kit, "--format", "json");
    t_expect_exit(run, status);
    return t_parse(run->out);
}
