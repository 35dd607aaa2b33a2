/* A scan's columns: the table's own, and those that tell where a row came from. */
#include "protocol/property.h"
#include "scan/state.h"

static scan_column own_column(const scan *s, column_origin origin, const char *name,
                              type_kind kind) {
    schema_field *field = NEW(s->table.mem, schema_field);
    *field = (schema_field){
        .name = str_from(name), .type = type_new(s->table.mem, kind), .nullable = true};
    if (origin == ORIGIN_CHANGE_TYPE) field->physical_name = field->name;
    if (origin == ORIGIN_ROW_ID)
        field->physical_name = property_text(s->table.metadata, PROPERTY_ROW_ID_COLUMN);
    if (origin == ORIGIN_ROW_VERSION)
        field->physical_name = property_text(s->table.metadata, PROPERTY_ROW_COMMIT_VERSION_COLUMN);
    return (scan_column){.origin = origin, .field = field};
}

static bool is_taken(const scan *s, const char *name) {
    return fields_find(&s->table.schema->fields, str_from(name));
}

static silt_status add_needed(scan *s, column_origin origin, const char *name, type_kind kind,
                              silt_error *err) {
    if (is_taken(s, name))
        return error_set(err, SILT_UNSUPPORTED, "Rename the column.",
                         "table \"%.*s\" has a column \"%s\", a name that this statement needs",
                         STR_ARG(s->table.name), name);
    VEC_PUSH(s->table.mem, &s->columns, own_column(s, origin, name, kind));
    return SILT_OK;
}

static void offer(scan *s, column_origin origin, const char *name, type_kind kind) {
    if (!is_taken(s, name)) VEC_PUSH(s->table.mem, &s->columns, own_column(s, origin, name, kind));
}

/* As Spark has it. A file is one block to us. */
static void offer_metadata(scan *s) {
    static const struct {
        const char *name;
        column_origin origin;
        type_kind kind;
    } fields[] = {
        {"file_path", ORIGIN_URI, TYPE_STRING},
        {"file_name", ORIGIN_FILE_NAME, TYPE_STRING},
        {"file_size", ORIGIN_FILE_SIZE, TYPE_LONG},
        {"file_block_start", ORIGIN_FILE_START, TYPE_LONG},
        {"file_block_length", ORIGIN_FILE_SIZE, TYPE_LONG},
        {"file_modification_time", ORIGIN_FILE_TIME, TYPE_TIMESTAMP},
        {"row_index", ORIGIN_ROW, TYPE_LONG},
        {"row_id", ORIGIN_ROW_ID, TYPE_LONG},
        {"row_commit_version", ORIGIN_ROW_VERSION, TYPE_LONG},
    };
    enum { ROW_TRACKING_FIELDS = 2 };
    if (is_taken(s, "_metadata")) return;
    bool tracks_rows = property_bool(s->table.metadata, PROPERTY_ROW_TRACKING);
    scan_column metadata = own_column(s, ORIGIN_FIELDS, "_metadata", TYPE_STRUCT);
    for (size_t i = 0; i < COUNT_OF(fields) - (tracks_rows ? 0 : ROW_TRACKING_FIELDS); i++) {
        scan_column field = own_column(s, fields[i].origin, fields[i].name, fields[i].kind);
        VEC_PUSH(s->table.mem, &metadata.fields, field);
        VEC_PUSH(s->table.mem, &metadata.field->type->fields, *field.field);
    }
    VEC_PUSH(s->table.mem, &s->columns, metadata);
}

static silt_status list_columns(scan *s, silt_error *err) {
    const field_list *fields = &s->table.schema->fields;
    if (fields->count == 0)
        return error_set(err, SILT_UNSUPPORTED, "Add one with ALTER TABLE ... ADD COLUMN.",
                         "table \"%.*s\" has no columns", STR_ARG(s->table.name));
    for (size_t i = 0; i < fields->count; i++) {
        column_origin origin = fields->items[i].is_partition ? ORIGIN_PARTITION : ORIGIN_STORED;
        VEC_PUSH(s->table.mem, &s->columns, (scan_column){origin, .field = &fields->items[i]});
    }
    if (s->options.with_position) {
        TRY(add_needed(s, ORIGIN_FILE, SCAN_FILE, TYPE_LONG, err));
        TRY(add_needed(s, ORIGIN_ROW, SCAN_ROW, TYPE_LONG, err));
    }
    if (s->options.with_row_tracking) {
        TRY(add_needed(s, ORIGIN_ROW_ID, SCAN_ROW_ID, TYPE_LONG, err));
        TRY(add_needed(s, ORIGIN_ROW_VERSION, SCAN_ROW_VERSION, TYPE_LONG, err));
    }
    if (s->options.changes) {
        TRY(add_needed(s, ORIGIN_CHANGE_TYPE, "_change_type", TYPE_STRING, err));
        TRY(add_needed(s, ORIGIN_CHANGE_VERSION, "_commit_version", TYPE_LONG, err));
        TRY(add_needed(s, ORIGIN_CHANGE_TIME, "_commit_timestamp", TYPE_TIMESTAMP, err));
    }
    s->shown_count = s->options.hides_extras ? fields->count : s->columns.count;
    s->first_origin = s->columns.count;
    if (s->table.by_name) {
        offer(s, ORIGIN_PATH, SCAN_FILE_NAME, TYPE_STRING);
        offer(s, ORIGIN_ROW, "file_row_number", TYPE_LONG);
    }
    offer_metadata(s);
    return SILT_OK;
}

