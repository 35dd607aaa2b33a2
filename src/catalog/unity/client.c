#include "catalog/unity/client.h"

#include "base/clock.h"
#include "base/uri.h"
#include "store/remote/crypto.h"

#include <pthread.h>
#include <stdlib.h>

#define API_PATH "/api/2.1/unity-catalog"
#define DATABRICKS_ME_PATH "/api/2.0/preview/scim/v2/Me"
#define DATABRICKS_TOKEN_PREFIX "dapi"
#define SECRET_HINT                                                                                \
    "Run CREATE SECRET (TYPE unity_catalog, ENDPOINT 'https://...', TOKEN '...'), or set "         \
    "DATABRICKS_HOST and DATABRICKS_TOKEN."

enum { TOKEN_MARGIN_MS = 60000, TOKEN_DEFAULT_SECONDS = 3600, TOKEN_MOST_SECONDS = 86400 };
/* Servers without authorization are given words like "x", which are no secret and occur anywhere.
 */
enum { TOKEN_SHORTEST_HIDDEN = 8 };

/* Who we say we are: a token, or OAuth client credentials that buy one. */
typedef struct {
    str endpoint, region;
    str token, client_id, client_secret, oauth_uri, oauth_scope;
} unity_login;

struct unity_client {
    store *files;
    const monitor *watch;
    str secret_name, endpoint, region;

    pthread_mutex_t lock; /* guards the rest, and the arena */
    arena *mem;
    unity_login login;
    str bought_token;
    int64_t renew_at_ms;
    str principal; /* absent until it is wanted, and empty if it could not be told */
};

const char *unity_escape(arena *mem, str name) {
    strbuf out = {.mem = mem};
    uri_encode(&out, name, "");
    return strbuf_str(&out).ptr;
}

/* Finding the login. */

static str environment(const char *name) {
    str value = str_from(getenv(name));
    return value.len ? value : STR_NULL;
}

static str normalize_endpoint(arena *mem, str text) {
    text = str_trim(text);
    while (str_has_suffix(text, STR("/"))) text.len--;
    if (str_has_suffix(text, STR(API_PATH))) text.len -= strlen(API_PATH);
    if (text.len == 0) return STR_NULL;
    bool has_scheme = str_find(text, STR("://")) >= 0;
    return str_format(mem, "%s%.*s", has_scheme ? "" : "https://", STR_ARG(text));
}

static bool find_login(store *files, str secret_name, arena *mem, unity_login *out) {
    secret found;
    if (keyring_find_secret(store_keyring(files), STR("unity_catalog"), secret_name, mem, &found)) {
        const str_pairs *options = &found.options;
        *out = (unity_login){.endpoint = str_pairs_get(options, STR("endpoint")),
                             .region = str_pairs_get(options, STR("aws_region")),
                             .token = str_pairs_get(options, STR("token")),
                             .client_id = str_pairs_get(options, STR("client_id")),
                             .client_secret = str_pairs_get(options, STR("client_secret")),
                             .oauth_uri = str_pairs_get(options, STR("oauth_uri")),
                             .oauth_scope = str_pairs_get(options, STR("oauth_scope"))};
    } else if (secret_name.ptr) {
        return false;
    } else {
        *out = (unity_login){.endpoint = environment("DATABRICKS_HOST"),
                             .token = environment("DATABRICKS_TOKEN"),
                             .client_id = environment("DATABRICKS_CLIENT_ID"),
                             .client_secret = environment("DATABRICKS_CLIENT_SECRET")};
    }
    out->endpoint = normalize_endpoint(mem, out->endpoint);
    out->token = str_trim(out->token); /* as read from a file, it ends in a line break */
    return true;
}

static bool is_web_address(str url) {
    return (str_has_prefix_nocase(url, STR("https://")) ||
            str_has_prefix_nocase(url, STR("http://"))) &&
           !strpbrk(url.ptr, "@?# ");
}

