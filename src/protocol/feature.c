#include "protocol/feature.h"

#include "protocol/property.h"

#include <stdlib.h>

enum { READER_WITH_MAPPING = 2 };

#define NO_SWITCH PROPERTY_COUNT
#define NEEDS(feature) (UINT32_C(1) << (feature))

static const struct {
    const char *name;
    table_property enabled_by; /* NO_SWITCH if being supported is enough */
    int32_t legacy_writer;     /* the writer version that implies it; 0 if none does */
    uint32_t depends_on;
    bool binds_readers, has_preview;
    bool stops_writes; /* once it is enabled */
    const char *old_name;
} features[FEATURE_COUNT] = {
    [FEATURE_APPEND_ONLY] = {"appendOnly", PROPERTY_APPEND_ONLY, .legacy_writer = 2},
    [FEATURE_INVARIANTS] = {"invariants", NO_SWITCH, .legacy_writer = 2},
    [FEATURE_CHECK_CONSTRAINTS] = {"checkConstraints", NO_SWITCH, .legacy_writer = 3},
    [FEATURE_CHANGE_DATA_FEED] = {"changeDataFeed", PROPERTY_CHANGE_DATA_FEED, .legacy_writer = 4},
    [FEATURE_GENERATED_COLUMNS] = {"generatedColumns", NO_SWITCH, .legacy_writer = 4},
    [FEATURE_COLUMN_MAPPING] = {"columnMapping", PROPERTY_COLUMN_MAPPING_MODE, .legacy_writer = 5,
                                .binds_readers = true},
    [FEATURE_IDENTITY_COLUMNS] = {"identityColumns", NO_SWITCH, .legacy_writer = 6},
    [FEATURE_COLUMN_DEFAULTS] = {"allowColumnDefaults", .enabled_by = NO_SWITCH},
    [FEATURE_DELETION_VECTORS] = {"deletionVectors", PROPERTY_DELETION_VECTORS,
                                  .binds_readers = true},
    [FEATURE_ROW_TRACKING] = {"rowTracking", PROPERTY_ROW_TRACKING,
                              .depends_on = NEEDS(FEATURE_DOMAIN_METADATA)},
    [FEATURE_TIMESTAMP_NTZ] = {"timestampNtz", NO_SWITCH, .binds_readers = true,
                               .old_name = "timestampWithoutTimezone"},
    [FEATURE_DOMAIN_METADATA] = {"domainMetadata", .enabled_by = NO_SWITCH},
    [FEATURE_V2_CHECKPOINT] = {"v2Checkpoint", PROPERTY_CHECKPOINT_POLICY, .binds_readers = true},
    [FEATURE_CLUSTERING] = {"clustering", NO_SWITCH, .depends_on = NEEDS(FEATURE_DOMAIN_METADATA)},
    [FEATURE_VACUUM_PROTOCOL_CHECK] = {"vacuumProtocolCheck", NO_SWITCH, .binds_readers = true},
    [FEATURE_IN_COMMIT_TIMESTAMP] = {"inCommitTimestamp",
                                     .enabled_by = PROPERTY_IN_COMMIT_TIMESTAMPS},
    [FEATURE_TYPE_WIDENING] = {"typeWidening", PROPERTY_TYPE_WIDENING, .binds_readers = true,
                               .has_preview = true},
    [FEATURE_VARIANT] = {"variantType", NO_SWITCH, .binds_readers = true, .has_preview = true},
    [FEATURE_VARIANT_SHREDDING] = {"variantShredding", PROPERTY_VARIANT_SHREDDING,
                                   .depends_on = NEEDS(FEATURE_VARIANT), .binds_readers = true,
                                   .has_preview = true},
    [FEATURE_CATALOG_MANAGED] = {"catalogManaged", NO_SWITCH,
                                 .depends_on = NEEDS(FEATURE_IN_COMMIT_TIMESTAMP) |
                                               NEEDS(FEATURE_VACUUM_PROTOCOL_CHECK),
                                 .binds_readers = true},
    [FEATURE_CHECKPOINT_PROTECTION] = {"checkpointProtection", .enabled_by = NO_SWITCH},
    [FEATURE_MATERIALIZE_PARTITION_COLUMNS] = {"materializePartitionColumns",
                                               .enabled_by = NO_SWITCH},
    [FEATURE_ICEBERG_COMPAT_V1] = {"icebergCompatV1", PROPERTY_ICEBERG_COMPAT_V1,
                                   .depends_on = NEEDS(FEATURE_COLUMN_MAPPING),
                                   .stops_writes = true},
    [FEATURE_ICEBERG_COMPAT_V2] = {"icebergCompatV2", PROPERTY_ICEBERG_COMPAT_V2,
                                   .depends_on = NEEDS(FEATURE_COLUMN_MAPPING),
                                   .stops_writes = true},
    [FEATURE_ICEBERG_COMPAT_V3] = {"icebergCompatV3", PROPERTY_ICEBERG_COMPAT_V3,
                                   .depends_on =
                                       NEEDS(FEATURE_COLUMN_MAPPING) | NEEDS(FEATURE_ROW_TRACKING),
                                   .stops_writes = true},
    [FEATURE_COLLATIONS] = {"collations", NO_SWITCH, .depends_on = NEEDS(FEATURE_DOMAIN_METADATA),
                            .has_preview = true},
    [FEATURE_GEOSPATIAL] = {"geospatial", NO_SWITCH, .binds_readers = true,
                            .old_name = "geospatial-dev"},
    [FEATURE_ATOMIC_SCHEMA] = {"siltAtomicSchema", .enabled_by = NO_SWITCH},
    [FEATURE_DROPPED] = {"siltDroppedTable", NO_SWITCH, .binds_readers = true},
};

