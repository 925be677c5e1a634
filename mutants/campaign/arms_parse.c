/* Finding arms in a test program's output: TAP, GoogleTest, Criterion, or plain lines. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "mutants/campaign/arms_runners.h"
#include "support/arena.h"

#define DIGITS "0123456789"
#define BLANKS " \t"

typedef struct arm_reader {
    dc_arms *arms;
    bool tap;       /* the text has a TAP version or plan */
    bool criterion; /* results are "suite::arm" and then remarks */
    char *running;  /* the GoogleTest arm that has started and not ended */
    dc_runner_reader runner;
} arm_reader;

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        text[--length] = 0;
    return text;
}

/* Cuts off a closing "(0.01s)" or "(3 ms)", which differs from run to run. */
static char *without_duration(char *name) {
    char *open = strrchr(name, '(');
    const size_t digits = open ? strspn(open + 1, DIGITS ". ") : 0;
    if (digits) {
        const char *unit = open + 1 + digits;
        if (!strcmp(unit, "s)") || !strcmp(unit, "ms)") || !strcmp(unit, "us)") || !strcmp(unit, "ns)"))
            *open = 0;
    }
    return trim(name);
}

/* Cuts off a TAP comment, and says whether it was a SKIP or TODO directive. */
static bool cut_directive(char *text, bool any_comment) {
    for (char *hash = strchr(text, '#'); hash; hash = strchr(hash + 1, '#')) {
        if (hash > text && !strchr(BLANKS, hash[-1]))
            continue;
        const char *word = hash + 1 + strspn(hash + 1, BLANKS);
        const bool directive = strncasecmp(word, "skip", 4) == 0 || strncasecmp(word, "todo", 4) == 0;
        if (directive || (any_comment && word > hash + 1)) {
            *hash = 0;
            return directive;
        }
    }
    return false;
}

/* "suite::arm remarks", in Criterion's TAP or on its console. */
static bool add_criterion(arm_reader *in, char *text, dc_arm_status status) {
    char *remarks = text + strcspn(text, BLANKS);
    if (status == DC_ARM_FAILED) {
        if (dc_text_after(remarks, " timed out") || dc_text_after(remarks, " Timed out"))
            status = DC_ARM_TIMED_OUT;
        else if (dc_text_after(remarks, " unexpected signal") || dc_text_after(remarks, " CRASH!"))
            status = DC_ARM_CRASHED;
    }
    if (remarks > text && remarks[-1] == ':')
        remarks--;
    *remarks = 0;
    in->arms->framework = DC_FRAMEWORK_CRITERION;
    return dc_arms_add(in->arms, text, status);
}

/* `text` follows "ok", "not ok" or the like: an optional number, an optional dash, and the name. */
static bool add_result(arm_reader *in, char *text, dc_arm_status status) {
    if (cut_directive(text, in->tap))
        status = DC_ARM_SKIPPED;
    text = trim(text);
    char *rest = text + strspn(text, DIGITS);
    if (rest > text && *rest == ' ' && (in->tap || dc_text_after(rest, " - ")))
        text = trim(rest);
    if (dc_text_after(text, "- "))
        text = trim(text + 2);
    if (in->criterion && strstr(text, "::"))
        return add_criterion(in, text, status);
    return dc_arms_add(in->arms, without_duration(text), status);
}

typedef struct marker {
    const char *text;
    dc_arm_status status;
} marker;

/* An arm's own output may end without a newline, so a marker counts anywhere in a line. Only the result of
 * the running arm is taken, or one with a duration: the summary repeats names, and counts in the same form.
 */
static bool read_googletest(arm_reader *in, char *line, bool *taken) {
    static const marker MARKERS[] = {{"[ RUN      ] ", DC_ARM_UNFINISHED},
                                     {"[       OK ] ", DC_ARM_PASSED},
                                     {"[  FAILED  ] ", DC_ARM_FAILED},
                                     {"[  SKIPPED ] ", DC_ARM_SKIPPED}};
    for (size_t i = 0; i < DC_COUNT(MARKERS); i++) {
        char *name = strstr(line, MARKERS[i].text);
        if (!name)
            continue;
        *taken = true;
        in->arms->framework = DC_FRAMEWORK_GOOGLETEST;
        name += strlen(MARKERS[i].text);
        const bool timed = strstr(name, " ms)") != NULL;
        name[strcspn(name, BLANKS ",")] = 0;
        char *previous = in->running;
        if (MARKERS[i].status == DC_ARM_UNFINISHED) {
            in->running = name;
            return !previous || dc_arms_add(in->arms, previous, DC_ARM_CRASHED);
        }
        const bool ends_running = previous && strcmp(previous, name) == 0;
        if (ends_running)
            in->running = NULL;
        return !(ends_running || timed) || dc_arms_add(in->arms, name, MARKERS[i].status);
    }
    return true;
}

