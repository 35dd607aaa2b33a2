/* A table gains and loses its feature by a plain commit, and only while the schema is "switching".
 * Each switch announces itself with an entry and must write the very next one, so of two at once
 * only the later can finish. */
#include "catalog/atomic/switch.h"

#include "base/random.h"
#include "base/uri.h"
#include "catalog/atomic/catalog.h"
#include "catalog/atomic/folders.h"
#include "catalog/atomic/past.h"
#include "catalog/atomic/publish.h"
#include "protocol/feature_drop.h"

enum { MOST_TRIES = 1000 };

static const atomic_state *state_of(const atomic_job *job) {
    return &job->schema->log->state;
}

/* The state's summary, safe from what moves the state. */
static atomic_entry contents(const atomic_job *job) {
    atomic_entry borrowed = atomic_state_summary(state_of(job), job->mem);
    atomic_state copy = atomic_state_empty(job->mem);
    atomic_state_apply(&copy, &borrowed);
    return atomic_state_summary(&copy, job->mem);
}

static silt_status overtaken(const atomic_job *job, silt_error *err) {
    return error_set(err, SILT_CONFLICT, "Run the statement again.",
                     "another writer changed schema \"%s\" during %s", job->schema->name.ptr,
                     job->operation);
}

static silt_status check_unmoved(const atomic_job *job, silt_error *err) {
    str id = str_copy(job->mem, state_of(job)->id);
    TRY(atomic_log_refresh(job->schema->log, err));
    return str_eq(state_of(job)->id, id) ? SILT_OK : overtaken(job, err);
}

/* As the very next entry, or else SILT_CONFLICT with the state refreshed. */
static silt_status append(const atomic_job *job, atomic_entry entry, atomic_mode mode,
                          silt_error *err) {
    entry.id = uuid_new(job->mem);
    entry.operation = str_from(job->operation);
    entry.user_name = job->options.user_name;
    entry.mode = mode;
    TRY(check_unmoved(job, err));
    silt_status status = atomic_log_append(job->schema->log, &entry, err);
    if (status != SILT_EXISTS) return status;
    TRY(atomic_log_refresh(job->schema->log, err));
    return overtaken(job, err);
}

/* For an entry that can be made anew on top of other writers' transactions. */
typedef atomic_entry entry_maker(const atomic_job *job, int64_t cutoff_ms);

static silt_status append_anew(const atomic_job *job, entry_maker *make, int64_t cutoff_ms,
                               atomic_mode mode, silt_error *err) {
    atomic_mode from = state_of(job)->mode;
    silt_status status = SILT_CONFLICT;
    for (int tries = 0; status == SILT_CONFLICT && tries < MOST_TRIES; tries++) {
        if (state_of(job)->mode != from) return overtaken(job, err);
        atomic_entry entry = make ? make(job, cutoff_ms) : (atomic_entry){0};
        if (mode == from && entry.tables.count == 0) return SILT_OK;
        status = append(job, entry, mode, err);
    }
    return status;
}

/* --- Dropped tables --- */

static atomic_entry moved_on(const atomic_job *job, atomic_standing from, atomic_standing to,
                             int64_t cutoff_ms) {
    atomic_entry all = contents(job), entry = {0};
    for (size_t i = 0; i < all.tables.count; i++) {
        atomic_table table = all.tables.items[i];
        if (table.standing != from || table.dropped_ms > cutoff_ms) continue;
        table.standing = to;
        VEC_PUSH(job->mem, &entry.tables, table);
    }
    return entry;
}

atomic_entry atomic_expired(const atomic_job *job, int64_t cutoff_ms) {
    return moved_on(job, ATOMIC_DROPPED, ATOMIC_DOOMED, cutoff_ms);
}

