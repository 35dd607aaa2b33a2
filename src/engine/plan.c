#include "engine/plan.h"

#include "base/json.h"
#include "engine/plan_filter.h"

/* The FILTER operators that all the rows of an operator go through, nearest first. */
typedef struct filter_chain {
    str expression;
    const struct filter_chain *outer;
} filter_chain;

/* A value of several lines is an array, and one of a single line is a string. */
static str_list lines_of(arena *mem, yyjson_val *value) {
    str_list lines = {0};
    if (yyjson_is_str(value)) VEC_PUSH(mem, &lines, json_str(value));
    yyjson_arr_iter cursor = yyjson_arr_iter_with(value);
    for (yyjson_val *line; (line = yyjson_arr_iter_next(&cursor));)
        if (yyjson_is_str(line)) VEC_PUSH(mem, &lines, json_str(line));
    return lines;
}

static plan_probe *marked_probe(const plan *p, const str_list *filters) {
    for (size_t i = 0; i < filters->count; i++) {
        size_t number;
        if (plan_marker_number(p->prefix, filters->items[i], &number) && number < p->probe_count)
            return &p->probes[number];
    }
    return NULL;
}

static void read_scan(arena *mem, const plan *p, yyjson_val *details, const filter_chain *above) {
    str_list filters = lines_of(mem, yyjson_obj_get(details, "Filters"));
    plan_probe *probe = marked_probe(p, &filters);
    if (!probe) return;
    plan_filters *reader = plan_filters_new(mem, p->prefix, probe->schema, p->facts);
    str_list projections = lines_of(mem, yyjson_obj_get(details, "Projections"));
    for (size_t i = 0; i < projections.count; i++)
        plan_filters_project(reader, projections.items[i]);
    plan_filters_add_pushed(reader, &filters);
    for (; above; above = above->outer) plan_filters_add(reader, above->expression);

    /* The optimizer may have copied a scan, and then its uses together are all that is known. */
    bool again = probe->found;
    const predicate *condition = plan_filters_predicate(reader);
    probe->condition = again ? predicate_or(mem, probe->condition, condition) : condition;
    probe->partition_condition = again ? STR_NULL : plan_filters_partition_sql(reader);
    probe->needs_data = probe->needs_data || plan_filters_need_data(reader);
    probe->found = true;
}

static void read_operators(arena *mem, plan *p, yyjson_val *operators, const filter_chain *above) {
    yyjson_arr_iter cursor = yyjson_arr_iter_with(operators);
    for (yyjson_val *node; (node = yyjson_arr_iter_next(&cursor));) {
        str name = str_trim(json_get_str(node, "name"));
        yyjson_val *details = yyjson_obj_get(node, "extra_info");
        /* An expression with a line break comes as an array, with its empty lines dropped. */
        filter_chain link = {json_get_str(details, "Expression"), above};
        const filter_chain *passed = NULL;
        if (str_is(name, "FILTER")) {
            passed = link.expression.ptr ? &link : above;
            if (str_find(link.expression, STR("IN (...)")) >= 0) p->hides_lists = true;
        } else if (str_is(name, "PROJECTION")) {
            passed = above;
        } else if (str_is(name, "READ_PARQUET")) {
            read_scan(mem, p, details, above);
        }
        read_operators(mem, p, yyjson_obj_get(node, "children"), passed);
    }
}

void plan_read(arena *mem, str json, plan *p) {
    yyjson_val *operators;
    silt_error ignored;
    if (json.ptr && json_parse(mem, json, 0, &operators, &ignored) == SILT_OK)
        read_operators(mem, p, operators, NULL);
}