static void keep_login(unity_client *client, const unity_login *login) {
    arena *mem = client->mem;
    arena_reset(mem);
    client->login = (unity_login){.token = str_copy(mem, login->token),
                                  .client_id = str_copy(mem, login->client_id),
                                  .client_secret = str_copy(mem, login->client_secret),
                                  .oauth_uri = str_copy(mem, login->oauth_uri),
                                  .oauth_scope = str_copy(mem, login->oauth_scope)};
    client->bought_token = client->principal = STR_NULL;
}

silt_status unity_client_open(arena *mem, store *files, const monitor *watch, str secret_name,
                              unity_client **out, silt_error *err) {
    unity_login login;
    if (!find_login(files, secret_name, mem, &login))
        return error_set(err, SILT_INVALID, SECRET_HINT,
                         "there is no secret \"%.*s\" of TYPE unity_catalog", STR_ARG(secret_name));
    if (!login.endpoint.ptr)
        return error_set(err, SILT_INVALID, SECRET_HINT, "no Unity Catalog endpoint is set");
    if (!is_web_address(login.endpoint))
        return error_set(err, SILT_INVALID, SECRET_HINT,
                         "the Unity Catalog endpoint must be an http or https address, with no "
                         "user name, password or query");
    if (!login.client_id.len != !login.client_secret.len)
        return error_set(err, SILT_INVALID, NULL, "OAuth needs both CLIENT_ID and CLIENT_SECRET");
    unity_client *client = NEW(mem, unity_client);
    *client = (unity_client){.files = files,
                             .watch = watch,
                             .secret_name = str_copy(mem, secret_name),
                             .endpoint = login.endpoint,
                             .region = login.region,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .mem = arena_child(mem)};
    keep_login(client, &login);
    *out = client;
    return SILT_OK;
}

str unity_client_region(const unity_client *client) {
    return client->region;
}

static bool is_same_identity(const unity_login *a, const unity_login *b) {
    return str_eq(a->token, b->token) && str_eq(a->client_id, b->client_id) &&
           str_eq(a->client_secret, b->client_secret) && str_eq(a->oauth_uri, b->oauth_uri) &&
           str_eq(a->oauth_scope, b->oauth_scope);
}

void unity_client_reread_secret(unity_client *client) {
    arena *scratch = arena_new();
    unity_login login;
    /* A secret that now names another server holds that server's token. */
    if (find_login(client->files, client->secret_name, scratch, &login) &&
        str_eq(login.endpoint, client->endpoint)) {
        pthread_mutex_lock(&client->lock);
        if (!is_same_identity(&login, &client->login)) keep_login(client, &login);
        pthread_mutex_unlock(&client->lock);
    }
    arena_free(scratch);
}

/* Tokens. */

static void add_header(arena *mem, http_request *request, const char *name, str value) {
    VEC_PUSH(mem, &request->headers, (str_pair){str_from(name), value});
}

/* A server may quote what it was sent. */
static str without(arena *mem, str text, str hidden) {
    strbuf out = {.mem = mem};
    for (ptrdiff_t at; hidden.len && (at = str_find(text, hidden)) >= 0;) {
        strbuf_add(&out, str_slice(text, 0, (size_t)at));
        strbuf_text(&out, "***");
        text = str_skip(text, (size_t)at + hidden.len);
    }
    strbuf_add(&out, text);
    return strbuf_str(&out);
}

