/* CONVERT TO DELTA: gives a folder of Parquet files a log, and leaves the files as they are. */
#include "command/commands.h"
#include "command/table/convert_schema.h"
#include "command/table/defining.h"
#include "command/table/measure.h"

#include "base/uri.h"
#include "protocol/partition.h"

#define PARTITION_HINT                                                                             \
    "List the folders' columns in order, as in PARTITIONED BY (year INT, city STRING)."

typedef struct {
    command *c;
    const sql_convert *asked;
    session_table table;
    store_entries files;
    str_list locations;
    table_definition definition;
} conversion;

/* As Spark has it, a name that starts with _ or . is not data, unless it is a partition's. */
static bool is_hidden(str name) {
    for (bool is_folder = true; is_folder;) {
        str segment;
        is_folder = str_cut(name, '/', &segment, &name);
        bool is_partition = is_folder && memchr(segment.ptr, '=', segment.len);
        if (str_has_prefix(segment, STR(".")) ||
            (str_has_prefix(segment, STR("_")) && !is_partition))
            return true;
    }
    return false;
}

static silt_status list_files(conversion *v, silt_error *err) {
    command *c = v->c;
    store_entries entries = {0};
    TRY(store_list(c->files, v->table.location, &(store_listing){.recursive = true}, c->mem,
                   &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        store_entry entry = entries.items[i];
        if (str_find(entry.name, STR("/_delta_log/")) >= 0)
            return error_set(err, SILT_INVALID, NULL, "it holds a Delta table (\"%.*s\")",
                             STR_ARG(entry.name));
        if (is_hidden(entry.name) || (entry.is_folder ? !entry.is_link : entry.size == 0)) continue;
        if (entry.is_folder)
            return error_set(err, SILT_INVALID, "Move the files into the folder itself.",
                             "\"%.*s\" is a symbolic link to another folder", STR_ARG(entry.name));
        VEC_PUSH(c->mem, &v->files, entry);
        VEC_PUSH(c->mem, &v->locations, location_join(c->mem, v->table.location, entry.name));
    }
    if (v->files.count > 0) return SILT_OK;
    return error_set(err, SILT_NOT_FOUND, NULL, "it holds no Parquet files");
}

static bool is_partition_column(const conversion *v, str name) {
    for (size_t i = 0; i < v->asked->partition_by.count; i++)
        if (str_eq_nocase(v->asked->partition_by.items[i].path.items[0], name)) return true;
    return false;
}

static silt_status keep_names(void *context, const field_list *fields, silt_error *err) {
    (void)context;
    (void)err;
    for (size_t i = 0; i < fields->count; i++)
        fields->items[i].physical_name = fields->items[i].name;
    return SILT_OK;
}

static silt_status define(conversion *v, silt_error *err) {
    command *c = v->c;
    field_list stored = {0};
    TRY(convert_schema(c, &v->locations, &v->files, &stored, err));
    v->definition = definition_new(c->mem);
    table_schema *schema = v->definition.schema;
    for (size_t i = 0; i < stored.count; i++)
        if (!is_partition_column(v, stored.items[i].name))
            VEC_PUSH(c->mem, &schema->fields, stored.items[i]);
    for (size_t i = 0; i < v->asked->partition_by.count; i++) {
        schema_field field;
        TRY(column_define(c, &v->asked->partition_by.items[i], NULL, &field, err));
        VEC_PUSH(c->mem, &schema->fields, field);
        VEC_PUSH(c->mem, &schema->partition_columns, field.name);
    }
    TRY(fields_walk(&schema->fields, keep_names, NULL, err));
    defining_allow_names(c, &v->table, &v->definition);
    return defining_finish(c, &v->table, &v->definition, err);
}

static silt_status partition_value(arena *mem, const schema_field *field, str text, str *out,
                                   silt_error *err) {
    /* Some writers name the folder of a NULL in so many words. */
    if (field->type->kind != TYPE_STRING && str_is_nocase(text, "NULL")) text = STR_NULL;
    scalar value;
    if (partition_parse(field->type, text, &value, err) != SILT_OK ||
        (!field->nullable && value.is_null))
        return error_set(err, SILT_INVALID, PARTITION_HINT,
                         "\"%.*s\" is not a value of column \"%.*s\" (%s)", STR_ARG(text),
                         STR_ARG(field->name), type_name(mem, field->type).ptr);
    return partition_format(mem, &value, out, err);
}

static silt_status read_partition(const conversion *v, str name, str_pairs *out, silt_error *err) {
    arena *mem = v->c->mem;
    const table_schema *schema = v->definition.schema;
    const str_list *columns = &schema->partition_columns;
    for (str folder; str_cut(name, '/', &folder, &name);) {
        str_pair part;
        if (!partition_folder_parse(mem, folder, &part)) continue;
        if (out->count == columns->count || !str_eq_nocase(part.key, columns->items[out->count]))
            return error_set(
                err, SILT_INVALID, PARTITION_HINT,
                "it is in a folder for partition column \"%.*s\", which PARTITIONED BY "
                "does not have in that place",
                STR_ARG(part.key));
        const schema_field *field = fields_find(&schema->fields, part.key);
        str value = STR_NULL;
        TRY(partition_value(mem, field, part.value, &value, err));
        VEC_PUSH(mem, out, (str_pair){field->physical_name, value});
    }
    if (out->count == columns->count) return SILT_OK;
    return error_set(err, SILT_INVALID, PARTITION_HINT,
                     "it is in no folder for partition column \"%.*s\"",
                     STR_ARG(columns->items[out->count]));
}

static silt_status add_files(const conversion *v, add_list *out, silt_error *err) {
    arena *mem = v->c->mem;
    for (size_t i = 0; i < v->files.count; i++) {
        const store_entry *entry = &v->files.items[i];
        strbuf path = {.mem = mem};
        uri_encode(&path, entry->name, "/=");
        add_file file = {.path = strbuf_str(&path),
                         .size = entry->size,
                         .modification_time = entry->modified_ms,
                         .data_change = true};
        silt_status status = read_partition(v, entry->name, &file.partition_values, err);
        if (status != SILT_OK)
            return error_prefix(err, status, "file \"%.*s\"", STR_ARG(entry->name));
        VEC_PUSH(mem, out, file);
    }
    return SILT_OK;
}

static silt_status convert(conversion *v, silt_error *err) {
    command *c = v->c;
    writing w;
    TRY(list_files(v, err));
    TRY(define(v, err));
    TRY(writing_begin(c, &v->table, &v->definition, &w, err));
    txn_change *change = &w.change;
    TRY(add_files(v, &change->adds, err));
    if (!v->asked->no_statistics)
        TRY(measure_files(c, &w.target, change->adds.items, change->adds.count, err));
    TRY(store_sync(c->files, v->table.location, v->locations.items, v->locations.count, err));

    const str_list *partitions = &v->definition.schema->partition_columns;
    change->operation = "CONVERT";
    change->exclusive = true;
    str_pairs_set(c->mem, &change->parameters, STR("numFiles"),
                  str_format(c->mem, "%zu", v->files.count));
    txn_change_list(c->mem, change, "partitionedBy", partitions->items, partitions->count);
    str_pairs_set(c->mem, &change->parameters, STR("collectStats"),
                  v->asked->no_statistics ? STR("false") : STR("true"));
    str_pairs_set(c->mem, &change->parameters, STR("sourceFormat"), STR("parquet"));
    txn_change_metric(c->mem, change, "numConvertedFiles", (int64_t)v->files.count);
    return writing_stage(&w, err);
}

silt_status command_convert(command *c, const sql_statement *s, silt_error *err) {
    conversion v = {.c = c, .asked = &s->convert};
    TRY(command_create_table(c, &s->target, STR_NULL, &v.table, err));
    if (v.table.snapshot) {
        monitor_warn(c->watch, "\"%.*s\" is a Delta table already", STR_ARG(v.table.name));
        return SILT_OK;
    }
    silt_status status = convert(&v, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "could not convert \"%.*s\"", STR_ARG(v.table.location));
}
