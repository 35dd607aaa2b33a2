/* json_records.h: a JSON file as records: objects one after another, or in arrays. After a broken
 * record it finds the next one. DuckDB's reader cannot, and reads long numbers as doubles. */
#pragma once

#include "base/json.h"
#include "command/load/text_input.h"

typedef struct {
    str text; /* absent at the end of the file */
    int64_t line;
    /* Kept from one call to the next: */
    bool in_array;
    size_t searched; /* how far ahead a broken record's end has been looked for */
} json_record;

/* Takes what should be the next object, without parsing it. SILT_CORRUPT for a broken array. */
MUST_CHECK silt_status json_take_record(text_input *in, json_record *out, silt_error *err);
/* As json_parse, with each number kept as its text. */
MUST_CHECK silt_status json_parse_exactly(arena *mem, str text, yyjson_val **out, silt_error *err);
/* A string's text, or any other value's JSON; absent for null. */
str json_plain_text(arena *mem, yyjson_val *value);