static silt_status buy_token(unity_client *client, arena *mem, silt_error *err) {
    TRY(crypto_load(err));
    const unity_login *login = &client->login;
    str scope = login->oauth_scope.len ? login->oauth_scope : STR("all-apis");
    str basic = crypto_base64(
        mem, str_format(mem, "%s:%s", login->client_id.ptr, login->client_secret.ptr));
    http_request request = {
        .method = "POST",
        .url = login->oauth_uri.len ? login->oauth_uri
                                    : str_format(mem, "%s/oidc/v1/token", client->endpoint.ptr),
        .body = str_format(mem, "grant_type=client_credentials&scope=%s", unity_escape(mem, scope)),
        .retry = true};
    add_header(mem, &request, "Authorization", str_format(mem, "Basic %s", basic.ptr));
    add_header(mem, &request, "Content-Type", STR("application/x-www-form-urlencoded"));
    http_reply reply;
    TRY(http_send(store_http(client->files), &request, mem, &reply, err));

    yyjson_val *json = NULL;
    if (reply.status != 200) {
        str body = without(mem, without(mem, reply.body, basic), login->client_secret);
        return error_set(err, SILT_DENIED,
                         "Check the secret's CLIENT_ID, CLIENT_SECRET and OAUTH_URI.",
                         "could not get an OAuth token for Unity Catalog (HTTP %d): %.*s",
                         reply.status, STR_ARG(unity_parse_fault(mem, body).message));
    }
    if (json_parse(mem, reply.body, 0, &json, err) != SILT_OK ||
        json_get_str(json, "access_token").len == 0)
        return error_set(err, SILT_DENIED, NULL, "the OAuth server's reply holds no token");
    int64_t seconds = json_get_int(json, "expires_in", TOKEN_DEFAULT_SECONDS);
    if (seconds < 0 || seconds > TOKEN_MOST_SECONDS) seconds = TOKEN_MOST_SECONDS;
    client->bought_token = str_copy(client->mem, json_get_str(json, "access_token"));
    client->renew_at_ms = clock_steady_ms() + seconds * MS_PER_SECOND - TOKEN_MARGIN_MS;
    return SILT_OK;
}

/* `rejected` is a token that the server has just refused, or absent. */
static silt_status current_token(unity_client *client, str rejected, arena *mem, str *out,
                                 silt_error *err) {
    silt_status status = SILT_OK;
    pthread_mutex_lock(&client->lock);
    bool uses_oauth = client->login.client_id.len > 0;
    if (uses_oauth && (!client->bought_token.ptr || str_eq(client->bought_token, rejected) ||
                       clock_steady_ms() >= client->renew_at_ms))
        status = buy_token(client, mem, err);
    *out = str_copy(mem, uses_oauth ? client->bought_token : client->login.token);
    pthread_mutex_unlock(&client->lock);
    return status;
}

/* The principal. */

/* The server has checked the token's signature by the time that we write. */
static str token_subject(str token, arena *mem) {
    str header, payload, signature;
    silt_error ignored;
    if (!str_cut(token, '.', &header, &payload) || !str_cut(payload, '.', &payload, &signature) ||
        crypto_load(&ignored) != SILT_OK)
        return STR_NULL;
    strbuf standard = {.mem = mem};
    for (const char *c = payload.ptr; c < payload.ptr + payload.len; c++)
        strbuf_char(&standard, (char)(*c == '-' ? '+' : *c == '_' ? '/' : *c));
    while (standard.len % 4) strbuf_char(&standard, '=');
    str text = crypto_from_base64(mem, strbuf_str(&standard));
    yyjson_val *claims;
    if (!text.len || json_parse(mem, text, 0, &claims, &ignored) != SILT_OK) return STR_NULL;
    /* Microsoft Entra's subjects mean nothing to a person. */
    str name = json_get_str(claims, "upn");
    return name.len ? name : json_get_str(claims, "sub");
}

static str ask_databricks(const unity_client *client, arena *mem) {
    http_request request = {.method = "GET",
                            .url = str_format(mem, "%s" DATABRICKS_ME_PATH, client->endpoint.ptr)};
    add_header(mem, &request, "Authorization",
               str_format(mem, "Bearer %s", client->login.token.ptr));
    http_reply reply;
    yyjson_val *user;
    silt_error ignored;
    bool answered =
        http_send(store_http(client->files), &request, mem, &reply, &ignored) == SILT_OK &&
        reply.status == 200 && json_parse(mem, reply.body, 0, &user, &ignored) == SILT_OK;
    return answered ? json_get_str(user, "userName") : STR_NULL;
}

