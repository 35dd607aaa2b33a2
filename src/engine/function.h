/* function.h: making a C function of ours callable from DuckDB's SQL. */
#pragma once

#include "engine/duck.h"

/* Where a function is registered, and what its callbacks get as their extra information. */
typedef struct {
    duckdb_connection connection;
    void *extra;
} function_home;

static inline function_home duck_home(engine *e) {
    return (function_home){e->main, e};
}

typedef struct {
    const char *name;
    duckdb_scalar_function_t call;
    duckdb_type result;
    duckdb_type parameters[3];
    duckdb_type result_element; /* if the result is a list */
    duckdb_type any_number_of;  /* in place of `parameters` */
    bool sees_nulls;            /* it is not passed over for a NULL argument */
    bool may_fail;              /* for some values, so it waits for the conditions before it */
    bool has_effects; /* it is never called ahead of time, nor passed over for a NULL argument */
} duck_scalar_function;

typedef struct {
    const char *name;
    bool takes_number; /* one BIGINT argument, or none */
    duckdb_table_function_bind_t bind;
    duckdb_table_function_init_t init;
    duckdb_table_function_t produce;
    bool projects; /* it gives only the columns that `init` is told of */
} duck_table_function;

MUST_CHECK silt_status duck_register_scalar(function_home home,
                                            const duck_scalar_function *function, silt_error *err);
MUST_CHECK silt_status duck_register_table(function_home home, const duck_table_function *function,
                                           silt_error *err);

/* The argument of a table function that `takes_number`; -1 for NULL. */
int64_t duck_bound_number(duckdb_bind_info info);
void duck_bind_column(duckdb_bind_info info, const char *name, duckdb_type type);
