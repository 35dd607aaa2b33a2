/* client.h: signed requests to one Unity Catalog server. Tokens go to that server alone.
 *
 * Ownership: a client lives in the arena that it was opened in. Threads may share it. */
#pragma once

#include "catalog/unity/reply.h"
#include "store/remote/http.h"

typedef struct unity_client unity_client;

/* `secret_name` is absent for the default. Does no I/O. */
MUST_CHECK silt_status unity_client_open(arena *mem, store *files, const monitor *watch,
                                         str secret_name, unity_client **out, silt_error *err);
str unity_client_region(const unity_client *client); /* AWS_REGION; may be absent */
/* Takes up a secret that has been replaced. Not for use from within the keyring. */
void unity_client_reread_secret(unity_client *client);
/* Whom the login stands for; absent if that cannot be told. */
str unity_client_principal(unity_client *client, arena *mem);

typedef struct {
    const char *method;
    str path; /* below /api/2.1/unity-catalog, encoded */
    str body;
    bool once;          /* not safe to repeat, so passing faults are left to the caller */
    int64_t timeout_ms; /* as in http_request */
} unity_request;

typedef struct {
    http_reply http;   /* its status is 0 if none came */
    yyjson_val *json;  /* after a success; NULL if the body is not JSON */
    unity_fault fault; /* after a refusal */
} unity_reply;

/* SILT_OK only for a 2xx. A refusal becomes SILT_NOT_FOUND, SILT_EXISTS, SILT_DENIED, SILT_CONFLICT
 * or SILT_INVALID, with the server's words. SILT_IO is a fault that may pass. `out` is always
 * filled. */
MUST_CHECK silt_status unity_call(unity_client *client, const unity_request *request, arena *mem,
                                  unity_reply *out, silt_error *err);
/* A GET whose reply must be a JSON object. */
MUST_CHECK silt_status unity_get(unity_client *client, str path, arena *mem, yyjson_val **out,
                                 silt_error *err);
/* Calls `visit` on each item of the array `key`, over all pages. Items die when it returns. */
typedef void (*unity_item_visitor)(void *context, yyjson_val *item);
MUST_CHECK silt_status unity_list(unity_client *client, str path, const char *key,
                                  unity_item_visitor visit, void *context, silt_error *err);

/* How to tell that a change has been made: by what the core interface has at `path`. */
typedef struct {
    str path;
    bool gone;    /* it was made if the thing is no longer there */
    str table_id; /* if given, another table under the same name does not count as the thing */
    str location; /* the same, for a table whose id we never learnt */
} unity_evidence;

/* Makes a change that is not safe to repeat. After a lost reply it looks before it sends again. */
MUST_CHECK silt_status unity_change(unity_client *client, unity_request request,
                                    const unity_evidence *evidence, arena *mem, silt_error *err);

enum { UNITY_ATTEMPTS = 6 };
/* Waits before attempt number `attempt` + 1. */
MUST_CHECK silt_status unity_pause(const unity_client *client, const unity_reply *last, int attempt,
                                   silt_error *err);
/* One name, as a path segment or a query value. */
const char *unity_escape(arena *mem, str name);
