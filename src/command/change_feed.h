/* change_feed.h: one change feed for a version that several statements made. */
#pragma once

#include "command/writing.h"

/* Ends a select list of change data. */
#define CHANGE_LABEL(type) ", '" type "' AS " CHANGE_TYPE_COLUMN

/* The table's columns, as the start of that list. */
str change_feed_columns(arena *mem, const table_schema *schema);
/* Call this on writing change files: the commit then writes them for the transaction's other
 * statements too. */
void change_feed_watch(const writing *w);
