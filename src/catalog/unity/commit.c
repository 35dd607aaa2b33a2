/* commit.c: commits to a catalog-managed table. Each is staged as a file, ratified by the
 * catalog, published into the log, and reported as published.
 *
 * Ratifying is the commit point: nothing after it may fail the statement. Once a request has gone
 * unanswered, no refusal proves that it lost, since the winner may be that very request. Only
 * looking at who holds the version does. */
#include "base/clock.h"
#include "base/random.h"
#include "base/uri.h"
#include "catalog/unity/body.h"
#include "catalog/unity/table.h"
#include "protocol/property.h"

#include <inttypes.h>

typedef struct {
    unity_table *table;
    const commit_attempt *attempt;
    arena *mem;
    ratified_commit staged;
    unity_request request;
    bool in_doubt;      /* some request may have taken effect unseen */
    unity_state latest; /* what the catalog last said; its id is absent until it has spoken */
} commit_run;

/* Asks about our table, and not about another that has taken its name. */
static silt_status load_same_table(const unity_table *table, arena *mem, unity_state *out,
                                   silt_error *err) {
    unity_state state;
    silt_status status = unity_table_load(table, mem, &state, err);
    if (status != SILT_OK && status != SILT_NOT_FOUND) return status;
    if (status == SILT_NOT_FOUND || !str_eq(state.id, table->state.id) || !state.is_catalog_managed)
        return error_set(err, SILT_CONFLICT, NULL,
                         "table \"%.*s\" was dropped, renamed or replaced in the catalog meanwhile",
                         STR_ARG(table->name));
    *out = state;
    return SILT_OK;
}

/* Publishing. */

/* Once reported, the published file is all that anyone reads, so it must be the ratified one. */
static silt_status check_published(const commit_run *run, const ratified_commit *commit,
                                   str published, silt_error *err) {
    store *files = log_store(run->attempt->log);
    store_read reads[] = {{.location = commit->location}, {.location = published}};
    TRY(store_get_many(files, reads, COUNT_OF(reads), run->mem, err));
    if (!str_eq(str_trim(reads[0].body), str_trim(reads[1].body)))
        return error_set(err, SILT_CORRUPT, NULL, "%s is not the commit that the catalog ratified",
                         published.ptr);
    /* Whoever wrote it may not have got as far as making it durable. */
    return store_sync(files, log_root(run->attempt->log), &published, 1, err);
}

static silt_status publish_one(const commit_run *run, const ratified_commit *commit,
                               silt_error *err) {
    store *files = log_store(run->attempt->log);
    str published = log_commit_location(run->attempt->log, commit->version, run->mem);
    silt_status status = str_eq(commit->location, run->staged.location)
                             ? store_put_new(files, published, run->attempt->lines, NULL, err)
                             : store_copy(files, commit->location, published, err);
    return status == SILT_EXISTS ? check_published(run, commit, published, err) : status;
}

/* Other writers' commits too, and in order, so that the log never has a gap. */
static silt_status publish(const commit_run *run, silt_error *err) {
    const log_tail *tail = &run->latest.tail;
    for (size_t i = 0; i < tail->commits.count; i++)
        TRY(publish_one(run, &tail->commits.items[i], err));
    if (tail->commits.count == 0) return SILT_OK;
    unity_updates updates = unity_updates_begin(run->mem, run->table->state.id);
    unity_update_published(&updates, tail->latest_version);
    unity_request report = {"POST", run->request.path, unity_updates_end(&updates), .once = true};
    unity_reply reply;
    silt_error ignored; /* the next writer finds them published, and reports them */
    silt_status status =
        unity_call(run->table->catalog->client, &report, run->mem, &reply, &ignored);
    (void)status;
    return SILT_OK;
}

/* Finding out who holds our version. */

typedef enum { HELD_BY_NOBODY, HELD_BY_US, HELD_BY_OTHER } holder;

static silt_status note_txn_id(void *context, const action *entry, silt_error *err) {
    (void)err;
    commit_run *run = context;
    bool is_ours = entry->kind == ACTION_COMMIT_INFO &&
                   str_eq(entry->commit_info.txn_id, run->attempt->txn_id);
    return is_ours ? SILT_EXISTS : SILT_OK;
}

