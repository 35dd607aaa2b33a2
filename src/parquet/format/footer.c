/* The footer. A case's number is the field's id in parquet.thrift. */
#include "base/bounds.h"
#include "parquet/format/thrift.h"

/* A list or a map takes two levels of the file's schema. */
enum { MOST_SCHEMA_DEPTH = 2 * LIMIT_TYPE_DEPTH + 8, MOST_NODES = 4 * LIMIT_COLUMNS };
/* The least that these take as Thrift, which keeps a count from asking for much memory. */
enum { LEAST_NODE_BYTES = 3, LEAST_CHUNK_BYTES = 12 };
enum { MAGIC_BYTES = sizeof PARQUET_MAGIC - 1 };

typedef struct {
    thrift_reader in;
    arena *mem;
    int64_t data_end;
    parquet_footer *footer;
    size_t nodes_left; /* not yet claimed as some group's child */
    VEC(const parquet_node *) leaves;
    const char *problem;
    silt_status status;
} parser;

static void refuse(parser *p, silt_status status, const char *problem) {
    if (!p->in.fault) p->problem = problem, p->status = status;
    thrift_fail(&p->in);
}

static size_t bytes_left(const parser *p) {
    return (size_t)(p->in.end - p->in.at);
}

/* --- The schema --- */

static void read_logical_details(thrift_reader *in, logical_type *out) {
    bool is_time = out->kind == LOGICAL_TIME || out->kind == LOGICAL_TIMESTAMP;
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        if (out->kind == LOGICAL_DECIMAL && f.id == 1) out->scale = thrift_i32(in, f);
        else if (out->kind == LOGICAL_DECIMAL && f.id == 2) out->precision = thrift_i32(in, f);
        else if (out->kind == LOGICAL_INTEGER && f.id == 1) out->bit_width = thrift_i32(in, f);
        else if (out->kind == LOGICAL_INTEGER && f.id == 2) out->is_unsigned = !thrift_bool(in, f);
        else if (is_time && f.id == 1) out->is_utc = thrift_bool(in, f);
        else if (is_time && f.id == 2) out->unit = thrift_union(in, f);
        else thrift_skip(in, f);
    }
    if (is_time && (out->unit < UNIT_MILLIS || out->unit > UNIT_NANOS)) out->kind = LOGICAL_OTHER;
}

static void read_logical(thrift_reader *in, logical_type *out) {
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        *out = (logical_type){.kind = f.id > 0 && f.id < LOGICAL_OTHER ? f.id : LOGICAL_OTHER};
        if (thrift_struct(in, f)) read_logical_details(in, out);
    }
}

static const logical_type converted_types[] = {
    [CONVERTED_UTF8] = {.kind = LOGICAL_STRING},
    [CONVERTED_MAP] = {.kind = LOGICAL_MAP},
    [CONVERTED_MAP_KEY_VALUE] = {.kind = LOGICAL_NONE}, /* means a map only outside of one */
    [CONVERTED_LIST] = {.kind = LOGICAL_LIST},
    [CONVERTED_ENUM] = {.kind = LOGICAL_ENUM},
    [CONVERTED_DECIMAL] = {.kind = LOGICAL_DECIMAL},
    [CONVERTED_DATE] = {.kind = LOGICAL_DATE},
    [CONVERTED_TIME_MILLIS] = {LOGICAL_TIME, .unit = UNIT_MILLIS, .is_utc = true},
    [CONVERTED_TIME_MICROS] = {LOGICAL_TIME, .unit = UNIT_MICROS, .is_utc = true},
    [CONVERTED_TIMESTAMP_MILLIS] = {LOGICAL_TIMESTAMP, .unit = UNIT_MILLIS, .is_utc = true},
    [CONVERTED_TIMESTAMP_MICROS] = {LOGICAL_TIMESTAMP, .unit = UNIT_MICROS, .is_utc = true},
    [CONVERTED_UINT_8] = {LOGICAL_INTEGER, .bit_width = 8, .is_unsigned = true},
    [CONVERTED_UINT_16] = {LOGICAL_INTEGER, .bit_width = 16, .is_unsigned = true},
    [CONVERTED_UINT_32] = {LOGICAL_INTEGER, .bit_width = 32, .is_unsigned = true},
    [CONVERTED_UINT_64] = {LOGICAL_INTEGER, .bit_width = 64, .is_unsigned = true},
    [CONVERTED_INT_8] = {LOGICAL_INTEGER, .bit_width = 8},
    [CONVERTED_INT_16] = {LOGICAL_INTEGER, .bit_width = 16},
    [CONVERTED_INT_32] = {LOGICAL_INTEGER, .bit_width = 32},
    [CONVERTED_INT_64] = {LOGICAL_INTEGER, .bit_width = 64},
    [CONVERTED_JSON] = {.kind = LOGICAL_JSON},
    [CONVERTED_BSON] = {.kind = LOGICAL_BSON},
    [CONVERTED_INTERVAL] = {.kind = LOGICAL_INTERVAL},
};