const char *feature_name(table_feature feature) {
    return features[feature].name;
}

static bool names_feature(str name, table_feature feature) {
    const str preview = STR("-preview");
    if (features[feature].has_preview && str_has_suffix(name, preview)) name.len -= preview.len;
    return str_is_nocase(name, features[feature].name) ||
           (features[feature].old_name && str_is_nocase(name, features[feature].old_name));
}

bool feature_from_name(str name, table_feature *out) {
    for (table_feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!names_feature(name, feature)) continue;
        *out = feature;
        return true;
    }
    return false;
}

static bool is_listed(const str_list *names, table_feature feature) {
    for (size_t i = 0; i < names->count; i++)
        if (names_feature(names->items[i], feature)) return true;
    return false;
}

static bool is_implied(const table_protocol *protocol, table_feature feature) {
    if (feature == FEATURE_COLUMN_MAPPING)
        return protocol->min_reader_version == READER_WITH_MAPPING;
    return features[feature].legacy_writer > 0 &&
           protocol->min_writer_version >= features[feature].legacy_writer &&
           protocol->min_writer_version < WRITER_WITH_FEATURES;
}

bool protocol_supports(const table_protocol *protocol, table_feature feature) {
    return is_implied(protocol, feature) || is_listed(&protocol->writer_features, feature) ||
           is_listed(&protocol->reader_features, feature);
}

bool feature_is_requested(const table_metadata *metadata, table_feature feature) {
    table_property property = features[feature].enabled_by;
    switch (property) {
    case NO_SWITCH: return false;
    case PROPERTY_COLUMN_MAPPING_MODE:
        return !str_is_nocase(property_text(metadata, property), "none");
    case PROPERTY_CHECKPOINT_POLICY: return str_is_nocase(property_text(metadata, property), "v2");
    default: return property_bool(metadata, property);
    }
}

bool feature_is_legacy(table_feature feature) {
    return features[feature].legacy_writer > 0;
}

bool feature_enabled(const table_protocol *protocol, const table_metadata *metadata,
                     table_feature feature) {
    return protocol_supports(protocol, feature) &&
           (features[feature].enabled_by == NO_SWITCH || feature_is_requested(metadata, feature));
}

