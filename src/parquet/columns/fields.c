/* A file's own columns, in Delta's types. */
#include "base/bounds.h"
#include "parquet/columns/layout.h"
#include "parquet/decode/text.h"
#include "parquet/file.h"

typedef struct {
    const parquet_file *file;
    arena *mem;
    bool allows_unknown;
} translator;

static silt_status read_type(const translator *t, stored_value value, int depth, data_type **out,
                             silt_error *err);

static str path_of(arena *mem, const parquet_node *node) {
    if (!node->parent->parent) return node->name;
    str above = path_of(mem, node->parent);
    return str_format(mem, "%.*s.%.*s", STR_ARG(above), STR_ARG(node->name));
}

static silt_status unknown(const translator *t, stored_value value, str what, data_type *type,
                           silt_error *err) {
    *type = (data_type){.kind = TYPE_VOID};
    if (t->allows_unknown) return SILT_OK;
    str path = path_of(t->mem, value.node);
    return error_set(err, SILT_UNSUPPORTED, "Write the file again with a type that Delta has.",
                     "column \"%.*s\" of file \"%.*s\" is %.*s, which no Delta type holds",
                     STR_ARG(path), STR_ARG(t->file->location), STR_ARG(what));
}

static silt_status read_fields(const translator *t, const parquet_node *group, int depth,
                               field_list *out, silt_error *err) {
    for (size_t i = 0; i < group->child_count; i++) {
        const parquet_node *node = &group->children[i];
        if (!text_is_utf8(node->name))
            return damaged(err, "file \"%.*s\" has a column whose name is not UTF-8",
                           STR_ARG(t->file->location));
        str name = str_copy(t->mem, node->name);
        schema_field field = {name, .nullable = node->repetition == REPETITION_OPTIONAL,
                              .physical_name = name, .id = node->id};
        TRY(read_type(t, (stored_value){node, false}, depth, &field.type, err));
        VEC_PUSH(t->mem, out, field);
    }
    return SILT_OK;
}

static silt_status read_element(const translator *t, stored_value element, int depth,
                                data_type *parent, silt_error *err) {
    parent->contains_null = element.node->repetition == REPETITION_OPTIONAL;
    return read_type(t, element, depth + 1, &parent->element, err);
}

static silt_status read_map(const translator *t, const parquet_node *entry, int depth,
                            data_type *type, silt_error *err) {
    if (entry->child_count == 1) { /* keys alone are a list of them, as Arrow has it */
        type->kind = TYPE_ARRAY;
        return read_element(t, (stored_value){entry->children, false}, depth, type, err);
    }
    TRY(read_type(t, (stored_value){&entry->children[0], false}, depth + 1, &type->key, err));
    return read_element(t, (stored_value){&entry->children[1], false}, depth, type, err);
}

static silt_status read_type(const translator *t, stored_value value, int depth, data_type **out,
                             silt_error *err) {
    data_type *type = *out = type_new(t->mem, layout_nesting(value));
    const parquet_node *repeated = layout_repeated(value);
    if (depth > LIMIT_TYPE_DEPTH) return unknown(t, value, STR("nested too deeply"), type, err);
    switch (type->kind) {
    case TYPE_VARIANT: return SILT_OK;
    case TYPE_STRUCT:
        if (!value.node->leaf_count) return unknown(t, value, STR("an empty group"), type, err);
        return read_fields(t, value.node, depth + 1, &type->fields, err);
    case TYPE_ARRAY:
        if (!repeated) return unknown(t, value, STR("a malformed list"), type, err);
        return read_element(t, layout_element(value), depth, type, err);
    case TYPE_MAP:
        if (!repeated || !repeated->child_count || repeated->child_count > 2)
            return unknown(t, value, STR("a malformed map"), type, err);
        return read_map(t, repeated, depth, type, err);
    default:
        if (layout_primitive_type(value.node, type)) return SILT_OK;
        return unknown(t, value, layout_describe(t->mem, value), type, err);
    }
}

silt_status parquet_fields(const parquet_file *file, arena *mem, field_list *out, silt_error *err) {
    *out = (field_list){0};
    return read_fields(&(translator){file, mem, false}, &file->footer.root, 0, out, err);
}

silt_status parquet_known_fields(const parquet_file *file, arena *mem, field_list *out,
                                 silt_error *err) {
    *out = (field_list){0};
    return read_fields(&(translator){file, mem, true}, &file->footer.root, 0, out, err);
}
