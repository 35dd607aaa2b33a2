/* A plain add, which is nearly every row of a large checkpoint, is read straight from its columns.
 * Any other action goes by way of JSON, so that it meets the same parser and the same checks as a
 * line of a commit. */
#include "engine/checkpoint_cell.h"

add_columns add_columns_of(const checkpoint_column *add) {
    return (add_columns){.add = add,
                         .path = checkpoint_column_field(add, "path"),
                         .partition_values = checkpoint_column_field(add, "partitionValues"),
                         .size = checkpoint_column_field(add, "size"),
                         .time = checkpoint_column_field(add, "modificationTime"),
                         .stats = checkpoint_column_field(add, "stats"),
                         .stats_parsed = checkpoint_column_field(add, "stats_parsed"),
                         .base_row_id = checkpoint_column_field(add, "baseRowId"),
                         .commit_version = checkpoint_column_field(add, "defaultRowCommitVersion"),
                         .vector = checkpoint_column_field(add, "deletionVector"),
                         .tags = checkpoint_column_field(add, "tags"),
                         .clustering = checkpoint_column_field(add, "clusteringProvider")};
}

/* False unless it is NULL or a map of text. */
static bool read_pairs(const checkpoint_column *column, size_t row, arena *mem, str_pairs *out) {
    if (!checkpoint_has(column, row)) return true;
    if (column->type != DUCKDB_TYPE_MAP || column->children->child_count != 2) return false;
    const checkpoint_column *keys = &column->children->children[0], *values = keys + 1;
    duckdb_list_entry entries = ((const duckdb_list_entry *)column->data)[row];
    for (size_t i = entries.offset; i < entries.offset + entries.length; i++)
        VEC_PUSH(mem, out, (str_pair){checkpoint_text(keys, i), checkpoint_text(values, i)});
    return keys->type == DUCKDB_TYPE_VARCHAR && values->type == DUCKDB_TYPE_VARCHAR;
}

static bool read_plain_add(const add_columns *columns, size_t row, arena *mem, add_file *out) {
    *out = (add_file){.path = checkpoint_text(columns->path, row),
                      .stats = checkpoint_text(columns->stats, row)};
    file_extras extras = {.clustering_provider = checkpoint_text(columns->clustering, row)};
    if (checkpoint_has(columns->vector, row) ||
        !read_pairs(columns->tags, row, mem, &extras.tags) ||
        !read_pairs(columns->partition_values, row, mem, &out->partition_values))
        return false;
    if (extras.tags.count > 0 || extras.clustering_provider.ptr)
        out->extras = memcpy(NEW(mem, file_extras), &extras, sizeof extras);
    out->has_base_row_id = checkpoint_int(columns->base_row_id, row, &out->base_row_id);
    out->has_default_row_commit_version =
        checkpoint_int(columns->commit_version, row, &out->default_row_commit_version);
    return out->path.len > 0 && !memchr(out->path.ptr, '\0', out->path.len) &&
           checkpoint_int(columns->time, row, &out->modification_time) &&
           checkpoint_int(columns->size, row, &out->size) && out->size >= 0;
}

static silt_status parse_cell(const checkpoint_column *column, size_t row, arena *mem, action *out,
                              silt_error *err) {
    strbuf line = {.mem = mem};
    strbuf_format(&line, "{\"%s\":", column->name.ptr);
    if (!checkpoint_json(column, row, &line)) strbuf_text(&line, "null");
    strbuf_char(&line, '}');
    action_list actions = {0};
    *out = (action){.kind = ACTION_UNKNOWN};
    /* Some writers fill the columns of other actions with structs of NULLs. */
    if (line.len == column->name.len + strlen("{\"\":{}}")) return SILT_OK;
    TRY(actions_parse(mem, strbuf_str(&line), &actions, err));
    if (actions.count > 0) *out = actions.items[0];
    return SILT_OK;
}

silt_status checkpoint_cell_read(const checkpoint_column *column, const add_columns *adds,
                                 size_t row, arena *mem, action *out, silt_error *err) {
    out->kind = ACTION_ADD;
    if (column != adds->add || !read_plain_add(adds, row, mem, &out->add))
        TRY(parse_cell(column, row, mem, out, err));
    if (out->kind != ACTION_ADD) return SILT_OK;
    out->add.data_change = false;
    strbuf stats = {.mem = mem};
    if (!out->add.stats.ptr && checkpoint_json(adds->stats_parsed, row, &stats))
        out->add.stats = strbuf_str(&stats);
    return SILT_OK;
}
