/* provider.h: turning a secret, or the environment, into credentials, in each cloud's own ways.
 * Private to src/store.
 *
 * A machine's instance metadata service is asked only for a secret whose PROVIDER says so. */
#pragma once

#include "base/json.h"
#include "store/credentials/credentials.h"
#include "store/remote/http.h"

typedef struct {
    http_client *http;
    const secret *secret; /* NULL when none matches */
    str_pairs settings;   /* as options, for those that the secret lacks */
    bool place_only;      /* only where the service is: nothing is fetched or run */
    arena *mem;
} provider;

/* Each fills a zeroed `out`, and leaves it anonymous if it finds nothing. */
MUST_CHECK silt_status provide_aws(const provider *p, credential *out, silt_error *err);
MUST_CHECK silt_status provide_azure(const provider *p, credential *out, silt_error *err);
MUST_CHECK silt_status provide_google(const provider *p, credential *out, silt_error *err);

/* --- What they share. Text is trimmed, and empty text is absent. --- */

str provider_option(const provider *p, const char *key);
str provider_variable(const provider *p, const char *name);
bool provider_is(const provider *p, const char *name); /* the secret's PROVIDER */
bool provider_found(const credential *key);
static inline str provider_either(str first, str second) {
    return first.len ? first : second;
}

/* A way to find credentials. It succeeds without filling `out` where it does not apply. */
typedef struct {
    const char *name; /* as CHAIN spells it */
    silt_status (*try)(const provider *p, credential *out, silt_error *err);
    bool unasked; /* also tried when there is no secret */
} provider_step;
/* Tries the steps that the secret's CHAIN names, in its order, or else all that apply. */
MUST_CHECK silt_status provider_run_chain(const provider *p, const provider_step *steps,
                                          size_t count, credential *out, silt_error *err);

/* A URL without a trailing slash, from a host with or without a scheme; USE_SSL says which. */
str provider_endpoint(const provider *p, str text);
/* The file that variable `name` names, or else `in_home`, which may be NULL. Absent if missing. */
MUST_CHECK silt_status provider_read_file(const provider *p, const char *name, const char *in_home,
                                          str *out, silt_error *err);
/* Fails unless the reply is a 200. `what` names the service. */
MUST_CHECK silt_status provider_fetch(const provider *p, const char *what, http_request *request,
                                      str *out, silt_error *err);
/* The same for a metadata service, which most machines lack: any failure gives absent. */
str provider_ask_machine(const provider *p, const char *method, str url, str_pair header);
/* Posts a form to an OAuth 2 token endpoint, and takes the token from its reply. */
MUST_CHECK silt_status provider_exchange(const provider *p, str url, const str_pair *form,
                                         size_t count, credential *out, silt_error *err);
MUST_CHECK silt_status provider_read_token(const provider *p, str reply, credential *out,
                                           silt_error *err);
/* What a program prints. Absent if it is not installed or fails. */
str provider_run(const provider *p, const char *const *arguments);
