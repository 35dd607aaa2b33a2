/* The statistics of row groups and pages, as far as they can be trusted. */
#include "parquet/columns/column.h"
#include "parquet/decode/values.h"

static bool was_written_by(const parquet_column *column, const char *writer) {
    return str_has_prefix(column->file->footer.created_by, str_from(writer));
}

/* Whether the deprecated bounds, which compare everything as signed, are in the type's order. */
static bool is_signed(const parquet_node *node) {
    return node->physical != PHYSICAL_BYTE_ARRAY && node->physical != PHYSICAL_FIXED_BYTES &&
           !node->logical.is_unsigned;
}

static bool has_trusted_order(const parquet_column *column) {
    const parquet_node *node = column->node;
    column_order order = column->file->footer.orders[node->first_leaf];
    if (node->physical == PHYSICAL_INT96 || node->logical.kind == LOGICAL_OTHER) return false;
    if (order == ORDER_IEEE_754)
        return node->physical == PHYSICAL_FLOAT || node->physical == PHYSICAL_DOUBLE;
    if (is_signed(node)) return order != ORDER_UNKNOWN;
    /* Writers have compared decimals of unlike lengths wrongly, and Arrow before 4.0 any. */
    if (node->logical.kind == LOGICAL_DECIMAL &&
        (node->physical == PHYSICAL_BYTE_ARRAY || was_written_by(column, "parquet-cpp version")))
        return false;
    return order == ORDER_OF_TYPE;
}

/* Not every writer counts the rows where a struct above the column is NULL. */
static bool has_trusted_null_count(const parquet_column *column) {
    return column->node->parent->definition_level == 0 || was_written_by(column, "parquet-mr") ||
           was_written_by(column, "silt");
}

static bool is_same_on_both_calendars(const conversion *how, int64_t value) {
    return value >=
           (how->type->kind == TYPE_DATE ? CALENDAR_SAME_FROM_DAY : CALENDAR_SAME_FROM_MICROS);
}

static bool read_bound(const parquet_column *column, str stored, scalar *out) {
    const data_type *type = column->type;
    if (!stored.ptr) return false;
    *out = (scalar){.kind = type->kind, .scale = type->kind == TYPE_DECIMAL ? type->scale : 0};
    if (type_is_text(type)) {
        out->bytes = stored;
        return true;
    }
    uint8_t padded[sizeof(int128) + BUFFER_SLACK] = {0};
    if (stored.len != stored_size(column->node) || stored.len > sizeof(int128)) return false;
    memcpy(padded, stored.ptr, stored.len);

    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        int128 i128;
        float single;
        double real;
    } value;
    conversion how = column->conversion;
    how.calendar = NULL;
    silt_error ignored;
    if (convert_values(&how, padded, 1, &value, &ignored) != SILT_OK) return false;
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) {
        out->real = type->kind == TYPE_FLOAT ? value.single : value.real;
        return true;
    }
    int128 number = how.size == 1   ? value.i8
                    : how.size == 2 ? value.i16
                    : how.size == 4 ? value.i32
                    : how.size == 8 ? value.i64
                                    : value.i128;
    if (type->kind == TYPE_BOOLEAN) out->boolean = number != 0;
    else if (type->kind == TYPE_DECIMAL) out->decimal = number;
    else out->integer = (int64_t)number;
    return !column->conversion.calendar || is_same_on_both_calendars(&how, out->integer);
}

static column_stats all_null(int64_t rows) {
    return (column_stats){.null_count = rows, .has_null_count = true, .has_no_nan = true};
}

static column_stats translate(const parquet_column *column, const parquet_statistics *stored,
                              int64_t rows) {
    const parquet_node *node = column->node;
    column_stats out = {0};
    if (node->definition_level == 0) out.has_null_count = true;
    else if (stored->null_count >= 0 && stored->null_count <= rows &&
             has_trusted_null_count(column))
        out.has_null_count = true, out.null_count = stored->null_count;
    out.has_no_nan = stored->nan_count == 0 || node->physical == PHYSICAL_INT32 ||
                     node->physical == PHYSICAL_INT64;
    if (!has_trusted_order(column)) return out;

    bool takes_old = !stored->min.ptr && !stored->max.ptr && is_signed(node);
    out.has_min = read_bound(column, takes_old ? stored->old_min : stored->min, &out.min);
    out.has_max = read_bound(column, takes_old ? stored->old_max : stored->max, &out.max);
    /* A writer that let NaN into one bound compared with it, and so may have spoilt the other. */
    if ((out.has_min && scalar_is_nan(&out.min)) || (out.has_max && scalar_is_nan(&out.max)) ||
        (out.has_min && out.has_max && scalar_compare(&out.min, &out.max) > 0))
        out.has_min = out.has_max = out.has_no_nan = false;
    return out;
}

column_stats parquet_group_stats(const parquet_column *column, size_t group, arena *scratch) {
    (void)scratch;
    int64_t rows = column->file->footer.groups[group].row_count;
    if (!column->node) return all_null(rows);
    if (!column_is_leaf(column)) return (column_stats){.has_null_count = !column->present_level};
    return translate(column, &column_chunk(column, group)->statistics, rows);
}

static column_stats translate_page(const parquet_column *column, page_summary *page, int64_t rows) {
    parquet_statistics *stored = &page->statistics;
    if (!page->is_all_null) return translate(column, stored, rows);
    /* Some writers mark any page that has no bounds so. */
    if (stored->null_count == rows && column->node->definition_level) return all_null(rows);
    return (column_stats){0};
}

silt_status parquet_page_stats(const parquet_column *column, size_t group, arena *scratch,
                               parquet_pages *out, silt_error *err) {
    *out = (parquet_pages){0};
    if (!column_is_leaf(column)) return SILT_OK;
    const parquet_chunk *chunk = column_chunk(column, group);
    if (!chunk->offset_index.offset || !chunk->column_index.offset) return SILT_OK;
    str bytes[2];
    parquet_extent extents[] = {chunk->offset_index, chunk->column_index};
    TRY(column_blame(column, file_fetch(column->file, extents, 2, scratch, bytes, err), err));

    parquet_rows all = parquet_group_rows(column->file, group);
    page_locations pages;
    if (!offset_index_parse(scratch, bytes[0], chunk, all.count, &pages)) return SILT_OK;
    page_summary *summaries = arena_try_alloc(scratch, pages.count * sizeof *summaries);
    if (!summaries || !column_index_parse(bytes[1], pages.count, summaries)) return SILT_OK;
    for (size_t i = 0; i < pages.count; i++) {
        int64_t first = pages.items[i].first_row;
        int64_t rows = (i + 1 < pages.count ? pages.items[i + 1].first_row : all.count) - first;
        VEC_PUSH(
            scratch, out,
            (parquet_page){{all.first + first, rows}, translate_page(column, &summaries[i], rows)});
    }
    return SILT_OK;
}
