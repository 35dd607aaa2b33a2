#include "protocol/clustering.h"

#include "base/json.h"
#include "protocol/predicate.h"

/* A path is a list of physical names or, in the protocol's own example, one name. */
static bool path_matches(yyjson_val *path, const column_ref *column) {
    if (!yyjson_is_arr(path))
        return column->depth == 1 && str_eq_nocase(json_str(path), column->physical_names[0]);
    if (yyjson_arr_size(path) != column->depth) return false;
    for (size_t i = 0; i < column->depth; i++)
        if (!str_eq_nocase(json_str(yyjson_arr_get(path, i)), column->physical_names[i]))
            return false;
    return true;
}

silt_status clustering_parse(arena *mem, const table_schema *schema, str configuration,
                             column_list *out, silt_error *err) {
    *out = (column_list){0};
    if (!configuration.ptr) return SILT_OK;
    yyjson_val *root = NULL;
    silt_status status = json_parse(mem, configuration, 0, &root, err);
    if (status != SILT_OK) return error_prefix(err, status, "the table's clustering columns");
    column_list leaves = schema_leaves(mem, schema);
    yyjson_arr_iter paths = yyjson_arr_iter_with(yyjson_obj_get(root, "clusteringColumns"));
    for (yyjson_val *path; (path = yyjson_arr_iter_next(&paths));) {
        size_t at = 0;
        while (at < leaves.count && !path_matches(path, &leaves.items[at])) at++;
        if (at == leaves.count)
            return error_set(err, SILT_CORRUPT, "Set them again with ALTER TABLE ... CLUSTER BY.",
                             "clustering column %s is not in the table's schema",
                             json_write(mem, path).ptr);
        VEC_PUSH(mem, out, leaves.items[at]);
    }
    return SILT_OK;
}

str clustering_format(arena *mem, const column_list *columns) {
    strbuf json = {.mem = mem};
    strbuf_text(&json, "{\"clusteringColumns\":[");
    for (size_t i = 0; i < columns->count; i++) {
        if (i) strbuf_char(&json, ',');
        json_quote_list(&json, columns->items[i].physical_names, columns->items[i].depth);
    }
    strbuf_text(&json, "],\"domainName\":\"" CLUSTERING_DOMAIN "\"}");
    return strbuf_str(&json);
}

silt_status clustering_check_stats(arena *mem, const table_schema *schema,
                                   const table_metadata *metadata, const column_list *columns,
                                   silt_error *err) {
    column_list indexed = stats_columns(mem, schema, metadata, NULL);
    for (size_t i = 0; i < columns->count; i++) {
        const column_ref *column = &columns->items[i];
        size_t at = 0;
        while (at < indexed.count && !column_is_same(&indexed.items[at], column)) at++;
        if (at == indexed.count)
            return error_set(err, SILT_INVALID,
                             "Name it in delta.dataSkippingStatsColumns, or raise "
                             "delta.dataSkippingNumIndexedCols.",
                             "cannot cluster by %s: the table keeps no statistics for it",
                             str_join(mem, column->names, column->depth, ".").ptr);
    }
    return SILT_OK;
}
