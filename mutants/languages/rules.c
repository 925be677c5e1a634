#include "mutants/languages/rules.h"

dc_language_rules dc_rules_of(dc_language language) {
    static const dc_language_rules RULES[] = {
        [DC_LANGUAGE_C] = {.needs_build = true, .preprocessed = true, .trap = "__builtin_trap()"},
        [DC_LANGUAGE_CXX] = {.needs_build = true, .preprocessed = true, .trap = "__builtin_trap()"},
        [DC_LANGUAGE_PYTHON] = {.trap = "__import__('os')._exit(70)", .compile_error = "SyntaxError"},
        [DC_LANGUAGE_RUST] = {.trap = "if true { std::process::abort() }",
                              .compile_error = "error: could not compile"},
        /* Neither the host nor the device may write there. */
        [DC_LANGUAGE_CUDA] = {.trap = "*(volatile int *)0 = 0"},
        [DC_LANGUAGE_METAL] = {.trap = "decodecheck_undeclared", .trap_stops_build = true},
        [DC_LANGUAGE_GLSL] = {.trap = "decodecheck_undeclared", .trap_stops_build = true},
        [DC_LANGUAGE_OBJCXX] = {.needs_build = true, .trap = "__builtin_trap()"},
    };
    return (size_t)language < DC_COUNT(RULES) ? RULES[language] : (dc_language_rules){.trap = NULL};
}
