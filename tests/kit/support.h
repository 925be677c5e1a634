/* What the kit's suites share. */
#ifndef DC_TESTS_KIT_SUPPORT_H
#define DC_TESTS_KIT_SUPPORT_H

#include "fixtures/kit/kit.h"
#include "tests/harness/harness.h"

/* Writes a kit into the scratch folder "kit", with these options of `cases`, and returns its path. */
const char *t_kit_with(const char *const *options);
#define t_kit(...) t_kit_with(T_ARGV(__VA_ARGS__))
/* Without the three large vocabularies. */
#define t_small_kit(...) t_kit("--max-vocab", "1003", __VA_ARGS__)

/* Runs examples/kit/runner.c on a kit. Unless `old` is NULL, its one occurrence is replaced first. */
void t_run_example(const char *kit, const char *old, const char *replacement);
/* The same for any example, which is always edited. */
void t_run_edited(const char *example, const char *kit, const char *old, const char *replacement);

/* Of the inputs of the kit's small cases. */
uint64_t t_kit_fingerprint(dc_kit kit);

/* The JSON verdict on a kit, which must come with this exit status. */
const cJSON *t_kit_verdict(const char *kit, int status);

#endif
