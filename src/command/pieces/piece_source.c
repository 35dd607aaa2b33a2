#include "command/pieces/piece_source.h"

#include "base/uri.h"
#include "command/open.h"
#include "sql/quote.h"
#include "sql/types.h"

/* A Delta table. */

static bool is_just_an_alias(arena *mem, str text) {
    sql_table_ref alias;
    silt_error ignored;
    text = str_trim(text);
    if (text.len > 3 && str_eq_nocase(str_slice(text, 0, 3), STR("AS "))) text = str_skip(text, 3);
    return text.len == 0 || sql_parse_table_name(mem, text, &alias, &ignored) == SILT_OK;
}

silt_status piece_source_table(command *c, const sql_merge *merge, session_table *out,
                               silt_error *err) {
    *out = (session_table){0};
    sql_references found;
    TRY(sql_find_source_references(c->mem, merge->source, &found, err));
    const sql_reference *only = found.list.items;
    if (found.list.count != 1 || only->kind != SQL_REFERENCE_TABLE ||
        only->span.ptr != merge->source.ptr ||
        !is_just_an_alias(c->mem, str_skip(merge->source, only->span.len)))
        return SILT_OK;
    name_meaning meaning;
    TRY(names_lookup(c->session, &only->table, LOOKUP_READ, &meaning, err));
    if (meaning.kind != NAME_DELTA) return SILT_OK;
    TRY(command_read_table(c, &only->table, out, err));

    /* Planning a query over it counts as reading it, should the transaction also write to it. */
    str query;
    TRY(command_bind(c, str_format(c->mem, "FROM %.*s", STR_ARG(merge->source)), &query, err));
    return engine_exec(c->engine, str_format(c->mem, "EXPLAIN %.*s", STR_ARG(query)), err);
}

/* Staging. Columns are stored as c0, c1..., since not every name suits a Delta table. */

static silt_status bind_source(command *c, const sql_merge *merge, row_source *out,
                               silt_error *err) {
    return writing_source(c, str_format(c->mem, "SELECT * FROM %.*s", STR_ARG(merge->source)), out,
                          err);
}

/* A type that Delta lacks, such as nanoseconds, goes as text, so that the values come back whole.
 */
static data_type *stored_type(arena *mem, const source_column *column) {
    if (column->type && str_is(column->sql_type, sql_type(mem, column->type))) return column->type;
    return source_column_of(mem, STR("VARCHAR")).type;
}

silt_status piece_source_describe(command *c, const sql_merge *merge, str location,
                                  piece_source *out, silt_error *err) {
    row_source rows;
    TRY(bind_source(c, merge, &rows, err));
    *out = (piece_source){.location = location};
    table_definition staged = definition_new(c->mem);
    for (size_t i = 0; i < rows.columns.count; i++) {
        const source_column *column = &rows.columns.items[i];
        str_pairs_set(c->mem, &out->columns, column->name, column->sql_type);
        VEC_PUSH(c->mem, &staged.schema->fields,
                 (schema_field){.name = str_format(c->mem, "c%zu", i),
                                .type = stored_type(c->mem, column),
                                .nullable = true});
    }
    TRY(definition_finish(c->mem, &staged, err));
    strbuf actions = {.mem = c->mem};
    action_write(&actions, &(action){ACTION_PROTOCOL, .protocol = *staged.protocol});
    action_write(&actions, &(action){ACTION_METADATA, .metadata = *staged.metadata});
    out->actions = strbuf_str(&actions);
    return SILT_OK;
}

silt_status piece_source_stage(writing *w, const piece *p, silt_error *err) {
    command *c = w->command;
    const str_pairs *columns = &p->source.columns;
    const field_list *stored = &w->target.schema->fields;
    sql_statement *statement = NULL;
    row_source rows;
    TRY(sql_parse(c->mem, p->statement, &statement, err));
    if (statement->kind != SQL_MERGE || columns->count != stored->count)
        return error_set(err, SILT_INVALID, NULL, "the piece has no source to stage");
    TRY(bind_source(c, &statement->merge, &rows, err));
    strbuf sql = {.mem = c->mem};
    for (size_t i = 0; i < columns->count; i++)
        strbuf_format(&sql, "%sCAST(CAST(part.%s AS %.*s) AS %s) AS c%zu", i ? ", " : "SELECT ",
                      sql_name(c->mem, columns->items[i].key), STR_ARG(columns->items[i].value),
                      sql_type(c->mem, stored->items[i].type), i);
    strbuf_format(&sql, " FROM (%.*s) AS part", STR_ARG(rows.query));
    return writing_put(w, strbuf_str(&sql), NULL, err);
}

static str staged_columns(arena *mem, const str_pairs *columns) {
    strbuf list = {.mem = mem};
    for (size_t i = 0; i < columns->count; i++)
        strbuf_format(&list, "%sCAST(c%zu AS %.*s) AS %s", i ? ", " : "", i,
                      STR_ARG(columns->items[i].value), sql_name(mem, columns->items[i].key));
    return strbuf_str(&list);
}

static silt_status open_files(command *c, const piece_source *source, session_table *out,
                              silt_error *err) {
    if (!source->location.len || !source->actions.len)
        return error_set(err, SILT_INVALID, NULL, "the MERGE has no source");
    return piece_open_table(c, source->location, source->location, source->actions, out, err);
}

silt_status piece_source_open(command *c, const piece_source *source, row_share *share,
                              silt_error *err) {
    session_table table;
    scan *rows = NULL;
    TRY(open_files(c, source, &table, err));
    scan_options options = {.with_position = true, .hides_extras = true, .unlisted = true};
    TRY(scan_add(c->engine, table.snapshot, &options, &rows, err));
    share->source = rows;
    share->source_columns = source->columns.count
                                ? staged_columns(c->mem, &source->columns)
                                : columns_listed(c->mem, snapshot_schema(table.snapshot));
    return SILT_OK;
}

typedef struct {
    store *files;
    monitor *watch;
    str root;
    str_list locations;
} staged_files;

static void delete_staged(void *context) {
    const staged_files *staged = context;
    silt_error err;
    if (store_delete(staged->files, staged->root, staged->locations.items, staged->locations.count,
                     &err) != SILT_OK)
        monitor_warn(staged->watch, "unused files remain until the next VACUUM: %s", err.message);
}

silt_status piece_source_finish(command *c, const sql_statement *statement,
                                const session_table *target, const piece_source *source,
                                silt_error *err) {
    session_table table;
    if (statement->kind != SQL_MERGE) return SILT_OK;
    /* Opening a table declares the read, and has its catalog give credentials. */
    if (source->columns.count == 0) return piece_source_table(c, &statement->merge, &table, err);

    const file_list *files = NULL;
    TRY(open_files(c, source, &table, err));
    TRY(snapshot_files(table.snapshot, &files, err));
    staged_files *staged = NEW(c->mem, staged_files);
    *staged = (staged_files){.files = c->files, .watch = c->watch, .root = target->location};
    for (size_t i = 0; i < file_list_count(files); i++)
        VEC_PUSH(c->mem, &staged->locations,
                 location_resolve(c->mem, table.location, file_list_path(files, i)));
    if (staged->locations.count) arena_defer(c->mem, delete_staged, staged);
    return SILT_OK;
}
