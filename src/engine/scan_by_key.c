/* silt_scan_sql, through which a mirror view asks the resolver what it stands for. */
#include "engine/function.h"
#include "engine/scan.h"

static silt_status answer_key(engine *e, str key, str *sql, silt_error *err) {
    if (!key.ptr) return error_set(err, SILT_INVALID, NULL, "silt_scan_sql is for silt's own use");
    engine_source source;
    TRY(duck_resolve(e, key, &source, err));
    *sql = source.sql;
    if (!source.snapshot) return SILT_OK;
    scan *s;
    TRY(scan_named(e, source.snapshot, source.name, &s, err));
    *sql = str_format(scan_memory(s), "FROM %s", scan_sql(s));
    return SILT_OK;
}

static void scan_sql_function(duckdb_function_info info, duckdb_data_chunk input,
                              duckdb_vector output) {
    engine *e = duckdb_scalar_function_get_extra_info(info);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); row++) {
        str sql;
        silt_error err;
        silt_status status =
            answer_key(e, duck_text_at(duckdb_data_chunk_get_vector(input, 0), row), &sql, &err);
        if (status != SILT_OK) {
            duck_remember_failure(e, status, &err);
            duckdb_scalar_function_set_error(info, err.message);
            return;
        }
        duckdb_vector_assign_string_element_len(output, row, sql.ptr, sql.len);
    }
}

silt_status scan_by_key_install(engine *e, silt_error *err) {
    static const duck_scalar_function function = {"silt_scan_sql", scan_sql_function,
                                                  DUCKDB_TYPE_VARCHAR,
                                                  .parameters = {DUCKDB_TYPE_VARCHAR}};
    return duck_register_scalar(duck_home(e), &function, err);
}
