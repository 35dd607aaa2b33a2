/* state.h: what the write*.c files share. Everything lives until the statement ends. */
#pragma once

#include "base/map.h"
#include "engine/duck.h"
#include "engine/write/write.h"
#include "protocol/scalar.h"

/* Hands out one identity column's values, to any number of threads. */
typedef struct {
    const schema_field *field;
    int64_t first, step;
    bool exhausted; /* not even `first` fits */
    atomic_int_fast64_t drawn;
    size_t slot; /* silt_next_identity's argument */
} identity_counter;

struct writer {
    engine *engine;
    store *files;
    arena *mem;
    write_target target;
    column_list stats_columns;
    VEC(identity_counter *) counters;
};

/* write_hooks.c: SQL functions through which a running query reaches the writer.
 *
 *   silt_refuse(message)          fails the statement with SILT_CONSTRAINT
 *   silt_next_identity(slot)      draws from a counter
 *   silt_saw_nan(column)          notes that one of `stats_columns` holds NaN; false
 *   silt_alias(alias, value)      notes what a folder name stands for; `alias`
 *   silt_tidy(text, how)          see tidy_sql
 *   silt_curve(key, ...)          a row's position along the curve in use */

/* What the functions noted during one COPY. */
typedef struct {
    atomic_bool *saw_nan;
    size_t column_count;
    map aliases; /* to str; in an arena of its own, since DuckDB's threads fill it */
} copy_notes;

void hooks_add_counter(engine *e, identity_counter *counter);
/* `notes` is NULL once the COPY is over. */
void hooks_take_notes(engine *e, copy_notes *notes);

typedef struct curve curve;
/* Ends the use of any curve, and gives the empty arena for the next. */
arena *hooks_curve_memory(engine *e);
void hooks_use_curve(engine *e, const curve *c);
/* curve.c. False if `c` is NULL, or `keys` are not one for each of its columns. */
bool curve_locate(const curve *c, duckdb_data_chunk keys, int64_t *out);

/* write_values.c: SQL for single values. `value` is cheap to evaluate, and may be repeated. */

/* A CASE branch that is never taken, but makes `call` for the rows that meet `condition`. */
void guard_add(strbuf *guards, const char *condition, const char *call);
/* The branch that fails the statement. `message` is an expression. */
void guard_refuse(strbuf *guards, const char *condition, const char *message);
/* `value`, after the branches. Rows that pass them all are not copied. */
const char *guarded(const strbuf *guards, const char *value);
/* An expression that shows `value` in a message. */
const char *value_shown(arena *mem, const char *value);

/* In the column's type. Refuses a source whose struct has a field that the column lacks. */
MUST_CHECK silt_status value_cast(arena *mem, const schema_field *field,
                                  const source_column *source, const char *value, const char **out,
                                  silt_error *err);
/* With NOT NULL and lengths enforced at every depth, and CHAR(n) padded. */
const char *value_fitted(arena *mem, const schema_field *field, const char *value);
/* As a data file holds it: fields under their physical names, variants encoded, no void fields. */
const char *value_stored(arena *mem, const data_type *type, const char *value);
/* A column or struct field of the rows in scope. */
const char *value_at(arena *mem, const column_ref *column);
/* As text that scalar_parse reads, whatever the session's time zone. */
const char *value_text(arena *mem, const data_type *type, const char *value);

/* write_stats.c */

/* One row of COPY's RETURN_STATS. */
typedef struct {
    str path; /* as DuckDB spells it */
    int64_t rows, bytes;
    str stats;                /* Delta's JSON */
    str_pairs partition_keys; /* by the name in PARTITION_BY */
} copied_file;
typedef VEC(copied_file) copied_files;

MUST_CHECK silt_status copied_files_read(const writer *w, duckdb_result *result,
                                         const copy_notes *notes, copied_files *out,
                                         silt_error *err);

/* write_partition.c */

/* The name of the folder level, and of the column in PARTITION_BY, for partition column `index`. */
str folder_key_name(const writer *w, size_t index);
const char *folder_key_sql(const writer *w, size_t index);
/* The values to log for a file that PARTITION_BY wrote. */
MUST_CHECK silt_status folder_key_values(const writer *w, const copied_file *file,
                                         const copy_notes *notes, str_pairs *out, silt_error *err);
/* Whether data files hold the partition columns too. */
bool partition_columns_stored(const writer *w);
