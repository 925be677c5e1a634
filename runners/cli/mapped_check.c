/* A mapped row file that shrinks raises SIGBUS. The reading thread is given zeros to go on with, and the
 * command then checks the trace again without mapping it, which gives the proper error. */
#include "runners/cli/mapped_check.h"

#include <sys/mman.h>
#include <unistd.h>

#include "oracle/check_trace.h"
#include "runners/cli/cli.h"

static volatile sig_atomic_t lost;
static uintptr_t page_size;

static void give_zeros(int number, siginfo_t *info, void *context) {
    (void)context;
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    lost = 1;
    if (info->si_code != BUS_ADRERR && info->si_code != BUS_OBJERR && info->si_code != BUS_ADRALN) {
        signal(number, SIG_DFL); /* somebody has sent it */
        raise(number);
    } else if (mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
               MAP_FAILED) {
        static const char MESSAGE[] = "decodecheck: a row file has shrunk while it was being read\n";
        (void)!write(STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
        _exit(DC_EXIT_ERROR);
    }
}

static bool take_over_faults(void) {
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    lost = 0;
    struct sigaction action = {.sa_sigaction = give_zeros, .sa_flags = SA_SIGINFO};
    sigemptyset(&action.sa_mask);
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    return sigaction(SIGBUS, &action, NULL) == 0 && sigprocmask(SIG_UNBLOCK, &bus, NULL) == 0;
}

dc_result *dc_check_in_place(const char *path, const dc_dialect *dialect, const dc_check_options *options,
                             size_t jobs, void (*start_over)(void *user)) {
    if (!take_over_faults())
        return dc_check_file(path, dialect, options);
    const dc_in_place mapping = {dc_crew_new(jobs), &lost};
    dc_result *result = dc_check_mapped_file(path, dialect, options, mapping);
    dc_crew_free(mapping.crew);
    if (!lost)
        return result;
    dc_result_free(result);
    start_over(options->user);
    return dc_check_file(path, dialect, options);
}
