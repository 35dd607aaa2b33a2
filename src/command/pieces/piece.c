#include "command/pieces/piece.h"

#include "protocol/clustering.h"

#include <inttypes.h>

static void put_text(strbuf *out, const char *key, str value) {
    strbuf_format(out, ",\"%s\":", key);
    json_quote(out, value);
}

static void put_pairs(strbuf *out, const char *key, const str_pairs *pairs) {
    strbuf_format(out, ",\"%s\":", key);
    json_quote_pairs(out, pairs);
}

static void put_int(strbuf *out, const char *key, int64_t value) {
    strbuf_format(out, ",\"%s\":%" PRId64, key, value);
}

str piece_write(arena *mem, const piece *p) {
    strbuf out = {.mem = mem};
    strbuf_text(&out, "{\"silt\":\"" SILT_VERSION "\"");
    put_int(&out, "kind", p->kind);
    put_text(&out, "statement", p->statement);
    put_text(&out, "table", p->table);
    put_text(&out, "location", p->location);
    put_int(&out, "baseVersion", p->base_version);
    put_text(&out, "definition", p->definition);
    put_int(&out, "rows", p->rows);
    put_pairs(&out, "parameters", &p->parameters);
    put_pairs(&out, "credential", &p->credential);
    put_int(&out, "fileBytes", p->file_bytes);
    put_int(&out, "curve", p->curve);
    put_text(&out, "order", p->order);
    put_text(&out, "clusteringProvider", p->clustering_provider);
    put_pairs(&out, "tags", &p->tags);
    put_int(&out, "actionBytes", (int64_t)p->actions.len);
    strbuf_text(&out, "}\n");
    strbuf_add(&out, p->actions);
    return strbuf_str(&out);
}

silt_status piece_parse(arena *mem, str text, piece *out, silt_error *err) {
    str line, actions = STR_NULL;
    yyjson_val *head = NULL;
    if (!str_cut(text, '\n', &line, &actions) || json_parse(mem, line, 0, &head, err) != SILT_OK)
        head = NULL;
    str release = json_get_str(head, "silt");
    if (release.ptr && !str_is(release, SILT_VERSION))
        return error_set(err, SILT_UNSUPPORTED, "Install the same release everywhere.",
                         "this is silt %s, and the work came from silt %.*s", SILT_VERSION,
                         STR_ARG(release));
    int64_t kind = json_get_int(head, "kind", -1);
    *out = (piece){.kind = (piece_kind)kind,
                   .statement = json_get_str(head, "statement"),
                   .table = json_get_str(head, "table"),
                   .location = json_get_str(head, "location"),
                   .base_version = json_get_int(head, "baseVersion", -1),
                   .definition = json_get_str(head, "definition"),
                   .rows = json_get_int(head, "rows", 0),
                   .parameters = json_pairs(mem, yyjson_obj_get(head, "parameters")),
                   .credential = json_pairs(mem, yyjson_obj_get(head, "credential")),
                   .file_bytes = json_get_int(head, "fileBytes", 0),
                   .curve = json_get_int(head, "curve", 0),
                   .order = json_get_str(head, "order"),
                   .clustering_provider = json_get_str(head, "clusteringProvider"),
                   .tags = json_pairs(mem, yyjson_obj_get(head, "tags")),
                   .actions = actions};
    /* Text that was cut at the end of a line would pass for a piece with fewer files. */
    if (kind < PIECE_QUERY || kind > PIECE_OUTCOME || !out->statement.ptr || !out->location.len ||
        json_get_int(head, "actionBytes", -1) != (int64_t)actions.len)
        return error_set(err, SILT_INVALID, "Pass it on exactly as silt gave it.",
                         "this text is not a whole piece or outcome");
    return SILT_OK;
}

str piece_definition(arena *mem, const snapshot *snap) {
    strbuf out = {.mem = mem};
    action_write(&out, &(action){ACTION_PROTOCOL, .protocol = *snapshot_protocol(snap)});
    action_write(&out, &(action){ACTION_METADATA, .metadata = *snapshot_metadata(snap)});
    const domain_metadata *clustering = snapshot_domain(snap, STR(CLUSTERING_DOMAIN));
    if (clustering) action_write(&out, &(action){ACTION_DOMAIN, .domain = *clustering});
    return strbuf_str(&out);
}

silt_status piece_find_table(arena *mem, str query, sql_references *references, sql_reference **out,
                             silt_error *err) {
    TRY(sql_find_references(mem, query, references, err));
    *out = references->list.items;
    if (references->list.count == 1 && (*out)->kind == SQL_REFERENCE_TABLE) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED,
                     "Leave joins and subqueries for the rows that it gives.",
                     "only a query that reads one Delta table, once, can be cut into pieces");
}

silt_status piece_insertion(command *c, const sql_statement *statement, insertion *out,
                            silt_error *err) {
    TRY(sql_deferred_error(statement, err));
    const sql_insert *insert = &statement->insert;
    *out = (insertion){.overwrite = insert->overwrite};
    TRY(insertion_options(c, &insert->options, "", out, err));
    if (!out->merge_schema && !insert->replace_where.ptr && insert->partition.count == 0 &&
        insert->query.ptr && !statement->with.ptr && !statement->returning.ptr)
        return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED, NULL,
                     "an INSERT cannot be cut into pieces if it has mergeSchema, REPLACE WHERE, "
                     "PARTITION, DEFAULT VALUES, RETURNING or a leading WITH");
}
