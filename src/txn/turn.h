/* turn.h: taking turns on a crowded table, with no lock and no message.
 *
 * A commit records the version that it read, so the log shows for how many versions each winner had
 * waited. A loser that has waited much less than they did holds back, which leaves the next version
 * to those who came before it. This only decides when to try: a writer that ignores it, or dies in
 * the queue, costs the others a moment at most. */
#pragma once

#include "base/str.h"

enum { TURN_WINNERS = 7 };

typedef struct {
    int64_t read_version;        /* ours */
    int64_t waits[TURN_WINNERS]; /* of the latest winners, in versions; a ring */
    size_t winners;
    int64_t try_ms; /* the quickest lost try, or 0: a slow one may have been held up by chance */
    int refusals;   /* lost tries in a row after which no winner was to be seen */
} turn;

void turn_note_try(turn *t, int64_t ms);
void turn_note_winner(turn *t, int64_t version, int64_t read_version);
/* How long to stay away before looking again, where `version` is the next; 0 to try for it. */
int64_t turn_pause_ms(const turn *t, int64_t version);
/* The wait after a lost try whose winner cannot be seen yet, as may happen with a catalog. */
int64_t turn_refused_ms(turn *t);
