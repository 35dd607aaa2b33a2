#include "command/table/borrowers.h"

#include "base/uri.h"
#include "command/open.h"
#include "command/table/clone.h"
#include "command/table/clone_record.h"

enum { COPY_ATTEMPTS = 10 };

/* Sets the data file's location and its vector's, each absent if it is in the table's folder. */
static silt_status outside_files(arena *mem, str root, const file_list *files, size_t index,
                                 str out[2], silt_error *err) {
    const dv_descriptor *vector = file_list_vector(files, index);
    out[0] = location_resolve(mem, root, file_list_path(files, index));
    out[1] = STR_NULL;
    if (vector) TRY(dv_location(mem, root, vector, &out[1], err));
    for (size_t i = 0; i < 2; i++)
        out[i] = !out[i].ptr || location_within(root, out[i], NULL) ? STR_NULL
                                                                    : location_real(mem, out[i]);
    return SILT_OK;
}

static silt_status list_outside_files(const session_table *table, arena *mem, str_list *out,
                                      silt_error *err) {
    const file_list *files;
    TRY(snapshot_files(table->snapshot, &files, err));
    arena *scratch = arena_new();
    silt_status status = SILT_OK;
    for (size_t i = 0; status == SILT_OK && i < file_list_count(files); i++, arena_reset(scratch)) {
        str outside[2];
        status = outside_files(scratch, table->location, files, i, outside, err);
        for (size_t k = 0; status == SILT_OK && k < COUNT_OF(outside); k++)
            if (outside[k].ptr) VEC_PUSH(mem, out, str_copy(mem, outside[k]));
    }
    arena_free(scratch);
    return status;
}

static silt_status read_borrower(command *c, borrower *b, silt_error *err) {
    session_table table;
    TRY(command_read_table(c, &b->ref, &table, err));
    b->name = str_copy(c->mem, table.name);
    b->location = str_copy(c->mem, location_real(c->mem, table.location));
    return list_outside_files(&table, c->mem, &b->files, err);
}

static void warn_of_unread(const command *c, str name, const char *reason) {
    monitor_warn(c->watch, "%.*s was not searched for shallow clones: %s", STR_ARG(name), reason);
}

/* `suspects` gets the borrowers' names, and those of the tables that could not be read. */
static silt_status read_borrowers(command *c, const table_refs *tables, borrower_list *out,
                                  table_refs *suspects, silt_error *err) {
    for (size_t i = 0; i < tables->count; i++) {
        borrower b = {.ref = tables->items[i]};
        silt_status status = read_borrower(c, &b, err);
        /* The name is free, or has gone to a view. */
        if (status == SILT_NOT_FOUND || status == SILT_INVALID) continue;
        if (status == SILT_CORRUPT || status == SILT_UNSUPPORTED || status == SILT_DENIED)
            warn_of_unread(c, b.ref.text, err->message);
        else if (status != SILT_OK)
            return error_prefix(err, status, "could not tell whether %s is a shallow clone",
                                b.ref.text.ptr);
        else if (b.files.count > 0) VEC_PUSH(c->mem, out, b);
        if (status != SILT_OK || b.files.count > 0) VEC_PUSH(c->mem, suspects, b.ref);
    }
    return SILT_OK;
}

silt_status borrowers_find(command *c, borrower_search how, borrower_list *out, silt_error *err) {
    table_refs tables = {0}, suspects = {0};
    str_pairs unlisted = {0};
    bool is_complete = false;
    *out = (borrower_list){0};
    silt_status status =
        how.in_every_table ? SILT_OK : clone_record_read(c, &tables, &is_complete, err);
    if (status == SILT_DENIED || (status == SILT_OK && !is_complete))
        status = warehouse_tables(c, &tables, &unlisted, err);
    if (status == SILT_DENIED) { /* the user may have leave for some tables alone */
        warn_of_unread(c, STR("the warehouse"), err->message);
        return SILT_OK;
    }
    TRY(status);
    TRY(read_borrowers(c, &tables, out, &suspects, err));
    if (is_complete) return SILT_OK;
    for (size_t i = 0; i < unlisted.count; i++)
        warn_of_unread(c, unlisted.items[i].key, unlisted.items[i].value.ptr);
    if (how.is_dry || unlisted.count > 0) return SILT_OK;
    status = clone_record_renew(c, &tables, &suspects, err);
    if (status == SILT_INTERRUPTED) return status;
    if (status != SILT_OK)
        monitor_warn(c->watch, "the record of shallow clones was not renewed: %s", err->message);
    return SILT_OK;
}

silt_status borrowers_expect(command *c, const sql_statement *statement, const session_table *table,
                             silt_error *err) {
    str_list outside = {0};
    if (table->snapshot && !table->registered)
        TRY(list_outside_files(table, c->mem, &outside, err));
    if (statement->create.clone != SQL_CLONE_SHALLOW && outside.count == 0) return SILT_OK;
    named_table *name;
    TRY(command_find_table(c, &statement->target, LOOKUP_CREATE, &name, err));
    if (!name->in || !str_is(name->in->alias, WAREHOUSE_ALIAS))
        return clone_record_doubt(c, table->location, err);
    return clone_record_add(c, name->entry.schema, name->entry.name, err);
}

