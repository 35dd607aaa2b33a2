/* A vector has a slot for each row or, inside a list, for each element of the nearest one. Any leaf
 * below a column has the levels that tell its slots, its NULLs and the lengths of its lists. */
#include "parquet/read/assemble.h"

#include "parquet/kernels/kernels.h"
#include "parquet/variant/shredding.h"

struct assembly {
    const parquet_column *column;
    const parquet_node *list; /* the repeated node around it, or the root */
    column_vector *vector;
    assembly *children;
    size_t child_count;
    leaf_reader *leaf;         /* its own */
    const leaf_reader *levels; /* its own or a child's; NULL if it needs none */
    parquet_buffer validity, values;
    size_t nulls_ready; /* of a column that is not stored */
    column_vector dictionary;
    parquet_buffer dictionary_validity;
    text_heap heap;
};

/* --- Setting up --- */

typedef struct {
    arena *mem;
    leaf_tools *tools;
    size_t group;
    leaf_list *leaves;
} plan;

static void release(void *argument) {
    assembly *a = argument;
    for (size_t i = 0; i < a->child_count; i++) release(&a->children[i]);
    if (a->leaf) leaf_close(a->leaf);
    buffer_free(&a->validity);
    buffer_free(&a->values);
    buffer_free(&a->dictionary_validity);
    heap_clear(&a->heap);
}

static void add_leaf(const plan *p, assembly *a, const parquet_node *node, const conversion *how) {
    a->levels = a->leaf = NEW(p->mem, leaf_reader);
    leaf_init(a->leaf, p->tools, a->column->file, p->group, node, how);
    VEC_PUSH(p->mem, p->leaves, a->leaf);
}

static const parquet_node *smallest_leaf(const parquet_column *column, size_t group) {
    const parquet_footer *footer = &column->file->footer;
    const parquet_chunk *chunks = footer->groups[group].chunks;
    size_t first = column->node->first_leaf, best = first;
    for (size_t i = first; i < first + column->node->leaf_count; i++)
        if (chunks[i].pages.length < chunks[best].pages.length) best = i;
    return footer->leaves[best];
}

static void set_up(const plan *p, assembly *a, const parquet_column *column,
                   const parquet_node *list, column_vector *vector) {
    parquet_buffer empty = {.memory = p->tools->memory};
    *a = (assembly){column,          list,
                    vector,          .validity = empty,
                    .values = empty, .dictionary_validity = empty,
                    .heap = {empty}};
    if (column_is_leaf(column)) {
        add_leaf(p, a, column->node, &column->conversion);
        a->leaf->may_index = !column->parent && type_is_text(column->type);
        return;
    }
    column_vector *vectors = NEW_ARRAY(p->mem, column_vector, column->child_count);
    a->children = NEW_ARRAY(p->mem, assembly, column->child_count);
    a->child_count = column->child_count;
    vector->children = vectors;
    for (size_t i = 0; i < column->child_count; i++) {
        set_up(p, &a->children[i], &column->children[i], column->repeated ? column->repeated : list,
               &vectors[i]);
        if (!a->levels) a->levels = a->children[i].levels;
    }
    if (column->node && !a->levels && (column->present_level || column->repeated))
        add_leaf(p, a, smallest_leaf(column, p->group), NULL);
}

assembly *assembly_new(arena *mem, leaf_tools *tools, const parquet_column *column, size_t group,
                       leaf_list *leaves) {
    assembly *a = NEW(mem, assembly);
    set_up(&(plan){mem, tools, group, leaves}, a, column, &column->file->footer.root,
           NEW(mem, column_vector));
    arena_defer(mem, release, a);
    return a;
}

/* --- Slots and NULLs --- */

static size_t validity_size(size_t slots) {
    return (slots + 63) / 64 * sizeof(uint64_t);
}

static silt_status disagreement(silt_error *err) {
    return damaged(err, "its parts do not agree on the shape of a row");
}

/* The definition level of each slot. `room` may be needed to hold them. */
static silt_status slot_levels(const assembly *a, size_t slots, parquet_buffer *room,
                               const uint8_t **out, silt_error *err) {
    const leaf_reader *leaf = a->levels;
    const uint8_t *definitions = leaf->definitions.bytes, *repetitions = leaf->repetitions.bytes;
    size_t found = leaf->level_count;
    *out = definitions;
    int filled = a->list->definition_level, depth = a->list->repetition_level;
    if (leaf->pages.node->repetition_level > depth ||
        (depth && kernels->mark_levels(definitions, found, (uint8_t)filled, NULL) < found)) {
        TRY(buffer_renew(room, leaf->level_count, err));
        uint8_t *levels = room->bytes;
        found = 0;
        for (size_t i = 0, count = leaf->level_count; i < count; i++) {
            levels[found] = definitions[i];
            found += (definitions[i] >= filled) & (repetitions[i] <= depth);
        }
        *out = levels;
    }
    return found == slots ? SILT_OK : disagreement(err);
}

