#include "command/rows/row_patch.h"

#include "engine/scan.h"
#include "protocol/property.h"
#include "sql/quote.h"
#include "sql/spark/stored.h"

#include <inttypes.h>

struct row_patch {
    bool *changes;       /* for each column of the table */
    str_list columns;    /* the names of those that do */
    table_schema schema; /* with those alone */
    /* Set if updated rows have only those columns, so that the others are never decoded. */
    writer *narrow;
};

/* The plan. */

static bool reads_any(arena *mem, str spark, const table_schema *schema, const bool *columns) {
    for (size_t i = 0; i < schema->fields.count; i++) {
        str_list path = {.items = &schema->fields.items[i].name, .count = 1};
        if (columns[i] && sql_stored_reads(mem, spark, schema, &path)) return true;
    }
    return false;
}

static bool has_invariants(const field_list *fields) {
    for (size_t i = 0; i < fields->count; i++)
        if (field_has(&fields->items[i], FIELD_INVARIANTS) ||
            has_invariants(&fields->items[i].type->fields))
            return true;
    return false;
}

static bool needs_whole_rows(const writing *w, const row_patch *patch) {
    arena *mem = w->command->mem;
    const table_schema *schema = w->target.schema;
    if (w->returned.list.ptr || has_invariants(&schema->fields) ||
        feature_enabled(w->target.protocol, w->target.metadata, FEATURE_CHANGE_DATA_FEED))
        return true;
    for (size_t i = 0; i < patch->schema.fields.count; i++)
        if (field_has(&patch->schema.fields.items[i], FIELD_GENERATED)) return true;
    str_pairs constraints = property_constraints(mem, w->target.metadata);
    for (size_t i = 0; i < constraints.count; i++)
        if (reads_any(mem, constraints.items[i].value, schema, patch->changes)) return true;
    return false;
}

/* The table's constraints read none of its columns, so it has none. */
static writer *narrow_writer(const writing *w, const row_patch *patch) {
    command *c = w->command;
    table_metadata *metadata = NEW(c->mem, table_metadata);
    *metadata = *w->target.metadata;
    metadata->configuration = (str_pairs){0};
    write_target target = {.name = w->target.name,
                           .root = w->target.root,
                           .protocol = w->target.protocol,
                           .metadata = metadata,
                           .schema = &patch->schema,
                           .checks_as_spark = w->target.checks_as_spark};
    return writer_new(c->engine, c->files, &target);
}

static bool has_file_to_splice(const row_edit *edit) {
    size_t count = file_list_count(edit->files), largest = 0;
    if (count == 0) return false;
    for (size_t i = 1; i < count; i++)
        if (file_list_size(edit->files, i) > file_list_size(edit->files, largest)) largest = i;
    add_file file = file_list_get(edit->files, largest, edit->writing->command->mem);
    return row_edit_splices(edit, &file);
}

void patch_plan(row_edit *edit, update_extent extent) {
    const writing *w = edit->writing;
    arena *mem = w->command->mem;
    const table_schema *schema = w->target.schema;
    /* A file that keeps some rows gets a vector if it can, which costs less still. */
    if ((edit->uses_vectors && extent != UPDATES_ALL_ROWS) || !has_file_to_splice(edit)) return;
    row_patch *patch = NEW(mem, row_patch);
    patch->changes = NEW_ARRAY(mem, bool, schema->fields.count);
    for (size_t i = 0; i < schema->fields.count; i++) {
        const schema_field *field = &schema->fields.items[i];
        str generation = field_get_text(mem, field, FIELD_GENERATED);
        patch->changes[i] = edit->assigned[i] ||
                            (generation.ptr && reads_any(mem, generation, schema, edit->assigned));
        if (!patch->changes[i]) continue;
        if (field->is_partition) return; /* the row may belong in another file */
        VEC_PUSH(mem, &patch->columns, field->name);
        VEC_PUSH(mem, &patch->schema.fields, *field);
    }
    size_t stored = schema->fields.count - schema->partition_columns.count;
    if (patch->columns.count == 0 || patch->columns.count == stored) return;
    if (extent != UPDATES_AND_DELETES && !needs_whole_rows(w, patch))
        patch->narrow = narrow_writer(w, patch);
    edit->patch = patch;
}

writer *patch_writer(const row_edit *edit) {
    return edit->patch && edit->patch->narrow ? edit->patch->narrow : edit->writing->writer;
}

bool patch_needs_column(const row_edit *edit, size_t column) {
    return !edit->patch || !edit->patch->narrow || edit->patch->changes[column];
}

/* The files. */

static const char *numbers_listed(arena *mem, const row_sets *sets) {
    strbuf list = {.mem = mem};
    for (size_t i = 0; i < sets->numbers.count; i++)
        strbuf_format(&list, "%s%" PRId64, i ? ", " : "", sets->numbers.items[i]);
    return strbuf_str(&list).ptr;
}

