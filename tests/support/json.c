#include "support/json.h"

#include <math.h>
#include <stdlib.h>

#include "support/files.h"
#include "support/rng.h"
#include "tests/harness/harness.h"

/* NULL if dc_json_print refuses. */
static const char *printed(cJSON *root) {
    FILE *out = fopen(t_path("out.json"), "w");
    const bool ok = dc_json_print(out, root);
    fclose(out);
    return ok ? t_read(t_path("out.json")) : NULL;
}

static const char *refusal(const char *text) {
    dc_error error;
    cr_assert_null(dc_json_load(t_write_json("in.json", text), &error), "%s", text);
    return t_format("%s", error.message);
}

Test(json, prints_short_exact_numbers) {
    cJSON *list = cJSON_CreateArray();
    const double values[] = {0.1, 0.1 + 0.2, 3, -0.0, 5e-324, NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < DC_COUNT(values); i++)
        dc_json_double(list, NULL, values[i]);
    dc_json_float(list, NULL, 1.3f);
    dc_json_int(list, NULL, INT64_MIN);
    cr_expect_str_eq(printed(list), "[0.1,0.30000000000000004,3,-0.0,5e-324,\"nan\",\"inf\",\"-inf\",1.3,"
                                    "-9223372036854775808]\n");
}

Test(json, random_bit_patterns_read_back) {
    enum { COUNT = 2000 };
    static double wide[COUNT];
    static float narrow[COUNT];
    dc_rng rng = {1};
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < COUNT; i++) {
        do {
            const uint64_t bits = dc_rng_next(&rng);
            memcpy(&wide[i], &bits, sizeof *wide);
            memcpy(&narrow[i], &bits, sizeof *narrow);
        } while (!isfinite(wide[i]) || !isfinite(narrow[i]));
        dc_json_double(list, NULL, wide[i]);
        dc_json_float(list, NULL, narrow[i]);
    }
    const cJSON *item = t_parse(printed(list))->child;
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT; i++, item = item->next->next)
        wrong += item->valuedouble != wide[i] || (float)item->next->valuedouble != narrow[i];
    cr_expect_eq(wrong, 0);
}

Test(json, mends_text_that_is_not_utf8) {
    cJSON *root = cJSON_CreateObject();
    dc_json_text(root, "k\xff", "\xc3\xa9\xc3\"\n");
    dc_json_text(root, "none", NULL);
    dc_json_bool(root, "yes", true);
    cr_expect_str_eq(printed(root),
                     "{\"k\xef\xbf\xbd\":\"\xc3\xa9\xef\xbf\xbd\\\"\\n\",\"none\":null,\"yes\":true}\n");
}

Test(json, refuses_a_document_with_a_missing_part) {
    cJSON *root = cJSON_CreateObject();
    cr_expect_null(dc_json_add(dc_json_array(dc_json_object(root, "a"), "b"), NULL, NULL));
    cr_expect_null(dc_json_int(NULL, "orphan", 1));
    cr_expect_null(printed(root));
}

Test(json, loads_what_editors_save) {
    cJSON *root =
        dc_json_load(t_write_json("in.json", "\xef\xbb\xbf{\r\n'a':'\\\\u0000\\\\'}\r\n\r\n"), NULL);
    cr_assert(root);
    cr_expect_str_eq(t_text(root, "a"), "\\u0000\\");
    cJSON_Delete(root);
}

Test(json, names_line_and_cause) {
    t_expect_in(refusal(""), "in.json:1: the file is empty");
    t_expect_in(refusal("{}\n\n{}"), "in.json:3: text after the end");
    t_expect_in(refusal("{'a':[1,{'b':'x:\\'',\n'c':{},\n'b':2}]}"),
                "in.json:3: the key \"b\" is given twice");
    t_expect_in(refusal("{\n'a':nope}"), "in.json:2: not valid JSON");
    t_expect_in(refusal("{'a':1,\n}"), "a comma before a closing bracket");
    t_expect_in(refusal("[1,]"), "a comma before a closing bracket");
    t_expect_in(refusal("{\n// note\n'a':1}"), "in.json:2: not valid JSON, which has no comments");
    t_expect_in(refusal("{'a':[1"), "ends too soon");
    t_expect_in(refusal("['a\\u0000b']"), "\\u0000");
    t_expect_in(refusal("\n['a\nb']"), "in.json:2: a string is not closed");
    t_expect_in(refusal("\xff\xfe{"), "not UTF-8");
    dc_error error;
    cr_assert(dc_file_write(t_path("nul.json"), "{}\0x", 4, &error));
    cr_expect_null(dc_json_load(t_path("nul.json"), &error));
}

Test(json, finds_the_line_of_an_item) {
    const char *path = t_write_json("in.json", "{'a':[1,\n'x',\n{'b':null}],\n'c':\n-2}");
    cJSON *root = dc_json_load(path, NULL);
    const char *const items[] = {"a.0", "a.1", "a.2.b", "c"};
    const int lines[] = {1, 2, 3, 5};
    for (size_t i = 0; i < DC_COUNT(items); i++) {
        dc_error error = {"wrong"};
        dc_json_fail_at(path, root, t_at(root, items[i]), &error);
        cr_expect_str_eq(error.message, t_format("%s:%d: wrong", path, lines[i]));
    }
    cJSON_Delete(root);
}

Test(json, checks_keys_and_whole_numbers) {
    const cJSON *json = t_parse("{\"whole\":3.0,\"half\":2.5,\"text\":\"3\",\"huge\":9007199254740993}");
    dc_error error;
    int64_t value = 0;
    cr_expect(dc_json_known_keys(json, T_ARGV("half", "huge", "text", "whole"), &error));
    cr_expect_not(dc_json_known_keys(json, T_ARGV("half", "huge", "texts", "whole"), &error));
    cr_expect_str_eq(error.message, "unknown key \"text\"; did you mean \"texts\"?");
    cr_expect(dc_json_read_int(t_at(json, "whole"), "n", 3, 3, &value, &error) && value == 3);
    cr_expect_not(dc_json_read_int(t_at(json, "whole"), "n", 4, 5, &value, &error));
    const char *const refused[] = {"half", "text", "huge", "absent"};
    for (size_t i = 0; i < DC_COUNT(refused); i++)
        cr_expect_not(dc_json_read_int(t_at(json, refused[i]), "n", 0, INT64_MAX, &value, &error));
}
