#include "cli/progress.h"

#include "cli/terminal.h"

#include <pthread.h>
#include <time.h>

enum { TICK_NANOSECONDS = 100 * 1000 * 1000, BAR_WIDTH = 40, TEXT_WIDTH = 18 };
static const double QUIET_SECONDS = 1.0;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    pthread_t thread;
    bool running, drawn;
} bar = {.lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};

double progress_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Where the fraction done is unknown, a block goes back and forth. */
static void draw(double done, double seconds) {
    size_t window = terminal_width(stderr);
    if (window < TEXT_WIDTH + 10) return;
    size_t width = window - TEXT_WIDTH < BAR_WIDTH ? window - TEXT_WIDTH : BAR_WIDTH;
    size_t before = 0, filled = 4;
    if (done >= 0) {
        filled = done < 1 ? (size_t)(done * (double)width) : width;
        fprintf(stderr, "\r%3d%% ▕", (int)(done * 100));
    } else {
        size_t travel = width - filled, step = (size_t)(seconds * 10) % (2 * travel);
        before = step < travel ? step : 2 * travel - step;
        fputs("\r     ▕", stderr);
    }
    terminal_repeat(stderr, " ", before);
    terminal_repeat(stderr, "█", filled);
    fprintf(stderr, "%*s▏ %.0f s\033[K", (int)(width - before - filled), "", seconds);
    fflush(stderr);
    bar.drawn = true;
}

static void *keep_drawing(void *session) {
    double started = progress_clock();
    pthread_mutex_lock(&bar.lock);
    while (bar.running) {
        double seconds = progress_clock() - started;
        if (seconds >= QUIET_SECONDS) draw(silt_progress(session), seconds);
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + TICK_NANOSECONDS) / 1000000000;
        until.tv_nsec = (until.tv_nsec + TICK_NANOSECONDS) % 1000000000;
        pthread_cond_timedwait(&bar.stopped, &bar.lock, &until);
    }
    pthread_mutex_unlock(&bar.lock);
    return NULL;
}

void progress_start(silt_session *session) {
    if (!terminal_width(stderr)) return;
    bar.running = true;
    if (pthread_create(&bar.thread, NULL, keep_drawing, session) != 0) bar.running = false;
}

void progress_pause(void) {
    pthread_mutex_lock(&bar.lock);
    if (bar.drawn) fputs("\r\033[K", stderr);
    bar.drawn = false;
}

void progress_resume(void) {
    fflush(stderr);
    pthread_mutex_unlock(&bar.lock);
}

void progress_stop(void) {
    if (!bar.running) return;
    progress_pause();
    bar.running = false;
    pthread_cond_signal(&bar.stopped);
    progress_resume();
    pthread_join(bar.thread, NULL);
}
