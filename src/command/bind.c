/* Makes the tables that a user's SQL names known to DuckDB. */
#include "base/bounds.h"
#include "command/open.h"
#include "command/resolve.h"
#include "engine/scan.h"
#include "session/lifecycle.h"
#include "session/mirror.h"
#include "sql/marks.h"
#include "sql/quote.h"
#include "sql/references.h"
#include "sql/text.h"

#include <sys/stat.h>

/* Resolving first keeps our own errors out of DuckDB's callback. */
static silt_status replace_with(command *c, sql_reference *ref, str key, silt_error *err) {
    engine_source source;
    TRY(command_resolve(c->session, key, &source, err));
    ref->replacement = mirror_scan_sql(c->mem, key);
    return SILT_OK;
}

static silt_status bind_moment(command *c, sql_reference *ref, const named_table *table,
                               const sql_as_of *as_of, silt_error *err) {
    table_moment at;
    TRY(command_moment(c, as_of, &at, err));
    return replace_with(c, ref, mirror_key(c->mem, table, at), err);
}

static bool lists_the_catalog(const sql_table_ref *name) {
    static const char listings[] =
        "information_schema pg_catalog duckdb_tables duckdb_views duckdb_columns duckdb_schemas "
        "sqlite_master sqlite_schema pg_tables pg_views pg_class pg_attribute pg_namespace";
    for (size_t part = 0; part < name->part_count; part++)
        if (sql_word_in(name->parts[part], listings)) return true;
    return false;
}

static silt_status bind_table(command *c, sql_reference *ref, silt_error *err) {
    const sql_table_ref *name = &ref->table;
    bool travels = name->as_of.kind != SQL_AS_OF_NONE;
    name_meaning meaning;
    TRY(names_lookup(c->session, name, travels ? LOOKUP_TRAVEL : LOOKUP_READ, &meaning, err));
    if (meaning.kind == NAME_FREE && travels) return SILT_NOT_FOUND;
    if (meaning.kind != NAME_DELTA) return SILT_OK;
    const named_table *table = meaning.table;
    if (ref->slot == SQL_SLOT_TARGET)
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "%.*s is a Delta table, which this statement does not apply to",
                         STR_ARG(name->text));
    bool mirrored = false;
    if (table->in && !travels) TRY(mirror_table(c->session, table, &mirrored, err));
    if (!mirrored) return bind_moment(c, ref, table, &name->as_of, err);
    /* DuckDB takes a catalog's default schema to be "main". */
    if (meaning.is_shadowed ||
        (name->part_count == 2 && !str_eq_nocase(name->parts[0], table->entry.schema))) {
        const str parts[] = {table->in->alias, table->entry.schema, table->entry.name};
        strbuf full = {.mem = c->mem};
        sql_quote_names(&full, parts, COUNT_OF(parts));
        ref->replacement = strbuf_str(&full);
    }
    return SILT_OK;
}

static silt_status bind_delta_scan(command *c, sql_reference *ref, silt_error *err) {
    const char *usage = "Write delta_scan('dir' [, version => n | timestamp => t]).";
    sql_as_of as_of = {SQL_AS_OF_NONE, STR_NULL};
    str path = STR_NULL;
    for (size_t i = 0; i < ref->arguments.count; i++) {
        const sql_argument *argument = &ref->arguments.items[i];
        bool is_version = str_is_nocase(argument->name, "version");
        if (i == 0 && !argument->name.ptr)
            TRY(command_evaluate(c, argument->expression, "VARCHAR", &path, err));
        else if (as_of.kind == SQL_AS_OF_NONE &&
                 (is_version || str_is_nocase(argument->name, "timestamp")))
            as_of = (sql_as_of){is_version ? SQL_AS_OF_VERSION : SQL_AS_OF_TIMESTAMP,
                                argument->expression};
        else
            return error_set(err, SILT_INVALID, usage, "delta_scan cannot take %.*s here",
                             STR_ARG(argument->name.ptr ? argument->name : argument->expression));
    }
    if (!path.ptr) return error_set(err, SILT_INVALID, usage, "delta_scan needs a table's folder");
    named_table *table;
    TRY(tables_by_path(c->session, path, &table, err));
    return bind_moment(c, ref, table, &as_of, err);
}

