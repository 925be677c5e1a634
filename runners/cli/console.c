#include <stdarg.h>
#include <unistd.h>

#include "reports/escape.h"
#include "runners/cli/cli.h"
#include "support/clock.h"

/* When the progress line was last drawn; 0 while none is showing. Guarded by standard error's lock. */
static double progress_drawn;

void dc_progress(const char *format, ...) {
    flockfile(stderr);
    const double now = dc_now();
    if (now - progress_drawn >= 0.1 && isatty(STDERR_FILENO)) {
        char line[80]; /* a line that wrapped could not be erased */
        va_list args;
        va_start(args, format);
        vsnprintf(line, sizeof line, format, args);
        va_end(args);
        fputs("\r\x1b[K", stderr);
        dc_put_text(stderr, DC_TERMINAL, line);
        progress_drawn = now;
    }
    funlockfile(stderr);
}

void dc_progress_done(void) {
    flockfile(stderr);
    if (progress_drawn != 0)
        fputs("\r\x1b[K", stderr);
    progress_drawn = 0;
    funlockfile(stderr);
}

int dc_complain(const char *format, ...) {
    dc_progress_done();
    va_list args;
    va_start(args, format);
    dc_put_message(stderr, format, args);
    va_end(args);
    return DC_EXIT_ERROR;
}
