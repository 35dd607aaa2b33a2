#include "base/account.h"
#include "base/uri.h"
#include "log/log.h"
#include "protocol/definition.h"
#include "protocol/feature.h"
#include "session/postponed.h"
#include "session/state.h"
#include "txn/txn.h"

#include <inttypes.h>

/* Lower-cased and joined, so that no two names share a key. */
static str name_key(arena *mem, str first, str second, str third) {
    return str_lower(mem, str_format(mem, "%zu:%zu:%.*s%.*s%.*s", first.len, second.len,
                                     STR_ARG(first), STR_ARG(second), STR_ARG(third)));
}

static str label_of(arena *mem, const attachment *in, const catalog_table *entry) {
    if (in->is_table) return in->alias;
    if (!str_is(in->alias, WAREHOUSE_ALIAS)) {
        const str parts[] = {in->alias, entry->schema, entry->name};
        return str_join(mem, parts, COUNT_OF(parts), ".");
    }
    if (str_eq(entry->schema, in->catalog->default_schema)) return entry->name;
    return str_format(mem, "%.*s.%.*s", STR_ARG(entry->schema), STR_ARG(entry->name));
}

static named_table *new_name(session *s, attachment *in, const catalog_table *entry) {
    named_table *table = NEW(s->work.mem, named_table);
    *table = (named_table){.in = in, .entry = *entry};
    table->label = in ? label_of(s->work.mem, in, entry) : entry->location;
    return table;
}

static named_table *remember(session *s, str key, named_table *table) {
    map_put(&s->work.names, key, table);
    VEC_PUSH(s->work.mem, &s->work.named, table);
    return table;
}

/* Gets the catalog's leave, and finds the log. */
static silt_status open_log(session *s, named_table *table, bool writing, silt_error *err) {
    if (table->granted == ACCESS_WRITE || (table->granted == ACCESS_READ && !writing))
        return SILT_OK;
    catalog *c = table->in ? table->in->catalog : NULL;
    if (c && c->ops->open_table)
        TRY(c->ops->open_table(c, &table->entry, writing, s->work.mem, &table->access, err));
    table->granted = writing ? ACCESS_WRITE : ACCESS_READ;
    if (table->opened) return SILT_OK;

    /* A path must not borrow what a catalog has granted to the table's name. */
    str key = str_format(s->work.mem, "%d %" PRId64 " %.*s", table->access.tail != NULL,
                         table->access.is_fixed ? table->access.version : -1,
                         STR_ARG(table->entry.location));
    table->opened = map_get(&s->work.logs, key);
    if (table->opened) return SILT_OK;
    table->opened = NEW(s->work.mem, open_table);
    *table->opened = (open_table){.log = log_open(s->logs, table->entry.location), .rows = -1};
    if (table->entry.atomic && table->access.committer) table->opened->member = table;
    map_put(&s->work.logs, key, table->opened);
    VEC_PUSH(s->work.mem, &s->work.tables, table->opened);
    return SILT_OK;
}

static void free_txn(void *t) {
    txn_free(t);
}

upkeep_options session_upkeep(const session *s, unsigned forbidden) {
    cleanup_schedule schedule =
        s->settings.prompt_log_cleanup ? CLEANUP_PROMPT : CLEANUP_CHECKPOINT;
    return (upkeep_options){.schedule = forbidden & UPKEEP_CLEAN_LOG ? CLEANUP_NEVER : schedule,
                            .unchecked = !s->settings.retention_check};
}

str work_author(session *s, const catalog_access *access) {
    if (s->settings.user_name.ptr) return s->settings.user_name;
    if (access && access->principal.len) return access->principal;
    if (!s->login_name.ptr) s->login_name = account_name(s->mem);
    return s->login_name;
}

txn_options session_txn_options(session *s, const catalog_access *access) {
    return (txn_options){.committer = access->committer,
                         .retries = s->settings.commit_retries,
                         .user_metadata = s->settings.user_metadata,
                         .user_name = work_author(s, access),
                         .upkeep = session_upkeep(s, access->forbidden)};
}

void work_begin_txn(session *s, open_table *table, const catalog_access *access) {
    txn_options options = session_txn_options(s, access);
    table->txn = txn_begin(table->log, table->base, &options);
    arena_defer(s->work.mem, free_txn, table->txn);
}

