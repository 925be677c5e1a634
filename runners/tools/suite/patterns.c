#include <regex.h>
#include <string.h>

#include "runners/tools/suite/cell.h"

static bool compile(regex_t *regex, const char *pattern, dc_error *error) {
    const int status = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (status == 0)
        return true;
    char cause[200];
    regerror(status, regex, cause, sizeof cause);
    return dc_fail(error, "\"%s\" is no POSIX extended regular expression: %s", pattern, cause);
}

bool dc_pattern_check(const char *pattern, dc_error *error) {
    /* regcomp would read these as plain letters, and the pattern would then never match. */
    for (const char *at = pattern; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (strchr("dDntrxAZz", at[1]))
            return dc_fail(error,
                           "\"%s\": POSIX patterns have no \\%c; use a class such as [0-9] or [[:space:]]",
                           pattern, at[1]);
    regex_t regex;
    if (!compile(&regex, pattern, error))
        return false;
    regfree(&regex);
    return true;
}

bool dc_pattern_find(const char *pattern, char *text, const char **line, dc_error *error) {
    regex_t regex;
    if (!compile(&regex, pattern, error))
        return false;
    int status = REG_NOMATCH;
    for (*line = NULL; *text && status == REG_NOMATCH;) {
        char *end = text + strcspn(text, "\r\n");
        const char ending = *end;
        *end = 0;
        status = regexec(&regex, text, 0, NULL, 0);
        *end = ending;
        if (status == 0)
            *line = text;
        text = end + strspn(end, "\r\n");
    }
    regfree(&regex);
    return status == 0 || status == REG_NOMATCH || dc_fail_memory(error);
}
