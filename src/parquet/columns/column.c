#include "parquet/columns/column.h"

#include "parquet/variant/shredding.h"

#include <assert.h>

#define REWRITE_HINT "Restore the file, or write it again with the table's types."

static void write_path(strbuf *out, const parquet_column *column) {
    if (column->parent) write_path(out, column->parent);
    if (column->parent && column->name.ptr) strbuf_char(out, '.');
    strbuf_add(out, column->name);
}

silt_status column_blame(const parquet_column *column, silt_status status, silt_error *err) {
    if (status == SILT_OK || status == SILT_INTERRUPTED) return status;
    strbuf path = {.mem = arena_new()};
    write_path(&path, column);
    error_format_prefix(err, "could not read column \"%s\" of file \"%.*s\"", strbuf_str(&path).ptr,
                        STR_ARG(column->file->location));
    arena_free(path.mem);
    return status;
}

static silt_status mismatch(const parquet_column *column, stored_value stored, silt_error *err) {
    arena *mem = column->file->mem;
    error_format(err, REWRITE_HINT, "it is stored as %s, but the table has it as %s",
                 layout_describe(mem, stored).ptr, type_name(mem, column->type).ptr);
    return column_blame(column, SILT_CORRUPT, err);
}

/* --- Finding a field among a group's children --- */

typedef enum { BY_ID, BY_NAME, BY_NAME_IN_ANY_CASE } match_rule;

/* A field with no id is one of the columns that Delta adds to files, such as the change type. */
static bool goes_by_id(const schema_field *field, column_mapping mapping) {
    return mapping == MAPPING_ID && (field->id || field_has(field, FIELD_ID));
}

static bool matches(const parquet_node *node, const schema_field *field, match_rule rule) {
    str name = field->physical_name.ptr ? field->physical_name : field->name;
    if (rule == BY_ID) return node->has_id && node->id == field->id;
    return rule == BY_NAME ? str_eq(node->name, name) : str_eq_nocase(node->name, name);
}

/* Returns how many children match equally well. The search starts at `*next`. */
static size_t find_child(const parquet_node *group, const schema_field *field,
                         column_mapping mapping, size_t *next, const parquet_node **out) {
    match_rule rule = goes_by_id(field, mapping) ? BY_ID : BY_NAME;
    for (size_t n = 0, i = *next; n < group->child_count; n++, i++) {
        if (i >= group->child_count) i = 0;
        if (!matches(&group->children[i], field, rule)) continue;
        *out = &group->children[i];
        *next = i + 1;
        return 1;
    }
    size_t found = 0;
    for (size_t i = 0; rule == BY_NAME && i < group->child_count; i++)
        if (matches(&group->children[i], field, BY_NAME_IN_ANY_CASE))
            *out = &group->children[i], found++;
    return found;
}

static bool shares_field(const parquet_node *group, const data_type *type, column_mapping mapping) {
    const parquet_node *node;
    for (size_t i = 0, next = 0; i < type->fields.count; i++)
        if (find_child(group, &type->fields.items[i], mapping, &next, &node)) return true;
    return false;
}

/* --- The tree --- */

void column_add_children(parquet_column *column, size_t count) {
    column->children = NEW_ARRAY(column->file->mem, parquet_column, count);
    column->child_count = count;
    for (size_t i = 0; i < count; i++)
        column->children[i] = (parquet_column){.file = column->file, .parent = column};
}

/* The tree of `type`, with nothing stored. */
static void unfold(parquet_column *column, const data_type *type) {
    column->type = type;
    if (type->kind == TYPE_STRUCT) {
        column_add_children(column, type->fields.count);
        for (size_t i = 0; i < type->fields.count; i++) {
            column->children[i].name = type->fields.items[i].name;
            unfold(&column->children[i], type->fields.items[i].type);
        }
    } else if (type_is_nested(type)) {
        column_add_children(column, type->kind == TYPE_MAP ? 2 : 1);
        if (type->kind == TYPE_MAP) unfold(&column->children[0], type->key);
        unfold(&column->children[column->child_count - 1], type->element);
    }
}

static silt_status bind_field(parquet_column *column, const schema_field *field,
                              const parquet_node *group, column_mapping mapping, size_t *next,
                              silt_error *err) {
    const parquet_node *node = NULL;
    if (find_child(group, field, mapping, next, &node) > 1) {
        error_format(err, REWRITE_HINT, "several stored columns have its name, in other cases");
        return column_blame(column, SILT_CORRUPT, err);
    }
    return node ? column_bind(column, (stored_value){node, false}, mapping, err) : SILT_OK;
}

