/* Two rules of DuckDB's optimizer forget that a comparison can be NULL, so that a DELETE takes rows
 * that should stay. One compares the operand of a TRY_CAST in the cast's place, although the cast
 * may fail. The other finds that date_trunc never gives some constant, and makes `=` false and
 * `<>` true even for NULL. Rules are kept from doing either. */
#include "engine/quirks/quirks.h"

bool lost_null_follows_from(str function) {
    return str_is(function, "date_trunc") || str_is(function, "datetrunc");
}
