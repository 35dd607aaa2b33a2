#include "command/table/convert_schema.h"

#include "base/parallel.h"
#include "base/uri.h"
#include "engine/data_file.h"
#include "parquet/reader.h"
#include "protocol/definition.h"

#define REWRITE_HINT "Write the rows afresh: CREATE TABLE ... AS FROM read_parquet(...)."

enum { FILES_IN_A_BATCH = 64, REMOTE_OPENS_AT_ONCE = 16 };

typedef struct {
    str location;
    int64_t size;
    arena *mem;
    data_type row;
} file_schema;

typedef struct {
    const command *c;
    file_schema files[FILES_IN_A_BATCH];
} schema_batch;

static silt_status refuse_twins(void *context, const field_list *fields, silt_error *err) {
    map seen = {.mem = context};
    for (schema_field *field = fields->items; field < fields->items + fields->count; field++) {
        str key = str_lower(seen.mem, field->name);
        const schema_field *twin = map_get(&seen, key);
        if (twin)
            return error_set(err, SILT_UNSUPPORTED, REWRITE_HINT,
                             "columns \"%.*s\" and \"%.*s\" would have one name in a Delta table",
                             STR_ARG(twin->name), STR_ARG(field->name));
        map_put(&seen, key, field);
    }
    return SILT_OK;
}

static silt_status read_schema(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    schema_batch *batch = context;
    file_schema *schema = &batch->files[item];
    parquet_file *file;
    TRY(data_file_open(batch->c->engine, batch->c->files, schema->location, schema->size,
                       schema->mem, &file, err));
    silt_status status = parquet_fields(file, schema->mem, &schema->row.fields, err);
    return status == SILT_UNSUPPORTED ? error_set(err, status, REWRITE_HINT, "%s", err->message)
                                      : status;
}

/* Whether every part of `part` has the same type in `whole`. */
static bool is_within(const data_type *part, const data_type *whole) {
    if (!type_is_nested(part)) return part->kind == TYPE_VOID || type_equal(part, whole);
    if (part->kind != whole->kind) return false;
    for (size_t i = 0; i < part->fields.count; i++) {
        const schema_field *same = fields_find(&whole->fields, part->fields.items[i].name);
        if (!same || !is_within(part->fields.items[i].type, same->type)) return false;
    }
    return (!part->key || is_within(part->key, whole->key)) &&
           (!part->element || is_within(part->element, whole->element));
}

static silt_status merge_schema(arena *mem, const file_schema *file, field_list *out,
                                silt_error *err) {
    const field_list *fields = &file->row.fields;
    TRY(fields_walk(fields, refuse_twins, file->mem, err));
    fields_merge(mem, out, fields, false);
    map merged = fields_by_name(file->mem, out);
    for (const schema_field *field = fields->items; field < fields->items + fields->count;
         field++) {
        const schema_field *same = map_get(&merged, str_lower(file->mem, field->name));
        if (type_contains(field->type, TYPE_VARIANT))
            return error_set(err, SILT_UNSUPPORTED, REWRITE_HINT,
                             "column \"%.*s\" holds variants, in a form that other engines may "
                             "not read",
                             STR_ARG(field->name));
        if (!is_within(field->type, same->type))
            return error_set(err, SILT_INVALID, REWRITE_HINT,
                             "column \"%.*s\" is %s here, but %s in another file",
                             STR_ARG(field->name), type_name(mem, field->type).ptr,
                             type_name(mem, same->type).ptr);
    }
    return SILT_OK;
}

static silt_status merge_batch(schema_batch *batch, size_t count, field_list *out,
                               silt_error *err) {
    bool is_local = location_is_local(batch->files->location);
    TRY(parallel_for(count, is_local ? parallel_cores() : REMOTE_OPENS_AT_ONCE, read_schema, batch,
                     err));
    for (const file_schema *file = batch->files; file < batch->files + count; file++) {
        if (file > batch->files && type_equal(&file->row, &file[-1].row)) continue;
        silt_status status = merge_schema(batch->c->mem, file, out, err);
        if (status != SILT_OK)
            return error_prefix(err, status, "file \"%.*s\"", STR_ARG(file->location));
    }
    return SILT_OK;
}

/* A column that no file gives a type is stored as integers, and Spark takes it for that. */
static void settle_void(data_type *type) {
    if (type->kind == TYPE_VOID) type->kind = TYPE_INTEGER;
    for (size_t i = 0; i < type->fields.count; i++) settle_void(type->fields.items[i].type);
    if (type->key) settle_void(type->key);
    if (type->element) settle_void(type->element);
}

silt_status convert_schema(command *c, const str_list *locations, const store_entries *entries,
                           field_list *out, silt_error *err) {
    arena *scratch = arena_child(c->mem);
    schema_batch batch = {.c = c};
    for (size_t next = 0; next < locations->count;) {
        size_t count = 0;
        for (; count < FILES_IN_A_BATCH && next < locations->count; count++, next++)
            batch.files[count] = (file_schema){locations->items[next],
                                               entries->items[next].size,
                                               arena_child(scratch),
                                               {.kind = TYPE_STRUCT}};
        TRY(merge_batch(&batch, count, out, err));
        arena_reset(scratch);
    }
    for (size_t i = 0; i < out->count; i++) settle_void(out->items[i].type);
    return SILT_OK;
}
