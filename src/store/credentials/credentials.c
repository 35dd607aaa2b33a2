#include "store/credentials/credentials.h"

#include "base/clock.h"
#include "base/platform.h"
#include "base/uri.h"
#include "store/credentials/options.h"
#include "store/credentials/provider.h"
#include "store/remote/object.h"

#include <inttypes.h>
#include <pthread.h>
#include <stddef.h>

/* Well ahead, since a piece of work that another process runs keeps those it was lent. */
#define RENEW_AHEAD_MS (MS_PER_HOUR / 2)

/* The last answer from one source. */
typedef struct {
    arena *mem; /* NULL until there is one */
    credential credential;
    uint64_t serial;
    int64_t renew_at; /* 0 for never */
} answer;

typedef struct {
    arena *mem;
    secret secret;
    answer answer;
} secret_entry;

typedef struct {
    arena *mem;
    str scope; /* canonical */
    credential_source source;
    void *context;
    answer answer;
} vended_entry;

struct keyring {
    arena *mem;
    http_client *http;
    pthread_mutex_t lock; /* held while renewing, so that threads wait for one answer */
    VEC(secret_entry *) secrets;
    VEC(vended_entry *) vended;
    answer environment[CLOUD_GCS + 1];
    uint64_t serials;
    secret_loader load; /* NULL once it has run */
    void *load_context;
    str_pairs settings;
};

static void answer_clear(answer *a) {
    arena_free(a->mem);
    *a = (answer){0};
}

static void remove_secret(keyring *ring, size_t at) {
    secret_entry *entry = ring->secrets.items[at];
    ring->secrets.items[at] = ring->secrets.items[--ring->secrets.count];
    answer_clear(&entry->answer);
    arena_free(entry->mem);
}

static void remove_vended(keyring *ring, size_t at) {
    vended_entry *entry = ring->vended.items[at];
    ring->vended.items[at] = ring->vended.items[--ring->vended.count];
    answer_clear(&entry->answer);
    arena_free(entry->mem);
}

static void keyring_free(void *handle) {
    keyring *ring = handle;
    while (ring->secrets.count) remove_secret(ring, 0);
    while (ring->vended.count) remove_vended(ring, 0);
    for (size_t i = 0; i < COUNT_OF(ring->environment); i++) answer_clear(&ring->environment[i]);
    arena_free(ring->mem);
}

keyring *keyring_new(arena *mem, http_client *http) {
    arena *own = arena_new();
    keyring *ring = NEW(own, keyring);
    *ring = (keyring){.mem = own, .http = http, .lock = PLATFORM_RECURSIVE_MUTEX};
    arena_defer(mem, keyring_free, ring);
    return ring;
}

/* --- Secrets --- */

static secret secret_copy(arena *mem, const secret *given) {
    secret copy = {.name = str_copy(mem, given->name),
                   .type = str_copy(mem, given->type),
                   .options = str_pairs_copy(mem, &given->options),
                   .persistent = given->persistent};
    for (size_t i = 0; i < given->scopes.count; i++)
        VEC_PUSH(mem, &copy.scopes, object_canonical(mem, given->scopes.items[i]));
    return copy;
}

/* Vended credentials take their endpoint from the secrets. */
static void secrets_changed(keyring *ring) {
    for (size_t i = 0; i < ring->vended.count; i++) answer_clear(&ring->vended.items[i]->answer);
}

bool keyring_drop_secret(keyring *ring, str name) {
    pthread_mutex_lock(&ring->lock);
    size_t count = ring->secrets.count;
    for (size_t i = count; i-- > 0;)
        if (str_eq_nocase(ring->secrets.items[i]->secret.name, name)) remove_secret(ring, i);
    bool dropped = ring->secrets.count < count;
    secrets_changed(ring);
    pthread_mutex_unlock(&ring->lock);
    return dropped;
}

void keyring_put_secret(keyring *ring, const secret *given) {
    arena *mem = arena_new();
    secret_entry *entry = NEW(mem, secret_entry);
    *entry = (secret_entry){.mem = mem, .secret = secret_copy(mem, given)};
    pthread_mutex_lock(&ring->lock);
    keyring_drop_secret(ring, given->name);
    VEC_PUSH(ring->mem, &ring->secrets, entry);
    pthread_mutex_unlock(&ring->lock);
}

