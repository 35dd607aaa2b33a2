/* ATTACH of an atomic schema, to read it. */
#include "base/uri.h"
#include "catalog/atomic/folders.h"
#include "command/schema/atomic.h"

/* `*out` is NULL unless there is one in that folder. */
static silt_status try_folder(command *c, str folder, arena *mem, atomic_schema **out,
                              silt_error *err) {
    str name = str_lower(c->mem, uri_decode(c->mem, location_name(folder)));
    *out = atomic_schema_new(mem, c->files, c->watch, name, folder, false);
    TRY(atomic_log_refresh((*out)->log, err));
    if (!atomic_mode_names_tables((*out)->log->state.mode)) *out = NULL;
    return SILT_OK;
}

static silt_status open_schema(command *c, str path, const sql_as_of *at, bool pinned, arena *mem,
                               atomic_schema **out, silt_error *err) {
    str folder;
    TRY(location_parse(c->mem, path, &folder, err));
    TRY(try_folder(c, folder, mem, out, err));
    catalog *warehouse =
        atomic_catalog_warehouse(names_attachment(c->session, STR(WAREHOUSE_ALIAS))->catalog);
    folder = folders_of_schema(warehouse, path, c->mem);
    if (!*out && folder.ptr) TRY(try_folder(c, folder, mem, out, err));
    if (!*out || (!pinned && at->kind == SQL_AS_OF_NONE)) return SILT_OK;
    atomic_state *fixed = NEW(mem, atomic_state);
    TRY(atomic_state_as_of(c, *out, at, mem, fixed, err));
    (*out)->fixed = fixed;
    return SILT_OK;
}

silt_status atomic_attach(command *c, const sql_attach *attach, const sql_as_of *at, bool pinned,
                          silt_error *err) {
    arena *mem = arena_new();
    atomic_schema *schema = NULL;
    silt_error failure;
    silt_status status = open_schema(c, attach->path, at, pinned, mem, &schema, &failure);
    if (status != SILT_OK || !schema) {
        arena_free(mem);
        if (status != SILT_OK) *err = failure;
        return status == SILT_OK ? SILT_NOT_FOUND : status;
    }
    attachment *a = NEW(mem, attachment);
    *a = (attachment){.mem = mem,
                      .alias = str_copy(mem, attach->alias.ptr ? attach->alias : schema->name),
                      .catalog = atomic_catalog_of(mem, schema),
                      .read_only = true};
    return names_attach(c->session, a, err);
}
