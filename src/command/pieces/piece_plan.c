/* Cuts a statement into pieces. */
#include "command/pieces/piece_change.h"
#include "command/pieces/piece_credential.h"
#include "command/pieces/piece_outcomes.h"
#include "command/pieces/piece_source.h"
#include "command/upkeep/rewrite.h"
#include "engine/moment.h"
#include "engine/results/report.h"
#include "engine/scan.h"

/* Of Parquet. A few hundred megabytes once read, which one task can hold. */
#define PIECE_BYTES (INT64_C(64) << 20)
/* Each piece of a MERGE goes through the keys of the other side, so fewer are cheaper. They spill.
 */
#define MERGE_PIECE_BYTES (INT64_C(256) << 20)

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
    if (kind != PIECE_INSERT && kind != PIECE_STAGE)
        TRY(snapshot_files(table->snapshot, &p->files, err));
    return piece_credential_lend(c, table->location, &p->shared.credential, err);
}

/* Some of a table's files, by their positions in its snapshot. */
typedef struct {
    const size_t *files;
    size_t count;
} file_group;
typedef VEC(file_group) file_groups;

static str actions_of(arena *mem, str definition, const file_list *files, file_group group) {
    strbuf actions = {.mem = mem};
    strbuf_add(&actions, definition);
    for (size_t i = 0; i < group.count; i++)
        action_write(&actions,
                     &(action){ACTION_ADD, .add = file_list_get(files, group.files[i], mem)});
    return strbuf_str(&actions);
}

static void add_piece(planner *p, piece one, file_group group) {
    one.actions = actions_of(p->scratch, p->definition, p->files, group);
    report_text(p->pieces, piece_write(p->scratch, &one));
    arena_reset(p->scratch);
}

/* Files stay in their order, so that the pieces' rows in turn are the table's rows in turn. With no
 * files there is one empty group, whose piece still gives the columns or finds a mistake. */
static file_groups cut_evenly(arena *mem, const file_list *files, file_group all, size_t least,
                              int64_t piece_bytes) {
    file_groups groups = {0};
    double left = 0;
    for (size_t i = 0; i < all.count; i++) left += (double)file_list_size(files, all.files[i]);
    double by_size = left / (double)piece_bytes + 1;
    size_t pieces = by_size < (double)all.count ? (size_t)by_size : all.count;
    if (pieces < least) pieces = least < all.count ? least : all.count;
    if (pieces == 0) VEC_PUSH(mem, &groups, all);

    for (size_t from = 0, to = 0; pieces > 0; pieces--, from = to) {
        double share = left / (double)pieces, taken = 0;
        for (; all.count - to >= pieces; to++) {
            double size = (double)file_list_size(files, all.files[to]);
            if (to > from && pieces > 1 && taken + size / 2 > share) break;
            taken += size;
        }
        left -= taken;
        VEC_PUSH(mem, &groups, (file_group){all.files + from, to - from});
    }
    return groups;
}

/* Queries. */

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
    file_group all = count ? (file_group){kept->files, kept->file_count} : (file_group){0};
    file_groups groups = cut_evenly(c->mem, p->files, all, least, PIECE_BYTES);
    for (size_t i = 0; i < groups.count; i++) add_piece(p, p->shared, groups.items[i]);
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
    add_piece(p, p->shared, (file_group){0});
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
        add_piece(p, one, (file_group){task->files.items, task->files.count});
    }
    return SILT_OK;
}

/* DELETE, UPDATE and MERGE. */

/* A NULL `wanted` is all of them. */
static file_group files_among(arena *mem, const file_list *files, const bool *wanted) {
    size_t *positions = NEW_ARRAY(mem, size_t, file_list_count(files) + 1), count = 0;
    for (size_t i = 0; i < file_list_count(files); i++)
        if (!wanted || wanted[i]) positions[count++] = i;
    return (file_group){positions, count};
}

/* The source of each piece that inserts unmatched rows. */
static silt_status cut_source(planner *p, size_t least, str_list *out, silt_error *err) {
    command *c = p->command;
    const piece_source *source = &p->shared.source;
    session_table table;
    const file_list *files = NULL;
    TRY(piece_open_table(c, source->location, source->location, source->actions, &table, err));
    TRY(snapshot_files(table.snapshot, &files, err));
    str definition = piece_definition(c->mem, table.snapshot);
    file_groups groups =
        cut_evenly(c->mem, files, files_among(c->mem, files, NULL), least, MERGE_PIECE_BYTES);
    for (size_t i = 0; i < groups.count; i++)
        VEC_PUSH(c->mem, out, actions_of(c->mem, definition, files, groups.items[i]));
    return SILT_OK;
}

