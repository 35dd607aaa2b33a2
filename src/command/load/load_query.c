/* A batch's rows as a query, in layers of SELECT: make the text exact, cast it, name the columns,
 * and apply the user's list. */
#include "base/uri.h"
#include "command/load/load.h"
#include "command/load/load_values.h"
#include "sql/quote.h"

#include <inttypes.h>

#define CORRUPT_RECORD_COLUMN "_corrupt_record"
#define METADATA_COLUMN "_metadata"

typedef struct {
    load_batch *batch;
    const load *load;
    arena *mem;
    const char *refusal;                /* see row_mapping */
    strbuf texts, values, casts, names; /* the layers' lists, each item after a comma */
    strbuf failures;                    /* conditions, each after OR */
    strbuf rescued;                     /* JSON members with their commas, each after a comma */
    bool hides_metadata;                /* a file's own column has that name */
} query;

typedef struct {
    value_reading how;
    load_batch *batch;
} conversion;

static silt_status convert(void *context, arena *scratch, int64_t row, str text, str *out,
                           silt_error *err) {
    const conversion *c = context;
    const load *l = c->batch->load;
    silt_status status = value_read(&c->how, scratch, text, out, err);
    if (status == SILT_OK || l->rescued_column.ptr ||
        (l->is_permissive && status == SILT_CONSTRAINT))
        return SILT_OK;
    if (!c->batch->is_screening) return status;
    batch_note(c->batch, row, status, err);
    return SILT_OK;
}

static const char *convert_sql(const query *q, value_reading how, const char *cell) {
    conversion *c = NEW(q->mem, conversion);
    *c = (conversion){how, q->batch};
    return str_format(q->mem, "%s%s)", feed_call(q->load->command->engine, convert, c, FEED_ROW),
                      cell)
        .ptr;
}

static str time_format(const load *l, const load_column *column, const data_type *type) {
    tidy_kind kind = value_tidy_kind(type);
    if (column->habits & HABIT_EXACT) return STR_NULL;
    if (kind == TIDY_DATE) return l->date_format;
    return kind == TIDY_TIMESTAMP || kind == TIDY_WALL_CLOCK ? l->timestamp_format : STR_NULL;
}

static const char *parse_time_sql(const query *q, const char *text, str name, str format) {
    arena *mem = q->mem;
    str parsed = str_format(mem, "try_strptime(%s, %s)", text, sql_text(mem, format));
    if (load_salvages(q->load)) return parsed.ptr;
    str before = str_format(mem, "column \"%.*s\": the value \"", STR_ARG(name));
    str after = str_format(mem, "\" does not have the layout %.*s", STR_ARG(format));
    return str_format(
               mem,
               "CASE WHEN CASE WHEN %s IS NOT NULL AND %s IS NULL THEN %s%s || left(%s, 80) || %s) "
               "END THEN NULL ELSE %s END",
               text, parsed.ptr, q->refusal ? q->refusal : "silt_refuse(", sql_text(mem, before),
               text, sql_text(mem, after), parsed.ptr)
        .ptr;
}

/* Puts a column's exact text into the first layer, and gives the value to be cast. */
static const char *add_text(query *q, size_t i, const load_column *column, const data_type *type) {
    const load *l = q->load;
    str format = time_format(l, column, type);
    unsigned habits = column->habits | (column->guess ? guess_habits(column->guess) : 0);
    if (l->habits && !(habits & HABIT_EXACT)) habits = l->habits | (habits & HABIT_ORDERS);
    else if (column->guess && type->kind != TYPE_STRING) habits |= HABIT_DECIMAL_POINT;
    value_reading how = {type,   column->target.name, column->form == CELL_JSON,
                         habits, format.ptr,          false};
    bool is_shaped = how.is_json && (type_is_nested(type) || type->kind == TYPE_VARIANT);
    if (is_shaped && load_salvages(l)) {
        strbuf_format(&q->texts, ", %s IS NULL AS p%zu", convert_sql(q, how, column->cell), i);
        how.keeps_rest = true;
    }
    bool is_exact = !how.is_json && type->kind == TYPE_STRING;
    strbuf_format(&q->texts, ", %s AS t%zu",
                  is_exact ? column->cell : convert_sql(q, how, column->cell), i);
    const char *text = str_format(q->mem, "t%zu", i).ptr;
    if (format.ptr) return parse_time_sql(q, text, column->target.name, format);
    if (!is_shaped) return text;
    return str_format(q->mem, "CAST(CAST(%s AS JSON) AS %s)", text, value_shape(q->mem, type)).ptr;
}

/* Where the file has a value and the row gets none, or not all of it. */
static void add_salvage(query *q, size_t i, const load_column *column, const char *lost) {
    arena *mem = q->mem;
    strbuf key = {.mem = mem};
    strbuf_char(&key, ',');
    json_quote(&key, column->target.name);
    strbuf_char(&key, ':');
    strbuf_format(&q->texts, ", %s AS r%zu", column->cell, i);
    strbuf_format(&q->casts, ", r%zu", i);
    str failed = str_format(mem, "(%s AND trim(CAST(r%zu AS VARCHAR), %s) <> '')", lost, i,
                            column->form == CELL_JSON ? "' \"'" : "' ' || chr(9)");
    strbuf_format(&q->failures, " OR %s", failed.ptr);
    strbuf_format(&q->rescued, ", CASE WHEN %s THEN %s || %s(r%zu) END", failed.ptr,
                  sql_text(mem, strbuf_str(&key)), column->form == CELL_JSON ? "" : "to_json", i);
}

