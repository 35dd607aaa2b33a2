/* Pruning a MERGE's target by its source. Each `target column = source column` that the ON clause
 * requires limits that column to the values in the source: listed if they are few, and else to
 * their range. Whatever is not understood limits nothing. */
#include "command/rows/merge.h"
#include "sql/lexer.h"
#include "sql/marks.h"
#include "sql/quote.h"

enum {
    /* Listing a key costs about as much as reading a thousandth of a small file. */
    KEYS_PER_FILE = 1000,
    FEWEST_KEYS_LISTED = 10000,
    MOST_KEYS_LISTED = 200000,
    MOST_BRACKETS = 16,
};

typedef struct {
    const schema_field *target;
    const source_column *source;
    bool null_matches; /* IS NOT DISTINCT FROM */
} key_pair;

typedef struct {
    command *command;
    const table_schema *schema;
    str label;
    const merge_source *source;
    VEC(key_pair) pairs;
} key_search;

/* Reading the ON clause. */

/* Takes `name` or `label.name` off `*rest`, and sets the side of `pair` that it belongs to. */
static void read_column(const key_search *search, str *rest, key_pair *pair) {
    arena *mem = search->command->mem;
    sql_token token = sql_next_token(rest);
    if (!sql_token_is_name(token) || sql_token_in(token, "NULL TRUE FALSE")) return;
    str label = STR_NULL, name = sql_token_value(mem, token), ahead = *rest;
    if (sql_token_is(sql_next_token(&ahead), ".")) {
        token = sql_next_token(&ahead);
        if (!sql_token_is_name(token)) return;
        label = name;
        name = sql_token_value(mem, token);
        *rest = ahead;
    }
    const schema_field *target = fields_find(&search->schema->fields, name);
    const source_column *source = merge_source_column(search->source, name);
    if (target && (label.ptr ? str_eq_nocase(label, search->label) : !source))
        pair->target = target;
    else if (source && (label.ptr ? str_eq_nocase(label, search->source->label) : !target))
        pair->source = source;
}

static void read_comparison(key_search *search, str text) {
    key_pair pair = {0};
    read_column(search, &text, &pair);
    sql_token token = sql_next_token(&text);
    pair.null_matches = sql_token_is(token, "IS") && sql_token_is(sql_next_token(&text), "NOT") &&
                        sql_token_is(sql_next_token(&text), "DISTINCT") &&
                        sql_token_is(sql_next_token(&text), "FROM");
    if (!pair.null_matches && !sql_token_in(token, "= ==")) return;
    read_column(search, &text, &pair);
    if (pair.target && pair.source && sql_next_token(&text).kind == TOKEN_END)
        VEC_PUSH(search->command->mem, &search->pairs, pair);
}

/* The parts that AND joins at the top of `text`; none if an OR stands there too. */
static str_list conjuncts_of(arena *mem, str text) {
    str_list parts = {0};
    str rest = text;
    const char *start = text.ptr;
    int depth = 0, open_betweens = 0;
    for (sql_token token; (token = sql_next_token(&rest)).kind != TOKEN_END;) {
        depth +=
            sql_token_nesting(token) + sql_token_is(token, "CASE") - sql_token_is(token, "END");
        if (depth < 0 || (depth == 0 && sql_token_is(token, "OR"))) return (str_list){0};
        if (depth > 0) continue;
        open_betweens += sql_token_is(token, "BETWEEN");
        if (!sql_token_is(token, "AND")) continue;
        if (open_betweens > 0) {
            open_betweens--;
            continue;
        }
        VEC_PUSH(mem, &parts, (str){start, (size_t)(token.text.ptr - start)});
        start = rest.ptr;
    }
    if (depth != 0) return (str_list){0};
    VEC_PUSH(mem, &parts, str_skip(text, (size_t)(start - text.ptr)));
    return parts;
}

static void read_condition(key_search *search, str text, int depth) {
    str_list parts = conjuncts_of(search->command->mem, text);
    for (size_t i = 0; i < parts.count; i++) {
        str inside, ahead;
        if (!sql_unwrap(str_trim(parts.items[i]), &inside)) {
            read_comparison(search, parts.items[i]);
            continue;
        }
        ahead = inside;
        bool is_query = sql_token_in(sql_next_token(&ahead), "SELECT FROM WITH VALUES");
        if (!is_query && depth < MOST_BRACKETS) read_condition(search, inside, depth + 1);
    }
}

/* Reading the keys. */

static bool is_exact_number(type_kind kind) {
    return (kind >= TYPE_BYTE && kind <= TYPE_LONG) || kind == TYPE_DECIMAL;
}

/* Whether equal values are sure to stay equal once the source's is cast to the target's type. */
static bool compares_in_target_type(const key_pair *pair) {
    const data_type *target = pair->target->type, *source = pair->source->type;
    if (!source || type_is_nested(target)) return false;
    if (is_exact_number(target->kind)) return is_exact_number(source->kind);
    if (target->kind == TYPE_STRING) return str_is(pair->source->sql_type, "VARCHAR");
    return target->kind == source->kind && target->kind >= TYPE_DATE &&
           target->kind <= TYPE_TIMESTAMP_NTZ;
}

