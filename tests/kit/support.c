#include "tests/kit/support.h"

#include "support/rng.h"

const char *t_kit_with(const char *const *options) {
    const char *argv[24] = {t_built("decodecheck"), "cases", t_path("kit")};
    for (size_t i = 0; options[i]; i++)
        argv[3 + i] = options[i];
    t_expect_exit(t_run((dc_process_spec){.argv = argv}), 0);
    return argv[2];
}

void t_run_edited(const char *example, const char *kit, const char *old, const char *replacement) {
    const char *source = t_read(example), *at = strstr(source, old), *runner = t_path("runner");
    cr_assert(at && !strstr(at + 1, old), "the example must hold this exactly once: %s", old);
    const char *edited = t_format("%.*s%s%s", (int)(at - source), source, replacement, at + strlen(old));
    const char *const *compile =
        T_ARGV("cc", "-ffp-contract=off", "-Iexamples/kit", t_write("runner.c", edited), "-o", runner, "-lm");
    t_expect_exit(t_run((dc_process_spec){.argv = compile}), 0);
    t_expect_exit(t_run((dc_process_spec){.argv = T_ARGV(runner, kit)}), 0);
}

void t_run_example(const char *kit, const char *old, const char *replacement) {
    if (old)
        t_run_edited("examples/kit/runner.c", kit, old, replacement);
    else
        t_expect_exit(t_run((dc_process_spec){.argv = T_ARGV(t_built("examples/kit-runner"), kit)}), 0);
}

const cJSON *t_kit_verdict(const char *kit, int status) {
    const dc_process_result *run = t_decodecheck("check", kit, "--format", "json");
    t_expect_exit(run, status);
    return t_parse(run->out);
}

uint64_t t_kit_fingerprint(dc_kit kit) {
    kit.max_vocab = 1003;
    dc_kit_shape shapes[DC_KIT_MAX_CASES];
    const size_t count = dc_kit_shapes(&kit, shapes);
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        dc_kit_case made;
        cr_assert(dc_kit_case_make(&kit, &shapes[i], &made, NULL));
        for (dc_kit_role role = 0; role < DC_KIT_ROLE_COUNT; role++)
            if (made.inputs[role])
                hash =
                    dc_mix(hash) ^ dc_hash(made.inputs[role], dc_kit_array_of(&kit, &shapes[i], role).bytes);
        dc_kit_case_free(&made);
    }
    return hash;
}
