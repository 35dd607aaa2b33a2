#include "store/remote/http.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/platform.h"
#include "store/remote/library.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_ATTEMPTS = 8,
    MOST_CONNECT_ATTEMPTS = 3, /* a wrong address should not take long to report */
    FIRST_WAIT_MS = 50,
    LONGEST_WAIT_MS = 5000,
    LONGEST_RETRY_AFTER_S = 30,
    CONNECT_TIMEOUT_S = 10,
    SILENCE_TIMEOUT_S = 60,
    WRITE_GRACE_MS = 3000, /* after an interrupt, so that a write's outcome is usually known */
    MOST_HEADERS = 256,
    MOST_IDLE_HANDLES = 64,
};

#define FUNCTIONS(X)                                                                               \
    X(curl_global_init)                                                                            \
    X(curl_easy_init)                                                                              \
    X(curl_easy_cleanup)                                                                           \
    X(curl_easy_reset)                                                                             \
    X(curl_easy_setopt) X(curl_easy_getinfo) X(curl_easy_perform) X(curl_easy_strerror)

static struct { FUNCTIONS(LIBRARY_SLOT) } curl;

/* The brackets keep libcurl's macros of the same names away. */
#define SET(handle, option, value) (curl.curl_easy_setopt)((handle), CURLOPT_##option, (value))
#define GET(handle, info, out) (curl.curl_easy_getinfo)((handle), CURLINFO_##info, (out))

