#include "mutants/campaign/arms_runners.h"

#include <ctype.h>
#include <stdlib.h>

#include "support/fail.h"

#define DIGITS "0123456789"

typedef struct status_word {
    const char *text;
    dc_arm_status status;
} status_word;

/* The status of the word with which `text` starts, or DC_ARM_ABSENT. The list ends with an empty entry. */
static dc_arm_status status_at(char *text, const status_word *words) {
    for (; words->text; words++) {
        const char *rest = dc_text_after(text, words->text);
        if (rest && strchr(" ,:", *rest))
            return words->status;
    }
    return DC_ARM_ABSENT;
}

static bool add(dc_runner_reader *in, const char *name, dc_arm_status status, bool *taken) {
    *taken = in->arms->from_runner = true;
    in->running = NULL;
    return dc_arms_add(in->arms, name, status);
}

/* Where "FILE::test[parameters]" ends: at the first space outside the brackets. NULL for any other text. */
static char *end_of_pytest_name(char *text) {
    char *colons = strstr(text, ".py::");
    if (!colons)
        return NULL;
    char *end = colons + strcspn(colons, " [");
    if (*end != '[')
        return end;
    char *close = strstr(end, "] ");
    return close ? close + 1 : end + strlen(end);
}

/* "NAME PASSED [ 50%]" from -v, and "PASSED NAME - message" from the summary or from xdist. */
static bool read_pytest(dc_runner_reader *in, char *line, bool *taken) {
    static const status_word WORDS[] = {{"PASSED", DC_ARM_PASSED}, {"FAILED", DC_ARM_FAILED},
                                        {"ERROR", DC_ARM_CRASHED}, {"SKIPPED", DC_ARM_SKIPPED},
                                        {"XFAIL", DC_ARM_SKIPPED}, {"XPASS", DC_ARM_SKIPPED},
                                        {NULL, DC_ARM_ABSENT}};
    if (dc_text_after(line, "[gw") && strstr(line, "] "))
        line = strstr(line, strstr(line, "%] ") ? "%] " : "] ") + (strstr(line, "%] ") ? 3 : 2);
    char *end = end_of_pytest_name(line), *name = line;
    if (!end)
        return true;
    dc_arm_status status = status_at(line, WORDS);
    if (status != DC_ARM_ABSENT)
        name += strcspn(line, " ") + 1;
    else if (*end)
        status = status_at(end + 1, WORDS);
    if (status == DC_ARM_ABSENT || name > end)
        return true;
    *end = 0;
    /* The summary repeats what -v has said. */
    const char *repeated = in->arms->repeated;
    const bool ok = add(in, name, status, taken);
    in->arms->repeated = repeated;
    return ok;
}

/* "test NAME ... ok". With --nocapture the test's own output comes between, and the result on a later line.
 */
static bool read_cargo(dc_runner_reader *in, char *line, bool *taken) {
    static const status_word WORDS[] = {
        {"ok", DC_ARM_PASSED}, {"FAILED", DC_ARM_FAILED}, {"ignored", DC_ARM_SKIPPED}, {NULL, DC_ARM_ABSENT}};
    char *name = dc_text_after(line, "test "), *dots = name ? strstr(name, " ... ") : NULL;
    if (!dots) {
        const dc_arm_status status =
            in->running && !strchr(line, ' ') ? status_at(line, WORDS) : DC_ARM_ABSENT;
        return status == DC_ARM_ABSENT || add(in, in->running, status, taken);
    }
    const dc_arm_status status = status_at(dots + strlen(" ... "), WORDS);
    *dots = 0;
    if (status != DC_ARM_ABSENT)
        return add(in, name, status, taken);
    in->running = name;
    *taken = true;
    return true;
}

/* "Start 2: NAME", and then "2/7 Test #2: NAME .....***Failed  0.01 sec". */
static bool read_ctest(dc_runner_reader *in, char *line, bool *taken) {
    static const status_word WORDS[] = {{"   Passed", DC_ARM_PASSED},     {"(Disabled)", DC_ARM_SKIPPED},
                                        {"***Skipped", DC_ARM_SKIPPED},   {"***Failed", DC_ARM_FAILED},
                                        {"***Timeout", DC_ARM_TIMED_OUT}, {"***", DC_ARM_CRASHED}};
    /* With -V the tests' own lines come behind their number, and may hold arms of their own. */
    const size_t digits = strspn(line, DIGITS);
    *taken = !digits || line[digits] != ':';
    line += strspn(line, " ");
    char *name = strstr(line, ": ");
    if (name && dc_text_after(line, "Start "))
        in->running = name + 2;
    char *dots =
        name && dc_text_after(line + strspn(line, DIGITS "/"), " Test ") ? strstr(name, " ..") : NULL;
    for (size_t i = 0; dots && i < DC_COUNT(WORDS); i++)
        if (strstr(dots, WORDS[i].text)) {
            *dots = 0;
            return add(in, name + 2, WORDS[i].status, taken);
        }
    return true;
}

/* A runner that is too quiet to name its tests still says how many passed. */
static void read_count(dc_arms *arms, char *line) {
    const char *count = dc_text_after(line, "test result: ok. ");
    count = count ? count : dc_text_after(line, "Ran ");
    count = count ? count : dc_text_after(line, "[  PASSED  ] ");
    count = count ? count : dc_text_after(line, "[====] Synthesis: Tested: ");
    if (count && isdigit((unsigned char)*count)) {
        arms->counted = true;
        arms->counted_any |= *count != '0';
    }
    const char *tally = line + strspn(line, "= ");
    if (isdigit((unsigned char)*tally) && strstr(tally, " in ") &&
        (strstr(tally, " skipped") || strstr(tally, " passed"))) {
        arms->counted = true;
        arms->counted_any |= strstr(tally, " passed") != NULL;
    }
    arms->counted |= dc_text_after(line, "No tests were found") || dc_text_after(line, "1..0");
}

/* Runners quote the output of a test that fails, and nothing in that is a result. */
static void follow_place(dc_runner_reader *in, char *line) {
    const char *heading = dc_text_after(line, "==") ? line + strspn(line, "=") : "";
    if (in->place == DC_IN_CTEST) {
        if (dc_text_after(line, "Total Test time") || dc_text_after(line, "No tests were found"))
            in->place = DC_IN_RESULTS;
    } else if (dc_text_after(line, "Test project ")) {
        in->place = DC_IN_CTEST;
    } else if (!strncmp(heading, " FAILURES =", 11) || !strncmp(heading, " ERRORS =", 9) ||
               !strncmp(heading, " PASSES =", 9)) {
        in->place = DC_IN_PYTEST_QUOTE;
    } else if (in->arms->from_runner && (!strcmp(line, "failures:") || !strcmp(line, "successes:"))) {
        in->place = DC_IN_CARGO_QUOTE;
    } else if (in->place == DC_IN_PYTEST_QUOTE ? *heading == ' ' : !!dc_text_after(line, "test result: ")) {
        in->place = DC_IN_RESULTS;
    }
}

bool dc_runner_read(dc_runner_reader *in, char *line, bool *taken) {
    follow_place(in, line);
    if (in->place == DC_IN_CTEST)
        return read_ctest(in, line, taken);
    *taken = in->place != DC_IN_RESULTS;
    if (*taken)
        return true;
    read_count(in->arms, line);
    return read_cargo(in, line, taken) && (*taken || read_pytest(in, line, taken));
}
