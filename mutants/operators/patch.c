/* Unified diffs as mutants. A hunk is placed by its text, so a patch holds when lines move. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mutants/mutant.h"
#include "support/files.h"

enum { MAX_PATCH = 16 << 20, MAX_FILES = 64 };

typedef struct patch_reader {
    dc_mutants *set;
    const char *at; /* the start of a line of the patch */
    size_t line;
} patch_reader;

static const char *next_line(const char *at) {
    at += strcspn(at, "\n");
    return at + (*at == '\n');
}

static void advance(patch_reader *in) {
    in->at = next_line(in->at);
    in->line++;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_file_header(const char *at) {
    return starts_with(at, "--- ") && starts_with(next_line(at), "+++ ");
}

/* The line's length without its end or blanks before that, which editors and Windows change. */
static size_t visible_length(const char *line) {
    size_t length = strcspn(line, "\n");
    while (length && strchr(" \t\r", line[length - 1]))
        length--;
    return length;
}

/* The name in a "--- " or "+++ " line, as a file that exists: as it stands, or without git's a/ or b/. */
static const char *existing_file(dc_arena *arena, const char *line) {
    const char *name = line + 4;
    size_t length = strcspn(name, "\t\r\n");
    while (length && name[length - 1] == ' ')
        length--;
    if (length >= 2 && name[0] == '"' && name[length - 1] == '"')
        name++, length -= 2;
    const char *path = dc_arena_printf(arena, "%.*s", (int)length, name);
    if (!path || strcmp(path, "/dev/null") == 0)
        return NULL;
    const char *slash = strchr(path, '/');
    if (access(path, F_OK) == 0)
        return path;
    return slash && slash > path && access(slash + 1, F_OK) == 0 ? slash + 1 : NULL;
}

/* `diff -u x.c.orig x.c` and `diff -u x.c x.c.new` both mean x.c: of two that exist, one already loaded. */
static bool load_patched_file(patch_reader *in, size_t *source, dc_error *error) {
    dc_mutants *set = in->set;
    const char *old = existing_file(&set->arena, in->at),
               *new = existing_file(&set->arena, next_line(in->at));
    if (!old && !new)
        return dc_fail(error, "%.*s: no such file, with or without its first folder",
                       (int)strcspn(in->at + 4, "\t\r\n"), in->at + 4);
    bool take_new = !old || (new &&strlen(new) < strlen(old));
    for (size_t i = 0; old && new &&i < set->source_count; i++)
        if (strcmp(set->sources[i].path, take_new ? old : new) == 0) {
            take_new = !take_new;
            break;
        }
    return dc_mutants_load_source(set, take_new ? new : old, source, error);
}

typedef struct hunk {
    const char *first, *end; /* its lines in the patch */
    long line;               /* where it says that it starts */
} hunk;

static bool is_old_line(const char *at) {
    return *at != '+' && *at != '\\';
}

/* People edit hunks without mending their counts, so those only say whether a blank line is still part. */
static hunk read_hunk(patch_reader *in) {
    char *rest = NULL;
    hunk found = {.line = starts_with(in->at, "@@ -") ? strtol(in->at + 4, &rest, 10) : 0};
    long left = rest && *rest == ',' ? strtol(rest + 1, NULL, 10) : 1;
    found.line += left == 0;
    advance(in);
    found.first = in->at;
    for (; *in->at && !is_file_header(in->at); advance(in)) {
        const bool blank = visible_length(in->at) == 0;
        const bool signature = starts_with(in->at, "-- ") && visible_length(in->at) == 2;
        if ((blank || signature) ? left <= 0 : !strchr(" +-\\", *in->at))
            break;
        left -= is_old_line(in->at);
    }
    found.end = in->at;
    return found;
}

static bool fits_at(const hunk *change, const char *text) {
    for (const char *at = change->first; at < change->end; at = next_line(at)) {
        if (!is_old_line(at))
            continue;
        const char *wanted = at + (strchr(" -", *at) != NULL);
        const size_t length = visible_length(wanted);
        if (!*text || visible_length(text) != length || memcmp(text, wanted, length) != 0)
            return false;
        text = next_line(text);
    }
    return true;
}

/* Of the places at or after `from` where the hunk fits, the nearest to its own line; or NULL. */
static const char *find_place(const hunk *change, const char *text, const char *from) {
    const char *best = NULL;
    long best_distance = 0, line = 1;
    for (const char *at = text;; at = next_line(at), line++) {
        const long distance = labs(line - change->line);
        if (at >= from && (!best || distance < best_distance) && fits_at(change, at)) {
            best = at;
            best_distance = distance;
        }
        if (!*at)
            return best;
    }
}

/* Writes the hunk's new lines, and returns where its old ones end in the source. */
static const char *put_hunk(FILE *out, const hunk *change, const char *place, const char *newline) {
    for (const char *at = change->first; at < change->end; at = next_line(at)) {
        if (*at == '+')
            fprintf(out, "%.*s%s", (int)strcspn(at + 1, "\r\n"), at + 1, newline);
        else if (is_old_line(at) && *at != '-')
            fwrite(place, 1, (size_t)(next_line(place) - place), out);
        if (is_old_line(at))
            place = next_line(place);
    }
    return place;
}

static bool put_patched(patch_reader *in, const dc_source_file *source, FILE *out, dc_error *error) {
    const char *done = source->text;
    while (starts_with(in->at, "@@")) {
        const size_t line = in->line;
        const hunk change = read_hunk(in);
        const char *place = change.line < 0 ? NULL : find_place(&change, source->text, done);
        if (!place) {
            in->line = line;
            return dc_fail(error, "this hunk does not fit %s", source->path);
        }
        fwrite(done, 1, (size_t)(place - done), out);
        done = put_hunk(out, &change, place, strstr(source->text, "\r\n") ? "\r\n" : "\n");
        while (*in->at && visible_length(in->at) == 0)
            advance(in);
    }
    fputs(done, out);
    return true;
}

/* The whole lines in which `patched` differs from the source. */
static bool make_edit(dc_mutants *set, const char *patched, dc_edit *edit, dc_error *error) {
    const dc_source_file *source = &set->sources[edit->source];
    if (strcmp(patched, source->text) == 0)
        return dc_fail(error, "the patch changes nothing in %s", source->path);
    size_t start = 0, end = source->size, new_end = strlen(patched);
    for (size_t at = 0; patched[at] == source->text[at]; at++)
        if (patched[at] == '\n')
            start = at + 1;
    while (end > start && new_end > start && source->text[end - 1] == patched[new_end - 1])
        end--, new_end--;
    edit->start = start;
    edit->end = end;
    edit->replacement = dc_arena_printf(&set->arena, "%.*s", (int)(new_end - start), patched + start);
    return edit->replacement || dc_fail_memory(error);
}

static bool read_file_patch(patch_reader *in, dc_edit *edit, dc_error *error) {
    if (!load_patched_file(in, &edit->source, error))
        return false;
    advance(in);
    advance(in);
    char *patched = NULL;
    size_t size;
    FILE *out = open_memstream(&patched, &size);
    if (!out)
        return dc_fail_memory(error);
    bool ok = put_patched(in, &in->set->sources[edit->source], out, error);
    ok = (fclose(out) == 0 || dc_fail_memory(error)) && ok && make_edit(in->set, patched, edit, error);
    free(patched);
    return ok;
}

static bool read_edits(patch_reader *in, dc_edit *edits, size_t *count, dc_error *error) {
    while (*in->at) {
        if (starts_with(in->at, "@@"))
            return dc_fail(error, "a hunk with no --- and +++ lines ahead of it, or after a broken one");
        if (!is_file_header(in->at)) {
            advance(in);
            continue;
        }
        if (*count == MAX_FILES)
            return dc_fail(error, "a patch may change %d files at most", MAX_FILES);
        if (!read_file_patch(in, &edits[*count], error))
            return false;
        for (size_t i = 0; i < *count; i++)
            if (edits[i].source == edits[*count].source)
                return dc_fail(error, "%s is patched twice", in->set->sources[edits[i].source].path);
        ++*count;
    }
    in->line = 1;
    return *count || dc_fail(error, "not a unified diff, as `diff -u` and `git diff` write");
}

static bool add_patch(dc_mutants *set, const char *path, dc_error *error) {
    char *bytes = dc_file_read(path, MAX_PATCH, NULL, error);
    if (!bytes)
        return false;
    const char *text = dc_arena_text(&set->arena, bytes + (starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0));
    free(bytes);
    if (!text)
        return dc_fail_memory(error);
    dc_edit edits[MAX_FILES] = {{0}};
    patch_reader in = {set, text, 1};
    dc_mutant mutant = {.kind = DC_PATCH, .function = "", .edits = edits, .patch = text};
    if (!read_edits(&in, edits, &mutant.edit_count, error))
        return dc_fail_within(error, "%s:%zu", path, in.line);
    const char *slash = strrchr(path, '/');
    mutant.name = dc_arena_printf(&set->arena, "%s: patch %s", set->sources[edits->source].path,
                                  slash ? slash + 1 : path);
    return dc_mutants_add(set, &mutant) || dc_fail_memory(error);
}

static int is_patch_entry(const struct dirent *entry) {
    const char *extension = strrchr(entry->d_name, '.');
    return extension && (strcmp(extension, ".patch") == 0 || strcmp(extension, ".diff") == 0);
}

bool dc_mutants_add_patches(dc_mutants *set, const char *path, dc_error *error) {
    struct dirent **entries;
    const int count = scandir(path, &entries, is_patch_entry, alphasort);
    if (count < 0)
        return add_patch(set, path, error);
    bool ok = count > 0 || dc_fail(error, "%s holds no .patch or .diff file", path);
    for (int i = 0; i < count; i++) {
        const char *file = dc_arena_printf(&set->arena, "%s/%s", path, entries[i]->d_name);
        ok = ok && (file ? add_patch(set, file, error) : dc_fail_memory(error));
        free(entries[i]);
    }
    free(entries);
    return ok;
}
