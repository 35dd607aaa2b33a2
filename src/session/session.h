/* session.h: what lasts between statements: attachments, settings, cached snapshots, and the open
 * transaction. Outside BEGIN ... COMMIT, each statement is a transaction of its own: commands
 * stage changes on a table's `txn`, and the session commits them when the command has succeeded.
 */
#pragma once

#include "catalog/catalog.h"
#include "engine/engine.h"
#include "log/commit.h"

typedef struct session session;
typedef struct txn txn;

/* A table as one statement sees it. All of it is borrowed until the statement ends. */
typedef struct {
    str name; /* for messages */
    str location;
    delta_log *log;
    const log_tail *tail; /* pass it to every load from `log` */
    /* Includes the transaction's earlier statements; NULL for a table that is yet to be made. */
    snapshot *snapshot;
    txn *txn;                       /* NULL unless opened for writing */
    unsigned forbidden;             /* catalog_upkeep flags; see session_check_upkeep */
    bool registered;                /* its catalog knows the name; for a path, there is a table */
    str_pairs required_properties;  /* what its catalog demands of a new table */
    str_pairs suggested_properties; /* and what it would like, where the user does not say */
    struct open_table *handle;      /* the session's own */
} session_table;

typedef struct {
    int commit_retries;
    str user_metadata, user_name; /* absent unless set */
    bool retention_check;
    bool prompt_log_cleanup; /* false under delta_log_cleanup = 'checkpoint' */
    bool skipping;
    bool is_spark; /* under dialect = 'spark' */
    bool persistent_views;
} settings;

const settings *session_settings(const session *s);
/* How the session's writes clean the log of a table whose catalog has `forbidden` some upkeep. */
upkeep_options session_upkeep(const session *s, unsigned forbidden);
log_cache *session_logs(session *s);
bool session_in_transaction(const session *s);

/* Fails inside BEGIN ... COMMIT, for statements that could not be rolled back. */
MUST_CHECK silt_status session_check_no_transaction(const session *s, const char *statement,
                                                    silt_error *err);
/* Fails if the table's catalog has not permitted `upkeep`. */
MUST_CHECK silt_status session_check_upkeep(const session_table *table, catalog_upkeep upkeep,
                                            const char *statement, silt_error *err);
/* Commits what is staged on `table` at once, and opens it again for writing at its latest version.
 * It is opened again after SILT_CONFLICT too. Not for use inside BEGIN ... COMMIT. */
MUST_CHECK silt_status session_commit_now(session *s, session_table *table, silt_error *err);
/* The same for a statement's last step: the table is opened again only after SILT_CONFLICT. */
MUST_CHECK silt_status session_commit_last(session *s, session_table *table, silt_error *err);
/* Counts rows towards the commit's notice and the statement's result. */
void session_count_rows(session *s, const session_table *table, int64_t rows);

/* Adds a catalog under `alias`. The session takes it, on failure too. */
MUST_CHECK silt_status session_attach(session *s, str alias, catalog *c, bool read_only,
                                      silt_error *err);
/* Whether the session was opened read-only. */
bool session_is_read_only(const session *s);
