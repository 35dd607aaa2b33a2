/* Pruning a MERGE's target by its source. Each `target column = source column` that the bound ON
 * clause requires limits that column to the values in the source: listed if they are few, and else
 * to their range. Whatever is not understood limits nothing. */
#include "command/rows/merge.h"
#include "engine/expression.h"
#include "sql/marks.h"
#include "sql/quote.h"

enum {
    /* Listing a key costs about as much as reading a thousandth of a small file. */
    KEYS_PER_FILE = 1000,
    FEWEST_KEYS_LISTED = 10000,
    MOST_KEYS_LISTED = 200000,
};

typedef struct {
    command *command;
    const table_schema *schema;
    str label;
    const merge_source *source;
    bool listed;
} key_search;

static bool is_exact_number(type_kind kind) {
    return (kind >= TYPE_BYTE && kind <= TYPE_LONG) || kind == TYPE_DECIMAL;
}

static int scale_of(const data_type *type) {
    return type->kind == TYPE_DECIMAL ? type->scale : 0;
}

/* Whether the cast that the comparison puts on the target's column can be undone, so that a key
 * matches one stored value at most. Floats are left out, since -0.0 equals 0.0. */
static bool compares_exactly(arena *mem, const data_type *target, str compared_as) {
    if (is_exact_number(target->kind)) {
        const data_type *compared = source_column_of(mem, compared_as).type;
        return compared && is_exact_number(compared->kind) &&
               scale_of(compared) >= scale_of(target);
    }
    bool is_time = target->kind >= TYPE_DATE && target->kind <= TYPE_TIMESTAMP_NTZ;
    if (target->kind == TYPE_TIMESTAMP) return str_is(compared_as, "TIMESTAMP WITH TIME ZONE");
    return (is_time || target->kind == TYPE_STRING) && str_is(compared_as, sql_type(mem, target));
}

/* The keys, or their least and greatest, in a form that no setting changes: strings as their bytes,
 * which have no collation, and instants as numbers, which have no zone or calendar. */
static str keys_sql(const key_search *search, const join_key *key, const data_type *type) {
    arena *mem = search->command->mem;
    str value = str_format(mem, "TRY_CAST(TRY_CAST(%s AS %s) AS %s)",
                           sql_name(mem, search->source->rows.columns.items[key->second].name),
                           key->compared_as.ptr, sql_type(mem, type));
    if (type->kind == TYPE_STRING) value = str_format(mem, "encode(%s)", value.ptr);
    str keys = str_format(mem, "SELECT %s FROM (SELECT %s AS k FROM %s)",
                          search->listed ? "DISTINCT k" : "unnest([min(k), max(k)]) AS k",
                          value.ptr, search->source->from);
    if (type->kind != TYPE_TIMESTAMP) return keys;
    return str_format(mem,
                      "SELECT coalesce(CAST(epoch_us(k) AS VARCHAR), CAST(k AS VARCHAR)) FROM (%s)",
                      keys.ptr);
}

static bool parse_key(const data_type *type, str text, scalar *out) {
    if (type->kind != TYPE_TIMESTAMP) return scalar_parse(type, text, out);
    *out = (scalar){.kind = TYPE_TIMESTAMP};
    return str_to_int64(text, &out->integer);
}

/* The values that are not NULL, in `*values`; NULL if one cannot be read, as infinity cannot. */
static size_t parse_keys(arena *mem, const data_type *type, const engine_rows *rows,
                         scalar **values) {
    size_t count = 0;
    *values = NEW_ARRAY(mem, scalar, rows->row_count + 1);
    for (size_t i = 0; *values && i < rows->row_count; i++)
        if (rows->cells[i].ptr && !parse_key(type, rows->cells[i], &(*values)[count++]))
            *values = NULL;
    return count;
}

