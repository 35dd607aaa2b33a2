/* Puts a user's SQL into terms that DuckDB can bind, and works out the constants in it. The two go
 * together, since a version may be a query that has time travel of its own. Tables' names are left
 * as they are: DuckDB asks the session for them. */
#include "command/bind.h"

#include "base/bounds.h"
#include "session/lifecycle.h"
#include "sql/marks.h"
#include "sql/quote.h"
#include "sql/references.h"
#include "sql/text.h"

#include <inttypes.h>

/* --- Constants --- */

silt_status command_evaluate(command *c, str expression, const char *type, str *out,
                             silt_error *err) {
    str bound;
    TRY(command_bind_argument(c, expression, &bound, err));
    bound = sql_mark_users(c->mem, bound);
    str query =
        str_format(c->mem, "SELECT CAST(CAST((%.*s) AS %s) AS VARCHAR)", STR_ARG(bound), type);
    return engine_query_text(c->engine, query, c->mem, out, err);
}

silt_status command_evaluate_time(command *c, str expression, int64_t *epoch_ms, silt_error *err) {
    str micros;
    str users = sql_mark_users(c->mem, expression);
    str instant = str_format(c->mem, "epoch_us(CAST((%.*s) AS TIMESTAMPTZ))", STR_ARG(users));
    silt_status status = command_evaluate(c, sql_mark_own(c->mem, instant), "BIGINT", &micros, err);
    if (status == SILT_CONSTRAINT || (status == SILT_OK && !str_to_int64(micros, epoch_ms)))
        return error_set(err, SILT_INVALID, "Write a time such as '2031-03-04 12:00:00'.",
                         "%.*s is not a point in time", STR_ARG(expression));
    TRY(status);
    *epoch_ms = *epoch_ms / 1000 - (*epoch_ms % 1000 < 0);
    return SILT_OK;
}

static silt_status evaluate_version(command *c, str expression, int64_t *out, silt_error *err) {
    str value;
    if (sql_constant(c->mem, expression, &value) && str_to_int64(value, out)) return SILT_OK;
    TRY(command_evaluate(c, expression, "VARCHAR", &value, err));
    if (str_to_int64(value, out)) return SILT_OK;
    return error_set(err, SILT_INVALID, "DESCRIBE HISTORY lists a table's versions.",
                     "a version must be a whole number, and %.*s is not", STR_ARG(expression));
}

silt_status command_moment(command *c, const sql_as_of *as_of, table_moment *out, silt_error *err) {
    *out = (table_moment){.kind = as_of->kind};
    if (as_of->kind == SQL_AS_OF_NONE) return SILT_OK;
    return (as_of->kind == SQL_AS_OF_VERSION ? evaluate_version : command_evaluate_time)(
        c, as_of->expression, &out->value, err);
}

/* --- References --- */

static silt_status holds_table(command *c, str path, bool *out, silt_error *err) {
    named_table *name;
    session_table table;
    TRY(tables_by_path(c->session, path, &name, err));
    silt_status status = tables_read(c->session, name, (table_moment){0}, &table, err);
    *out = status == SILT_OK;
    return status == SILT_NOT_FOUND ? SILT_OK : status;
}

silt_status command_split_path(command *c, sql_table_ref *ref, silt_error *err) {
    sql_table_ref split;
    bool found;
    if (!sql_split_path_moment(c->mem, ref, &split)) return SILT_OK;
    TRY(holds_table(c, ref->path, &found, err));
    if (found) return SILT_OK;
    TRY(holds_table(c, split.path, &found, err));
    if (found) *ref = split;
    return SILT_OK;
}

static const char *full_name(command *c, const schema_name *place, str name) {
    const str parts[] = {place->database, place->schema, name};
    strbuf full = {.mem = c->mem};
    sql_quote_names(&full, parts, COUNT_OF(parts));
    return strbuf_str(&full).ptr;
}

/* A version or time as SQL. */
typedef struct {
    const char *unit, *value;
    bool is_constant;
} bound_moment;

/* It is worked out now, so that a view stays where it was made. In a macro it may hold a parameter,
 * and so waits for the call. */
static silt_status bind_moment(command *c, sql_definition within, const sql_as_of *as_of,
                               bound_moment *out, silt_error *err) {
    out->unit = as_of->kind == SQL_AS_OF_VERSION ? "version" : "timestamp";
    out->is_constant = within != SQL_DEFINES_MACRO || sql_has_subquery(c->mem, as_of->expression);
    strbuf value = {.mem = c->mem};
    if (out->is_constant) {
        table_moment at;
        TRY(command_moment(c, as_of, &at, err));
        if (at.kind == SQL_AS_OF_VERSION) strbuf_format(&value, "%" PRId64, at.value);
        else
            sql_quote_scalar(&value, &(data_type){.kind = TYPE_TIMESTAMP},
                             &(scalar){.kind = TYPE_TIMESTAMP, .integer = at.value * 1000});
    } else {
        str bound;
        TRY(command_bind_argument(c, as_of->expression, &bound, err));
        strbuf_add(&value, bound);
    }
    out->value = strbuf_str(&value).ptr;
    return SILT_OK;
}

