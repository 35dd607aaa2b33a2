/* Azure's Blob API. It serves accounts with a hierarchical namespace too, so abfss:// goes here. */
#include "base/clock.h"
#include "base/random.h"
#include "base/uri.h"
#include "store/remote/crypto.h"
#include "store/remote/dialect.h"
#include "store/remote/xml.h"

#define API_VERSION "2023-11-03"

enum { MOST_IN_BATCH = 256, MOST_IN_PAGE = 5000 };

/* A log can name any location, and a token must not follow it to a stranger's host. */
static bool is_azure_domain(str domain) {
    static const char *const domains[] = {"core.windows.net", "core.usgovcloudapi.net",
                                          "core.chinacloudapi.cn", FABRIC_DOMAIN};
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        if (str_is_nocase(domain, domains[i])) return true;
    return false;
}

static silt_status azure_endpoint(const object_name *name, const credential *key, arena *mem,
                                  str *endpoint, str *account, silt_error *err) {
    *account = name->account.len ? name->account : key->account;
    *endpoint = key->endpoint;
    bool bound = key->secret.len || key->sas_token.len || key->endpoint.len;
    if (bound && key->account.len && !str_eq_nocase(key->account, *account))
        return error_set(err, SILT_DENIED, "Create a secret whose SCOPE covers this location.",
                         "the credentials are for the account \"%.*s\", not \"%.*s\"",
                         STR_ARG(key->account), STR_ARG(*account));
    if (endpoint->len) return SILT_OK;
    if (!object_is_plain_name(*account))
        return error_set(err, SILT_INVALID,
                         "Write abfss://container@account.dfs.core.windows.net/path, or give "
                         "ACCOUNT_NAME or a CONNECTION_STRING in a secret.",
                         "nothing says which storage account this is");
    if (name->domain.len && !is_azure_domain(name->domain))
        return error_set(err, SILT_INVALID, "Give its ENDPOINT in a secret.",
                         "\"%.*s\" is not a domain of Azure Storage", STR_ARG(name->domain));
    *endpoint = str_format(mem, "https://%.*s.blob.%.*s", STR_ARG(*account),
                           STR_ARG((name->domain.len ? name->domain : STR("core.windows.net"))));
    return SILT_OK;
}

/* A token comes as an encoded query. Whatever else it holds must not end or split one. */
static void azure_add_sas(strbuf *out, str token) {
    uri_encode(out, token, "%&=:/,+");
}

typedef struct {
    arena *mem;
    const credential *key;
    str account, container; /* the container's is an encoded path */
    str key_bytes;          /* for Shared Key; otherwise absent */
} signer;

static str header(const http_request *request, str name) {
    return str_pairs_get(&request->headers, name);
}

static void sign_shared_key(const signer *s, str path, str_pairs *query, http_request *request) {
    strbuf text = {.mem = s->mem};
    /* The standard headers in their fixed order; the empty lines are those that we never send. */
    strbuf_format(&text, "%s\n\n\n", request->method);
    if (request->body.len) strbuf_format(&text, "%zu", request->body.len);
    strbuf_format(
        &text, "\n%.*s\n%.*s\n\n\n\n%.*s\n\n%.*s\n", STR_ARG(header(request, STR("content-md5"))),
        STR_ARG(header(request, STR("content-type"))),
        STR_ARG(header(request, STR("if-none-match"))), STR_ARG(header(request, STR("range"))));
    dialect_sort_pairs(&request->headers);
    for (size_t i = 0; i < request->headers.count; i++) {
        str_pair pair = request->headers.items[i];
        if (str_has_prefix(pair.key, STR("x-ms-")))
            strbuf_format(&text, "%.*s:%.*s\n", STR_ARG(pair.key), STR_ARG(pair.value));
    }
    strbuf_format(&text, "/%.*s%s", STR_ARG(s->account), path.ptr);
    dialect_sort_pairs(query);
    for (size_t i = 0; i < query->count; i++)
        strbuf_format(&text, "\n%s:%.*s", str_lower(s->mem, query->items[i].key).ptr,
                      STR_ARG(query->items[i].value));
    str signature = crypto_hmac_sha256(s->mem, s->key_bytes, strbuf_str(&text));
    str_pairs_set(s->mem, &request->headers, STR("authorization"),
                  str_format(s->mem, "SharedKey %.*s:%s", STR_ARG(s->account),
                             crypto_base64(s->mem, signature).ptr));
}

