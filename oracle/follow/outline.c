#include "oracle/follow/outline.h"

#include <stdlib.h>
#include <string.h>

#include "oracle/follow/ids.h"
#include "support/arena.h"

static int32_t *copy_ids(dc_ids ids) {
    int32_t *copy = calloc(ids.count + 1, sizeof *copy);
    if (copy && ids.count)
        memcpy(copy, ids.ids, ids.count * sizeof *copy);
    return copy;
}

static bool start(dc_outline *outline, const dc_request *request) {
    const dc_params params = request->params ? *request->params : dc_default_params();
    *outline = (dc_outline){.stop_tokens = copy_ids(params.stop_tokens),
                            .stop_count = params.stop_tokens.count,
                            .max_tokens = params.max_tokens};
    return outline->stop_tokens != NULL;
}

static bool is_stop_token(const dc_outline *outline, int32_t token) {
    for (size_t i = 0; i < outline->stop_count; i++)
        if (outline->stop_tokens[i] == token)
            return true;
    return false;
}

static bool has_room(const dc_outline *outline) {
    return !outline->stopped &&
           (outline->max_tokens == DC_UNLIMITED || (int64_t)outline->kept < outline->max_tokens);
}

static bool add_step(dc_outline *outline, const dc_step *step) {
    if (!DC_RESERVE(outline->steps, outline->step_capacity, outline->step_count + 1) ||
        !DC_RESERVE(outline->selected, outline->selected_capacity,
                    outline->selected_count + step->tokens.count))
        return false;
    outline->steps[outline->step_count++] =
        (dc_shape){.drafts = (uint32_t)step->drafts.count,
                   .accepted = (uint32_t)dc_common_prefix(step->drafts, step->tokens),
                   .tokens = (uint32_t)step->tokens.count};
    for (size_t i = 0; i < step->tokens.count; i++) {
        outline->selected[outline->selected_count++] = step->tokens.ids[i];
        if (has_room(outline)) {
            outline->kept++;
            outline->stopped = is_stop_token(outline, step->tokens.ids[i]);
        }
    }
    outline->delivered = outline->kept;
    return true;
}

static bool add_finish(dc_outline *outline, const dc_finish *finish) {
    outline->finished = true;
    outline->cut = finish->cut;
    if (!finish->has_output)
        return true;
    const dc_ids kept = {outline->selected, outline->kept};
    outline->delivered = finish->output.count;
    if (dc_common_prefix(finish->output, kept) < finish->output.count) {
        outline->odd_output = copy_ids(finish->output);
        return outline->odd_output != NULL;
    }
    if (outline->stopped && outline->delivered + 1 == outline->kept)
        outline->delivered++;
    return true;
}

bool dc_outline_event(dc_outline *outline, const dc_event *event) {
    switch (event->type) {
    case DC_EVENT_REQUEST:
        return start(outline, &event->request);
    case DC_EVENT_STEP:
        return add_step(outline, &event->step);
    case DC_EVENT_FINISH:
        return add_finish(outline, &event->finish);
    default:
        return true;
    }
}

void dc_outline_free(dc_outline *outline) {
    free(outline->selected);
    free(outline->steps);
    free(outline->odd_output);
    free(outline->stop_tokens);
    *outline = (dc_outline){0};
}
