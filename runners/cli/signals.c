#include "runners/cli/cli.h"

static volatile sig_atomic_t received;

static void note_signal(int number) {
    received = number;
}

const volatile sig_atomic_t *dc_cancel_on_signals(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, before;
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < DC_COUNT(signals); i++) {
        sigaction(signals[i], &action, &before);
        if (signals[i] == SIGHUP && before.sa_handler == SIG_IGN) /* under nohup */
            sigaction(SIGHUP, &before, NULL);
    }
    return &received;
}

void dc_end_if_cancelled(void) {
    if (received) {
        signal(received, SIG_DFL);
        raise(received);
    }
}
