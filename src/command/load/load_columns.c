/* Matching the files' columns with the table's, and the files with each other. */
#include "base/tidy.h"
#include "command/load/load.h"
#include "sql/quote.h"

static str loose_name(arena *mem, str name) {
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < name.len; i++)
        if (!strchr(" \t_-", name.ptr[i])) strbuf_char(&out, name.ptr[i]);
    return str_lower(mem, strbuf_str(&out));
}

/* Stands for a loose name that two columns share, and so for neither. */
static schema_field shared_name;

void load_index_columns(load *l) {
    l->loose_names = l->guesses = (map){.mem = l->mem};
    for (size_t i = 0; i < l->schema->fields.count; i++) {
        schema_field *field = &l->schema->fields.items[i];
        str name = loose_name(l->mem, field->name);
        map_put(&l->loose_names, name, map_get(&l->loose_names, name) ? &shared_name : field);
    }
}

const schema_field *load_field(const load *l, str name) {
    const schema_field *field = map_get(&l->loose_names, loose_name(l->mem, name));
    return field == &shared_name ? fields_find(&l->schema->fields, str_trim(name)) : field;
}

/* Under a SELECT list, a column is read for the table's only if nothing else is done with it. */
load_target load_target_of(const load *l, str name) {
    const sql_select_list *list = &l->selection;
    load_target target = {.name = name};
    size_t uses = l->select_list.ptr ? list->stars : 1;
    bool by_position = !l->mapping.by_name;
    for (size_t i = 0; i < list->passed.count; i++) {
        const sql_passed_column *item = &list->passed.items[i];
        if (!str_eq_nocase(item->column, name)) continue;
        uses++;
        if (by_position && item->position >= l->listed.count) continue;
        target.field = fields_find(&l->schema->fields,
                                   by_position ? l->listed.items[item->position] : item->output);
    }
    if (uses != 1 || (by_position && list->stars) ||
        map_get(&list->mentions, str_lower(l->mem, name)))
        return (load_target){.name = name};
    if (l->select_list.ptr && !list->stars) return target;
    target.field = load_field(l, name);
    if (target.field) target.name = target.field->name;
    target.is_output = true;
    target.is_stray = !target.field && !l->merge_schema;
    return target;
}

type_guess *load_guess(load *l, const load_target *target) {
    const data_type *known = target->field ? target->field->type : NULL;
    bool may_grow = known && l->merge_schema &&
                    (type_contains(known, TYPE_STRUCT) || type_contains(known, TYPE_VOID));
    if (target->is_stray || (known && !may_grow)) return NULL;
    str key = str_lower(l->mem, target->name);
    if (!map_get(&l->guesses, key)) map_put(&l->guesses, key, guess_new(l->mem, known));
    return map_get(&l->guesses, key);
}

const data_type *load_column_type(const load *l, const load_column *column) {
    static const data_type TEXT = {.kind = TYPE_STRING};
    if (column->guess) return guess_type(column->guess, l->guesses_times);
    const schema_field *field = column->target.field;
    if (field && (field->type->kind != TYPE_VOID || !l->merge_schema)) return field->type;
    return column->type ? column->type : &TEXT;
}

const char *load_cell(const load *l, size_t index) {
    return str_format(l->mem, "c%zu", index).ptr;
}

silt_status load_refuse_stray(str name, silt_error *err) {
    return error_set(err, SILT_INVALID,
                     "Rename it in the file, or add it with COPY_OPTIONS ('mergeSchema' = 'true').",
                     "the table has no column \"%.*s\"", STR_ARG(name));
}

/* Batches. */

static bool has_column(const load_layout *layout, str name) {
    for (size_t i = 0; i < layout->columns.count; i++)
        if (str_eq_nocase(layout->columns.items[i].target.name, name)) return true;
    return false;
}

/* A folder gives a value to a column that the table has or that the SELECT list names. */
static void add_folder_values(const load *l, const load_file *file, load_layout *layout) {
    for (size_t i = 0; i < file->folder_values.count; i++) {
        const str_pair *folder = &file->folder_values.items[i];
        const schema_field *field = load_field(l, folder->key);
        load_target target = load_target_of(l, field ? field->name : folder->key);
        bool is_wanted = field || l->schema->fields.count == 0 || !target.is_output;
        if (!is_wanted || has_column(layout, target.name)) continue;
        VEC_PUSH(l->mem, &layout->columns,
                 (load_column){
                     target,
                     str_format(l->mem, "CAST(%s AS VARCHAR)", sql_text(l->mem, folder->value)).ptr,
                     CELL_TEXT, HABIT_DECIMAL_POINT, .type = field ? field->type : NULL});
    }
}

