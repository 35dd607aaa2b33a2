/* Stage, ratify, publish. Adding the entry is the commit point: nothing after it fails the
 * transaction. A table's version is published before its next is ratified, so other engines are at
 * most one behind. */
#include "base/uri.h"
#include "catalog/atomic/publish.h"
#include "catalog/atomic/schema.h"

#include <inttypes.h>

#define AGAIN_HINT "Run the statement or transaction again."

enum { MOST_UNSEEN_WINNERS = 20 };

/* --- A table's tail --- */

static silt_status tail_of(const atomic_member *member, arena *mem, const log_tail **out,
                           silt_error *err) {
    const atomic_schema *a = member->schema;
    atomic_table *table = map_get(&a->log->state.tables, member->folder);
    log_tail *tail = NEW(mem, log_tail);
    *out = tail;
    tail->latest_version = table ? table->version : -1;
    if (!table) return SILT_OK;
    store *files = a->log->place.files;
    store_entry file;
    if (table->published_tag == 0)
        TRY(atomic_find_published(files, member->location, table, mem, &file, err));
    if (table->published_tag == 0 && table->staged.ptr) {
        silt_error ignored; /* a reader need not be able to write */
        if (!a->may_publish || atomic_publish(files, member->location, table, STR_NULL, mem, &file,
                                              &ignored) != SILT_OK)
            VEC_PUSH(mem, &tail->commits,
                     (ratified_commit){table->version,
                                       atomic_staged_location(member->location, table->staged, mem),
                                       table->size, a->log->state.timestamp_ms});
    }
    tail->latest_tag = table->published_tag;
    return SILT_OK;
}

static silt_status check_still_on(const atomic_schema *a, silt_error *err) {
    if (a->log->state.mode == ATOMIC_ON && a->log->state.since == a->since) return SILT_OK;
    return error_set(err, SILT_CONFLICT, AGAIN_HINT,
                     "commit conflict: schema \"%s\" was switched off or dropped meanwhile, so "
                     "nothing was committed",
                     a->name.ptr);
}

static silt_status current_tail(committer *base, arena *mem, const log_tail **out,
                                silt_error *err) {
    atomic_member *member = (atomic_member *)base;
    if (!member->knows_loss) TRY(atomic_log_refresh(member->schema->log, err));
    member->knows_loss = false;
    TRY(check_still_on(member->schema, err));
    return tail_of(member, mem, out, err);
}

silt_status atomic_schema_open(atomic_schema *a, str folder, str name, catalog_access *out,
                               silt_error *err) {
    atomic_member *member = map_get(&a->members, folder);
    if (!member) {
        member = NEW(a->mem, atomic_member);
        *member = (atomic_member){.base = {.tail = current_tail, .joint = &a->joint},
                                  .schema = a,
                                  .folder = str_copy(a->mem, folder),
                                  .location = atomic_schema_location(a, folder, a->mem)};
        map_put(&a->members, member->folder, member);
    }
    member->name = str_copy(a->mem, name);
    *out = (catalog_access){.committer = &member->base};
    return tail_of(member, a->mem, &out->tail, err);
}

/* --- Committing --- */

typedef struct {
    atomic_schema *schema;
    const joint_attempt *attempt;
    arena *mem;
    store *files;
    atomic_table *staged; /* for each of the attempt's tables; all zero unless it was staged */
} ratification;

static atomic_member *member_at(const ratification *r, size_t index) {
    return (atomic_member *)r->attempt->tables[index].committer;
}

static silt_status name_conflict(const atomic_schema *a, str kind, str name, silt_error *err) {
    return error_set(err, SILT_CONFLICT, AGAIN_HINT,
                     "commit conflict (ConcurrentNameChange): another writer created, replaced, "
                     "renamed or dropped %.*s \"%.*s\" of schema \"%s\", so nothing was committed",
                     STR_ARG(kind), STR_ARG(name), a->name.ptr);
}

