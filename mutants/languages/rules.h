/* What a campaign needs to know of a language. Zeroed is a script, which is read when the tests run. */
#ifndef DC_MUTANTS_LANGUAGES_RULES_H
#define DC_MUTANTS_LANGUAGES_RULES_H

#include "mutants/mutant.h"

typedef struct dc_language_rules {
    bool needs_build;      /* --build must compile it, and not the test command */
    bool preprocessed;     /* it takes #pragma, #line and #error, and flags from compile_commands.json */
    bool trap_stops_build; /* a shader cannot trap, so this shows only that the code is compiled */
    const char *trap;      /* or NULL; an expression that ends the program */
    /* Or NULL: what the test command prints if it compiled a mutant itself, and failed. */
    const char *compile_error;
} dc_language_rules;

dc_language_rules dc_rules_of(dc_language language);

#endif