bool field_is_stored(const table_protocol *protocol, const table_metadata *metadata,
                     const schema_field *field) {
    if (field->type->kind == TYPE_VOID || type_find_lacking(field->type)) return false;
    return !field->is_partition ||
           protocol_supports(protocol, FEATURE_MATERIALIZE_PARTITION_COLUMNS) ||
           property_bool(metadata, PROPERTY_WRITE_PARTITION_COLUMNS);
}

str_list protocol_feature_names(arena *mem, const table_protocol *protocol) {
    str_list names = names_copy(mem, &protocol->writer_features);
    for (size_t i = 0; i < protocol->reader_features.count; i++)
        VEC_PUSH(mem, &names, str_copy(mem, protocol->reader_features.items[i]));
    for (table_feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (is_implied(protocol, feature)) VEC_PUSH(mem, &names, str_from(features[feature].name));
    if (names.count == 0) return names;
    qsort(names.items, names.count, sizeof(str), str_order);
    size_t kept = 1;
    for (size_t i = 1; i < names.count; i++)
        if (!str_eq(names.items[i], names.items[kept - 1])) names.items[kept++] = names.items[i];
    names.count = kept;
    return names;
}

static silt_status check_side(const char *role, int32_t version, int32_t newest,
                              const str_list *names, const char *hint, silt_error *err) {
    if (version < 1 || version > newest)
        return error_set(err, SILT_UNSUPPORTED, hint,
                         "the table needs %s version %d, and silt supports 1 to %d", role, version,
                         newest);
    for (size_t i = 0; i < names->count; i++) {
        table_feature feature;
        if (feature_from_name(names->items[i], &feature)) continue;
        return error_set(err, SILT_UNSUPPORTED, hint,
                         "the table needs the %s feature \"%.*s\", which silt does not support",
                         role, STR_ARG(str_clip(names->items[i], 100)));
    }
    return SILT_OK;
}

silt_status protocol_check_readable(const table_protocol *protocol, silt_error *err) {
    return check_side("reader", protocol->min_reader_version, READER_WITH_FEATURES,
                      &protocol->reader_features, "Read it with an engine that supports this.",
                      err);
}

/* These properties promise other readers a second description of the table, after every commit. */
static const char *unkept_promise(const table_metadata *metadata) {
    if (str_trim(property_text(metadata, PROPERTY_UNIVERSAL_FORMATS)).len > 0)
        return property_key(PROPERTY_UNIVERSAL_FORMATS);
    if (property_bool(metadata, PROPERTY_SYMLINK_MANIFEST))
        return property_key(PROPERTY_SYMLINK_MANIFEST);
    return NULL;
}

silt_status protocol_check_writable(const table_protocol *protocol, const table_metadata *metadata,
                                    silt_error *err) {
    const char *hint = "silt can read such a table. Change it with an engine that supports this.";
    TRY(protocol_check_readable(protocol, err));
    TRY(check_side("writer", protocol->min_writer_version, WRITER_WITH_FEATURES,
                   &protocol->writer_features, hint, err));
    hint = "Change it with an engine that supports this, or end it with ALTER TABLE ... UNSET "
           "TBLPROPERTIES.";
    for (table_feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (features[feature].stops_writes && feature_enabled(protocol, metadata, feature))
            return error_set(err, SILT_UNSUPPORTED, hint,
                             "the table sets %s, and silt does not support the writer feature "
                             "\"%s\" while it is on",
                             property_key(features[feature].enabled_by), features[feature].name);
    const char *key = unkept_promise(metadata);
    if (!key) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED, hint,
                     "the table sets %s, and silt does not write the files that this asks for",
                     key);
}

static void list_feature(arena *mem, str_list *names, table_feature feature) {
    if (!is_listed(names, feature)) VEC_PUSH(mem, names, str_from(features[feature].name));
}

/* What an old version implied must be spelled out once the version no longer says it. */
static void start_listing_for_writers(arena *mem, table_protocol *protocol) {
    if (protocol->min_writer_version >= WRITER_WITH_FEATURES) return;
    for (table_feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (is_implied(protocol, feature)) list_feature(mem, &protocol->writer_features, feature);
    protocol->min_writer_version = WRITER_WITH_FEATURES;
}

static void start_listing_for_readers(arena *mem, table_protocol *protocol) {
    start_listing_for_writers(mem, protocol);
    if (protocol->min_reader_version >= READER_WITH_FEATURES) return;
    if (protocol_supports(protocol, FEATURE_COLUMN_MAPPING)) {
        list_feature(mem, &protocol->reader_features, FEATURE_COLUMN_MAPPING);
        list_feature(mem, &protocol->writer_features, FEATURE_COLUMN_MAPPING);
    }
    protocol->min_reader_version = READER_WITH_FEATURES;
}

static void raise_version(int32_t *version, int32_t least) {
    if (*version < least) *version = least;
}

void protocol_add_feature(arena *mem, table_protocol *protocol, table_feature feature) {
    for (table_feature other = 0; other < FEATURE_COUNT; other++)
        if (features[feature].depends_on & NEEDS(other)) protocol_add_feature(mem, protocol, other);

    if (feature_is_legacy(feature))
        raise_version(&protocol->min_writer_version, features[feature].legacy_writer);
    else start_listing_for_writers(mem, protocol);
    if (protocol->min_writer_version >= WRITER_WITH_FEATURES)
        list_feature(mem, &protocol->writer_features, feature);

    if (!features[feature].binds_readers) return;
    if (feature_is_legacy(feature))
        raise_version(&protocol->min_reader_version, READER_WITH_MAPPING);
    else start_listing_for_readers(mem, protocol);
    if (protocol->min_reader_version >= READER_WITH_FEATURES)
        list_feature(mem, &protocol->reader_features, feature);
}

/* So that a merged protocol is still refused for whatever `from` would be refused for. */
static void carry_unknown(arena *mem, const str_list *from, str_list *to) {
    for (size_t i = 0; i < from->count; i++) {
        table_feature known;
        if (!feature_from_name(from->items[i], &known))
            VEC_PUSH(mem, to, str_copy(mem, from->items[i]));
    }
}

void protocol_merge(arena *mem, table_protocol *protocol, const table_protocol *other) {
    if (other->min_writer_version >= WRITER_WITH_FEATURES) start_listing_for_writers(mem, protocol);
    if (other->min_reader_version >= READER_WITH_FEATURES) start_listing_for_readers(mem, protocol);
    for (table_feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (protocol_supports(other, feature)) protocol_add_feature(mem, protocol, feature);
    carry_unknown(mem, &other->reader_features, &protocol->reader_features);
    carry_unknown(mem, &other->writer_features, &protocol->writer_features);
    raise_version(&protocol->min_reader_version, other->min_reader_version);
    raise_version(&protocol->min_writer_version, other->min_writer_version);
}

bool protocol_equal(const table_protocol *a, const table_protocol *b) {
    if (a->min_reader_version != b->min_reader_version ||
        a->min_writer_version != b->min_writer_version)
        return false;
    arena *mem = arena_new();
    str_list left = protocol_feature_names(mem, a), right = protocol_feature_names(mem, b);
    bool equal = left.count == right.count;
    for (size_t i = 0; equal && i < left.count; i++) equal = str_eq(left.items[i], right.items[i]);
    arena_free(mem);
    return equal;
}

table_protocol *protocol_copy(arena *mem, const table_protocol *protocol) {
    table_protocol *copy = NEW(mem, table_protocol);
    *copy = *protocol;
    copy->reader_features = names_copy(mem, &protocol->reader_features);
    copy->writer_features = names_copy(mem, &protocol->writer_features);
    return copy;
}
