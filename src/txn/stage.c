/* Staging: each statement's change is kept as a step, and folded into the one commit. */
#include "base/uri.h"
#include "protocol/feature_drop.h"
#include "txn/rewrites.h"

#include <assert.h>

static bool has_actions(const txn_change *c) {
    return c->adds.count || c->removes.count || c->change_files.count || c->metadata ||
           c->protocol || c->apps.count || c->domains.count || c->drops;
}

static bool removes_rows(const txn_change *change) {
    return change->removes.count && change->removes.items[0].file.data_change;
}

static bool changes_rows(const txn_change *change) {
    return removes_rows(change) || (change->adds.count && change->adds.items[0].data_change);
}

static bool rearranges_rows(const txn_change *change) {
    return change->removes.count && !changes_rows(change);
}

static silt_status check_change(txn *t, const txn_change *change, silt_error *err) {
    assert(!t->prepared && t->rewrites.count == 0);
    assert(change->rewrites.count == 0 ||
           (t->steps.count == 0 && !change->metadata && !changes_rows(change)));
    assert(txn_metadata(t) || (change->metadata && change->protocol));
    TRY(txn_check_fence(t, err));
    /* A change of metadata alone is judged by what it leaves, so that it can end a promise. */
    if (!change->metadata || change->adds.count || change->removes.count)
        TRY(txn_check_writable(t, removes_rows(change), err));
    str root = log_root(t->log);
    if (change->metadata || change->protocol) {
        silt_status status =
            protocol_check_writable(change->protocol ? change->protocol : txn_protocol(t),
                                    change->metadata ? change->metadata : txn_metadata(t), err);
        if (status != SILT_OK)
            return error_prefix(err, status, "could not change table \"%.*s\"", STR_ARG(root));
    }
    /* Streaming readers would take the moved rows for new ones, or miss the new ones. */
    if ((t->changes_rows && rearranges_rows(change)) ||
        (t->rearranges_rows && changes_rows(change)))
        return error_set(err, SILT_UNSUPPORTED, "COMMIT between the two statements.",
                         "one transaction cannot both change and compact the rows of table "
                         "\"%.*s\"",
                         STR_ARG(root));
    return SILT_OK;
}

static txn_change change_copy(arena *mem, const txn_change *from) {
    txn_change to = {
        .operation = str_cstr(mem, str_from(from->operation)),
        .parameters = str_pairs_copy(mem, &from->parameters),
        .metrics = str_pairs_copy(mem, &from->metrics),
        .metadata = from->metadata ? metadata_copy(mem, from->metadata) : NULL,
        .protocol = from->protocol ? protocol_copy(mem, from->protocol) : NULL,
    };
    for (size_t i = 0; i < from->adds.count; i++)
        VEC_PUSH(mem, &to.adds, add_file_copy(mem, &from->adds.items[i]));
    for (size_t i = 0; i < from->removes.count; i++)
        VEC_PUSH(mem, &to.removes, remove_file_copy(mem, &from->removes.items[i]));
    for (size_t i = 0; i < from->change_files.count; i++)
        VEC_PUSH(mem, &to.change_files, cdc_file_copy(mem, &from->change_files.items[i]));
    for (size_t i = 0; i < from->rewrites.count; i++)
        VEC_PUSH(mem, &to.rewrites, from->rewrites.items[i]);
    for (size_t i = 0; i < from->apps.count; i++) {
        app_txn app = from->apps.items[i];
        app.app_id = str_copy(mem, app.app_id);
        VEC_PUSH(mem, &to.apps, app);
    }
    for (size_t i = 0; i < from->domains.count; i++) {
        domain_metadata domain = from->domains.items[i];
        domain.domain = str_copy(mem, domain.domain);
        domain.configuration = str_copy(mem, domain.configuration);
        VEC_PUSH(mem, &to.domains, domain);
    }
    return to;
}

static const table_protocol *with_feature(arena *mem, const table_protocol *protocol,
                                          table_feature feature, bool wanted) {
    if (protocol_supports(protocol, feature) == wanted) return protocol;
    if (!wanted) return protocol_without(mem, protocol, feature, false);
    table_protocol *raised = protocol_copy(mem, protocol);
    protocol_add_feature(mem, raised, feature);
    return raised;
}

/* These two features say where the table is, whatever a CLONE, RESTORE or property brings. */
static const table_protocol *placed_protocol(const txn *t, const table_protocol *given,
                                             bool drops) {
    if (t->options.switches_atomic ||
        (!given && drops == protocol_supports(txn_protocol(t), FEATURE_DROPPED)))
        return given;
    const table_protocol *protocol =
        with_feature(t->mem, given ? given : txn_protocol(t), FEATURE_DROPPED, drops);
    return with_feature(t->mem, protocol, FEATURE_ATOMIC_SCHEMA, txn_is_atomic(t));
}

