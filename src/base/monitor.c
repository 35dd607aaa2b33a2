#include "base/monitor.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

enum { WAKE_EVERY_MS = 20 };

silt_status monitor_check(const monitor *m, silt_error *err) {
    if (!m || !atomic_load(&m->interrupted)) return SILT_OK;
    return error_set(err, SILT_INTERRUPTED, NULL, "the statement was interrupted");
}

silt_status monitor_sleep(const monitor *m, int64_t ms, silt_error *err) {
    for (; ms > 0; ms -= WAKE_EVERY_MS) {
        TRY(monitor_check(m, err));
        clock_sleep_ms(ms < WAKE_EVERY_MS ? ms : WAKE_EVERY_MS);
    }
    return monitor_check(m, err);
}

PRINTF_LIKE(3, 0)
static void say(void (*listener)(void *, const char *), void *context, const char *format,
                va_list args) {
    char line[4096];
    vsnprintf(line, sizeof line, format, args);
    line[str_clip(str_from(line), sizeof line - 2).len] = '\0';
    listener(context, line);
}

void monitor_warn(const monitor *m, const char *format, ...) {
    if (!m || !m->warn) return;
    va_list args;
    va_start(args, format);
    say(m->warn, m->context, format, args);
    va_end(args);
}

void monitor_trace(const monitor *m, const char *format, ...) {
    if (!m || !m->trace) return;
    va_list args;
    va_start(args, format);
    say(m->trace, m->context, format, args);
    va_end(args);
}
