#include "runners/tools/audit/notes.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "support/files.h"

/* Sixteen features can have soft signs, so together they raise a false alarm in at most 4e-7 of runs. */
#define CONVINCING_WEALTH 4e7

const dc_feature_info *dc_feature_info_of(dc_feature feature) {
    static const dc_feature_info FEATURES[] = {
#define DC_FEATURE(id, ...) {__VA_ARGS__},
#include "runners/tools/audit/features.def"
    };
    return &FEATURES[feature];
}

void dc_hide_key(const dc_audit *audit, char *text) {
    const char *key = audit->options.key;
    for (char *at = key ? strstr(text, key) : NULL; at; at = strstr(at + strlen(key), key))
        memset(at, '*', strlen(key));
}

bool dc_audit_break(dc_audit *audit, const char *format, ...) {
    if (audit->broken)
        return false;
    va_list args;
    va_start(args, format);
    vsnprintf(audit->why.message, sizeof audit->why.message, format, args);
    va_end(args);
    audit->stopped = audit->broken = true;
    return false;
}

void *dc_audit_alloc(dc_audit *audit, size_t count, size_t size) {
    void *memory = dc_arena_alloc(&audit->arena, count, size);
    if (!memory)
        dc_audit_break(audit, "out of memory");
    return memory;
}

const char *dc_audit_text(dc_audit *audit, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length >= 0 ? dc_audit_alloc(audit, (size_t)length + 1, 1) : NULL;
    if (!text)
        return "";
    va_start(args, format);
    vsnprintf(text, (size_t)length + 1, format, args);
    va_end(args);
    return text;
}

const char *dc_audit_line(dc_audit *audit, const char *text) {
    for (const char *end; (end = strchr(text, '\n'));)
        text = dc_audit_text(audit, "%.*s; %s", (int)(end - text), text, end + 1);
    return dc_audit_text(audit, "%s", text);
}

/* An earlier run's results are never overwritten unless the user names their folder. */
static const char *make_folder(dc_audit *audit) {
    dc_error error;
    if (audit->options.folder) {
        if (dc_folder_make(audit->options.folder, &error))
            return audit->options.folder;
        dc_audit_break(audit, "%s", error.message);
        return NULL;
    }
    for (int number = 1;; number++) {
        const char *name = dc_audit_text(audit, "decodecheck-audit-%d", number);
        if (mkdir(name, 0777) == 0)
            return name;
        if (errno != EEXIST) {
            dc_audit_break(audit, "cannot make the folder %s: %s; name another with -o", name,
                           strerror(errno));
            return NULL;
        }
    }
}

const char *dc_audit_path(dc_audit *audit, const char *name) {
    if (!audit->folder)
        audit->folder = make_folder(audit);
    return audit->folder ? dc_audit_text(audit, "%s/%s", audit->folder, name) : NULL;
}

void dc_note_convention(dc_audit *audit, const char *name, const char *value) {
    size_t i = 0;
    while (i < audit->convention_count && strcmp(audit->conventions[i].name, name) != 0)
        i++;
    if (i == DC_MOST_NOTES)
        return;
    audit->conventions[i] = (dc_convention){name, value};
    audit->convention_count += i == audit->convention_count;
}

void dc_note_gap(dc_audit *audit, const char *reason, uint64_t count, const char *message) {
    size_t i = 0;
    while (i < audit->gap_count && strcmp(audit->gaps[i].reason, reason) != 0)
        i++;
    if (i == DC_MOST_NOTES || !count)
        return;
    if (i == audit->gap_count)
        audit->gaps[audit->gap_count++] = (dc_gap){reason, 0, message};
    audit->gaps[i].count += count;
}

void dc_note_sign(dc_reading *reading, dc_sign sign) {
    if (reading->sign_count < DC_COUNT(reading->signs))
        reading->signs[reading->sign_count++] = sign;
}

void dc_note_chance(dc_audit *audit, const dc_reading *reading, bool happened) {
    if (!reading->sought)
        dc_rare_observe(&audit->features[reading->experiment->feature].suspicion, happened,
                        DC_SOFT_SIGN_RATE);
}

bool dc_is_convincing(const dc_rare *suspicion) {
    return suspicion->wealth >= CONVINCING_WEALTH;
}

bool dc_is_suspicious(const dc_rare *suspicion) {
    return (double)suspicion->events > 2 * suspicion->allowed;
}

bool dc_is_held(const dc_audit *audit, dc_feature feature) {
    const dc_feature_state *state = &audit->features[feature];
    return !state->failed && !state->unconfirmed && !dc_is_suspicious(&state->suspicion) &&
           state->evidence >= dc_feature_info_of(feature)->needed;
}
