/* state.h: a session's insides, for the files of this folder. */
#pragma once

#include "base/map.h"
#include "protocol/predicate.h"
#include "session/aftermath.h"
#include "session/lifecycle.h"
#include "session/names.h"
#include "session/tables.h"

#include <pthread.h>

/* One log as the transaction sees it, however many names lead to it. */
typedef struct open_table {
    delta_log *log;
    bool loaded;
    snapshot *base; /* fixed at first use; NULL if there was no table */
    txn *txn;
    named_table *member;          /* its name in an atomic schema, if it was opened by one */
    named_table *writer;          /* the name it was opened under for writing, if it was */
    VEC(const predicate *) reads; /* not yet told to `txn`, which may come later or never */
    int64_t rows;                 /* negative until some are counted */
} open_table;

/* What one transaction has touched. It all lives in `mem`. */
typedef struct {
    arena *mem;
    map names;       /* named_table, by key */
    map logs;        /* open_table */
    map definitions; /* str: the JSON of stored views and macros */
    VEC(open_table *) tables;
    VEC(named_table *) named;
    VEC(finished_write) writes;
    enum { WORK_IMPLICIT, WORK_EXPLICIT, WORK_ABORTED } mode;
    bool read_only;
    bool rolled_back;
    bool in_aftermath;
} work;

typedef struct {
    pthread_mutex_t lock;
    arena *mem;
    str_list lines;
} trace_buffer;

struct session {
    arena *mem;
    monitor watch;
    store *files;
    engine *engine;
    log_cache *logs;
    bool read_only;
    silt_notice_handler on_notice;
    void *notice_context;

    settings settings;
    arena *metadata_memory; /* holds settings.user_metadata */
    arena *user_memory;     /* holds settings.user_name */
    str login_name;         /* looked up at the first write */
    trace_buffer trace;
    map prepared;

    VEC(attachment *) attachments; /* the warehouse first */
    work work;
    struct postponed *postponed;

    int argument_depth;
    struct consumption *consumption;
    int64_t rows_changed;
    bool interrupt_deferred;
};

void session_notify(session *s, const silt_notice *notice);
void session_announce(session *s, const open_table *table, const txn_outcome *outcome);

MUST_CHECK silt_status settings_declare(session *s, silt_error *err);
void trace_add(void *context, const char *message);
void trace_flush(session *s);
void attachment_free(attachment *a);

/* Its context is the session. */
extern const engine_catalogs session_lookups;

void work_reset(work *w);
/* Puts off an interrupt until the statement has ended. */
void work_defer_interrupt(session *s);
/* Begins the table's `txn` on its `base`. */
void work_begin_txn(session *s, open_table *table, const catalog_access *access);
/* Who a commit is said to be by. `access` may be NULL. */
str work_author(session *s, const catalog_access *access);
/* Adds what the running statement has read to its tables' `reads`. */
void work_record_reads(session *s);
/* Forgets its snapshot and its `txn`, so that its next use opens it anew. */
void work_unload(open_table *table);
/* Commits the transaction: each atomic schema in one step, and each other table in one. */
MUST_CHECK silt_status work_commit(session *s, silt_error *err);
MUST_CHECK silt_status work_commit_table(session *s, open_table *table, silt_error *err);
