/* The reading half of json.h. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/files.h"
#include "support/json.h"
#include "support/map.h"
#include "support/nearest.h"
#include "support/utf8.h"

enum { MAX_FILE_BYTES = 256 << 20 };
static const char SPACE[] = " \t\r\n";

static const char *skip_bom(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

static size_t line_at(const char *text, const char *at) {
    size_t line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

/* Counts in *index the values that come before `item` in the document. False if it is not under `from`. */
static bool find_index(const cJSON *from, const cJSON *item, size_t *index) {
    if (from == item)
        return true;
    ++*index;
    for (const cJSON *child = from->child; child; child = child->next)
        if (find_index(child, item, index))
            return true;
    return false;
}

static const char *skip_string(const char *at) {
    for (at++; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return at + (*at != 0);
}

/* cJSON keeps no positions, so this counts values in the text. 0 if the item is not found. */
static size_t line_of_item(const char *text, const cJSON *root, const cJSON *item) {
    size_t index = 0;
    if (!root || !find_index(root, item, &index))
        return 0;
    for (const char *at = skip_bom(text); *(at += strspn(at, " \t\r\n,:]}"));) {
        const char *start = at;
        if (*at == '"')
            at = skip_string(at);
        else
            at += *at == '{' || *at == '[' ? 1 : strcspn(at, " \t\r\n,]}");
        const bool is_key = *start == '"' && at[strspn(at, SPACE)] == ':';
        if (!is_key && index-- == 0)
            return line_at(text, start);
    }
    return 0;
}

bool dc_json_fail_at(const char *path, const cJSON *root, const cJSON *item, dc_error *error) {
    struct stat status;
    const bool rereadable = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    char *text = rereadable ? dc_file_read(path, MAX_FILE_BYTES, NULL, NULL) : NULL;
    const size_t line = text ? line_of_item(text, root, item) : 0;
    free(text);
    return line ? dc_fail_within(error, "%s:%zu", path, line) : dc_fail_within(error, "%s", path);
}

/* What cJSON would let through, or would cut a string at. Returns the cause and sets *where, or NULL. */
static const char *bad_character(const char *text, size_t size, const char **where) {
    bool in_string = false;
    for (const char *at = text; at < text + size;) {
        uint32_t code;
        size_t length = dc_utf8_decode(at, &code);
        *where = at;
        if (length == 0 || code == 0)
            return "not UTF-8 text";
        if (code < 0x20 && in_string)
            return "a string is not closed, or holds a control character that needs an escape";
        if (code < 0x20 && !strchr(SPACE, *at))
            return "a control character";
        if (in_string && strncmp(at, "\\u0000", 6) == 0)
            return "a string holds \\u0000";
        if (in_string && code == '\\' && (at[1] == '\\' || at[1] == '"'))
            length = 2;
        in_string ^= code == '"';
        at += length;
    }
    return NULL;
}

/* Sets *repeated to a member whose key came before in its object. False without memory. */
static bool find_repeated_key(const cJSON *item, const cJSON **repeated) {
    dc_map seen = {0};
    bool ok = true;
    for (const cJSON *child = item->child; child && ok && !*repeated; child = child->next) {
        if (child->string && dc_map_find(&seen, child->string))
            *repeated = child;
        else
            ok =
                (!child->string || dc_map_insert(&seen, child->string)) && find_repeated_key(child, repeated);
    }
    dc_map_free(&seen, NULL);
    return ok;
}

static const char *syntax_cause(const char *text, const char *stop) {
    const char *before = stop;
    while (before > text && strchr(" \t\r\n]}", before[-1]))
        before--;
    if (!text[strspn(text, SPACE)])
        return "the file is empty";
    if (*stop == '/' || *stop == '#' || (stop > text && (stop[-1] == '/' || stop[-1] == '#')))
        return "not valid JSON, which has no comments";
    if (before > text && before[-1] == ',' && (*stop == ']' || stop[-1] == '}'))
        return "not valid JSON: a comma before a closing bracket";
    return *stop ? "not valid JSON" : "not valid JSON: the text ends too soon";
}

static cJSON *parse(const char *path, const char *text, size_t size, dc_error *error) {
    const char *stop = text, *start = skip_bom(text);
    const char *cause = bad_character(text, size, &stop);
    cJSON *root = cause ? NULL : cJSON_ParseWithOpts(start, &stop, false);
    if (!cause && !root)
        cause = syntax_cause(start, stop);
    if (root && *(stop += strspn(stop, SPACE)))
        cause = "text after the end of the JSON value";
    const cJSON *repeated = NULL;
    if (cause || !root)
        dc_error_set(error, "%s:%zu: %s", path, line_at(text, stop), cause);
    else if (!find_repeated_key(root, &repeated))
        dc_error_set(error, "%s: out of memory", path);
    else if (repeated)
        dc_error_set(error, "%s:%zu: the key \"%s\" is given twice", path, line_of_item(text, root, repeated),
                     repeated->string);
    else
        return root;
    cJSON_Delete(root);
    return NULL;
}

cJSON *dc_json_load(const char *path, dc_error *error) {
    size_t size;
    char *text = dc_file_read(path, MAX_FILE_BYTES, &size, error);
    cJSON *root = text ? parse(path, text, size, error) : NULL;
    free(text);
    return root;
}

const cJSON *dc_json_unknown_member(const cJSON *object, const char *const *keys) {
    for (const cJSON *member = cJSON_IsObject(object) ? object->child : NULL; member; member = member->next) {
        size_t i = 0;
        while (keys[i] && strcmp(keys[i], member->string) != 0)
            i++;
        if (!keys[i])
            return member;
    }
    return NULL;
}

bool dc_json_known_keys(const cJSON *object, const char *const *keys, dc_error *error) {
    if (!cJSON_IsObject(object))
        return dc_fail(error, "expected an object");
    const cJSON *unknown = dc_json_unknown_member(object, keys);
    return !unknown || dc_fail_unknown(error, "key", unknown->string, keys);
}

bool dc_json_distinct_keys(const cJSON *object, const char *const *keys, dc_error *error) {
    if (!dc_json_known_keys(object, keys, error))
        return false;
    for (const cJSON *member = object->child; member; member = member->next)
        if (cJSON_GetObjectItemCaseSensitive(object, member->string) != member)
            return dc_fail(error, "the key \"%s\" is given twice", member->string);
    return true;
}

bool dc_json_read_int(const cJSON *item, const char *what, int64_t low, int64_t high, int64_t *value,
                      dc_error *error) {
    if (!item)
        return dc_fail(error, "%s is missing", what);
    /* From 2^53 on, the double that cJSON made may not be the number that was written. */
    const int64_t exact = ((int64_t)1 << 53) - 1;
    low = low < -exact ? -exact : low;
    high = high > exact ? exact : high;
    const double number = cJSON_IsNumber(item) ? item->valuedouble : NAN;
    if (!(number >= (double)low && number <= (double)high && number == floor(number)))
        return dc_fail(error, "%s must be a whole number from %" PRId64 " to %" PRId64, what, low, high);
    *value = (int64_t)number;
    return true;
}
