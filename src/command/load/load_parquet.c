/* COPY INTO from Parquet, whose files state their own types. DuckDB reads them. */
#include "command/load/load.h"
#include "command/load/load_values.h"
#include "sql/quote.h"

#include <inttypes.h>

static const char *path_sql(const load *l, const load_file *file) {
    return sql_text(l->mem, plain_escape(l->mem, file->stored.location));
}

static str file_sql(const load *l, const load_file *file) {
    return str_format(l->mem, "FROM read_parquet(%s, hive_partitioning = false)",
                      path_sql(l, file));
}

static silt_status check(load *l, const load_file *file, silt_error *err) {
    silt_status status = engine_exec(
        l->command->engine,
        str_format(l->mem, "SELECT max(hash(COLUMNS(*))) %s", file_sql(l, file).ptr), err);
    /* An I/O error may pass, and says nothing about the file. */
    bool is_damage = status == SILT_ERROR || status == SILT_INVALID || status == SILT_CONSTRAINT;
    return is_damage ? SILT_CORRUPT : status;
}

/* DuckDB renames the second of two columns whose names differ only in case, to name_1. */
static silt_status check_name_is_own(const load *l, const load_file *file, const row_source *found,
                                     str name, silt_error *err) {
    ptrdiff_t mark = str_find_last(name, '_');
    int64_t number = 0;
    if (mark < 0 || !str_to_int64(str_skip(name, (size_t)mark + 1), &number)) return SILT_OK;
    str stem = str_slice(name, 0, (size_t)mark);
    for (size_t i = 0; i < found->columns.count; i++) {
        if (!str_eq_nocase(found->columns.items[i].name, stem)) continue;
        TRY(engine_query_int(l->command->engine,
                             str_format(l->mem,
                                        "SELECT count(*) FROM parquet_schema(%s) WHERE name = %s",
                                        path_sql(l, file), sql_text(l->mem, name)),
                             &number, err));
        if (number > 0) break;
        return error_set(err, SILT_INVALID, "Names that differ only in case count as the same.",
                         "column \"%.*s\" is given more than once", STR_ARG(stem));
    }
    return SILT_OK;
}

static bool is_number(const data_type *type) {
    return type->kind >= TYPE_BYTE && type->kind <= TYPE_DECIMAL && !type->interval.first;
}

/* Whether a cast could change a value without a word. Digits past a decimal's scale are rounded. */
static bool cast_may_change(const data_type *from, const data_type *to) {
    if (from->kind == TYPE_TIMESTAMP || from->kind == TYPE_TIMESTAMP_NTZ)
        return to->kind == TYPE_DATE;
    if (!is_number(from) || from->kind == to->kind || type_can_widen(from, to)) return false;
    bool is_whole = from->kind <= TYPE_LONG;
    if (to->kind == TYPE_BOOLEAN) return true;
    return is_number(to) && !(is_whole && (to->kind <= TYPE_LONG || to->kind == TYPE_DECIMAL));
}

static bool part_may_change(const data_type *from, const data_type *to) {
    if (!type_is_nested(from))
        return from->kind == TYPE_STRING ? value_tidy_kind(to) != TIDY_OTHER
                                         : cast_may_change(from, to);
    if (from->kind != to->kind) return false;
    for (size_t i = 0; i < from->fields.count; i++) {
        const schema_field *field = fields_find(&to->fields, from->fields.items[i].name);
        if (field && part_may_change(from->fields.items[i].type, field->type)) return true;
    }
    return from->element && part_may_change(from->element, to->element);
}

/* A nested value with such a part is read as JSON, if that can hold the rest of it. */
static void choose_nested_form(const load *l, const source_column *given, load_column *column) {
    const data_type *from = column->type;
    silt_error unused;
    if (!part_may_change(from, column->target.field->type) || type_contains(from, TYPE_BINARY) ||
        type_contains(from, TYPE_VARIANT) ||
        type_contains(column->target.field->type, TYPE_VARIANT) ||
        source_check_fields(l->mem, given, column->target.field, &unused) != SILT_OK)
        return;
    column->cell = str_format(l->mem, "CAST(to_json(%s) AS VARCHAR)", column->cell).ptr;
    column->form = CELL_JSON;
    column->habits = HABIT_DECIMAL_POINT | HABIT_EXACT;
}

/* Values that a cast could change are read as text, as a CSV file's would be. */
static void choose_form(const load *l, str sql_type, load_column *column) {
    static const data_type WALL_CLOCK = {.kind = TYPE_TIMESTAMP_NTZ};
    const data_type *from = column->type,
                    *to = column->target.field ? column->target.field->type : NULL;
    bool is_fine = str_is(sql_type, "TIMESTAMP_NS");
    if (is_fine && !to && column->target.is_output) to = column->type = &WALL_CLOCK;
    if (!to || to->kind == TYPE_STRING || to->kind == TYPE_VOID) return;
    if (str_is(sql_type, "VARCHAR")) column->form = CELL_TEXT;
    bool widens = from && l->merge_schema && to->kind == TYPE_DATE && type_can_widen(to, from);
    if (!is_fine && (!from || widens || !cast_may_change(from, to))) return;
    bool is_instant = from && from->kind == TYPE_TIMESTAMP;
    column->cell =
        str_format(l->mem, "CAST(%s%s AS VARCHAR)", column->cell, is_instant ? "::TIMESTAMP" : "")
            .ptr;
    column->form = CELL_TEXT;
    column->habits = HABIT_DECIMAL_POINT | HABIT_EXACT;
}

