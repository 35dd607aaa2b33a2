#include "protocol/property.h"

#include "protocol/feature.h"

#include <ctype.h>
#include <stdlib.h>

typedef enum { VALUE_BOOL, VALUE_INT, VALUE_SIZE, VALUE_DURATION, VALUE_TEXT } value_kind;

typedef struct {
    const char *key;
    value_kind kind;
    const char *fallback;
    const char *choices; /* TEXT: separated by ", "; NULL takes anything */
    int64_t least, most; /* INT and SIZE */
    bool engine_only;
    const char *old_key; /* counts where `key` is not set */
} property_rule;

#define BOOLEAN(name, value)                                                                       \
    { name, VALUE_BOOL, .fallback = (value) }
#define INTEGER(name, value, from, to)                                                             \
    { name, VALUE_INT, value, .least = (from), .most = (to) }
#define COUNTER(name, value)                                                                       \
    { name, VALUE_INT, value, .most = INT64_MAX, .engine_only = true }
#define DURATION(name, value)                                                                      \
    { name, VALUE_DURATION, .fallback = (value) }
#define TEXT(name, value, allowed)                                                                 \
    { name, VALUE_TEXT, value, .choices = (allowed) }

static const property_rule rules[] = {
    [PROPERTY_APPEND_ONLY] = BOOLEAN("delta.appendOnly", "false"),
    [PROPERTY_CHANGE_DATA_FEED] = {"delta.enableChangeDataFeed", VALUE_BOOL, "false",
                                   .old_key = "delta.enableChangeDataCapture"},
    [PROPERTY_DELETION_VECTORS] = BOOLEAN("delta.enableDeletionVectors", "false"),
    [PROPERTY_ROW_TRACKING] = BOOLEAN("delta.enableRowTracking", "false"),
    [PROPERTY_ROW_TRACKING_SUSPENDED] = BOOLEAN("delta.rowTrackingSuspended", "false"),
    [PROPERTY_IN_COMMIT_TIMESTAMPS] = BOOLEAN("delta.enableInCommitTimestamps", "false"),
    [PROPERTY_TYPE_WIDENING] = BOOLEAN("delta.enableTypeWidening", "false"),
    [PROPERTY_VARIANT_SHREDDING] = BOOLEAN("delta.enableVariantShredding", "false"),
    [PROPERTY_ICEBERG_COMPAT_V1] = BOOLEAN("delta.enableIcebergCompatV1", "false"),
    [PROPERTY_ICEBERG_COMPAT_V2] = BOOLEAN("delta.enableIcebergCompatV2", "false"),
    [PROPERTY_ICEBERG_COMPAT_V3] = BOOLEAN("delta.enableIcebergCompatV3", "false"),
    [PROPERTY_MATERIALIZE_PARTITION_COLUMNS] =
        BOOLEAN("delta.enableMaterializePartitionColumnsFeature", "false"),
    [PROPERTY_WRITE_PARTITION_COLUMNS] = BOOLEAN("delta.writePartitionColumnsToParquet", "false"),
    [PROPERTY_IGNORE_PROTOCOL_DEFAULTS] = BOOLEAN("delta.ignoreProtocolDefaults", "false"),
    [PROPERTY_EXPIRED_LOG_CLEANUP] = BOOLEAN("delta.enableExpiredLogCleanup", "true"),
    [PROPERTY_STATS_AS_JSON] = BOOLEAN("delta.checkpoint.writeStatsAsJson", "true"),
    [PROPERTY_STATS_AS_STRUCT] = BOOLEAN("delta.checkpoint.writeStatsAsStruct", "false"),
    [PROPERTY_RANDOMIZE_FILE_PREFIXES] = BOOLEAN("delta.randomizeFilePrefixes", "false"),
    [PROPERTY_SYMLINK_MANIFEST] =
        BOOLEAN("delta.compatibility.symlinkFormatManifest.enabled", "false"),
    [PROPERTY_CHECKPOINT_INTERVAL] = INTEGER("delta.checkpointInterval", "10", 1, INT32_MAX),
    [PROPERTY_INDEXED_COLUMNS] = INTEGER("delta.dataSkippingNumIndexedCols", "32", -1, INT32_MAX),
    [PROPERTY_RANDOM_PREFIX_LENGTH] = INTEGER("delta.randomPrefixLength", "2", 1, 255),
    [PROPERTY_MAX_COLUMN_ID] = COUNTER("delta.columnMapping.maxColumnId", "0"),
    [PROPERTY_ICT_ENABLEMENT_VERSION] = COUNTER("delta.inCommitTimestampEnablementVersion", "-1"),
    [PROPERTY_ICT_ENABLEMENT_TIMESTAMP] =
        COUNTER("delta.inCommitTimestampEnablementTimestamp", "-1"),
    [PROPERTY_CHECKPOINT_PROTECTION_VERSION] =
        COUNTER("delta.requireCheckpointProtectionBeforeVersion", "0"),
    [PROPERTY_MIN_READER_VERSION] = INTEGER("delta.minReaderVersion", "1", 1, READER_WITH_FEATURES),
    [PROPERTY_MIN_WRITER_VERSION] = INTEGER("delta.minWriterVersion", "1", 1, WRITER_WITH_FEATURES),
    [PROPERTY_TARGET_FILE_SIZE] = {"delta.targetFileSize", VALUE_SIZE, "0", .least = 1,
                                   .most = INT64_MAX},
    [PROPERTY_LOG_RETENTION] = DURATION("delta.logRetentionDuration", "interval 30 days"),
    [PROPERTY_FILE_RETENTION] = DURATION("delta.deletedFileRetentionDuration", "interval 1 week"),
    [PROPERTY_TXN_RETENTION] = DURATION("delta.setTransactionRetentionDuration", NULL),
    [PROPERTY_COLUMN_MAPPING_MODE] = TEXT("delta.columnMapping.mode", "none", "none, name, id"),
    [PROPERTY_ISOLATION_LEVEL] =
        TEXT("delta.isolationLevel", "Serializable", "Serializable, WriteSerializable"),
    [PROPERTY_CHECKPOINT_POLICY] = TEXT("delta.checkpointPolicy", "classic", "classic, v2"),
    [PROPERTY_AUTO_COMPACT] =
        TEXT("delta.autoOptimize.autoCompact", NULL, "true, false, auto, legacy"),
    [PROPERTY_STATS_COLUMNS] = TEXT("delta.dataSkippingStatsColumns", NULL, NULL),
    [PROPERTY_COMPRESSION] = TEXT("delta.parquet.compression.codec", NULL,
                                  "uncompressed, none, snappy, gzip, lz4, lz4_raw, zstd"),
    [PROPERTY_PARQUET_VERSION] = TEXT("delta.parquet.format.version", NULL, NULL),
    [PROPERTY_BLOOM_FILTER_COLUMNS] = TEXT("silt.bloomFilterColumns", NULL, NULL),
    [PROPERTY_UNIVERSAL_FORMATS] = TEXT("delta.universalFormat.enabledFormats", NULL, NULL),
    [PROPERTY_CATALOG_TABLE_ID] = TEXT("io.unitycatalog.tableId", NULL, NULL),
    [PROPERTY_ROW_ID_COLUMN] = {"delta.rowTracking.materializedRowIdColumnName", VALUE_TEXT,
                                .engine_only = true},
    [PROPERTY_ROW_COMMIT_VERSION_COLUMN] =
        {"delta.rowTracking.materializedRowCommitVersionColumnName", VALUE_TEXT,
         .engine_only = true},
    /* Checked and stored. The first is the old name of autoCompact; the rest are for others. */
    [PROPERTY_COUNT] = BOOLEAN("delta.autoOptimize", NULL),
    BOOLEAN("delta.autoOptimize.optimizeWrite", NULL),
    BOOLEAN("delta.tuneFileSizesForRewrites", NULL),
    BOOLEAN("delta.enableFullRetentionRollback", NULL),
    INTEGER("delta.dataSkippingStringPrefixLength", NULL, 0, INT32_MAX),
    DURATION("delta.checkpointRetentionDuration", NULL),
    DURATION("delta.sampleRetentionDuration", NULL),
    DURATION("delta.dropFeatureTruncateHistory.retentionDuration", NULL),
};

