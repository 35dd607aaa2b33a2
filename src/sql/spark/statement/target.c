/* The table that a statement changes, and Spark's casts into its columns. */
#include "sql/quote.h"
#include "sql/spark/statement/rules.h"

silt_status target_open(spark_run *r, const sql_table_ref *name, str alias, spark_target *out) {
    translation *t = &r->t;
    *out = (spark_target){.label = alias};
    TRY(table_find(t, name, &out->table));
    str_list qualifier = table_qualifier(t, &out->table);
    if (out->table.is_view && out->table.is_temporary) {
        sql_table_ref whole = out->table.name;
        size_t count = out->table.fields.count;
        TRY(view_find_table(r, &whole));
        TRY(table_find(t, &whole, &out->table));
        out->table.is_delta &= out->table.fields.count == count;
    }
    if (!out->table.is_delta)
        return query_fail(t, name->text, SILT_UNSUPPORTED, NULL,
                          "%.*s is not a Delta table, so the Spark dialect cannot change it",
                          STR_ARG(name->text));
    if (alias.ptr) {
        qualifier = (str_list){0};
        VEC_PUSH(t->mem, &qualifier, alias);
    } else {
        out->label = name->part_count ? name->parts[name->part_count - 1] : STR("target");
    }
    for (size_t i = 0; i < out->table.fields.count; i++) {
        const schema_field *field = &out->table.fields.items[i];
        VEC_PUSH(t->mem, &out->columns,
                 (query_column){.value = {.sql = str_from(sql_name(t->mem, field->name)),
                                          .type = field->type,
                                          .name = field->name,
                                          .has_column = true},
                                .qualifier = qualifier,
                                .origin = field});
    }
    return setting_is(r, SETTING_AUTO_MERGE, "true", &out->evolves);
}

typedef struct {
    arena *mem;
    const spark_target *target;
    bool by_name;
} storing;

static data_type *stored_type(const storing *s, const data_type *from, const data_type *to);

static data_type *stored_struct(const storing *s, const data_type *from, const data_type *to) {
    data_type *type = type_new(s->mem, TYPE_STRUCT);
    if (from->fields.count != to->fields.count && !s->target->evolves) return NULL;
    for (size_t i = 0; i < from->fields.count; i++) {
        const schema_field *given = &from->fields.items[i], *field = NULL;
        if (s->by_name) field = fields_find(&to->fields, given->name);
        else if (i < to->fields.count) field = &to->fields.items[i];
        if (!field && !s->target->evolves) return NULL;
        if (!field) field = given;
        data_type *inner = stored_type(s, given->type, field->type);
        if (!inner) return NULL;
        VEC_PUSH(s->mem, &type->fields,
                 (schema_field){.name = field->name, .type = inner, .nullable = true});
    }
    return type;
}

/* `to`, with its fields in the order of those that go into them, and with what would widen it. The
 * writer does the rest: it matches fields by name, and checks lengths. NULL if the fields differ.
 */
static data_type *stored_type(const storing *s, const data_type *from, const data_type *to) {
    if (from->kind == TYPE_STRUCT && to->kind == TYPE_STRUCT) return stored_struct(s, from, to);
    if (from->kind == to->kind && to->element) {
        data_type *type = type_new(s->mem, to->kind);
        type->element = stored_type(s, from->element, to->element);
        if (to->key) type->key = stored_type(s, from->key, to->key);
        return type->element && (type->key || !to->key) ? type : NULL;
    }
    if (to->kind == TYPE_STRING) return type_new(s->mem, TYPE_STRING);
    bool widens = s->target->evolves && s->target->table.may_widen && type_can_widen(to, from) &&
                  (to->kind > TYPE_LONG || from->kind <= TYPE_LONG);
    return type_copy(s->mem, widens ? from : to);
}

silt_status target_store(frame *f, const spark_target *target, str at, const data_type *to,
                         bool by_name, spark_value *value) {
    arena *mem = f->t->mem;
    const data_type *type = stored_type(&(storing){mem, target, by_name}, value->type, to);
    if (!type)
        return spark_fail(&f->scope, at, SILT_INVALID, NULL,
                          "the fields of %s do not match those of %s",
                          type_name(mem, value->type).ptr, type_name(mem, to).ptr);
    if (type_equal(type, value->type) && !type->interval.first) return SILT_OK;
    /* Delta takes any cast here, and not only those that Spark's own tables do. */
    str name = value->name;
    TRY(spark_cast(&f->scope, at, type, SPARK_CAST_EXPLICIT, value));
    value->name = name;
    return SILT_OK;
}
