/* The writing half of json.h. */
#include "support/json.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/utf8.h"

/* In the `valueint` of an object or array, which cJSON does not use there: a child is missing. */
enum { INCOMPLETE = -1 };

/* A malloc'd copy that is valid UTF-8. */
static char *valid_utf8(const char *text) {
    char *copy = malloc(strlen(text) * 3 + 1), *to = copy;
    if (!copy)
        return NULL;
    while (*text) {
        uint32_t code;
        const size_t length = dc_utf8_decode(text, &code);
        memcpy(to, length ? text : "\xef\xbf\xbd", length ? length : 3);
        to += length ? length : 3;
        text += length ? length : 1;
    }
    *to = 0;
    return copy;
}

cJSON *dc_json_add(cJSON *parent, const char *key, cJSON *item) {
    char *name = key ? valid_utf8(key) : NULL;
    const bool added =
        parent && item &&
        (key ? name && cJSON_AddItemToObject(parent, name, item) : cJSON_AddItemToArray(parent, item));
    free(name);
    if (added)
        return item;
    cJSON_Delete(item);
    if (parent)
        parent->valueint = INCOMPLETE;
    return NULL;
}

cJSON *dc_json_object(cJSON *parent, const char *key) {
    return dc_json_add(parent, key, cJSON_CreateObject());
}

cJSON *dc_json_array(cJSON *parent, const char *key) {
    return dc_json_add(parent, key, cJSON_CreateArray());
}

cJSON *dc_json_text(cJSON *parent, const char *key, const char *text) {
    if (!text)
        return dc_json_add(parent, key, cJSON_CreateNull());
    char *valid = valid_utf8(text);
    cJSON *item = valid ? cJSON_CreateString(valid) : NULL;
    free(valid);
    return dc_json_add(parent, key, item);
}

cJSON *dc_json_bool(cJSON *parent, const char *key, bool value) {
    return dc_json_add(parent, key, cJSON_CreateBool(value));
}

/* Raw, because cJSON's own printing rounds to 15 digits. */
static cJSON *add_digits(cJSON *parent, const char *key, const char *digits, double value) {
    cJSON *item = dc_json_add(parent, key, cJSON_CreateRaw(digits));
    if (item)
        item->valuedouble = value;
    return item;
}

cJSON *dc_json_int(cJSON *parent, const char *key, int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    return add_digits(parent, key, digits, (double)value);
}

/* A float must survive a reader that parses it as a float, and one that parses a double and narrows it. */
static bool reads_back(const char *digits, double value, bool is_float) {
    const double wide = strtod(digits, NULL);
    return is_float ? (float)wide == (float)value && strtof(digits, NULL) == (float)value : wide == value;
}

/* The program that links us may have set a locale with a decimal comma. */
static void use_decimal_point(char *digits) {
    const char *point = localeconv()->decimal_point;
    char *at = strstr(digits, point);
    if (at) {
        *at = '.';
        memmove(at + 1, at + strlen(point), strlen(at + strlen(point)) + 1);
    }
}

static cJSON *add_real(cJSON *parent, const char *key, double value, bool is_float) {
    if (!isfinite(value))
        return dc_json_text(parent, key, isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    if (value == 0) /* "-0" would be an integer, and so unsigned, to many readers */
        return add_digits(parent, key, signbit(value) ? "-0.0" : "0", value);
    char digits[40];
    /* %g drops trailing zeros, so a normal number that needs fewer digits gets them in the first try. */
    const bool normal = is_float ? isnormal((float)value) : isnormal(value);
    for (int precision = !normal ? 1 : is_float ? 6 : 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (reads_back(digits, value, is_float))
            break;
    }
    use_decimal_point(digits);
    return add_digits(parent, key, digits, value);
}

cJSON *dc_json_double(cJSON *parent, const char *key, double value) {
    return add_real(parent, key, value, false);
}

cJSON *dc_json_float(cJSON *parent, const char *key, float value) {
    return add_real(parent, key, value, true);
}

static bool is_complete(const cJSON *item) {
    if ((cJSON_IsObject(item) || cJSON_IsArray(item)) && item->valueint == INCOMPLETE)
        return false;
    for (const cJSON *child = item->child; child; child = child->next)
        if (!is_complete(child))
            return false;
    return true;
}

bool dc_json_print(FILE *out, cJSON *root) {
    char *text = root && is_complete(root) ? cJSON_PrintUnformatted(root) : NULL;
    cJSON_Delete(root);
    const bool ok = text && fputs(text, out) >= 0 && fputc('\n', out) != EOF;
    cJSON_free(text);
    return ok;
}