/* Returns the number of its children. */
static int32_t read_element(parser *p, parquet_node *node) {
    thrift_reader *in = &p->in;
    int32_t children = 0, scale = 0, precision = 0;
    node->physical = PHYSICAL_GROUP;
    node->converted = CONVERTED_NONE;
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        switch (f.id) {
        case 1: node->physical = thrift_i32(in, f); break;
        case 2: node->fixed_length = thrift_i32(in, f); break;
        case 3: node->repetition = thrift_i32(in, f); break;
        case 4: node->name = thrift_binary(in, f); break;
        case 5: children = thrift_i32(in, f); break;
        case 6: node->converted = thrift_i32(in, f); break;
        case 7: scale = thrift_i32(in, f); break;
        case 8: precision = thrift_i32(in, f); break;
        case 9: node->id = thrift_i32(in, f), node->has_id = true; break;
        case 10:
            if (thrift_struct(in, f)) read_logical(in, &node->logical);
            break;
        default: thrift_skip(in, f);
        }
    }
    if (!node->logical.kind && (size_t)node->converted < COUNT_OF(converted_types)) {
        node->logical = converted_types[node->converted];
        if (node->logical.kind == LOGICAL_DECIMAL)
            node->logical.precision = precision, node->logical.scale = scale;
    }
    if (children || !node->parent) node->physical = PHYSICAL_GROUP;
    if (!node->parent) node->repetition = REPETITION_REQUIRED;
    return children;
}

static void read_node(parser *p, parquet_node *node, int depth) {
    int32_t children = read_element(p, node);
    if (depth > MOST_SCHEMA_DEPTH) refuse(p, SILT_LIMIT, "its columns are nested too deeply");
    if ((size_t)children > p->nodes_left || (unsigned)node->repetition > REPETITION_REPEATED ||
        node->physical < PHYSICAL_GROUP || node->physical > PHYSICAL_FIXED_BYTES ||
        !node->name.ptr || (node->physical == PHYSICAL_FIXED_BYTES && node->fixed_length < 0))
        refuse(p, SILT_CORRUPT, "the schema in its footer is damaged");
    if (p->in.fault) return;

    if (node->parent) {
        node->definition_level =
            node->parent->definition_level + (node->repetition != REPETITION_REQUIRED);
        node->repetition_level =
            node->parent->repetition_level + (node->repetition == REPETITION_REPEATED);
    }
    node->first_leaf = p->leaves.count;
    if (node->physical != PHYSICAL_GROUP) VEC_PUSH(p->mem, &p->leaves, node);
    node->child_count = (size_t)children;
    p->nodes_left -= node->child_count;
    if (children) node->children = NEW_ARRAY(p->mem, parquet_node, node->child_count);
    for (size_t i = 0; i < node->child_count && !p->in.fault; i++) {
        node->children[i].parent = node;
        read_node(p, &node->children[i], depth + 1);
    }
    node->leaf_count = p->leaves.count - node->first_leaf;
}

static void read_schema(parser *p, thrift_field field) {
    thrift_field element;
    size_t count = thrift_list(&p->in, field, &element);
    if (count > MOST_NODES) refuse(p, SILT_LIMIT, "it has too many columns");
    if (!count || element.type != THRIFT_STRUCT || count > bytes_left(p) / LEAST_NODE_BYTES)
        thrift_fail(&p->in);
    if (p->in.fault) return;
    p->nodes_left = count - 1;
    read_node(p, &p->footer->root, 0);
    if (p->nodes_left) refuse(p, SILT_CORRUPT, "the schema in its footer is damaged");
    p->footer->leaves = p->leaves.items;
    p->footer->orders = NEW_ARRAY(p->mem, column_order, p->leaves.count);
}

/* --- Row groups --- */