static silt_status delete_doomed(const atomic_job *job, silt_error *err) {
    atomic_entry gone = moved_on(job, ATOMIC_DOOMED, ATOMIC_GONE, INT64_MAX);
    if (gone.tables.count == 0) return SILT_OK;
    str *locations = NEW_ARRAY(job->mem, str, gone.tables.count);
    for (size_t i = 0; i < gone.tables.count; i++)
        locations[i] = atomic_schema_location(job->schema, gone.tables.items[i].folder, job->mem);
    TRY(job->before_delete(job->context, locations, gone.tables.count, err));
    for (size_t i = 0; i < gone.tables.count; i++) {
        /* Once another writer has finished this, the folder may be a new table's. */
        TRY(atomic_log_refresh(job->schema->log, err));
        const atomic_table *now = map_get(&state_of(job)->tables, gone.tables.items[i].folder);
        if (now && now->standing == ATOMIC_DOOMED)
            TRY(folders_delete(job->warehouse, locations[i], job->mem, err));
    }
    silt_status status = SILT_CONFLICT;
    for (int tries = 0; status == SILT_CONFLICT && tries < MOST_TRIES; tries++) {
        atomic_entry entry = {0};
        for (size_t i = 0; i < gone.tables.count; i++) {
            const atomic_table *now = map_get(&state_of(job)->tables, gone.tables.items[i].folder);
            if (now && now->standing == ATOMIC_DOOMED)
                VEC_PUSH(job->mem, &entry.tables, gone.tables.items[i]);
        }
        status = entry.tables.count ? append(job, entry, state_of(job)->mode, err) : SILT_OK;
    }
    return status;
}

static silt_status publish_all(const atomic_job *job, silt_error *err) {
    const map_entry *it;
    for (size_t at = 0; (it = map_next(&state_of(job)->tables, &at));) {
        atomic_table *table = it->value;
        if (table->standing == ATOMIC_DOOMED) continue;
        str root = atomic_schema_location(job->schema, table->folder, job->mem);
        str log = location_join(job->mem, root, STR("_delta_log"));
        store *files = job->schema->log->place.files;
        TRY(atomic_ensure_published(files, root, table, job->mem, err));
        if (state_of(job)->mode == ATOMIC_LEAVING) TRY(store_sync(files, root, &log, 1, err));
    }
    return SILT_OK;
}

silt_status atomic_tidy(const atomic_job *job, int64_t cutoff_ms, silt_error *err) {
    TRY(append_anew(job, atomic_expired, cutoff_ms, state_of(job)->mode, err));
    TRY(delete_doomed(job, err));
    return publish_all(job, err);
}

/* --- The tables' feature --- */

typedef VEC(catalog_table) catalog_tables;

static silt_status tables_by_folders(const atomic_job *job, catalog_tables *out, silt_error *err) {
    catalog *w = job->warehouse;
    catalog_entries names;
    TRY(w->ops->list_tables(w, job->schema->name, true, job->mem, &names, err));
    *out = (catalog_tables){0};
    for (size_t i = 0; i < names.count; i++) {
        catalog_table table;
        TRY(w->ops->find_table(w, job->schema->name, names.items[i].name, true, job->mem, &table,
                               err));
        VEC_PUSH(job->mem, out, table);
    }
    return SILT_OK;
}

/* Switching on always commits, so that it takes the version that a stalled switch off wants. */
static silt_status commit_feature(const atomic_job *job, snapshot *base, bool wanted,
                                  int64_t *version, silt_error *err) {
    const table_protocol *before = snapshot_protocol(base);
    if (!wanted && !protocol_supports(before, FEATURE_ATOMIC_SCHEMA)) return SILT_OK;
    TRY(protocol_check_writable(before, snapshot_metadata(base), err));
    table_protocol *after = wanted
                                ? protocol_copy(job->mem, before)
                                : protocol_without(job->mem, before, FEATURE_ATOMIC_SCHEMA, false);
    if (wanted) protocol_add_feature(job->mem, after, FEATURE_ATOMIC_SCHEMA);
    txn_change change = {
        .operation = job->operation, .protocol = after, .even_if_empty = true, .exclusive = true};
    str_pairs_set(job->mem, &change.parameters, STR("atomic"), wanted ? STR("true") : STR("false"));
    txn_options options = job->options;
    options.switches_atomic = true;
    txn *t = txn_begin(snapshot_log(base), base, &options);
    txn_outcome outcome = {0};
    silt_status status = txn_stage(t, &change, err);
    if (status == SILT_OK) status = txn_commit(t, &outcome, err);
    *version = outcome.version;
    txn_free(t);
    return status;
}