const char *property_key(table_property property) {
    return rules[property].key;
}

static str_pair *find_entry(const table_metadata *metadata, str key) {
    for (size_t i = 0; i < metadata->configuration.count; i++)
        if (str_eq_nocase(metadata->configuration.items[i].key, key))
            return &metadata->configuration.items[i];
    return NULL;
}

static str stored_value(const table_metadata *metadata, table_property property) {
    const str_pair *entry = find_entry(metadata, str_from(rules[property].key));
    if (!entry && rules[property].old_key)
        entry = find_entry(metadata, str_from(rules[property].old_key));
    return entry ? entry->value : STR_NULL;
}

bool property_is_set(const table_metadata *metadata, table_property property) {
    return stored_value(metadata, property).ptr != NULL;
}

/* The choice in the rule's own spelling; absent if `value` is none of them. */
static str find_choice(const property_rule *rule, str value) {
    str rest = str_from(rule->choices), choice;
    for (bool more = rule->choices != NULL; more;) {
        str list = rest;
        more = str_cut(list, ',', &choice, &rest);
        if (str_eq_nocase(str_trim(choice), str_trim(value))) return str_trim(choice);
    }
    return STR_NULL;
}

str property_text(const table_metadata *metadata, table_property property) {
    str value = stored_value(metadata, property);
    if (!value.ptr) return str_from(rules[property].fallback);
    str choice = find_choice(&rules[property], value);
    return choice.ptr ? choice : value;
}