bool keyring_find_secret(keyring *ring, str type, str name, arena *mem, secret *out) {
    pthread_mutex_lock(&ring->lock);
    const secret *found = NULL;
    for (size_t i = 0; i < ring->secrets.count; i++) {
        const secret *s = &ring->secrets.items[i]->secret;
        if ((type.ptr && !str_eq(s->type, type)) || (name.ptr && !str_eq_nocase(s->name, name)))
            continue;
        if (!found || str_has_prefix(s->name, STR("__default_"))) found = s;
    }
    if (found) *out = secret_copy(mem, found);
    pthread_mutex_unlock(&ring->lock);
    return found != NULL;
}

void keyring_before_next_choice(keyring *ring, secret_loader load, void *context) {
    pthread_mutex_lock(&ring->lock);
    ring->load = load;
    ring->load_context = context;
    pthread_mutex_unlock(&ring->lock);
}

void keyring_put_setting(keyring *ring, str name, str value) {
    pthread_mutex_lock(&ring->lock);
    str_pairs_remove(&ring->settings, name);
    if (value.len)
        str_pairs_set(ring->mem, &ring->settings, str_copy(ring->mem, name),
                      str_copy(ring->mem, value));
    if (str_is(name, "ca_cert_file")) http_client_trust(ring->http, value);
    for (size_t i = 0; i < ring->secrets.count; i++) answer_clear(&ring->secrets.items[i]->answer);
    for (size_t i = 0; i < COUNT_OF(ring->environment); i++) answer_clear(&ring->environment[i]);
    secrets_changed(ring);
    pthread_mutex_unlock(&ring->lock);
}

static const struct {
    const char *type, *scope;
    cloud_kind cloud;
} cloud_types[] = {{"s3", "s3://", CLOUD_S3},
                   {"r2", "r2://", CLOUD_S3},
                   {"gcs", "gs://", CLOUD_GCS},
                   {"azure", "az://", CLOUD_AZURE}};

/* -1 for a secret that is not a cloud's. */
static int cloud_type_of(const secret *s) {
    for (int i = 0; i < (int)COUNT_OF(cloud_types); i++)
        if (str_is(s->type, cloud_types[i].type)) return i;
    return -1;
}

bool secret_is_for_cloud(const secret *given) {
    return cloud_type_of(given) >= 0;
}

/* The longest of a secret's scopes that starts `path`; absent if none does. */
static str matching_scope(const secret *s, cloud_kind cloud, str path) {
    int type = cloud_type_of(s);
    str best = STR_NULL;
    if (type < 0 || cloud_types[type].cloud != cloud) return best;
    str everything = str_from(cloud_types[type].scope);
    if (!s->scopes.count && str_has_prefix(path, everything)) return everything;
    for (size_t i = 0; i < s->scopes.count; i++)
        if (str_has_prefix(path, s->scopes.items[i]) && s->scopes.items[i].len >= best.len)
            best = s->scopes.items[i];
    return best;
}

/* As in DuckDB, the longest scope wins, and then the first name. */
static secret_entry *best_secret(keyring *ring, cloud_kind cloud, str path) {
    secret_entry *best = NULL;
    size_t longest = 0;
    for (size_t i = 0; i < ring->secrets.count; i++) {
        secret_entry *entry = ring->secrets.items[i];
        str scope = matching_scope(&entry->secret, cloud, path);
        if (!scope.ptr || scope.len < longest) continue;
        if (!best || scope.len > longest || str_compare(entry->secret.name, best->secret.name) < 0)
            best = entry;
        longest = scope.len;
    }
    return best;
}

/* --- Vended credentials --- */

void keyring_vend(keyring *ring, str scope, credential_source source, void *context) {
    if (location_is_local(scope)) return;
    arena *mem = arena_new();
    vended_entry *entry = NEW(mem, vended_entry);
    *entry = (vended_entry){mem, object_canonical(mem, scope), source, context, {0}};
    pthread_mutex_lock(&ring->lock);
    for (size_t i = ring->vended.count; i-- > 0;) {
        vended_entry *old = ring->vended.items[i];
        if (!str_eq(old->scope, entry->scope)) continue;
        if (old->source == source && old->context == context) {
            entry->answer = old->answer;
            old->answer = (answer){0};
        }
        remove_vended(ring, i);
    }
    VEC_PUSH(ring->mem, &ring->vended, entry);
    pthread_mutex_unlock(&ring->lock);
}

void keyring_forget(keyring *ring, const void *context) {
    pthread_mutex_lock(&ring->lock);
    for (size_t i = ring->vended.count; i-- > 0;)
        if (ring->vended.items[i]->context == context) remove_vended(ring, i);
    pthread_mutex_unlock(&ring->lock);
}

