/* stats_write.c: choosing the columns that get statistics, and writing them. */
#include "protocol/stats.h"

#include "base/clock.h"
#include "protocol/property.h"

#include <inttypes.h>
#include <math.h>

#define LAST_CODE_POINT "\xF4\x8F\xBF\xBF"

enum { STRING_PREFIX_CHARACTERS = 32, LAST_PORTABLE_YEAR = 9999 };

bool stats_has_bounds(const data_type *type) {
    return type->kind >= TYPE_BYTE && type->kind <= TYPE_TIMESTAMP_NTZ &&
           type->kind != TYPE_BINARY && !type->interval.first;
}

bool stats_json_has_bounds(const data_type *type) {
    return stats_has_bounds(type) || type->kind == TYPE_BOOLEAN;
}

static bool is_under(const column_ref *column, const str *names, size_t depth) {
    if (depth > column->depth) return false;
    for (size_t i = 0; i < depth; i++)
        if (!str_eq_nocase(column->names[i], names[i])) return false;
    return true;
}

static bool is_named(const column_ref *column, const column_paths *paths) {
    for (size_t i = 0; i < paths->count; i++)
        if (is_under(column, paths->items[i].items, paths->items[i].count)) return true;
    return false;
}

static bool is_required(const column_ref *column, const column_list *required) {
    for (size_t i = 0; required && i < required->count; i++)
        if (is_under(column, required->items[i].names, required->items[i].depth)) return true;
    return false;
}

column_list stats_columns(arena *mem, const table_schema *schema, const table_metadata *metadata,
                          const column_list *required) {
    str named = property_text(metadata, PROPERTY_STATS_COLUMNS);
    column_paths paths = {0};
    bool by_name = named.ptr && column_paths_parse(mem, named, &paths);
    int64_t limit = property_int(metadata, PROPERTY_INDEXED_COLUMNS), position = 0;

    column_list leaves = schema_leaves(mem, schema), chosen = {0};
    map left_out = {.mem = mem};
    for (size_t i = 0; i < schema->fields.count; i++)
        if (type_find_lacking(schema->fields.items[i].type))
            map_put(&left_out, schema->fields.items[i].name, &schema->fields.items[i]);
    for (size_t i = 0; i < leaves.count; i++) {
        const column_ref *column = &leaves.items[i];
        if (column->is_partition || column->type->kind == TYPE_VOID) continue;
        bool is_wanted = by_name ? is_named(column, &paths) : limit < 0 || position < limit;
        position++;
        if (map_get(&left_out, column->names[0])) continue;
        if (is_wanted || is_required(column, required)) VEC_PUSH(mem, &chosen, *column);
    }
    return chosen;
}

static str string_bound(arena *mem, str value, bool is_max) {
    size_t end = 0;
    for (int characters = 0; end < value.len; end++)
        if ((value.ptr[end] & 0xC0) != 0x80 && characters++ == STRING_PREFIX_CHARACTERS) break;
    bool needs_raising = is_max && end < value.len;
    /* The last code point tops what was cut off, unless that starts with the same. */
    if (needs_raising && str_has_prefix(str_skip(value, end), STR(LAST_CODE_POINT)))
        return STR_NULL;
    strbuf bound = {.mem = mem}, json = {.mem = mem};
    strbuf_add(&bound, str_slice(value, 0, end));
    if (needs_raising) strbuf_text(&bound, LAST_CODE_POINT);
    if (!str_is_utf8(strbuf_str(&bound))) return STR_NULL;
    json_quote(&json, strbuf_str(&bound));
    return strbuf_str(&json);
}

/* Engines differ on how they spell and parse years that do not have four digits. */
static bool is_portable(civil_time time) {
    return time.year >= 1 && time.year <= LAST_PORTABLE_YEAR;
}