/* A collation shows in no type, but makes other strings equal, or orders them otherwise. */
static silt_status is_collated(const key_search *search, const char *key, bool *out,
                               silt_error *err) {
    command *c = search->command;
    int64_t collated = 0;
    TRY(engine_query_int(
        c->engine,
        sql_mark_users(
            c->mem,
            str_format(
                c->mem,
                "SELECT CAST(probe < 'B' OR probe IN ('ae', 'ae' || chr(769)) AS BIGINT) FROM "
                "(SELECT CASE WHEN false THEN %s ELSE 'a' || chr(233) END AS probe FROM %s "
                "LIMIT 1)",
                key, search->source->from)),
        &collated, err));
    *out = collated != 0;
    return SILT_OK;
}

/* The values that are not NULL, in `*values`; NULL if one cannot be read. */
static size_t parse_keys(arena *mem, const data_type *type, const engine_rows *rows,
                         scalar **values) {
    size_t cells = rows->row_count * rows->column_count, count = 0;
    *values = NEW_ARRAY(mem, scalar, cells + 1);
    for (size_t i = 0; *values && i < cells; i++)
        if (rows->cells[i].ptr && !scalar_parse(type, rows->cells[i], &(*values)[count++]))
            *values = NULL;
    return count;
}

static void write_limit(strbuf *sql, const key_search *search, const key_pair *pair,
                        const scalar *values, size_t count, bool listed) {
    const char *column = str_format(sql->mem, "%s.%s", sql_name(sql->mem, search->label),
                                    sql_name(sql->mem, pair->target->name))
                             .ptr;
    strbuf_text(sql, sql->len ? " AND (" : "(");
    if (count == 0) strbuf_text(sql, "false");
    else strbuf_format(sql, "%s %s", column, listed ? "IN (" : "BETWEEN ");
    for (size_t i = 0; i < count; i++) {
        if (i) strbuf_text(sql, listed ? ", " : " AND ");
        sql_quote_scalar(sql, pair->target->type, &values[i]);
    }
    if (count && listed) strbuf_char(sql, ')');
    if (pair->null_matches) strbuf_format(sql, " OR %s IS NULL", column);
    strbuf_char(sql, ')');
}

static const predicate *limit_of(arena *mem, const column_ref *column, const scalar *values,
                                 size_t count, bool listed) {
    if (count == 0) return predicate_false();
    if (listed) return predicate_in(mem, column, values, count);
    return predicate_and(mem, predicate_compare(mem, column, PREDICATE_GE, values[0]),
                         predicate_compare(mem, column, PREDICATE_LE, values[1]));
}

static silt_status add_limit(const key_search *search, const key_pair *pair, bool listed,
                             const predicate **filter, strbuf *condition, silt_error *err) {
    command *c = search->command;
    column_ref column;
    if (!compares_in_target_type(pair) ||
        !schema_find_column(c->mem, search->schema, &pair->target->name, 1, &column))
        return SILT_OK;
    const char *key = sql_name(c->mem, pair->source->name);
    bool collated = false;
    if (column.type->kind == TYPE_STRING) TRY(is_collated(search, key, &collated, err));
    if (collated) return SILT_OK;

    engine_rows rows;
    str sql = str_format(c->mem, "SELECT %s FROM (SELECT TRY_CAST(%s AS %s) AS k FROM %s)",
                         listed ? "DISTINCT k" : "min(k), max(k)", key,
                         sql_type(c->mem, column.type), search->source->from);
    TRY(engine_query(c->engine, sql, c->mem, &rows, err));
    scalar *values = NULL;
    size_t count = parse_keys(c->mem, column.type, &rows, &values);
    if (!values) return SILT_OK;
    const predicate *limit = limit_of(c->mem, &column, values, count, listed);
    if (pair->null_matches)
        limit = predicate_or(c->mem, limit, predicate_is_null(c->mem, &column, true));
    *filter = predicate_and(c->mem, *filter, limit);
    if (session_in_transaction(c->session))
        write_limit(condition, search, pair, values, count, listed);
    return SILT_OK;
}

silt_status merge_find_keys(const row_edit *edit, str label, const sql_merge *merge,
                            const merge_source *source, merge_keys *out, silt_error *err) {
    command *c = edit->writing->command;
    *out = (merge_keys){.filter = source->count == 0 ? predicate_false() : NULL};
    if (source->count == 0) return SILT_OK;
    key_search search = {.command = c,
                         .schema = snapshot_schema(edit->writing->table->snapshot),
                         .label = label,
                         .source = source};
    if (merge->on.ptr) read_condition(&search, merge->on, 0);
    for (size_t i = 0; i < merge->using_columns.count; i++) {
        str name = merge->using_columns.items[i];
        key_pair pair = {.target = fields_find(&search.schema->fields, name),
                         .source = merge_source_column(source, name)};
        if (pair.target && pair.source) VEC_PUSH(c->mem, &search.pairs, pair);
    }

    int64_t worth_listing =
        FEWEST_KEYS_LISTED + KEYS_PER_FILE * (int64_t)file_list_count(edit->files);
    bool listed = source->count <= worth_listing && source->count <= MOST_KEYS_LISTED;
    strbuf condition = {.mem = c->mem};
    for (size_t i = 0; i < search.pairs.count; i++)
        TRY(add_limit(&search, &search.pairs.items[i], listed, &out->filter, &condition, err));
    if (condition.len) out->condition = strbuf_str(&condition);
    return SILT_OK;
}