static void start_curl(void) {
    curl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

static silt_status load_curl(silt_error *err) {
    static const char *const names[] = {FUNCTIONS(LIBRARY_NAME) NULL};
    static library lib = {PLATFORM_LIBRARY("libcurl", "4"), names, &curl, start_curl, false};
    return library_load(&lib, err);
}

/* A handle keeps its connections open, so idle ones are kept for the next request. */
struct http_client {
    arena *mem;
    const monitor *watch;
    pthread_mutex_t lock;
    CURL *idle[MOST_IDLE_HANDLES];
    size_t idle_count;
    str authorities;
    pid_t owner; /* a forked child must neither use nor shut down its parent's connections */
};

http_client *http_client_new(const monitor *watch) {
    arena *mem = arena_new();
    http_client *client = NEW(mem, http_client);
    *client = (http_client){.mem = mem, .watch = watch, .lock = PTHREAD_MUTEX_INITIALIZER};
    return client;
}

void http_client_trust(http_client *client, str authorities) {
    pthread_mutex_lock(&client->lock);
    client->authorities = str_copy(client->mem, authorities);
    pthread_mutex_unlock(&client->lock);
}

static str trusted_too(http_client *client) {
    pthread_mutex_lock(&client->lock);
    str authorities = client->authorities;
    pthread_mutex_unlock(&client->lock);
    return authorities;
}

void http_client_free(http_client *client) {
    while (client->idle_count && client->owner == getpid())
        curl.curl_easy_cleanup(client->idle[--client->idle_count]);
    arena_free(client->mem);
}

static CURL *take_handle(http_client *client) {
    pthread_mutex_lock(&client->lock);
    if (client->owner != getpid()) client->idle_count = 0;
    client->owner = getpid();
    CURL *handle = client->idle_count ? client->idle[--client->idle_count] : NULL;
    pthread_mutex_unlock(&client->lock);
    return handle ? handle : curl.curl_easy_init();
}

static void return_handle(http_client *client, CURL *handle) {
    curl.curl_easy_reset(handle);
    pthread_mutex_lock(&client->lock);
    bool kept = client->idle_count < MOST_IDLE_HANDLES;
    if (kept) client->idle[client->idle_count++] = handle;
    pthread_mutex_unlock(&client->lock);
    if (!kept) curl.curl_easy_cleanup(handle);
}

/* One attempt at a request. */
typedef struct {
    const http_request *request;
    const monitor *watch;
    arena *mem;
    str authorities; /* empty for the environment's or the system's */
    str_pairs headers;
    char *body; /* from malloc, as a reply may be too large for memory */
    size_t size, capacity;
    int64_t cancelled_at;
    bool sent, too_large;
    char reason[CURL_ERROR_SIZE];
} transfer;

static bool only_reads(const http_request *request) {
    return !strcmp(request->method, "GET") || !strcmp(request->method, "HEAD");
}

static size_t on_body(char *data, size_t unit, size_t count, void *context) {
    transfer *t = context;
    size_t size = unit * count, needed = t->size + size + 1;
    size_t limit = t->request->reply_limit ? t->request->reply_limit : LIMIT_HTTP_REPLY_BYTES;
    if (needed > t->capacity && needed <= limit + 1) {
        size_t capacity = t->capacity * 2 > needed ? t->capacity * 2 : needed;
        if (capacity > limit + 1) capacity = limit + 1;
        char *grown = realloc(t->body, capacity);
        if (grown) t->body = grown, t->capacity = capacity;
    }
    t->too_large = needed > t->capacity;
    if (t->too_large) return 0;
    memcpy(t->body + t->size, data, size);
    t->size += size;
    t->body[t->size] = '\0';
    return size;
}

static size_t on_header(char *data, size_t unit, size_t count, void *context) {
    transfer *t = context;
    str line = {data, unit * count}, name, value;
    if (str_has_prefix(line, STR("HTTP/"))) t->headers.count = 0; /* what came before was interim */
    else if (str_cut(line, ':', &name, &value))
        VEC_PUSH(t->mem, &t->headers,
                 (str_pair){str_lower(t->mem, name), str_copy(t->mem, str_trim(value))});
    t->too_large = t->headers.count > MOST_HEADERS;
    return t->too_large ? 0 : line.len;
}

/* When a reused connection dies without a reply, libcurl sends the request again and says nothing.
 * The first may have taken effect, so the second is stopped: repeating is our caller's choice. */
static int on_connected(void *context, char *address, char *own_address, int port, int own_port) {
    (void)address, (void)own_address, (void)port, (void)own_port;
    transfer *t = context;
    bool again = t->sent && !only_reads(t->request);
    t->sent = true;
    return again ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent) {
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    transfer *t = context;
    if (!t->watch || !atomic_load(&t->watch->interrupted)) return 0;
    if (!t->cancelled_at) t->cancelled_at = clock_steady_ms();
    bool worth_finishing = t->request->tidies || (t->sent && !only_reads(t->request));
    return !worth_finishing || clock_steady_ms() - t->cancelled_at > WRITE_GRACE_MS;
}

static bool has_control_character(str text) {
    for (size_t i = 0; i < text.len; i++)
        if ((unsigned char)text.ptr[i] < ' ' || text.ptr[i] == '\x7f') return true;
    return false;
}

static struct curl_slist *add_line(arena *mem, struct curl_slist *lines, str line) {
    struct curl_slist *node = NEW(mem, struct curl_slist);
    *node = (struct curl_slist){.data = (char *)line.ptr, .next = lines};
    return node;
}

static silt_status header_lines(const http_request *request, arena *mem, struct curl_slist **out,
                                silt_error *err) {
    /* A name without a value keeps libcurl from adding that header by itself. */
    struct curl_slist *lines = add_line(mem, NULL, STR("Expect:"));
    bool has_type = false;
    for (size_t i = 0; i < request->headers.count; i++) {
        str_pair header = request->headers.items[i];
        if (has_control_character(header.key) || has_control_character(header.value))
            return error_set(err, SILT_INVALID, "Look for a line break in a key or token.",
                             "the %.*s header of a request would hold a control character",
                             STR_ARG(header.key));
        has_type |= str_is_nocase(header.key, "content-type");
        lines = add_line(mem, lines,
                         str_format(mem, "%.*s: %.*s", STR_ARG(header.key), STR_ARG(header.value)));
    }
    *out = has_type ? lines : add_line(mem, lines, STR("Content-Type:"));
    return SILT_OK;
}

static void choose_authorities(CURL *handle) {
    static const char *const variables[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE", "AWS_CA_BUNDLE"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *bundle = getenv(variables[i]);
        if (!bundle || !*bundle) continue;
        SET(handle, CAINFO, bundle);
        return;
    }
    const char *usual = library_authorities();
    if (usual) SET(handle, CAINFO, usual);
}

static void choose_route(CURL *handle, const transfer *t) {
    const http_request *request = t->request;
    arena *mem = t->mem;
    if (request->direct) SET(handle, NOPROXY, "*");
    if (request->proxy.len) SET(handle, PROXY, str_cstr(mem, request->proxy));
    if (request->proxy.len && request->proxy_user.len) {
        SET(handle, PROXYUSERNAME, str_cstr(mem, request->proxy_user));
        SET(handle, PROXYPASSWORD, str_cstr(mem, request->proxy_password));
    }
    if (t->authorities.len) SET(handle, CAINFO, str_cstr(mem, t->authorities));
    else choose_authorities(handle);
    if (!request->trusts_any_host) return;
    SET(handle, SSL_VERIFYPEER, 0L);
    SET(handle, SSL_VERIFYHOST, 0L);
}

static void configure(CURL *handle, transfer *t, struct curl_slist *lines) {
    const http_request *request = t->request;
    SET(handle, URL, str_cstr(t->mem, request->url));
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    SET(handle, PROTOCOLS_STR, "http,https");
#else
    SET(handle, PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    SET(handle, PATH_AS_IS, 1L);
    SET(handle, CUSTOMREQUEST, request->method);
    SET(handle, NOBODY, (long)!strcmp(request->method, "HEAD"));
    if (request->body.len || !(only_reads(request) || !strcmp(request->method, "DELETE"))) {
        SET(handle, POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        SET(handle, POSTFIELDS, request->body.ptr ? request->body.ptr : "");
    }
    SET(handle, HTTPHEADER, lines);
    SET(handle, USERAGENT, "silt/" SILT_VERSION);
    choose_route(handle, t);

    SET(handle, NOSIGNAL, 1L);
    SET(handle, TCP_KEEPALIVE, 1L);
    SET(handle, CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    SET(handle, TIMEOUT_MS, (long)request->timeout_ms);
    SET(handle, LOW_SPEED_LIMIT, 1L);
    SET(handle, LOW_SPEED_TIME, (long)SILENCE_TIMEOUT_S);

    SET(handle, ERRORBUFFER, t->reason);
    SET(handle, WRITEFUNCTION, on_body);
    SET(handle, WRITEDATA, t);
    SET(handle, HEADERFUNCTION, on_header);
    SET(handle, HEADERDATA, t);
    SET(handle, PREREQFUNCTION, on_connected);
    SET(handle, PREREQDATA, t);
    SET(handle, NOPROGRESS, 0L);
    SET(handle, XFERINFOFUNCTION, on_progress);
    SET(handle, XFERINFODATA, t);
}

static CURLcode perform(http_client *client, transfer *t, struct curl_slist *lines,
                        http_reply *reply) {
    CURL *handle = take_handle(client);
    if (!handle) return CURLE_OUT_OF_MEMORY;
    configure(handle, t, lines);
    CURLcode code = curl.curl_easy_perform(handle);
    long status = 0;
    GET(handle, RESPONSE_CODE, &status);
    return_handle(client, handle);
    if (code != CURLE_OK) {
        free(t->body);
        *reply = (http_reply){.in_doubt = reply->in_doubt || t->sent};
        return code;
    }
    if (t->body) arena_defer(t->mem, free, t->body);
    *reply = (http_reply){.status = (int)status,
                          .body = t->body ? (str){t->body, t->size} : STR(""),
                          .headers = t->headers,
                          .in_doubt = reply->in_doubt || status >= 500};
    return CURLE_OK;
}

static silt_status transfer_error(const transfer *t, CURLcode code, silt_error *err) {
    TRY(monitor_check(t->watch, err));
    str url, query; /* a query can hold a signature */
    str_cut(t->request->url, '?', &url, &query);
    if (t->too_large)
        return error_set(err, SILT_LIMIT, NULL, "the reply from %.*s is too large", STR_ARG(url));
    const char *reason = code == CURLE_ABORTED_BY_CALLBACK ? "the connection was closed"
                         : t->reason[0]                    ? t->reason
                                                           : curl.curl_easy_strerror(code);
    return error_set(err, SILT_IO, t->sent ? NULL : "Check the endpoint and the network.",
                     "%s %.*s: %s", t->sent ? "no whole reply from" : "could not reach",
                     STR_ARG(url), reason);
}

static int attempts_allowed(const transfer *t, CURLcode code, const http_reply *reply) {
    if (!t->request->retry || t->too_large) return 1;
    if (code == CURLE_OK)
        return (t->request->is_transient ? t->request->is_transient : http_is_transient)(reply)
                   ? MOST_ATTEMPTS
                   : 1;
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_URL_MALFORMAT) return 1;
    return t->sent && code != CURLE_OPERATION_TIMEDOUT ? MOST_ATTEMPTS : MOST_CONNECT_ATTEMPTS;
}

silt_status http_send(http_client *client, const http_request *request, arena *mem, http_reply *out,
                      silt_error *err) {
    *out = (http_reply){0};
    struct curl_slist *lines = NULL;
    if (!request->tidies) TRY(monitor_check(client->watch, err));
    TRY(load_curl(err));
    TRY(header_lines(request, mem, &lines, err));
    str authorities = request->authorities.len ? request->authorities : trusted_too(client);
    for (int attempt = 0;; attempt++) {
        transfer t = {
            .request = request, .watch = client->watch, .mem = mem, .authorities = authorities};
        CURLcode code = perform(client, &t, lines, out);
        /* libcurl takes one file, and a private store's does not vouch for a public service. */
        if ((code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) &&
            !str_eq(authorities, request->authorities)) {
            authorities = request->authorities;
            continue;
        }
        if (attempt + 1 >= attempts_allowed(&t, code, out))
            return code == CURLE_OK ? SILT_OK : transfer_error(&t, code, err);
        TRY(monitor_sleep(client->watch, http_retry_wait_ms(out, attempt), err));
        TRY(monitor_check(client->watch, err));
    }
}

bool http_is_transient(const http_reply *reply) {
    int status = reply->status;
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

int64_t http_retry_wait_ms(const http_reply *reply, int attempt) {
    int64_t seconds = 0;
    if (!str_to_int64(str_pairs_get(&reply->headers, STR("retry-after")), &seconds) || seconds < 0)
        seconds = 0;
    if (seconds > LONGEST_RETRY_AFTER_S) seconds = LONGEST_RETRY_AFTER_S;
    return seconds * MS_PER_SECOND + clock_backoff_ms(attempt, FIRST_WAIT_MS, LONGEST_WAIT_MS);
}
