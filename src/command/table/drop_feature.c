/* ALTER TABLE ... DROP FEATURE: its course, and the downgrade of the protocol.
 *
 * A reader that lacks the feature must never replay a commit that uses it. So either checkpoints
 * are put in its way, which checkpointProtection keeps from being cleaned away too soon, or, with
 * TRUNCATE HISTORY, those commits are deleted once they are old enough. */
#include "command/table/drop_feature.h"

#include "base/clock.h"
#include "command/table/alter.h"
#include "log/checkpoint/write.h"
#include "log/retention/cleanup.h"
#include "log/retention/feature_traces.h"
#include "log/retention/retention.h"
#include "protocol/feature_drop.h"
#include "protocol/property.h"

#include <inttypes.h>

#define TRUNCATION_RETENTION "delta.dropFeatureTruncateHistory.retentionDuration"

/* As in Spark: a reader that finds one of them damaged falls back on the next. */
enum { BARRIER_CHECKPOINTS = 3 };

static int64_t current_version(const feature_drop *d) {
    return snapshot_version(d->table.snapshot);
}

static silt_status add_barrier(feature_drop *d, silt_error *err) {
    TRY(drop_commit(d, &(txn_change){.operation = "Empty Commit", .even_if_empty = true}, err));
    return checkpoint_write(d->table.snapshot, err);
}

/* The downgrade. */

static silt_status in_use_again(silt_error *err) {
    return error_set(err, SILT_CONFLICT, "Stop that writer, and run the statement again.",
                     "commit conflict: another writer has used it meanwhile");
}

/* Other writers may have committed since `*checked`, when the table was last found clean. */
static silt_status check_still_clean(feature_drop *d, int64_t *checked, silt_error *err) {
    bool clean = false;
    int64_t used = -1;
    TRY(drop_check(d, err));
    TRY(drop_is_clean(d, &clean, err));
    if (clean && feature_shuts_out_readers(d->c->mem, d->feature))
        TRY(traces_last_version(d->table.snapshot, d->feature, *checked + 1, false, &used, err));
    *checked = current_version(d);
    return clean && used < 0 ? SILT_OK : in_use_again(err);
}

static txn_change downgrade_of(const feature_drop *d, bool protects) {
    arena *mem = d->c->mem;
    const snapshot *snap = d->table.snapshot;
    table_metadata *metadata = metadata_copy(mem, snapshot_metadata(snap));
    metadata_forget_feature(mem, metadata, d->feature);
    if (protects)
        property_set(mem, metadata, PROPERTY_CHECKPOINT_PROTECTION_VERSION,
                     str_format(mem, "%" PRId64, current_version(d) + 1));
    txn_change change = {.operation = "DROP FEATURE",
                         .metadata = metadata,
                         .protocol =
                             protocol_without(mem, snapshot_protocol(snap), d->feature, protects),
                         .exclusive = true, /* it holds only for the version that was checked */
                         .checkpoint = protects};
    const domain_metadata *marks = snapshot_domain(snap, STR("delta.rowTracking"));
    if (marks && d->feature == FEATURE_ROW_TRACKING)
        VEC_PUSH(mem, &change.domains,
                 (domain_metadata){marks->domain, marks->configuration, .removed = true});
    str_pairs_set(mem, &change.parameters, STR("featureName"), d->statement->alter.feature);
    str_pairs_set(mem, &change.parameters, STR("truncateHistory"),
                  d->statement->alter.truncate_history ? STR("true") : STR("false"));
    return change;
}

static silt_status downgrade(feature_drop *d, int64_t checked, bool protects, silt_error *err) {
    for (int losses = 0;; losses++) {
        TRY(check_still_clean(d, &checked, err));
        txn_change change = downgrade_of(d, protects);
        TRY(txn_stage(d->table.txn, &change, err));
        silt_status status = session_commit_last(d->c->session, &d->table, err);
        if (status != SILT_CONFLICT || losses >= session_settings(d->c->session)->commit_retries)
            return status;
    }
}

static silt_status drop_behind_checkpoints(feature_drop *d, silt_error *err) {
    TRY(drop_clean_up(d, err));
    int64_t checked = current_version(d);
    bool protects = feature_shuts_out_readers(d->c->mem, d->feature);
    TRY(check_still_clean(d, &checked, err));
    for (int i = 0; protects && i < BARRIER_CHECKPOINTS; i++) TRY(add_barrier(d, err));
    return downgrade(d, checked, protects, err);
}

/* TRUNCATE HISTORY. */

static silt_status truncation_retention(const feature_drop *d, int64_t *ms, silt_error *err) {
    str text = str_pairs_get(&snapshot_metadata(d->table.snapshot)->configuration,
                             STR(TRUNCATION_RETENTION));
    *ms = MS_PER_DAY;
    if (text.ptr) TRY(interval_parse(text, ms, err));
    /* As for any clean-up: a writer that has stalled could make a removed version again. */
    if (*ms < MS_PER_DAY && session_settings(d->c->session)->retention_check) *ms = MS_PER_DAY;
    return SILT_OK;
}

