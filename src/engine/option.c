#include "engine/option.h"

#include "engine/duck.h"

#include <stdlib.h>

static duckdb_value typed_value(option_type type, const char *text) {
    switch (type) {
    case OPTION_BOOLEAN: return duckdb_create_bool(strcmp(text, "true") == 0);
    case OPTION_BIGINT: return duckdb_create_int64(strtoll(text, NULL, 10));
    default: return duckdb_create_varchar(text);
    }
}

silt_status option_declare(engine *e, const char *name, option_type type, const char *initial,
                           const char *description, silt_error *err) {
    duckdb_value value = typed_value(type, initial);
    duckdb_config_option option = duckdb_create_config_option();
    duckdb_config_option_set_name(option, name);
    duckdb_config_option_set_description(option, description);
    duckdb_config_option_set_type(option, duckdb_get_value_type(value));
    duckdb_config_option_set_default_value(option, value);
    duckdb_state state = duckdb_register_config_option(e->main, option);
    duckdb_destroy_config_option(&option);
    duckdb_destroy_value(&value);
    if (state == DuckDBSuccess) return SILT_OK;
    return error_set(err, SILT_ERROR, NULL, "DuckDB refused the setting %s", name);
}
