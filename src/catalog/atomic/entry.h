/* entry.h: one entry of an atomic schema's log, and its text. A summary, which holds the whole
 * state, has the same form. docs/atomic-format.md is the specification. */
#pragma once

#include "base/str.h"

typedef enum {
    ATOMIC_OFF,       /* an ordinary schema */
    ATOMIC_SWITCHING, /* folders give the names, and tables are gaining or losing the feature */
    ATOMIC_ON,
    ATOMIC_LEAVING, /* the log gives the names, and nothing more is ratified */
} atomic_mode;

typedef enum {
    ATOMIC_LIVE,
    ATOMIC_DROPPED, /* it can still be restored */
    ATOMIC_DOOMED,  /* its files are being deleted */
    ATOMIC_GONE,    /* only in an entry: the state forgets it */
} atomic_standing;

typedef struct {
    str folder; /* a URI, as a rule relative to the schema's folder; it tells tables apart */
    str name;   /* the last that it had */
    atomic_standing standing;
    int64_t joined; /* the entry that brought it: a later table may have the same folder */
    int64_t dropped_ms;
    int64_t version; /* -1 while its first commit is to come */
    str staged;      /* that commit's name in _staged_commits; absent if it never was there */
    int64_t size;
    uint64_t published_tag; /* not stored: the store's, once the commit was seen in the log */
} atomic_table;

typedef struct {
    str kind, name;
    str text; /* absent if it is dropped */
} atomic_definition;

typedef struct {
    int64_t version, timestamp_ms;
    str id, previous_id, operation, user_name;
    atomic_mode mode;
    int64_t since; /* the entry from which on the schema has been in ATOMIC_ON; else -1 */
    VEC(atomic_table) tables;
    VEC(atomic_definition) definitions;
} atomic_entry;

str atomic_entry_text(arena *mem, const atomic_entry *entry);
/* The caller adds which file it was. */
MUST_CHECK silt_status atomic_entry_parse(arena *mem, str text, atomic_entry *out, silt_error *err);
