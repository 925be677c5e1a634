#include "runners/adapters/live/keeper.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixtures/json/event_json.h"
#include "fixtures/trace/capture_event.h"
#include "reference/half.h"

/* More than the text of an event takes without its lists, and than an item of one. */
enum { LINE_BYTES = 512, ID_BYTES = 12, NUMBER_BYTES = 32 };

/* A step without its rows, or a pause. */
typedef struct chapter {
    dc_event_type type;
    const char *mode;
    bool has_anchor, cut;
    int32_t anchor;
    uint32_t tokens, drafts, parents; /* how many of the story's ids are each, in this order */
} chapter;

/* What a request has done so far; or, after a finding, the trace that its events go to. */
typedef struct story {
    dc_ids prompt;
    chapter *chapters;
    size_t chapter_count, chapter_capacity;
    int32_t *ids;
    size_t id_count, id_capacity;
    bool failed;
    const char *path, *rows_path; /* NULL unless it is kept */
    dc_capture *capture;          /* NULL too once the trace is full */
    uint64_t bytes;
} story;

static void free_story(void *pointer) {
    story *told = pointer;
    dc_capture_close(told->capture, NULL);
    free(told->chapters);
    free(told->ids);
    free(told);
}

bool dc_keeper_begin(dc_keeper *keeper, const dc_record_options *options, const dc_trace_header *header) {
    cJSON *dialect = dc_dialect_fields_to_json(&header->dialect);
    *keeper = (dc_keeper){.options = options,
                          .vocab = header->vocab,
                          .dialect = dialect ? cJSON_PrintUnformatted(dialect) : NULL,
                          .follower = {.free_own = free_story, .forgets = true}};
    cJSON_Delete(dialect);
    return keeper->dialect != NULL;
}

/* ---- Before a finding ---- */

static bool add_ids(story *told, dc_ids ids) {
    if (!DC_RESERVE(told->ids, told->id_capacity, told->id_count + ids.count))
        return false;
    for (size_t i = 0; i < ids.count; i++)
        told->ids[told->id_count++] = ids.ids[i];
    return true;
}

static bool add_chapter(dc_followed *request, const dc_event *event) {
    story *told = request->own;
    const dc_step *step = &event->step;
    chapter next = {.type = event->type};
    if (event->type == DC_EVENT_STEP) {
        next = (chapter){.type = DC_EVENT_STEP,
                         .has_anchor = step->has_anchor,
                         .cut = step->cut,
                         .anchor = step->anchor,
                         .tokens = (uint32_t)step->tokens.count,
                         .drafts = (uint32_t)step->drafts.count,
                         .parents = (uint32_t)step->parents.count};
        if (!add_ids(told, step->tokens) || !add_ids(told, step->drafts) || !add_ids(told, step->parents))
            return false;
    } else if (event->pause.mode) {
        next.mode = dc_arena_text(&request->arena, event->pause.mode);
        if (!next.mode)
            return false;
    }
    if (!DC_RESERVE(told->chapters, told->chapter_capacity, told->chapter_count + 1))
        return false;
    told->chapters[told->chapter_count++] = next;
    return true;
}

static bool begin_story(dc_followed *request, dc_ids prompt) {
    story *told = request->own = calloc(1, sizeof *told);
    if (told)
        told->prompt = (dc_ids){dc_arena_copy(&request->arena, prompt.ids, prompt.count, sizeof *prompt.ids),
                                prompt.count};
    return told && told->prompt.ids;
}

/* ---- Sizes: estimated from above before a write, and measured after it ---- */

static uint64_t size_of_rows(dc_rows rows) {
    return rows.count * rows.width * dc_dtype_size(rows.dtype);
}

static uint64_t size_of_event(const dc_event *event) {
    const dc_step *step = &event->step;
    const uint64_t line = LINE_BYTES + 6 * strlen(dc_event_request(event));
    if (event->type != DC_EVENT_STEP)
        return line + (event->type == DC_EVENT_FINISH ? ID_BYTES * event->finish.output.count : 0);
    uint64_t ids = step->tokens.count + step->drafts.count + step->parents.count;
    for (size_t row = 0; row < step->mask_count; row++)
        ids += 1 + (step->banned ? step->banned : step->allowed)[row].count;
    for (size_t row = 0; row < step->kept_count; row++)
        ids += 1 + step->kept[row].count;
    return line + ID_BYTES * ids + NUMBER_BYTES * (step->logprob_count + step->u_accept_count) +
           size_of_rows(step->raw) + size_of_rows(step->penalized) + size_of_rows(step->q) +
           step->digests.size;
}

static uint64_t size_of_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* Leaves room for the trace's last line. */
static void measure(dc_keeper *keeper, story *told) {
    keeper->bytes -= told->bytes;
    told->bytes = size_of_file(told->path) + size_of_file(told->rows_path) + LINE_BYTES;
    keeper->bytes += told->bytes;
}

static bool has_room(const dc_keeper *keeper, uint64_t bytes) {
    return keeper->bytes + bytes <= keeper->options->keep_bytes;
}

/* ---- From a finding on ---- */

