/* http.h: the one HTTP client, for object stores and catalogs. It reuses connections, checks
 * certificates, follows no redirect, and loads libcurl only at its first request.
 *
 * Ownership: a store owns its client. Threads may share it, each with an arena of its own. */
#pragma once

#include "store/store.h"

typedef struct http_client http_client;

typedef struct {
    int status;
    str body;          /* ends in a NUL */
    str_pairs headers; /* names in lower case */
    /* An attempt may have taken effect unseen: it went out, and got no reply or a 5xx. It is set
     * on failure too; false then means that the server did nothing. */
    bool in_doubt;
} http_reply;

typedef struct {
    const char *method;
    str url; /* encoded by the caller, with uri_encode. Errors show it without its query. */
    str_pairs headers; /* a control character in one is SILT_INVALID. User-Agent is added. */
    str body;
    /* Sends it again, a bounded number of times with jittered waits that honour Retry-After, after
     * a network failure or a transient reply. Only for requests that are safe to repeat. */
    bool retry;
    bool (*is_transient)(const http_reply *reply); /* NULL for http_is_transient */
    size_t reply_limit;                            /* 0 for LIMIT_HTTP_REPLY_BYTES */
    int64_t timeout_ms; /* for each attempt; 0 gives up only on a minute of silence */
    bool direct;        /* never through a proxy that the environment names */
    bool tidies;        /* still gets one attempt after an interrupt, to undo the cancelled work */
    str proxy, proxy_user, proxy_password; /* in place of the environment's */
    str authorities;                       /* likewise: a file of certificates */
    bool trusts_any_host;                  /* checks no certificate */
} http_request;

/* `s` comes from store_open. */
http_client *store_http(store *s);

/* SILT_OK whenever a reply came, whatever its status. Otherwise SILT_IO, SILT_LIMIT, SILT_INVALID
 * or SILT_INTERRUPTED. */
MUST_CHECK silt_status http_send(http_client *client, const http_request *request, arena *mem,
                                 http_reply *out, silt_error *err);
bool http_is_transient(const http_reply *reply); /* 408, 429, 500, 502, 503 and 504 */
/* How long to wait before retry number `attempt` (from 0), for callers that retry by themselves. */
int64_t http_retry_wait_ms(const http_reply *reply, int attempt);

/* A date in a header: "Tue, 04 Mar 2031 01:02:03 GMT". */
str http_date_format(arena *mem, int64_t epoch_ms);
MUST_CHECK bool http_date_parse(str text, int64_t *epoch_ms);
/* "a=1&b=2", encoded, for a query or a form. */
str http_encode_pairs(arena *mem, const str_pairs *pairs);

http_client *http_client_new(const monitor *watch);
/* A file of certificates that requests with no `authorities` trust too. Empty for none. */
void http_client_trust(http_client *client, str authorities);
void http_client_free(http_client *client);
