#include "protocol/action_layout.h"

#define AT(member) offsetof(action_record, member)
#define MEMBER(name, type, when, place)                                                            \
    { name, MEMBER_##type, WHEN_##when, AT(place), 0, NULL }
#define FLAGGED(name, type, place, flag)                                                           \
    { name, MEMBER_##type, WHEN_SET, AT(place), AT(flag), NULL }
#define DROPPED(name)                                                                              \
    { name, MEMBER_DROPPED, WHEN_SET, 0, 0, NULL }
#define END                                                                                        \
    { NULL, MEMBER_DROPPED, WHEN_SET, 0, 0, NULL }

static const action_member dv_members[] = {
    MEMBER("storageType", TEXT, REQUIRED, dv_storage_type),
    MEMBER("pathOrInlineDv", TEXT, REQUIRED, dv.path_or_inline),
    FLAGGED("offset", INT32, dv.offset, dv.has_offset),
    MEMBER("sizeInBytes", INT32, REQUIRED, dv.size_in_bytes),
    MEMBER("cardinality", INT64, REQUIRED, dv.cardinality),
    END,
};

/* A remove_file starts with an add_file, so both are reached through `entry.add`. */
#define FILE_MEMBERS                                                                               \
    MEMBER("dataChange", BOOL, ALWAYS, entry.add.data_change),                                     \
        MEMBER("stats", TEXT, SET, entry.add.stats), MEMBER("tags", PAIRS, SET, extras.tags),      \
        {"deletionVector", MEMBER_OBJECT, WHEN_SET, 0, AT(has_dv), dv_members},                    \
        FLAGGED("baseRowId", INT64, entry.add.base_row_id, entry.add.has_base_row_id),             \
        FLAGGED("defaultRowCommitVersion", INT64, entry.add.default_row_commit_version,            \
                entry.add.has_default_row_commit_version),                                         \
        DROPPED("stats_parsed"), DROPPED("partitionValues_parsed")

static const action_member add_members[] = {
    MEMBER("path", TEXT, REQUIRED, entry.add.path),
    MEMBER("partitionValues", PAIRS, ALWAYS, entry.add.partition_values),
    MEMBER("size", INT64, ALWAYS, entry.add.size),
    MEMBER("modificationTime", INT64, ALWAYS, entry.add.modification_time),
    FILE_MEMBERS,
    MEMBER("clusteringProvider", TEXT, SET, extras.clustering_provider),
    END,
};

static const action_member remove_members[] = {
    MEMBER("path", TEXT, REQUIRED, entry.add.path),
    MEMBER("deletionTimestamp", INT64, SET, entry.remove.deletion_timestamp),
    MEMBER("extendedFileMetadata", BOOL, ALWAYS, entry.remove.extended_file_metadata),
    FLAGGED("partitionValues", PAIRS, entry.add.partition_values, has_partition_values),
    FLAGGED("size", INT64, entry.add.size, has_size),
    FILE_MEMBERS,
    END,
};

static const action_member cdc_members[] = {
    MEMBER("path", TEXT, REQUIRED, entry.cdc.path),
    MEMBER("partitionValues", PAIRS, ALWAYS, entry.cdc.partition_values),
    MEMBER("size", INT64, ALWAYS, entry.cdc.size),
    MEMBER("dataChange", BOOL, ALWAYS, never_true),
    END,
};

static const action_member format_members[] = {
    MEMBER("provider", TEXT, ALWAYS, format_provider),
    MEMBER("options", PAIRS, ALWAYS, entry.metadata.format_options),
    END,
};

static const action_member metadata_members[] = {
    MEMBER("id", TEXT, SET, entry.metadata.id),
    MEMBER("name", TEXT, SET, entry.metadata.name),
    MEMBER("description", TEXT, SET, entry.metadata.description),
    {"format", MEMBER_OBJECT, WHEN_ALWAYS, 0, 0, format_members},
    MEMBER("schemaString", TEXT, SET, entry.metadata.schema_string),
    MEMBER("partitionColumns", LIST, ALWAYS, entry.metadata.partition_columns),
    MEMBER("configuration", PAIRS, ALWAYS, entry.metadata.configuration),
    MEMBER("createdTime", INT64, SET, entry.metadata.created_time),
    END,
};

static const action_member protocol_members[] = {
    MEMBER("minReaderVersion", INT32, REQUIRED, entry.protocol.min_reader_version),
    MEMBER("minWriterVersion", INT32, REQUIRED, entry.protocol.min_writer_version),
    FLAGGED("readerFeatures", LIST, entry.protocol.reader_features, has_reader_features),
    FLAGGED("writerFeatures", LIST, entry.protocol.writer_features, has_writer_features),
    END,
};

static const action_member txn_members[] = {
    MEMBER("appId", TEXT, REQUIRED, entry.txn.app_id),
    MEMBER("version", INT64, REQUIRED, entry.txn.version),
    MEMBER("lastUpdated", INT64, SET, entry.txn.last_updated),
    END,
};

static const action_member domain_members[] = {
    MEMBER("domain", TEXT, REQUIRED, entry.domain.domain),
    MEMBER("configuration", TEXT, ALWAYS, entry.domain.configuration),
    MEMBER("removed", BOOL, ALWAYS, entry.domain.removed),
    END,
};

static const action_member commit_info_members[] = {
    FLAGGED("inCommitTimestamp", INT64, entry.commit_info.in_commit_timestamp,
            entry.commit_info.has_in_commit_timestamp),
    MEMBER("timestamp", INT64, ALWAYS, entry.commit_info.timestamp),
    MEMBER("userName", TEXT, SET, entry.commit_info.user_name),
    MEMBER("operation", TEXT, SET, entry.commit_info.operation),
    MEMBER("operationParameters", PAIRS, ALWAYS, entry.commit_info.operation_parameters),
    FLAGGED("readVersion", INT64, entry.commit_info.read_version,
            entry.commit_info.has_read_version),
    MEMBER("isolationLevel", TEXT, SET, entry.commit_info.isolation_level),
    FLAGGED("isBlindAppend", BOOL, entry.commit_info.is_blind_append,
            entry.commit_info.has_is_blind_append),
    MEMBER("operationMetrics", PAIRS, ALWAYS, entry.commit_info.operation_metrics),
    MEMBER("userMetadata", TEXT, SET, entry.commit_info.user_metadata),
    MEMBER("tags", PAIRS, SET, entry.commit_info.tags),
    MEMBER("engineInfo", TEXT, SET, entry.commit_info.engine_info),
    MEMBER("txnId", TEXT, SET, entry.commit_info.txn_id),
    END,
};

static const action_member sidecar_members[] = {
    MEMBER("path", TEXT, REQUIRED, entry.sidecar.path),
    MEMBER("sizeInBytes", INT64, ALWAYS, entry.sidecar.size_in_bytes),
    MEMBER("modificationTime", INT64, ALWAYS, entry.sidecar.modification_time),
    END,
};

static const action_member checkpoint_members[] = {
    MEMBER("version", INT64, REQUIRED, entry.checkpoint_version),
    END,
};

static const action_member no_members[] = {END};

static const struct {
    const char *key;
    const action_member *members;
} layouts[] = {
    [ACTION_UNKNOWN] = {"unknown", no_members},
    [ACTION_ADD] = {"add", add_members},
    [ACTION_REMOVE] = {"remove", remove_members},
    [ACTION_CDC] = {"cdc", cdc_members},
    [ACTION_METADATA] = {"metaData", metadata_members},
    [ACTION_PROTOCOL] = {"protocol", protocol_members},
    [ACTION_TXN] = {"txn", txn_members},
    [ACTION_DOMAIN] = {"domainMetadata", domain_members},
    [ACTION_COMMIT_INFO] = {"commitInfo", commit_info_members},
    [ACTION_SIDECAR] = {"sidecar", sidecar_members},
    [ACTION_CHECKPOINT_METADATA] = {"checkpointMetadata", checkpoint_members},
};

const action_member *action_members(action_kind kind) {
    return layouts[kind].members;
}

const char *action_key(action_kind kind) {
    return layouts[kind].key;
}

action_kind action_kind_of(str key) {
    for (size_t kind = ACTION_ADD; kind < COUNT_OF(layouts); kind++)
        if (str_is(key, layouts[kind].key)) return (action_kind)kind;
    return ACTION_UNKNOWN;
}
