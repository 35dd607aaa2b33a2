#include "engine/checkpoint_parsed.h"

#include "protocol/partition.h"
#include "protocol/stats.h"
#include "sql/quote.h"

static void write_key(strbuf *out, size_t empty_length, str key) {
    if (out->len > empty_length) strbuf_char(out, ',');
    json_quote(out, key);
    strbuf_char(out, ':');
}

/* Bounds have their column's type, and null counts are integers. False if no field has any. */
static bool write_fields(strbuf *out, const field_list *fields, bool bounds) {
    strbuf_char(out, '{');
    size_t empty = out->len;
    for (const schema_field *field = fields->items; field < fields->items + fields->count;
         field++) {
        const data_type *type = field->type;
        bool is_struct = type->kind == TYPE_STRUCT;
        if (field->is_partition || type->kind == TYPE_VOID ||
            (bounds && !is_struct && !stats_has_bounds(type)))
            continue;
        size_t start = out->len;
        write_key(out, empty, field->physical_name);
        if (!is_struct) json_quote(out, str_from(bounds ? sql_type(out->mem, type) : "BIGINT"));
        else if (!write_fields(out, &type->fields, bounds)) out->len = start;
    }
    bool any = out->len > empty;
    strbuf_char(out, '}');
    return any;
}

static void write_section(strbuf *out, const char *name, const table_schema *schema, bool bounds) {
    size_t start = out->len;
    strbuf_format(out, ",\"%s\":", name);
    if (!write_fields(out, &schema->fields, bounds)) out->len = start;
}

static const schema_field *partition_field(const table_schema *schema, size_t index) {
    return fields_find(&schema->fields, schema->partition_columns.items[index]);
}

void checkpoint_parsed_structure(strbuf *out, const table_schema *schema) {
    strbuf_text(out, ",\"stats_parsed\":{\"numRecords\":\"BIGINT\"");
    write_section(out, "minValues", schema, true);
    write_section(out, "maxValues", schema, true);
    write_section(out, "nullCount", schema, false);
    strbuf_text(out, ",\"tightBounds\":\"BOOLEAN\"}");
    if (schema->partition_columns.count == 0) return;
    strbuf_text(out, ",\"partitionValues_parsed\":{");
    size_t empty = out->len;
    for (size_t i = 0; i < schema->partition_columns.count; i++) {
        const schema_field *field = partition_field(schema, i);
        write_key(out, empty, field->physical_name);
        json_quote(out, str_from(sql_type(out->mem, field->type)));
    }
    strbuf_char(out, '}');
}

static void write_exactly(strbuf *out, yyjson_val *value) {
    if (yyjson_is_raw(value)) {
        json_quote(out, (str){yyjson_get_raw(value), yyjson_get_len(value)});
    } else if (yyjson_is_obj(value)) {
        strbuf_char(out, '{');
        size_t empty = out->len;
        yyjson_obj_iter members = yyjson_obj_iter_with(value);
        for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
            write_key(out, empty, json_str(key));
            write_exactly(out, yyjson_obj_iter_get_val(key));
        }
        strbuf_char(out, '}');
    } else {
        strbuf_add(out, json_write(out->mem, value));
    }
}

silt_status checkpoint_parsed_values(strbuf *out, const table_schema *schema, const add_file *file,
                                     silt_error *err) {
    yyjson_val *stats;
    silt_error ignored; /* statistics that make no sense are as good as none */
    if (file->stats.ptr &&
        json_parse(out->mem, file->stats, YYJSON_READ_NUMBER_AS_RAW, &stats, &ignored) == SILT_OK) {
        strbuf_text(out, ",\"stats_parsed\":");
        write_exactly(out, stats);
    }
    strbuf_text(out, ",\"partitionValues_parsed\":{");
    size_t empty = out->len;
    for (size_t i = 0; i < schema->partition_columns.count; i++) {
        const schema_field *field = partition_field(schema, i);
        scalar value;
        TRY(partition_parse(field->type,
                            partition_text(&file->partition_values, field->physical_name), &value,
                            err));
        write_key(out, empty, field->physical_name);
        json_quote(out, scalar_format(out->mem, &value));
    }
    strbuf_char(out, '}');
    return SILT_OK;
}
