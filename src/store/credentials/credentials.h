/* credentials.h: which credentials open which location. In order: those that a catalog vends for
 * it, the secret with the longest scope, settings such as s3_region, and the cloud's environment
 * variables and profile files.
 *
 * Ownership: a store owns its keyring, which copies all that it is given. Threads may share it.
 * Values from here must never reach an error or a log. */
#pragma once

#include "store/store.h"

typedef struct http_client http_client;
typedef struct keyring keyring;

typedef enum { CLOUD_S3, CLOUD_AZURE, CLOUD_GCS } cloud_kind;

/* What does not apply is absent. With nothing to prove who we are, requests are anonymous. */
typedef struct {
    str key_id, secret, session_token; /* S3's keys or GCS's HMAC keys; `secret` is Azure's key */
    str sas_token;                     /* Azure */
    str bearer_token;                  /* GCS and Azure */
    int64_t expires_ms;                /* 0 if it does not */

    /* Where the service is. Vended credentials that lack these take them from a matching secret or
     * from the environment. */
    str region;
    str endpoint;  /* "http[s]://host[:port][/path]" */
    str url_style; /* S3: "path" or "vhost" */
    str account;   /* Azure */
    str kms_key_id;
    bool requester_pays;

    /* The way there, as in http_request. */
    str proxy, proxy_user, proxy_password, authorities;
    bool trusts_any_host;
} credential;

/* As text, to pass to another process. The first borrows from `key`, and the second copies. */
str_pairs credential_to_pairs(arena *mem, credential key);
credential credential_from_pairs(arena *mem, const str_pairs *pairs);

/* `s` comes from store_open. */
keyring *store_keyring(store *s);
/* The same store for the user's own files, which must not depend on what a catalog happened to vend
 * before. It ends with `s`, and is not closed. */
store *store_without_catalogs(store *s);

/* --- Secrets, as CREATE SECRET gives them --- */

typedef struct {
    str name;
    str type;          /* in lower case: s3, r2, gcs, azure, unity_catalog, ... */
    str_list scopes;   /* prefixes of locations; none for all that the type serves */
    str_pairs options; /* keys in lower case, PROVIDER among them; values as text */
    bool persistent;
} secret;

bool secret_is_for_cloud(const secret *given);
/* Replaces a secret of the same name. */
void keyring_put_secret(keyring *ring, const secret *given);
bool keyring_drop_secret(keyring *ring, str name); /* false if there was none */
/* Copies a secret into `mem`: the one of that name, or with an absent `name`, one of that `type`,
 * the unnamed one ("__default_<type>") first. With an absent `type`, any type will do. */
bool keyring_find_secret(keyring *ring, str type, str name, arena *mem, secret *out);

/* Whether a cloud's secret leads to any credentials at this moment. */
MUST_CHECK silt_status keyring_try_secret(keyring *ring, const secret *given, bool *found,
                                          silt_error *err);

/* Calls `load`, until it succeeds once, when credentials are next needed, which may be on any
 * thread. It may put secrets. */
typedef silt_status (*secret_loader)(void *context, keyring *ring, silt_error *err);
void keyring_before_next_choice(keyring *ring, secret_loader load, void *context);

/* One of the settings in options.h, which fill in for a secret. An empty value unsets it. */
void keyring_put_setting(keyring *ring, str name, str value);

/* --- Credentials that a catalog vends --- */

/* Fills the zeroed `out`, with text in `mem`. It is called at first use, ahead of expiry and once
 * after a store rejects the last answer; on any thread, but one call at a time. It may use
 * store_http, but not the store or the keyring. */
typedef silt_status (*credential_source)(void *context, arena *mem, credential *out,
                                         silt_error *err);

/* From now on `source` serves `scope`, a table's location, and all below it. Given the same source
 * and context again, this keeps the cached answer; otherwise it drops it. A local scope is
 * ignored. `context` is borrowed until keyring_forget, or until the store is last used. */
void keyring_vend(keyring *ring, str scope, credential_source source, void *context);
void keyring_forget(keyring *ring, const void *context); /* every scope that it serves */

/* --- For the store and the engine --- */

typedef struct {
    credential credential;
    str origin;      /* for messages: "the secret \"x\"", "the catalog"; absent if anonymous */
    bool given;      /* by a secret, a setting or a catalog, not by the environment */
    uint64_t serial; /* changes whenever the answer does */
} credential_choice;

/* Renews what is about to expire. `rejected` is 0, or the serial of an answer that a store has
 * just refused, which is then fetched anew if it can be. */
MUST_CHECK silt_status keyring_choose(keyring *ring, str location, uint64_t rejected, arena *mem,
                                      credential_choice *out, silt_error *err);
/* The same, but passes over what catalogs vend. */
MUST_CHECK silt_status keyring_choose_own(keyring *ring, str location, uint64_t rejected,
                                          arena *mem, credential_choice *out, silt_error *err);

keyring *keyring_new(arena *mem, http_client *http); /* ends with `mem` */
