/* statement.h: one SQL statement, parsed as far as silt needs. Expressions and queries stay spans
 * for DuckDB (see syntax.h).
 *
 * Ownership: the statement lives in the arena, and borrows the text that it was parsed from. */
#pragma once

#include "sql/ddl.h"
#include "sql/dml.h"

/* Each kind's comment names what it fills, of `target` and the union. */
typedef enum {
    SQL_OTHER, /* other: DuckDB runs it whole */

    SQL_ATTACH,                  /* attach */
    SQL_DETACH,                  /* target, object */
    SQL_USE,                     /* target */
    SQL_BEGIN,                   /* read_only */
    SQL_COMMIT,                  /* nothing */
    SQL_ROLLBACK,                /* nothing */
    SQL_SET,                     /* set; also RESET */
    SQL_PREPARE,                 /* prepared: name and body */
    SQL_EXECUTE,                 /* prepared: name and arguments */
    SQL_DEALLOCATE,              /* prepared: name, which is absent for ALL */
    SQL_EXPLAIN,                 /* explain */
    SQL_LOAD_BUILT_IN,           /* nothing: INSTALL or LOAD of delta, httpfs and their like */
    SQL_ENABLE_LOGGING,          /* arguments: a CALL enable_logging that names DeltaKernel */
    SQL_SET_TRANSACTION_VERSION, /* arguments: CALL delta_set_transaction_version */
    SQL_CREATE_SECRET,           /* secret */
    SQL_DROP_SECRET,             /* secret */

    SQL_CREATE_SCHEMA,           /* target, object; also CREATE DATABASE */
    SQL_DROP_SCHEMA,             /* target, object; also DROP DATABASE */
    SQL_ALTER_SCHEMA,            /* target, object.atomic */
    SQL_DESCRIBE_SCHEMA_HISTORY, /* target, limit */
    SQL_RESTORE_SCHEMA,          /* target, at */
    SQL_VACUUM_SCHEMA,           /* target, vacuum */
    SQL_CREATE_CATALOG,          /* target, object */
    SQL_DROP_CATALOG,            /* target, object */
    SQL_DROP_TABLE,              /* target, object */
    SQL_SHOW_TABLES,             /* show, and target if FROM or IN names one */
    SQL_SHOW_SCHEMAS,            /* the same */
    SQL_SHOW_DATABASES,          /* the same; also SHOW CATALOGS */

    SQL_SHOW_DEFINITIONS,       /* as SQL_SHOW_TABLES: SHOW VIEWS and SHOW MACROS */
    SQL_SHOW_CREATE_DEFINITION, /* target, show.macros: SHOW CREATE VIEW and MACRO */

    SQL_CREATE_TABLE,      /* target, create; also REPLACE, but never TEMP */
    SQL_CLONE,             /* target, create */
    SQL_ALTER_TABLE,       /* target, alter; also COMMENT ON TABLE and COLUMN */
    SQL_SHOW_PROPERTIES,   /* target, property (absent for all) */
    SQL_SHOW_CREATE_TABLE, /* target */
    SQL_SHOW_PARTITIONS,   /* target, arguments (of its PARTITION clause) */
    SQL_DESCRIBE_EXTENDED, /* target */
    SQL_DESCRIBE_DETAIL,   /* target */
    SQL_DESCRIBE_HISTORY,  /* target, limit (negative for none) */
    SQL_DESCRIBE_VERSIONS, /* target, limit */
    SQL_EXPLAIN_RETENTION, /* target, at */

    SQL_INSERT,    /* with, target, insert */
    SQL_UPDATE,    /* with, target, change */
    SQL_DELETE,    /* with, target, change */
    SQL_TRUNCATE,  /* target */
    SQL_MERGE,     /* with, target, merge */
    SQL_COPY_TO,   /* target (a path), copy; only with FORMAT delta */
    SQL_COPY_FROM, /* target, copy */
    SQL_COPY_INTO, /* target, copy */

    SQL_CHECKPOINT, /* target, which may turn out to be a DuckDB database */
    SQL_OPTIMIZE,   /* target, optimize */
    SQL_REORG,      /* target, optimize.where */
    SQL_VACUUM,     /* target, vacuum */
    SQL_RESTORE,    /* target, at */
    SQL_CONVERT,    /* target (a path, from parquet.`dir`), convert */
    SQL_FSCK,       /* target, dry_run */
    SQL_GENERATE,   /* target */
    SQL_ERASE,      /* target, erase */
    SQL_MAINTAIN,   /* target (a schema; none for the warehouse), dry_run */

    SQL_KIND_COUNT
} sql_kind;

