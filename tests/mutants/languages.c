/* The sites of the languages that tree-sitter parses. Nothing is built. */
#include "tests/mutants/project.h"

#define SAMPLES "tests/mutants/languages"

static const dc_process_result *list(const char *name, const char *text) {
    add_file(name, text);
    return mutate(name, "--list");
}

/* After a change of the operators, read what `decodecheck mutate FILE --list >FILE.txt` changes. */
Test(languages, each_sample_gives_the_mutants_listed_beside_it) {
    static const char *const NAMES[] = {"sample.py",    "sample.rs",   "sample.cu",
                                        "sample.metal", "sample.comp", "sample.mm"};
    for (size_t i = 0; i < DC_COUNT(NAMES); i++) {
        const dc_process_result *run = mutate_in(SAMPLES, NAMES[i], "--list");
        t_expect_exit(run, 0);
        cr_expect_str_eq(run->out, t_read(t_format(SAMPLES "/%s.txt", NAMES[i])));
    }
}

Test(languages, a_syntax_error_in_python_or_rust_is_refused_with_its_line) {
    const dc_process_result *python = list("s.py", "a = 1\nb = 2 +* 3\n");
    t_expect_exit(python, 2);
    t_expect_in(python->err, "cannot parse s.py: line 2");
    const dc_process_result *rust = list("s.rs", "fn f() {\n    let a = 1 +;\n}\n");
    t_expect_exit(rust, 2);
    t_expect_in(rust->err, "cannot parse s.rs: line 2");
}

Test(languages, a_kernel_says_what_it_leaves_out) {
    t_expect_in(mutate_in(SAMPLES, "sample.metal", "--list")->err, "gets no mutants: line 10\n");
    const dc_process_result *prose = list("s.cu", "This is no kernel, and 1 + 1 is no site in it.\n");
    t_expect_exit(prose, 2);
}

Test(languages, a_flag_makes_a_header_a_kernel) {
    add_file("s.h", "#include <hip/hip_runtime.h>\n__global__ void f(int *a) { *a = threadIdx.x < 3; }\n");
    t_expect_in(mutate("s.h", "--list", "--", "-x", "hip")->out, "s.h:f: *a = threadIdx.x {< => <=} 3");
}

Test(languages, a_python_file_as_an_editor_saves_it) {
    const char *clean = list("s.py", "def f(a):\n    return a < 3\n")->out;
    t_expect_in(clean, "s.py:f: return a {< => <=} 3");
    cr_expect_str_eq(list("s.py", "\xef\xbb\xbf"
                                  "def f(a):\r\n\treturn a < 3  # caf\xe9")
                         ->out,
                     clean);
}

Test(languages, a_module_of_the_project_does_not_hide_the_parsers_own) {
    add_file("json.py", "raise SystemExit(1)\n");
    t_expect_exit(list("s.py", "a = 1\n"), 0);
}

Test(languages, a_function_is_found_by_its_own_name_or_its_class) {
    const char *all = mutate_in(SAMPLES, "sample.py", "--list", "--function", "Sampler.accept")->out;
    cr_expect(strstr(all, "Sampler.accept:") && !strstr(all, "kernel:"));
    cr_expect_str_eq(mutate_in(SAMPLES, "sample.py", "--list", "--function", "accept")->out, all);
    cr_expect_str_eq(mutate_in(SAMPLES, "sample.py", "--list", "--function", "Sampler")->out, all);
    t_expect_exit(mutate_in(SAMPLES, "sample.py", "--list", "--function", "acc"), 2);
}

/* The tests of a script would seem to kill a mutant that is no program. */
Test(languages, a_python_edit_of_several_lines_is_still_python) {
    add_file(
        "s.py",
        "def f(a, b):\n    if (a and\n            b):\n        a[0] = 1; a[1] = \\\n  2\n    return a\n");
    const dc_process_result *run =
        mutate("s.py", "--build", "python3 -m py_compile s.py", "--test", "python3 s.py && echo ok runs");
    t_expect_in(run->out, "{a[1] = 2 => pass}");
    t_expect_in(run->out, " 0 unbuildable");
}

Test(languages, a_python_without_the_parsers_says_what_to_do) {
    add_file("s.py", "a = 1\n");
    add_file("bare", "#!/bin/sh\nexec python3 -S \"$@\"\n");
    in_project("chmod +x bare");
    const dc_process_result *run =
        t_run((dc_process_spec){.argv = T_ARGV(t_built("decodecheck"), "mutate", "s.py", "--list"),
                                .env = T_ARGV("DECODECHECK_PYTHON=./bare"),
                                .cwd = t_path("project")});
    t_expect_exit(run, 2);
    t_expect_in(run->err, "run `make parsers`");
}

Test(languages, python_that_no_arm_reaches_has_no_coverage) {
    add_file("s.py",
             "def f(a):\n    if a > 0:\n        return a\n    for b in a:\n        if b < 5: return b + 2\n");
    const dc_process_result *run = mutate("s.py", "--test", "python3 -c 'import s; assert s.f(1) == 1'",
                                          "--operator", "boundary", "--operator", "arithmetic");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "survived        2  s.py:f: if a {> => >=} 0");
    t_expect_in(run->out, "2 no coverage");
}

/* The preprocessor stands in for the shader's compiler. */
Test(languages, a_branch_of_a_shader_that_is_not_compiled_has_no_coverage) {
    add_file("s.comp", "void main() {\n#if 0\n    a = b + c;\n#endif\n    a = b * c;\n}\n");
    const dc_process_result *run = mutate(
        "s.comp", "--build", "cc -E -P -x c s.comp -o s.out && ! grep decodecheck s.out", "--test",
        "grep -q 'b \\* c;' s.out && echo ok product || echo FAIL product", "--operator", "arithmetic");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "1 no coverage");
}
