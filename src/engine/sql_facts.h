/* sql_facts.h: what the words of a statement, and of the views and macros that it names, reveal
 * without binding it. Every answer errs on the safe side. */
#pragma once

#include "base/map.h"

/* The views and macros that a session has made: `{.by_name.mem = mem}`. */
typedef struct {
    map by_name;
    size_t count; /* of texts, those of replaced and dropped definitions included */
    bool has_macros;
    bool incomplete; /* there may be others, as in an attached database file */
} sql_definitions;

/* Takes note of `sql` if it defines a view or macro. */
void sql_definitions_note(sql_definitions *known, str sql);

/* Whether `sql` only asks for columns and types: a DESCRIBE, or the making of a view. */
bool sql_needs_no_rows(str sql);

typedef struct {
    bool reads_delta;
    bool may_skip;    /* it has a condition or a count */
    bool only_counts; /* it is SELECT count(*) FROM a Delta table, and no more */
    bool may_rename_any;
    bool has_or, has_distinct_from;
    map aliases; /* in lower case */
} sql_facts;

sql_facts sql_facts_gather(arena *mem, const sql_definitions *known, str sql);
/* Whether a column that goes by `name` in the statement must have been given it by its table. */
bool sql_facts_name_is_original(const sql_facts *facts, str name);
