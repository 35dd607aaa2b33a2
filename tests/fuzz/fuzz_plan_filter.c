/* DuckDB's printed filters, as a FILTER's, as a scan's own lines and as a whole plan. A condition
 * that is joined by OR to one that a file meets never rules that file out. */
#include "engine/plan.h"
#include "engine/plan_filter.h"
#include "engine/plan_tokens.h"
#include "fuzz.h"

#define PREFIX STR("p")

/* Column n of the probe is p_cn: one of each primitive type from BOOLEAN on, then a struct. */
static const table_schema *make_schema(arena *mem) {
    table_schema *schema = NEW(mem, table_schema);
    data_type *inner = type_new(mem, TYPE_STRUCT);
    for (type_kind kind = TYPE_BOOLEAN; kind <= TYPE_STRUCT; kind++) {
        str name = str_format(mem, "f%d", kind - TYPE_BOOLEAN);
        schema_field field = {.name = name, .type = inner, .physical_name = name};
        if (kind != TYPE_STRUCT) {
            field.type = type_new(mem, kind);
            field.type->precision = kind == TYPE_DECIMAL ? DECIMAL_MAX_PRECISION : 0;
            VEC_PUSH(mem, &inner->fields, field);
        }
        field.is_partition = kind == TYPE_INTEGER || kind == TYPE_STRING;
        VEC_PUSH(mem, &schema->fields, field);
    }
    return schema;
}

static bool keeps(arena *mem, const predicate *condition) {
    add_file file = {
        .stats = STR("{\"numRecords\":1,\"minValues\":{\"f4\":1},\"maxValues\":{\"f4\":1}}")};
    return predicate_may_match(condition, &file, mem);
}

static plan_filters *new_reader(arena *mem, const table_schema *schema, const sql_facts *facts) {
    plan_filters *reader = plan_filters_new(mem, PREFIX, schema, facts);
    plan_filters_project(reader, STR("p_c3"));
    return reader;
}

void fuzz_one(arena *mem, str input) {
    const table_schema *schema = make_schema(mem);
    const sql_definitions none = {.by_name.mem = mem};
    sql_facts facts = sql_facts_gather(mem, &none, input);
    plan_probe probe = {.schema = schema};
    plan_read(mem, input, &(plan){PREFIX, &facts, &probe, .probe_count = 1});
    assert(probe.found || !probe.condition);

    plan_filters *reader = new_reader(mem, schema, &facts);
    plan_filters_add_pushed(reader, &(str_list){&input, 1, 1});
    plan_filters_add(reader, input);
    (void)keeps(mem, plan_filters_predicate(reader));
    str sql = plan_filters_partition_sql(reader);
    token_span tokens;
    if (sql.ptr && span_from_text(mem, sql, &tokens)) assert(!span_has(tokens, ";"));

    if (!span_from_text(mem, input, &tokens)) return;
    strbuf either = {.mem = mem};
    strbuf_text(&either, "((p_c4 = 1) OR (");
    strbuf_add(&either, input);
    strbuf_text(&either, "))");
    reader = new_reader(mem, schema, &facts);
    plan_filters_add(reader, strbuf_str(&either));
    assert(keeps(mem, plan_filters_predicate(reader)));
}