static silt_status find_holder(commit_run *run, holder *out, silt_error *err) {
    TRY(load_same_table(run->table, run->mem, &run->latest, err));
    const log_tail *tail = &run->latest.tail;
    int64_t version = run->attempt->version;
    *out = HELD_BY_NOBODY;
    if (tail->latest_version < version) return SILT_OK;
    for (size_t i = 0; i < tail->commits.count; i++) {
        if (tail->commits.items[i].version != version) continue;
        bool is_ours = str_eq(tail->commits.items[i].location, run->staged.location);
        *out = is_ours ? HELD_BY_US : HELD_BY_OTHER;
        return SILT_OK;
    }
    /* It has been published, and the catalog has forgotten the name that it was staged under. */
    str lines, published = log_commit_location(run->attempt->log, version, run->mem);
    TRY(store_get(log_store(run->attempt->log), published, run->mem, &lines, err));
    silt_status status = actions_visit(lines, note_txn_id, run, err);
    *out = status == SILT_EXISTS ? HELD_BY_US : HELD_BY_OTHER;
    return status == SILT_EXISTS ? SILT_OK : status;
}

/* Ratifying. */

static bool has_too_many_unpublished(const unity_reply *reply) {
    return str_is(reply->fault.code, "ResourceExhaustedException") ||
           str_is(reply->fault.code, "RESOURCE_EXHAUSTED");
}

static silt_status give_up(const commit_run *run, silt_status status, silt_error *err) {
    /* These two would be taken for a lost race, or for a table that was never there. */
    if (status == SILT_EXISTS || status == SILT_NOT_FOUND) status = SILT_IO;
    if (!run->in_doubt) return error_prefix(err, status, "nothing was committed");
    return error_set(err, SILT_OUTCOME_UNKNOWN,
                     "No file was deleted. Look at DESCRIBE HISTORY before you run it again.",
                     "could not tell whether version %" PRId64 " was committed (txnId %.*s): %s",
                     run->attempt->version, STR_ARG(run->attempt->txn_id), err->message);
}

static silt_status ratify(commit_run *run, silt_error *err) {
    unity_client *client = run->table->catalog->client;
    for (int attempt = 0;; attempt++) {
        unity_reply reply;
        silt_status status = unity_call(client, &run->request, run->mem, &reply, err);
        if (status == SILT_OK) {
            silt_error ignored;
            if (unity_parse_loaded(run->mem, reply.json, &run->latest, &ignored) == SILT_OK &&
                str_eq(run->latest.id, run->table->state.id) &&
                run->latest.tail.latest_version >= run->attempt->version)
                return SILT_OK;
            /* Something answered in the catalog's place, as a sign-in page or a gateway can. */
            reply.http.in_doubt = true;
            status = error_set(err, SILT_IO, NULL, "the reply does not confirm the commit");
        }
        run->in_doubt |= reply.http.in_doubt;
        bool may_pass = status == SILT_IO || status == SILT_CONFLICT;
        bool is_backlog = has_too_many_unpublished(&reply);
        if (run->in_doubt || is_backlog || status == SILT_CONFLICT || status == SILT_NOT_FOUND) {
            holder held;
            silt_status looked = find_holder(run, &held, err);
            if (looked != SILT_OK) return give_up(run, looked, err);
            if (held == HELD_BY_US) return SILT_OK;
            if (held == HELD_BY_OTHER)
                return error_set(err, SILT_EXISTS, NULL,
                                 "another writer committed version %" PRId64,
                                 run->attempt->version);
        }
        if (!may_pass || attempt + 1 == UNITY_ATTEMPTS) return give_up(run, status, err);
        /* Waiting does not cure a backlog: its writers died before they could publish. */
        status = is_backlog ? publish(run, err) : SILT_OK;
        if (status == SILT_OK && (!is_backlog || attempt > 0))
            status = unity_pause(client, &reply, attempt, err);
        if (status != SILT_OK) return give_up(run, status, err);
    }
}

/* Staging. */

static bool differs(const table_metadata *a, const table_metadata *b, table_property property) {
    return property_is_set(a, property) != property_is_set(b, property) ||
           !str_eq(property_text(a, property), property_text(b, property));
}

/* The server checks the properties that it requires only when it is sent a protocol. */
static bool touches_contract(const table_metadata *before, const table_metadata *after) {
    static const table_property required[] = {PROPERTY_CHECKPOINT_POLICY, PROPERTY_DELETION_VECTORS,
                                              PROPERTY_IN_COMMIT_TIMESTAMPS, PROPERTY_STATS_AS_JSON,
                                              PROPERTY_STATS_AS_STRUCT};
    for (size_t i = 0; i < COUNT_OF(required); i++)
        if (differs(before, after, required[i])) return true;
    return false;
}

