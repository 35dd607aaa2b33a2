/* `(a, b) IN (SELECT …)` is a mark join, and DuckDB's is right for one column only: where nothing
 * matches, any NULL on either side makes the answer unknown. In SQL a pair of rows is unknown only
 * if no column tells them apart. NOT IN therefore lost rows, and so did `<> ANY` and `= ALL`.
 *
 * Such a join is replaced by a query of joins that are sound. It calls only functions of the
 * system catalog, so that no macro changes it. */
#include "engine/quirks/quirks.h"

typedef struct {
    strbuf sql;
    const row_in_key *keys;
    size_t count;
} query;

typedef enum { COMPARED = 1, CORRELATING = 2, ALL = 3 } key_kind;

/* Writes `pattern` for each key of a kind, with its number for # and its comparison for ?. */
static void each(query *q, key_kind kind, const char *pattern, const char *separator) {
    const char *before = "";
    for (size_t i = 0; i < q->count; i++) {
        if (!(kind & (q->keys[i].correlates ? CORRELATING : COMPARED))) continue;
        strbuf_text(&q->sql, before);
        before = separator;
        for (const char *c = pattern; *c; c++) {
            if (*c == '#') strbuf_format(&q->sql, "%zu", i);
            else if (*c == '?') strbuf_text(&q->sql, q->keys[i].comparison);
            else strbuf_char(&q->sql, *c);
        }
    }
}

static void then(query *q, const char *text) {
    strbuf_text(&q->sql, text);
}

/* In a struct NULL equals NULL, and it is one column, so IN is sound. */
static void add_packed(query *q, const char *field) {
    then(q, "system.main.struct_pack(");
    each(q, ALL, field, ", ");
    then(q, ")");
}

/* The pairs of a probe's and a member's NULL columns that occur. They are few, and for each the
 * rows can be hashed on the columns that both have, where comparing all rows would be quadratic. */
static void add_gaps(query *q) {
    then(q, "WITH gaps AS MATERIALIZED (FROM (SELECT DISTINCT ");
    each(q, COMPARED, "k# IS NULL AS p#", ", ");
    then(q, " FROM probes), (SELECT DISTINCT ");
    each(q, COMPARED, "k# IS NULL AS m#", ", ");
    then(q, " FROM members) WHERE ");
    each(q, COMPARED, "p# OR m#", " OR ");
    then(q, ") ");
}

/* The keys of the probes that some member might equal, were the NULLs known. */
static void add_undecided(query *q) {
    then(q, "SELECT ");
    add_packed(q, "k# := k#");
    then(q, " FROM (FROM probes JOIN gaps ON ");
    each(q, COMPARED, "(k# IS NULL) = p#", " AND ");
    then(q, ") p SEMI JOIN (SELECT ");
    each(q, ALL, "k# AS v#", ", ");
    each(q, COMPARED, ", p# AS q#, m# AS n#", "");
    then(q, " FROM members JOIN gaps ON ");
    each(q, COMPARED, "(k# IS NULL) = m#", " AND ");
    then(q, ") m ON ");
    each(q, COMPARED,
         "p# = q# AND m# = n# AND "
         "CASE WHEN NOT m# THEN k# END IS NOT DISTINCT FROM CASE WHEN NOT q# THEN v# END",
         " AND ");
    each(q, CORRELATING, " AND k# IS NOT DISTINCT FROM v#", "");
}

static void add_equals_any(query *q) {
    then(q, "CASE WHEN ");
    add_packed(q, "k# := k#");
    then(q, " IN (SELECT ");
    add_packed(q, "k# := k#");
    then(q, " FROM members WHERE ");
    each(q, COMPARED, "k# IS NOT NULL", " AND ");
    then(q, ") THEN true WHEN ");
    add_packed(q, "k# := k#");
    then(q, " IN (");
    add_undecided(q);
    then(q, ") THEN NULL ELSE false END");
}

/* Rows differ if any column does, so each column can be asked about alone. */
static void add_any_column(query *q) {
    query same_group = {{.mem = q->sql.mem}, q->keys, q->count};
    then(&same_group, "probes.k# ? ANY (SELECT m.k# FROM members m WHERE true");
    each(&same_group, CORRELATING, " AND m.k# IS NOT DISTINCT FROM probes.k#", "");
    then(&same_group, ")");
    each(q, COMPARED, strbuf_str(&same_group.sql).ptr, " OR ");
}

str row_in_query(arena *mem, const row_in_key *keys, size_t count, size_t carried) {
    query q = {{.mem = mem}, keys, count};
    bool equality = true;
    for (size_t i = 0; i < count; i++)
        equality &= keys[i].correlates || strcmp(keys[i].comparison, "=") == 0;
    if (equality) add_gaps(&q);
    then(&q, "SELECT ");
    for (size_t i = 0; i < carried; i++) strbuf_format(&q.sql, "c%zu, ", i);
    if (equality) add_equals_any(&q);
    else add_any_column(&q);
    then(&q, " FROM probes");
    return strbuf_str(&q.sql);
}
