/* snapshot.h: a table as it stood at one version. What a snapshot says never changes. Its protocol,
 * metadata, application versions and domains are at hand; its files are read on first use, so an
 * append does not pay for them.
 *
 * Ownership: snapshots are counted. All that a snapshot hands out lives until its last release. */
#pragma once

#include "log/files/file_list.h"
#include "protocol/action.h"

typedef struct snapshot snapshot;
typedef struct delta_log delta_log;

snapshot *snapshot_retain(snapshot *snap); /* returns `snap`; accepts NULL */
void snapshot_release(snapshot *snap);     /* accepts NULL */
/* Hands the caller's reference to `mem`, which releases it when freed. Returns `snap`. */
snapshot *snapshot_keep(snapshot *snap, arena *mem);

delta_log *snapshot_log(const snapshot *snap);
str snapshot_root(const snapshot *snap);
int64_t snapshot_version(const snapshot *snap);
/* `snap` itself, or the snapshot under its uncommitted actions; NULL for a table being created. */
const snapshot *snapshot_committed(const snapshot *snap);
/* This version's in-commit timestamp if it has one, and else when its commit file was written. It
 * is what the next commit's in-commit timestamp must exceed; history.h has the times users see. */
int64_t snapshot_timestamp(const snapshot *snap);

const table_protocol *snapshot_protocol(const snapshot *snap);
const table_metadata *snapshot_metadata(const snapshot *snap);
const table_schema *snapshot_schema(const snapshot *snap);
/* NULL if the application has none. Expiry is the caller's to judge. */
const app_txn *snapshot_app_txn(const snapshot *snap, str app_id);
const app_txn *snapshot_app_txns(const snapshot *snap, size_t *count); /* sorted by id */
/* Live domains only. NULL if there is none of that name. */
const domain_metadata *snapshot_domain(const snapshot *snap, str domain);
const domain_metadata *snapshot_domains(const snapshot *snap, size_t *count);

/* The live files, oldest commit first. May read the log, so call it on the statement's thread. */
MUST_CHECK silt_status snapshot_files(snapshot *snap, const file_list **out, silt_error *err);