/* JSON text; absent if the bound is better left out. */
static str bound_json(arena *mem, const scalar *value, bool is_max) {
    if (value->is_null) return STR_NULL;
    switch (value->kind) {
    case TYPE_STRING: return string_bound(mem, value->bytes, is_max);
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return isfinite(value->real) ? scalar_format(mem, value) : STR_NULL;
    case TYPE_DATE:
        if (!is_portable(civil_from_days(value->integer))) return STR_NULL;
        return str_format(mem, "\"%s\"", date_format(mem, value->integer).ptr);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        if (!is_portable(civil_from_micros(value->integer))) return STR_NULL;
        return str_format(mem, "\"%s%s\"", timestamp_format(mem, value->integer, 'T', 3).ptr,
                          value->kind == TYPE_TIMESTAMP ? "Z" : "");
    default: return scalar_format(mem, value);
    }
}

typedef enum { SECTION_MIN, SECTION_MAX, SECTION_NULL_COUNT } section;

static str section_value(arena *mem, section part, const column_ref *column,
                         const column_stats *stats) {
    if (part == SECTION_NULL_COUNT)
        return stats->has_null_count ? str_format(mem, "%" PRId64, stats->null_count) : STR_NULL;
    bool is_max = part == SECTION_MAX;
    if (!stats_json_has_bounds(column->type) || !(is_max ? stats->has_max : stats->has_min))
        return STR_NULL;
    return bound_json(mem, is_max ? &stats->max : &stats->min, is_max);
}

/* Closes the structs that `previous` is in and `column` is not, and opens those it newly enters. */
static void move_to(strbuf *out, const column_ref *previous, const column_ref *column) {
    size_t shared = 0;
    if (previous) {
        while (shared + 1 < previous->depth && shared + 1 < column->depth &&
               str_eq(previous->physical_names[shared], column->physical_names[shared]))
            shared++;
        for (size_t level = shared + 1; level < previous->depth; level++) strbuf_char(out, '}');
        strbuf_char(out, ',');
    }
    for (size_t level = shared; level < column->depth; level++) {
        json_quote(out, column->physical_names[level]);
        strbuf_text(out, level + 1 < column->depth ? ":{" : ":");
    }
}

static void write_section(strbuf *out, section part, const column_list *columns,
                          const column_stats *values) {
    static const char *const keys[] = {"minValues", "maxValues", "nullCount"};
    strbuf_format(out, ",\"%s\":{", keys[part]);
    const column_ref *previous = NULL;
    for (size_t i = 0; i < columns->count; i++) {
        str json = section_value(out->mem, part, &columns->items[i], &values[i]);
        if (!json.ptr) continue;
        move_to(out, previous, &columns->items[i]);
        strbuf_add(out, json);
        previous = &columns->items[i];
    }
    for (size_t level = 1; previous && level < previous->depth; level++) strbuf_char(out, '}');
    strbuf_char(out, '}');
}

str stats_write(arena *mem, int64_t num_records, const column_list *columns,
                const column_stats *values) {
    strbuf out = {.mem = arena_new()};
    strbuf_format(&out, "{\"numRecords\":%" PRId64, num_records);
    for (section part = SECTION_MIN; columns->count && part <= SECTION_NULL_COUNT; part++)
        write_section(&out, part, columns, values);
    strbuf_char(&out, '}');
    str stats = str_copy(mem, strbuf_str(&out));
    arena_free(out.mem);
    return stats;
}

str stats_with_wide_bounds(arena *mem, str stats, int64_t num_records) {
    strbuf out = {.mem = arena_new()};
    strbuf_format(&out, "{\"numRecords\":%" PRId64, num_records);
    yyjson_val *old;
    silt_error ignored;
    if (stats.ptr &&
        json_parse(out.mem, stats, YYJSON_READ_NUMBER_AS_RAW, &old, &ignored) == SILT_OK) {
        yyjson_obj_iter members = yyjson_obj_iter_with(old);
        for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
            if (yyjson_equals_str(key, "numRecords") || yyjson_equals_str(key, "tightBounds"))
                continue;
            strbuf_char(&out, ',');
            json_quote(&out, json_str(key));
            strbuf_char(&out, ':');
            strbuf_add(&out, json_write(out.mem, yyjson_obj_iter_get_val(key)));
        }
    }
    strbuf_text(&out, ",\"tightBounds\":false}");
    str wide = str_copy(mem, strbuf_str(&out));
    arena_free(out.mem);
    return wide;
}
