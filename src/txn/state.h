/* state.h: the inside of a transaction, shared by the files of this folder only.
 *
 * Ownership: everything lives in the transaction's arena. */
#pragma once

#include "base/map.h"
#include "txn/turn.h"
#include "txn/txn.h"

typedef struct {
    const predicate *condition;
    row_finder finder; /* `find` may be NULL */
} read_entry;

typedef struct rewrite_group rewrite_group;

/* What the commit does to one data file: the net effect of every statement. */
typedef struct {
    str location;
    str logged_path; /* as the base spells it, once the file has been removed from there */
    const remove_file *remove;
    const add_file *add;
    bool restated;          /* `add` repeats a file that is live in the base */
    rewrite_group *rewrite; /* the one that replaces this file, if any */
} file_entry;

struct txn {
    arena *mem;
    delta_log *log;
    snapshot *base;
    txn_options options;

    VEC(read_entry) reads;
    map read_apps;
    bool guards_reads;

    snapshot *previous; /* the newest version that it is known to be able to follow; retained */
    turn place;

    VEC(txn_step) steps;
    snapshot *view; /* the base with the first `viewed_steps` steps */
    size_t viewed_steps;

    /* The sum of the steps. */
    VEC(file_entry *) files; /* in the order of first mention */
    map files_by_location;
    cdc_list change_files;
    const table_metadata *metadata; /* NULL if unchanged */
    const table_protocol *protocol; /* likewise */
    app_txn_list apps;
    map app_positions; /* size_t, by id */
    domain_list domains;
    bool changes_rows, rearranges_rows, even_if_empty, exclusive;

    VEC(rewrite_group *) rewrites;
    size_t files_left;
    int64_t last_rival; /* the newest version that touched a file of theirs */
    str last_rival_operation;

    str_list owned;
    size_t owned_by_steps; /* the rest belong to the statement that is running */
    map mentioned;         /* the location of every file that an action has named */
    feed_writer feed;
    bool prepared, finished, keeps_files;
};

/* The definition as the staged changes leave it; NULL while the table does not exist. */
const table_metadata *txn_metadata(const txn *t);
const table_protocol *txn_protocol(const txn *t);

bool txn_is_atomic(const txn *t);
/* Fails if the table is in an atomic schema, and the transaction would go past that. */
MUST_CHECK silt_status txn_check_fence(const txn *t, silt_error *err);

/* The entry for a path as the log spells it; a new one if there is none. */
file_entry *txn_file_entry(txn *t, str path);

/* Writes a step's or a commit's actions as lines; the commitInfo is not among them. */
void change_write(strbuf *out, const txn_change *change);

/* Notes that an action names this file, and its deletion vector. */
MUST_CHECK silt_status txn_mention(txn *t, const add_file *file, silt_error *err);
/* The owned files, parted into those that the commit needs and those that it has left behind. */
MUST_CHECK silt_status txn_sort_files(const txn *t, arena *mem, str_list *needed, str_list *unused,
                                      silt_error *err);
/* Failure is only a warning: VACUUM takes what is left. */
void txn_delete_files(const txn *t, const str *locations, size_t count);