typedef enum {
    SQL_EFFECT_ROWS,    /* a query or a report, whose rows are printed */
    SQL_EFFECT_SETTING, /* changes only the session: SET VARIABLE, INSTALL, LOAD */
    SQL_EFFECT_WRITE    /* changes DuckDB's catalog or tables, or writes files */
} sql_effect;

typedef struct {
    str verb;   /* the first word as typed, or the one that follows a WITH clause */
    str object; /* for CREATE, DROP and ALTER, the word that says what: VIEW, TABLE, MACRO... */
    /* For those, the object's name, which has no parts if none follows; and what RENAME TO gives.
     */
    sql_table_ref name;
    str new_name;
    bool temporary;
    sql_effect effect;
} sql_other;

typedef struct {
    str path, alias;
    str type; /* the TYPE option, which also stays among `options` */
    bool if_not_exists, or_replace;
    sql_arguments options;
} sql_attach;

typedef struct {
    bool if_exists, if_not_exists, or_replace, cascade, atomic;
    str comment, location;
} sql_object;

typedef struct {
    sql_argument setting; /* RESET and `= DEFAULT` leave the expression absent */
} sql_set;

typedef struct {
    str name;
    str body; /* span: a statement, not parsed yet because it holds parameters */
    sql_arguments arguments;
} sql_prepared;

typedef struct sql_statement sql_statement;

typedef struct {
    str prefix;   /* span, from EXPLAIN to just before the inner statement */
    bool analyze; /* the statement is run */
    const sql_statement *inner;
} sql_explain;

typedef struct {
    str name, type; /* the name may be absent; so is the type in DROP */
    bool or_replace, if_not_exists, if_exists, persistent;
    sql_arguments options;
} sql_secret;

typedef struct {
    bool all;
    bool catalogs; /* SHOW CATALOGS, not DATABASES */
    bool macros;   /* not views */
    str like;      /* the pattern's text */
} sql_show;

typedef struct {
    bool full;
    str where; /* span */
    sql_paths zorder_by;
} sql_optimize;

typedef struct {
    bool lite, full, log, dry_run;
    bool has_retain;
    double retain_hours; /* finite and not negative */
} sql_vacuum;

typedef struct {
    str where; /* span */
    bool dry_run;
} sql_erase;

struct sql_statement {
    sql_kind kind;
    str text;         /* span: all of it */
    str with;         /* span of a leading WITH clause, that word included */
    str returning;    /* span after RETURNING, in INSERT, UPDATE, DELETE and MERGE */
    str spark_source; /* of a CREATE VIEW that was translated from Spark SQL: its query as typed */
    sql_table_ref target;
    /* A statement that may aim at one of DuckDB's own tables or schemas parses whatever follows the
     * target's name. If silt could not follow it, only the fields above are good, and this is the
     * error to give when the target turns out to be silt's. Otherwise `deferred` is SILT_OK. */
    silt_status deferred;
    const silt_error *deferred_error;
    union {
        sql_other other;
        sql_attach attach;
        sql_object object;
        sql_set set;
        sql_prepared prepared;
        sql_explain explain;
        sql_arguments arguments;
        sql_secret secret;
        sql_show show;
        sql_create_table create;
        sql_alter_table alter;
        sql_insert insert;
        sql_change change;
        sql_merge merge;
        sql_copy copy;
        sql_optimize optimize;
        sql_vacuum vacuum;
        sql_erase erase;
        sql_convert convert;
        sql_as_of at;
        str property;
        int64_t limit;
        bool read_only, dry_run;
    };
};

/* Parses one statement, as sql_next_statement gives it. An error tells the line and column. */
MUST_CHECK silt_status sql_parse(arena *mem, str text, sql_statement **out, silt_error *err);
/* Whether it is one of silt's statements that only show rows, and so can stand in FROM. */
bool sql_is_report(const sql_statement *statement);
/* Returns `statement->deferred`, and fills `err` if that is a failure. */
MUST_CHECK silt_status sql_deferred_error(const sql_statement *statement, silt_error *err);
/* Parses a key as sql_key_text wrote it. */
MUST_CHECK silt_status sql_parse_key(arena *mem, str text, sql_key *out, silt_error *err);
/* "PRIMARY KEY ("a", "b") NOT ENFORCED" and the like, without its name. */
str sql_key_text(arena *mem, const sql_key *key);
/* If a path ends in @v3 or @yyyyMMddHHmmssSSS, gives the folder before that, at that moment. */
bool sql_split_path_moment(arena *mem, const sql_table_ref *table, sql_table_ref *out);
/* Parses a table's name given as text, as in table_changes('s.t'); also delta.`dir`. */
MUST_CHECK silt_status sql_parse_table_name(arena *mem, str text, sql_table_ref *out,
                                            silt_error *err);