static silt_status set_feature(const atomic_job *job, const catalog_table *table, bool wanted,
                               int64_t *version, silt_error *err) {
    silt_status status = SILT_CONFLICT;
    for (int tries = 0; status == SILT_CONFLICT && tries < MOST_TRIES; tries++) {
        snapshot *base;
        TRY(log_latest(log_open(job->logs, table->location), NULL, &base, err));
        snapshot_keep(base, job->mem);
        TRY(check_unmoved(job, err));
        status = commit_feature(job, base, wanted, version, err);
    }
    return status;
}

/* --- Switching off --- */

static silt_status write_names(const atomic_job *job, const atomic_entry *all, silt_error *err) {
    str schema = job->schema->name;
    map names_by_location = {.mem = job->mem};
    for (size_t i = 0; i < all->tables.count; i++) {
        atomic_table *table = &all->tables.items[i];
        str location = atomic_schema_location(job->schema, table->folder, job->mem);
        map_put(&names_by_location, location, &table->name);
        TRY(folders_bind(job->warehouse, schema, table->name, location, job->mem, err));
    }
    /* What is left of earlier names leads to another name's table, or to nothing. */
    catalog_tables found;
    TRY(tables_by_folders(job, &found, err));
    for (size_t i = 0; i < found.count; i++) {
        const str *name = map_get(&names_by_location, found.items[i].location);
        if (name && str_eq(*name, found.items[i].name)) continue;
        TRY(folders_unbind(job->warehouse, &found.items[i], name == NULL, job->mem, err));
    }
    return SILT_OK;
}

static silt_status write_definitions(const atomic_job *job, const atomic_entry *all,
                                     silt_error *err) {
    catalog *w = job->warehouse;
    for (catalog_kind kind = CATALOG_VIEW; kind <= CATALOG_MACRO; kind++) {
        catalog_key key = {.schema = job->schema->name, .kind = kind};
        str_list stale;
        TRY(w->ops->list_definitions(w, key.schema, kind, job->mem, &stale, err));
        for (size_t i = 0; i < stale.count; i++) {
            key.name = stale.items[i];
            TRY(w->ops->drop_definition(w, &key, job->mem, err));
        }
        for (size_t i = 0; i < all->definitions.count; i++) {
            const atomic_definition *it = &all->definitions.items[i];
            key.name = it->name;
            if (str_is(it->kind, atomic_definition_kinds[kind]))
                TRY(w->ops->put_definition(w, &key, it->text, true, job->mem, err));
        }
    }
    return SILT_OK;
}

/* Has the folders say what the log does, and then enters "switching". */
static silt_status begin_switch(const atomic_job *job, silt_error *err) {
    if (state_of(job)->mode == ATOMIC_ON) TRY(append_anew(job, NULL, 0, ATOMIC_LEAVING, err));
    if (state_of(job)->mode == ATOMIC_LEAVING) {
        TRY(atomic_tidy(job, INT64_MAX, err));
        if (state_of(job)->mode != ATOMIC_LEAVING) return overtaken(job, err);
        atomic_entry all = contents(job);
        TRY(write_names(job, &all, err));
        TRY(write_definitions(job, &all, err));
    }
    return append(job, (atomic_entry){0}, ATOMIC_SWITCHING, err);
}

silt_status atomic_switch_off(const atomic_job *job, silt_error *err) {
    if (state_of(job)->mode == ATOMIC_OFF) return SILT_OK;
    TRY(begin_switch(job, err));
    catalog_tables tables;
    TRY(tables_by_folders(job, &tables, err));
    for (size_t i = 0; i < tables.count; i++) {
        int64_t version;
        if (tables.items[i].is_owned) TRY(set_feature(job, &tables.items[i], false, &version, err));
    }
    return append(job, (atomic_entry){0}, ATOMIC_OFF, err);
}

static atomic_entry everything_dropped(const atomic_job *job, int64_t now_ms) {
    atomic_entry entry = moved_on(job, ATOMIC_LIVE, ATOMIC_DOOMED, INT64_MAX);
    entry.definitions = contents(job).definitions;
    for (size_t i = 0; i < entry.tables.count; i++) entry.tables.items[i].dropped_ms = now_ms;
    for (size_t i = 0; i < entry.definitions.count; i++) entry.definitions.items[i].text = STR_NULL;
    return entry;
}