/* Signs the request, and returns its path and query. An absent `blob` means the container. */
static str authorize(const signer *s, str blob, str_pairs *query, http_request *request) {
    strbuf target = {.mem = s->mem};
    strbuf_add(&target, s->container);
    if (blob.ptr) strbuf_char(&target, '/');
    uri_encode(&target, blob, "/");
    str_pairs_set(s->mem, &request->headers, STR("x-ms-date"),
                  http_date_format(s->mem, clock_now_ms()));
    if (s->key_bytes.ptr) sign_shared_key(s, strbuf_str(&target), query, request);
    if (query->count) strbuf_format(&target, "?%s", http_encode_pairs(s->mem, query).ptr);
    if (s->key->sas_token.len) {
        strbuf_char(&target, query->count ? '&' : '?');
        azure_add_sas(&target, s->key->sas_token);
    }
    return strbuf_str(&target);
}

static void add_listing(const object_call *call, arena *mem, str_pairs *query) {
    str_pairs_set(mem, query, STR("comp"), STR("list"));
    if (call->prefix.len) str_pairs_set(mem, query, STR("prefix"), call->prefix);
    if (!call->recursive) str_pairs_set(mem, query, STR("delimiter"), STR("/"));
    if (call->page.len) str_pairs_set(mem, query, STR("marker"), call->page);
    /* OneLake answers startFrom with an empty list. */
    else if (call->start_after.len && !str_is_nocase(call->name.domain, FABRIC_DOMAIN))
        str_pairs_set(mem, query, STR("startFrom"), call->start_after);
    if (call->limit && call->limit < MOST_IN_PAGE && !call->start_after.len)
        str_pairs_set(mem, query, STR("maxresults"), str_format(mem, "%zu", call->limit));
}

/* A batch is a multipart body of whole requests, each signed by itself. */
static void add_batch(const object_call *call, const signer *s, http_request *request) {
    const char *boundary = str_format(s->mem, "batch_%s", uuid_new(s->mem).ptr).ptr;
    strbuf body = {.mem = s->mem};
    for (size_t i = 0; i < call->key_count; i++) {
        http_request part = {.method = "DELETE"};
        str authorization = header(request, STR("authorization"));
        if (authorization.ptr)
            str_pairs_set(s->mem, &part.headers, STR("authorization"), authorization);
        str target = authorize(s, call->keys[i], &(str_pairs){0}, &part);
        strbuf_format(&body,
                      "--%s\r\nContent-Type: application/http\r\n"
                      "Content-Transfer-Encoding: binary\r\nContent-ID: %zu\r\n\r\n"
                      "DELETE %s HTTP/1.1\r\n",
                      boundary, i, target.ptr);
        for (size_t h = 0; h < part.headers.count; h++)
            strbuf_format(&body, "%.*s: %.*s\r\n", STR_ARG(part.headers.items[h].key),
                          STR_ARG(part.headers.items[h].value));
        strbuf_text(&body, "Content-Length: 0\r\n\r\n");
    }
    strbuf_format(&body, "--%s--\r\n", boundary);
    request->body = strbuf_str(&body);
    str_pairs_set(s->mem, &request->headers, STR("content-type"),
                  str_format(s->mem, "multipart/mixed; boundary=%s", boundary));
}

/* The names of one blob's blocks must all have one length. */
static str block_name(const object_call *call, size_t part, arena *mem) {
    return crypto_base64(mem, str_format(mem, "%.*s-%05zu", STR_ARG(call->mark), part));
}