borrower_list borrowers_of(command *c, const borrower_list *all, str root) {
    borrower_list found = {0};
    root = location_real(c->mem, root);
    for (size_t i = 0; i < all->count; i++) {
        const borrower *b = &all->items[i];
        size_t at = str_eq(b->location, root) ? b->files.count : 0;
        while (at < b->files.count && !location_within(root, b->files.items[at], NULL)) at++;
        if (at < b->files.count) VEC_PUSH(c->mem, &found, *b);
    }
    return found;
}

/* A file of a plan, spelled as in a borrower. */
static str real_location(arena *mem, str root, str real_root, str location) {
    return location_join(mem, real_root, str_skip(location, root.len + 1));
}

size_t borrowers_spare(command *c, const borrower_list *all, str root, vacuum_plan *plan) {
    borrower_list found = borrowers_of(c, all, root);
    if (found.count == 0) return 0;
    map read = {.mem = c->mem};
    for (size_t i = 0; i < found.count; i++)
        for (size_t k = 0; k < found.items[i].files.count; k++)
            map_put(&read, found.items[i].files.items[k], plan);
    str real_root = location_real(c->mem, root);
    size_t before = plan->files.count;
    plan->files.count = 0;
    for (size_t i = 0; i < before; i++) {
        store_entry file = plan->files.items[i];
        if (map_get(&read, real_location(c->mem, root, real_root, file.name)))
            plan->bytes -= file.size;
        else plan->files.items[plan->files.count++] = file;
    }
    return before - plan->files.count;
}

static silt_status stage_copies(command *c, session_table *table, str real_root, const map *doomed,
                                silt_error *err) {
    writing w;
    const file_list *files;
    TRY(writing_begin(c, table, NULL, &w, err));
    TRY(snapshot_files(table->snapshot, &files, err));
    for (size_t i = 0; i < file_list_count(files); i++) {
        str outside[2];
        bool is_lost = false;
        TRY(outside_files(c->mem, table->location, files, i, outside, err));
        for (size_t k = 0; k < COUNT_OF(outside); k++)
            is_lost |= outside[k].ptr && (doomed ? map_get(doomed, outside[k]) != NULL
                                                 : location_within(real_root, outside[k], NULL));
        if (!is_lost) continue;
        add_file file = file_list_get(files, i, c->mem);
        writing_remove(&w, &file, false);
        file.data_change = false;
        VEC_PUSH(c->mem, &w.change.adds, file);
    }
    TRY(clone_copy_files(&w, table, err));
    w.change.operation = "DEEP CLONE";
    txn_change_metric(c->mem, &w.change, "numCopiedFiles", (int64_t)w.change.adds.count);
    return writing_stage(&w, err);
}

static silt_status take_copies(command *c, const borrower *b, str real_root, const map *doomed,
                               silt_error *err) {
    session_table table;
    silt_status status = SILT_CONFLICT;
    TRY(command_write_table(c, &b->ref, &table, err));
    for (int attempt = 0; status == SILT_CONFLICT && attempt < COPY_ATTEMPTS; attempt++) {
        TRY(stage_copies(c, &table, real_root, doomed, err));
        status = session_commit_last(c->session, &table, err);
    }
    return status;
}

silt_status borrower_take_copies(command *c, const borrower *b, str root,
                                 const store_entries *doomed, silt_error *err) {
    str real_root = location_real(c->mem, root);
    map names = {.mem = c->mem};
    for (size_t i = 0; doomed && i < doomed->count; i++)
        map_put(&names, real_location(c->mem, root, real_root, doomed->items[i].name), c);
    silt_status status = take_copies(c, b, real_root, doomed ? &names : NULL, err);
    if (status == SILT_OK) return status;
    return error_set(
        err, status == SILT_OUTCOME_UNKNOWN || status == SILT_NOT_FOUND ? SILT_IO : status,
        "Run the statement again, or DROP the clone first.",
        "shallow clone %.*s reads files in \"%.*s\", and could not be given copies: %s",
        STR_ARG(b->name), STR_ARG(root), err->message);
}

silt_status borrowers_outlive(command *c, const str *roots, size_t count, silt_error *err) {
    borrower_list all = {0};
    map leaving = {.mem = c->mem};
    for (size_t i = 0; i < count; i++) map_put(&leaving, location_real(c->mem, roots[i]), c);
    if (count > 0) TRY(borrowers_find(c, (borrower_search){0}, &all, err));
    for (size_t i = 0; i < count; i++) {
        borrower_list found = borrowers_of(c, &all, roots[i]);
        for (size_t k = 0; k < found.count; k++)
            if (!map_get(&leaving, found.items[k].location))
                TRY(borrower_take_copies(c, &found.items[k], roots[i], NULL, err));
    }
    return SILT_OK;
}
