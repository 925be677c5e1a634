#include <stdlib.h>
#include <unistd.h>

#include "support/files.h"
#include "support/library.h"
#include "tests/harness/harness.h"

static const char *kept(char *text) {
    const char *copy = t_format("%s", text);
    free(text);
    return copy;
}

Test(files, reading_keeps_to_the_limit_and_names_the_path) {
    const char *path = t_write("four", "abcd");
    dc_error error;
    cr_expect_str_eq(kept(dc_file_read(path, 4, NULL, &error)), "abcd");
    cr_expect_null(dc_file_read(path, 3, NULL, &error));
    t_expect_in(error.message, "four: larger than the limit");
    cr_expect_null(dc_file_read(t_path(""), 100, NULL, &error));
    cr_expect_not(dc_file_write(t_path("no/folder"), "", 0, &error));
    t_expect_in(error.message, "no/folder");
    cr_expect_not(dc_folder_make(path, &error));
    t_expect_in(error.message, "not a folder");
}

Test(files, removing_a_folder_follows_no_link) {
    const char *outside = t_write("outside/file", "kept");
    t_write("inside/deep/file", "");
    cr_assert_eq(symlink(t_path("outside"), t_path("inside/link")), 0);
    cr_expect(dc_folder_remove(t_path("inside"), NULL));
    cr_expect_neq(access(t_path("inside"), F_OK), 0);
    cr_expect_str_eq(t_read(outside), "kept");
    cr_expect(dc_folder_remove(t_path("inside"), NULL));
}

Test(files, paths) {
    cr_expect_str_eq(kept(dc_path_join("a", "b")), "a/b");
    cr_expect_str_eq(kept(dc_path_join("a", "/b")), "/b");
    cr_expect_str_eq(kept(dc_path_folder("a/b/c")), "a/b");
    cr_expect_str_eq(kept(dc_path_folder("/a")), "/");
    cr_expect_str_eq(kept(dc_path_folder("a")), ".");
    t_expect_in(kept(dc_path_of_program(NULL)), "/tests/unit");
}

Test(fail, a_prefix_goes_ahead_and_long_text_is_cut) {
    dc_error error;
    cr_expect_not(dc_fail(&error, "%2000s", "cause"));
    cr_expect_not(dc_fail_within(&error, "file:%d", 3));
    cr_expect(strncmp(error.message, "file:3: ", 8) == 0 &&
              strlen(error.message) == sizeof error.message - 1);
    cr_expect_not(dc_fail(NULL, "unheard"));
}

Test(library, binds_a_function_or_says_what_to_install) {
    dc_error error;
    cr_expect_null(dc_library_open(T_ARGV("libnothing.so.1"), "libnothing-dev", &error));
    t_expect_in(error.message, "install libnothing-dev");
    void *library = dc_library_open(T_ARGV("libnothing.so.1", "libm.so.6", "libm.dylib"), "libc6", &error);
    double (*root)(double);
    cr_assert(library && dc_library_bind(library, "sqrt", &root, &error));
    cr_expect_eq(root(9), 3);
    cr_expect_not(dc_library_bind(library, "no_such_function", &root, &error));
}
