/* schema.h: an atomic schema as the session's transaction sees it: the state that it first found,
 * under its own changes to names and definitions. Committing ratifies those changes, and the staged
 * commits of any number of tables, in one entry of the log.
 *
 * Ownership: what these functions give lives until the transaction ends. */
#pragma once

#include "catalog/atomic/log.h"
#include "catalog/catalog.h"
#include "txn/committer.h"

struct atomic_schema {
    joint_committer joint;
    str name;
    atomic_log *log;
    bool may_publish;          /* false in a read-only session */
    const atomic_state *fixed; /* for a schema that is attached at one version; else NULL */

    /* The rest is the transaction's. */
    arena *mem;
    bool is_pinned;
    int64_t since;          /* the state's, when it was pinned */
    atomic_state changes;   /* a table's version in here means nothing */
    map seen_names;         /* the folder that each led to, as a str; absent if none */
    map seen_definitions;   /* atomic_definition, as the log had it */
    map members;            /* atomic_member, by folder */
    str_list operations;    /* the statements that made the changes */
    str statement;          /* if set, what the history calls the whole transaction */
    int64_t exclusive_from; /* unless negative, any entry after this one is a conflict */
};

/* One of its tables, as a committer. */
typedef struct {
    committer base;
    atomic_schema *schema;
    str folder, name, location;
    bool knows_loss; /* the state was read after its last try, and it has yet to ask for it */
} atomic_member;

atomic_schema *atomic_schema_new(arena *mem, store *files, const monitor *watch, str name,
                                 str folder, bool may_publish);
/* Fixes the state for this transaction, at the first call. */
MUST_CHECK silt_status atomic_schema_pin(atomic_schema *a, silt_error *err);
/* Forgets what the transaction changed and looked up, but not its members. */
void atomic_schema_clear_changes(atomic_schema *a);
void atomic_schema_end_transaction(atomic_schema *a);
bool atomic_schema_has_changes(const atomic_schema *a);
/* The state under the transaction's changes. */
const atomic_state *atomic_schema_base(const atomic_schema *a);
/* Fails while the schema is being switched off. */
MUST_CHECK silt_status atomic_schema_check_open(const atomic_schema *a, silt_error *err);

/* Fails if the files of a table of some earlier state have been deleted since. */
MUST_CHECK silt_status atomic_schema_check_kept(const atomic_schema *a, const atomic_table *then,
                                                silt_error *err);

str atomic_schema_location(const atomic_schema *a, str folder, arena *mem);
/* The reverse: what a table at `location` has as its folder. */
str atomic_schema_folder(const atomic_schema *a, str location, arena *mem);

/* Names are in lower case. NULL if there is no such table. */
const atomic_table *atomic_schema_find(atomic_schema *a, str name);
/* Dropped ones too. */
const atomic_table *atomic_schema_find_folder(const atomic_schema *a, str folder);
str_list atomic_schema_names(const atomic_schema *a, arena *mem);
void atomic_schema_set(atomic_schema *a, str folder, str name, atomic_standing standing,
                       const char *operation);

str atomic_schema_definition(atomic_schema *a, str kind, str name); /* absent if there is none */
str_list atomic_schema_definitions(const atomic_schema *a, str kind, arena *mem);
void atomic_schema_define(atomic_schema *a, const atomic_definition *definition,
                          const char *operation);

/* commit.c */

/* The table in `folder`, which need not exist yet. It publishes the table's last commit if its
 * writer did not. */
MUST_CHECK silt_status atomic_schema_open(atomic_schema *a, str folder, str name,
                                          catalog_access *out, silt_error *err);
MUST_CHECK silt_status atomic_schema_commit(joint_committer *joint, const joint_attempt *attempt,
                                            silt_error *err);