/* A catalog may list a table that has no log yet. Its creation is staged here, so that it reads as
 * empty, and is committed only along with a write. */
static silt_status stage_unwritten(session *s, named_table *table, silt_error *err) {
    catalog *c = table->in->catalog;
    arena *mem = s->work.mem;
    str schema_json;
    str_list partition_columns = {0};
    str_pairs properties = {0};
    TRY(c->ops->describe_unwritten(c, &table->entry, mem, &schema_json, &partition_columns,
                                   &properties, err));
    table_definition definition = definition_new(mem);
    TRY(schema_parse(mem, schema_json, &definition.schema, err));
    definition.schema->partition_columns = partition_columns;
    for (size_t i = 0; i < properties.count; i++)
        TRY(definition_set_property(mem, &definition, properties.items[i].key,
                                    properties.items[i].value, err));
    TRY(definition_finish(mem, &definition, err));
    work_begin_txn(s, table->opened, &table->access);
    txn_change change = {.operation = "CREATE TABLE",
                         .metadata = definition.metadata,
                         .protocol = definition.protocol};
    return txn_stage(table->opened->txn, &change, err);
}

/* The table as the transaction sees it; NULL if there is none. */
static silt_status current_view(session *s, named_table *table, snapshot **out, silt_error *err) {
    open_table *opened = table->opened;
    if (!opened->loaded) {
        const catalog_access *access = &table->access;
        silt_status status =
            access->is_fixed
                ? log_at_version(opened->log, access->tail, access->version, &opened->base, err)
                : log_latest(opened->log, access->tail, &opened->base, err);
        if (status == SILT_OK) snapshot_keep(opened->base, s->work.mem);
        else if (access->is_fixed) return status == SILT_NOT_FOUND ? SILT_ERROR : status;
        else if (status != SILT_NOT_FOUND) return status;
        else if (table->in && table->standing == NAME_LISTED &&
                 table->in->catalog->ops->describe_unwritten)
            TRY(stage_unwritten(s, table, err));
        opened->loaded = true;
    }
    if (opened->txn) return txn_snapshot(opened->txn, out, err);
    *out = opened->base;
    return SILT_OK;
}

static silt_status no_table_there(const named_table *table, silt_error *err) {
    const char *hint = "A Delta table is a folder with a _delta_log folder in it.";
    if (!table->in)
        return error_set(err, SILT_NOT_FOUND, hint, "there is no Delta table at \"%.*s\"",
                         STR_ARG(table->entry.location));
    return error_set(err, SILT_NOT_FOUND, hint, "table \"%.*s\" is gone from \"%.*s\"",
                     STR_ARG(table->label), STR_ARG(table->entry.location));
}

silt_status tables_by_path(session *s, str typed, named_table **out, silt_error *err) {
    catalog_table entry = {0};
    TRY(location_parse(s->work.mem, typed, &entry.location, err));
    *out = map_get(&s->work.names, entry.location);
    if (!*out) *out = remember(s, entry.location, new_name(s, NULL, &entry));
    return SILT_OK;
}

silt_status tables_by_name(session *s, const schema_name *place, str name, lookup_purpose purpose,
                           named_table **out, silt_error *err) {
    const postponed_change *drop = postponed_table(s, place, name);
    if (drop && !(drop->is_being_remade && purpose == LOOKUP_CREATE))
        return error_set(err, SILT_NOT_FOUND, NULL,
                         "table \"%.*s\" was dropped in this transaction", STR_ARG(name));
    arena *mem = s->work.mem;
    str key = name_key(engine_statement_memory(s->engine), place->database, place->schema, name);
    named_table *table = map_get(&s->work.names, key);
    if (table && table->in == place->in && table->standing != NAME_ABANDONED) {
        *out = table;
        return SILT_OK;
    }
    catalog *c = place->in->catalog;
    bool certain = place->in->fixed ||
                   (purpose != LOOKUP_READ && purpose != LOOKUP_QUICK && purpose != LOOKUP_WRITE);
    catalog_table entry;
    TRY(c->ops->find_table(c, place->schema, name, certain, mem, &entry, err));
    table = new_name(s, place->in, &entry);
    if (!certain) {
        snapshot *view;
        TRY(open_log(s, table, false, err));
        TRY(current_view(s, table, &view, err));
        if (!view && purpose == LOOKUP_QUICK) return no_table_there(table, err);
        bool is_atomic = view && protocol_supports(snapshot_protocol(view), FEATURE_ATOMIC_SCHEMA);
        if (!view || (is_atomic && !entry.atomic))
            return tables_by_name(s, place, name, LOOKUP_ENTRY, out, err);
    }
    *out = remember(s, str_copy(mem, key), table);
    return SILT_OK;
}

