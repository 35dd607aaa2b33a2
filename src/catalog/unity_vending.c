/* unity_vending.c: storage credentials that the catalog hands out for one table at a time. The
 * store's keyring decides when to ask, and keeps the answer. */
#include "base/uri.h"
#include "catalog/unity_body.h"
#include "catalog/unity_table.h"

/* Never changes once made, and lasts as long as the catalog, since the keyring calls it from any
 * thread and keeps its answer for as long as it is handed the same one. */
typedef struct {
    unity_client *client;
    unity_request request;
    str location;
} vendor;

static silt_status fetch_credentials(void *context, arena *mem, credential *out, silt_error *err) {
    const vendor *source = context;
    unity_reply reply;
    silt_status status = unity_call(source->client, &source->request, mem, &reply, err);
    if (status == SILT_OK)
        status = unity_parse_credentials(mem, reply.json, source->location, out, err);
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

silt_status unity_vend(const unity_table *table, bool writing, silt_error *err) {
    unity_catalog *c = table->catalog;
    vendor wanted = {c->client, request_for(table, writing), table->state.location};
    if (location_is_local(wanted.location)) {
        /* A local disk needs no credentials, and the commits of an external table do not pass the
         * catalog, so this is its only chance to say no. */
        bool needs_leave = writing && table->is_registered && !table->state.is_catalog_managed;
        unity_reply reply;
        return needs_leave ? unity_call(c->client, &wanted.request, table->mem, &reply, err)
                           : SILT_OK;
    }
    str key = str_format(table->mem, "%s %.*s %s", wanted.request.path.ptr,
                         STR_ARG(wanted.request.body), wanted.location.ptr);
    vendor *source = map_get(&c->vendors, key);
    if (!source) {
        source = NEW(c->mem, vendor);
        *source = wanted;
        source->request.path = str_copy(c->mem, wanted.request.path);
        source->request.body = str_copy(c->mem, wanted.request.body);
        source->location = str_copy(c->mem, wanted.location);
        map_put(&c->vendors, str_copy(c->mem, key), source);
    }
    keyring_vend(store_keyring(c->files), source->location, fetch_credentials, source);
    return SILT_OK;
}

void unity_stop_vending(unity_catalog *c) {
    const map_entry *entry;
    for (size_t at = 0; (entry = map_next(&c->vendors, &at));)
        keyring_forget(store_keyring(c->files), entry->value);
}