bool property_bool(const table_metadata *metadata, table_property property) {
    bool value;
    if (str_to_bool(str_trim(stored_value(metadata, property)), &value)) return value;
    return str_is(str_from(rules[property].fallback), "true");
}

/* Takes "k", "mb" and the like off the end, and gives the bytes that they stand for. */
static int64_t take_size_unit(str *text) {
    static const char prefixes[] = "kmgt";
    if (text->len && tolower((unsigned char)text->ptr[text->len - 1]) == 'b') text->len--;
    for (size_t i = 0; text->len && prefixes[i]; i++) {
        if (tolower((unsigned char)text->ptr[text->len - 1]) != prefixes[i]) continue;
        text->len--;
        return INT64_C(1) << (10 * (i + 1));
    }
    return 1;
}

static bool parse_number(const property_rule *rule, str text, int64_t *out) {
    text = str_trim(text);
    int64_t unit = rule->kind == VALUE_SIZE ? take_size_unit(&text) : 1;
    return str_to_int64(str_trim(text), out) && !__builtin_mul_overflow(*out, unit, out) &&
           *out >= rule->least && *out <= rule->most;
}

int64_t property_int(const table_metadata *metadata, table_property property) {
    int64_t value;
    if (parse_number(&rules[property], stored_value(metadata, property), &value)) return value;
    return str_to_int64(str_from(rules[property].fallback), &value) ? value : 0;
}

silt_status property_duration(const table_metadata *metadata, table_property property, int64_t *ms,
                              silt_error *err) {
    str text = property_text(metadata, property);
    *ms = INT64_MAX;
    silt_status status = text.ptr ? interval_parse(text, ms, err) : SILT_OK;
    return status == SILT_OK ? SILT_OK : error_prefix(err, status, "%s", rules[property].key);
}

void property_set_named(arena *mem, table_metadata *metadata, str key, str value) {
    str_pair *entry = str_has_prefix_nocase(key, STR("delta.")) ? find_entry(metadata, key) : NULL;
    if (entry) entry->key = key;
    if (value.ptr) str_pairs_set(mem, &metadata->configuration, key, value);
    else str_pairs_remove(&metadata->configuration, key);
}

void property_set(arena *mem, table_metadata *metadata, table_property property, str value) {
    property_set_named(mem, metadata, str_from(rules[property].key), value);
}