silt_status tables_reserve(session *s, const schema_name *place, str name, str location,
                           named_table **out, silt_error *err) {
    catalog *c = place->in->catalog;
    TRY(tables_check_changeable(s, place->in, name, err));
    if (!c->ops->reserve_table)
        return error_set(err, SILT_INVALID, "Name the warehouse: " WAREHOUSE_ALIAS ".main.<table>.",
                         "table \"%.*s\" cannot be created in \"%s\", which is one attached table",
                         STR_ARG(name), place->in->alias.ptr);
    catalog_table entry;
    TRY(c->ops->reserve_table(c, place->schema, name, str_copy(s->work.mem, location), s->work.mem,
                              &entry, err));
    *out = remember(s, name_key(s->work.mem, place->database, place->schema, name),
                    new_name(s, place->in, &entry));
    (*out)->standing = NAME_RESERVED;
    return SILT_OK;
}

static session_table describe(named_table *table, snapshot *view) {
    return (session_table){.name = table->label,
                           .location = table->entry.location,
                           .log = table->opened->log,
                           .tail = table->access.tail,
                           .snapshot = view,
                           .forbidden = table->access.forbidden,
                           .registered =
                               table->in ? table->standing != NAME_RESERVED : view != NULL,
                           .required_properties = table->entry.required_properties,
                           .suggested_properties = table->entry.suggested_properties,
                           .handle = table->opened};
}

silt_status tables_moment(const engine_argument *at, table_moment *out, silt_error *err) {
    *out = (table_moment){SQL_AS_OF_NONE, 0};
    if (!at) return SILT_OK;
    str given = at->text.ptr ? at->text : STR("NULL");
    if (str_is(at->name, "timestamp")) {
        *out = (table_moment){SQL_AS_OF_TIMESTAMP, at->epoch_ms};
        if (at->is_time) return SILT_OK;
        return error_set(err, SILT_INVALID, "Write a time such as '2031-03-04 12:00:00'.",
                         "%.*s is not a point in time", STR_ARG(given));
    }
    out->kind = SQL_AS_OF_VERSION;
    if (str_to_int64(given, &out->value)) return SILT_OK;
    return error_set(err, SILT_INVALID, "DESCRIBE HISTORY lists a table's versions.",
                     "a version must be a whole number, and %.*s is not", STR_ARG(given));
}

silt_status tables_read(session *s, named_table *table, table_moment at, session_table *out,
                        silt_error *err) {
    TRY(open_log(s, table, false, err));
    snapshot *view = table->in ? table->in->fixed : NULL;
    if (at.kind != SQL_AS_OF_NONE) {
        TRY((at.kind == SQL_AS_OF_VERSION ? log_at_version : log_at_timestamp)(
            table->opened->log, table->access.tail, at.value, &view, err));
        snapshot_keep(view, engine_statement_memory(s->engine));
    } else if (!view) {
        TRY(current_view(s, table, &view, err));
    }
    if (!view) return no_table_there(table, err);
    if (protocol_supports(snapshot_protocol(view), FEATURE_DROPPED))
        return error_set(err, SILT_NOT_FOUND, "RESTORE SCHEMA can bring it back.",
                         "table \"%.*s\" was dropped from its atomic schema at version %" PRId64,
                         STR_ARG(table->label), snapshot_version(view));
    *out = describe(table, view);
    return SILT_OK;
}

