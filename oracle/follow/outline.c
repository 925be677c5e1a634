#include "oracle/follow/outline.h"

#include <stdlib.h>
#include <string.h>

#include "oracle/follow/ids.h"
#include "support/arena.h"

void dc_round_totals_add(dc_round_totals *totals, dc_shape shape) {
    totals->rounds += shape.drafts != 0;
    totals->proposed += shape.drafts;
    totals->accepted += shape.accepted;
}

static bool is_full(const dc_outline *outline, const dc_params *params) {
    return params->max_tokens != DC_UNLIMITED && (int64_t)outline->kept >= params->max_tokens;
}

bool dc_outline_step(dc_outline *outline, const dc_params *params, const dc_round *round) {
    const dc_ids tokens = round->tokens;
    if (!DC_RESERVE(outline->steps, outline->step_capacity, outline->step_count + 1) ||
        !DC_RESERVE(outline->selected, outline->selected_capacity, outline->selected_count + tokens.count))
        return false;
    outline->steps[outline->step_count++] = round->shape;
    dc_round_totals_add(&outline->totals, round->shape);
    for (size_t i = 0; i < tokens.count; i++) {
        outline->selected[outline->selected_count++] = tokens.ids[i];
        if (!outline->stopped && !is_full(outline, params)) {
            outline->kept++;
            outline->stopped = dc_ids_hold(params->stop_tokens, tokens.ids[i]);
        }
    }
    outline->full = is_full(outline, params);
    outline->delivered = outline->kept;
    return true;
}

bool dc_outline_finish(dc_outline *outline, const dc_finish *finish) {
    outline->finished = true;
    outline->cut = finish->cut;
    if (!finish->has_output)
        return true;
    const dc_ids kept = {outline->selected, outline->kept}, output = finish->output;
    if (dc_common_prefix(output, kept) < output.count) {
        outline->odd_output = calloc(output.count, sizeof *output.ids);
        if (!outline->odd_output)
            return false;
        memcpy(outline->odd_output, output.ids, output.count * sizeof *output.ids);
    }
    const bool omits_stop = !outline->odd_output && outline->stopped && output.count + 1 == outline->kept;
    outline->stated = output.count;
    outline->delivered = output.count + omits_stop;
    return true;
}

void dc_outline_free(dc_outline *outline) {
    free(outline->selected);
    free(outline->steps);
    free(outline->odd_output);
    *outline = (dc_outline){0};
}