/* After "=>" DuckDB would take a macro's parameter for a string. */
static const char *named_argument(command *c, const char *name, const char *value) {
    return str_format(c->mem, "%s = (%s)", sql_name(c->mem, str_from(name)), value).ptr;
}

static silt_status bind_path(command *c, sql_definition within, sql_reference *ref,
                             silt_error *err) {
    if (ref->slot == SQL_SLOT_TARGET)
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "%.*s is a Delta table, which this statement does not apply to",
                         STR_ARG(ref->table.text));
    named_table *table;
    sql_table_ref path = ref->table;
    TRY(command_split_path(c, &path, err));
    TRY(tables_by_path(c->session, path.path, &table, err));
    strbuf call = {.mem = c->mem};
    strbuf_format(&call, "system.main.delta_scan(%s", sql_text(c->mem, table->entry.location));
    if (path.as_of.kind != SQL_AS_OF_NONE) {
        bound_moment at;
        TRY(bind_moment(c, within, &path.as_of, &at, err));
        strbuf_format(&call, ", %s", named_argument(c, at.unit, at.value));
    }
    strbuf_char(&call, ')');
    ref->replacement = strbuf_str(&call);
    return SILT_OK;
}

/* DuckDB's AT takes no subquery, no macro's parameter and no alias after it. */
static silt_status bind_time_travel(command *c, sql_definition within, sql_reference *ref,
                                    silt_error *err) {
    const sql_table_ref *table = &ref->table;
    name_meaning meaning;
    TRY(names_lookup(c->session, table, LOOKUP_TRAVEL, &meaning, err));
    if (meaning.kind == NAME_FREE) return SILT_NOT_FOUND;
    if (!meaning.place.in || (meaning.kind == NAME_DUCKDB && !meaning.is_view))
        return error_set(err, SILT_INVALID, NULL, "%.*s is not a Delta table, and has no versions",
                         STR_ARG(table->text));
    const char *name = full_name(c, &meaning.place, table->parts[table->part_count - 1]);
    bound_moment at;
    TRY(bind_moment(c, within, &table->as_of, &at, err));
    if (at.is_constant)
        ref->replacement = str_format(c->mem, "(FROM %s AT (%s => %s))", name, at.unit, at.value);
    else
        ref->replacement =
            str_format(c->mem, "system.main." FUNCTION_AS_OF "(%s, %s)",
                       sql_text(c->mem, str_from(name)), named_argument(c, at.unit, at.value));
    return SILT_OK;
}

/* Spells a bare name out where DuckDB's own search would go wrong. It calls an attached table's
 * alias ambiguous if another table has that name. And once a view's table is dropped, it would go
 * on to one of the same name in "main". */
static silt_status bind_bare_name(command *c, const sql_references *found, sql_reference *ref,
                                  silt_error *err) {
    str name = ref->table.parts[0];
    const attachment *alias = names_attachment(c->session, name);
    if (!alias || !alias->is_table) {
        schema_name current;
        if (!found->defines_here) return SILT_OK;
        TRY(names_current_schema(c->session, &current, err));
        if (str_is_nocase(current.schema, "main")) return SILT_OK;
    }
    name_meaning meaning;
    TRY(names_lookup(c->session, &ref->table, LOOKUP_ENTRY, &meaning, err));
    if (meaning.kind == NAME_DELTA || (alias && alias->is_table))
        sql_reference_rename(ref, str_from(full_name(c, &meaning.place, name)));
    return SILT_OK;
}

static void bind_later(command *c, sql_reference *ref, str query) {
    ref->replacement =
        str_format(c->mem, "system.main." FUNCTION_SUBQUERY "(%s)", sql_text(c->mem, query));
}

/* A report is run while DuckDB binds, on a connection that lacks the user's variables. */
static silt_status bind_report(command *c, sql_definition within, sql_reference *ref,
                               silt_error *err) {
    str text = ref->report->text, time = STR_NULL, value;
    if (ref->report->kind == SQL_EXPLAIN_RETENTION && within == SQL_DEFINES_NOTHING)
        time = ref->report->at.expression;
    if (time.ptr) {
        TRY(command_evaluate(c, time, "VARCHAR", &value, err));
        text = str_format(c->mem, "%.*s%s%.*s", (int)(time.ptr - text.ptr), text.ptr,
                          sql_text(c->mem, value),
                          STR_ARG(str_skip(text, (size_t)(time.ptr + time.len - text.ptr))));
    }
    bind_later(c, ref, text);
    return SILT_OK;
}

