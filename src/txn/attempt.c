#include "txn/attempt.h"

#include "base/clock.h"
#include "protocol/feature.h"
#include "protocol/property.h"
#include "protocol/stats.h"

#include <inttypes.h>

#define ROW_TRACKING_DOMAIN "delta.rowTracking"

/* An attempt under construction. */
typedef struct {
    arena *mem;
    const txn *txn;
    const snapshot *previous;
    const table_metadata *metadata; /* as the commit leaves them */
    const table_protocol *protocol;
    int64_t version;
    txn_change actions;
    commit_info info;
} draft;

void change_write(strbuf *out, const txn_change *c) {
    if (c->protocol) action_write(out, &(action){ACTION_PROTOCOL, .protocol = *c->protocol});
    if (c->metadata) action_write(out, &(action){ACTION_METADATA, .metadata = *c->metadata});
    for (size_t i = 0; i < c->apps.count; i++)
        action_write(out, &(action){ACTION_TXN, .txn = c->apps.items[i]});
    for (size_t i = 0; i < c->domains.count; i++)
        action_write(out, &(action){ACTION_DOMAIN, .domain = c->domains.items[i]});
    for (size_t i = 0; i < c->removes.count; i++)
        action_write(out, &(action){ACTION_REMOVE, .remove = c->removes.items[i]});
    for (size_t i = 0; i < c->adds.count; i++)
        action_write(out, &(action){ACTION_ADD, .add = c->adds.items[i]});
    for (size_t i = 0; i < c->change_files.count; i++)
        action_write(out, &(action){ACTION_CDC, .cdc = c->change_files.items[i]});
}

isolation txn_isolation(const txn *t) {
    if (!t->changes_rows && !t->metadata && !t->protocol && !t->apps.count && !t->guards_reads)
        return ISOLATION_SNAPSHOT;
    if (txn_is_atomic(t)) return ISOLATION_SERIALIZABLE;
    str level = property_text(txn_metadata(t), PROPERTY_ISOLATION_LEVEL);
    return str_is_nocase(level, "WriteSerializable") ? ISOLATION_WRITE_SERIALIZABLE
                                                     : ISOLATION_SERIALIZABLE;
}

const char *txn_operation(const txn *t) {
    const char *first = t->steps.items[0].change.operation;
    for (size_t i = 1; i < t->steps.count; i++)
        if (strcmp(first, t->steps.items[i].change.operation) != 0) return MIXED_OPERATION;
    return first;
}

/* Those that all the statements agree on or, for a mix, the statements' names. */
static str_pairs merged_parameters(const txn *t, arena *mem) {
    txn_change merged = {0};
    if (strcmp(txn_operation(t), MIXED_OPERATION) == 0) {
        str *names = NEW_ARRAY(mem, str, t->steps.count);
        for (size_t i = 0; i < t->steps.count; i++)
            names[i] = str_from(t->steps.items[i].change.operation);
        txn_change_list(mem, &merged, "operations", names, t->steps.count);
        return merged.parameters;
    }
    const str_pairs *first = &t->steps.items[0].change.parameters;
    for (size_t p = 0; p < first->count; p++) {
        str_pair pair = first->items[p];
        bool shared = true;
        for (size_t i = 1; shared && i < t->steps.count; i++)
            shared =
                str_eq(pair.value, str_pairs_get(&t->steps.items[i].change.parameters, pair.key));
        if (shared) VEC_PUSH(mem, &merged.parameters, pair);
    }
    return merged.parameters;
}

static str_pairs summed_metrics(const txn *t, arena *mem) {
    str_pairs sums = {0};
    for (size_t i = 0; i < t->steps.count; i++) {
        const str_pairs *metrics = &t->steps.items[i].change.metrics;
        for (size_t m = 0; m < metrics->count; m++) {
            str_pair pair = metrics->items[m];
            int64_t sum = 0, value = 0;
            if (str_to_int64(str_pairs_get(&sums, pair.key), &sum) &&
                str_to_int64(pair.value, &value))
                pair.value = str_format(mem, "%" PRId64, sum + value);
            str_pairs_set(mem, &sums, pair.key, pair.value);
        }
    }
    return sums;
}