/* TAP lets a result go without a name. That makes no arm, but it counts towards the plan. */
static void count_towards_plan(dc_arms *arms, char *line) {
    enum { MOST_DIGITS = 9 };
    const char *count = dc_text_after(line, "1.."),
               *rest = dc_text_after(line, dc_text_after(line, "not ") ? "not ok" : "ok");
    const size_t digits = count ? strspn(count, DIGITS) : 0;
    if (digits && digits <= MOST_DIGITS && strchr("#", count[digits + strspn(count + digits, BLANKS)]))
        arms->planned += strtoul(count, NULL, 10);
    arms->reported += rest && strchr(BLANKS, *rest);
}

static bool read_line(arm_reader *in, char *line) {
    static const marker CONSOLE[] = {
        {"[PASS] ", DC_ARM_PASSED}, {"[FAIL] ", DC_ARM_FAILED}, {"[SKIP] ", DC_ARM_SKIPPED}};
    static const marker WORDS[] = {{"ok", DC_ARM_PASSED},
                                   {"not ok", DC_ARM_FAILED},
                                   {"PASS", DC_ARM_PASSED},
                                   {"FAIL", DC_ARM_FAILED},
                                   {"SKIP", DC_ARM_SKIPPED}};
    bool taken = false;
    if (!in->running && !dc_runner_read(&in->runner, line, &taken))
        return false;
    if (!taken && !read_googletest(in, line, &taken))
        return false;
    if (taken || in->running)
        return true;
    count_towards_plan(in->arms, line);
    /* In TAP an indented line is a diagnostic, or a subtest that its parent sums up. */
    if (!in->tap)
        line += strspn(line, BLANKS);
    for (size_t i = 0; i < DC_COUNT(CONSOLE); i++) {
        char *rest = dc_text_after(line, CONSOLE[i].text);
        if (rest && strstr(rest, "::"))
            return add_criterion(in, rest, CONSOLE[i].status);
    }
    for (size_t i = 0; i < DC_COUNT(WORDS); i++) {
        char *rest = dc_text_after(line, WORDS[i].text);
        if (rest && *rest && strchr(BLANKS ":", *rest))
            return add_result(in, rest + 1, WORDS[i].status);
    }
    return true;
}

/* A NUL-terminated copy without colour codes, in which every line ends with \n alone. */
static char *clean_copy(const char *bytes, size_t size) {
    char *text = malloc(size + 1);
    if (!text)
        return NULL;
    size_t used = 0;
    for (size_t at = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; at < size; at++) {
        if (bytes[at] == '\x1b' && at + 1 < size && bytes[at + 1] == '[') {
            at += 2;
            while (at < size && (isdigit((unsigned char)bytes[at]) || bytes[at] == ';'))
                at++;
        } else {
            text[used++] = bytes[at] == '\r' ? '\n' : bytes[at] ? bytes[at] : ' ';
        }
    }
    text[used] = 0;
    return text;
}

static bool starts_a_line(const char *text, const char *prefix) {
    for (const char *at = strstr(text, prefix); at; at = strstr(at + 1, prefix))
        if (at == text || at[-1] == '\n')
            return true;
    return false;
}

/* Tests that report each arm with "ok" may close with a line such as "PASS: 7 arms". As an arm it would never
 * kill anything, so the text ends ahead of it. */
static void cut_summary(char *text) {
    bool uses_ok = false;
    for (char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, BLANKS "\n");
        uses_ok = uses_ok || dc_text_after(line, "ok ");
        if (!dc_text_after(line, "PASS"))
            continue;
        const char *rest = line + strcspn(line, "\n");
        if (uses_ok && !strstr(line, ".py::") && !rest[strspn(rest, BLANKS "\n")])
            *line = 0;
        return;
    }
}

static bool parse_lines(dc_arms *arms, char *text) {
    cut_summary(text);
    arm_reader in = {.arms = arms,
                     .runner.arms = arms,
                     .tap = starts_a_line(text, "TAP version ") || starts_a_line(text, "1.."),
                     .criterion = starts_a_line(text, "# Criterion v")};
    char *position;
    for (char *line = strtok_r(text, "\n", &position); line; line = strtok_r(NULL, "\n", &position))
        if (!read_line(&in, line))
            return false;
    const char *running = in.running ? in.running : in.runner.running;
    return !running || dc_arms_add(arms, running, DC_ARM_UNFINISHED);
}

bool dc_arms_parse(dc_arms *arms, const char *bytes, size_t size) {
    char *text = clean_copy(bytes, size);
    if (!text)
        return false;
    /* A JUnit report quotes the tests' own output, which must not be read a second time. */
    size_t cases = 0;
    const bool ok = dc_arms_parse_junit(arms, text, &cases) && (cases || parse_lines(arms, text));
    free(text);
    return ok;
}
