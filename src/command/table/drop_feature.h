/* drop_feature.h: one DROP FEATURE in the making. It takes several commits, each of which leaves a
 * sound table, and each step looks at what is left to do. So one that is cut short can be run
 * again.
 */
#pragma once

#include "command/table/defining.h"

typedef struct {
    command *c;
    const sql_statement *statement;
    session_table table; /* opened again after each commit */
    table_feature feature;
} feature_drop;

/* Stages and commits a change. After SILT_CONFLICT too, `d->table` is at its latest version. */
MUST_CHECK silt_status drop_commit(feature_drop *d, const txn_change *change, silt_error *err);
/* Whether the table as it is now may lose the feature, which this sets. */
MUST_CHECK silt_status drop_check(feature_drop *d, silt_error *err);
/* Takes the feature out of use, in as many commits as that needs. */
MUST_CHECK silt_status drop_clean_up(feature_drop *d, silt_error *err);
/* Whether the table as it is now, with its files and domains, can do without the feature. */
MUST_CHECK silt_status drop_is_clean(const feature_drop *d, bool *out, silt_error *err);
