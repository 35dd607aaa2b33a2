/* property.h: table properties, with their defaults. Whether a feature is on is asked with
 * feature_enabled. Keys match without regard to case. */
#pragma once

#include "protocol/action.h"

#define PROPERTY_CONSTRAINT_PREFIX                                                                 \
    "delta.constraints." /* then the name; the value is Spark SQL                                  \
                          */
#define PROPERTY_FEATURE_PREFIX "delta.feature."

typedef enum {
    /* property_bool */
    PROPERTY_APPEND_ONLY,
    PROPERTY_CHANGE_DATA_FEED,
    PROPERTY_DELETION_VECTORS,
    PROPERTY_ROW_TRACKING,
    PROPERTY_ROW_TRACKING_SUSPENDED,
    PROPERTY_IN_COMMIT_TIMESTAMPS,
    PROPERTY_TYPE_WIDENING,
    PROPERTY_VARIANT_SHREDDING,
    PROPERTY_ICEBERG_COMPAT_V1,
    PROPERTY_ICEBERG_COMPAT_V2,
    PROPERTY_ICEBERG_COMPAT_V3,
    PROPERTY_MATERIALIZE_PARTITION_COLUMNS, /* asks for the feature, which has no switch */
    PROPERTY_WRITE_PARTITION_COLUMNS,
    PROPERTY_IGNORE_PROTOCOL_DEFAULTS, /* never stored */
    PROPERTY_EXPIRED_LOG_CLEANUP,
    PROPERTY_STATS_AS_JSON,
    PROPERTY_STATS_AS_STRUCT,
    PROPERTY_RANDOMIZE_FILE_PREFIXES,
    PROPERTY_SYMLINK_MANIFEST,
    /* property_int */
    PROPERTY_CHECKPOINT_INTERVAL,
    PROPERTY_INDEXED_COLUMNS, /* -1 means all */
    PROPERTY_RANDOM_PREFIX_LENGTH,
    PROPERTY_MAX_COLUMN_ID,
    PROPERTY_ICT_ENABLEMENT_VERSION,   /* -1 if not set */
    PROPERTY_ICT_ENABLEMENT_TIMESTAMP, /* -1 if not set */
    PROPERTY_CHECKPOINT_PROTECTION_VERSION,
    PROPERTY_MIN_READER_VERSION, /* these two are never stored: they ask for a protocol */
    PROPERTY_MIN_WRITER_VERSION,
    PROPERTY_TARGET_FILE_SIZE, /* bytes, from "104857600" or "100mb"; 0 if not set */
    /* property_duration */
    PROPERTY_LOG_RETENTION,
    PROPERTY_FILE_RETENTION,
    PROPERTY_TXN_RETENTION, /* INT64_MAX if not set */
    /* property_text */
    PROPERTY_COLUMN_MAPPING_MODE,
    PROPERTY_ISOLATION_LEVEL,   /* "Serializable" or "WriteSerializable" */
    PROPERTY_CHECKPOINT_POLICY, /* "classic" or "v2" */
    PROPERTY_AUTO_COMPACT,
    PROPERTY_STATS_COLUMNS,
    PROPERTY_COMPRESSION,
    PROPERTY_PARQUET_VERSION,
    PROPERTY_BLOOM_FILTER_COLUMNS, /* spelled as PROPERTY_STATS_COLUMNS is */
    PROPERTY_UNIVERSAL_FORMATS,
    PROPERTY_CATALOG_TABLE_ID,
    PROPERTY_ROW_ID_COLUMN, /* the physical names of the materialised row tracking columns */
    PROPERTY_ROW_COMMIT_VERSION_COLUMN,
    PROPERTY_COUNT
} table_property;

const char *property_key(table_property property);
bool property_is_set(const table_metadata *metadata, table_property property);
/* These give the default for a value that is missing; the first two also for one that is wrong. */
bool property_bool(const table_metadata *metadata, table_property property);
int64_t property_int(const table_metadata *metadata, table_property property);
str property_text(const table_metadata *metadata, table_property property); /* may be absent */
/* In milliseconds. This one fails instead, since a guess could delete what the user meant to keep.
 */
MUST_CHECK silt_status property_duration(const table_metadata *metadata, table_property property,
                                         int64_t *ms, silt_error *err);
/* For the engine's own changes; see definition_set_property for a user's. Both borrow their text,
 * and an absent value removes the property. */
void property_set(arena *mem, table_metadata *metadata, table_property property, str value);
void property_set_named(arena *mem, table_metadata *metadata, str key, str value);
/* Checks a user's key and value, and respells them as they should be stored. */
MUST_CHECK silt_status property_check(str_pair *property, silt_error *err);

/* The CHECK constraints: name and Spark SQL condition. */
str_pairs property_constraints(arena *mem, const table_metadata *metadata);
/* What SHOW TBLPROPERTIES lists: the properties, and the protocol spelled as properties, sorted. */
str_pairs properties_with_protocol(arena *mem, const table_metadata *metadata,
                                   const table_protocol *protocol);

/* Spark's spellings: "interval 1 days", "2 weeks 12 hours". Months and years are refused. */
MUST_CHECK silt_status interval_parse(str text, int64_t *ms, silt_error *err);
