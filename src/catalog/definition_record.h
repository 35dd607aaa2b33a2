/* definition_record.h: a stored view or macro, and its JSON. docs/views.md describes the format. */
#pragma once

#include "base/str.h"

typedef struct {
    bool is_spark; /* the dialect that it was written in */
    str schema;    /* of its catalog, in which bare names are found */
    /* In DuckDB's dialect: a view's query, or what follows a macro's name. Absent for a view that
     * another engine made. */
    str sql;
    str source;       /* the Spark query, if it was one */
    str_list aliases; /* names for a view's first columns */
    str comment;
    str_pairs column_comments;
    str columns; /* as a Delta schema when the view was made, for other engines; may be absent */
} definition_record;

str definition_record_write(arena *mem, const definition_record *record);
/* SILT_CORRUPT, or SILT_UNSUPPORTED for a later format. The caller adds what was being read. */
MUST_CHECK silt_status definition_record_parse(arena *mem, str json, definition_record *out,
                                               silt_error *err);
