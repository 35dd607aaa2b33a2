/* Making a schema atomic, or ordinary again. */
#include "catalog/warehouse_slots.h"
#include "command/commands.h"
#include "command/schema/atomic.h"

static silt_status find_job(command *c, const schema_name *place, const char *operation,
                            atomic_job *out, silt_error *err) {
    if (!place->in || !atomic_catalog_warehouse(place->in->catalog))
        return error_set(err, SILT_UNSUPPORTED, NULL,
                         "only a schema of the warehouse can be atomic, and \"%.*s\" is another "
                         "catalog",
                         STR_ARG(place->database));
    atomic_schema *a;
    TRY(warehouse_check_name(c->mem, place->schema, err));
    TRY(atomic_catalog_schema(place->in->catalog, place->schema, &a, err));
    *out = atomic_job_for(c, place, a, operation);
    return SILT_OK;
}

silt_status atomic_create_schema(command *c, const schema_name *place, bool if_not_exists,
                                 silt_error *err) {
    atomic_job job;
    TRY(find_job(c, place, "CREATE SCHEMA", &job, err));
    silt_status status = atomic_create(&job, err);
    if (status != SILT_EXISTS || !if_not_exists) return status;
    if (job.schema->log->state.mode != ATOMIC_ON)
        monitor_warn(c->watch,
                     "schema \"%s\" exists already, and is not atomic; ALTER SCHEMA ... SET "
                     "(atomic = true) makes it so",
                     job.schema->name.ptr);
    return SILT_OK;
}

silt_status command_alter_schema(command *c, const sql_statement *statement, silt_error *err) {
    schema_name place;
    atomic_job job;
    TRY(names_schema(c->session, &statement->target, &place, err));
    TRY(find_job(c, &place, "ALTER SCHEMA", &job, err));
    TRY(tables_check_changeable(c->session, place.in, place.schema, err));
    TRY(session_check_no_transaction(c->session, "ALTER SCHEMA", err));
    TRY(job.warehouse->ops->find_schema(job.warehouse, place.schema, c->mem, &place.schema, err));
    bool wanted = statement->object.atomic;
    silt_status status = (wanted ? atomic_switch_on : atomic_switch_off)(&job, err);
    if (status == SILT_OK) return SILT_OK;
    atomic_mode mode = job.schema->log->state.mode;
    const char *kind = wanted ? "atomic" : "ordinary";
    if (mode == ATOMIC_ON || mode == ATOMIC_OFF)
        return error_prefix(err, status, "could not make schema \"%s\" %s", place.schema.ptr, kind);
    return error_set(err, status, "Its tables can be read. Run the statement again to finish it.",
                     "making schema \"%s\" %s stopped part of the way: %s", place.schema.ptr, kind,
                     err->message);
}

static silt_status check_empty(const atomic_schema *a, arena *mem, silt_error *err) {
    atomic_entry all = atomic_state_summary(&a->log->state, mem);
    str_list tables = atomic_schema_names(a, mem);
    if (tables.count == 0 && all.definitions.count == 0) return SILT_OK;
    return error_set(err, SILT_INVALID, "Add CASCADE to drop what is in it too.",
                     "schema \"%s\" still holds %s \"%s\"", a->name.ptr,
                     tables.count ? "table" : all.definitions.items[0].kind.ptr,
                     tables.count ? tables.items[0].ptr : all.definitions.items[0].name.ptr);
}

silt_status atomic_before_drop(command *c, const schema_name *place, bool cascade, bool *had_log,
                               silt_error *err) {
    *had_log = false;
    catalog *owner = place->in->catalog, *warehouse = atomic_catalog_warehouse(owner);
    if (!warehouse || str_eq_nocase(place->schema, owner->default_schema)) return SILT_OK;
    atomic_schema *a;
    silt_status status = atomic_catalog_schema(owner, place->schema, &a, err);
    *had_log = status == SILT_CORRUPT || (status == SILT_OK && a && a->log->state.version >= 0);
    if (status == SILT_CORRUPT && cascade) /* the way out, for a log that cannot be mended */
        return store_remove_tree(c->files, a->log->place.folder, err);
    if (status != SILT_OK || !*had_log) return status;
    atomic_job job = atomic_job_for(c, place, a, "DROP SCHEMA");
    if (!cascade) TRY(check_empty(a, c->mem, err));
    return atomic_empty(&job, cascade, err);
}
