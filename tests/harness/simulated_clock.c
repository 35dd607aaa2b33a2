/* Preloaded into a test's child process, this replaces the time of day with one that the test sets,
 * and can end the process just before it deletes a file. The product has no hook for either. */
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void simulated_clock_set(int64_t epoch_ms);
void simulated_crash_at_delete(int nth);

static _Atomic int64_t now_ms; /* 0 leaves the real clock */
static atomic_int deletes_left;

void simulated_clock_set(int64_t epoch_ms) {
    now_ms = epoch_ms;
}

void simulated_crash_at_delete(int nth) {
    deletes_left = nth;
}

int clock_gettime(clockid_t clock, struct timespec *out) {
    int64_t ms = now_ms;
    if (clock != CLOCK_REALTIME || ms == 0) return (int)syscall(SYS_clock_gettime, clock, out);
    *out = (struct timespec){ms / 1000, ms % 1000 * 1000000};
    return 0;
}

int unlinkat(int folder, const char *name, int flags) {
    if (deletes_left > 0 && --deletes_left == 0) raise(SIGKILL);
    return (int)syscall(SYS_unlinkat, folder, name, flags);
}