/* Returns, in `*valid`, how many slots are not NULL. */
static silt_status mark_nulls(assembly *a, size_t slots, size_t *valid, silt_error *err) {
    *valid = slots;
    a->vector->validity = NULL;
    if (!a->levels || !a->levels->pages.node->definition_level) return SILT_OK;
    parquet_buffer room = {.memory = a->validity.memory};
    const uint8_t *levels;
    silt_status status = buffer_renew(&a->validity, validity_size(slots), err);
    if (status == SILT_OK) status = slot_levels(a, slots, &room, &levels, err);
    uint64_t *bits = (uint64_t *)a->validity.bytes;
    if (status == SILT_OK && slots)
        *valid = kernels->mark_levels(levels, slots, (uint8_t)a->column->present_level, bits);
    if (*valid < slots) a->vector->validity = bits;
    buffer_free(&room);
    return status;
}

/* From the end, so that it works in place. Inlined for each size. */
static inline __attribute__((always_inline)) void spread_sized(uint8_t *values, size_t size,
                                                               size_t valid, size_t slots,
                                                               const uint64_t *validity,
                                                               const uint8_t *filler) {
    while (valid < slots) {
        slots--;
        bool is_valid = validity[slots / 64] >> slots % 64 & 1;
        valid -= is_valid;
        const uint8_t *choices[] = {filler, values + valid * size};
        memcpy(values + slots * size, choices[is_valid], size);
    }
}

/* Moves the values that are not NULL to their slots, and puts `filler` in the others. */
static void spread(uint8_t *values, size_t size, size_t valid, const column_vector *vector,
                   const void *filler) {
    switch (size) {
    case 1: spread_sized(values, 1, valid, vector->count, vector->validity, filler); break;
    case 2: spread_sized(values, 2, valid, vector->count, vector->validity, filler); break;
    case 4: spread_sized(values, 4, valid, vector->count, vector->validity, filler); break;
    case 8: spread_sized(values, 8, valid, vector->count, vector->validity, filler); break;
    default: spread_sized(values, 16, valid, vector->count, vector->validity, filler);
    }
}

/* --- Each kind of column --- */

static silt_status offer_dictionary(assembly *a, silt_error *err) {
    const leaf_dictionary *entries = &a->leaf->dictionary;
    if (!a->dictionary.count) {
        TRY(buffer_renew(&a->dictionary_validity, validity_size(entries->count + 1), err));
        uint64_t *bits = memset(a->dictionary_validity.bytes, 0xFF, a->dictionary_validity.size);
        bits[entries->count / 64] &= ~(UINT64_C(1) << entries->count % 64);
        a->dictionary = (column_vector){entries->count + 1, bits, .values = entries->values.bytes};
    }
    a->vector->dictionary = &a->dictionary;
    a->vector->dictionary_id = entries->id;
    a->vector->indexes = (const uint32_t *)a->leaf->values.bytes;
    a->vector->values = NULL;
    return SILT_OK;
}

static silt_status finish_leaf(assembly *a, size_t valid, silt_error *err) {
    leaf_reader *leaf = a->leaf;
    column_vector *vector = a->vector;
    size_t size = leaf->is_indexed ? sizeof(uint32_t) : a->column->conversion.size;
    uint32_t filler[4] = {leaf->is_indexed ? (uint32_t)leaf->dictionary.count : 0};
    if (valid != leaf->value_count) return disagreement(err);
    TRY(buffer_reserve(&leaf->values, (vector->count - valid) * size, err));
    spread(leaf->values.bytes, size, valid, vector, filler);
    *vector = (column_vector){vector->count, vector->validity, .values = leaf->values.bytes};
    return leaf->is_indexed ? offer_dictionary(a, err) : SILT_OK;
}

