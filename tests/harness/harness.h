/* What the suites share. Tests run from the project's root, each in a process of its own. */
#ifndef DC_TESTS_HARNESS_H
#define DC_TESTS_HARNESS_H

#include <cjson/cJSON.h>
#include <criterion/criterion.h>
#include <string.h>

#include "support/process.h"

/* Everything returned here is freed, and the scratch folder removed, when the test's process ends. */

DC_PRINTF(1, 2) const char *t_format(const char *format, ...);
/* A path in this test's scratch folder. */
const char *t_path(const char *name);
/* A path in the build folder under test. */
const char *t_built(const char *name);
/* Writes a scratch file and returns its path. */
const char *t_write(const char *name, const char *text);
/* The same with every ' turned into ", so that JSON reads well in C. */
const char *t_write_json(const char *name, const char *text);
const char *t_read(const char *path);
/* Fails the test unless `text` is one JSON value. */
const cJSON *t_parse(const char *text);
/* The item at a path such as "findings.0.check", or NULL. The next two fail the test without it. */
const cJSON *t_at(const cJSON *json, const char *path);
double t_number(const cJSON *json, const char *path);
const char *t_text(const cJSON *json, const char *path);

/* Fails the test unless the program starts and exits by itself. */
const dc_process_result *t_run(dc_process_spec spec);
#define T_ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define t_decodecheck(...) t_run((dc_process_spec){.argv = T_ARGV(t_built("decodecheck"), __VA_ARGS__)})

/* Off Linux, skips the running test with this reason. */
#ifdef __linux__
#define t_needs_linux(reason) ((void)0)
#else
#define t_needs_linux(reason) cr_skip_test("needs Linux: " reason)
#endif

void t_expect_exit_at(const dc_process_result *run, int status, const char *file, int line);
void t_expect_in_at(const char *text, const char *part, const char *file, int line);
#define t_expect_exit(run, status) t_expect_exit_at(run, status, __FILE__, __LINE__)
#define t_expect_in(text, part) t_expect_in_at(text, part, __FILE__, __LINE__)

#endif
