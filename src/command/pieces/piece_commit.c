/* Stages the outcomes of pieces as one change. No state is kept from the plan: what the outcomes
 * assume of the table is checked against the table as this session sees it now. */
#include "base/map.h"
#include "base/uri.h"
#include "command/pieces/piece.h"
#include "command/upkeep/rewrite.h"

#include <stdio.h>

typedef struct {
    piece first;
    add_list adds;
    map removes; /* by path, to their add_file */
    int64_t rows;
} gathered;

static silt_status gather_actions(arena *mem, str text, map *added, gathered *all,
                                  silt_error *err) {
    action_list actions = {0};
    TRY(actions_parse(mem, text, &actions, err));
    for (size_t i = 0; i < actions.count; i++) {
        action *entry = &actions.items[i];
        if (entry->kind != ACTION_ADD && entry->kind != ACTION_REMOVE) continue;
        add_file *file = entry->kind == ACTION_ADD ? &entry->add : &entry->remove.file;
        map *seen = entry->kind == ACTION_ADD ? added : &all->removes;
        if (map_get(seen, file->path))
            return error_set(err, SILT_INVALID, "Pass one outcome for each piece.",
                             "two outcomes have the file \"%.*s\"", STR_ARG(file->path));
        map_put(seen, file->path, file);
        if (entry->kind == ACTION_ADD) VEC_PUSH(mem, &all->adds, *file);
    }
    return SILT_OK;
}

static silt_status gather(arena *mem, const char *const *outcomes, size_t count, gathered *out,
                          silt_error *err) {
    *out = (gathered){.removes.mem = mem};
    map added = {.mem = mem};
    for (size_t i = 0; i < count; i++) {
        piece one;
        TRY(piece_parse(mem, str_from(outcomes[i]), &one, err));
        if (i == 0) out->first = one;
        if (one.kind != PIECE_OUTCOME || !str_eq(one.statement, out->first.statement) ||
            !str_eq(one.location, out->first.location) ||
            one.base_version != out->first.base_version ||
            !str_eq(one.definition, out->first.definition))
            return error_set(err, SILT_INVALID, NULL, "these are not the outcomes of one plan");
        TRY(gather_actions(mem, one.actions, &added, out, err));
        out->rows += one.rows;
    }
    return SILT_OK;
}

static silt_status conflict(const writing *w, const char *what, silt_error *err) {
    return error_set(err, SILT_CONFLICT, "Nothing was committed. Run the job again.",
                     "another writer changed %s of table \"%.*s\" while the pieces ran", what,
                     STR_ARG(w->table->name));
}

static silt_status take_adds(writing *w, const gathered *all, silt_error *err) {
    command *c = w->command;
    /* Rows were checked and laid out by the definition that the pieces had. */
    if (!str_eq(w->table->location, all->first.location) ||
        !str_eq(piece_definition(c->mem, w->table->snapshot), all->first.definition))
        return conflict(w, "the definition", err);

    /* The transaction does not own these files, or a failed commit would delete them: the same
     * outcomes may be passed again, or be in the table already. VACUUM takes those that are not. */
    str *locations = NEW_ARRAY(c->mem, str, all->adds.count + 1);
    for (size_t i = 0; i < all->adds.count; i++) {
        locations[i] = location_resolve(c->mem, w->table->location, all->adds.items[i].path);
        w->bytes += all->adds.items[i].size;
    }
    w->change.adds = all->adds;
    w->rows = all->rows;

    /* A worker that wrote to a disk of its own would leave the table with files that are missing.
     */
    silt_status status = store_sync(c->files, w->table->location, locations, all->adds.count, err);
    if (status == SILT_NOT_FOUND)
        snprintf(err->hint, sizeof err->hint,
                 "Every worker must see the table's folder at the same path.");
    return status;
}

static silt_status commit_insert(command *c, const sql_statement *statement, const gathered *all,
                                 silt_error *err) {
    insertion how;
    session_table table;
    writing w;
    bool is_replay = false;
    TRY(piece_insertion(c, statement, &how, err));
    TRY(command_write_table(c, &statement->target, &table, err));
    TRY(insertion_is_replay(&table, &how, &is_replay, err));
    if (is_replay) return SILT_OK;
    TRY(writing_begin(c, &table, NULL, &w, err));
    TRY(take_adds(&w, all, err));
    TRY(insertion_finish(&w, &how, STR_NULL, err));
    return writing_stage(&w, err);
}

static silt_status commit_optimize(command *c, const sql_statement *statement, const gathered *all,
                                   silt_error *err) {
    rewrite r;
    TRY(rewrite_begin(c, statement, "OPTIMIZE", &r, err));
    r.writing.change.parameters = all->first.parameters;
    for (size_t i = 0; i < file_list_count(r.files); i++) {
        const add_file *read = map_get(&all->removes, file_list_path(r.files, i));
        if (!read || !dv_equal(read->deletion_vector, file_list_vector(r.files, i))) continue;
        add_file live = file_list_get(r.files, i, c->mem);
        writing_remove(&r.writing, &live, false);
    }
    if (r.writing.change.removes.count != all->removes.count)
        return conflict(&r.writing, "a rewritten file", err);
    TRY(take_adds(&r.writing, all, err));
    return rewrite_finish(&r, err);
}

silt_status pieces_commit(command *c, const char *const *outcomes, size_t count, silt_error *err) {
    if (count == 0) return SILT_OK;
    gathered all;
    sql_statement *statement = NULL;
    TRY(gather(c->mem, outcomes, count, &all, err));
    TRY(sql_parse(c->mem, all.first.statement, &statement, err));
    if (statement->kind == SQL_INSERT) return commit_insert(c, statement, &all, err);
    if (statement->kind == SQL_OPTIMIZE) return commit_optimize(c, statement, &all, err);
    return error_set(err, SILT_INVALID, NULL,
                     "these are not the outcomes of a statement that writes");
}