/* A failure sticks to the capture. */
static void write_story(const dc_followed *request, const story *told) {
    dc_capture_request(told->capture, &(dc_request){.id = request->id,
                                                    .prompt = told->prompt,
                                                    .params = &request->params,
                                                    .parent = request->parent});
    const int32_t *ids = told->ids;
    for (size_t i = 0; i < told->chapter_count; i++) {
        const chapter *one = &told->chapters[i];
        dc_event event = {.type = one->type, .pause = {request->id, one->mode}};
        if (one->type == DC_EVENT_STEP) {
            event.step = (dc_step){.request = request->id,
                                   .has_anchor = one->has_anchor,
                                   .anchor = one->anchor,
                                   .tokens = {ids, one->tokens},
                                   .drafts = {ids + one->tokens, one->drafts},
                                   .parents = {ids + one->tokens + one->drafts, one->parents},
                                   .uncaptured = true,
                                   .cut = one->cut};
            ids += one->tokens + one->drafts + one->parents;
        }
        dc_capture_event(told->capture, &event);
    }
}

/* Earlier runs may have left traces in the folder. */
static bool choose_name(dc_keeper *keeper, dc_followed *request, story *told) {
    do {
        told->path = dc_arena_printf(&request->arena, "%s/failure-%" PRIu64 ".jsonl", keeper->options->output,
                                     ++keeper->last_number);
        told->rows_path = told->path ? dc_arena_printf(&request->arena, "%s.rows", told->path) : NULL;
    } while (told->rows_path && (access(told->path, F_OK) == 0 || access(told->rows_path, F_OK) == 0));
    return told->rows_path != NULL;
}

static bool fail_for_size(const dc_keeper *keeper, dc_error *why) {
    return dc_fail(why, "it would take the kept traces past %" PRIu64 " MiB (--keep-mb)",
                   keeper->options->keep_bytes >> 20);
}

static bool write_beginning(dc_keeper *keeper, dc_followed *request, const dc_event *event, dc_error *why) {
    story *told = request->own;
    const dc_capture_options options = {.path = told->path,
                                        .vocab = keeper->vocab,
                                        .dialect = keeper->dialect,
                                        .differences = keeper->options->differences,
                                        .trees = true,
                                        .block = true,
                                        .digests = keeper->options->digests};
    if (!dc_capture_open(&told->capture, &options, why))
        return false;
    write_story(request, told);
    if (!dc_capture_event(told->capture, event))
        return dc_fail(why, "%s", dc_capture_error(told->capture));
    measure(keeper, told);
    return has_room(keeper, 0) || fail_for_size(keeper, why);
}

static bool open_trace(dc_keeper *keeper, dc_followed *request, const dc_event *event, dc_error *why) {
    story *told = request->own;
    if (keeper->kept >= keeper->options->keep)
        return dc_fail(why, "%" PRIu64 " requests are kept already (--keep)", keeper->kept);
    if (!has_room(keeper, size_of_event(event)))
        return fail_for_size(keeper, why);
    if (!choose_name(keeper, request, told))
        return dc_fail_memory(why);
    if (write_beginning(keeper, request, event, why)) {
        keeper->kept++;
        return true;
    }
    dc_capture_close(told->capture, NULL);
    unlink(told->path);
    unlink(told->rows_path);
    keeper->bytes -= told->bytes;
    keeper->last_number--;
    told->capture = NULL;
    return false;
}

/* One long request must leave room for the others, so past its share a trace ends. */
static void continue_trace(dc_keeper *keeper, story *told, const dc_event *event) {
    const uint64_t size = size_of_event(event), share = keeper->options->keep_bytes / keeper->options->keep;
    if (has_room(keeper, size) && told->bytes + size <= share && dc_capture_event(told->capture, event)) {
        measure(keeper, told);
        return;
    }
    dc_capture_close(told->capture, NULL);
    told->capture = NULL;
}

static void take_finding(dc_keeper *keeper, dc_followed *request, const dc_event *event,
                         dc_keeping *keeping) {
    story *told = request->own;
    keeping->is_first = !told->failed;
    told->failed = true;
    if (keeping->is_first && !open_trace(keeper, request, event, &keeping->remark))
        dc_error_prefix(&keeping->remark, "not kept");
    else if (!told->capture)
        dc_error_set(&keeping->remark, "not kept: its request has no trace with room left");
    else
        dc_error_set(&keeping->remark, "kept in %s", told->path);
    keeping->is_kept = told->capture != NULL;
    if (event->type == DC_EVENT_FINISH) /* whoever reads the remark may open the trace at once */
        dc_follower_settle(&keeper->follower);
}

bool dc_keeper_event(dc_keeper *keeper, const dc_event *event, bool failed, dc_keeping *keeping,
                     dc_error *error) {
    dc_followed *request = dc_follow(&keeper->follower, event, error);
    if (!request)
        return false;
    if (event->type == DC_EVENT_REQUEST)
        return begin_story(request, event->request.prompt) || dc_fail_memory(error);
    story *told = request->own;
    if (told->capture)
        continue_trace(keeper, told, event);
    if (failed)
        take_finding(keeper, request, event, keeping);
    else if (event->type == DC_EVENT_FINISH)
        dc_follower_settle(&keeper->follower);
    else if (!told->failed)
        return add_chapter(request, event) || dc_fail_memory(error);
    return true;
}

void dc_keeper_abandon(dc_keeper *keeper, const char *request) {
    dc_follower_abandon(&keeper->follower, request);
}

void dc_keeper_end(dc_keeper *keeper) {
    dc_follower_free(&keeper->follower);
    free(keeper->dialect);
    keeper->dialect = NULL;
}
