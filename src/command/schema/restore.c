/* RESTORE SCHEMA: one transaction that gives back the names, tables and definitions of an earlier
 * version. */
#include "command/commands.h"
#include "command/open.h"
#include "command/schema/atomic.h"

#include <inttypes.h>

typedef struct {
    command *c;
    schema_name place;
    atomic_schema *schema;
    atomic_state then;
    atomic_entry earlier, present; /* summaries */
} restoration;

static sql_table_ref name_of(const restoration *r, str name) {
    return (sql_table_ref){
        .parts = {r->place.database, r->place.schema, name}, .part_count = 3, .text = name};
}

static silt_status drop_later_tables(const restoration *r, silt_error *err) {
    for (size_t i = 0; i < r->present.tables.count; i++) {
        const atomic_table *now = &r->present.tables.items[i];
        const atomic_table *then = map_get(&r->then.tables, now->folder);
        if (now->standing != ATOMIC_LIVE ||
            (then && then->standing == ATOMIC_LIVE && then->joined == now->joined))
            continue;
        sql_table_ref name = name_of(r, now->name);
        named_table *table;
        TRY(command_find_table(r->c, &name, LOOKUP_ENTRY, &table, err));
        TRY(atomic_drop_table(r->c, table, err));
    }
    return SILT_OK;
}

static void restore_definitions(const restoration *r) {
    arena *mem = r->c->mem;
    for (size_t i = 0; i < r->present.definitions.count; i++) {
        const atomic_definition *now = &r->present.definitions.items[i];
        if (!map_get(&r->then.definitions, atomic_definition_key(mem, now->kind, now->name)))
            atomic_schema_define(r->schema, &(atomic_definition){now->kind, now->name, STR_NULL},
                                 NULL);
    }
    for (size_t i = 0; i < r->earlier.definitions.count; i++) {
        const atomic_definition *then = &r->earlier.definitions.items[i];
        if (!str_eq(atomic_schema_definition(r->schema, then->kind, then->name), then->text))
            atomic_schema_define(r->schema, then, NULL);
    }
}

/* Every name is put back first, since two tables may have traded theirs. */
static silt_status restore_tables(const restoration *r, silt_error *err) {
    VEC(const atomic_table *) changed = {0};
    for (size_t i = 0; i < r->earlier.tables.count; i++) {
        const atomic_table *then = &r->earlier.tables.items[i];
        if (then->standing != ATOMIC_LIVE) continue;
        TRY(atomic_schema_check_kept(r->schema, then, err));
        const atomic_table *now = map_get(&r->schema->log->state.tables, then->folder);
        if (now->standing != ATOMIC_LIVE || !str_eq(now->name, then->name))
            atomic_schema_set(r->schema, then->folder, then->name, ATOMIC_LIVE, NULL);
        if (now->version != then->version) VEC_PUSH(r->c->mem, &changed, then);
    }
    for (size_t i = 0; i < changed.count; i++) {
        str version = str_format(r->c->mem, "%" PRId64, changed.items[i]->version);
        sql_statement restore = {.kind = SQL_RESTORE,
                                 .target = name_of(r, changed.items[i]->name),
                                 .at = {SQL_AS_OF_VERSION, version}};
        TRY(command_restore(r->c, &restore, err));
    }
    return SILT_OK;
}

silt_status command_restore_schema(command *c, const sql_statement *statement, silt_error *err) {
    restoration r = {.c = c};
    TRY(session_check_no_transaction(c->session, "RESTORE SCHEMA", err));
    TRY(atomic_open(c, &statement->target, false, &r.place, &r.schema, err));
    TRY(tables_check_changeable(c->session, r.place.in, r.place.schema, err));
    TRY(atomic_schema_check_open(r.schema, err));
    TRY(atomic_state_as_of(c, r.schema, &statement->at, c->mem, &r.then, err));
    const atomic_state *now = &r.schema->log->state;
    if (r.then.version == now->version) {
        monitor_warn(c->watch, "schema \"%s\" is at version %" PRId64 " already",
                     r.schema->name.ptr, now->version);
        return SILT_OK;
    }
    r.earlier = atomic_state_summary(&r.then, c->mem);
    r.present = atomic_state_summary(now, c->mem);
    r.schema->statement = STR("RESTORE SCHEMA");
    r.schema->exclusive_from = now->version;
    restore_definitions(&r);
    silt_status status = drop_later_tables(&r, err);
    if (status == SILT_OK) status = restore_tables(&r, err);
    if (status == SILT_OK) return SILT_OK;
    return error_prefix(err, status, "could not restore schema \"%s\"", r.schema->name.ptr);
}
