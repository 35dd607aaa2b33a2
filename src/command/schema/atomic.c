#include "command/schema/atomic.h"

#include "catalog/atomic/past.h"
#include "command/bind.h"
#include "command/open.h"
#include "command/table/borrowers.h"

#include <inttypes.h>

silt_status atomic_open(command *c, const sql_table_ref *ref, bool or_was, schema_name *place,
                        atomic_schema **out, silt_error *err) {
    TRY(names_catalog_or_schema(c->session, ref, place, err));
    *out = NULL;
    if (place->in && place->schema.ptr) {
        catalog *owner = place->in->catalog;
        TRY(owner->ops->find_schema(owner, place->schema, c->mem, &place->schema, err));
        TRY(atomic_catalog_schema(owner, place->schema, out, err));
    }
    const atomic_state *state = *out ? &(*out)->log->state : NULL;
    if (state && (or_was ? state->version >= 0 : atomic_mode_names_tables(state->mode)))
        return SILT_OK;
    return error_set(err, SILT_INVALID, "ALTER SCHEMA ... SET (atomic = true) makes it one.",
                     "%.*s is not an atomic schema, so it has no versions of its own",
                     STR_ARG(ref->text));
}

silt_status atomic_state_as_of(command *c, const atomic_schema *a, const sql_as_of *at, arena *mem,
                               atomic_state *out, silt_error *err) {
    table_moment moment;
    TRY(command_moment(c, at, &moment, err));
    const atomic_state *now = &a->log->state;
    int64_t version = moment.kind == SQL_AS_OF_NONE ? now->version : moment.value;
    if (moment.kind == SQL_AS_OF_TIMESTAMP)
        TRY(atomic_version_at(&a->log->place, now->version, moment.value, c->mem, &version, err));
    TRY(atomic_state_at(&a->log->place, now->version, version, mem, out, err));
    if (out->mode == ATOMIC_ON && out->since == now->since) return SILT_OK;
    return error_set(err, SILT_INVALID, "Its tables can still be read at their own versions.",
                     "schema \"%s\" has not been atomic ever since its version %" PRId64,
                     a->name.ptr, version);
}

static silt_status look_after_clones(void *context, const str *locations, size_t count,
                                     silt_error *err) {
    return borrowers_outlive(context, locations, count, err);
}

atomic_job atomic_job_for(command *c, const schema_name *place, atomic_schema *a,
                          const char *operation) {
    return (atomic_job){.schema = a,
                        .warehouse = atomic_catalog_warehouse(place->in->catalog),
                        .logs = session_logs(c->session),
                        .options = session_txn_options(c->session, &(catalog_access){0}),
                        .operation = operation,
                        .before_delete = look_after_clones,
                        .context = c,
                        .mem = c->mem};
}

/* Its last commit shuts out the engines that know it by its path. One whose log is damaged can be
 * dropped all the same. */
silt_status atomic_drop_table(command *c, named_table *table, silt_error *err) {
    session_table opened;
    silt_status status = tables_write(c->session, table, false, &opened, err);
    if (status == SILT_OK)
        TRY(txn_stage(opened.txn, &(txn_change){.operation = "DROP TABLE", .drops = true}, err));
    else if (status != SILT_CORRUPT && status != SILT_NOT_FOUND) return status;
    TRY(table->in->catalog->ops->drop_table(table->in->catalog, &table->entry, err));
    table->standing = NAME_ABANDONED;
    return SILT_OK;
}
