/* action_layout.h: the JSON members of each action, as one table that drives both reading and
 * writing. Private to src/protocol. */
#pragma once

#include "protocol/action.h"

/* An action with everything that hangs from it laid flat, so that a member is just an offset. */
typedef struct {
    action entry;
    file_extras extras;
    dv_descriptor dv;
    str dv_storage_type, format_provider, unknown;
    bool has_dv, has_partition_values, has_size, has_reader_features, has_writer_features;
    bool never_true;
} action_record;

typedef enum {
    MEMBER_TEXT,
    MEMBER_INT64,
    MEMBER_INT32,
    MEMBER_BOOL,
    MEMBER_PAIRS,
    MEMBER_LIST,
    MEMBER_OBJECT,
    MEMBER_DROPPED /* known, but neither kept nor written */
} member_kind;

typedef enum {
    WHEN_SET,     /* written if its flag is set or, having no flag, if it is not zero */
    WHEN_ALWAYS,  /* always written, but not missed when reading */
    WHEN_REQUIRED /* always written, and an error to leave out */
} member_presence;

typedef struct action_member action_member;
struct action_member {
    const char *key; /* NULL ends a list */
    member_kind kind;
    member_presence presence;
    size_t offset;
    size_t flag_offset;            /* of a bool that says it is present; 0 if there is none */
    const action_member *children; /* MEMBER_OBJECT */
};

const action_member *action_members(action_kind kind);
action_kind action_kind_of(str key);
