/* layout.h: what the nodes of a file's schema mean, old ways to lay out lists and maps included. */
#pragma once

#include "parquet/format/metadata.h"
#include "protocol/schema.h"

/* A repeated node is a list of itself, so it is met twice: as the list, and as the element. */
typedef struct {
    const parquet_node *node;
    bool is_element;
} stored_value;

bool layout_is_bare_list(stored_value value);
/* ARRAY, MAP, VARIANT or STRUCT by the file's own word, and VOID for a primitive value. */
type_kind layout_nesting(stored_value value);
/* The repeated node of a list or map; NULL if `value` has the shape of neither. */
const parquet_node *layout_repeated(stored_value value);
/* A list's element, by the format's rules for old files. */
stored_value layout_element(stored_value list);

/* The Delta type of a primitive node. False if there is none. */
MUST_CHECK bool layout_primitive_type(const parquet_node *node, data_type *out);
/* For messages: "date", "TIME", "a group". */
str layout_describe(arena *mem, stored_value value);
