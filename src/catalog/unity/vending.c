/* vending.c: storage credentials that the catalog hands out for one table at a time. The
 * store's keyring decides when to ask, and keeps the answer. */
#include "base/uri.h"
#include "catalog/unity/body.h"
#include "catalog/unity/table.h"

/* Lasts as long as the catalog, since the keyring calls it from any
 * thread and keeps its answer for as long as it is handed the same one. */
typedef struct {
    unity_client *client;
    unity_request request;
    str location;
    atomic_bool was_granted; /* the last time that it asked */
} vendor;

static silt_status fetch_credentials(void *context, arena *mem, credential *out, silt_error *err) {
    vendor *source = context;
    unity_reply reply;
    silt_status status = unity_call(source->client, &source->request, mem, &reply, err);
    if (status == SILT_OK)
        status = unity_parse_credentials(mem, reply.json, source->location, out, err);
    atomic_store(&source->was_granted, status == SILT_OK);
    /* To the layers above, "not found" would mean that a file is missing. */
    if (status == SILT_NOT_FOUND) status = SILT_DENIED;
    if (status != SILT_OK)
        return error_prefix(err, status, "could not get credentials for %s", source->location.ptr);
    if (out->key_id.ptr) out->region = str_copy(mem, unity_client_region(source->client));
    return SILT_OK;
}

static unity_request core_request(arena *mem, const char *path, str_pair subject,
                                  const char *operation) {
    const str_pair members[] = {subject, {STR("operation"), str_from(operation)}};
    return (unity_request){"POST", str_from(path),
                           .body = unity_object(mem, members, COUNT_OF(members))};
}

static unity_request request_for(const unity_table *table, bool writing) {
    arena *mem = table->mem;
    const unity_state *state = &table->state;
    const char *operation = writing ? "READ_WRITE" : "READ";
    if (!state->id.ptr)
        return core_request(mem, "/temporary-path-credentials",
                            (str_pair){STR("url"), state->location_uri}, "PATH_CREATE_TABLE");
    if (!table->uses_delta_api)
        return core_request(mem, "/temporary-table-credentials",
                            (str_pair){STR("table_id"), state->id}, operation);
    str path = table->is_registered ? str_format(mem, "%s/credentials?operation=%s",
                                                 unity_delta_table_path(mem, table).ptr, operation)
                                    : str_format(mem, "/delta/v1/staging-tables/%s/credentials",
                                                 unity_escape(mem, state->id));
    return (unity_request){"GET", .path = path};
}

static vendor *vendor_for(const unity_table *table, bool writing) {
    unity_catalog *c = table->catalog;
    unity_request request = request_for(table, writing);
    str key = str_format(table->mem, "%s %.*s %s", request.path.ptr, STR_ARG(request.body),
                         table->state.location.ptr);
    vendor *source = map_get(&c->vendors, key);
    if (source) return source;
    source = NEW(c->mem, vendor);
    source->client = c->client;
    source->request = (unity_request){request.method, str_copy(c->mem, request.path),
                                      .body = str_copy(c->mem, request.body)};
    source->location = str_copy(c->mem, table->state.location);
    map_put(&c->vendors, str_copy(c->mem, key), source);
    return source;
}

/* A local disk needs no credentials, but asking for them is how the catalog gets to say no. A yes
 * is kept, as credentials are, except for writing an external table, whose commits it never sees.
 */
static silt_status ask_leave(const unity_table *table, bool writing, silt_error *err) {
    if (!table->is_registered) return SILT_OK;
    vendor *source = vendor_for(table, writing);
    bool is_kept = !writing || table->state.is_catalog_managed;
    if (is_kept && atomic_load(&source->was_granted)) return SILT_OK;
    unity_reply reply;
    silt_status status = unity_call(source->client, &source->request, table->mem, &reply, err);
    /* A server that vends nothing for a local disk has not said no. */
    bool vends_nothing = is_kept && (status == SILT_NOT_FOUND || status == SILT_UNSUPPORTED ||
                                     status == SILT_INVALID);
    if (!vends_nothing) TRY(status);
    atomic_store(&source->was_granted, true);
    return SILT_OK;
}

silt_status unity_vend(const unity_table *table, bool writing, silt_error *err) {
    unity_catalog *c = table->catalog;
    if (location_is_local(table->state.location)) return ask_leave(table, writing, err);
    /* A write starts as a read, so going back each time would fetch twice for every statement. */
    vendor *source = vendor_for(table, true);
    if (!writing && !atomic_load(&source->was_granted)) source = vendor_for(table, false);
    keyring_vend(store_keyring(c->files), source->location, fetch_credentials, source);
    return SILT_OK;
}

void unity_stop_vending(unity_catalog *c) {
    const map_entry *entry;
    for (size_t at = 0; (entry = map_next(&c->vendors, &at));)
        keyring_forget(store_keyring(c->files), entry->value);
}
