/* change_feed.h: one change feed for a version that several statements made. */
#pragma once

#include "command/insert/new_rows.h"

/* Call this on writing change files: the commit then writes them for the transaction's other
 * statements too. */
void change_feed_watch(const writing *w);