static vended_entry *best_vended(keyring *ring, str path) {
    vended_entry *best = NULL;
    for (size_t i = 0; i < ring->vended.count; i++) {
        vended_entry *entry = ring->vended.items[i];
        bool covers = str_has_prefix(path, entry->scope) && path.len > entry->scope.len &&
                      path.ptr[entry->scope.len] == '/';
        if (covers && (!best || entry->scope.len > best->scope.len)) best = entry;
    }
    return best;
}

/* --- Choosing --- */

#define FIELD(name)                                                                                \
    { #name, offsetof(credential, name) }
static const struct {
    const char *name;
    size_t offset;
} text_fields[] = {
    FIELD(key_id), FIELD(secret),     FIELD(session_token),  FIELD(sas_token),  FIELD(bearer_token),
    FIELD(region), FIELD(endpoint),   FIELD(url_style),      FIELD(account),    FIELD(kms_key_id),
    FIELD(proxy),  FIELD(proxy_user), FIELD(proxy_password), FIELD(authorities)};

static str *text_field(credential *key, size_t index) {
    return (str *)(void *)((char *)key + text_fields[index].offset);
}

str_pairs credential_to_pairs(arena *mem, credential key) {
    str_pairs pairs = {0};
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        if (text_field(&key, i)->ptr)
            str_pairs_set(mem, &pairs, str_from(text_fields[i].name), *text_field(&key, i));
    str_pairs_set(mem, &pairs, STR("expires_ms"), str_format(mem, "%" PRId64, key.expires_ms));
    if (key.requester_pays) str_pairs_set(mem, &pairs, STR("requester_pays"), STR("true"));
    if (key.trusts_any_host) str_pairs_set(mem, &pairs, STR("trusts_any_host"), STR("true"));
    return pairs;
}

credential credential_from_pairs(arena *mem, const str_pairs *pairs) {
    credential key = {.requester_pays = str_pairs_get(pairs, STR("requester_pays")).ptr != NULL,
                      .trusts_any_host = str_pairs_get(pairs, STR("trusts_any_host")).ptr != NULL};
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        *text_field(&key, i) = str_copy(mem, str_pairs_get(pairs, str_from(text_fields[i].name)));
    if (!str_to_int64(str_pairs_get(pairs, STR("expires_ms")), &key.expires_ms)) key.expires_ms = 0;
    return key;
}

static credential credential_copy(arena *mem, credential key) {
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        *text_field(&key, i) = str_copy(mem, *text_field(&key, i));
    return key;
}

static bool credential_eq(credential a, credential b) {
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        if (!str_eq(*text_field(&a, i), *text_field(&b, i))) return false;
    return true;
}

/* A catalog's region is for all of its tables, so one that is given for some buckets is the better.
 */
static str scoped_region(const secret *given, const vended_entry *vended, arena *mem) {
    if (!given) return STR_NULL;
    str scope = matching_scope(given, CLOUD_S3, str_format(mem, "%s/", vended->scope.ptr));
    if (scope.len <= strlen("s3://")) return STR_NULL;
    return str_trim(str_pairs_get(&given->options, STR("region")));
}

static silt_status ask_catalog(const vended_entry *vended, const secret *given,
                               const credential *place, arena *mem, credential *out,
                               silt_error *err) {
    TRY(vended->source(vended->context, mem, out, err));
    out->region = provider_either(scoped_region(given, vended, mem),
                                  provider_either(out->region, place->region));
    out->requester_pays |= place->requester_pays;
    out->url_style = provider_either(out->url_style, place->url_style);
    out->kms_key_id = provider_either(out->kms_key_id, place->kms_key_id);
    if (!out->endpoint.len && place->endpoint.len) {
        out->endpoint = place->endpoint;
        out->account = provider_either(out->account, place->account);
    }
    return SILT_OK;
}

/* Either of `given` and `vended` may be NULL. */
static silt_status fetch(keyring *ring, cloud_kind cloud, const secret *given,
                         const vended_entry *vended, arena *mem, credential *out, silt_error *err) {
    static silt_status (*const providers[])(const provider *, credential *, silt_error *) = {
        [CLOUD_S3] = provide_aws, [CLOUD_AZURE] = provide_azure, [CLOUD_GCS] = provide_google};
    const provider p = {.http = ring->http,
                        .secret = given,
                        .settings = settings_as_options(&ring->settings, cloud, given, mem),
                        .place_only = vended != NULL,
                        .mem = mem};
    credential place = {0};
    TRY(providers[cloud](&p, vended ? &place : out, err));
    if (vended) TRY(ask_catalog(vended, given, &place, mem, out, err));
    options_choose_route(&ring->settings, cloud, given, out);
    /* Both become parts of URLs, and a catalog may have chosen them. */
    if (out->region.len && !object_is_plain_name(out->region))
        return error_set(err, SILT_INVALID, NULL, "\"%.*s\" is not the name of a region",
                         STR_ARG(out->region));
    if (out->endpoint.len && !str_has_prefix(out->endpoint, STR("http://")) &&
        !str_has_prefix(out->endpoint, STR("https://")))
        return error_set(err, SILT_INVALID, NULL, "an endpoint must be an http or https address");
    return SILT_OK;
}

static int64_t renewal_time(int64_t expires_ms) {
    int64_t now = clock_now_ms();
    if (expires_ms <= now) return expires_ms ? now : 0;
    int64_t half = (expires_ms - now) / 2;
    return expires_ms - (half < RENEW_AHEAD_MS ? half : RENEW_AHEAD_MS);
}

static silt_status renew(keyring *ring, cloud_kind cloud, const secret *given,
                         const vended_entry *vended, answer *a, silt_error *err) {
    arena *scratch = arena_new();
    credential key = {0};
    silt_status status = fetch(ring, cloud, given, vended, scratch, &key, err);
    if (status == SILT_OK) {
        answer fresh = {.mem = arena_new(), .renew_at = renewal_time(key.expires_ms)};
        fresh.credential = credential_copy(fresh.mem, key);
        fresh.serial = a->mem && credential_eq(a->credential, key) ? a->serial : ++ring->serials;
        answer_clear(a);
        *a = fresh;
    }
    arena_free(scratch);
    return status;
}

static str origin_of(const secret *given, const vended_entry *vended, const credential *key,
                     arena *mem) {
    if (vended) return STR("the catalog");
    if (!provider_found(key)) return STR_NULL;
    return given ? str_format(mem, "the secret \"%s\"", given->name.ptr) : STR("the environment");
}

static silt_status choose(keyring *ring, const object_name *name, bool own_only, uint64_t rejected,
                          arena *mem, credential_choice *out, silt_error *err) {
    /* With a slash, a folder is covered by the scope that covers its files. */
    str path = str_format(mem, "%s/", object_canonical(mem, name->location).ptr);
    cloud_kind cloud = name->cloud;
    if (ring->load) TRY(ring->load(ring->load_context, ring, err));
    ring->load = NULL;
    vended_entry *vended = own_only ? NULL : best_vended(ring, path);
    secret_entry *entry = best_secret(ring, cloud, path);
    const secret *given = entry ? &entry->secret : NULL;
    answer *a = vended ? &vended->answer : entry ? &entry->answer : &ring->environment[cloud];
    if (!a->mem || a->serial == rejected) {
        TRY(renew(ring, cloud, given, vended, a, err));
    } else if (a->renew_at && clock_now_ms() >= a->renew_at) {
        silt_status status = renew(ring, cloud, given, vended, a, err);
        if (status != SILT_OK && clock_now_ms() >= a->credential.expires_ms) return status;
        /* What we have is still good, so a source that is down for a moment does no harm. */
        if (status != SILT_OK) a->renew_at = (clock_now_ms() + a->credential.expires_ms) / 2;
    }
    *out =
        (credential_choice){.credential = credential_copy(mem, a->credential),
                            .origin = origin_of(given, vended, &a->credential, mem),
                            .given = vended || given || settings_identify(&ring->settings, cloud),
                            .serial = a->serial};
    return SILT_OK;
}

static silt_status choose_locked(keyring *ring, str location, bool own_only, uint64_t rejected,
                                 arena *mem, credential_choice *out, silt_error *err) {
    object_name name;
    TRY(object_name_parse(location, &name, err));
    pthread_mutex_lock(&ring->lock);
    silt_status status = choose(ring, &name, own_only, rejected, mem, out, err);
    pthread_mutex_unlock(&ring->lock);
    return status;
}

silt_status keyring_choose(keyring *ring, str location, uint64_t rejected, arena *mem,
                           credential_choice *out, silt_error *err) {
    return choose_locked(ring, location, false, rejected, mem, out, err);
}

silt_status keyring_choose_own(keyring *ring, str location, uint64_t rejected, arena *mem,
                               credential_choice *out, silt_error *err) {
    return choose_locked(ring, location, true, rejected, mem, out, err);
}

silt_status keyring_try_secret(keyring *ring, const secret *given, bool *found, silt_error *err) {
    arena *mem = arena_new();
    credential key = {0};
    pthread_mutex_lock(&ring->lock);
    silt_status status =
        fetch(ring, cloud_types[cloud_type_of(given)].cloud, given, NULL, mem, &key, err);
    pthread_mutex_unlock(&ring->lock);
    *found = provider_found(&key);
    arena_free(mem);
    return status;
}