static silt_status check_value(const property_rule *rule, str *value, silt_error *err) {
    str shown = str_clip(*value, 100);
    int64_t number;
    bool flag;
    switch (rule->kind) {
    case VALUE_BOOL:
        if (!str_to_bool(str_trim(*value), &flag))
            return error_set(err, SILT_INVALID, NULL, "'%.*s' is not true or false",
                             STR_ARG(shown));
        *value = flag ? STR("true") : STR("false");
        return SILT_OK;
    case VALUE_INT:
        *value = str_trim(*value);
        if (parse_number(rule, *value, &number)) return SILT_OK;
        return error_set(err, SILT_INVALID, NULL, "'%.*s' is not a whole number from %lld to %lld",
                         STR_ARG(shown), (long long)rule->least, (long long)rule->most);
    case VALUE_SIZE:
        if (parse_number(rule, *value, &number)) return SILT_OK;
        return error_set(err, SILT_INVALID, NULL, "'%.*s' is not a size such as '128mb'",
                         STR_ARG(shown));
    case VALUE_DURATION: return interval_parse(*value, &number, err);
    default:
        if (rule->choices) *value = find_choice(rule, *value);
        if (value->ptr) return SILT_OK;
        return error_set(err, SILT_INVALID, NULL, "'%.*s' is not one of %s", STR_ARG(shown),
                         rule->choices);
    }
}

static silt_status check_feature(str_pair property, silt_error *err) {
    str name = str_skip(property.key, strlen(PROPERTY_FEATURE_PREFIX));
    table_feature feature;
    if (!feature_from_name(name, &feature))
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "silt does not support the table feature \"%.*s\"", STR_ARG(name));
    if (str_is_nocase(property.value, "supported") || str_is_nocase(property.value, "enabled"))
        return SILT_OK;
    return error_set(err, SILT_INVALID, NULL, "%.*s can only be set to 'supported'",
                     STR_ARG(property.key));
}

silt_status property_check(str_pair *property, silt_error *err) {
    str key = property->key;
    if (key.len == 0 || !property->value.ptr)
        return error_set(err, SILT_INVALID, NULL, "a table property needs a name and a value");
    if (str_has_prefix_nocase(key, STR(PROPERTY_FEATURE_PREFIX)))
        return check_feature(*property, err);
    if (!str_has_prefix_nocase(key, STR("delta.")) ||
        str_has_prefix(key, STR(PROPERTY_CONSTRAINT_PREFIX)))
        return SILT_OK;
    for (const property_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        bool is_old = rule->old_key && str_is_nocase(key, rule->old_key);
        if (!is_old && !str_is_nocase(key, rule->key)) continue;
        if (rule->engine_only)
            return error_set(err, SILT_INVALID, NULL, "%s is kept by the engine and cannot be set",
                             rule->key);
        property->key = str_from(is_old ? rule->old_key : rule->key);
        silt_status status = check_value(rule, &property->value, err);
        return status == SILT_OK ? SILT_OK : error_prefix(err, status, "%s", rule->key);
    }
    return error_set(err, SILT_INVALID,
                     "Check its spelling. Names of your own must not start with \"delta.\".",
                     "unknown table property \"%.*s\"", STR_ARG(str_clip(key, 200)));
}

str_pairs property_constraints(arena *mem, const table_metadata *metadata) {
    const str prefix = STR(PROPERTY_CONSTRAINT_PREFIX);
    str_pairs constraints = {0};
    for (size_t i = 0; i < metadata->configuration.count; i++) {
        str_pair entry = metadata->configuration.items[i];
        if (entry.value.ptr && str_has_prefix_nocase(entry.key, prefix))
            VEC_PUSH(mem, &constraints, (str_pair){str_skip(entry.key, prefix.len), entry.value});
    }
    return constraints;
}

str_pairs properties_with_protocol(arena *mem, const table_metadata *metadata,
                                   const table_protocol *protocol) {
    table_metadata shown = {.configuration = str_pairs_copy(mem, &metadata->configuration)};
    property_set(mem, &shown, PROPERTY_MIN_READER_VERSION,
                 str_format(mem, "%d", protocol->min_reader_version));
    property_set(mem, &shown, PROPERTY_MIN_WRITER_VERSION,
                 str_format(mem, "%d", protocol->min_writer_version));
    for (size_t i = 0; i < protocol->writer_features.count; i++) {
        str name = protocol->writer_features.items[i];
        property_set_named(mem, &shown,
                           str_format(mem, PROPERTY_FEATURE_PREFIX "%.*s", STR_ARG(name)),
                           STR("supported"));
    }
    /* A pair starts with its key, so it sorts as one. */
    qsort(shown.configuration.items, shown.configuration.count, sizeof(str_pair), str_order);
    return shown.configuration;
}
