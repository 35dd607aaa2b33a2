/* Timestamps that do not depend on the session's time zone: see scan_layout.h. */
#include "engine/scan_layout.h"

/* Casts copy the number, scaled to microseconds. DuckDB's two infinities stay as they are. */
static bool copy_micros(duckdb_function_info info, idx_t count, duckdb_vector input,
                        duckdb_vector output) {
    const int64_t per_micro = *(const int64_t *)duckdb_cast_function_get_extra_info(info);
    const int64_t *from = duckdb_vector_get_data(input);
    int64_t *to = duckdb_vector_get_data(output);
    memcpy(to, from, count * sizeof *to);
    for (idx_t i = 0; per_micro != 1 && i < count; i++)
        if (from[i] != INT64_MAX && from[i] != -INT64_MAX)
            to[i] = (from[i] / per_micro) - (from[i] % per_micro < 0);

    const uint64_t *validity = duckdb_vector_get_validity(input);
    if (validity) {
        duckdb_vector_ensure_validity_writable(output);
        memcpy(duckdb_vector_get_validity(output), validity, (count + 63) / 64 * sizeof *validity);
    }
    return true;
}

static const struct {
    duckdb_type type;
    int64_t per_micro;
} stored_as[] = {
    {DUCKDB_TYPE_TIMESTAMP, 1}, {DUCKDB_TYPE_TIMESTAMP_TZ, 1}, {DUCKDB_TYPE_TIMESTAMP_NS, 1000}};

static bool add_cast(engine *e, duckdb_logical_type from, duckdb_logical_type to,
                     const int64_t *per_micro) {
    duckdb_cast_function cast = duckdb_create_cast_function();
    duckdb_cast_function_set_source_type(cast, from);
    duckdb_cast_function_set_target_type(cast, to);
    duckdb_cast_function_set_function(cast, copy_micros);
    duckdb_cast_function_set_extra_info(cast, (void *)per_micro, NULL);
    bool added = duckdb_register_cast_function(e->main, cast) == DuckDBSuccess;
    duckdb_destroy_cast_function(&cast);
    return added;
}

static bool add_type(engine *e, arena *mem, const char *name, duckdb_type base) {
    duckdb_logical_type alias = duck_own_type(mem, duckdb_create_logical_type(base));
    duckdb_logical_type_set_alias(alias, name);
    bool added = duckdb_register_logical_type(e->main, alias, NULL) == DuckDBSuccess;
    for (size_t i = 0; i < COUNT_OF(stored_as); i++) {
        duckdb_logical_type stored =
            duck_own_type(mem, duckdb_create_logical_type(stored_as[i].type));
        added = added && add_cast(e, stored, alias, &stored_as[i].per_micro);
        if (stored_as[i].type == base)
            added = added && add_cast(e, alias, stored, &stored_as[i].per_micro);
    }
    return added;
}

silt_status scan_install_clock_types(engine *e, silt_error *err) {
    arena *mem = arena_new();
    bool added = add_type(e, mem, SCAN_INSTANT_TYPE, DUCKDB_TYPE_TIMESTAMP_TZ) &&
                 add_type(e, mem, SCAN_WALL_CLOCK_TYPE, DUCKDB_TYPE_TIMESTAMP);
    arena_free(mem);
    if (added) return SILT_OK;
    return error_set(err, SILT_ERROR, NULL, "DuckDB refused the type " SCAN_INSTANT_TYPE);
}

bool scan_session_is_utc(engine *e) {
    arena *mem = arena_new();
    duckdb_connection on = duck_current(e);
    str zone = duck_setting(mem, on, "TimeZone");
    bool is_utc = (str_is_nocase(zone, "UTC") || str_is_nocase(zone, "Etc/UTC")) &&
                  str_is_nocase(duck_setting(mem, on, "Calendar"), "gregorian");
    arena_free(mem);
    return is_utc;
}