/* DuckDB would bind the view while the query runs, on a thread that cannot ask for a snapshot. */
static silt_status bind_table_info(command *c, sql_reference *ref, str name, bool is_show,
                                   silt_error *err) {
    sql_table_ref table;
    name_meaning meaning;
    TRY(sql_parse_table_name(c->mem, name, &table, err));
    TRY(names_lookup(c->session, &table, LOOKUP_READ, &meaning, err));
    if (meaning.kind != NAME_DELTA && !meaning.is_view) return SILT_OK;
    sql_statement *describe;
    command inner = command_new(c->session);
    TRY(sql_parse(c->mem, str_format(c->mem, "DESCRIBE %.*s", STR_ARG(table.text)), &describe,
                  err));
    TRY(command_run(&inner, describe, err));
    const char *columns =
        is_show
            ? "*"
            : "(row_number() OVER () - 1)::INT AS cid, column_name AS name, column_type AS type, "
              "\"null\" = 'NO' AS \"notnull\", \"default\" AS dflt_value, false AS pk";
    ref->replacement =
        str_format(c->mem, "(SELECT %s FROM (%.*s))", columns, STR_ARG(inner.answer));
    return SILT_OK;
}

/* These name a table, or a whole query, in a string. */
static silt_status bind_quoted(command *c, sql_reference *ref, str function, silt_error *err) {
    str text = ref->arguments.count ? ref->arguments.items[0].value : STR_NULL, unused;
    bool is_query = str_is_nocase(function, "query"),
         is_show = str_is_nocase(function, "pragma_show");
    if (text.ptr && (is_show || str_is_nocase(function, "pragma_table_info")))
        return bind_table_info(c, ref, text, is_show, err);
    if (!is_query && !str_is_nocase(function, "query_table")) return SILT_OK;
    if (!text.ptr) return mirror_everything(c->session, err);
    return command_bind_argument(c, text, !is_query, &unused, err);
}

static silt_status bind_function(command *c, sql_reference *ref, silt_error *err) {
    str name = ref->table.parts[ref->table.part_count - 1];
    if (str_is_nocase(name, "delta_scan")) return bind_delta_scan(c, ref, err);
    if (!resolve_function(name)) return bind_quoted(c, ref, name, err);
    function_call call = {.name = str_lower(c->mem, name)};
    for (size_t i = 0; i < ref->arguments.count; i++) {
        const sql_argument *argument = &ref->arguments.items[i];
        VEC_PUSH(c->mem, &call.arguments, (str_pair){argument->name, argument->expression});
    }
    return replace_with(c, ref, resolve_call_key(c->mem, &call), err);
}

static bool is_pipe(command *c, str path) {
    struct stat file;
    return stat(str_cstr(c->mem, path), &file) == 0 && !S_ISREG(file.st_mode) &&
           !S_ISDIR(file.st_mode);
}

static bool is_inside(str inner, str outer) {
    return outer.ptr && inner.ptr >= outer.ptr && inner.ptr < outer.ptr + outer.len;
}

static silt_status bind_all(command *c, str text, sql_references *found, str *sql,
                            silt_error *err) {
    TRY(names_refresh(c->session, err));
    c->binds_once |= found->binds_once;
    for (size_t i = 0; i < found->files.count; i++)
        c->binds_once |= is_pipe(c, found->files.items[i]);
    bool listed = false;
    str replaced = STR_NULL;
    for (size_t i = 0; i < found->list.count; i++) {
        sql_reference *ref = &found->list.items[i];
        if (is_inside(ref->span, replaced)) continue;
        if (!listed && lists_the_catalog(&ref->table)) {
            TRY(mirror_everything(c->session, err));
            listed = true;
        }
        switch (ref->kind) {
        case SQL_REFERENCE_TABLE: TRY(bind_table(c, ref, err)); break;
        case SQL_REFERENCE_FUNCTION: TRY(bind_function(c, ref, err)); break;
        case SQL_REFERENCE_REPORT:
            TRY(replace_with(c, ref, resolve_report_key(c->mem, ref->report), err));
            break;
        }
        if (ref->replacement.ptr) replaced = ref->span;
    }
    *sql = str_copy(c->mem, sql_mark_users(c->mem, sql_rewrite(c->mem, text, found)));
    return SILT_OK;
}

silt_status command_bind(command *c, str text, str *sql, silt_error *err) {
    sql_references found;
    TRY(sql_find_references(c->mem, text, &found, err));
    return bind_all(c, text, &found, sql, err);
}

silt_status command_bind_source(command *c, str text, str *sql, silt_error *err) {
    sql_references found;
    TRY(sql_find_source_references(c->mem, text, &found, err));
    return bind_all(c, text, &found, sql, err);
}

silt_status command_bind_argument(command *c, str text, bool is_source, str *sql, silt_error *err) {
    int *depth = session_argument_depth(c->session);
    if (*depth == LIMIT_ARGUMENT_DEPTH)
        return error_set(
            err, SILT_LIMIT, "Put the inner value in a variable with SET VARIABLE.",
            "time travel and table functions lie inside each other past the limit of %d",
            LIMIT_ARGUMENT_DEPTH);
    ++*depth;
    silt_status status = (is_source ? command_bind_source : command_bind)(c, text, sql, err);
    --*depth;
    return status;
}
