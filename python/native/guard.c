#include "python/native/guard.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int calls_under_way;
static bool forked_mid_call;
static _Atomic(silt_session *) watched;
static struct sigaction previous;

static void after_fork_in_child(void) {
    if (calls_under_way > 0) forked_mid_call = true;
}

void guard_init(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

bool guard_forked_mid_call(void) {
    return forked_mid_call;
}

static void on_interrupt(int number, siginfo_t *info, void *context) {
    silt_session *session = watched;
    if (session) silt_interrupt(session);
    if (previous.sa_flags & SA_SIGINFO) previous.sa_sigaction(number, info, context);
    else previous.sa_handler(number);
}

bool guard_enter(silt_session *session) {
    calls_under_way++;
    if (!session || gettid() != getpid() || watched) return false;
    sigaction(SIGINT, NULL, &previous);
    if (previous.sa_handler == SIG_IGN || previous.sa_handler == SIG_DFL) return false;
    watched = session;
    struct sigaction ours = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGINT, &ours, NULL);
    return true;
}

void guard_leave(bool watching) {
    if (watching) {
        sigaction(SIGINT, &previous, NULL);
        watched = NULL;
    }
    calls_under_way--;
}
