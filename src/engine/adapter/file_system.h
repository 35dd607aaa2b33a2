/* file_system.h: our store as DuckDB's way to S3, Azure and GCS, and the secrets and settings that
 * its httpfs and azure extensions would bring. */
#pragma once

#include "engine/adapter/host.h"
#include "store/plain/plain.h"

/* `files` and `changes` outlive the database. */
MUST_CHECK silt_status file_system_install(engine *e, store *files, plain_changes *changes,
                                           silt_error *err);

MUST_CHECK silt_status file_system_add_setting(engine *e, const char *name, const char *sql_type,
                                               silt_error *err);
/* As text; absent for NULL. */
MUST_CHECK silt_status file_system_get_setting(engine *e, duckdb_connection on, const char *name,
                                               arena *mem, str *out, silt_error *err);
/* Loads an extension if it is installed. Downloads nothing. */
void file_system_try_extension(engine *e, const char *name);

typedef struct {
    str name, type, provider;
    str_list scopes;
    str_pairs options;
    str_list hidden, flags; /* the options to redact, and those that are BOOLEAN */
    bool persistent;
} listed_secret;

/* Gives DuckDB a secret to list, and perhaps to persist. */
MUST_CHECK silt_status file_system_list_secret(engine *e, duckdb_connection on,
                                               const listed_secret *given, bool or_replace,
                                               bool if_not_exists, silt_error *err);
/* Visits the persistent secrets. Any thread may call it, in mid-query too. */
MUST_CHECK silt_status file_system_stored_secrets(engine *e, arena *mem,
                                                  void (*visit)(void *context,
                                                                const listed_secret *),
                                                  void *context, silt_error *err);
