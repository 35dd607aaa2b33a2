#include "command/rows/clause_groups.h"

#include "base/map.h"
#include "engine/expression.h"
#include "sql/quote.h"

typedef struct {
    const writing *writing;
    arena *mem;
    const field_list *columns;
    map facts; /* by a value's text */
} grouping;

static silt_status survey_values(grouping *g, str scope, const row_pass *pass, silt_error *err) {
    str_list texts = {0};
    for (size_t c = 0; c < pass->clauses.count; c++) {
        const str *values = pass->clauses.items[c].values;
        for (size_t i = 0; values && i < g->columns->count; i++) {
            if (!values[i].ptr || map_get(&g->facts, values[i])) continue;
            map_put(&g->facts, values[i], g);
            VEC_PUSH(g->mem, &texts, values[i]);
        }
    }
    expression_facts *facts = NEW_ARRAY(g->mem, expression_facts, texts.count);
    for (size_t i = 0; i < texts.count; i++) map_put(&g->facts, texts.items[i], &facts[i]);
    return expression_survey(g->writing->command->engine, scope, texts.items, texts.count, g->mem,
                             facts, err);
}

/* What clauses must have in common to share: whether each computed column is given. Absent for a
 * clause with a struct whose fields cannot be checked before the cast, which would drop some. */
static str shape_of(const grouping *g, const row_clause *clause) {
    strbuf shape = {.mem = g->mem};
    strbuf_char(&shape, '/');
    for (size_t i = 0; i < g->columns->count; i++) {
        const schema_field *column = &g->columns->items[i];
        str value = clause->values[i];
        if (field_is_computed(column)) strbuf_char(&shape, value.ptr ? 'v' : '-');
        if (!value.ptr || !type_contains(column->type, TYPE_STRUCT)) continue;
        const expression_facts *facts = map_get(&g->facts, value);
        if (!facts->is_plain) return STR_NULL;
    }
    return strbuf_str(&shape);
}

static silt_status cast_value(const grouping *g, const schema_field *column, str *value,
                              silt_error *err) {
    if (!value->ptr)
        return field_is_computed(column) ? SILT_OK : field_default_sql(g->mem, column, value, err);
    const expression_facts *facts = map_get(&g->facts, *value);
    const char *type = sql_type(g->mem, column->type);
    if (str_is(facts->sql_type, type)) return SILT_OK;
    source_column given = source_column_of(g->mem, facts->sql_type);
    TRY(source_check_fields(g->mem, &given, column, err));
    *value = given.type && type_can_widen(given.type, column->type)
                 ? str_format(g->mem, "CAST(%.*s AS %s)", STR_ARG(*value), type)
                 : field_cast_sql(g->mem, column, *value);
    return SILT_OK;
}

silt_status clauses_group(const writing *w, str scope, row_pass *pass, silt_error *err) {
    arena *mem = w->command->mem;
    size_t with_values = 0;
    for (size_t c = 0; c < pass->clauses.count; c++) {
        pass->clauses.items[c].group = c;
        with_values += pass->clauses.items[c].values != NULL;
    }
    if (with_values < 2) return SILT_OK;

    grouping g = {w, mem, &w->target.schema->fields, {.mem = mem}};
    TRY(survey_values(&g, scope, pass, err));
    map first_by_shape = {.mem = mem};
    for (size_t c = 0; c < pass->clauses.count; c++) {
        row_clause *clause = &pass->clauses.items[c];
        str shape = clause->values ? shape_of(&g, clause) : STR_NULL;
        if (!shape.ptr) continue;
        const row_clause *first = map_get(&first_by_shape, shape);
        if (first) clause->group = first->group;
        else map_put(&first_by_shape, shape, clause);
        for (size_t i = 0; i < g.columns->count; i++)
            TRY(cast_value(&g, &g.columns->items[i], &clause->values[i], err));
    }
    return SILT_OK;
}
