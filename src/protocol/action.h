/* action.h: the entries of a commit, to and from JSON. Members that we do not know are kept as
 * text in `unknown` ("a":1,"b":2, without braces) and written out again.
 *
 * Ownership: parsed actions borrow their text from the JSON value. The *_copy functions copy
 * everything. In every struct, zero means absent. */
#pragma once

#include "base/json.h"
#include "protocol/schema.h"

typedef struct {
    char storage_type; /* 'u' relative, 'p' absolute, 'i' inline */
    bool has_offset;
    int32_t offset, size_in_bytes;
    int64_t cardinality;
    str path_or_inline;
} dv_descriptor;

/* What few files have, kept apart so that a million add_files stay small. */
typedef struct {
    str_pairs tags;
    str clustering_provider;
    str unknown;
} file_extras;

typedef struct {
    str path;                   /* a URI, as logged: see location_resolve */
    str_pairs partition_values; /* by physical name; files may share one array */
    int64_t size, modification_time;
    str stats; /* JSON text, parsed only on demand: see stats.h */
    const dv_descriptor *deletion_vector;
    const file_extras *extras;
    int64_t base_row_id, default_row_commit_version;
    bool has_base_row_id, has_default_row_commit_version;
    bool data_change;
} add_file;

typedef struct {
    add_file file; /* has no modification_time */
    int64_t deletion_timestamp;
    bool extended_file_metadata; /* whether `file` has its size and partition values */
} remove_file;

typedef struct {
    str path;
    str_pairs partition_values;
    int64_t size;
} cdc_file;

typedef struct {
    str id, name, description;
    str_pairs format_options; /* the provider is always Parquet */
    str schema_string;
    str_list partition_columns; /* logical names */
    str_pairs configuration;    /* the table's properties: see property.h */
    int64_t created_time;
    str unknown;
} table_metadata;

typedef struct {
    int32_t min_reader_version, min_writer_version;
    str_list reader_features, writer_features; /* ask with protocol_supports */
} table_protocol;

typedef struct {
    str app_id;
    int64_t version, last_updated;
    bool is_commit_version; /* while it is staged: `version` will be that of its commit */
} app_txn;

typedef struct {
    str domain, configuration;
    bool removed;
} domain_metadata;

/* Writers may put anything here, so a member of the wrong kind reads as absent. */
typedef struct {
    int64_t timestamp, in_commit_timestamp, read_version;
    bool has_in_commit_timestamp, has_read_version;
    bool is_blind_append, has_is_blind_append;
    str operation, isolation_level, user_name, user_metadata, engine_info, txn_id;
    str_pairs operation_parameters, operation_metrics; /* the values are written as strings */
    str_pairs tags;
    yyjson_val *json; /* when parsed: the whole object, for userId, job and the like */
} commit_info;

typedef struct {
    str path;
    int64_t size_in_bytes, modification_time;
} sidecar_file;

typedef enum {
    ACTION_UNKNOWN, /* safe to skip: whatever a reader needs is announced by the protocol */
    ACTION_ADD,
    ACTION_REMOVE,
    ACTION_CDC,
    ACTION_METADATA,
    ACTION_PROTOCOL,
    ACTION_TXN,
    ACTION_DOMAIN,
    ACTION_COMMIT_INFO,
    ACTION_SIDECAR,
    ACTION_CHECKPOINT_METADATA
} action_kind;

typedef struct {
    action_kind kind;
    union {
        add_file add;
        remove_file remove;
        cdc_file cdc;
        table_metadata metadata;
        table_protocol protocol;
        app_txn txn;
        domain_metadata domain;
        commit_info commit_info;
        sidecar_file sidecar;
        int64_t checkpoint_version;
    };
} action;

typedef VEC(action) action_list;
typedef VEC(add_file) add_list;
typedef VEC(remove_file) remove_list;
typedef VEC(cdc_file) cdc_list;
typedef VEC(app_txn) app_txn_list;
typedef VEC(domain_metadata) domain_list;

/* Reading. Errors are SILT_CORRUPT and name the line or member; the caller adds the file. */

/* Calls `visit` on each action of a commit or compaction file, in order. The action and its text
 * die when `visit` returns, so memory does not grow with the file. Blank text has no actions. */
typedef silt_status (*action_visitor)(void *context, const action *entry, silt_error *err);
MUST_CHECK silt_status actions_visit(str text, action_visitor visit, void *context,
                                     silt_error *err);
/* The same, appending the known ones to `out`, in `mem`. They do not borrow from `text`. */
MUST_CHECK silt_status actions_parse(arena *mem, str text, action_list *out, silt_error *err);
/* The object under an action's key, as checkpoints and .crc files also hold it. */
MUST_CHECK silt_status action_parse_body(arena *mem, action_kind kind, yyjson_val *body,
                                         action *out, silt_error *err);

/* Writing. */

const char *action_key(action_kind kind);                 /* "add", "metaData", ... */
void action_write(strbuf *out, const action *entry);      /* {"add":{...}} and a line break */
void action_write_body(strbuf *out, const action *entry); /* the inner object alone */

/* Files. */

add_file add_file_copy(arena *mem, const add_file *file);
remove_file remove_file_copy(arena *mem, const remove_file *removal);
cdc_file cdc_file_copy(arena *mem, const cdc_file *file);
/* The tombstone of `file`, which it borrows from. */
remove_file remove_file_of(const add_file *file, int64_t now_ms, bool data_change);
/* Rows that the deletion vector leaves; false if the statistics do not say. */
MUST_CHECK bool add_file_live_rows(const add_file *file, int64_t *out);

/* Tables. */

table_metadata *metadata_copy(arena *mem, const table_metadata *metadata);
table_protocol *protocol_copy(arena *mem, const table_protocol *protocol);
/* What the property asks for, whether or not the protocol supports it. */
MUST_CHECK silt_status metadata_column_mapping(const table_metadata *metadata, column_mapping *out,
                                               silt_error *err);
/* The schema, with physical names, ids and partition columns filled in and checked. Call
 * protocol_check_readable first: it explains a type that we do not know better. */
MUST_CHECK silt_status schema_from_metadata(arena *mem, const table_metadata *metadata,
                                            const table_protocol *protocol, table_schema **out,
                                            silt_error *err);
