/* feature.h: table features: which a protocol has, and which silt can honour.
 * Errors are SILT_UNSUPPORTED and name the feature; the caller adds the table. */
#pragma once

#include "protocol/action.h"

/* From these protocol versions on, features are listed by name. */
enum { READER_WITH_FEATURES = 3, WRITER_WITH_FEATURES = 7 };

typedef enum {
    FEATURE_APPEND_ONLY,
    FEATURE_INVARIANTS,
    FEATURE_CHECK_CONSTRAINTS,
    FEATURE_CHANGE_DATA_FEED,
    FEATURE_GENERATED_COLUMNS,
    FEATURE_COLUMN_MAPPING,
    FEATURE_IDENTITY_COLUMNS,
    FEATURE_COLUMN_DEFAULTS,
    FEATURE_DELETION_VECTORS,
    FEATURE_ROW_TRACKING,
    FEATURE_TIMESTAMP_NTZ,
    FEATURE_DOMAIN_METADATA,
    FEATURE_V2_CHECKPOINT,
    FEATURE_CLUSTERING,
    FEATURE_VACUUM_PROTOCOL_CHECK,
    FEATURE_IN_COMMIT_TIMESTAMP,
    FEATURE_TYPE_WIDENING,
    FEATURE_VARIANT,
    FEATURE_VARIANT_SHREDDING,
    FEATURE_CATALOG_MANAGED,
    FEATURE_CHECKPOINT_PROTECTION,
    FEATURE_MATERIALIZE_PARTITION_COLUMNS,
    FEATURE_ICEBERG_COMPAT_V1,
    FEATURE_ICEBERG_COMPAT_V2,
    FEATURE_ICEBERG_COMPAT_V3,
    FEATURE_COLLATIONS,
    FEATURE_GEOSPATIAL,
    FEATURE_ATOMIC_SCHEMA, /* silt's own two: see docs/atomic-format.md */
    FEATURE_DROPPED,
    FEATURE_COUNT
} table_feature;

const char *feature_name(table_feature feature);
MUST_CHECK bool feature_from_name(str name, table_feature *out); /* in any case; old names too */
bool feature_is_legacy(table_feature feature); /* an old protocol version implies it */
/* Whether a property switches it on, whatever the protocol says. */
bool feature_is_requested(const table_metadata *metadata, table_feature feature);

/* Listed (under its preview name too), or implied by an old protocol version. */
bool protocol_supports(const table_protocol *protocol, table_feature feature);
/* Supported, and switched on where a property does that: delta.appendOnly, enableChangeDataFeed,
 * enableDeletionVectors, enableRowTracking, enableInCommitTimestamps, enableTypeWidening,
 * columnMapping.mode and so on. Row ids are assigned whenever row tracking is merely supported. */
bool feature_enabled(const table_protocol *protocol, const table_metadata *metadata,
                     table_feature feature);
/* Whether new data files hold this column. */
bool field_is_stored(const table_protocol *protocol, const table_metadata *metadata,
                     const schema_field *field);
/* Every feature by name, implied ones included, sorted: DESCRIBE DETAIL's tableFeatures. */
str_list protocol_feature_names(arena *mem, const table_protocol *protocol);

MUST_CHECK silt_status protocol_check_readable(const table_protocol *protocol, silt_error *err);
/* Also covers upkeep: checkpoints, clean-up and VACUUM. */
MUST_CHECK silt_status protocol_check_writable(const table_protocol *protocol,
                                               const table_metadata *metadata, silt_error *err);

/* Raises `protocol` as little as will support `feature` and those it depends on. */
void protocol_add_feature(arena *mem, table_protocol *protocol, table_feature feature);
/* Raises `protocol` to support all that `other` does, as RESTORE and REPLACE must. */
void protocol_merge(arena *mem, table_protocol *protocol, const table_protocol *other);
bool protocol_equal(const table_protocol *a, const table_protocol *b);