static void add_column(query *q, size_t i, const load_column *column) {
    arena *mem = q->mem;
    if (column->target.is_stray) {
        add_salvage(q, i, column, "true");
        return;
    }
    schema_field field = {column->target.field ? column->target.field->name : column->target.name,
                          (data_type *)load_column_type(q->load, column), .nullable = true};
    bool is_typed = column->form == CELL_TYPED, is_nested = type_is_nested(field.type);
    bool salvages = load_salvages(q->load) && field.type->kind != TYPE_STRING &&
                    (!is_typed || (column->target.field && !is_nested));
    const char *value = str_format(mem, "t%zu", i).ptr;
    if (is_typed) strbuf_format(&q->texts, ", %s AS %s", column->cell, value);
    else value = add_text(q, i, column, field.type);
    if (salvages)
        value = str_format(mem, "try(CAST(%s AS %s))", value, sql_type(mem, field.type)).ptr;
    else if (is_typed ? column->is_cast : field.type->kind != TYPE_STRING) {
        /* The checked cast repeats its value inside try(), which takes no call of ours. */
        strbuf_format(&q->values, ", %s AS u%zu", value, i);
        value = field_checked_cast(mem, &field, str_format(mem, "u%zu", i).ptr, q->refusal);
    }
    strbuf_format(&q->casts, ", %s AS v%zu", value, i);
    strbuf_format(&q->names, ", v%zu AS %s", i, sql_name(mem, column->target.name));
    q->hides_metadata |= str_is_nocase(column->target.name, METADATA_COLUMN);
    if (!salvages) return;
    bool has_parts = column->form == CELL_JSON && (is_nested || field.type->kind == TYPE_VARIANT);
    if (has_parts) strbuf_format(&q->casts, ", p%zu", i);
    add_salvage(q, i, column,
                has_parts ? str_format(mem, "(p%zu OR v%zu IS NULL)", i, i).ptr
                          : str_format(mem, "v%zu IS NULL", i).ptr);
}

/* An expression for the row's file: `items` has one value for each file, each after a comma. */
static const char *of_file(arena *mem, const strbuf *items) {
    return str_format(mem, "[%s][(" FEED_ROW " >> %d) + 1]", strbuf_str(items).ptr + 1, ROW_BITS)
        .ptr;
}

static void add_metadata(query *q) {
    strbuf items = {.mem = q->mem};
    for (size_t i = 0; i < q->batch->files.count; i++) {
        const plain_file *file = &q->batch->files.items[i].stored;
        strbuf_format(&items,
                      ",{file_path: %s, file_name: %s, file_size: %" PRId64
                      "::BIGINT, file_modification_time: make_timestamptz(%" PRId64 "000)}",
                      sql_text(q->mem, text_made_valid(q->mem, file->location)),
                      sql_text(q->mem, text_made_valid(q->mem, location_name(file->location))),
                      file->size, file->modified_ms);
    }
    strbuf_format(&q->names, ", %s AS " METADATA_COLUMN, of_file(q->mem, &items));
}

static void add_rescued_column(query *q) {
    strbuf paths = {.mem = q->mem};
    for (size_t i = 0; i < q->batch->files.count; i++) {
        strbuf path = {.mem = q->mem};
        json_quote(&path, text_made_valid(q->mem, q->batch->files.items[i].stored.location));
        strbuf_format(&paths, ",%s", sql_text(q->mem, strbuf_str(&path)));
    }
    strbuf_format(
        &q->names,
        ", '{' || substr(nullif(concat(''%s), ''), 2) || ',\"_file_path\":' || %s || '}' AS %s",
        strbuf_str(&q->rescued).ptr, of_file(q->mem, &paths),
        sql_name(q->mem, q->load->rescued_column));
}

static silt_status count_blanked(void *context, arena *scratch, int64_t row, str text, str *out,
                                 silt_error *err) {
    (void)scratch, (void)row, (void)text, (void)out, (void)err;
    load_batch *b = context;
    if (!b->is_screening) b->load->blanked_rows++;
    return SILT_OK;
}

