/* columns.h: the columns of the checkpoints that silt writes. */
#pragma once

#include "protocol/action.h"

typedef struct {
    const table_schema *schema;
    bool has_others; /* columns for actions that are not files */
    bool is_v2;      /* ...those of a V2 checkpoint among them */
    bool stats_as_json, stats_as_struct;
} checkpoint_form;

/* A struct with a field for each kind of action. It borrows from the schema. */
const data_type *checkpoint_row_type(arena *mem, const checkpoint_form *form);
