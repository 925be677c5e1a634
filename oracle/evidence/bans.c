#include "oracle/evidence/bans.h"

#include <stdlib.h>
#include <string.h>

#include "reference/stages/repeats.h"

void dc_text_bans_free(dc_text_bans *bans) {
    free(bans->text);
    free(bans->banned);
    dc_repeats_free(&bans->repeats);
}

static bool join_text(dc_text_bans *bans, const dc_followed *request, dc_ids drafts, dc_ids *text) {
    const dc_ids parts[] = {
        request->prompt, {request->outline.selected, request->latest.output_ahead}, drafts};
    if (!DC_RESERVE(bans->text, bans->text_capacity, parts[0].count + parts[1].count + parts[2].count + 1))
        return false;
    *text = (dc_ids){bans->text, 0};
    for (size_t i = 0; i < DC_COUNT(parts); i++) {
        if (parts[i].count)
            memcpy(bans->text + text->count, parts[i].ids, parts[i].count * sizeof *parts[i].ids);
        text->count += parts[i].count;
    }
    return true;
}

bool dc_find_text_bans(dc_text_bans *bans, const dc_dialect *dialect, const dc_followed *request,
                       dc_ids drafts, dc_ids *banned) {
    const size_t n = (size_t)request->params.no_repeat_ngram_size;
    const dc_words words = request->params.bad_words;
    *banned = (dc_ids){0};
    if (!n && !words.count)
        return true;
    dc_ids text;
    size_t count = 0;
    if (!join_text(bans, request, drafts, &text) ||
        !DC_RESERVE(bans->banned, bans->banned_capacity, text.count + words.count + 1) ||
        (n && !dc_find_ngram_bans(&bans->repeats, n, text, bans->banned, &count)))
        return false;
    const size_t unread = dialect->bad_words_read == DC_WORDS_READ_ALL ? 0 : request->prompt.count;
    for (size_t i = 0; i < words.count; i++)
        if (dc_awaits_last_token(words.words[i], (dc_ids){text.ids + unread, text.count - unread}))
            bans->banned[count++] = words.words[i].ids[words.words[i].count - 1];
    *banned = (dc_ids){bans->banned, count};
    return true;
}