/* Adds the columns that keep what was not loaded. Gives the last layer's WHERE clause. */
static const char *add_leftovers(query *q) {
    const load *l = q->load;
    bool has_records = l->format->next != NULL;
    size_t width = q->batch->layout.width;
    if (l->rescued_column.ptr) q->failures.len = 0;
    if (has_records) {
        strbuf_format(&q->texts, ", c%zu AS rescued, c%zu AS record, c%zu AS malformed",
                      width + CELL_RESCUED, width + CELL_RECORD, width + CELL_MALFORMED);
        strbuf_text(&q->casts, ", rescued, record, malformed");
        strbuf_text(&q->rescued, ", rescued");
        strbuf_text(&q->failures, " OR malformed IS NOT NULL");
    }
    if (l->rescued_column.ptr) add_rescued_column(q);
    if (!l->is_permissive) return "";
    const char *failed = str_format(q->mem, "false%s", strbuf_str(&q->failures).ptr).ptr;
    if (has_records && fields_find(&l->schema->fields, STR(CORRUPT_RECORD_COLUMN)))
        strbuf_format(&q->names, ", CASE WHEN %s THEN record END AS " CORRUPT_RECORD_COLUMN,
                      failed);
    return str_format(q->mem, " WHERE %sCASE WHEN %s THEN '' END) IS NULL",
                      feed_call(l->command->engine, count_blanked, q->batch, FEED_ROW), failed)
        .ptr;
}

static bool list_names(const load *l, str column) {
    const sql_select_list *list = &l->selection;
    for (size_t i = 0; i < list->passed.count; i++)
        if (str_eq_nocase(list->passed.items[i].column, column)) return true;
    return map_get(&list->mentions, str_lower(l->mem, column)) != NULL;
}

/* The file's columns under their names. A screening has FEED_ROW after them. */
static str named_sql(query *q, str from) {
    load_batch *b = q->batch;
    const load *l = q->load;
    for (size_t i = 0; i < b->layout.columns.count; i++)
        add_column(q, i, &b->layout.columns.items[i]);
    const char *counting = load_salvages(l) ? add_leftovers(q) : "";
    if (!q->hides_metadata && list_names(l, STR(METADATA_COLUMN))) add_metadata(q);
    /* A query needs a column, even for records that have none. */
    if (b->is_screening || q->names.len == 0) strbuf_text(&q->names, ", " FEED_ROW);
    if (b->row_limit < INT64_MAX)
        from = str_format(q->mem, "(FROM %s LIMIT %" PRId64 ")", from.ptr, b->row_limit);
    if (!b->is_screening && b->bad_rows.count > 0)
        from = str_format(q->mem, "%s WHERE %s'') IS NULL", from.ptr,
                          feed_call(l->command->engine, batch_is_noted, b, FEED_ROW));
    return str_format(q->mem,
                      "SELECT %s FROM (SELECT " FEED_ROW
                      "%s FROM (SELECT *%s FROM (SELECT " FEED_ROW "%s FROM %s)))%s",
                      strbuf_str(&q->names).ptr + 1, strbuf_str(&q->casts).ptr,
                      strbuf_str(&q->values).ptr, strbuf_str(&q->texts).ptr, from.ptr, counting);
}

/* A * has taken our own columns too. They go by position, since names may repeat. */
static void drop_own_columns(const query *q, const row_source *all, str sql, row_source *out) {
    size_t metadata = q->hides_metadata ? 0 : q->load->selection.stars;
    strbuf kept = {.mem = q->mem}, aliases = {.mem = q->mem};
    *out = (row_source){0};
    for (size_t i = 0; i < all->columns.count; i++) {
        const source_column *column = &all->columns.items[i];
        bool is_carried = q->batch->is_screening && i + 1 == all->columns.count;
        strbuf_format(&aliases, "%sc%zu", i ? ", " : "", i);
        if (!is_carried && str_is(column->name, FEED_ROW)) continue;
        if (metadata > 0 && str_is(column->name, METADATA_COLUMN)) {
            metadata--;
            continue;
        }
        strbuf_format(&kept, "%sc%zu", kept.len ? ", " : "", i);
        VEC_PUSH(q->mem, &out->columns, *column);
    }
    out->query =
        str_format(q->mem, "SELECT %s FROM (%s) AS _silt_listed(%s)",
                   kept.len ? strbuf_str(&kept).ptr : "NULL", sql.ptr, strbuf_str(&aliases).ptr);
}

silt_status load_source(load_batch *b, str from, row_source *out, silt_error *err) {
    const load *l = b->load;
    query q = {.batch = b, .load = l, .mem = l->mem};
    q.texts.mem = q.values.mem = q.casts.mem = q.names.mem = q.failures.mem = q.rescued.mem =
        l->mem;
    if (b->is_screening) q.refusal = feed_call(l->command->engine, batch_note_text, b, FEED_ROW);
    str sql = named_sql(&q, from);
    if (l->select_list.ptr) {
        if (l->rescued_column.ptr && !l->selection.stars && !list_names(l, l->rescued_column))
            return error_set(err, SILT_INVALID, "Add it to the list.",
                             "the SELECT list leaves out the rescuedDataColumn \"%.*s\"",
                             STR_ARG(l->rescued_column));
        str list = l->select_list;
        sql = str_format(l->mem, "SELECT %.*s%s FROM (%s)", STR_ARG(list),
                         b->is_screening ? ", " FEED_ROW : "", sql.ptr);
    }
    row_source *all = &b->selected[b->is_screening];
    if (!all->query.ptr) TRY(source_describe(l->command->engine, sql, all, err));
    drop_own_columns(&q, all, sql, out);
    return SILT_OK;
}
