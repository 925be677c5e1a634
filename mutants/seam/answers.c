#include "mutants/seam/answers.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decodecheck/shim.h"
#include "mutants/seam/batches.h"
#include "support/arena.h"
#include "support/files.h"
#include "support/library.h"

enum { ROUNDS_PER_ALARM = 64, SPARE_TOKENS = 64, UNWRITTEN = -99 };
static const double LONGEST_RUN = 3600; /* for a library that blocks the alarm */

typedef enum progress { STARTING, LOADING, ANSWERING, FINISHED } progress;

typedef struct dc_answers_file {
    unsigned seconds;
    char baseline[PATH_MAX];
    volatile progress progress;
    volatile size_t count;
    dc_error error; /* why the library did not load */
    dc_answer items[];
} answers_file;

static size_t file_size(size_t rounds) {
    return sizeof(answers_file) + rounds * sizeof(dc_answer);
}

static answers_file *map_file(const char *path, size_t rounds, bool create, dc_error *error) {
    const int file = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT | O_TRUNC : 0), 0600);
    const off_t size = (off_t)file_size(rounds);
    struct stat status;
    void *bytes = MAP_FAILED;
    errno = file < 0 ? errno : EINVAL;
    if (file >= 0 && (!create || ftruncate(file, size) == 0) && fstat(file, &status) == 0 &&
        status.st_size == size)
        bytes = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED)
        dc_error_set(error, "%s: %s", path, strerror(errno));
    if (file >= 0)
        close(file);
    return bytes == MAP_FAILED ? NULL : bytes;
}

/* ---- The second process. */

typedef struct worker {
    __typeof__(dc_shim_decide) *decide;
    answers_file *file;
    const answers_file *baseline;
} worker;

static int8_t saturate(int32_t value) {
    return (int8_t)(value < INT8_MIN ? INT8_MIN : value > INT8_MAX ? INT8_MAX : value);
}

static bool answer_round(void *context, size_t number, const dc_small_round *round) {
    const worker *in = context;
    if (number % ROUNDS_PER_ALARM == 0)
        alarm(in->file->seconds);
    /* A copy, since accept code often turns p into the residual in place. */
    dc_small_round own = *round;
    int32_t tokens[SPARE_TOKENS];
    for (size_t i = 0; i < DC_COUNT(tokens); i++)
        tokens[i] = UNWRITTEN;
    const int count =
        in->decide(own.vocab, own.k, own.drafts, own.q, own.p, own.u_accept, own.u_sample, tokens);
    dc_answer answer = {.count = saturate(count)};
    for (int i = 0; i < count && i <= round->k; i++)
        answer.tokens[i] = saturate(tokens[i]);
    for (size_t i = (size_t)round->k + 1; i < DC_COUNT(tokens); i++)
        answer.overran |= tokens[i] != UNWRITTEN;
    in->file->items[number] = answer;
    in->file->count = number + 1;
    return !in->baseline || dc_answers_equal(&answer, &in->baseline->items[number]);
}

static bool load(worker *in, const char *library, dc_error *error) {
    char path[PATH_MAX]; /* without a slash dlopen would search the system's folders */
    snprintf(path, sizeof path, "%s%s", strchr(library, '/') ? "" : "./", library);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return dc_fail(error, "%s (build the shim with -shared -fPIC)", dlerror());
    return dc_library_bind(handle, "dc_shim_decide", &in->decide, NULL) ||
           dc_fail(error, "%s does not export dc_shim_decide (in C++ it needs extern \"C\")", library);
}

static void ask_python(const worker *in, const char *function, dc_seam_rule rule, const char *file,
                       size_t rounds) {
    if (!dc_batches_ask_python(function, rule, in->baseline != NULL, file, in->file->items, rounds,
                               &in->file->error))
        return;
    size_t count = 0;
    for (bool same = true; same && count < rounds; count++)
        same = !in->baseline || dc_answers_equal(&in->file->items[count], &in->baseline->items[count]);
    in->file->count = count;
    in->file->progress = FINISHED;
}