/* The newest of the versions from `first` on that has to go before the feature can; or -1. */
static silt_status find_version_to_go(const feature_drop *d, const log_listing *listing,
                                      int64_t first, int64_t *out, silt_error *err) {
    if (d->feature != FEATURE_CHECKPOINT_PROTECTION) {
        /* No reader can start before the oldest checkpoint. */
        version_ranges readable = listing_rebuildable(listing, d->c->mem);
        while (first < current_version(d) && !version_ranges_hold(&readable, first)) first++;
        return traces_last_version(d->table.snapshot, d->feature, first, true, out, err);
    }
    int64_t protected =
        property_int(snapshot_metadata(d->table.snapshot), PROPERTY_CHECKPOINT_PROTECTION_VERSION);
    *out = first < protected ? protected - 1 : -1;
    return SILT_OK;
}

/* Deletes nothing unless that lets the feature go. */
static silt_status truncate_history(feature_drop *d, silt_error *err) {
    arena *mem = d->c->mem;
    int64_t retention_ms = 0, waiting = -1;
    log_listing listing;
    cleanup_plan plan;
    TRY(truncation_retention(d, &retention_ms, err));
    TRY(listing_read(d->table.log, 0, mem, &listing, err));
    TRY(cleanup_plan_truncation(d->table.snapshot, &listing, retention_ms, mem, &plan, err));
    int64_t first = listing.commits.count > 0 ? listing.commits.items[0].version : 0;
    if (plan.doomed.count > 0 && plan.boundary > first) first = plan.boundary;
    TRY(find_version_to_go(d, &listing, first, &waiting, err));
    if (waiting < 0) return cleanup_run(d->table.snapshot, &plan, err);
    if (plan.obstacle == CLEANUP_DISABLED)
        return error_set(err, SILT_INVALID, "Unset that property, and run this again.",
                         "its history cannot be truncated while %s is false",
                         property_key(PROPERTY_EXPIRED_LOG_CLEANUP));
    str hint = str_format(mem, "Run the same statement again in %s.",
                          duration_text(retention_ms, mem).ptr);
    return error_set(err, SILT_INVALID, hint.ptr,
                     "the table is ready to lose it, but the history up to version %" PRId64
                     " needs it and is too recent to delete",
                     waiting);
}

/* With the history gone, there is nothing left to protect. */
static silt_status end_protection(feature_drop *d, silt_error *err) {
    arena *mem = d->c->mem;
    str key = str_from(property_key(PROPERTY_CHECKPOINT_PROTECTION_VERSION));
    table_metadata *metadata = metadata_copy(mem, snapshot_metadata(d->table.snapshot));
    if (!property_is_set(metadata, PROPERTY_CHECKPOINT_PROTECTION_VERSION)) return SILT_OK;
    TRY(truncate_history(d, err));
    property_set_named(mem, metadata, key, STR_NULL);
    txn_change change = {.operation = "UNSET TBLPROPERTIES", .metadata = metadata};
    txn_change_list(mem, &change, "properties", &key, 1);
    str_pairs_set(mem, &change.parameters, STR("ifExists"), STR("true"));
    return drop_commit(d, &change, err);
}

static silt_status drop_with_history(feature_drop *d, silt_error *err) {
    if (d->feature == FEATURE_CHECKPOINT_PROTECTION) {
        TRY(end_protection(d, err));
        return downgrade(d, current_version(d), false, err);
    }
    TRY(drop_clean_up(d, err));
    /* The history can be cut here, even if no one writes to the table from now on. */
    TRY(add_barrier(d, err));
    TRY(truncate_history(d, err));
    return downgrade(d, current_version(d), false, err);
}

static silt_status drop_feature(feature_drop *d, silt_error *err) {
    if (protocol_supports(snapshot_protocol(d->table.snapshot), FEATURE_ATOMIC_SCHEMA))
        return error_set(err, SILT_DENIED, "ALTER SCHEMA ... SET (atomic = false) first.",
                         "it is in an atomic schema");
    if (d->table.tail)
        return error_set(err, SILT_DENIED, "Drop it through the catalog's own engine.",
                         "its catalog manages the table's protocol and history");
    TRY(drop_check(d, err));
    return (d->statement->alter.truncate_history ? drop_with_history
                                                 : drop_behind_checkpoints)(d, err);
}

silt_status alter_drop_feature(command *c, const sql_statement *s, session_table *table,
                               silt_error *err) {
    TRY(session_check_no_transaction(c->session, "DROP FEATURE", err));
    feature_drop d = {.c = c, .statement = s, .table = *table};
    silt_status status = drop_feature(&d, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "could not drop feature %.*s from table \"%.*s\"",
                        STR_ARG(str_clip(s->alter.feature, 100)), STR_ARG(table->name));
}