/* A repeated group with one child may be the element or its wrapper, and writers have not kept to
 * the names that should tell. The table's type often does. */
static stored_value choose_element(stored_value list, const data_type *type,
                                   column_mapping mapping) {
    const parquet_node *repeated = layout_repeated(list);
    stored_value by_rule = layout_element(list);
    if (repeated == list.node || repeated->child_count != 1) return by_rule;
    stored_value outer = {repeated, true}, inner = {repeated->children, false};
    if (type->kind != TYPE_STRUCT) return layout_is_bare_list(inner) ? outer : inner;

    bool outer_fits = shares_field(repeated, type, mapping);
    bool inner_is_struct = layout_nesting(inner) == TYPE_STRUCT;
    bool is_standard = str_is(repeated->name, "list") && str_is(inner.node->name, "element");
    if (inner_is_struct && !outer_fits && shares_field(inner.node, type, mapping)) return inner;
    if (outer_fits && !is_standard && !(inner_is_struct && shares_field(inner.node, type, mapping)))
        return outer;
    return by_rule;
}

static silt_status bind_repeated(parquet_column *column, stored_value stored,
                                 column_mapping mapping, silt_error *err) {
    assert(column->children);
    const parquet_node *repeated = column->repeated = layout_repeated(stored);
    if (!repeated) return mismatch(column, stored, err);
    column->present_level = repeated->definition_level - 1;
    if (column->type->kind == TYPE_ARRAY)
        return column_bind(column->children, choose_element(stored, column->type->element, mapping),
                           mapping, err);
    if (!repeated->child_count || repeated->child_count > 2) return mismatch(column, stored, err);
    for (size_t i = 0; i < repeated->child_count; i++)
        TRY(column_bind(&column->children[i], (stored_value){&repeated->children[i], false},
                        mapping, err));
    return SILT_OK;
}

silt_status column_bind(parquet_column *column, stored_value stored, column_mapping mapping,
                        silt_error *err) {
    const data_type *type = column->type;
    const parquet_node *node = stored.node;
    type_kind nesting = layout_nesting(stored);
    if (type->kind == TYPE_VOID || !node->leaf_count ||
        (nesting == TYPE_VOID && node->logical.kind == LOGICAL_ALWAYS_NULL))
        return SILT_OK;
    column->node = node;
    column->present_level = node->definition_level;
    switch (type->kind) {
    case TYPE_ARRAY:
    case TYPE_MAP: return bind_repeated(column, stored, mapping, err);
    case TYPE_VARIANT:
        if (nesting != TYPE_STRUCT && nesting != TYPE_VARIANT) break;
        return shredding_bind(column, err);
    case TYPE_STRUCT:
        if (nesting != TYPE_STRUCT && nesting != TYPE_VARIANT) break;
        for (size_t i = 0, next = 0; i < type->fields.count; i++)
            TRY(bind_field(&column->children[i], &type->fields.items[i], node, mapping, &next,
                           err));
        return SILT_OK;
    default:
        if (nesting == TYPE_VOID &&
            conversion_plan(node, type, &column->file->calendar, &column->conversion))
            return SILT_OK;
    }
    return mismatch(column, stored, err);
}

silt_status parquet_find_column(parquet_file *file, const schema_field *field,
                                column_mapping mapping, const parquet_column **out,
                                silt_error *err) {
    if (goes_by_id(field, mapping) && !file->has_ids)
        return error_set(err, SILT_CORRUPT, "Write the file again with field ids.",
                         "the table maps columns by id, but file \"%.*s\" has no field ids",
                         STR_ARG(file->location));
    parquet_column *column = NEW(file->mem, parquet_column);
    *column = (parquet_column){.file = file, .name = field->name};
    unfold(column, field->type);
    TRY(bind_field(column, field, &file->footer.root, mapping, &file->next_column, err));
    *out = column;
    return SILT_OK;
}

bool parquet_column_is_stored(const parquet_column *column) {
    return column->node != NULL;
}

const parquet_column *parquet_column_field(const parquet_column *column, size_t position) {
    assert(column->type->kind == TYPE_STRUCT && position < column->child_count);
    return &column->children[position];
}