static str find_principal(const unity_client *client, arena *mem) {
    const unity_login *login = &client->login;
    if (login->client_id.len) return login->client_id;
    return str_has_prefix(login->token, STR(DATABRICKS_TOKEN_PREFIX))
               ? ask_databricks(client, mem)
               : token_subject(login->token, mem);
}

str unity_client_principal(unity_client *client, arena *mem) {
    pthread_mutex_lock(&client->lock);
    if (!client->principal.ptr) {
        str found = find_principal(client, mem);
        client->principal = found.len ? str_copy(client->mem, found) : STR("");
    }
    str principal = client->principal.len ? str_copy(mem, client->principal) : STR_NULL;
    pthread_mutex_unlock(&client->lock);
    return principal;
}

/* Requests. */

static bool code_mentions(const unity_fault *fault, const char *core, const char *delta) {
    return str_find(fault->code, str_from(core)) >= 0 ||
           str_find(fault->code, str_from(delta)) >= 0;
}

static silt_status refusal(const unity_reply *reply, silt_error *err) {
    int http = reply->http.status;
    silt_status status = SILT_INVALID;
    const char *hint = NULL;
    if (http_is_transient(&reply->http) || http > 501) status = SILT_IO;
    else if (code_mentions(&reply->fault, "ALREADY_EXISTS", "AlreadyExists")) status = SILT_EXISTS;
    else if (code_mentions(&reply->fault, "UNIMPLEMENTED", "UnsupportedTableFormat") || http == 501)
        status = SILT_UNSUPPORTED;
    else if (http == 404) status = SILT_NOT_FOUND;
    else if (http == 409) status = SILT_CONFLICT;
    else if (http == 401 || http == 403) status = SILT_DENIED;
    if (http == 401) hint = "The token is missing, wrong or has expired. Replace the secret.";
    if (http == 403) hint = "Ask the catalog's owner for the privilege.";
    if (http / 100 == 3) hint = "silt follows no redirect. Give the final address as the ENDPOINT.";
    return error_set(err, status, hint, "Unity Catalog answered HTTP %d%s%.*s", http,
                     reply->fault.message.len ? ": " : "", STR_ARG(reply->fault.message));
}

static silt_status send_signed(unity_client *client, const unity_request *request, str token,
                               arena *mem, http_reply *out, silt_error *err) {
    http_request http = {
        .method = request->method,
        .url = str_format(mem, "%s" API_PATH "%s", client->endpoint.ptr, request->path.ptr),
        .body = request->body,
        .retry = !request->once,
        .timeout_ms = request->timeout_ms};
    add_header(mem, &http, "Accept", STR("application/json"));
    if (request->body.ptr) add_header(mem, &http, "Content-Type", STR("application/json"));
    if (token.len) add_header(mem, &http, "Authorization", str_format(mem, "Bearer %s", token.ptr));
    silt_status status = http_send(store_http(client->files), &http, mem, out, err);
    if (status == SILT_OK) return SILT_OK;
    *out = (http_reply){.in_doubt = out->in_doubt};
    if (status == SILT_INTERRUPTED) return status;
    return error_prefix(err, status, "no reply from Unity Catalog");
}

silt_status unity_call(unity_client *client, const unity_request *request, arena *mem,
                       unity_reply *out, silt_error *err) {
    *out = (unity_reply){0};
    str token, renewed;
    TRY(current_token(client, STR_NULL, mem, &token, err));
    TRY(send_signed(client, request, token, mem, &out->http, err));
    if (out->http.status == 401) {
        TRY(current_token(client, token, mem, &renewed, err));
        if (!str_eq(renewed, token))
            TRY(send_signed(client, request, renewed, mem, &out->http, err));
        token = renewed;
    }
    if (out->http.status / 100 == 2) {
        if (json_parse(mem, out->http.body, 0, &out->json, err) != SILT_OK) out->json = NULL;
        return SILT_OK;
    }
    if (out->http.status == 501) out->http.in_doubt = false;
    str hidden = token.len >= TOKEN_SHORTEST_HIDDEN ? token : STR_NULL;
    out->fault = unity_parse_fault(mem, without(mem, out->http.body, hidden));
    return refusal(out, err);
}