bool dc_answers_work(const char *library, dc_seam_rule rule, const char *file, dc_error *error) {
    const size_t rounds = dc_rounds_visit(rule, NULL, NULL);
    worker in = {.file = map_file(file, rounds, false, error)};
    if (!in.file ||
        (*in.file->baseline && !(in.baseline = map_file(in.file->baseline, rounds, false, error))))
        return false;
    /* A line of debugging for each round would soon pass any output limit. */
    if (!freopen("/dev/null", "w", stdout))
        return dc_fail(error, "/dev/null: %s", strerror(errno));
    in.file->progress = LOADING;
    if (dc_is_python_function(library)) {
        ask_python(&in, library, rule, file, rounds);
        return true;
    }
    alarm(in.file->seconds + 30);
    if (load(&in, library, &in.file->error)) {
        in.file->progress = ANSWERING;
        dc_rounds_visit(rule, answer_round, &in);
        in.file->progress = FINISHED;
    }
    return true;
}

/* ---- The first. */

static bool run_worker(const dc_answers_job *job, dc_process_result *run, dc_error *error) {
    size_t count = 0;
    while (job->process.env && job->process.env[count])
        count++;
    dc_arena arena = {NULL};
    const char **env = dc_arena_alloc(&arena, count + 2, sizeof *env);
    const char *setting = dc_arena_printf(&arena, DC_ANSWERS_VARIABLE "=%s", job->file);
    const char *library = dc_arena_printf(&arena, "%s%s", *job->library == '-' ? "./" : "", job->library);
    char *program = dc_path_of_program(error);
    bool ok = program && ((env && setting && library) || dc_fail_memory(error));
    if (ok) {
        for (size_t i = 0; i < count; i++)
            env[i] = job->process.env[i];
        env[count] = setting;
        dc_process_spec spec = job->process;
        spec.argv = (const char *const[]){
            program, "seam", library, "--rule", job->rule == DC_SEAM_ANY ? "any" : "ratio", NULL};
        spec.env = env;
        spec.timeout = LONGEST_RUN;
        ok = dc_process_run(&spec, run, error);
    }
    free(program);
    dc_arena_free(&arena);
    return ok;
}

static bool read_ending(const dc_answers_job *job, const dc_process_result *run, dc_answers *answers,
                        dc_error *error) {
    const answers_file *file = answers->file;
    const size_t kept = sizeof answers->output - 1;
    snprintf(answers->output, sizeof answers->output, "%s",
             run->err + (run->err_size > kept ? run->err_size - kept : 0));
    dc_error ending;
    dc_process_describe(run, &ending);
    if (run->end == DC_SIGNALLED && run->status == SIGALRM)
        dc_error_set(&ending, "did not return within %u s", job->seconds);
    if (run->end == DC_CANCELLED)
        return dc_fail(error, "interrupted");
    if (file->progress < ANSWERING && *file->error.message)
        return dc_fail(error, "%.900s", file->error.message);
    if (file->progress < ANSWERING)
        return dc_fail(error, "loading %s %s: %s", job->library, ending.message, answers->output);
    answers->items = file->items;
    answers->count = file->count < answers->total ? file->count : answers->total;
    if (file->progress != FINISHED)
        snprintf(answers->failure, sizeof answers->failure, "%.200s", ending.message);
    return true;
}

static bool start_answers(const dc_answers_job *job, dc_answers *answers, dc_error *error) {
    *answers = (dc_answers){.rule = job->rule, .total = dc_rounds_visit(job->rule, NULL, NULL)};
    answers->file = map_file(job->file, answers->total, true, error);
    return answers->file != NULL;
}

bool dc_answers_load(const dc_answers_job *job, const char *path, dc_answers *answers, dc_error *error) {
    if (!start_answers(job, answers, error) ||
        !dc_batches_read_answers(path, answers->file->items, answers->total, error))
        return false;
    answers->items = answers->file->items;
    answers->count = answers->total;
    return true;
}

bool dc_answers_collect(const dc_answers_job *job, dc_answers *answers, dc_error *error) {
    if (!start_answers(job, answers, error))
        return false;
    answers->file->seconds = job->seconds;
    snprintf(answers->file->baseline, sizeof answers->file->baseline, "%s",
             job->baseline ? job->baseline : "");
    dc_process_result run;
    if (!run_worker(job, &run, error))
        return false;
    const bool ok = read_ending(job, &run, answers, error);
    dc_process_result_free(&run);
    return ok;
}

void dc_answers_free(dc_answers *answers) {
    if (answers->file)
        munmap(answers->file, file_size(answers->total));
    answers->file = NULL;
}