/* Ours also take a subquery, and a table's name without the quotes of a string. */
static silt_status bind_call(command *c, sql_definition within, sql_reference *ref, str function,
                             silt_error *err) {
    bool reads_rows = str_is_nocase(function, "delta_scan"), changed = false;
    bool takes_name = !sql_word_in(function, "DELTA_SCAN TABLE_CHANGES_BY_PATH");
    str_list arguments = {0};
    for (size_t i = 0; i < ref->arguments.count; i++) {
        const sql_argument *argument = &ref->arguments.items[i];
        str sql, value = argument->expression;
        bool has_subquery = sql_has_subquery(c->mem, value);
        if (has_subquery && within != SQL_DEFINES_NOTHING && !reads_rows) {
            str call = str_skip(ref->span, (size_t)(ref->table.text.ptr - ref->span.ptr));
            bind_later(c, ref, str_format(c->mem, "FROM %.*s", STR_ARG(call)));
            return SILT_OK;
        }
        bool is_name = i == 0 && takes_name && within != SQL_DEFINES_MACRO && sql_is_name(value) &&
                       !str_is_nocase(value, "NULL");
        if (has_subquery) TRY(command_evaluate(c, value, "VARCHAR", &value, err));
        if (has_subquery || is_name) sql = str_from(sql_text(c->mem, value));
        else TRY(command_bind_argument(c, value, &sql, err));
        changed |= has_subquery || is_name || (within == SQL_DEFINES_MACRO && argument->name.ptr);
        if (argument->name.ptr)
            sql = str_from(named_argument(c, str_cstr(c->mem, argument->name), sql.ptr));
        VEC_PUSH(c->mem, &arguments, sql);
    }
    if (changed)
        ref->replacement = str_format(c->mem, "system.main.%s(%s)", sql_name(c->mem, function),
                                      str_join(c->mem, arguments.items, arguments.count, ", ").ptr);
    return SILT_OK;
}

/* query('...'), if its text is at hand. */
static silt_status bind_quoted(command *c, sql_reference *ref, silt_error *err) {
    str text = ref->arguments.count == 1 ? ref->arguments.items[0].value : STR_NULL, sql;
    if (!text.ptr || sql_is_name(ref->arguments.items[0].expression)) return SILT_OK;
    TRY(command_bind_argument(c, text, &sql, err));
    if (!str_eq(sql, text))
        ref->replacement = str_format(c->mem, "query(%s)", sql_text(c->mem, sql));
    return SILT_OK;
}

static silt_status bind_reference(command *c, const sql_references *found, sql_reference *ref,
                                  silt_error *err) {
    const sql_table_ref *table = &ref->table;
    sql_definition within = found->defines;
    if (ref->kind == SQL_REFERENCE_REPORT) return bind_report(c, within, ref, err);
    if (ref->kind == SQL_REFERENCE_TABLE) {
        if (!table->part_count) return bind_path(c, within, ref, err);
        if (table->as_of.kind != SQL_AS_OF_NONE) return bind_time_travel(c, within, ref, err);
        return table->part_count == 1 ? bind_bare_name(c, found, ref, err) : SILT_OK;
    }
    str function = table->part_count ? table->parts[table->part_count - 1] : STR_NULL;
    if (str_is_nocase(function, "query")) return bind_quoted(c, ref, err);
    if (!sql_word_in(function, "DELTA_SCAN DELTA_LIST_FILES DELTA_DOMAIN_METADATA TABLE_CHANGES "
                               "TABLE_CHANGES_BY_PATH NEW_CHANGES DELTA_GET_TRANSACTION_VERSION"))
        return SILT_OK;
    return bind_call(c, within, ref, function, err);
}

static bool is_inside(str inner, str outer) {
    return outer.ptr && inner.ptr >= outer.ptr && inner.ptr < outer.ptr + outer.len;
}

static silt_status translate(command *c, str text, str *sql, silt_error *err) {
    sql_references found;
    TRY(sql_find_references(c->mem, text, &found, err));
    str replaced = STR_NULL;
    for (size_t i = 0; i < found.list.count; i++) {
        sql_reference *ref = &found.list.items[i];
        if (is_inside(ref->span, replaced)) continue;
        TRY(bind_reference(c, &found, ref, err));
        if (ref->replacement.ptr) replaced = ref->span;
    }
    *sql = str_copy(c->mem, sql_rewrite(c->mem, text, &found));
    return SILT_OK;
}

silt_status command_bind(command *c, str text, str *sql, silt_error *err) {
    TRY(translate(c, text, sql, err));
    *sql = (c->is_sealed ? sql_mark_own : sql_mark_users)(c->mem, *sql);
    return SILT_OK;
}

silt_status command_bind_argument(command *c, str text, str *sql, silt_error *err) {
    int *depth = session_argument_depth(c->session);
    if (*depth == LIMIT_ARGUMENT_DEPTH)
        return error_set(
            err, SILT_LIMIT, "Put the inner value in a variable with SET VARIABLE.",
            "time travel and table functions lie inside each other past the limit of %d",
            LIMIT_ARGUMENT_DEPTH);
    ++*depth;
    silt_status status = translate(c, text, sql, err);
    --*depth;
    return status;
}
