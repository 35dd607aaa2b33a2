/* Runs one piece, on a snapshot made of the piece's own actions. */
#include "base/uri.h"
#include "command/pieces/piece.h"
#include "command/pieces/piece_credential.h"
#include "command/upkeep/rewrite.h"
#include "engine/results/report.h"
#include "engine/scan.h"
#include "log/log.h"

static silt_status run_query(command *c, const piece *p, const session_table *table,
                             silt_error *err) {
    sql_references references;
    sql_reference *source = NULL;
    scan *part = NULL;
    TRY(piece_find_table(c->mem, p->statement, &references, &source, err));
    TRY(scan_add(c->engine, table->snapshot, NULL, &part, err));
    source->replacement = str_from(scan_sql(part));
    c->answer = str_copy(c->mem, sql_rewrite(c->mem, p->statement, &references));
    return SILT_OK;
}

/* Makes the new files durable, which only this machine can do, and answers with the outcome. */
static silt_status answer_outcome(const piece *p, const writing *w, silt_error *err) {
    static const report_column column = {"outcome", "VARCHAR"};
    command *c = w->command;
    strbuf actions = {.mem = c->mem};
    str_list written = {0};
    for (size_t i = 0; i < w->change.adds.count; i++) {
        const add_file *file = &w->change.adds.items[i];
        VEC_PUSH(c->mem, &written, location_resolve(c->mem, p->location, file->path));
        action_write(&actions, &(action){ACTION_ADD, .add = *file});
    }
    for (size_t i = 0; i < w->change.removes.count; i++)
        action_write(&actions, &(action){ACTION_REMOVE, .remove = w->change.removes.items[i]});
    TRY(store_sync(c->files, p->location, written.items, written.count, err));

    piece outcome = {.kind = PIECE_OUTCOME,
                     .statement = p->statement,
                     .table = p->table,
                     .location = p->location,
                     .base_version = p->base_version,
                     .definition = piece_definition(c->mem, w->table->snapshot),
                     .rows = w->rows,
                     .parameters = p->parameters,
                     .actions = strbuf_str(&actions)};
    report *r = report_new(c->engine, &column, 1);
    report_text(r, piece_write(c->mem, &outcome));
    c->answer = report_sql(r);
    return SILT_OK;
}

static silt_status run_insert(command *c, const piece *p, session_table *table, silt_error *err) {
    sql_statement *statement = NULL;
    TRY(sql_parse(c->mem, p->statement, &statement, err));
    if (statement->kind != SQL_INSERT || !statement->insert.query.ptr)
        return error_set(err, SILT_INVALID, NULL, "the piece has no rows to insert");
    row_mapping mapping = {.columns = statement->insert.columns,
                           .by_name = statement->insert.by_name};
    row_source source;
    writing w;
    str rows;
    TRY(writing_source(c, statement->insert.query, &source, err));
    TRY(writing_begin(c, table, NULL, &w, err));
    TRY(writer_rows(w.writer, &source, &mapping, &rows, err));
    TRY(writing_put(&w, rows, NULL, err));
    if (writer_drew_identities(w.writer))
        return error_set(
            err, SILT_UNSUPPORTED, "Give the values, or write from one process.",
            "pieces cannot draw identity values for table \"%.*s\": they would collide",
            STR_ARG(table->name));
    return answer_outcome(p, &w, err);
}

static silt_status read_order(arena *mem, const piece *p, const table_schema *schema,
                              rewrite_order *out, silt_error *err) {
    yyjson_val *columns = NULL;
    TRY(json_parse(mem, p->order, 0, &columns, err));
    for (size_t i = 0; i < yyjson_arr_size(columns); i++) {
        yyjson_val *path = yyjson_arr_get(columns, i);
        str_list names = {0};
        for (size_t k = 0; k < yyjson_arr_size(path); k++)
            VEC_PUSH(mem, &names, json_str(yyjson_arr_get(path, k)));
        column_ref column;
        if (!names.count || !schema_find_column(mem, schema, names.items, names.count, &column))
            return error_set(err, SILT_INVALID, NULL,
                             "the piece sorts by a column that its table lacks");
        VEC_PUSH(mem, &out->columns, column);
    }
    out->curve = p->curve == CURVE_HILBERT ? CURVE_HILBERT : CURVE_Z;
    if (!p->clustering_provider.ptr) return SILT_OK;
    file_extras *extras = NEW(mem, file_extras);
    *extras = (file_extras){.tags = p->tags, .clustering_provider = p->clustering_provider};
    out->extras = extras;
    return SILT_OK;
}

static silt_status run_optimize(command *c, const piece *p, const session_table *table,
                                silt_error *err) {
    rewrite r = {.table = *table, .file_bytes = p->file_bytes};
    rewrite_task task = {0};
    TRY(writing_begin(c, &r.table, NULL, &r.writing, err));
    TRY(snapshot_files(table->snapshot, &r.files, err));
    TRY(read_order(c->mem, p, r.writing.target.schema, &task.order, err));
    for (size_t i = 0; i < file_list_count(r.files); i++) VEC_PUSH(c->mem, &task.files, i);
    if (task.files.count == 0 || r.file_bytes <= 0)
        return error_set(err, SILT_INVALID, NULL, "the piece has nothing to rewrite");
    TRY(rewrite_run(&r, &task, err));
    return answer_outcome(p, &r.writing, err);
}

silt_status piece_run(command *c, str text, silt_error *err) {
    piece p;
    TRY(piece_parse(c->mem, text, &p, err));
    if (p.kind == PIECE_OUTCOME)
        return error_set(err, SILT_INVALID, NULL,
                         "this is an outcome to commit, not a piece to run");
    if (p.kind != PIECE_QUERY && session_is_read_only(c->session))
        return error_set(err, SILT_DENIED, NULL,
                         "cannot write to table \"%.*s\": the session is read-only",
                         STR_ARG(p.table));
    session_table table = {.name = p.table};
    TRY(location_parse(c->mem, p.location, &table.location, err));
    piece_credential_borrow(c, table.location, &p.credential);
    table.log = log_open(session_logs(c->session), table.location);
    TRY(snapshot_with_actions(table.log, NULL, p.actions, &table.snapshot, err));
    snapshot_keep(table.snapshot, c->mem);

    if (p.kind == PIECE_QUERY) return run_query(c, &p, &table, err);
    return p.kind == PIECE_INSERT ? run_insert(c, &p, &table, err)
                                  : run_optimize(c, &p, &table, err);
}