file_entry *txn_file_entry(txn *t, str path) {
    str location = location_resolve(t->mem, log_root(t->log), path);
    file_entry *entry = map_get(&t->files_by_location, location);
    if (entry) return entry;
    entry = NEW(t->mem, file_entry);
    entry->location = location;
    map_put(&t->files_by_location, location, entry);
    VEC_PUSH(t->mem, &t->files, entry);
    return entry;
}

static void fold_remove(txn *t, const remove_file *removal) {
    file_entry *entry = txn_file_entry(t, removal->file.path);
    /* What only this transaction added needs no tombstone: nobody has seen it. */
    if (!entry->add || entry->restated) {
        if (!entry->logged_path.ptr) entry->logged_path = removal->file.path;
        remove_file *tombstone = NEW(t->mem, remove_file);
        *tombstone = *removal;
        tombstone->file.path = entry->logged_path;
        entry->remove = tombstone;
    }
    entry->add = NULL;
    entry->restated = false;
}

static void fold_add(txn *t, const add_file *file, bool restates) {
    file_entry *entry = txn_file_entry(t, file->path);
    if (entry->remove && dv_equal(entry->remove->file.deletion_vector, file->deletion_vector)) {
        entry->remove = NULL; /* it is back as it was, and one commit may not say both */
        restates = true;
    }
    if (!restates) {
        entry->add = file;
        return;
    }
    add_file *again = NEW(t->mem, add_file);
    *again = *file;
    /* Other engines would take another spelling of its path for a second file. */
    if (entry->logged_path.ptr && (!entry->add || entry->restated))
        again->path = entry->logged_path;
    again->data_change = entry->add && entry->add->data_change;
    if (!entry->add) entry->restated = true;
    entry->add = again;
}

static void fold_app(txn *t, app_txn app) {
    txn_read_app(t, app.app_id);
    size_t *position = map_get(&t->app_positions, app.app_id);
    if (position) {
        t->apps.items[*position] = app;
        return;
    }
    position = NEW(t->mem, size_t);
    *position = t->apps.count;
    map_put(&t->app_positions, app.app_id, position);
    VEC_PUSH(t->mem, &t->apps, app);
}

static void fold_domain(txn *t, domain_metadata domain) {
    for (size_t i = 0; i < t->domains.count; i++) {
        if (!str_eq(t->domains.items[i].domain, domain.domain)) continue;
        t->domains.items[i] = domain;
        return;
    }
    VEC_PUSH(t->mem, &t->domains, domain);
}

static void fold_change(txn *t, const txn_change *change) {
    bool restates = change->removes.count == 0 && !changes_rows(change);
    for (size_t i = 0; i < change->removes.count; i++) fold_remove(t, &change->removes.items[i]);
    for (size_t i = 0; i < change->adds.count; i++) fold_add(t, &change->adds.items[i], restates);
    for (size_t i = 0; i < change->change_files.count; i++)
        VEC_PUSH(t->mem, &t->change_files, change->change_files.items[i]);
    for (size_t i = 0; i < change->apps.count; i++) fold_app(t, change->apps.items[i]);
    for (size_t i = 0; i < change->domains.count; i++) fold_domain(t, change->domains.items[i]);
    if (change->metadata) t->metadata = change->metadata;
    /* Restating the protocol would make a needless conflict of another writer's upgrade. */
    if (change->protocol && !(txn_protocol(t) && protocol_equal(txn_protocol(t), change->protocol)))
        t->protocol = change->protocol;
    t->changes_rows |= changes_rows(change);
    t->rearranges_rows |= rearranges_rows(change);
}

static silt_status mention_files(txn *t, const txn_change *change, silt_error *err) {
    for (size_t i = 0; i < change->adds.count; i++)
        TRY(txn_mention(t, &change->adds.items[i], err));
    for (size_t i = 0; i < change->change_files.count; i++)
        TRY(txn_mention(t, &(add_file){.path = change->change_files.items[i].path}, err));
    return SILT_OK;
}

silt_status txn_stage(txn *t, const txn_change *change, silt_error *err) {
    if (!has_actions(change) && !change->even_if_empty) {
        txn_discard_statement(t);
        return SILT_OK;
    }
    TRY(check_change(t, change, err));
    txn_step step = {.change = change_copy(t->mem, change)};
    step.change.protocol = placed_protocol(t, step.change.protocol, change->drops);
    TRY(txn_snapshot(t, &step.before, err));
    TRY(mention_files(t, &step.change, err));

    fold_change(t, &step.change);
    rewrites_stage(t, &step.change);
    VEC_PUSH(t->mem, &t->steps, step);
    t->owned_by_steps = t->owned.count;
    t->even_if_empty |= change->even_if_empty;
    t->exclusive |= change->exclusive;
    t->options.upkeep.checkpoint |= change->checkpoint;
    return SILT_OK;
}

bool txn_has_changes(const txn *t) {
    if (t->even_if_empty || t->metadata || t->protocol || t->apps.count || t->domains.count)
        return true;
    for (size_t i = 0; i < t->files.count; i++)
        if (t->files.items[i]->add || t->files.items[i]->remove) return true;
    return false;
}