static void read_statistics(thrift_reader *in, parquet_statistics *out) {
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        switch (f.id) {
        case 1: out->old_max = thrift_binary(in, f); break;
        case 2: out->old_min = thrift_binary(in, f); break;
        case 3: out->null_count = thrift_i64(in, f); break;
        case 5: out->max = thrift_binary(in, f); break;
        case 6: out->min = thrift_binary(in, f); break;
        case 7: out->max_is_exact = thrift_bool(in, f); break;
        case 8: out->min_is_exact = thrift_bool(in, f); break;
        case 9: out->nan_count = thrift_i64(in, f); break;
        default: thrift_skip(in, f);
        }
    }
}

static uint32_t read_encodings(thrift_reader *in, thrift_field field) {
    uint32_t bits = 0;
    thrift_field element;
    for (size_t n = thrift_list(in, field, &element); n; n--) {
        uint32_t encoding = (uint32_t)thrift_i32(in, element);
        bits |= 1U << (encoding < 31 ? encoding : 31);
    }
    return bits;
}

static void read_column_metadata(parser *p, const parquet_node *leaf, parquet_chunk *out) {
    thrift_reader *in = &p->in;
    const uint8_t *start = in->at;
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        switch (f.id) {
        case 1:
            if (thrift_i32(in, f) != leaf->physical)
                refuse(p, SILT_CORRUPT, "its footer gives a column two types");
            break;
        case 2: out->encodings = read_encodings(in, f); break;
        case 4: out->codec = thrift_i32(in, f); break;
        case 5: out->value_count = thrift_i64(in, f); break;
        case 6: out->uncompressed_size = thrift_i64(in, f); break;
        case 7: out->pages.length = thrift_i64(in, f); break;
        case 9: out->data_page_offset = thrift_i64(in, f); break;
        case 11: out->dictionary_page_offset = thrift_i64(in, f); break;
        case 12:
            if (thrift_struct(in, f)) read_statistics(in, &out->statistics);
            break;
        case 14: out->bloom_filter.offset = thrift_i64(in, f); break;
        case 15: out->bloom_filter.length = thrift_i32(in, f); break;
        default: thrift_skip(in, f);
        }
    }
    out->encoded = (str){(const char *)start, (size_t)(in->at - start)};
}

static bool lies_in_file(const parser *p, parquet_extent extent) {
    return extent.offset >= MAGIC_BYTES && extent.offset <= p->data_end && extent.length >= 0 &&
           extent.length <= p->data_end - extent.offset;
}

static void place_chunk(parser *p, parquet_chunk *chunk) {
    int64_t dictionary = chunk->dictionary_page_offset, data = chunk->data_page_offset;
    if (dictionary < MAGIC_BYTES || (data >= MAGIC_BYTES && dictionary > data))
        chunk->dictionary_page_offset = dictionary = 0;
    chunk->pages.offset = dictionary ? dictionary : data;
    if (!chunk->value_count) chunk->pages = (parquet_extent){0};
    else if (chunk->value_count < 0 || !lies_in_file(p, chunk->pages))
        refuse(p, SILT_CORRUPT, "its footer places a column outside the file");

    parquet_extent *aids[] = {&chunk->offset_index, &chunk->column_index, &chunk->bloom_filter};
    for (size_t i = 0; i < COUNT_OF(aids); i++)
        if (!lies_in_file(p, *aids[i]) || (!aids[i]->length && aids[i] != &chunk->bloom_filter))
            *aids[i] = (parquet_extent){0};
}

static void read_chunk(parser *p, const parquet_node *leaf, parquet_chunk *out) {
    thrift_reader *in = &p->in;
    out->statistics.null_count = out->statistics.nan_count = -1;
    for (thrift_field f = {0}; thrift_next(in, &f);) {
        switch (f.id) {
        case 1: thrift_skip(in, f); break; /* a path, which only summary files mean */
        case 3:
            if (thrift_struct(in, f)) read_column_metadata(p, leaf, out);
            break;
        case 4: out->offset_index.offset = thrift_i64(in, f); break;
        case 5: out->offset_index.length = thrift_i32(in, f); break;
        case 6: out->column_index.offset = thrift_i64(in, f); break;
        case 7: out->column_index.length = thrift_i32(in, f); break;
        case 8: refuse(p, SILT_UNSUPPORTED, "its columns are encrypted"); break;
        default: thrift_skip(in, f);
        }
    }
    if (!out->encoded.ptr) thrift_fail(in);
    place_chunk(p, out);
}