silt_status atomic_empty(const atomic_job *job, bool cascade, silt_error *err) {
    if (state_of(job)->mode == ATOMIC_ON)
        TRY(cascade ? append_anew(job, everything_dropped, clock_now_ms(), ATOMIC_LEAVING, err)
                    : append(job, (atomic_entry){0}, ATOMIC_LEAVING, err));
    TRY(atomic_switch_off(job, err));
    return atomic_erase_log(&job->schema->log->place, job->mem, err);
}

/* --- Switching on --- */

static silt_status check_can_join(const atomic_job *job, const catalog_table *table,
                                  silt_error *err) {
    if (!table->is_owned)
        return error_set(err, SILT_UNSUPPORTED,
                         "Rename it into another schema, or replace it with a DEEP CLONE.",
                         "table \"%s\" has a LOCATION of its own", table->name.ptr);
    snapshot *latest;
    TRY(log_latest(log_open(job->logs, table->location), NULL, &latest, err));
    silt_status status =
        protocol_check_writable(snapshot_protocol(latest), snapshot_metadata(latest), err);
    snapshot_release(latest);
    return status == SILT_OK ? SILT_OK : error_prefix(err, status, "table \"%s\"", table->name.ptr);
}

static silt_status tables_that_can_join(const atomic_job *job, catalog_tables *out,
                                        silt_error *err) {
    TRY(tables_by_folders(job, out, err));
    map seen = {.mem = job->mem};
    for (size_t i = 0; i < out->count; i++) {
        catalog_table *table = &out->items[i];
        const catalog_table *twin = map_get(&seen, table->location);
        if (twin)
            return error_set(err, SILT_UNSUPPORTED, "Delete the .link file of one of them.",
                             "\"%s\" and \"%s\" are names of one table", twin->name.ptr,
                             table->name.ptr);
        map_put(&seen, table->location, table);
        TRY(check_can_join(job, table, err));
    }
    return SILT_OK;
}

static silt_status read_definitions(const atomic_job *job, atomic_entry *entry, silt_error *err) {
    catalog *w = job->warehouse;
    for (catalog_kind kind = CATALOG_VIEW; kind <= CATALOG_MACRO; kind++) {
        str_list names;
        TRY(w->ops->list_definitions(w, job->schema->name, kind, job->mem, &names, err));
        for (size_t i = 0; i < names.count; i++) {
            atomic_definition it = {.kind = str_from(atomic_definition_kinds[kind]),
                                    .name = names.items[i]};
            TRY(w->ops->get_definition(w, &(catalog_key){job->schema->name, kind, it.name},
                                       job->mem, &it.text, err));
            VEC_PUSH(job->mem, &entry->definitions, it);
        }
    }
    return SILT_OK;
}

silt_status atomic_switch_on(const atomic_job *job, silt_error *err) {
    if (state_of(job)->mode == ATOMIC_ON) return SILT_OK;
    catalog_tables tables;
    if (state_of(job)->mode == ATOMIC_OFF) { /* so that a refusal leaves all as it was */
        TRY(folders_check_schema(job->warehouse, job->schema->name, job->mem, err));
        TRY(tables_that_can_join(job, &tables, err));
    }
    TRY(begin_switch(job, err));
    TRY(tables_that_can_join(job, &tables, err));
    atomic_entry entry = {0};
    TRY(read_definitions(job, &entry, err));
    for (size_t i = 0; i < tables.count; i++) {
        const catalog_table *found = &tables.items[i];
        atomic_table table = {.name = found->name,
                              .joined = state_of(job)->version + 1,
                              .folder =
                                  atomic_schema_folder(job->schema, found->location, job->mem)};
        TRY(set_feature(job, found, true, &table.version, err));
        VEC_PUSH(job->mem, &entry.tables, table);
    }
    return append(job, entry, ATOMIC_ON, err);
}

silt_status atomic_create(const atomic_job *job, silt_error *err) {
    catalog *w = job->warehouse;
    str name;
    silt_status status = w->ops->find_schema(w, job->schema->name, job->mem, &name, err);
    if (status == SILT_NOT_FOUND) status = append(job, (atomic_entry){0}, ATOMIC_ON, err);
    else if (status == SILT_OK) status = SILT_CONFLICT;
    if (status != SILT_CONFLICT) return status;
    return error_set(err, SILT_EXISTS, NULL, "schema \"%s\" already exists", job->schema->name.ptr);
}