static void add_upload(const object_call *call, arena *mem, str_pairs *query,
                       http_request *request) {
    request->method = "PUT";
    if (call->verb == OBJECT_PART) {
        str_pairs_set(mem, query, STR("comp"), STR("block"));
        str_pairs_set(mem, query, STR("blockid"), block_name(call, call->part, mem));
        return;
    }
    strbuf body = {.mem = mem};
    strbuf_text(&body, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (size_t part = 1; part <= call->part; part++)
        strbuf_format(&body, "<Latest>%s</Latest>", block_name(call, part, mem).ptr);
    strbuf_text(&body, "</BlockList>");
    request->body = strbuf_str(&body);
    str_pairs_set(mem, query, STR("comp"), STR("blocklist"));
    str_pairs_set(mem, &request->headers, STR("content-type"), STR("application/xml"));
    str_pairs_set(mem, &request->headers, str_from(dialect_mark_header(CLOUD_AZURE)), call->mark);
}

static silt_status address(const object_call *call, const credential *key, arena *mem,
                           http_request *request, silt_error *err) {
    signer s = {.mem = mem, .key = key};
    str endpoint = STR_NULL, scheme, host, base;
    TRY(azure_endpoint(&call->name, key, mem, &endpoint, &s.account, err));
    dialect_split_endpoint(endpoint, &scheme, &host, &base);
    s.container = str_format(mem, "%.*s/%.*s", STR_ARG(base), STR_ARG(call->name.bucket));
    if (key->secret.len && !key->sas_token.len && !key->bearer_token.len) {
        s.key_bytes = crypto_from_base64(mem, key->secret);
        if (!s.key_bytes.ptr)
            return error_set(err, SILT_INVALID, "Copy it again, whole.",
                             "the account key is not in base64");
    }
    str_pairs query = {0}, *headers = &request->headers;
    str_pairs_set(mem, headers, STR("x-ms-version"), STR(API_VERSION));
    if (call->verb == OBJECT_PUT || call->verb == OBJECT_PUT_NEW)
        str_pairs_set(mem, headers, STR("x-ms-blob-type"), STR("BlockBlob"));
    if (call->verb == OBJECT_PUT_NEW || call->verb == OBJECT_COMPLETE_NEW)
        str_pairs_set(mem, headers, STR("if-none-match"), STR("*"));
    if (call->verb == OBJECT_LIST) add_listing(call, mem, &query);
    if (call->verb == OBJECT_DELETE_MANY) {
        str_pairs_set(mem, &query, STR("comp"), STR("batch"));
        add_batch(call, &s, request);
    }
    bool on_container = query.count > 0;
    if (on_container) str_pairs_set(mem, &query, STR("restype"), STR("container"));
    if (call->mark.len) add_upload(call, mem, &query, request);
    str target = authorize(&s, on_container ? STR_NULL : call->name.key, &query, request);
    request->url = str_format(mem, "%.*s%.*s%s", STR_ARG(scheme), STR_ARG(host), target.ptr);
    return SILT_OK;
}

static bool read_blob(const xml_node *properties, store_entry *out) {
    out->tag = dialect_tag(xml_text(properties, "Etag"));
    out->is_folder = str_is(xml_text(properties, "ResourceType"), "directory");
    if (!out->is_folder && !str_to_int64(xml_text(properties, "Content-Length"), &out->size))
        return false;
    return out->size >= 0 &&
           http_date_parse(xml_text(properties, "Last-Modified"), &out->modified_ms);
}

static bool read_page(str body, arena *mem, object_page *out) {
    const xml_node *root = xml_parse(mem, body), *blobs = xml_child(root, "Blobs");
    if (!blobs || !str_is(root->name, "EnumerationResults")) return false;
    for (const xml_node *node = blobs->first; node; node = node->next) {
        store_entry entry = {.name = xml_text(node, "Name"), .is_folder = true};
        if (str_is(node->name, "Blob") && !read_blob(xml_child(node, "Properties"), &entry))
            return false;
        if (!entry.name.len) return false;
        VEC_PUSH(mem, &out->entries, entry);
    }
    out->next = xml_text(root, "NextMarker");
    return true;
}

static bool deleted_all(str body, size_t count, arena *mem) {
    (void)mem;
    size_t gone = 0;
    for (str line; body.len;) {
        str_cut(body, '\n', &line, &body);
        gone += str_has_prefix(line, STR("HTTP/1.1 202")) ||
                str_has_prefix_nocase(line, STR("x-ms-error-code: BlobNotFound"));
    }
    return gone == count;
}

const dialect azure_dialect = {address, read_page, deleted_all, MOST_IN_BATCH};
