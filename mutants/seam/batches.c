#include "mutants/seam/batches.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/files.h"
#include "support/process.h"

enum { BATCH_FLOATS = 1 << 20, ROUND_FLOATS = sizeof(dc_small_round) / sizeof(float) };
static const double LONGEST_RUN = 600;

typedef struct batch {
    FILE *out;
    int32_t k, vocab, rounds;
    size_t used;
    float values[BATCH_FLOATS];
} batch;

static void flush(batch *self) {
    if (self->rounds) {
        fwrite((int32_t[]){self->k, self->vocab, self->rounds}, sizeof(int32_t), 3, self->out);
        fwrite(self->values, sizeof *self->values, self->used, self->out);
    }
    self->rounds = 0;
    self->used = 0;
}

static void append(batch *self, const float *values, int count) {
    memcpy(self->values + self->used, values, (size_t)count * sizeof *values);
    self->used += (size_t)count;
}

static bool add_round(void *context, size_t number, const dc_small_round *round) {
    batch *self = context;
    (void)number;
    if (round->k != self->k || round->vocab != self->vocab || self->used + ROUND_FLOATS > BATCH_FLOATS)
        flush(self);
    self->k = round->k;
    self->vocab = round->vocab;
    self->rounds++;
    for (int i = 0; i < round->k; i++)
        self->values[self->used++] = (float)round->drafts[i];
    append(self, round->q, round->k * round->vocab);
    append(self, round->p, (round->k + 1) * round->vocab);
    append(self, round->u_accept, round->k);
    append(self, &round->u_sample, 1);
    return true;
}

bool dc_batches_write(const char *path, dc_seam_rule rule, dc_error *error) {
    batch *self = calloc(1, sizeof *self);
    if (!self)
        return dc_fail_memory(error);
    self->out = fopen(path, "wbx");
    bool ok = self->out != NULL;
    if (ok) {
        dc_rounds_visit(rule, add_round, self);
        flush(self);
        ok = !ferror(self->out);
        ok &= fclose(self->out) == 0;
    }
    if (!ok)
        dc_error_set(error, "%s: %s", path, strerror(errno));
    free(self);
    return ok;
}

bool dc_batches_read_answers(const char *path, dc_answer *items, size_t total, dc_error *error) {
    size_t size;
    char *bytes = dc_file_read(path, 2 * total * sizeof *items, &size, error);
    if (!bytes)
        return false;
    const bool whole = size == total * sizeof *items;
    if (whole)
        memcpy(items, bytes, size);
    free(bytes);
    return whole || dc_fail(error, "%s: has %zu answers, but this --rule has %zu rounds", path,
                            size / sizeof *items, total);
}

bool dc_is_python_function(const char *subject) {
    return strstr(subject, ".py:") != NULL;
}

static void describe_failure(const char *python, dc_process_result *run, dc_error *error) {
    enum { SHOWN = 600 };
    if (strstr(run->err, "No module named 'decodecheck'")) {
        dc_error_set(
            error, "%s lacks the package decodecheck: install it with pip, or set PYTHON to one that has it",
            python);
        return;
    }
    /* The message is one line, and a traceback has several. */
    for (char *at = strchr(run->err, '\n'); at; at = strchr(at, '\n'))
        *at = ' ';
    dc_error ending;
    dc_process_describe(run, &ending);
    dc_error_set(error, "%s %.100s: %s", python, ending.message,
                 run->err + (run->err_size > SHOWN ? run->err_size - SHOWN : 0));
}

static bool run_python(const char *subject, const char *rounds, const char *answers, bool mutant,
                       dc_error *error) {
    const char *python = getenv("PYTHON") ? getenv("PYTHON") : "python3";
    const dc_process_spec spec = {
        .argv = (const char *const[]){python, "-B", "-c",
                                      "import sys, decodecheck.accept_batches as b; b.main(*sys.argv[1:])",
                                      subject, rounds, answers, mutant ? "mutant" : NULL, NULL},
        .timeout = LONGEST_RUN};
    dc_process_result run;
    if (!dc_process_run(&spec, &run, error))
        return false;
    const bool ok = run.end == DC_EXITED && run.status == 0;
    if (!ok)
        describe_failure(python, &run, error);
    dc_process_result_free(&run);
    return ok;
}

bool dc_batches_ask_python(const char *subject, dc_seam_rule rule, bool mutant, const char *scratch,
                           dc_answer *items, size_t total, dc_error *error) {
    char rounds[PATH_MAX], answers[PATH_MAX];
    snprintf(rounds, sizeof rounds, "%s.rounds", scratch);
    snprintf(answers, sizeof answers, "%s.python", scratch);
    remove(rounds);
    const bool ok = dc_batches_write(rounds, rule, error) &&
                    run_python(subject, rounds, answers, mutant, error) &&
                    dc_batches_read_answers(answers, items, total, error);
    remove(rounds);
    remove(answers);
    return ok;
}
