/* Reading journals. They are mapped, and decisions point into them, so rows are never held in memory. */
#include "runners/adapters/llamacpp/recording.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runners/adapters/llamacpp/follow.h"
#include "runners/adapters/llamacpp/releases.h"
#include "support/files.h"

static const char DAMAGED[] = "the shim's journal is damaged";

static bool read_model(dc_llama_follower *follower, const char *body, size_t size, dc_error *error) {
    const dc_journal_model *head = (const dc_journal_model *)body;
    if (size < sizeof *head || size - sizeof *head < head->vocab)
        return dc_fail(error, DAMAGED);
    dc_arena *arena = &follower->recording->arena;
    dc_llama_model *model = dc_arena_alloc(arena, 1, sizeof *model);
    const char **pieces = dc_arena_alloc(arena, head->vocab, sizeof *pieces);
    int32_t *end_tokens = dc_arena_alloc(arena, head->vocab, sizeof *end_tokens);
    if (!model || !pieces || !end_tokens)
        return dc_fail_memory(error);
    *model = (dc_llama_model){head->vocab, head->context_size, {end_tokens, 0}, pieces, false};
    const char *ends = body + sizeof *head, *piece = ends + head->vocab;
    for (size_t token = 0; token < model->vocab; token++) {
        const char *nul = memchr(piece, 0, (size_t)(body + size - piece));
        if (!nul)
            return dc_fail(error, DAMAGED);
        pieces[token] = piece;
        piece = nul + 1;
        if (ends[token])
            end_tokens[model->end_tokens.count++] = (int32_t)token;
    }
    follower->model = model;
    return true;
}

static bool read_batch(dc_llama_follower *follower, const dc_journal_token *tokens, size_t count) {
    if (follower->model && count > 0 && tokens[0].token < 0)
        follower->model->fed_embeddings = true;
    return dc_batches_next(&follower->batches, tokens, count);
}

static bool is_whole_decision(const dc_journal_decision *seen, size_t size) {
    if (size < sizeof *seen)
        return false;
    const size_t pairs = (size_t)seen->bias_count + seen->change_count;
    const size_t logits = seen->has_row ? seen->vocab : 0;
    if (size != sizeof *seen + pairs * sizeof(dc_token_value) + (seen->breaker_size + logits) * sizeof(float))
        return false;
    const int32_t *breakers = dc_llama_decision_breakers(seen);
    for (size_t at = 0; at < seen->breaker_size; at += 1 + (size_t)breakers[at])
        if (breakers[at] < 1 || (size_t)breakers[at] >= seen->breaker_size - at)
            return false;
    for (size_t i = 0; i < seen->change_count; i++)
        if ((uint32_t)dc_llama_decision_changes(seen)[i].token >= logits)
            return false;
    return memchr(seen->unseen, 0, sizeof seen->unseen) &&
           memchr(seen->settings.unmodelled, 0, sizeof seen->settings.unmodelled);
}

static bool read_record(dc_llama_follower *follower, const dc_record *record, dc_error *error) {
    const void *body = record + 1;
    switch (record->kind) {
    case DC_RECORD_MODEL:
        return read_model(follower, body, record->size, error);
    case DC_RECORD_BATCH:
        return read_batch(follower, body, record->size / sizeof(dc_journal_token)) || dc_fail_memory(error);
    case DC_RECORD_DECISION:
        if (!is_whole_decision(body, record->size))
            break;
        return dc_follow_decision(follower, record->sampler, body) || dc_fail_memory(error);
    case DC_RECORD_ACCEPT:
        if (record->size != sizeof(int32_t))
            break;
        return dc_follow_accept(follower, record->sampler, *(const int32_t *)body) || dc_fail_memory(error);
    case DC_RECORD_COPY:
        if (record->size != sizeof(dc_journal_copy))
            break;
        return dc_follow_copy(follower, record->sampler, body) || dc_fail_memory(error);
    case DC_RECORD_RESET:
    case DC_RECORD_FREE:
        dc_follow_forget(follower, record->sampler);
        return true;
    case DC_RECORD_GRAMMAR:
        if (record->size != sizeof(int32_t))
            break;
        dc_follow_grammar(follower, record->sampler, *(const int32_t *)body);
        return true;
    case DC_RECORD_DRAFTER:
        follower->recording->drafter_decisions++;
        return true;
    default:
        break;
    }
    return dc_fail(error, DAMAGED);
}

static bool read_records(dc_recording *recording, const char *bytes, size_t size, dc_error *error) {
    const dc_journal_head *head = (const dc_journal_head *)bytes;
    if (strncmp(head->magic, DC_JOURNAL_MAGIC, sizeof head->magic) != 0)
        return dc_fail(error, "the shim is from another version of decodecheck");
    if (head->failure)
        return dc_fail(error, "the recording stopped early: %s", strerror(head->failure));
    if (!memchr(head->release, 0, sizeof head->release) || !memchr(head->missing, 0, sizeof head->missing))
        return dc_fail(error, DAMAGED);
    if (head->missing[0])
        return dc_fail(error,
                       "this libllama has no %s, so it cannot be recorded; the adapter was run "
                       "on " DC_LLAMA_RELEASES_RUN,
                       head->missing);
    recording->release = head->release;
    dc_llama_follower follower = {.recording = recording};
    bool ok = true;
    for (size_t at = sizeof *head; ok && at + sizeof(dc_record) <= size;) {
        const dc_record *record = (const dc_record *)(bytes + at);
        at += sizeof *record + record->size;
        if (at <= size) /* if not, the program was killed in the middle of this record */
            ok = read_record(&follower, record, error);
        at += -record->size % DC_JOURNAL_ALIGN;
    }
    dc_follow_free(&follower);
    return ok;
}

static bool read_journal(dc_recording *recording, const char *path, dc_error *error) {
    if (!DC_RESERVE(recording->mappings, recording->mapping_capacity, recording->mapping_count + 1))
        return dc_fail_memory(error);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return dc_fail(error, "%s: %s", path, strerror(errno));
    struct stat status;
    const size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    const int failure = errno;
    close(file);
    if (bytes != MAP_FAILED)
        recording->mappings[recording->mapping_count++] = (struct dc_mapping){bytes, size};
    if (size < sizeof(dc_journal_head))
        return dc_fail(error, "the shim could not write its journal; is the disk full?");
    if (bytes == MAP_FAILED)
        return dc_fail(error, "%s: %s", path, strerror(failure));
    recording->journals++;
    return read_records(recording, bytes, size, error);
}

static int is_journal(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

bool dc_recording_read(dc_recording *recording, const char *folder, dc_error *error) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_journal, alphasort);
    if (count < 0)
        return dc_fail(error, "%s: %s", folder, strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        char *path = dc_path_join(folder, entries[i]->d_name);
        ok = ok && (path ? read_journal(recording, path, error) : dc_fail_memory(error));
        free(path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

void dc_recording_free(dc_recording *recording) {
    for (size_t i = 0; i < recording->count; i++)
        free(recording->generations[i]->decisions);
    free(recording->generations);
    for (size_t i = 0; i < recording->mapping_count; i++)
        munmap(recording->mappings[i].bytes, recording->mappings[i].size);
    free(recording->mappings);
    dc_arena_free(&recording->arena);
    *recording = (dc_recording){0};
}
