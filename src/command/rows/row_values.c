#include "command/rows/row_values.h"

#include "sql/quote.h"

/* A column or struct field that is assigned: whole, or else through some of its fields. */
typedef struct slot slot;
struct slot {
    str value;
    bool is_default;
    slot *fields; /* one for each field of the struct */
};

static bool is_assigned(const slot *s) {
    return s->value.ptr || s->is_default || s->fields;
}

str_list assignment_path(const field_list *columns, str label, const sql_assignment *assignment) {
    str_list path = assignment->path;
    if (path.count < 2 || !str_eq_nocase(path.items[0], label)) return path;
    if (!fields_find(columns, path.items[1]) && fields_find(columns, path.items[0])) return path;
    return (str_list){.items = path.items + 1, .count = path.count - 1};
}

/* A bare NULL would come out of a scratch table as an INTEGER. */
static str typed(arena *mem, const data_type *type, str value) {
    if (!value.ptr || str_is_nocase(str_trim(value), "NULL"))
        return str_format(mem, "CAST(NULL AS %s)", sql_type(mem, type));
    return str_format(mem, "(%.*s)", STR_ARG(value));
}

static silt_status bad_path(const writing *w, const str_list *path, const char *fault,
                            silt_error *err) {
    str name = str_join(w->command->mem, path->items, path->count, ".");
    return error_set(err, SILT_INVALID, NULL, "cannot set column \"%.*s\" of table \"%.*s\": %s",
                     STR_ARG(name), STR_ARG(w->target.name), fault);
}

static silt_status assign(const writing *w, str label, const sql_assignment *assignment,
                          slot *columns, silt_error *err) {
    arena *mem = w->command->mem;
    const field_list *fields = &w->target.schema->fields;
    str_list path = assignment_path(fields, label, assignment);
    slot *slots = columns;
    for (size_t depth = 0; depth < path.count; depth++) {
        const schema_field *field = fields_find(fields, path.items[depth]);
        if (!field) return bad_path(w, &path, "there is no such column", err);
        slot *s = &slots[field - fields->items];
        bool is_last = depth + 1 == path.count;
        if (is_last ? is_assigned(s) : s->value.ptr || s->is_default)
            return bad_path(w, &path, "it is assigned more than once", err);
        if (is_last) {
            s->is_default = !assignment->value.ptr;
            if (!s->is_default) s->value = typed(mem, field->type, assignment->value);
            break;
        }
        if (field->type->kind != TYPE_STRUCT)
            return bad_path(w, &path, "only the fields of a struct can be set one by one", err);
        fields = &field->type->fields;
        if (!s->fields) s->fields = NEW_ARRAY(mem, slot, fields->count);
        slots = s->fields;
    }
    return SILT_OK;
}

static silt_status assign_all(const writing *w, str label, const sql_assignments *assignments,
                              slot **out, silt_error *err) {
    *out = NEW_ARRAY(w->command->mem, slot, w->target.schema->fields.count);
    for (size_t i = 0; i < assignments->count; i++)
        TRY(assign(w, label, &assignments->items[i], *out, err));
    return SILT_OK;
}

/* `before` is the field as the old row has it, reached by `old_value`; NULL if it has none. */
static str value_of(arena *mem, const slot *s, const schema_field *field,
                    const schema_field *before, str old_value) {
    if (s->value.ptr) return s->value;
    if (!s->fields) return before && !s->is_default ? old_value : typed(mem, field->type, STR_NULL);
    strbuf packed = {.mem = mem};
    for (size_t i = 0; i < field->type->fields.count; i++) {
        const schema_field *inner = &field->type->fields.items[i];
        str old_inner = str_format(mem, "struct_extract(%.*s, %s)", STR_ARG(old_value),
                                   sql_text(mem, inner->name));
        const schema_field *had = before ? fields_find(&before->type->fields, inner->name) : NULL;
        str value = value_of(mem, &s->fields[i], inner, had, old_inner);
        strbuf_format(&packed, "%s%s := %.*s", i ? ", " : "struct_pack(",
                      sql_name(mem, inner->name), STR_ARG(value));
    }
    strbuf_char(&packed, ')');
    return strbuf_str(&packed);
}

silt_status values_of_update(const writing *w, str label, const sql_assignments *assignments,
                             bool *assigned, str **out, silt_error *err) {
    arena *mem = w->command->mem;
    const field_list *columns = &w->target.schema->fields;
    const field_list *old_columns = &snapshot_schema(w->table->snapshot)->fields;
    slot *slots = NULL;
    TRY(assign_all(w, label, assignments, &slots, err));
    str *values = *out = NEW_ARRAY(mem, str, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        const schema_field *column = &columns->items[i];
        assigned[i] |= is_assigned(&slots[i]);
        if (is_assigned(&slots[i]) && field_has(column, FIELD_IDENTITY_START))
            return error_set(err, SILT_INVALID, NULL,
                             "identity column \"%.*s\" of table \"%.*s\" cannot be updated",
                             STR_ARG(column->name), STR_ARG(w->target.name));
        if (slots[i].is_default) {
            TRY(field_default_sql(mem, column, &values[i], err));
            continue;
        }
        /* The writer generates a column again where it finds NULL. */
        const schema_field *before =
            field_has(column, FIELD_GENERATED) ? NULL : fields_find(old_columns, column->name);
        str old_value = str_format(mem, "%s.%s", sql_name(mem, label), sql_name(mem, column->name));
        values[i] = value_of(mem, &slots[i], column, before, old_value);
    }
    return SILT_OK;
}

silt_status values_of_insert(const writing *w, str label, const sql_assignments *assignments,
                             str **out, silt_error *err) {
    arena *mem = w->command->mem;
    const field_list *columns = &w->target.schema->fields;
    slot *slots = NULL;
    TRY(assign_all(w, label, assignments, &slots, err));
    *out = NEW_ARRAY(mem, str, columns->count);
    for (size_t i = 0; i < columns->count; i++)
        if (slots[i].value.ptr || slots[i].fields)
            (*out)[i] = value_of(mem, &slots[i], &columns->items[i], NULL, STR_NULL);
    return SILT_OK;
}