silt_status unity_get(unity_client *client, str path, arena *mem, yyjson_val **out,
                      silt_error *err) {
    unity_reply reply;
    TRY(unity_call(client, &(unity_request){.method = "GET", .path = path}, mem, &reply, err));
    *out = reply.json;
    if (yyjson_is_obj(reply.json)) return SILT_OK;
    return error_set(err, SILT_CORRUPT, "Check that the ENDPOINT is a Unity Catalog server.",
                     "the reply from %s is not a JSON object", client->endpoint.ptr);
}

static silt_status list_pages(unity_client *client, str path, const char *key,
                              unity_item_visitor visit, void *context, arena *mem,
                              silt_error *err) {
    arena *page_mem = arena_child(mem);
    map seen = {.mem = mem};
    /* An empty page can have a successor: privileges thin a page out after it is cut. */
    for (str token = STR_NULL;; arena_reset(page_mem)) {
        yyjson_val *page;
        TRY(monitor_check(client->watch, err));
        TRY(unity_get(client,
                      str_format(page_mem, "%s&max_results=0%s%s", path.ptr,
                                 token.ptr ? "&page_token=" : "", unity_escape(page_mem, token)),
                      page_mem, &page, err));
        yyjson_arr_iter items = yyjson_arr_iter_with(yyjson_obj_get(page, key));
        for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) visit(context, item);
        token = str_copy(mem, json_get_str(page, "next_page_token"));
        if (token.len == 0) return SILT_OK;
        if (map_get(&seen, token))
            return error_set(err, SILT_CORRUPT, NULL, "Unity Catalog's list of %s runs in a circle",
                             key);
        map_put(&seen, token, mem);
    }
}

silt_status unity_list(unity_client *client, str path, const char *key, unity_item_visitor visit,
                       void *context, silt_error *err) {
    arena *mem = arena_new();
    silt_status status = list_pages(client, path, key, visit, context, mem, err);
    arena_free(mem);
    return status;
}

silt_status unity_pause(const unity_client *client, const unity_reply *last, int attempt,
                        silt_error *err) {
    return monitor_sleep(client->watch, http_retry_wait_ms(&last->http, attempt), err);
}

static bool is_evident(unity_client *client, const unity_evidence *evidence, arena *mem) {
    yyjson_val *json;
    silt_error ignored;
    silt_status status = unity_get(client, evidence->path, mem, &json, &ignored);
    if (status != SILT_OK) return evidence->gone && status == SILT_NOT_FOUND;
    bool is_the_thing = true;
    if (evidence->table_id.ptr || evidence->location.ptr) {
        unity_state table;
        is_the_thing = unity_parse_described(mem, json, &table, &ignored) == SILT_OK &&
                       (evidence->table_id.ptr ? str_eq(table.id, evidence->table_id)
                                               : str_eq(table.location, evidence->location));
    }
    return is_the_thing != evidence->gone;
}

silt_status unity_change(unity_client *client, unity_request request,
                         const unity_evidence *evidence, arena *mem, silt_error *err) {
    request.once = true;
    bool in_doubt = false;
    silt_status status;
    for (int attempt = 0;; attempt++) {
        unity_reply reply;
        status = unity_call(client, &request, mem, &reply, err);
        if (status == SILT_OK) return SILT_OK;
        in_doubt |= reply.http.in_doubt;
        bool may_pass = status == SILT_IO && attempt + 1 < UNITY_ATTEMPTS;
        if (may_pass && unity_pause(client, &reply, attempt, err) != SILT_OK) {
            status = SILT_INTERRUPTED;
            break;
        }
        if (in_doubt && is_evident(client, evidence, mem)) return SILT_OK;
        if (!may_pass) break;
    }
    if (!in_doubt) return status;
    return error_set(err, SILT_OUTCOME_UNKNOWN, "Look in the catalog before you try again.",
                     "could not tell whether the change was made: %s", err->message);
}
