/* postponed.h: DDL that could not be rolled back, in a transaction under delta_ddl_in_transaction.
 * Dropping a table, and storing or dropping a view or macro, waits until the transaction has
 * committed, and until then only the session sees it. Any other such statement steps aside: it runs
 * on its own, provided that the transaction has changed nothing.
 *
 * Ownership: a change is copied, and lives until it is taken or forgotten. */
#pragma once

#include "session/names.h"

typedef struct {
    str database, schema, name;
    bool is_table; /* to drop; otherwise it is a definition, and has the next three */
    catalog_kind kind;
    str json; /* absent to drop it */
    bool replace;
    bool is_being_remade; /* a table that a CREATE TABLE is taking the place of */
} postponed_change;

typedef struct postponed postponed;
postponed *postponed_new(arena *mem);
void postponed_allow(session *s, bool allowed);

/* Whether such a change is to wait now. */
bool postponed_applies(const session *s);
void postponed_add(session *s, const postponed_change *change);
void postponed_remove(session *s, postponed_change *change);
/* In order. They move when one is added. */
postponed_change *postponed_all(const session *s, size_t *count);
bool postponed_is_in(const postponed_change *change, const schema_name *place);
/* The latest change of that name; NULL if there is none. */
postponed_change *postponed_table(const session *s, const schema_name *place, str name);
postponed_change *postponed_definition(const session *s, const schema_name *place,
                                       catalog_kind kind, str name);
/* Leaves the transaction only ROLLBACK, so that a DROP does not land without its CREATE. */
void postponed_abort(session *s);
void postponed_forget(session *s);
/* After a commit, moves what waited for it into `mem`. */
postponed_change *postponed_take(session *s, arena *mem, size_t *count);

/* Notes that the statement is being refused for running in a transaction. */
void postponed_note_refusal(const session *s);
/* After a statement has failed: whether to run it again, its transaction having been set aside. */
bool postponed_step_aside(session *s);
bool postponed_is_aside(const session *s);
/* Before each other statement: opens that transaction again. */
void postponed_resume(session *s);
