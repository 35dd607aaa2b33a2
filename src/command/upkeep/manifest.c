/* GENERATE symlink_format_manifest: lists of the data files, for engines that cannot read a log. */
#include "base/parallel.h"
#include "base/uri.h"
#include "command/commands.h"
#include "command/open.h"
#include "log/retention/erasure.h"
#include "protocol/feature.h"
#include "protocol/partition.h"

#define MANIFEST_NAME "manifest"
#define HADOOP_CHECKSUM "." MANIFEST_NAME ".crc"

enum { WRITES_AT_ONCE = 16 };

typedef struct {
    str location;
    strbuf lines;
} manifest;

typedef struct {
    command *c;
    session_table table;
    str root;
    map by_location;
    VEC(manifest *) all;
} generation;

static manifest *manifest_in(generation *g, str partition) {
    arena *mem = g->c->mem;
    str folder = partition.len > 0 ? location_join(mem, g->root, partition) : g->root;
    str location = location_join(mem, folder, STR(MANIFEST_NAME));
    manifest *found = map_get(&g->by_location, location);
    if (found) return found;
    found = NEW(mem, manifest);
    *found = (manifest){location, {.mem = mem}};
    map_put(&g->by_location, location, found);
    VEC_PUSH(mem, &g->all, found);
    return found;
}

/* These readers take the values from the folders' names, so none may be cut short. */
static silt_status folder_of(generation *g, const str_pairs *logged, str *out, silt_error *err) {
    arena *mem = g->c->mem;
    const str_list *columns = &snapshot_schema(g->table.snapshot)->partition_columns;
    str *names = NEW_ARRAY(mem, str, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        str_pair value = {columns->items[i], partition_text(logged, columns->items[i])}, read;
        names[i] = partition_folder(mem, &(str_pairs){&value, 1, 1});
        if (!partition_folder_parse(mem, names[i], &read) || !str_eq(read.key, value.key) ||
            !str_eq(read.value, value.value))
            return error_set(err, SILT_UNSUPPORTED, NULL,
                             "a value of partition column \"%.*s\" does not fit a folder's name",
                             STR_ARG(value.key));
    }
    *out = str_join(mem, names, columns->count, "/");
    return SILT_OK;
}

static silt_status gather(generation *g, silt_error *err) {
    arena *mem = g->c->mem;
    const table_schema *schema = snapshot_schema(g->table.snapshot);
    if (schema->mapping != MAPPING_NONE)
        return error_set(err, SILT_UNSUPPORTED,
                         "Remove it with ALTER TABLE ... DROP FEATURE columnMapping.",
                         "with column mapping, its files do not hold the columns' names");
    const file_list *files;
    TRY(snapshot_files(g->table.snapshot, &files, err));
    manifest *current = schema->partition_columns.count == 0 ? manifest_in(g, STR("")) : NULL;
    const str_pairs *previous = NULL;
    for (size_t i = 0; i < file_list_count(files); i++) {
        if (file_list_vector(files, i))
            return error_set(err, SILT_UNSUPPORTED, "Run REORG TABLE ... APPLY (PURGE) first.",
                             "it has deletion vectors, so its files hold deleted rows");
        if (!current || file_list_partition(files, i) != previous) {
            str folder;
            previous = file_list_partition(files, i);
            TRY(folder_of(g, previous, &folder, err));
            current = manifest_in(g, folder);
        }
        str location = location_resolve(mem, g->table.location, file_list_path(files, i));
        strbuf_format(&current->lines, "%s%.*s\n", location_is_local(location) ? "file:" : "",
                      STR_ARG(location));
    }
    return SILT_OK;
}

static silt_status write_manifest(void *context, size_t item, size_t worker, silt_error *err) {
    (void)worker;
    const generation *g = context;
    const manifest *m = g->all.items[item];
    store_upload *upload;
    TRY(monitor_check(g->c->watch, err));
    TRY(store_upload_open(g->c->files, m->location, UPLOAD_REPLACE, &upload, err));
    silt_status status = store_upload_write(upload, strbuf_str(&m->lines), err);
    if (status == SILT_OK) return store_upload_finish(upload, NULL, err);
    store_upload_abort(upload);
    return status;
}

/* Manifests of partitions that are gone, checksums of earlier manifests, and empty folders. */
static silt_status delete_stale(const generation *g, silt_error *err) {
    command *c = g->c;
    store_entries entries = {0};
    str_list stale = {0};
    TRY(store_list(c->files, g->root, &(store_listing){.recursive = true}, c->mem, &entries, err));
    for (size_t i = entries.count; i-- > 0;) {
        str location = location_join(c->mem, g->root, entries.items[i].name);
        str name = location_name(location);
        if (entries.items[i].is_folder
                ? location_is_local(location) && !entries.items[i].is_link
                : str_is(name, HADOOP_CHECKSUM) ||
                      (str_is(name, MANIFEST_NAME) && !map_get(&g->by_location, location)))
            VEC_PUSH(c->mem, &stale, location);
    }
    return store_delete(c->files, g->table.location, stale.items, stale.count, err);
}

static silt_status generate(generation *g, silt_error *err) {
    if (!g->table.snapshot) return error_set(err, SILT_NOT_FOUND, NULL, "it has no Delta log");
    if (protocol_supports(snapshot_protocol(g->table.snapshot), FEATURE_CATALOG_MANAGED))
        return error_set(err, SILT_DENIED, NULL,
                         "its catalog manages it, and readers of a manifest would bypass that");
    g->root = location_join(g->c->mem, g->table.location, STR(MANIFEST_FOLDER));
    TRY(gather(g, err));
    TRY(parallel_for(g->all.count, WRITES_AT_ONCE, write_manifest, g, err));
    return delete_stale(g, err);
}

silt_status command_generate(command *c, const sql_statement *s, silt_error *err) {
    generation g = {.c = c, .by_location.mem = c->mem};
    named_table *name;
    TRY(session_check_no_transaction(c->session, "GENERATE", err));
    TRY(command_find_table(c, &s->target, LOOKUP_WRITE, &name, err));
    /* Nothing is committed, so features that silt cannot write are no obstacle. */
    TRY(tables_write(c->session, name, true, &g.table, err));
    silt_status status = generate(&g, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status == SILT_OUTCOME_UNKNOWN ? SILT_IO : status,
                        "could not generate the manifest of table \"%.*s\"", STR_ARG(g.table.name));
}
