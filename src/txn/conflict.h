/* conflict.h: whether a transaction can still commit after another writer's version. It can if it
 * would have done the same had it started after that version. */
#pragma once

#include "txn/state.h"
#include "txn/turn.h"

#define DEED_CHANGED_FILE "changed or removed a file that this transaction also changes"

/* One data file in the winning commit. With both actions, its deletion vector changed. */
typedef struct {
    str location;
    const remove_file *remove;
    const add_file *add;
} won_file;

/* A commit that won a version we wanted. It lives in `mem`, which is scratch for the check. */
typedef struct {
    arena *mem;
    int64_t version;
    action_list actions;
    str operation;
    int64_t read_version; /* -1 if it does not say */
    bool is_blind_append;
    VEC(won_file *) files;
} winner;

/* Checks `version`, which `latest` includes, and moves the transaction's deletion vectors on top of
 * it. SILT_CONFLICT if it cannot follow that version; with `is_last_try`, it never can. Tells
 * `place` of the winner. */
MUST_CHECK silt_status conflict_check(txn *t, const snapshot *latest, int64_t version,
                                      bool is_last_try, turn *place, silt_error *err);

/* SILT_CONFLICT: `deed` is what the winner did, and `kind` is Spark's name for that. */
MUST_CHECK silt_status conflict_report(const txn *t, const winner *w, const char *kind,
                                       const char *deed, silt_error *err);
/* Rows that the winner added or removed, against what the transaction read. */
MUST_CHECK silt_status conflict_check_reads(txn *t, const winner *w, silt_error *err);
/* Files that both changed. Where each deleted other rows, the two vectors are joined. */
MUST_CHECK silt_status conflict_join_writes(txn *t, const winner *w, silt_error *err);
