#include "command/insert/consumption.h"

#include "session/lifecycle.h"

static void forget(void *slot) {
    *(consumption **)slot = NULL;
}

static bool writes_rows(sql_kind kind) {
    return kind == SQL_INSERT || kind == SQL_UPDATE || kind == SQL_DELETE || kind == SQL_MERGE ||
           kind == SQL_COPY_TO || kind == SQL_CREATE_TABLE;
}

void consumption_begin(command *c, const sql_statement *statement, bool for_duckdb) {
    consumption **slot = session_consumption(c->session);
    sql_kind outer = *slot ? (*slot)->statement->kind : SQL_EXECUTE;
    if (outer != SQL_EXECUTE && outer != SQL_EXPLAIN) return; /* this one is only a part of that */
    if (*slot && sql_is_report(statement)) return;
    *slot = NEW(c->mem, consumption);
    **slot = (consumption){.statement = statement,
                           .has_delta_target = !for_duckdb && writes_rows(statement->kind)};
    arena_defer(c->mem, forget, slot);
}

consumption *consumption_swap(command *c, consumption *other) {
    consumption **slot = session_consumption(c->session), *before = *slot;
    *slot = other;
    return before;
}

consumption *consumption_of(command *c) {
    return *session_consumption(c->session);
}

void consumption_record(writing *w) {
    consumption *taken = consumption_of(w->command);
    if (!taken) return;
    /* LIMIT 0 and WITH NO DATA only borrow the columns, and must not use up the first call. */
    bool is_hollow = taken->statement->kind == SQL_CREATE_TABLE && w->rows == 0;
    for (size_t i = 0; !is_hollow && i < taken->bookmarks.count; i++)
        VEC_PUSH(w->command->mem, &w->change.apps, taken->bookmarks.items[i]);
    taken->bookmarks.count = 0;
}
