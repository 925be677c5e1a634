/* The renderers that every report is built from: escapes, tables and JUnit. */
#include "reports/junit.h"
#include "reports/table.h"
#include "tests/harness/harness.h"

static FILE *begin(void) {
    return fopen(t_path("report"), "w");
}

static const char *end(FILE *out) {
    fclose(out);
    return t_read(t_path("report"));
}

static const char *escaped(dc_markup markup, const char *text) {
    FILE *out = begin();
    dc_put_text(out, markup, text);
    return end(out);
}

Test(escape, nothing_can_drive_a_terminal) {
    cr_expect_str_eq(escaped(DC_TERMINAL, "\x1b[2J\r\n\xff\xc2\x9b <\xc3\xa9>"),
                     "\\x1b[2J\\x0d\\x0a\\xff\\u009b <\xc3\xa9>");
}

Test(escape, markup_stays_text) {
    cr_expect_str_eq(escaped(DC_XML, "<a b=\"c\">&'\x01"), "&lt;a b=&quot;c&quot;&gt;&amp;&#39;\\x01");
    cr_expect_str_eq(escaped(DC_MARKDOWN, "[a](http://b) |*_c_ top_k <i>"),
                     "\\[a\\](http\\://b) \\|\\*\\_c\\_ top_k &lt;i&gt;");
}

Test(escape, lines_are_indented_and_ended) {
    FILE *out = begin();
    dc_put_lines(out, DC_TERMINAL, "> ", "a\tb\n\x07");
    dc_put_lines(out, DC_TERMINAL, "> ", "");
    cr_expect_str_eq(end(out), "> a\tb\n> \\x07\n");
}

static const char *table_as(dc_markup markup) {
    dc_table table = {.columns = 3};
    const char *const cells[] = {"name", "rows", "note", "\xc3\xa9|<", "7", "ok", "b", "12000"};
    for (size_t i = 0; i < DC_COUNT(cells); i++)
        dc_table_cell(&table, "%s", cells[i]);
    FILE *out = begin();
    cr_expect(dc_table_print(out, markup, &table));
    return end(out);
}

Test(table, aligns_text_left_and_numbers_right) {
    cr_expect_str_eq(table_as(DC_TERMINAL), "name   rows  note\n"
                                            "\xc3\xa9|<       7  ok\n"
                                            "b     12000\n");
}

Test(table, escapes_markdown_and_html) {
    cr_expect_str_eq(table_as(DC_MARKDOWN), "| name    |  rows | note |\n"
                                            "| ------- | ----: | ---- |\n"
                                            "| \xc3\xa9\\|&lt; |     7 | ok   |\n"
                                            "| b       | 12000 |      |\n");
    t_expect_in(table_as(DC_XML),
                "<tr><td>\xc3\xa9|&lt;</td><td style=\"text-align:right\">7</td><td>ok</td></tr>");
}

Test(junit, counts_and_escapes_cases) {
    const dc_junit_case cases[] = {{"good", DC_PASS, NULL, NULL, 0.25, NULL, 0},
                                   {"a\"b", DC_FAIL, "x < y", "one\n]]>\x1b", 0.5, NULL, 0},
                                   {"broken", DC_ERROR, NULL, NULL, 0, NULL, 0},
                                   {"also", DC_ERROR, "why", NULL, 0, NULL, 0}};
    FILE *out = begin();
    dc_report_junit(out, "a&b", cases, DC_COUNT(cases));
    const char *xml = end(out);
    t_expect_in(xml, "<testsuite name=\"a&amp;b\" tests=\"4\" failures=\"1\" errors=\"2\" time=\"0.750\"");
    t_expect_in(xml, "name=\"good\" time=\"0.250\">\n    </testcase>");
    t_expect_in(xml, "name=\"a&quot;b\"");
    t_expect_in(xml, "<failure message=\"x &lt; y\">one\n]]&gt;\\x1b\n</failure>");
    t_expect_in(xml, "<error message=\"why\">why\n</error>");
}
