#include "txn/turn.h"

#include "base/clock.h"
#include "base/random.h"

#include <stdlib.h>

enum { LONGEST_PAUSE_MS = 1000, LONGEST_BACKOFF_MS = 2000, MOST_DOUBLINGS = 4 };

void turn_note_try(turn *t, int64_t ms) {
    if (t->try_ms == 0 || ms < t->try_ms) t->try_ms = ms + 1;
}

void turn_note_winner(turn *t, int64_t version, int64_t read_version) {
    t->refusals = 0;
    if (read_version >= 0 && read_version < version)
        t->waits[t->winners++ % TURN_WINNERS] = version - read_version;
}

static int ascending(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* The median, so that neither a long OPTIMIZE nor a lucky newcomer sets the length of the queue. */
static int64_t usual_wait(turn t) {
    size_t count = t.winners < TURN_WINNERS ? t.winners : TURN_WINNERS;
    if (count == 0) return 0;
    qsort(t.waits, count, sizeof *t.waits, ascending);
    return t.waits[count / 2];
}

/* The front quarter of the queue races, so that no version waits for one slow writer. A try takes
 * about as long as the least time between two writers' commits. */
int64_t turn_pause_ms(const turn *t, int64_t version) {
    int64_t usual = usual_wait(*t), ahead = usual - (usual + 3) / 4 - (version - t->read_version);
    if (ahead <= 0 || t->try_ms == 0) return 0;
    int64_t pause = ahead < LONGEST_PAUSE_MS / t->try_ms ? ahead * t->try_ms : LONGEST_PAUSE_MS;
    return pause - (int64_t)(random_u64() % (uint64_t)(pause / 4 + 1));
}

int64_t turn_refused_ms(turn *t) {
    int doublings = t->refusals;
    if (doublings < MOST_DOUBLINGS) t->refusals++;
    return clock_backoff_ms(doublings, t->try_ms ? t->try_ms : 1, LONGEST_BACKOFF_MS);
}
