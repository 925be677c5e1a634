#include "tests/harness/harness.h"

static const char *count_skips(const char *tap) {
    const dc_process_result *run =
        t_run((dc_process_spec){.argv = T_ARGV("scripts/count-skips", t_write("unit.tap", tap))});
    t_expect_exit(run, 0);
    return run->out;
}

Test(skips, are_named_and_counted_by_reason) {
    cr_expect_str_eq(count_skips("ok - a::ran  (0.01s)\n"), "skipped: none\n");
    cr_expect_str_eq(count_skips("ok - a::x  # SKIP no GPU\nok - a::ran  (0.01s)\nok - b::y  # SKIP \n"
                                 "ok - c::z  # SKIP no GPU\n"),
                     "skipped 2: no GPU\n    a::x\n    c::z\nskipped 1: no reason given\n    b::y\n");
}
