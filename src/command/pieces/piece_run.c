/* Runs one piece, on a snapshot made of the piece's own actions. */
#include "command/pieces/piece_change.h"
#include "command/pieces/piece_credential.h"
#include "command/pieces/piece_source.h"
#include "command/upkeep/rewrite.h"
#include "engine/results/report.h"
#include "engine/scan.h"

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
static silt_status answer_outcome(const piece *p, const writing *w, int64_t rows, silt_error *err) {
    static const report_column column = {"outcome", "VARCHAR"};
    command *c = w->command;
    const txn_change *change = &w->change;
    if (writer_drew_identities(w->writer))
        return error_set(
            err, SILT_UNSUPPORTED, "Give the values, or write from one process.",
            "pieces cannot draw identity values for table \"%.*s\": they would collide",
            STR_ARG(p->table));
    TRY(piece_sync_files(w, err));
    strbuf actions = {.mem = c->mem};
    for (size_t i = 0; i < change->adds.count; i++)
        action_write(&actions, &(action){ACTION_ADD, .add = change->adds.items[i]});
    for (size_t i = 0; i < change->removes.count; i++)
        action_write(&actions, &(action){ACTION_REMOVE, .remove = change->removes.items[i]});
    for (size_t i = 0; i < change->change_files.count; i++)
        action_write(&actions, &(action){ACTION_CDC, .cdc = change->change_files.items[i]});

    piece outcome = {.kind = p->kind == PIECE_STAGE ? PIECE_STAGED : PIECE_OUTCOME,
                     .statement = p->statement,
                     .table = p->table,
                     .location = p->location,
                     .base_version = p->base_version,
                     .definition = piece_definition(c->mem, w->table->snapshot),
                     .rows = rows,
                     .parameters = p->parameters,
                     .number = p->number,
                     .count = p->count,
                     .now = p->now,
                     .files_digest = p->files_digest,
                     .metrics = change->metrics,
                     .actions = strbuf_str(&actions)};
    if (p->number == 0) outcome.source = p->source;
    outcome.source.credential = (str_pairs){0};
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
    return answer_outcome(p, &w, w.rows, err);
}

static silt_status run_stage(command *c, const piece *p, session_table *table, silt_error *err) {
    writing w;
    TRY(writing_begin(c, table, NULL, &w, err));
    TRY(piece_source_stage(&w, p, err));
    return answer_outcome(p, &w, w.rows, err);
}

static silt_status run_change(command *c, const piece *p, session_table *table, silt_error *err) {
    sql_statement *statement = NULL;
    row_share share = {.role = p->kind == PIECE_SOURCE ? SHARE_SOURCE : SHARE_TARGET};
    writing w;
    TRY(sql_parse(c->mem, p->statement, &statement, err));
    piece_credential_borrow(c, p->source.location, &p->source.credential);
    TRY(piece_change(c, statement, p, table, &share, &w, err));
    return answer_outcome(p, &w, share.rows, err);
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
    return answer_outcome(p, &r.writing, r.writing.rows, err);
}

silt_status piece_run(command *c, str text, silt_error *err) {
    piece p;
    TRY(piece_parse(c->mem, text, &p, err));
    if (p.kind == PIECE_OUTCOME || p.kind == PIECE_STAGED)
        return error_set(err, SILT_INVALID, NULL,
                         "this is an outcome to commit, not a piece to run");
    if (p.kind != PIECE_QUERY && session_is_read_only(c->session))
        return error_set(err, SILT_DENIED, NULL,
                         "cannot write to table \"%.*s\": the session is read-only",
                         STR_ARG(p.table));
    session_table table;
    TRY(piece_open_table(c, p.table, p.location, p.actions, &table, err));
    piece_credential_borrow(c, table.location, &p.credential);
    switch (p.kind) {
    case PIECE_QUERY: return run_query(c, &p, &table, err);
    case PIECE_INSERT: return run_insert(c, &p, &table, err);
    case PIECE_OPTIMIZE: return run_optimize(c, &p, &table, err);
    case PIECE_STAGE: return run_stage(c, &p, &table, err);
    default: return run_change(c, &p, &table, err);
    }
}