static void read_chunks(parser *p, thrift_field field, parquet_group *out) {
    thrift_field element;
    size_t count = thrift_list(&p->in, field, &element);
    if (count != p->leaves.count || (count && element.type != THRIFT_STRUCT) ||
        count > bytes_left(p) / LEAST_CHUNK_BYTES || out->chunks)
        refuse(p, SILT_CORRUPT, "a row group has other columns than the schema");
    if (p->in.fault) return;
    out->chunks = arena_try_alloc(p->mem, count * sizeof *out->chunks);
    if (!out->chunks) refuse(p, SILT_LIMIT, "there is not enough memory for its footer");
    for (size_t i = 0; i < count && !p->in.fault; i++) {
        out->chunks[i] = (parquet_chunk){0};
        read_chunk(p, p->leaves.items[i], &out->chunks[i]);
    }
}

static void read_group(parser *p, parquet_group *out) {
    for (thrift_field f = {0}; thrift_next(&p->in, &f);) {
        if (f.id == 1) read_chunks(p, f, out);
        else if (f.id == 3) out->row_count = thrift_i64(&p->in, f);
        else thrift_skip(&p->in, f);
    }
    out->first_row = p->footer->row_count;
    if (!out->chunks || out->row_count < 0 ||
        __builtin_add_overflow(out->first_row, out->row_count, &p->footer->row_count))
        thrift_fail(&p->in);
    for (size_t i = 0; out->chunks && i < p->leaves.count && !p->in.fault; i++) {
        int64_t values = out->chunks[i].value_count;
        if (p->leaves.items[i]->repetition_level ? values < out->row_count
                                                 : values != out->row_count)
            refuse(p, SILT_CORRUPT, "its footer gives a row group and a column unlike lengths");
    }
}

static void read_groups(parser *p, thrift_field field) {
    VEC(parquet_group) groups = {0};
    thrift_field element;
    for (size_t n = thrift_list(&p->in, field, &element); n && !p->in.fault; n--) {
        parquet_group group = {0};
        if (element.type != THRIFT_STRUCT) thrift_fail(&p->in);
        read_group(p, &group);
        VEC_PUSH(p->mem, &groups, group);
    }
    p->footer->groups = groups.items;
    p->footer->group_count = groups.count;
}

/* --- The whole --- */

static void read_key_values(parser *p, thrift_field field) {
    thrift_field element;
    for (size_t n = thrift_list(&p->in, field, &element); n; n--) {
        str_pair pair = {0};
        if (!thrift_struct(&p->in, element)) continue;
        for (thrift_field f = {0}; thrift_next(&p->in, &f);) {
            if (f.id == 1) pair.key = thrift_binary(&p->in, f);
            else if (f.id == 2) pair.value = thrift_binary(&p->in, f);
            else thrift_skip(&p->in, f);
        }
        if (!pair.value.ptr) pair.value = STR("");
        if (pair.key.len) VEC_PUSH(p->mem, &p->footer->key_values, pair);
    }
}

static void read_orders(parser *p, thrift_field field) {
    thrift_field element;
    size_t count = thrift_list(&p->in, field, &element);
    for (size_t i = 0; i < count; i++) {
        int order = thrift_union(&p->in, element);
        if (count != p->leaves.count) continue;
        p->footer->orders[i] =
            order == ORDER_OF_TYPE || order == ORDER_IEEE_754 ? order : ORDER_UNKNOWN;
    }
}

silt_status footer_parse(arena *mem, str bytes, int64_t data_end, parquet_footer *out,
                         silt_error *err) {
    *out = (parquet_footer){0};
    parser p = {thrift_open(bytes),    mem, data_end, out, .problem = "its footer is damaged",
                .status = SILT_CORRUPT};
    bool has_groups = false;
    for (thrift_field f = {0}; thrift_next(&p.in, &f);) {
        if (f.id == 2 && !out->orders) read_schema(&p, f);
        else if (f.id == 4 && out->orders && !has_groups) read_groups(&p, f), has_groups = true;
        else if (f.id == 5) read_key_values(&p, f);
        else if (f.id == 6) out->created_by = thrift_binary(&p.in, f);
        else if (f.id == 7 && out->orders) read_orders(&p, f);
        else thrift_skip(&p.in, f);
    }
    if (!has_groups) thrift_fail(&p.in);
    return p.in.fault ? error_set(err, p.status, NULL, "%s", p.problem) : SILT_OK;
}
