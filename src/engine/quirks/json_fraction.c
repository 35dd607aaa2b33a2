/* DuckDB spells a decimal that has only a fraction, such as DECIMAL(2,2), without the zero: `.05`.
 * It puts that into JSON as it is, from a VARIANT and from decimals too wide for a double. Spark's
 * parse_json stores every number below one in such a type. to_json and its kin do worse, and make
 * any VARIANT a string of its text. So both kinds of value are first cast to JSON, and mended. */
#include "engine/quirks/quirks.h"

#include <ctype.h>

str json_fraction_mend(arena *mem, str json) {
    strbuf mended = {.mem = mem};
    size_t copied = 0;
    bool quoted = false;
    for (size_t i = 0; i < json.len; i++) {
        char c = json.ptr[i];
        if (c == '\\') i++;
        else if (c == '"') quoted = !quoted;
        else if (c == '.' && !quoted && (i == 0 || !isdigit((unsigned char)json.ptr[i - 1]))) {
            strbuf_add(&mended, str_slice(json, copied, i));
            strbuf_char(&mended, '0');
            copied = i;
        }
    }
    if (mended.len == 0) return json;
    strbuf_add(&mended, str_skip(json, copied));
    return strbuf_str(&mended);
}
