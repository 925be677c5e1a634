/* A forgiving scan rather than an XML parser: the report may stand amid other output, or be cut off. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mutants/campaign/arms.h"
#include "support/fail.h"
#include "support/utf8.h"

#define SPACE " \t\n"

enum { MAX_NAME = 1024 };

typedef struct junit {
    char suite[MAX_NAME];
    char name[2 * MAX_NAME + 2]; /* of the open test case; empty outside one */
    dc_arm_status status;
} junit;

static bool is_tag(const char *tag, const char *name) {
    const size_t length = strlen(name);
    return strncmp(tag + 1, name, length) == 0 && strchr(SPACE "/>", tag[1 + length]);
}

/* The tag's closing >, or the end of the text. A quoted value may hold a > too. */
static const char *tag_end(const char *at) {
    for (char quote = 0; *at && (quote || *at != '>'); at++)
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
    return at;
}

/* Writes the character at *at, or the one that an entity there stands for, and returns its length. Moves *at
 * onto the entity's last byte. An unknown entity stays as text. */
static size_t take_character(const char **at, char out[4]) {
    out[0] = **at;
    if (**at != '&')
        return 1;
    static const struct {
        const char *text;
        char value;
    } ENTITIES[] = {{"&lt;", '<'}, {"&gt;", '>'}, {"&amp;", '&'}, {"&quot;", '"'}, {"&apos;", '\''}};
    for (size_t i = 0; i < DC_COUNT(ENTITIES); i++)
        if (strncmp(*at, ENTITIES[i].text, strlen(ENTITIES[i].text)) == 0) {
            *at += strlen(ENTITIES[i].text) - 1;
            out[0] = ENTITIES[i].value;
            return 1;
        }
    if ((*at)[1] == '#') {
        const bool hex = (*at)[2] == 'x';
        char *end;
        const unsigned long code = strtoul(*at + 2 + hex, &end, hex ? 16 : 10);
        const bool fits = *end == ';' && code > 0 && code <= UINT32_MAX;
        const size_t length = fits ? dc_utf8_encode((uint32_t)code, out) : 0;
        if (length) {
            *at = end;
            return length;
        }
    }
    return 1;
}

/* Empty if the tag lacks it. */
static void read_attribute(const char *tag, const char *end, const char *key, char value[MAX_NAME]) {
    size_t used = 0;
    for (const char *at = tag + strcspn(tag, SPACE ">"); at < end;) {
        const char *name = at + strspn(at, SPACE);
        const char *open = name + strcspn(name, "\"'>");
        const char *close = open < end ? memchr(open + 1, *open, (size_t)(end - open - 1)) : NULL;
        if (!close)
            break;
        if (strcspn(name, SPACE "=") == strlen(key) && strncmp(name, key, strlen(key)) == 0) {
            for (at = open + 1; at < close && used + 4 < MAX_NAME; at++)
                used += take_character(&at, value + used);
            break;
        }
        at = close + 1;
    }
    value[used] = 0;
}

/* Names come out as the frameworks print them elsewhere: GoogleTest's Suite.Arm, Criterion's suite::arm. */
static void open_case(junit *in, const char *tag, const char *end) {
    char name[MAX_NAME], group[MAX_NAME], status[MAX_NAME];
    read_attribute(tag, end, "name", name);
    read_attribute(tag, end, "classname", group);
    read_attribute(tag, end, "status", status);
    if (!*name || strcmp(group, name) == 0 || (!*group && !*in->suite))
        snprintf(in->name, sizeof in->name, "%s", name);
    else
        snprintf(in->name, sizeof in->name, "%s%s%s", *group ? group : in->suite, *group ? "." : "::", name);
    const bool ran = strcmp(status, "notrun") != 0 && strcmp(status, "disabled") != 0;
    in->status = ran ? DC_ARM_PASSED : DC_ARM_SKIPPED;
}

static void read_result(junit *in, const char *tag, const char *end) {
    if (is_tag(tag, "failure")) {
        in->status = DC_ARM_FAILED;
    } else if (is_tag(tag, "error") && in->status != DC_ARM_FAILED) {
        char type[MAX_NAME];
        read_attribute(tag, end, "type", type);
        in->status = strcmp(type, "timeout") == 0 ? DC_ARM_TIMED_OUT : DC_ARM_CRASHED;
    } else if (is_tag(tag, "skipped") && in->status == DC_ARM_PASSED) {
        in->status = DC_ARM_SKIPPED;
    }
}

/* The end of a comment or CDATA section that starts at `tag`, or NULL if none does. */
static const char *skip_text(const char *tag) {
    const char *closer = strncmp(tag, "<!--", 4) == 0        ? "-->"
                         : strncmp(tag, "<![CDATA[", 9) == 0 ? "]]>"
                                                             : NULL;
    if (!closer)
        return NULL;
    const char *end = strstr(tag, closer);
    return end ? end : tag + strlen(tag);
}

bool dc_arms_parse_junit(dc_arms *arms, const char *text, size_t *cases) {
    junit in = {.status = DC_ARM_ABSENT};
    *cases = 0;
    const char *end;
    for (const char *tag = strstr(text, "<testsuite"); tag; tag = strchr(end, '<')) {
        end = skip_text(tag);
        if (end)
            continue;
        end = tag_end(tag);
        if (is_tag(tag, "testsuite"))
            read_attribute(tag, end, "name", in.suite);
        else if (is_tag(tag, "testcase"))
            open_case(&in, tag, end);
        else
            read_result(&in, tag, end);
        const bool closes = is_tag(tag, "/testcase") || (is_tag(tag, "testcase") && *end && end[-1] == '/');
        if (closes && *in.name) {
            if (!dc_arms_add(arms, in.name, in.status))
                return false;
            ++*cases;
            in.name[0] = 0;
        }
    }
    if (*cases && strstr(text, "<testsuites name=\"Criterion Tests\""))
        arms->framework = DC_FRAMEWORK_CRITERION;
    return true;
}
