/* DuckDB spells a VARIANT's object by way of a STRUCT, whose names ignore case and cannot be empty.
 * Keys that differ only by case are then an error, and an empty key drops the keys from the text.
 * Such a value is spelled as JSON instead. DuckDB also spells the constants of a plan, so JSON that
 * is cast to VARIANT is kept from becoming one. */
#include "engine/quirks/quirks.h"

#include <stdlib.h>
#include <strings.h>

static int order_nocase(const void *left, const void *right) {
    const str *a = left, *b = right;
    if (a->len != b->len) return a->len < b->len ? -1 : 1;
    return strncasecmp(a->ptr, b->ptr, a->len);
}

bool variant_keys_fit_struct(str *keys, size_t count) {
    if (count > 1) qsort(keys, count, sizeof *keys, order_nocase);
    for (size_t i = 0; i < count; i++)
        if (keys[i].len == 0 || (i > 0 && order_nocase(&keys[i - 1], &keys[i]) == 0)) return false;
    return true;
}