/* Every name that the transaction looked up must still mean what it did. */
static silt_status check_names(const atomic_schema *a, silt_error *err) {
    const atomic_state *state = &a->log->state;
    TRY(check_still_on(a, err));
    if (a->exclusive_from >= 0 && state->version != a->exclusive_from)
        return error_set(err, SILT_CONFLICT, AGAIN_HINT,
                         "commit conflict (ConcurrentWrite): version %" PRId64 " of schema \"%s\" "
                         "won the race, which this statement does not allow for",
                         a->exclusive_from + 1, a->name.ptr);
    const map_entry *it;
    for (size_t at = 0; (it = map_next(&a->seen_names, &at));) {
        const atomic_table *now = map_get(&state->names, it->key);
        if (!str_eq(now ? now->folder : STR_NULL, *(const str *)it->value))
            return name_conflict(a, STR("table"), it->key, err);
    }
    for (size_t at = 0; (it = map_next(&a->seen_definitions, &at));) {
        const atomic_definition *seen = it->value, *now = map_get(&state->definitions, it->key);
        if (!str_eq(now ? now->text : STR_NULL, seen->text))
            return name_conflict(a, seen->kind, seen->name, err);
    }
    return SILT_OK;
}

/* SILT_EXISTS if a table has moved on, and its transaction must look at the winners. */
static silt_status check_versions(const ratification *r, silt_error *err) {
    const atomic_schema *a = r->schema;
    bool moved = false;
    for (size_t i = 0; i < r->attempt->count; i++) {
        const atomic_member *member = member_at(r, i);
        const atomic_table *table = map_get(&a->log->state.tables, member->folder);
        int64_t version = r->attempt->tables[i].version;
        bool is_named = table && (table->standing == ATOMIC_LIVE ||
                                  map_get(&a->changes.tables, member->folder));
        if (!is_named && (table || version > 0))
            return name_conflict(a, STR("table"), member->name, err);
        moved |= table && table->version >= version;
    }
    if (!moved) return SILT_OK;
    for (size_t i = 0; i < r->attempt->count; i++) member_at(r, i)->knows_loss = true;
    return error_set(err, SILT_EXISTS, NULL, "another writer has changed schema \"%s\"",
                     a->name.ptr);
}

static silt_status stage(ratification *r, silt_error *err) {
    const atomic_state *state = &r->schema->log->state;
    for (size_t i = 0; i < r->attempt->count; i++) {
        const atomic_member *member = member_at(r, i);
        const commit_attempt *commit = &r->attempt->tables[i];
        if (!commit->lines.ptr) continue;
        atomic_table *before = map_get(&state->tables, member->folder);
        if (before) TRY(atomic_ensure_published(r->files, member->location, before, r->mem, err));
        r->staged[i].version = commit->version - 1;
        TRY(atomic_stage(r->files, member->location, commit->lines, r->mem, &r->staged[i], err));
    }
    return SILT_OK;
}

static str operation_of(const ratification *r) {
    if (r->schema->statement.ptr) return r->schema->statement;
    str_list all = {0};
    for (size_t i = 0; i < r->schema->operations.count; i++)
        VEC_PUSH(r->mem, &all, r->schema->operations.items[i]);
    for (size_t i = 0; i < r->attempt->count; i++)
        if (r->attempt->tables[i].lines.ptr)
            VEC_PUSH(r->mem, &all, str_from(r->attempt->tables[i].operation));
    for (size_t i = 1; i < all.count; i++)
        if (!str_eq(all.items[i], all.items[0])) return STR(MIXED_OPERATION);
    return all.count ? all.items[0] : STR_NULL;
}

/* Names and standings are the transaction's. Versions are the staged ones, or else the newest. */
static atomic_entry make_entry(const ratification *r) {
    const atomic_schema *a = r->schema;
    const map *logged = &a->log->state.tables;
    atomic_state changed = atomic_state_empty(r->mem);
    changed.definitions = a->changes.definitions;
    const map_entry *it;
    for (size_t at = 0; (it = map_next(&a->changes.tables, &at));) {
        const atomic_table *named = it->value, *before = map_get(logged, it->key);
        if (!before) continue;
        atomic_table table = *before;
        table.name = named->name;
        table.standing = named->standing;
        table.dropped_ms = named->dropped_ms;
        atomic_state_put_table(&changed, &table);
    }
    for (size_t i = 0; i < r->attempt->count; i++) {
        const atomic_member *member = member_at(r, i);
        if (!r->staged[i].staged.ptr) continue;
        const atomic_table *named = atomic_schema_find_folder(a, member->folder);
        const atomic_table *before = map_get(logged, member->folder);
        atomic_table table = r->staged[i];
        table.joined = before ? before->joined : a->log->state.version + 1;
        table.folder = member->folder;
        table.name = named ? named->name : member->name;
        table.standing = named ? named->standing : ATOMIC_LIVE;
        table.dropped_ms = named ? named->dropped_ms : 0;
        atomic_state_put_table(&changed, &table);
    }
    atomic_entry entry = atomic_state_summary(&changed, r->mem);
    entry.id = r->attempt->txn_id;
    entry.user_name = r->attempt->user_name;
    entry.operation = operation_of(r);
    entry.mode = ATOMIC_ON;
    return entry;
}