/* JSON leaves out what has no value, so a list may name a column of the table that no record has.
 */
static void add_absent_keys(const load *l, load_layout *layout) {
    for (size_t i = 0; l->format == &LOAD_JSON && i < l->selection.passed.count; i++) {
        str name = l->selection.passed.items[i].column;
        if (!str_eq_nocase(name, l->selection.passed.items[i].output) ||
            str_has_prefix(name, STR("_")) || str_eq_nocase(name, l->rescued_column) ||
            !fields_find(&l->schema->fields, name) || has_column(layout, name))
            continue;
        VEC_PUSH(l->mem, &layout->columns,
                 (load_column){.target = load_target_of(l, name), .cell = "CAST(NULL AS VARCHAR)"});
    }
}

static silt_status check_columns(const load *l, const load_layout *layout, silt_error *err) {
    map names = {.mem = l->mem};
    for (size_t i = 0; i < layout->columns.count; i++) {
        load_target *target = &layout->columns.items[i].target;
        if (target->is_stray && !l->rescued_column.ptr) return load_refuse_stray(target->name, err);
        str name = str_lower(l->mem, target->name);
        if (map_get(&names, name) && (target->is_output || target->field))
            return error_set(err, SILT_INVALID, "Names that differ only in case count as the same.",
                             "column \"%.*s\" is given more than once", STR_ARG(target->name));
        map_put(&names, name, target);
    }
    return SILT_OK;
}

static str layout_key(arena *mem, const load_layout *layout) {
    strbuf key = {.mem = mem};
    strbuf_add(&key, layout->key);
    for (size_t i = 0; i < layout->columns.count; i++) {
        const load_column *column = &layout->columns.items[i];
        strbuf_format(&key, ",%s %s %u", sql_name(mem, column->target.name), column->cell,
                      column->habits);
    }
    return strbuf_str(&key);
}

static void end_batch(void *handle) {
    pthread_mutex_destroy(&((load_batch *)handle)->lock);
}

static silt_status add_to_batch(load *l, map *by_layout, const load_file *file, load_layout *layout,
                                silt_error *err) {
    if (l->format->complete) l->format->complete(l, layout);
    add_folder_values(l, file, layout);
    add_absent_keys(l, layout);
    str key = layout_key(l->mem, layout);
    load_batch *b = map_get(by_layout, key);
    if (!b) {
        TRY(load_name_place(file, STR_NULL, check_columns(l, layout, err), err));
        b = NEW(l->mem, load_batch);
        *b = (load_batch){.load = l,
                          .layout = *layout,
                          .row_limit = INT64_MAX,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .notes = arena_child(l->mem)};
        b->by_row.mem = b->notes;
        arena_defer(l->mem, end_batch, b);
        map_put(by_layout, key, b);
        VEC_PUSH(l->mem, &l->batches, b);
    }
    VEC_PUSH(l->mem, &b->files, *file);
    return SILT_OK;
}

/* Whole files are read first, so that a corrupt one gives the table neither rows nor columns. */
static silt_status drop_corrupt_files(load *l, load_files *files, silt_error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        const load_file *file = &files->items[i];
        silt_status status = l->format->check(l, file, err);
        if (status == SILT_OK) files->items[kept++] = *file;
        else if (status != SILT_CORRUPT) return load_name_place(file, STR_NULL, status, err);
        else VEC_PUSH(l->mem, &l->corrupt_files, {*file, str_copy(l->mem, str_from(err->message))});
    }
    files->count = kept;
    return SILT_OK;
}

silt_status load_make_batches(load *l, load_files *files, silt_error *err) {
    if (l->skips_corrupt_files) TRY(drop_corrupt_files(l, files, err));
    load_layout *layouts = NEW_ARRAY(l->mem, load_layout, files->count);
    for (size_t i = 0; i < files->count; i++) {
        const load_file *file = &files->items[i];
        TRY(load_name_place(file, STR_NULL, l->format->lay_out(l, file, &layouts[i], err), err));
    }
    map by_layout = {.mem = l->mem};
    for (size_t i = 0; i < files->count; i++)
        if (!layouts[i].is_empty)
            TRY(add_to_batch(l, &by_layout, &files->items[i], &layouts[i], err));
    for (size_t i = 0; i < l->batches.count; i++)
        l->batches.items[i]->reader = l->format->reader_sql(l->batches.items[i]);
    return SILT_OK;
}
