#include "engine/function.h"

#include "engine/adapter/expression.h"

static duckdb_logical_type simple_type(arena *mem, duckdb_type id) {
    return duck_own_type(mem, duckdb_create_logical_type(id));
}

static silt_status registered(duckdb_state state, const char *name, silt_error *err) {
    if (state == DuckDBSuccess) return SILT_OK;
    return error_set(err, SILT_ERROR, NULL, "DuckDB refused the function %s", name);
}

silt_status duck_register_scalar(function_home home, const duck_scalar_function *function,
                                 silt_error *err) {
    arena *mem = arena_new();
    duckdb_scalar_function made = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(made, function->name);
    for (size_t i = 0; i < COUNT_OF(function->parameters) && function->parameters[i]; i++)
        duckdb_scalar_function_add_parameter(made, simple_type(mem, function->parameters[i]));
    if (function->any_number_of)
        duckdb_scalar_function_set_varargs(made, simple_type(mem, function->any_number_of));
    duckdb_logical_type result =
        function->result_element
            ? duck_own_type(mem,
                            duckdb_create_list_type(simple_type(mem, function->result_element)))
            : simple_type(mem, function->result);
    duckdb_scalar_function_set_return_type(made, result);
    duckdb_scalar_function_set_extra_info(made, home.extra, NULL);
    duckdb_scalar_function_set_function(made, function->call);
    if (function->may_fail) scalar_function_set_fallible(made);
    if (function->has_effects) duckdb_scalar_function_set_volatile(made);
    if (function->has_effects || function->sees_nulls)
        duckdb_scalar_function_set_special_handling(made);
    duckdb_state state = duckdb_register_scalar_function(home.connection, made);
    duckdb_destroy_scalar_function(&made);
    arena_free(mem);
    return registered(state, function->name, err);
}

silt_status duck_register_table(function_home home, const duck_table_function *function,
                                silt_error *err) {
    arena *mem = arena_new();
    duckdb_table_function made = duckdb_create_table_function();
    duckdb_table_function_set_name(made, function->name);
    if (function->takes_number)
        duckdb_table_function_add_parameter(made, simple_type(mem, DUCKDB_TYPE_BIGINT));
    duckdb_table_function_set_extra_info(made, home.extra, NULL);
    duckdb_table_function_set_bind(made, function->bind);
    duckdb_table_function_set_init(made, function->init);
    duckdb_table_function_set_function(made, function->produce);
    duckdb_table_function_supports_projection_pushdown(made, function->projects);
    duckdb_state state = duckdb_register_table_function(home.connection, made);
    duckdb_destroy_table_function(&made);
    arena_free(mem);
    return registered(state, function->name, err);
}

int64_t duck_bound_number(duckdb_bind_info info) {
    duckdb_value value = duckdb_bind_get_parameter(info, 0);
    int64_t number = duckdb_is_null_value(value) ? -1 : duckdb_get_int64(value);
    duckdb_destroy_value(&value);
    return number;
}

void duck_bind_column(duckdb_bind_info info, const char *name, duckdb_type type) {
    duckdb_logical_type logical = duckdb_create_logical_type(type);
    duckdb_bind_add_result_column(info, name, logical);
    duckdb_destroy_logical_type(&logical);
}
