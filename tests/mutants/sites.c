/* Which mutants a source gives, and their names. Nothing is built. */
#include "tests/mutants/project.h"

static const char *list(const char *name, const char *text) {
    add_file(name, text);
    const dc_process_result *run = mutate(name, "--list");
    t_expect_exit(run, 0);
    return run->out;
}

static void expect_all(const char *text, const char *const *parts) {
    for (; *parts; parts++)
        t_expect_in(text, *parts);
}

Test(sites, every_operator_in_c) {
    const char *names =
        list("s.c", "float fminf(float, float);\n"
                    "float f(float *x, int n) {\n    float sum = 0.5f;\n"
                    "    for (int i = 0; i < n; i++) {\n"
                    "        if (x[i] <= 0 || n == 7) continue;\n"
                    "        if (sum > 9 && i) { sum = 1; break; }\n"
                    "        sum += fminf(x[i], 2)**x;\n    }\n    return n ? sum : -sum;\n}\n");
    expect_all(names, T_ARGV("{continue => break}", "{break => continue}", "{x[i] <= 0 || n == 7 => n == 7}",
                             "{sum > 9 && i => sum > 9}", "if ({sum > 9 && i => 1})", "return {n => 0} ?",
                             "{if (x[i] <= 0 || n == 7) continue; => }", "{sum = 1; => }", "x[i] {<= => <} 0",
                             "n {== => !=} 7", "sum {+= => -=}", "{0.5f => 0.25f}", "{7 => 8}",
                             "{fminf => fmaxf}", "{- => +}sum"));
    const char *json = mutate("s.c", "--list", "--format", "stryker", "--only", "{* => /}")->out;
    t_expect_in(json, "\"replacement\":\"/ \""); /* without the space it would open a comment */
}

Test(sites, templates_overloads_and_macros_in_a_cxx_header_named_h) {
    const char *names = list("s.h", "#define LIMIT 4\n#define CHECK(c) do { if (!(c)) return 0; } while (0)\n"
                                    "#define ID(x) x\nstruct Big {}; bool operator<(Big, Big);\n"
                                    "template <class T> struct Box {\n  int pick(T a, T b, int n) {\n"
                                    "    CHECK(n > LIMIT);\n#if 0\n    n = n - 99;\n#endif\n"
                                    "    return a < b && ID(n) + 2;\n  }\n};\n");
    expect_all(names,
               T_ARGV("s.h:LIMIT: {4 => 5}", "Box::pick: CHECK(n {> => >=} LIMIT)", "{CHECK(n > LIMIT); => }",
                      "a {< => <=} b", "=> ID(n) + 2}", "ID(n) {+ => -} 2"));
    cr_expect_null(strstr(names, "n - "));
    cr_expect_null(strstr(names, "while ({0"));
}

Test(sites, ids_hold_when_lines_move) {
    add_file("s.c", "int f(int a) { return a < 3; }\nint g(int a) { return a < 3; }\n");
    const char *before =
        t_format("%.8s", strchr(mutate("s.c", "--list", "--only", "g: return a {<")->out, '\n') + 1);
    add_file("s.c", "/* moved */\n\nint g(int a) {\n    return a /* and wrapped */\n  <3;\n}\nint f(int a) { "
                    "return a < 3; }\n");
    t_expect_in(mutate("s.c", "--list", "--only", before)->out, "s.c:g: return a {< => <=}3");
}

Test(sites, equal_statements_are_numbered_and_then_ambiguous) {
    t_expect_in(list("s.c", "void g(void);\nvoid f(void) { g(); g(); }\n"), "{g(); => } #2");
    const dc_process_result *run = mutate("s.c", "--list", "--only", "{g(); => }");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "fits 2 mutants");
}

Test(sites, subsets) {
    add_file("s.c", "int f(int a) { return a < 3; }\nint g(int a) { return a + 5; }\n");
    const char *one = mutate("s.c", "--list", "--function", "g", "--operator", "constant")->out;
    cr_expect(strstr(one, "{5 => 6}") && !strstr(one, "{+") && !strstr(one, "s.c:f"));
    cr_expect_null(strstr(mutate("s.c", "--list", "--lines", "s.c:1-1")->out, "s.c:g"));
    const cJSON *sample = t_parse(mutate("s.c", "--list", "--sample", "3", "--format", "stryker")->out);
    cr_expect_eq(cJSON_GetArraySize(t_at(t_at(sample, "files")->child, "mutants")), 3);
    t_expect_exit(mutate("s.c", "--list", "--function", "h"), 2);
}

Test(sites, flags_reach_the_parser_but_write_nothing) {
    add_file("s.c", "#include <stddef.h>\n#ifdef ON\nsize_t f(void) { return 3; }\n#endif\n");
    t_expect_in(mutate("s.c", "--list")->err, "nothing to mutate");
    t_expect_in(mutate("s.c", "--list", "--", "-DON", "-MD", "-MF", "s.d", "-fconserve-stack")->out,
                "{3 => 4}");
    cr_expect_str_eq(in_project("ls"), "s.c\n");
}
