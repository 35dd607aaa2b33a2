/* COPY INTO from JSON and Parquet, whose files name their own columns. */
#include "command/load/load.h"
#include "sql/quote.h"

enum { DOUBLE_DIGITS = 15 };

static silt_status describe_file(const load *l, const load_file *file, const char *options,
                                 row_source *out, silt_error *err) {
    return source_describe(
        l->command->engine,
        str_format(l->mem, "FROM %s(%s%s)", l->format->reader, load_path_sql(l, file), options),
        out, err);
}

/* Parquet. */

static silt_status lay_out_parquet(const load *l, const load_file *file, load_layout *out,
                                   silt_error *err) {
    row_source found;
    out->reader_options = STR(", hive_partitioning = false");
    TRY(describe_file(l, file, out->reader_options.ptr, &found, err));
    for (size_t i = 0; i < found.columns.count; i++) {
        const source_column *column = &found.columns.items[i];
        const schema_field *field = l->matches_table ? load_field(l, column->name) : NULL;
        const char *value = sql_name(l->mem, column->name);
        if (field && str_is(column->sql_type, "VARCHAR"))
            load_add_text(l, out, column->name, field->type, 0, value);
        else load_add_column(l, out, *column, value);
    }
    return SILT_OK;
}

const load_format LOAD_PARQUET = {"PARQUET", "read_parquet", "dateFormat timestampFormat",
                                  lay_out_parquet, NULL};

/* JSON. */

/* The table's type, but with the fields that the file has, spelled as it does. DuckDB would pass
 * over any other, and would respell text that looks like a timestamp. */
static data_type *type_to_read(arena *mem, const data_type *found, data_type *wanted) {
    if (!found || found->kind != wanted->kind || !type_contains(wanted, TYPE_STRUCT)) return wanted;
    data_type *type = type_copy(mem, found);
    if (found->element) type->element = type_to_read(mem, found->element, wanted->element);
    for (size_t i = 0; i < type->fields.count; i++) {
        schema_field *field = &type->fields.items[i];
        const schema_field *known = fields_find(&wanted->fields, field->name);
        if (known) field->type = type_to_read(mem, field->type, known->type);
    }
    return type;
}

/* Adds the column, and gives the type to read it as. */
static const char *add_json_column(const load *l, source_column column, load_layout *out) {
    const schema_field *field = l->matches_table ? load_field(l, column.name) : NULL;
    const char *value = sql_name(l->mem, column.name);
    if (field && field->type->kind == TYPE_DECIMAL && field->type->precision > DOUBLE_DIGITS) {
        load_add_column(l, out, (source_column){.name = column.name},
                        tidy_sql(l->mem, TIDY_JSON_DECIMAL, 0, column.name, value));
        return "JSON";
    }
    if (field && field->type->kind == TYPE_VARIANT) {
        column = (source_column){.name = column.name, .sql_type = STR("JSON")};
    } else if (field && type_is_nested(field->type)) {
        column.type = type_to_read(l->mem, column.type, field->type);
        column.sql_type = str_from(sql_type(l->mem, column.type));
    } else if (field) {
        /* JSON's own numbers have a decimal point. */
        bool is_text = str_is(column.sql_type, "VARCHAR") || str_is(column.sql_type, "JSON");
        load_add_text(l, out, column.name, field->type, is_text ? 0 : HABIT_DECIMAL_POINT, value);
        return "VARCHAR";
    }
    load_add_column(l, out, column, value);
    return str_cstr(l->mem, column.sql_type);
}

static silt_status lay_out_json(const load *l, const load_file *file, load_layout *out,
                                silt_error *err) {
    /* Every record is looked at, since a key that is not known here would be passed over. */
    static const char ALL_KEYS[] = ", hive_partitioning = false, sample_size = -1, "
                                   "map_inference_threshold = -1, field_appearance_threshold = 0";
    int64_t records = 0;
    TRY(engine_query_int(l->command->engine,
                         str_format(l->mem,
                                    "SELECT count(*) FROM (FROM read_json_objects(%s) LIMIT 1)",
                                    load_path_sql(l, file)),
                         &records, err));
    out->is_empty = records == 0;
    if (out->is_empty) return SILT_OK;
    row_source found;
    TRY(describe_file(l, file, str_format(l->mem, "%s, records = true", ALL_KEYS).ptr, &found,
                      err));
    strbuf options = {.mem = l->mem};
    strbuf_text(&options,
                ", hive_partitioning = false, format = 'auto', records = true, columns = {");
    for (size_t i = 0; i < found.columns.count; i++) {
        const char *type = add_json_column(l, found.columns.items[i], out);
        strbuf_format(&options, "%s: %s, ", sql_name(l->mem, found.columns.items[i].name),
                      sql_text(l->mem, str_from(type)));
    }
    strbuf_char(&options, '}');
    out->reader_options = strbuf_str(&options);
    return SILT_OK;
}

/* A record has a line to name only where each line is one record. */
static silt_status locate_json(const load *l, const load_file *file, const load_layout *layout,
                               str rows, int64_t number, str *out, silt_error *err) {
    (void)layout;
    (void)rows;
    const char *lines = str_format(l->mem, "(SELECT nullif(trim(line), '') AS line FROM %s)",
                                   load_lines_sql(l, file, STR("utf-8")))
                            .ptr;
    int64_t others = 0;
    TRY(engine_query_int(
        l->command->engine,
        str_format(l->mem, "SELECT count(*) FROM %s WHERE line NOT LIKE '{%%}'", lines), &others,
        err));
    return others > 0 ? SILT_OK : load_nth_line(l, lines, 0, number, out, err);
}

const load_format LOAD_JSON = {"JSON", "read_json",
                               "dateFormat timestampFormat decimalSeparator multiLine",
                               lay_out_json, locate_json};
