#include "protocol/feature.h"
#include "txn/state.h"

#include <inttypes.h>

txn *txn_begin(delta_log *log, snapshot *base, const txn_options *options) {
    arena *mem = arena_new();
    txn *t = NEW(mem, txn);
    t->mem = t->read_apps.mem = t->files_by_location.mem = t->mentioned.mem = mem;
    t->app_positions.mem = mem;
    t->log = log;
    t->base = t->view = base ? snapshot_keep(snapshot_retain(base), mem) : NULL;
    t->previous = snapshot_retain(base);
    t->place.read_version = base ? snapshot_version(base) : -1;
    t->options = *options;
    t->options.user_metadata = str_copy(mem, options->user_metadata);
    t->options.user_name = str_copy(mem, options->user_name);
    return t;
}

void txn_free(txn *t) {
    if (!t) return;
    if (!t->keeps_files) txn_delete_files(t, t->owned.items, t->owned.count);
    snapshot_release(t->previous);
    arena_free(t->mem);
}

snapshot *txn_base(const txn *t) {
    return t->base;
}

silt_status txn_newest_tail(const txn *t, arena *mem, const log_tail **out, silt_error *err) {
    committer *catalog = t->options.committer;
    *out = NULL;
    return catalog ? catalog->tail(catalog, mem, out, err) : SILT_OK;
}

arena *txn_arena(txn *t) {
    return t->mem;
}

const table_metadata *txn_metadata(const txn *t) {
    if (t->metadata || !t->base) return t->metadata;
    return snapshot_metadata(t->base);
}

const table_protocol *txn_protocol(const txn *t) {
    if (t->protocol || !t->base) return t->protocol;
    return snapshot_protocol(t->base);
}

static silt_status view_next_step(txn *t, silt_error *err) {
    arena *scratch = arena_new();
    strbuf lines = {.mem = scratch};
    change_write(&lines, &t->steps.items[t->viewed_steps].change);
    snapshot *next = NULL;
    silt_status status = snapshot_with_actions(t->log, t->view, strbuf_str(&lines), &next, err);
    arena_free(scratch);
    TRY(status);
    t->view = snapshot_keep(next, t->mem);
    t->viewed_steps++;
    return SILT_OK;
}

silt_status txn_snapshot(txn *t, snapshot **out, silt_error *err) {
    while (t->viewed_steps < t->steps.count) TRY(view_next_step(t, err));
    *out = t->view;
    return SILT_OK;
}

bool txn_is_atomic(const txn *t) {
    return t->options.committer && t->options.committer->joint;
}

silt_status txn_check_fence(const txn *t, silt_error *err) {
    if (txn_is_atomic(t) || t->options.switches_atomic || !t->base ||
        !protocol_supports(snapshot_protocol(t->base), FEATURE_ATOMIC_SCHEMA))
        return SILT_OK;
    return error_set(err, SILT_DENIED,
                     "Open its warehouse, and use its name there. If an ALTER SCHEMA ... SET "
                     "(atomic = ...) was cut short, run it again. CLONE makes an ordinary copy.",
                     "table \"%.*s\" is in an atomic schema, and is written only through that",
                     STR_ARG(log_root(t->log)));
}

silt_status txn_check_writable(txn *t, bool removes_rows, silt_error *err) {
    TRY(txn_check_fence(t, err));
    const table_metadata *metadata = txn_metadata(t);
    if (!metadata) return SILT_OK;
    str root = log_root(t->log);
    silt_status status = protocol_check_writable(txn_protocol(t), metadata, err);
    if (status != SILT_OK)
        return error_prefix(err, status, "could not write to table \"%.*s\"", STR_ARG(root));
    if (removes_rows && feature_enabled(txn_protocol(t), metadata, FEATURE_APPEND_ONLY))
        return error_set(err, SILT_DENIED,
                         "To allow it: ALTER TABLE ... SET TBLPROPERTIES ('delta.appendOnly' = "
                         "'false').",
                         "table \"%.*s\" is append-only (delta.appendOnly), so its rows cannot be "
                         "changed or removed",
                         STR_ARG(root));
    return SILT_OK;
}

void txn_read_rows(txn *t, const predicate *condition, row_finder finder) {
    const read_entry *last = t->reads.count ? &t->reads.items[t->reads.count - 1] : NULL;
    if (last && !last->condition && !last->finder.find) return; /* that covers everything */
    const predicate *copy = condition ? predicate_copy(t->mem, condition) : NULL;
    VEC_PUSH(t->mem, &t->reads, (read_entry){copy, finder});
}

void txn_read(txn *t, const predicate *condition) {
    txn_read_rows(t, condition, (row_finder){0});
}

void txn_read_app(txn *t, str app_id) {
    if (!map_get(&t->read_apps, app_id)) map_put(&t->read_apps, str_copy(t->mem, app_id), t);
}

bool txn_has_reads(const txn *t) {
    return t->reads.count > 0 || t->read_apps.count > 0;
}

void txn_guard_reads(txn *t) {
    t->guards_reads = true;
}

void txn_set_feed_writer(txn *t, feed_writer writer) {
    t->feed = writer;
}

void txn_change_metric(arena *mem, txn_change *change, const char *name, int64_t value) {
    str_pairs_set(mem, &change->metrics, str_from(name), str_format(mem, "%" PRId64, value));
}

void txn_change_list(arena *mem, txn_change *change, const char *name, const str *items,
                     size_t count) {
    strbuf list = {.mem = mem};
    json_quote_list(&list, items, count);
    str_pairs_set(mem, &change->parameters, str_from(name), strbuf_str(&list));
}