static void collect_actions(draft *d) {
    const txn *t = d->txn;
    d->actions = (txn_change){
        .metadata = t->metadata, .protocol = t->protocol, .change_files = t->change_files};
    for (size_t i = 0; i < t->apps.count; i++) {
        app_txn app = t->apps.items[i];
        if (app.is_commit_version) app.version = d->version;
        VEC_PUSH(d->mem, &d->actions.apps, app);
    }
    for (size_t i = 0; i < t->files.count; i++) {
        const file_entry *entry = t->files.items[i];
        if (entry->remove) VEC_PUSH(d->mem, &d->actions.removes, *entry->remove);
        if (entry->add) VEC_PUSH(d->mem, &d->actions.adds, *entry->add);
    }
    for (size_t i = 0; i < t->domains.count; i++)
        if (t->domains.items[i].removed || !str_is(t->domains.items[i].domain, ROW_TRACKING_DOMAIN))
            VEC_PUSH(d->mem, &d->actions.domains, t->domains.items[i]);
}

static void describe(draft *d, str txn_id) {
    static const char *const levels[] = {[ISOLATION_SNAPSHOT] = "SnapshotIsolation",
                                         [ISOLATION_WRITE_SERIALIZABLE] = "WriteSerializable",
                                         [ISOLATION_SERIALIZABLE] = "Serializable"};
    const txn *t = d->txn;
    d->info = (commit_info){
        .timestamp = clock_now_ms(),
        .has_read_version = t->base != NULL,
        .read_version = t->base ? snapshot_version(t->base) : 0,
        .has_is_blind_append = true,
        .is_blind_append = t->reads.count == 0 && d->actions.removes.count == 0 && !t->exclusive,
        .operation = str_from(txn_operation(t)),
        .operation_parameters = merged_parameters(t, d->mem),
        .operation_metrics = summed_metrics(t, d->mem),
        .isolation_level = str_from(levels[txn_isolation(t)]),
        .user_metadata = t->options.user_metadata,
        .user_name = t->options.user_name,
        .engine_info = STR("silt/" SILT_VERSION),
        .txn_id = txn_id,
    };
    if (t->rewrites.count) { /* some may have been given up since they were counted */
        txn_change_rewrite_metrics(d->mem, &d->actions);
        d->info.operation_metrics = d->actions.metrics;
    }
    if (feature_enabled(d->protocol, d->metadata, FEATURE_ROW_TRACKING))
        VEC_PUSH(d->mem, &d->info.tags,
                 (str_pair){STR("delta.rowTracking.preserved"), STR("true")});
}

/* Row ids. */

static silt_status raise_to_mark(draft *d, const domain_metadata *domain, int64_t *mark,
                                 silt_error *err) {
    if (!domain || domain->removed) return SILT_OK;
    yyjson_val *configuration = NULL;
    TRY(json_parse(d->mem, domain->configuration, 0, &configuration, err));
    int64_t value = json_get_int(configuration, "rowIdHighWaterMark", INT64_MIN);
    if (value < -1)
        return error_set(err, SILT_CORRUPT, NULL,
                         "its " ROW_TRACKING_DOMAIN " domain has no high-water mark");
    if (value > *mark) *mark = value;
    return SILT_OK;
}

static silt_status number_file(add_file *file, int64_t *mark, silt_error *err) {
    int64_t rows = 0, first = *mark;
    if (!stats_num_records(file->stats, &rows))
        return error_set(err, SILT_UNSUPPORTED, "Rewrite the file with OPTIMIZE first.",
                         "file \"%.*s\" has no row count in its statistics", STR_ARG(file->path));
    if (rows < 0 || first == INT64_MAX || __builtin_add_overflow(first, rows, mark))
        return error_set(err, SILT_LIMIT, NULL, "its row ids have run out");
    file->base_row_id = first + 1;
    file->has_base_row_id = true;
    return SILT_OK;
}

