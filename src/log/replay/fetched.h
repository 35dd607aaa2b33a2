/* fetched.h: what is remembered of the commit files that came from an object store, so that a
 * writer need not pay for them twice. For src/log only, on the statement's thread. */
#pragma once

#include "base/map.h"

enum { WRITER_NAME_BYTES = 80 };

typedef struct {
    map texts; /* str, by location; has an arena only while texts are being kept */
    size_t bytes;
    bool any;
    /* The first engine met that may commit to S3 without a conditional put; empty if none. */
    char careless_writer[WRITER_NAME_BYTES + 1];
    bool has_warned;
} fetched_commits;

void fetched_note(fetched_commits *f, str location, str text);
/* Keeps the texts from now until `mem` is reset or freed. */
void fetched_keep(fetched_commits *f, arena *mem);
bool fetched_has_room(const fetched_commits *f);
const str *fetched_find(const fetched_commits *f, str location); /* or NULL */
