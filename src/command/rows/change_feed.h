/* change_feed.h: one change feed for a version that several statements made. */
#pragma once

#include "command/insert/new_rows.h"

/* The table's columns, as a select list. */
str change_feed_columns(arena *mem, const table_schema *schema);
/* Call this on writing change files: the commit then writes them for the transaction's other
 * statements too. */
void change_feed_watch(const writing *w);