/* A new column gets the widest type that any file gives it, and text is the widest. */
static void widen_new_column(load *l, const load_column *column) {
    map *widest = l->shared;
    str name = str_lower(l->mem, column->target.name);
    const data_type *before = map_get(widest, name);
    if (column->type && (!before || before->kind == TYPE_VOID ||
                         column->type->kind == TYPE_STRING || type_can_widen(before, column->type)))
        map_put(widest, name, (void *)column->type);
}

static silt_status lay_out(load *l, const load_file *file, load_layout *out, silt_error *err) {
    if (!l->shared) {
        l->shared = NEW(l->mem, map);
        *(map *)l->shared = (map){.mem = l->mem};
    }
    row_source *found = NEW(l->mem, row_source);
    TRY(source_describe(l->command->engine, file_sql(l, file), found, err));
    strbuf key = {.mem = l->mem};
    for (size_t i = 0; i < found->columns.count; i++) {
        const source_column *given = &found->columns.items[i];
        load_column column = {load_target_of(l, given->name), load_cell(l, i), CELL_TYPED,
                              .type = given->type};
        if (str_is(given->new_type, "VARCHAR")) column.type = type_new(l->mem, TYPE_VOID);
        if (column.target.is_output) TRY(check_name_is_own(l, file, found, given->name, err));
        if (column.target.is_output && !column.target.field) widen_new_column(l, &column);
        VEC_PUSH(l->mem, &out->columns, column);
        strbuf_format(&key, "%s %s,", sql_name(l->mem, given->name), given->sql_type.ptr);
        strbuf_add(&key, given->new_type);
        /* It hides DuckDB's own column of that name, so the file is read alone. */
        if (str_is_nocase(given->name, "file_index")) strbuf_text(&key, path_sql(l, file));
    }
    out->key = strbuf_str(&key);
    out->width = found->columns.count;
    out->details = found;
    return SILT_OK;
}

static void complete(load *l, load_layout *layout) {
    const row_source *found = layout->details;
    for (size_t i = 0; i < layout->width; i++) {
        load_column *column = &layout->columns.items[i];
        data_type *widest = map_get(l->shared, str_lower(l->mem, column->target.name));
        if (widest && !column->target.is_stray && !type_is_nested(widest) &&
            widest->kind != TYPE_VOID) {
            schema_field *field = NEW(l->mem, schema_field);
            *field = (schema_field){column->target.name, widest, .nullable = true};
            column->target.field = field;
            column->is_cast = true;
        }
        if (column->target.field && column->type && type_is_nested(column->type))
            choose_nested_form(l, &found->columns.items[i], column);
        else choose_form(l, found->columns.items[i].sql_type, column);
    }
}

static str reader_sql(load_batch *b) {
    const load *l = b->load;
    const row_source *found = b->layout.details;
    const char *number = "file_row_number";
    strbuf cells = {.mem = l->mem}, paths = {.mem = l->mem};
    for (size_t i = 0; i < found->columns.count; i++) {
        str name = found->columns.items[i].name;
        strbuf_format(&cells, ", %s AS c%zu", sql_name(l->mem, name), i);
        if (str_is_nocase(name, "file_row_number"))
            number = b->files.count > 1 ? "row_number() OVER (PARTITION BY file_index) - 1"
                                        : "row_number() OVER () - 1";
    }
    for (size_t i = 0; i < b->files.count; i++)
        strbuf_format(&paths, "%s%s", i ? ", " : "", path_sql(l, &b->files.items[i]));
    return str_format(l->mem,
                      "(SELECT (CAST(%s AS BIGINT) << %d) + %s AS " FEED_ROW
                      "%s FROM read_parquet([%s], hive_partitioning = false))",
                      b->files.count > 1 ? "file_index" : "0", ROW_BITS, number,
                      strbuf_str(&cells).ptr, strbuf_str(&paths).ptr);
}

static silt_status trace(load_batch *b, const bad_row *rows, size_t count, origin_visitor *visit,
                         void *context, silt_error *err) {
    const load *l = b->load;
    const row_source *found = b->layout.details;
    load_batch one = {.load = b->load,
                      .layout = b->layout,
                      .files = {&b->files.items[rows->row >> ROW_BITS], 1, 1}};
    strbuf sql = {.mem = l->mem};
    for (size_t i = 0; i < found->columns.count; i++)
        strbuf_format(&sql, "%s%s: c%zu", i ? ", " : "SELECT CAST(to_json({",
                      sql_name(l->mem, found->columns.items[i].name), i);
    strbuf_format(&sql, "}) AS VARCHAR) FROM %s WHERE " FEED_ROW " IN (SELECT unnest([",
                  reader_sql(&one).ptr);
    for (size_t i = 0; i < count; i++)
        strbuf_format(&sql, "%s%" PRId64, i ? ", " : "", row_in_file(rows[i].row));
    strbuf_text(&sql, "])) ORDER BY " FEED_ROW);
    engine_rows texts;
    TRY(engine_query(l->command->engine, strbuf_str(&sql), l->mem, &texts, err));
    if (texts.row_count != count) return engine_foreign_value(err);
    for (size_t i = 0; i < count; i++)
        TRY(visit(context, &rows[i], &(row_origin){0, true, engine_cell(&texts, i, 0)}, err));
    return SILT_OK;
}

const load_format LOAD_PARQUET = {.name = "PARQUET",
                                  .options = "",
                                  .check = check,
                                  .lay_out = lay_out,
                                  .complete = complete,
                                  .reader_sql = reader_sql,
                                  .trace = trace};