silt_status scan_new(const scan_table *table, const scan_options *options, scan **out,
                     silt_error *err) {
    scan *s = NEW(table->mem, scan);
    s->table = *table;
    if (options) s->options = *options;
    s->options.filter = predicate_copy(table->mem, s->options.filter);
    if (s->options.files) {
        s->file_count = s->options.file_count;
        add_file *files = NEW_ARRAY(table->mem, add_file, s->file_count + 1);
        memcpy(files, s->options.files, s->file_count * sizeof *files);
        s->options.files = files;
    }
    TRY(list_columns(s, err));
    *out = s;
    return SILT_OK;
}

size_t scan_column_count(const scan *s) {
    return scan_shows_origin(s) ? s->columns.count : s->first_origin;
}

bool scan_shows_origin(const scan *s) {
    return *s->table.shows_origin;
}

size_t scan_shown_count(const scan *s) {
    return s->shown_count;
}

const schema_field *scan_column_field(const scan *s, size_t column) {
    return s->columns.items[column].field;
}

silt_status scan_check_column(const scan *s, size_t column, silt_error *err) {
    const schema_field *field = scan_column_field(s, column);
    const data_type *lacking = type_find_lacking(field->type);
    if (!lacking) return SILT_OK;
    return error_set(
        err, SILT_UNSUPPORTED,
        "Leave the column out, as with SELECT * EXCLUDE. Rows that have it can be rewritten only "
        "by another engine.",
        "cannot read column \"%.*s\" of table \"%.*s\": silt does not support the type \"%.*s\"",
        STR_ARG(field->name), STR_ARG(s->table.name), STR_ARG(str_clip(lacking->lacking, 100)));
}

/* A collation in it that DuckDB does not always apply; or absent. */
static str unapplied_collation(const data_type *type, bool is_column) {
    if (!type || (is_column && type_ignores_case(type))) return STR_NULL;
    str found = type->collation;
    if (!found.ptr) found = unapplied_collation(type->key, false);
    if (!found.ptr) found = unapplied_collation(type->element, false);
    for (size_t i = 0; !found.ptr && i < type->fields.count; i++)
        found = unapplied_collation(type->fields.items[i].type, false);
    return found;
}

void scan_warn_of_collation(scan *s, size_t column) {
    scan_column *used = &s->columns.items[column];
    str collation = unapplied_collation(used->field->type, true);
    if (!collation.ptr || used->was_warned_of) return;
    used->was_warned_of = true;
    monitor_warn(
        s->table.watch,
        "column \"%.*s\" of table \"%.*s\" has the collation %.*s, but silt %s its text by bytes",
        STR_ARG(used->field->name), STR_ARG(s->table.name), STR_ARG(str_clip(collation, 100)),
        type_is_nested(used->field->type) ? "may compare" : "compares");
}

str scan_name(const scan *s) {
    return s->table.name;
}

arena *scan_memory(const scan *s) {
    return s->table.mem;
}

size_t scan_number(const scan *s) {
    return s->table.number;
}

column_ref scan_column_ref(const scan *s, size_t column) {
    const schema_field *field = &s->table.schema->fields.items[column];
    return (column_ref){&field->name,
                        &field->physical_name,
                        .depth = 1,
                        .type = field->type,
                        .is_partition = field->is_partition,
                        .was_widened = field_has(field, FIELD_TYPE_CHANGES)};
}

static const str *with_last(arena *mem, const str *names, size_t count, str last) {
    str *longer = NEW_ARRAY(mem, str, count + 1);
    memcpy(longer, names, count * sizeof *names);
    longer[count] = last;
    return longer;
}

column_ref scan_field_ref(arena *mem, const column_ref *parent, size_t position) {
    const schema_field *field = &parent->type->fields.items[position];
    return (column_ref){with_last(mem, parent->names, parent->depth, field->name),
                        with_last(mem, parent->physical_names, parent->depth, field->physical_name),
                        .depth = parent->depth + 1, .type = field->type,
                        .was_widened = field_has(field, FIELD_TYPE_CHANGES)};
}
