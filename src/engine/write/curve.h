/* curve.h: an order for rows in which those that are close in several columns come together.
 *
 * Ownership: an order holds until the next one is made, or the statement ends. */
#pragma once

#include "engine/engine.h"
#include "protocol/schema.h"

typedef enum { CURVE_Z, CURVE_HILBERT } curve_kind;

enum { CURVE_MOST_COLUMNS = 16 };

/* Samples `rows`, which can follow FROM, and gives an expression to ORDER them BY. */
MUST_CHECK silt_status curve_order(engine *e, curve_kind kind, const column_list *columns,
                                   const char *rows, const char **out, silt_error *err);