static void write_limit(strbuf *sql, const key_search *search, const join_key *key,
                        const scalar *values, size_t count) {
    const schema_field *target = &search->schema->fields.items[key->first];
    const char *column = str_format(sql->mem, "%s.%s", sql_name(sql->mem, search->label),
                                    sql_name(sql->mem, target->name))
                             .ptr;
    strbuf_text(sql, sql->len ? " AND (" : "(");
    if (count == 0) strbuf_text(sql, "false");
    else strbuf_format(sql, "%s %s", column, search->listed ? "IN (" : "BETWEEN ");
    for (size_t i = 0; i < count; i++) {
        if (i) strbuf_text(sql, search->listed ? ", " : " AND ");
        sql_quote_scalar(sql, target->type, &values[i]);
    }
    if (count && search->listed) strbuf_char(sql, ')');
    if (key->null_matches) strbuf_format(sql, " OR %s IS NULL", column);
    strbuf_char(sql, ')');
}

static const predicate *limit_of(arena *mem, const column_ref *column, const scalar *values,
                                 size_t count, bool listed) {
    if (count == 0) return predicate_false();
    if (listed) return predicate_in(mem, column, values, count);
    return predicate_and(mem, predicate_compare(mem, column, PREDICATE_GE, values[0]),
                         predicate_compare(mem, column, PREDICATE_LE, values[1]));
}

static silt_status add_limit(const key_search *search, const join_key *key,
                             const predicate **filter, strbuf *condition, silt_error *err) {
    command *c = search->command;
    const schema_field *target = &search->schema->fields.items[key->first];
    column_ref column;
    if (!compares_exactly(c->mem, target->type, key->compared_as) ||
        !schema_find_column(c->mem, search->schema, &target->name, 1, &column))
        return SILT_OK;

    engine_rows rows;
    TRY(engine_query(c->engine, keys_sql(search, key, column.type), c->mem, &rows, err));
    scalar *values = NULL;
    size_t count = parse_keys(c->mem, column.type, &rows, &values);
    if (!values) return SILT_OK;
    const predicate *limit = limit_of(c->mem, &column, values, count, search->listed);
    if (key->null_matches)
        limit = predicate_or(c->mem, limit, predicate_is_null(c->mem, &column, true));
    *filter = predicate_and(c->mem, *filter, limit);
    if (session_in_transaction(c->session)) write_limit(condition, search, key, values, count);
    return SILT_OK;
}

/* The ON clause, or the one that USING stands for. */
static str join_condition(arena *mem, str label, const sql_merge *merge,
                          const merge_source *source) {
    if (merge->on.ptr) return merge->on;
    strbuf on = {.mem = mem};
    for (size_t i = 0; i < merge->using_columns.count; i++) {
        const char *name = sql_name(mem, merge->using_columns.items[i]);
        strbuf_format(&on, "%s%s.%s = %s.%s", i ? " AND " : "", sql_name(mem, label), name,
                      sql_name(mem, source->label), name);
    }
    return sql_mark_users(mem, strbuf_str(&on));
}

silt_status merge_find_keys(const row_edit *edit, str label, const sql_merge *merge,
                            const merge_source *source, merge_keys *out, silt_error *err) {
    command *c = edit->writing->command;
    *out = (merge_keys){.filter = source->count == 0 ? predicate_false() : NULL};
    if (source->count <= 0) return SILT_OK;
    int64_t worth_listing =
        FEWEST_KEYS_LISTED + KEYS_PER_FILE * (int64_t)file_list_count(edit->files);
    key_search search = {.command = c,
                         .schema = snapshot_schema(edit->writing->table->snapshot),
                         .label = label,
                         .source = source,
                         .listed =
                             source->count <= worth_listing && source->count <= MOST_KEYS_LISTED};
    join_keys keys = {0};
    str scope =
        str_format(c->mem, "%s, %s", row_target_scope(edit->writing, label).ptr, source->scope.ptr);
    TRY(expression_find_keys(c->engine, scope, join_condition(c->mem, label, merge, source), c->mem,
                             &keys, err));
    strbuf condition = {.mem = c->mem};
    for (size_t i = 0; i < keys.count; i++)
        TRY(add_limit(&search, &keys.items[i], &out->filter, &condition, err));
    if (condition.len) out->condition = strbuf_str(&condition);
    return SILT_OK;
}
