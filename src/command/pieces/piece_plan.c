/* Cuts a query, an INSERT or an OPTIMIZE into pieces. */
#include "command/pieces/piece.h"
#include "command/pieces/piece_credential.h"
#include "command/upkeep/rewrite.h"
#include "engine/results/report.h"
#include "engine/scan.h"

/* Of Parquet. A few hundred megabytes once read, which one task can hold. */
#define QUERY_PIECE_BYTES (INT64_C(64) << 20)

typedef struct {
    command *command;
    piece shared; /* what all the pieces have in common */
    str definition;
    const file_list *files;
    report *pieces;
    arena *scratch;
} planner;

static silt_status begin_table(planner *p, piece_kind kind, const session_table *table,
                               silt_error *err) {
    command *c = p->command;
    const snapshot *base = table->txn ? txn_base(table->txn) : table->snapshot;
    p->shared.kind = kind;
    p->shared.table = table->name;
    p->shared.location = table->location;
    p->shared.base_version = base ? snapshot_version(base) : -1;
    p->definition = piece_definition(c->mem, table->snapshot);
    if (kind != PIECE_INSERT) TRY(snapshot_files(table->snapshot, &p->files, err));
    return piece_credential_lend(c, table->location, &p->shared.credential, err);
}

static void add_piece(planner *p, piece one, const size_t *files, size_t count) {
    strbuf actions = {.mem = p->scratch};
    strbuf_add(&actions, p->definition);
    for (size_t i = 0; i < count; i++)
        action_write(&actions,
                     &(action){ACTION_ADD, .add = file_list_get(p->files, files[i], p->scratch)});
    one.actions = strbuf_str(&actions);
    report_text(p->pieces, piece_write(p->scratch, &one));
    arena_reset(p->scratch);
}

/* Queries. */

/* Files stay in their order, so that the pieces' rows in turn are the table's rows in turn. */
static void cut_evenly(planner *p, const scan_read *kept, size_t least) {
    double left = 0;
    for (size_t i = 0; i < kept->file_count; i++)
        left += (double)file_list_size(p->files, kept->files[i]);
    double by_size = left / QUERY_PIECE_BYTES + 1;
    size_t pieces = by_size < (double)kept->file_count ? (size_t)by_size : kept->file_count;
    if (pieces < least) pieces = least < kept->file_count ? least : kept->file_count;
    if (pieces == 0) add_piece(p, p->shared, NULL, 0); /* it still gives the columns */

    for (size_t from = 0, to = 0; pieces > 0; pieces--, from = to) {
        double share = left / (double)pieces, taken = 0;
        for (; kept->file_count - to >= pieces; to++) {
            double size = (double)file_list_size(p->files, kept->files[to]);
            if (to > from && pieces > 1 && taken + size / 2 > share) break;
            taken += size;
        }
        left -= taken;
        add_piece(p, p->shared, kept->files + from, to - from);
    }
}

static silt_status plan_query(planner *p, size_t least, silt_error *err) {
    command *c = p->command;
    sql_references references;
    sql_reference *source = NULL;
    session_table table;
    scan *whole = NULL;
    TRY(piece_find_table(c->mem, p->shared.statement, &references, &source, err));
    TRY(command_read_table(c, &source->table, &table, err));
    TRY(begin_table(p, PIECE_QUERY, &table, err));
    TRY(scan_add(c->engine, table.snapshot, NULL, &whole, err));
    source->replacement = str_from(scan_sql(whole));

    /* Explaining the query plans it, which is when its files are chosen, and reads none of them. */
    const char *sql = str_cstr(c->mem, sql_rewrite(c->mem, p->shared.statement, &references));
    TRY(engine_exec(c->engine, str_format(c->mem, "EXPLAIN %s", sql), err));
    size_t count = 0;
    const scan_read *kept = scan_reads(c->engine, &count);
    cut_evenly(p, count ? kept : &(scan_read){0}, least);
    return SILT_OK;
}

/* Writes. */

static silt_status plan_insert(planner *p, const sql_statement *statement, silt_error *err) {
    command *c = p->command;
    insertion how;
    session_table table;
    TRY(piece_insertion(c, statement, &how, err));
    TRY(command_write_table(c, &statement->target, &table, err));
    TRY(txn_check_writable(table.txn, how.overwrite, err));
    TRY(begin_table(p, PIECE_INSERT, &table, err));
    add_piece(p, p->shared, NULL, 0);
    return SILT_OK;
}

static str order_json(arena *mem, const column_list *columns) {
    strbuf json = {.mem = mem};
    strbuf_char(&json, '[');
    for (size_t i = 0; i < columns->count; i++) {
        if (i) strbuf_char(&json, ',');
        json_quote_list(&json, columns->items[i].names, columns->items[i].depth);
    }
    strbuf_char(&json, ']');
    return strbuf_str(&json);
}

static silt_status plan_optimize(planner *p, const sql_statement *statement, silt_error *err) {
    rewrite r;
    TRY(optimize_plan(p->command, statement, &r, err));
    TRY(begin_table(p, PIECE_OPTIMIZE, &r.table, err));
    p->shared.parameters = r.writing.change.parameters;
    p->shared.file_bytes = r.file_bytes;
    for (size_t i = 0; i < r.tasks.count; i++) {
        const rewrite_task *task = &r.tasks.items[i];
        piece one = p->shared;
        one.curve = task->order.curve;
        one.order = order_json(p->scratch, &task->order.columns);
        if (task->order.extras) {
            one.clustering_provider = task->order.extras->clustering_provider;
            one.tags = task->order.extras->tags;
        }
        add_piece(p, one, task->files.items, task->files.count);
    }
    return SILT_OK;
}

silt_status pieces_plan(command *c, str sql, size_t least, silt_error *err) {
    static const report_column column = {"piece", "VARCHAR"};
    sql_statement *statement = NULL;
    TRY(sql_parse(c->mem, sql, &statement, err));
    planner p = {.command = c,
                 .shared.statement = sql,
                 .pieces = report_new(c->engine, &column, 1),
                 .scratch = arena_child(c->mem)};
    if (statement->kind == SQL_INSERT) TRY(plan_insert(&p, statement, err));
    else if (statement->kind == SQL_OPTIMIZE) TRY(plan_optimize(&p, statement, err));
    else if (statement->kind == SQL_OTHER && statement->other.effect == SQL_EFFECT_ROWS)
        TRY(plan_query(&p, least, err));
    else
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "only a query, an INSERT or an OPTIMIZE can be cut into pieces");
    c->answer = report_sql(p.pieces);
    return SILT_OK;
}
