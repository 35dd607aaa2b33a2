/* mirror.h: Delta tables in DuckDB's catalog. A mirror is a view that asks for the table's scan
 * each time it is bound, so joins, users' views and DESCRIBE need no rewriting. It is made when
 * the table is named, and stays for a while, or for as long as a view or macro names it too. */
#pragma once

#include "session/tables.h"

/* A condition on duckdb_views() that leaves the mirrors out. */
#define MIRROR_IS_NOT "NOT contains(sql, 'silt_mirror')"

/* The key that stands for the table at a moment, and the FROM item that scans a key. */
str mirror_key(arena *mem, const named_table *table, table_moment at);
str mirror_scan_sql(arena *mem, str key);
/* Reads a table's key back. False for a key of another kind. */
bool mirror_parse_key(arena *mem, str key, sql_table_ref *ref, table_moment *at);

/* Sets `*mirrored` if DuckDB now knows the table by its name. Inside one of its transactions it
 * cannot be told, and the resolver's connection has another search path: then the caller puts the
 * scan in the name's place. */
MUST_CHECK silt_status mirror_table(session *s, const named_table *table, bool *mirrored,
                                    silt_error *err);
MUST_CHECK silt_status mirror_schema(session *s, const schema_name *place, silt_error *err);
bool mirror_exists(session *s, const schema_name *place, str name);
/* Mirrors every schema and table, and drops the mirrors of those that are gone. */
MUST_CHECK silt_status mirror_everything(session *s, silt_error *err);
/* Clears the name for a view of the user's. */
MUST_CHECK silt_status mirror_drop(session *s, const schema_name *place, str name, silt_error *err);
/* The same for a schema, with all the views in it. */
MUST_CHECK silt_status mirror_drop_schema(session *s, const schema_name *place, silt_error *err);
/* Drops the mirror that gives an attached table its bare alias. */
MUST_CHECK silt_status mirror_drop_bare(session *s, const attachment *a, silt_error *err);
/* Drops the mirrors whose tables are not among `names`, which are in lower case. */
MUST_CHECK silt_status mirror_keep_only(session *s, const map *names, silt_error *err);
/* Adds the statements that made the mirrors. */
void mirror_list_definitions(session *s, arena *mem, str_list *out);