silt_status tables_check_changeable(const session *s, const attachment *in, str label,
                                    silt_error *err) {
    if (in && in->fixed)
        return error_set(err, SILT_DENIED, "ATTACH it without VERSION, TIMESTAMP or PIN_SNAPSHOT.",
                         "cannot change \"%.*s\": it is attached at fixed version %" PRId64
                         ", which is read-only",
                         STR_ARG(label), snapshot_version(in->fixed));
    const char *cause = s->read_only          ? "the session is read-only"
                        : s->work.read_only   ? "the transaction is read-only"
                        : in && in->read_only ? "it is attached read-only"
                                              : NULL;
    if (!cause) return SILT_OK;
    return error_set(err, SILT_DENIED, NULL, "cannot change \"%.*s\": %s", STR_ARG(label), cause);
}

silt_status tables_write(session *s, named_table *table, bool may_create, session_table *out,
                         silt_error *err) {
    TRY(tables_check_changeable(s, table->in, table->label, err));
    TRY(open_log(s, table, true, err));
    open_table *opened = table->opened;
    snapshot *view;
    TRY(current_view(s, table, &view, err));
    if (!view && !may_create) return no_table_there(table, err);
    if (!opened->txn) work_begin_txn(s, opened, &table->access);
    /* Giving a name to a table that exists writes nothing to it. */
    if (view && !may_create) TRY(txn_check_writable(opened->txn, false, err));
    if (!opened->writer || !opened->writer->in) opened->writer = table;
    *out = describe(table, view);
    out->txn = opened->txn;
    return SILT_OK;
}

silt_status tables_list(session *s, const schema_name *place, bool certain, arena *mem,
                        catalog_entries *out, silt_error *err) {
    catalog *c = place->in->catalog;
    catalog_entries all = {0};
    TRY(c->ops->list_tables(c, place->schema, certain, mem, &all, err));
    for (size_t i = 0; i < s->work.named.count; i++) {
        const named_table *table = s->work.named.items[i];
        if (table->standing == NAME_CREATED && table->in == place->in &&
            str_eq_nocase(table->entry.schema, place->schema))
            VEC_PUSH(mem, &all, (catalog_entry){.name = table->entry.name});
    }
    *out = (catalog_entries){0};
    map seen = {.mem = mem}; /* the catalog may have seen a new table's folder already */
    for (size_t i = 0; i < all.count; i++) {
        str name = all.items[i].name;
        if (map_get(&seen, name) || postponed_table(s, place, name)) continue;
        map_put(&seen, name, out);
        VEC_PUSH(mem, out, all.items[i]);
    }
    return SILT_OK;
}

silt_status session_check_upkeep(const session_table *table, catalog_upkeep upkeep,
                                 const char *statement, silt_error *err) {
    if (!(table->forbidden & upkeep)) return SILT_OK;
    return error_set(err, SILT_DENIED, "The catalog does the upkeep of the tables that it manages.",
                     "the catalog of table \"%.*s\" has not permitted %s", STR_ARG(table->name),
                     statement);
}

static silt_status commit_early(session *s, session_table *table, bool is_last, silt_error *err) {
    open_table *opened = table->handle;
    named_table *writer = opened->writer;
    silt_error failure;
    silt_status outcome = work_commit_table(s, opened, &failure);
    if (outcome != SILT_OK) *err = failure;
    if (outcome != SILT_OK && outcome != SILT_CONFLICT) return outcome;
    if (outcome == SILT_OK && is_last) { /* a failure to open it again would hide the commit */
        work_unload(opened);
        return SILT_OK;
    }
    if (outcome == SILT_CONFLICT) s->rows_changed = -1;
    committer *ratifier = writer->access.committer;
    if (ratifier) TRY(ratifier->tail(ratifier, s->work.mem, &writer->access.tail, err));
    work_unload(opened);
    TRY(tables_write(s, writer, false, table, err));
    if (outcome != SILT_OK) *err = failure;
    return outcome;
}

silt_status session_commit_now(session *s, session_table *table, silt_error *err) {
    return commit_early(s, table, false, err);
}

silt_status session_commit_last(session *s, session_table *table, silt_error *err) {
    return commit_early(s, table, true, err);
}

void session_read_whole(session *s, const session_table *table) {
    VEC_PUSH(s->work.mem, &table->handle->reads, NULL);
}

void session_count_rows(session *s, const session_table *table, int64_t rows) {
    open_table *opened = table->handle;
    opened->rows = (opened->rows < 0 ? 0 : opened->rows) + rows;
    s->rows_changed = (s->rows_changed < 0 ? 0 : s->rows_changed) + rows;
}