/* The updated rows of some of the files, with `columns` and their positions. */
static str rows_of_files(const row_edit *edit, str columns, const row_sets *sets, bool are_all) {
    arena *mem = edit->writing->command->mem;
    str_list parts = {0};
    for (size_t i = 0; i < edit->updated_rows.count; i++)
        VEC_PUSH(mem, &parts,
                 str_format(mem, "SELECT " SCAN_FILE ", " SCAN_ROW ", %s FROM (%.*s)", columns.ptr,
                            STR_ARG(edit->updated_rows.items[i])));
    str rows = str_join(mem, parts.items, parts.count, " UNION ALL ");
    if (are_all) return rows;
    return str_format(mem, "FROM (%.*s) WHERE " SCAN_FILE " IN (%s)", STR_ARG(rows),
                      numbers_listed(mem, sets));
}

/* Narrow rows get their other columns from the files after all. */
static silt_status whole_rows_of(const row_edit *edit, const row_sets *sets, bool are_all, str *out,
                                 silt_error *err) {
    const writing *w = edit->writing;
    arena *mem = w->command->mem;
    const table_schema *schema = w->target.schema;
    if (!edit->patch->narrow) {
        *out = rows_of_files(edit, columns_listed(mem, schema), sets, are_all);
        return SILT_OK;
    }
    scan *old = NULL;
    scan_options options = {.files = sets->files.items,
                            .file_count = sets->files.count,
                            .rows = sets->rows.items,
                            .only_rows = true,
                            .with_position = true};
    TRY(scan_add_files(w->command->engine, w->target.root, w->target.metadata, schema, &options,
                       &old, err));
    strbuf sql = {.mem = mem};
    for (size_t i = 0; i < schema->fields.count; i++)
        strbuf_format(&sql, "%s%s.%s", i ? ", " : "SELECT ",
                      edit->patch->changes[i] ? "_silt_new" : "_silt_old",
                      sql_name(mem, schema->fields.items[i].name));
    str narrow = rows_of_files(edit, columns_listed(mem, &edit->patch->schema), sets, true);
    strbuf_format(&sql,
                  " FROM %s AS _silt_old JOIN (%.*s) AS _silt_new ON _silt_new." SCAN_ROW
                  " = _silt_old." SCAN_ROW " AND _silt_new." SCAN_FILE
                  " = list_extract([%s], _silt_old." SCAN_FILE " + 1)",
                  scan_sql(old), STR_ARG(narrow), numbers_listed(mem, sets));
    *out = strbuf_str(&sql);
    return SILT_OK;
}

/* The rows come from a scratch table, which is in order already if a plain scan filled it. */
static silt_status order_rows(const row_edit *edit, bool are_all, str *rows, silt_error *err) {
    command *c = edit->writing->command;
    int64_t stays_in_order = 0;
    if (are_all && !edit->updates_out_of_order && edit->updated_rows.count == 1)
        TRY(engine_query_int(
            c->engine, STR("SELECT CAST(current_setting('preserve_insertion_order') AS BIGINT)"),
            &stays_in_order, err));
    if (!stays_in_order)
        *rows = str_format(c->mem, "FROM (%.*s) ORDER BY " SCAN_FILE ", " SCAN_ROW, STR_ARG(*rows));
    return SILT_OK;
}

/* A file that also loses rows, now or by an earlier vector, cannot keep its chunks. */
static void choose_files(const row_edit *edit, row_sets *chosen, row_sets *others) {
    row_sets updated = row_edit_marked(edit, MARK_UPDATED);
    for (size_t i = 0; i < updated.files.count; i++) {
        const add_file *file = &updated.files.items[i];
        bool fits = !edit->marks[updated.numbers.items[i]].rows[MARK_DELETED] &&
                    !file->deletion_vector && row_edit_splices(edit, file);
        row_sets_take(edit->writing->command->mem, fits ? chosen : others, &updated, i);
    }
}

silt_status patch_files(row_edit *edit, row_sets *patched, silt_error *err) {
    const row_patch *patch = edit->patch;
    if (!patch || edit->updated == 0) return SILT_OK;
    writing *w = edit->writing;
    arena *mem = w->command->mem;
    row_sets others = {0};
    choose_files(edit, patched, &others);
    if (patched->files.count) {
        /* A query for some of the columns would leave out the checks that ride on the others. */
        if (!patch->narrow) TRY(row_edit_keep_rows(edit, err));
        bool are_all = others.files.count == 0;
        str rows = rows_of_files(edit, columns_listed(mem, &patch->schema), patched, are_all);
        TRY(order_rows(edit, are_all, &rows, err));
        written_files written = {0};
        TRY(writing_name_table(w,
                               writer_patch(w->writer, row_sets_as_sources(mem, patched),
                                            patched->files.count, &patch->columns, rows, &written,
                                            err),
                               err));
        writing_add(w, &written, false);
    }
    str rest = STR_NULL;
    if (others.files.count)
        TRY(whole_rows_of(edit, &others, patched->files.count == 0, &rest, err));
    edit->unwritten_updates = (str_list){0};
    if (rest.ptr) VEC_PUSH(mem, &edit->unwritten_updates, rest);
    return SILT_OK;
}
