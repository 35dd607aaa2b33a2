#include "command/pieces/piece.h"

#include "base/uri.h"
#include "log/log.h"
#include "protocol/clustering.h"

#include <inttypes.h>
#include <zlib.h>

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
    put_int(&out, "number", p->number);
    put_int(&out, "count", p->count);
    put_int(&out, "now", p->now);
    put_int(&out, "filesDigest", p->files_digest);
    put_pairs(&out, "metrics", &p->metrics);
    put_text(&out, "sourceLocation", p->source.location);
    put_text(&out, "sourceActions", p->source.actions);
    put_pairs(&out, "sourceColumns", &p->source.columns);
    put_pairs(&out, "sourceCredential", &p->source.credential);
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
                   .number = json_get_int(head, "number", 0),
                   .count = json_get_int(head, "count", 0),
                   .now = json_get_int(head, "now", 0),
                   .files_digest = json_get_int(head, "filesDigest", 0),
                   .metrics = json_pairs(mem, yyjson_obj_get(head, "metrics")),
                   .actions = actions};
    out->source =
        (piece_source){.location = json_get_str(head, "sourceLocation"),
                       .actions = json_get_str(head, "sourceActions"),
                       .columns = json_pairs(mem, yyjson_obj_get(head, "sourceColumns")),
                       .credential = json_pairs(mem, yyjson_obj_get(head, "sourceCredential"))};
    /* Text that was cut at the end of a line would pass for a piece with fewer files. */
    if (kind < PIECE_QUERY || kind >= PIECE_KINDS || !out->statement.ptr || !out->location.len ||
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

int64_t piece_files_digest(arena *mem, const file_list *files) {
    arena *scratch = arena_child(mem);
    int64_t sum = 0;
    for (size_t i = 0; i < file_list_count(files); i++) {
        str id = str_format(scratch, "%.*s %.*s", STR_ARG(file_list_path(files, i)),
                            STR_ARG(dv_unique_id(scratch, file_list_vector(files, i))));
        sum += (int64_t)crc32(0, (const Bytef *)id.ptr, (uInt)id.len);
        arena_reset(scratch);
    }
    return sum;
}

silt_status piece_open_table(command *c, str name, str location, str actions, session_table *out,
                             silt_error *err) {
    *out = (session_table){.name = name};
    TRY(location_parse(c->mem, location, &out->location, err));
    out->log = log_open(session_logs(c->session), out->location);
    TRY(snapshot_with_actions(out->log, NULL, actions, &out->snapshot, err));
    snapshot_keep(out->snapshot, c->mem);
    return SILT_OK;
}

silt_status piece_sync_files(const writing *w, silt_error *err) {
    arena *mem = w->command->mem;
    str root = w->table->location;
    str_list locations = {0};
    for (size_t i = 0; i < w->change.adds.count; i++) {
        /* A file that comes with a vector is an old one, and only the vector is new. */
        const add_file *file = &w->change.adds.items[i];
        str location = location_resolve(mem, root, file->path);
        if (file->deletion_vector)
            TRY(dv_location(mem, root, file->deletion_vector, &location, err));
        if (location.ptr &&
            !(locations.count && str_eq(location, locations.items[locations.count - 1])))
            VEC_PUSH(mem, &locations, location);
    }
    for (size_t i = 0; i < w->change.change_files.count; i++)
        VEC_PUSH(mem, &locations,
                 location_resolve(mem, root, w->change.change_files.items[i].path));
    return store_sync(w->command->files, root, locations.items, locations.count, err);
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
