#include "support/crew.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "support/clock.h"

/* Waking a thread takes as long as a task, so one that is idle first looks out for the next. To yield may
 * cost a whole time slice, so a thread that waits does so only after longer than is usual. */
#define SECONDS_AWAKE 3e-4
#define SECONDS_BETWEEN_TASKS 5e-5
#define SECONDS_FOR_A_PART 3e-4

enum { LARGEST = 16 };

enum { NO_ERRAND, ERRAND_WAITS, ERRAND_RUNS };

struct dc_crew {
    /* Parts. `untaken` is first * DC_CREW_PARTS + their number, or 0; whoever has taken one may read the
     * next two. */
    atomic_size_t untaken, unfinished;
    void (*do_part)(void *, size_t);
    void *task;
    atomic_size_t sleeping;
    atomic_bool closing;
    pthread_mutex_t lock;
    pthread_cond_t called;
    atomic_int errand_state; /* whoever has made it ERRAND_RUNS may read the next three */
    void (*errand)(void *, size_t);
    void *errand_bytes;
    size_t errand_size;
    size_t size, thread_count;
    bool started;
    pthread_t threads[LARGEST - 1];
};

/* The caller takes the highest part and the others the lowest. So the tasks on one row give a thread mostly
 * the same stretch, which its cache holds. */
static bool do_a_part(dc_crew *crew, bool lowest) {
    size_t untaken = atomic_load(&crew->untaken), first, count;
    do {
        first = untaken / DC_CREW_PARTS;
        count = untaken % DC_CREW_PARTS;
        if (!count)
            return false;
    } while (!atomic_compare_exchange_weak(&crew->untaken, &untaken,
                                           count > 1 ? (first + lowest) * DC_CREW_PARTS + count - 1 : 0));
    crew->do_part(crew->task, lowest ? first : first + count - 1);
    atomic_fetch_sub(&crew->unfinished, 1);
    return true;
}

static bool run_the_errand(dc_crew *crew) {
    int state = atomic_load(&crew->errand_state);
    if (state != ERRAND_WAITS || !atomic_compare_exchange_strong(&crew->errand_state, &state, ERRAND_RUNS))
        return false;
    crew->errand(crew->errand_bytes, crew->errand_size);
    atomic_store(&crew->errand_state, NO_ERRAND);
    return true;
}

static void sleep_until_called(dc_crew *crew) {
    pthread_mutex_lock(&crew->lock);
    atomic_fetch_add(&crew->sleeping, 1);
    if (!atomic_load(&crew->untaken) && atomic_load(&crew->errand_state) != ERRAND_WAITS &&
        !atomic_load(&crew->closing))
        pthread_cond_wait(&crew->called, &crew->lock);
    atomic_fetch_sub(&crew->sleeping, 1);
    pthread_mutex_unlock(&crew->lock);
}

static void call_sleepers(dc_crew *crew) {
    if (!atomic_load(&crew->sleeping))
        return;
    pthread_mutex_lock(&crew->lock);
    pthread_cond_broadcast(&crew->called);
    pthread_mutex_unlock(&crew->lock);
}

static void *work(void *pointer) {
    dc_crew *crew = pointer;
    double idle_since = dc_now();
    while (!atomic_load(&crew->closing)) {
        const double idle = dc_now() - idle_since;
        if (run_the_errand(crew) || do_a_part(crew, true)) {
            idle_since = dc_now();
        } else if (idle > SECONDS_AWAKE) {
            sleep_until_called(crew);
            idle_since = dc_now();
        } else if (idle > SECONDS_BETWEEN_TASKS) {
            sched_yield();
        }
    }
    return NULL;
}

/* Where a thread cannot be had, the others do its share. */
static void start(dc_crew *crew) {
    crew->started = true;
    while (crew->thread_count + 1 < crew->size &&
           pthread_create(&crew->threads[crew->thread_count], NULL, work, crew) == 0)
        crew->thread_count++;
}

void dc_crew_run(dc_crew *crew, size_t parts, void (*do_part)(void *task, size_t part), void *task) {
    if (!crew) {
        while (parts--)
            do_part(task, parts);
        return;
    }
    if (!crew->started)
        start(crew);
    crew->do_part = do_part;
    crew->task = task;
    atomic_store(&crew->unfinished, parts);
    atomic_store(&crew->untaken, parts);
    call_sleepers(crew);
    while (do_a_part(crew, false))
        continue;
    for (const double since = dc_now(); atomic_load(&crew->unfinished);)
        if (dc_now() - since > SECONDS_FOR_A_PART)
            sched_yield();
}

bool dc_crew_send(dc_crew *crew, void (*errand)(void *bytes, size_t size), void *bytes, size_t size) {
    if (crew && !crew->started)
        start(crew);
    if (!crew || !crew->thread_count || atomic_load(&crew->errand_state) != NO_ERRAND)
        return false;
    crew->errand = errand;
    crew->errand_bytes = bytes;
    crew->errand_size = size;
    atomic_store(&crew->errand_state, ERRAND_WAITS);
    call_sleepers(crew);
    return true;
}

dc_crew *dc_crew_new(size_t size) {
    dc_crew *crew = size > 1 ? malloc(sizeof *crew) : NULL;
    if (crew)
        *crew = (dc_crew){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .called = PTHREAD_COND_INITIALIZER,
                          .size = size < LARGEST ? size : LARGEST};
    return crew;
}

size_t dc_crew_size(const dc_crew *crew) {
    return crew ? crew->size : 1;
}

void dc_crew_free(dc_crew *crew) {
    if (!crew)
        return;
    atomic_store(&crew->closing, true);
    call_sleepers(crew);
    for (size_t i = 0; i < crew->thread_count; i++)
        pthread_join(crew->threads[i], NULL);
    run_the_errand(crew);
    pthread_cond_destroy(&crew->called);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}
