/* reply.h: what Unity Catalog's replies say. No I/O. The server has two interfaces: the core
 * one in snake_case, and from release 0.5 the Delta one in kebab-case.
 *
 * Ownership: results borrow from the JSON value, or live in `mem`. Errors are SILT_CORRUPT. */
#pragma once

#include "base/json.h"
#include "log/log.h"
#include "store/credentials/credentials.h"

/* A table as the catalog last described it. */
typedef struct {
    str id, location;
    str location_uri;        /* as the catalog spells it */
    bool is_managed;         /* the catalog owns its files */
    bool is_catalog_managed; /* and also ratifies its commits */
    bool is_delta, is_view, has_uniform;
    const char *derived_kind; /* "streaming table" or "materialized view"; otherwise NULL */
    str_pairs properties;
    str_pairs suggested; /* for a staged table: properties, features among them */
    str_list column_names, partition_columns; /* from the Delta interface only */
    log_tail tail;                            /* commits oldest first */
    unsigned forbidden;                       /* catalog_upkeep flags */
} unity_state;

str unity_staged_folder(arena *mem, str root); /* of a commit file */

/* Whether the Delta interface's configuration lists the call for commit metrics. */
bool unity_parse_takes_metrics(yyjson_val *json);
/* The Delta interface's reply to loading, creating or updating a table. */
MUST_CHECK silt_status unity_parse_loaded(arena *mem, yyjson_val *json, unity_state *out,
                                          silt_error *err);
/* The core interface's description of a table. */
MUST_CHECK silt_status unity_parse_described(arena *mem, yyjson_val *json, unity_state *out,
                                             silt_error *err);
/* The columns in such a description, as a Delta schema; absent if they cannot be made one. */
str unity_parse_columns(arena *mem, yyjson_val *json, str_list *partition_columns);
/* A staged table. Its `properties` are those that it must have, features among them. */
MUST_CHECK silt_status unity_parse_staged(arena *mem, yyjson_val *json, unity_state *out,
                                          silt_error *err);
/* From either interface: the credentials that cover `location`. */
MUST_CHECK silt_status unity_parse_credentials(arena *mem, yyjson_val *json, str location,
                                               credential *out, silt_error *err);

typedef struct {
    str code; /* "NoSuchTableException" or "TABLE_NOT_FOUND"; absent if the body has none */
    str message;
} unity_fault;

/* Takes any body, JSON or not. */
unity_fault unity_parse_fault(arena *mem, str body);