static str describe_commit(const commit_run *run) {
    const commit_attempt *attempt = run->attempt;
    unity_updates updates = unity_updates_begin(run->mem, run->table->state.id);
    unity_update_add_commit(&updates, &run->staged, clock_now_ms());
    const table_protocol *protocol = attempt->protocol;
    if (attempt->metadata) {
        const table_metadata *before = snapshot_metadata(attempt->previous);
        unity_update_metadata(&updates, before, attempt->metadata);
        if (!protocol && touches_contract(before, attempt->metadata))
            protocol = snapshot_protocol(attempt->previous);
    }
    if (protocol) unity_update_protocol(&updates, protocol);
    unity_update_domains(&updates, attempt->previous, attempt->domains.items,
                         attempt->domains.count);
    return unity_updates_end(&updates);
}

static silt_status stage(commit_run *run, silt_error *err) {
    const commit_attempt *attempt = run->attempt;
    str name =
        str_format(run->mem, "%020" PRId64 ".%s.json", attempt->version, uuid_new(run->mem).ptr);
    str folder = unity_staged_folder(run->mem, run->table->state.location);
    run->staged = (ratified_commit){attempt->version, location_join(run->mem, folder, name),
                                    (int64_t)attempt->lines.len, attempt->timestamp_ms};
    run->request = (unity_request){"POST", unity_delta_table_path(run->mem, run->table),
                                   describe_commit(run), .once = true};
    silt_status status =
        store_put_new(log_store(attempt->log), run->staged.location, attempt->lines, NULL, err);
    /* A staged file that the catalog never hears of is no commit, whether or not it landed. */
    return status == SILT_OUTCOME_UNKNOWN || status == SILT_EXISTS ? SILT_IO : status;
}

static silt_status check_identity(const unity_table *table, const table_metadata *metadata,
                                  silt_error *err) {
    if (!metadata || str_eq(property_text(metadata, PROPERTY_CATALOG_TABLE_ID), table->state.id))
        return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "%s belongs to the catalog, and cannot be changed",
                     property_key(PROPERTY_CATALOG_TABLE_ID));
}

static silt_status commit_staged(commit_run *run, upkeep_options *upkeep, silt_error *err) {
    TRY(stage(run, err));
    TRY(ratify(run, err));
    silt_error failure;
    if (publish(run, &failure) != SILT_OK) {
        upkeep->unpublished = true;
        monitor_warn(run->table->catalog->watch,
                     "version %" PRId64 " is committed, and the next writer will copy it into the "
                     "log, since this one could not: %s",
                     run->attempt->version, failure.message);
    }
    unity_metrics_send(run->table, unity_metrics_of(run->table, run->attempt->lines, run->mem),
                       run->mem);
    return SILT_OK;
}

/* Version 0 goes straight into the log, and registering the table ratifies it. */
static silt_status commit_first(unity_table *table, const commit_attempt *attempt,
                                silt_error *err) {
    /* Spark expects a table's creator to have made this folder, and cannot commit without it. */
    TRY(store_make_folder(log_store(attempt->log),
                          unity_staged_folder(table->mem, table->state.location), err));
    TRY(log_put_commit(attempt->log, NULL, attempt->lines, err));
    table->state.tail.latest_version = 0;
    table->first_metrics = unity_metrics_of(table, attempt->lines, table->mem);
    return SILT_OK;
}

static silt_status commit(committer *base, const commit_attempt *attempt, upkeep_options *upkeep,
                          silt_error *err) {
    unity_table *table = (unity_table *)base;
    if (table->state.forbidden & UPKEEP_CLEAN_LOG) upkeep->schedule = CLEANUP_NEVER;
    TRY(check_identity(table, attempt->metadata, err));
    if (!attempt->previous) return commit_first(table, attempt, err);
    unity_client_reread_secret(table->catalog->client);
    commit_run run = {.table = table, .attempt = attempt, .mem = arena_new()};
    silt_status status = commit_staged(&run, upkeep, err);
    arena_free(run.mem);
    return status;
}

static silt_status current_tail(committer *base, arena *mem, const log_tail **out,
                                silt_error *err) {
    const unity_table *table = (unity_table *)base;
    unity_state *state = NEW(mem, unity_state);
    if (table->is_registered) TRY(load_same_table(table, mem, state, err));
    else *state = table->state;
    *out = &state->tail;
    return SILT_OK;
}

const committer unity_committer = {.commit = commit, .tail = current_tail};
