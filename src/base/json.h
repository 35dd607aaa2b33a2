/* json.h: yyjson, with its memory in an arena. Getters take NULL and values of the wrong kind. */
#pragma once

#include "base/str.h"

#include <yyjson.h>

/* The values live as long as `mem`. `flags` are yyjson's, such as YYJSON_READ_NUMBER_AS_RAW.
 * SILT_CORRUPT tells the cause and position; the caller adds what was being read. */
MUST_CHECK silt_status json_parse(arena *mem, str text, yyjson_read_flag flags, yyjson_val **out,
                                  silt_error *err);

str json_str(yyjson_val *value); /* absent unless it is a string */
str json_get_str(yyjson_val *object, const char *key);
int64_t json_get_int(yyjson_val *object, const char *key, int64_t fallback);
bool json_get_bool(yyjson_val *object, const char *key, bool fallback);
/* An object's members as text: null is absent, and other non-strings keep their JSON spelling. */
str_pairs json_pairs(arena *mem, yyjson_val *object);

/* Documents are written straight to a strbuf. */
str json_write(arena *mem, yyjson_val *value);
void json_quote(strbuf *out, str text); /* absent becomes null */
void json_quote_pairs(strbuf *out, const str_pairs *pairs);
void json_quote_list(strbuf *out, const str *items, size_t count);
