/* Walking a folder, and copying the user's so that nothing in the copy leads back to it. */
#ifndef DC_MUTANTS_CAMPAIGN_TREE_H
#define DC_MUTANTS_CAMPAIGN_TREE_H

#include <signal.h>
#include <sys/stat.h>

#include "mutants/campaign/relocate.h"

#ifdef __APPLE__
#define st_atim st_atimespec
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

static inline bool dc_time_before(struct timespec a, struct timespec b) {
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

typedef enum dc_walk_step { DC_WALK_FAIL, DC_WALK_SKIP, DC_WALK_ON } dc_walk_step;
/* `relative` is the end of `path`, after the walk's folder. */
typedef dc_walk_step dc_walk_visitor(void *context, const char *path, const char *relative,
                                     const struct stat *status, dc_error *error);
/* Visits all below `folder`, a folder before what it holds. Follows no link, and passes over what it may not
 * read. */
bool dc_tree_walk(const char *folder, dc_walk_visitor *visit, void *context, dc_error *error);

/* Patterns are NULL-terminated globs. One with a slash matches the path from the root, any other a name. */
typedef struct dc_copy_rules {
    const char *const *exclude; /* left out, as are .git, .hg and .svn */
    const char *const *link;    /* linked to rather than copied */
    const volatile sig_atomic_t *cancel;
} dc_copy_rules;

bool dc_tree_matches(const char *const *patterns, const char *relative);
bool dc_tree_leaves_out(const dc_copy_rules *rules, const char *relative);

/* Copies move->root into the empty folder move->copy, with modes and times. Paths in text files and the
 * targets of links are relocated. Object code that would lead back is dated so far back that it is built
 * again. Sockets, pipes and devices are left out. */
bool dc_tree_copy(const dc_relocation *move, const dc_copy_rules *rules, dc_error *error);

#endif
