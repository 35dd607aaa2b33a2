/* state.h: what this folder's files share. Everything lives until the statement ends. */
#pragma once

#include "base/map.h"
#include "engine/adapter/statement.h"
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

/* hooks.c: SQL functions through which a running query reaches the writer.
 *
 *   silt_refuse(message)          fails the statement with SILT_CONSTRAINT
 *   silt_next_identity(slot)      draws from a counter
 *   silt_curve(key, ...)          a row's position along the curve in use */

void hooks_add_counter(engine *e, identity_counter *counter);

typedef struct curve curve;
/* Ends the use of any curve, and gives the empty arena for the next. */
arena *hooks_curve_memory(engine *e);
void hooks_use_curve(engine *e, const curve *c);
/* curve.c. False if `c` is NULL, or `keys` are not one for each of its columns. */
bool curve_locate(const curve *c, duckdb_data_chunk keys, int64_t *out);

#define SNIFFED_ADVICE "Use COPY INTO, or give read_csv or read_json the layout and types."
/* sniffed_layout.c */
void sniffed_warn_of_layout(engine *e, const sniffed_files *files);
/* sniffed_values.c: refuses, or warns of, a value that its guessed type would change. */
MUST_CHECK silt_status sniffed_check_values(engine *e, const sniffed_files *files, silt_error *err);

/* values.c: SQL for single values. `value` is cheap to evaluate, and may be repeated. */

/* Branches of a CASE that check a row: `guard_list guards = {{.mem = mem}, refusal};`. */
typedef struct {
    strbuf sql;
    const char *refusal; /* see row_mapping */
} guard_list;

/* The branch that refuses the rows that meet `condition`. `message` is an expression. */
void guard_refuse(guard_list *guards, const char *condition, const char *message);
/* `value`, after the branches. Rows that pass them all are not copied. */
const char *guarded(const guard_list *guards, const char *value);
/* An expression that shows `value` in a message. */
const char *value_shown(arena *mem, const char *value);

/* In the column's type. Refuses a source whose struct has a field that the column lacks. */
MUST_CHECK silt_status value_cast(arena *mem, const schema_field *field,
                                  const source_column *source, const char *value,
                                  const char *refusal, const char **out, silt_error *err);
/* With NOT NULL and lengths enforced at every depth, and CHAR(n) padded. */
const char *value_fitted(arena *mem, const write_target *table, const schema_field *field,
                         const char *value, const char *refusal);
/* As a data file holds it: variants encoded, no void fields. */
const char *value_stored(arena *mem, const data_type *type, const char *value);
/* A column or struct field of the rows in scope. */
const char *value_at(arena *mem, const column_ref *column);