/* A MERGE has its source in `p->shared` by now. */
static silt_status plan_change(planner *p, const sql_statement *statement, session_table *table,
                               size_t least, silt_error *err) {
    command *c = p->command;
    row_share survey = {.role = SHARE_SURVEY};
    writing unused;
    TRY(begin_table(p, PIECE_TARGET, table, err));
    TRY(engine_hold(c->engine, err));
    TRY(engine_get_now(c->engine, &p->shared.now, err));
    p->shared.files_digest = piece_files_digest(c->mem, p->files);
    TRY(piece_change(c, statement, &p->shared, table, &survey, &unused, err));

    /* There is always a first piece with the whole source, whose outcome tells the commit of it. */
    file_group reached = files_among(c->mem, p->files, survey.reached);
    file_groups targets = cut_evenly(
        c->mem, p->files, piece_has_role(statement, SHARE_TARGET) ? reached : (file_group){0},
        least, statement->kind == SQL_MERGE ? MERGE_PIECE_BYTES : PIECE_BYTES);
    str_list sources = {0};
    if (piece_has_role(statement, SHARE_SOURCE)) TRY(cut_source(p, least, &sources, err));

    piece one = p->shared;
    one.count = (int64_t)(targets.count + sources.count);
    for (size_t i = 0; i < targets.count; i++, one.number++) add_piece(p, one, targets.items[i]);
    one.kind = PIECE_SOURCE;
    for (size_t i = 0; i < sources.count; i++, one.number++) {
        one.source.actions = sources.items[i];
        add_piece(p, one, reached);
    }
    return SILT_OK;
}

static silt_status take_source(planner *p, const session_table *source, silt_error *err) {
    command *c = p->command;
    const file_list *files = NULL;
    TRY(snapshot_files(source->snapshot, &files, err));
    p->shared.source.location = source->location;
    p->shared.source.actions = actions_of(c->mem, piece_definition(c->mem, source->snapshot), files,
                                          files_among(c->mem, files, NULL));
    return piece_credential_lend(c, source->location, &p->shared.source.credential, err);
}

/* Plans the statement with a source of no rows, to find its mistakes before any is staged. */
static silt_status plan_stage(planner *p, const sql_statement *statement, session_table *table,
                              silt_error *err) {
    row_share survey = {.role = SHARE_SURVEY};
    writing unused;
    command *c = p->command;
    TRY(begin_table(p, PIECE_STAGE, table, err));
    TRY(engine_hold(c->engine, err));
    TRY(engine_get_now(c->engine, &p->shared.now, err));
    TRY(piece_source_describe(c, &statement->merge, table->location, &p->shared.source, err));
    TRY(piece_change(c, statement, &p->shared, table, &survey, &unused, err));
    p->definition = p->shared.source.actions;
    add_piece(p, p->shared, (file_group){0});
    return SILT_OK;
}

static silt_status plan_rows(planner *p, const sql_statement *statement, size_t least,
                             silt_error *err) {
    command *c = p->command;
    session_table table, source;
    TRY(piece_check_change(c, statement, err));
    TRY(command_write_table(c, &statement->target, &table, err));
    if (statement->kind == SQL_MERGE) {
        TRY(piece_source_table(c, &statement->merge, &source, err));
        if (!source.snapshot) return plan_stage(p, statement, &table, err);
        TRY(take_source(p, &source, err));
    }
    return plan_change(p, statement, &table, least, err);
}

static planner planner_new(command *c, str sql) {
    static const report_column column = {"piece", "VARCHAR"};
    return (planner){.command = c,
                     .shared.statement = sql,
                     .pieces = report_new(c->engine, &column, 1),
                     .scratch = arena_child(c->mem)};
}

silt_status pieces_plan(command *c, str sql, size_t least, silt_error *err) {
    sql_statement *statement = NULL;
    TRY(sql_parse(c->mem, sql, &statement, err));
    planner p = planner_new(c, sql);
    if (statement->kind == SQL_INSERT) TRY(plan_insert(&p, statement, err));
    else if (statement->kind == SQL_OPTIMIZE) TRY(plan_optimize(&p, statement, err));
    else if (piece_is_change(statement)) TRY(plan_rows(&p, statement, least, err));
    else if (statement->kind == SQL_OTHER && statement->other.effect == SQL_EFFECT_ROWS)
        TRY(plan_query(&p, least, err));
    else
        return error_set(
            err, SILT_UNSUPPORTED, NULL,
            "only a query, INSERT, DELETE, UPDATE, MERGE or OPTIMIZE can be cut into pieces");
    c->answer = report_sql(p.pieces);
    return SILT_OK;
}

static silt_status plan_staged(planner *p, const gathered *staged, size_t least, silt_error *err) {
    command *c = p->command;
    sql_statement *statement = NULL;
    session_table table;
    TRY(sql_parse(c->mem, staged->first.statement, &statement, err));
    if (statement->kind != SQL_MERGE)
        return error_set(err, SILT_INVALID, NULL, "these are not the outcomes of a MERGE");
    TRY(command_write_table(c, &statement->target, &table, err));
    strbuf actions = {.mem = c->mem};
    strbuf_add(&actions, staged->first.definition);
    for (size_t i = 0; i < staged->adds.count; i++)
        action_write(&actions, &(action){ACTION_ADD, .add = staged->adds.items[i]});
    p->shared.source = staged->first.source;
    p->shared.source.actions = strbuf_str(&actions);
    return plan_change(p, statement, &table, least, err);
}

silt_status pieces_plan_next(command *c, const char *const *outcomes, size_t count, size_t least,
                             silt_error *err) {
    gathered all;
    TRY(outcomes_gather(c->mem, outcomes, count, &all, err));
    planner p = planner_new(c, all.first.statement);
    if (all.first.kind == PIECE_STAGED) TRY(plan_staged(&p, &all, least, err));
    c->answer = report_sql(p.pieces);
    return SILT_OK;
}