/* The slots have been counted already. */
static silt_status measure_lists(assembly *a, size_t *elements, silt_error *err) {
    const leaf_reader *leaf = a->levels;
    const uint8_t *definitions = leaf->definitions.bytes, *repetitions = leaf->repetitions.bytes;
    int outer_filled = a->list->definition_level, outer_depth = a->list->repetition_level;
    int filled = a->column->repeated->definition_level;
    size_t slots = a->vector->count, slot = 0, total = 0;
    TRY(buffer_renew(&a->values, (slots + 1) * sizeof(vector_span), err));
    vector_span *spans = (vector_span *)a->values.bytes;
    bool is_open = false, is_wrong = false;
    for (size_t i = 0, count = leaf->level_count; i < count; i++) {
        bool goes_on = repetitions[i] > outer_depth, has_element = definitions[i] >= filled;
        is_wrong |= goes_on & !(is_open & has_element);
        is_open = has_element;
        spans[slot].offset = total;
        slot += !goes_on & (definitions[i] >= outer_filled);
        total += has_element & (repetitions[i] <= outer_depth + 1);
    }
    spans[slots].offset = *elements = total;
    for (size_t i = 0; i < slots; i++) spans[i].length = spans[i + 1].offset - spans[i].offset;
    a->vector->values = spans;
    return is_wrong ? disagreement(err) : SILT_OK;
}

static silt_status fill_with_nulls(assembly *a, size_t slots, silt_error *err) {
    if (slots > a->nulls_ready || !a->values.bytes) {
        size_t size = slots * value_size(a->column->type);
        TRY(buffer_renew(&a->values, size > validity_size(slots) ? size : validity_size(slots),
                         err));
        memset(a->values.bytes, 0, a->values.size);
        a->nulls_ready = slots;
    }
    a->vector->values = a->values.bytes;
    a->vector->validity = (const uint64_t *)a->values.bytes;
    return SILT_OK;
}

static silt_status finish_variant(assembly *a, silt_error *err) {
    column_vector *vector = a->vector;
    heap_clear(&a->heap);
    TRY(buffer_renew(&a->values, vector->count * sizeof(vector_text), err));
    if (!vector->validity) {
        TRY(buffer_renew(&a->validity, validity_size(vector->count), err));
        vector->validity = memset(a->validity.bytes, 0xFF, a->validity.size);
    }
    vector->values = a->values.bytes;
    return shredding_undo(a->column, vector, &a->heap, (vector_text *)a->values.bytes,
                          (uint64_t *)a->validity.bytes, err);
}

static bool has_nulls(const column_vector *vector) {
    for (size_t i = 0; vector->validity && i < vector->count; i++)
        if (!vector_is_valid(vector, i)) return true;
    return false;
}

static bool is_null_with(const column_vector *field, const column_vector *parent) {
    if (!parent->validity) return true;
    if (!field->validity) return false;
    for (size_t i = 0; i < parent->count; i += 64) {
        uint64_t stray = field->validity[i / 64] & ~parent->validity[i / 64];
        if (stray << (64 - lesser(parent->count - i, 64))) return false;
    }
    return true;
}

/* All but the children. `*inner` is the number of their slots. */
static silt_status build_outside(assembly *a, size_t slots, size_t *inner, silt_error *err) {
    const parquet_column *column = a->column;
    size_t valid;
    a->vector->count = slots;
    *inner = column->type->kind == TYPE_ARRAY || column->type->kind == TYPE_MAP ? 0 : slots;
    if (!column->node) return fill_with_nulls(a, slots, err);
    TRY(mark_nulls(a, slots, &valid, err));
    if (column->repeated) return measure_lists(a, inner, err);
    return column_is_leaf(column) ? finish_leaf(a, valid, err) : SILT_OK;
}

static silt_status finish_nested(assembly *a, silt_error *err) {
    const parquet_column *column = a->column;
    const column_vector *children = a->vector->children;
    if (column->type->kind == TYPE_MAP && has_nulls(children))
        return damaged(err, "a map has a key that is NULL");
    for (size_t i = 0; !column->repeated && i < column->child_count; i++)
        if (!is_null_with(&children[i], a->vector)) return disagreement(err);
    return column->type->kind == TYPE_VARIANT ? finish_variant(a, err) : SILT_OK;
}

static silt_status build(assembly *a, size_t slots, silt_error *err) {
    size_t inner;
    TRY(column_blame(a->column, build_outside(a, slots, &inner, err), err));
    for (size_t i = 0; i < a->child_count; i++) TRY(build(&a->children[i], inner, err));
    if (!a->column->node || !a->child_count) return SILT_OK;
    return column_blame(a->column, finish_nested(a, err), err);
}

static silt_status read_leaves(assembly *a, parquet_rows rows, silt_error *err) {
    for (size_t i = 0; i < a->child_count; i++) TRY(read_leaves(&a->children[i], rows, err));
    return a->leaf ? column_blame(a->column, leaf_read(a->leaf, rows, err), err) : SILT_OK;
}

silt_status assembly_read(assembly *a, parquet_rows rows, const column_vector **out,
                          silt_error *err) {
    TRY(read_leaves(a, rows, err));
    TRY(build(a, (size_t)rows.count, err));
    *out = a->vector;
    return SILT_OK;
}
