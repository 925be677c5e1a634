#include "tests/harness/harness.h"

#if defined(__x86_64__)
#define NATIVE "-march=native"
#else
#define NATIVE "-mcpu=native"
#endif

static const char *hash_under(const char *compiler, const char *level) {
    const char *program = t_path("bits");
    const dc_process_result *build = t_run(
        (dc_process_spec){.argv = T_ARGV(compiler, level, NATIVE, "-ffp-contract=fast", "-I.", "-Iinclude",
                                         "tests/reference/probes/bits.c", "reference/stages/penalty.c",
                                         "reference/half.c", "reference/dialect.c", "-lm", "-o", program)});
    t_expect_exit(build, 0);
    return t_run((dc_process_spec){.argv = T_ARGV(program)})->out;
}

Test(flags, the_reference_gives_the_same_bits_under_any_optimisation) {
    const char *plain = hash_under("cc", "-O0");
    cr_assert_gt(strlen(plain), 8);
    cr_assert_str_eq(hash_under("cc", "-O3"), plain);
    cr_assert_str_eq(hash_under("cc", "-Ofast"), plain);
    cr_assert_str_eq(hash_under("clang", "-Ofast"), plain);
}
