#include "mutants/campaign/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/files.h"

static bool walk_below(const char *folder, size_t prefix, dc_walk_visitor *visit, void *context,
                       dc_error *error) {
    DIR *entries = opendir(folder);
    if (!entries)
        return errno == EACCES || errno == ENOENT || dc_fail(error, "%s: %s", folder, strerror(errno));
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char *path = dc_path_join(folder, entry->d_name);
        struct stat status;
        ok = path || dc_fail_memory(error);
        if (ok && lstat(path, &status) == 0) {
            const dc_walk_step step = visit(context, path, path + prefix, &status, error);
            ok = step != DC_WALK_FAIL;
            if (step == DC_WALK_ON && S_ISDIR(status.st_mode))
                ok = walk_below(path, prefix, visit, context, error);
        }
        free(path);
    }
    closedir(entries);
    return ok;
}

bool dc_tree_walk(const char *folder, dc_walk_visitor *visit, void *context, dc_error *error) {
    return walk_below(folder, strlen(folder) + 1, visit, context, error);
}

bool dc_tree_matches(const char *const *patterns, const char *relative) {
    const char *slash = strrchr(relative, '/');
    for (; patterns && *patterns; patterns++) {
        char pattern[PATH_MAX];
        size_t length = (size_t)snprintf(pattern, sizeof pattern, "%s", *patterns);
        while (length > 1 && length < sizeof pattern && pattern[length - 1] == '/')
            pattern[--length] = 0;
        const char *subject = strchr(pattern, '/') || !slash ? relative : slash + 1;
        if (fnmatch(pattern + (strncmp(pattern, "./", 2) == 0 ? 2 : 0), subject, FNM_PATHNAME) == 0)
            return true;
    }
    return false;
}

bool dc_tree_leaves_out(const dc_copy_rules *rules, const char *relative) {
    static const char *const HISTORY[] = {".git", ".hg", ".svn", NULL};
    return dc_tree_matches(HISTORY, relative) || dc_tree_matches(rules->exclude, relative);
}