static silt_status assign_row_ids(draft *d, silt_error *err) {
    if (!protocol_supports(d->protocol, FEATURE_ROW_TRACKING) ||
        property_bool(d->metadata, PROPERTY_ROW_TRACKING_SUSPENDED))
        return SILT_OK;
    int64_t committed = -1;
    if (d->previous)
        TRY(raise_to_mark(d, snapshot_domain(d->previous, STR(ROW_TRACKING_DOMAIN)), &committed,
                          err));
    int64_t mark = committed;
    const domain_list *staged = &d->txn->domains; /* a clone brings its source's mark */
    for (size_t i = 0; i < staged->count; i++)
        if (str_is(staged->items[i].domain, ROW_TRACKING_DOMAIN))
            TRY(raise_to_mark(d, &staged->items[i], &mark, err));

    for (size_t i = 0; i < d->actions.adds.count; i++) {
        add_file *file = &d->actions.adds.items[i];
        if (!file->has_base_row_id) TRY(number_file(file, &mark, err));
        if (!file->has_default_row_commit_version) file->default_row_commit_version = d->version;
        file->has_default_row_commit_version = true;
    }
    if (mark > committed) {
        str text = str_format(d->mem, "{\"rowIdHighWaterMark\":%" PRId64 "}", mark);
        VEC_PUSH(d->mem, &d->actions.domains,
                 (domain_metadata){.domain = STR(ROW_TRACKING_DOMAIN), .configuration = text});
    }
    return SILT_OK;
}

/* In-commit timestamps. */

static void set_or_unset(arena *mem, table_metadata *metadata, table_property key, int64_t value) {
    if (value >= 0) property_set(mem, metadata, key, str_format(mem, "%" PRId64, value));
    else str_pairs_remove(&metadata->configuration, str_from(property_key(key)));
}

static void stamp(draft *d) {
    const snapshot *previous = d->previous;
    bool enabled = feature_enabled(d->protocol, d->metadata, FEATURE_IN_COMMIT_TIMESTAMP);
    int64_t since_version = -1, since_time = -1;
    if (enabled) {
        if (previous && d->info.timestamp <= snapshot_timestamp(previous))
            d->info.timestamp = snapshot_timestamp(previous) + 1;
        d->info.in_commit_timestamp = d->info.timestamp;
        d->info.has_in_commit_timestamp = true;
    }
    if (enabled && previous) {
        const table_metadata *before = snapshot_metadata(previous);
        bool was =
            feature_enabled(snapshot_protocol(previous), before, FEATURE_IN_COMMIT_TIMESTAMP);
        since_version = was ? property_int(before, PROPERTY_ICT_ENABLEMENT_VERSION) : d->version;
        since_time =
            was ? property_int(before, PROPERTY_ICT_ENABLEMENT_TIMESTAMP) : d->info.timestamp;
    }
    /* These two are facts of this log, whatever a RESTORE, CLONE or REPLACE brings with it. */
    if (!d->actions.metadata && since_version != d->version) return;
    table_metadata *metadata = metadata_copy(d->mem, d->metadata);
    set_or_unset(d->mem, metadata, PROPERTY_ICT_ENABLEMENT_VERSION, since_version);
    set_or_unset(d->mem, metadata, PROPERTY_ICT_ENABLEMENT_TIMESTAMP, since_time);
    d->actions.metadata = metadata;
}

silt_status attempt_make(const txn *t, const snapshot *previous, str txn_id, arena *mem,
                         commit_attempt *out, silt_error *err) {
    draft d = {
        .mem = mem,
        .txn = t,
        .previous = previous,
        .metadata = txn_metadata(t),
        .protocol = t->protocol || !previous ? t->protocol : snapshot_protocol(previous),
        .version = previous ? snapshot_version(previous) + 1 : 0,
    };
    collect_actions(&d);
    describe(&d, txn_id);
    stamp(&d);
    silt_status status = assign_row_ids(&d, err);
    if (status != SILT_OK)
        return error_prefix(err, status, "could not assign row ids in table \"%.*s\"",
                            STR_ARG(log_root(t->log)));

    strbuf lines = {.mem = mem};
    action_write(&lines, &(action){ACTION_COMMIT_INFO, .commit_info = d.info});
    change_write(&lines, &d.actions);
    *out = (commit_attempt){.log = t->log,
                            .previous = previous,
                            .version = d.version,
                            .timestamp_ms = d.info.timestamp,
                            .txn_id = txn_id,
                            .lines = strbuf_str(&lines),
                            .metrics = d.info.operation_metrics,
                            .metadata = d.actions.metadata,
                            .protocol = d.actions.protocol,
                            .domains = d.actions.domains};
    return SILT_OK;
}