/* A table's log can be ahead of its schema's only if that has lost its newest entries. Looking is
 * free on a local disk alone. */
static silt_status look(const ratification *r, silt_error *err) {
    atomic_log *log = r->schema->log;
    const commit_attempt *taken = NULL;
    for (size_t i = 0; i < r->attempt->count && location_is_local(log->place.folder); i++) {
        const commit_attempt *commit = &r->attempt->tables[i];
        store_entry file;
        silt_status status = store_stat(
            r->files, log_commit_location(commit->log, commit->version, r->mem), &file, err);
        if (status == SILT_OK) taken = commit;
        else if (status != SILT_NOT_FOUND) return status;
    }
    TRY(atomic_log_refresh(log, err));
    if (!taken) return SILT_OK;
    TRY(check_names(r->schema, err));
    TRY(check_versions(r, err));
    return error_set(err, SILT_CORRUPT, "Restore the schema's log from a backup.",
                     "table \"%.*s\" has a version %" PRId64 " that \"%s\" does not ratify",
                     STR_ARG(log_root(taken->log)), taken->version, log->place.folder.ptr);
}

/* Entries that touch none of ours cost another try, with the same staged files. */
static silt_status ratify(ratification *r, silt_error *err) {
    atomic_log *log = r->schema->log;
    bool is_staged = false;
    for (int unseen = 0; unseen < MOST_UNSEEN_WINNERS;) {
        TRY(monitor_check(log->place.watch, err));
        if (atomic_log_needs_look(log)) TRY(look(r, err));
        TRY(check_names(r->schema, err));
        TRY(check_versions(r, err));
        if (!is_staged) {
            TRY(stage(r, err));
            is_staged = true;
            continue;
        }
        atomic_entry entry = make_entry(r);
        silt_status status = atomic_log_append(log, &entry, err);
        if (status != SILT_EXISTS) return status;
        TRY(atomic_log_refresh(log, err));
        unseen = log->state.version < entry.version ? unseen + 1 : 0;
    }
    return error_prefix(err, SILT_IO, "nothing was committed to schema \"%s\"",
                        r->schema->name.ptr);
}

static void publish(const ratification *r, size_t index) {
    const atomic_member *member = member_at(r, index);
    const atomic_log *log = r->schema->log;
    atomic_table *table = map_get(&log->state.tables, member->folder);
    upkeep_options *upkeep = &r->attempt->upkeep[index];
    store_entry file;
    silt_error failure;
    if (atomic_publish(r->files, member->location, table, r->attempt->tables[index].lines, r->mem,
                       &file, &failure) == SILT_OK) {
        upkeep->published = file;
        return;
    }
    upkeep->unpublished = true;
    monitor_warn(log->place.watch,
                 "version %" PRId64 " of table \"%s\" is committed, but other engines will not see "
                 "it until silt next opens the table: %s",
                 table->version, member->location.ptr, failure.message);
}

static void unstage(const ratification *r, size_t index) {
    str root = member_at(r, index)->location;
    str file = atomic_staged_location(root, r->staged[index].staged, r->mem);
    silt_error ignored; /* the table's log clean-up takes what is left */
    silt_status status = store_delete(r->files, root, &file, 1, &ignored);
    (void)status;
}

silt_status atomic_schema_commit(joint_committer *joint, const joint_attempt *attempt,
                                 silt_error *err) {
    atomic_schema *a = (atomic_schema *)joint;
    arena *mem = arena_new();
    ratification r = {a, attempt, mem, a->log->place.files,
                      NEW_ARRAY(mem, atomic_table, attempt->count)};
    silt_status status = ratify(&r, err);
    for (size_t i = 0; i < attempt->count && status != SILT_OUTCOME_UNKNOWN; i++)
        if (r.staged[i].staged.ptr) (status == SILT_OK ? publish : unstage)(&r, i);
    if (status != SILT_EXISTS) atomic_schema_clear_changes(a);
    arena_free(mem);
    return status;
}
