#include "store/credentials/provider.h"

#include "base/clock.h"
#include "base/platform.h"
#include "base/uri.h"
#include "store/local/local.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TOKEN_BYTES = 1 << 20, METADATA_TIMEOUT_MS = 2000, LONGEST_LIFE_S = 24 * 3600 };

static str tidy(arena *mem, str text) {
    text = str_trim(text);
    return text.len ? str_copy(mem, text) : STR_NULL;
}

str provider_option(const provider *p, const char *key) {
    str own = p->secret ? str_pairs_get(&p->secret->options, str_from(key)) : STR_NULL;
    return tidy(p->mem, own.ptr ? own : str_pairs_get(&p->settings, str_from(key)));
}

str provider_variable(const provider *p, const char *name) {
    return tidy(p->mem, str_from(getenv(name)));
}

bool provider_is(const provider *p, const char *name) {
    return str_is_nocase(provider_option(p, "provider"), name);
}

bool provider_found(const credential *key) {
    return key->secret.len || key->sas_token.len || key->bearer_token.len;
}

static silt_status run_step(const provider *p, const provider_step *steps, size_t count, str name,
                            credential *out, silt_error *err) {
    strbuf known = {.mem = p->mem};
    for (size_t i = 0; i < count; i++) {
        if (str_is_nocase(name, steps[i].name)) return steps[i].try(p, out, err);
        strbuf_format(&known, "%s%s", i ? ", " : "Choose among ", steps[i].name);
    }
    return error_set(err, SILT_INVALID, strbuf_str(&known).ptr, "CHAIN cannot hold \"%.*s\"",
                     STR_ARG(name));
}

silt_status provider_run_chain(const provider *p, const provider_step *steps, size_t count,
                               credential *out, silt_error *err) {
    str chain = provider_option(p, "chain"), name;
    bool named = chain.len && !str_is_nocase(chain, "default");
    while (named && chain.len && !provider_found(out)) {
        str_cut(chain, ';', &name, &chain);
        TRY(run_step(p, steps, count, str_trim(name), out, err));
    }
    for (size_t i = 0; !named && i < count && !provider_found(out); i++)
        if (steps[i].unasked || provider_is(p, "credential_chain")) TRY(steps[i].try(p, out, err));
    return SILT_OK;
}

str provider_endpoint(const provider *p, str text) {
    while (str_has_suffix(text, STR("/"))) text.len--;
    if (!text.len) return STR_NULL;
    if (str_find(text, STR("://")) >= 0) return str_copy(p->mem, text);
    bool plain = str_is_nocase(provider_option(p, "use_ssl"), "false");
    return str_format(p->mem, "http%s://%.*s", plain ? "" : "s", STR_ARG(text));
}

silt_status provider_read_file(const provider *p, const char *name, const char *in_home, str *out,
                               silt_error *err) {
    str path = provider_variable(p, name);
    if (!path.len && in_home) path = str_format(p->mem, "~/%s", in_home);
    *out = STR_NULL;
    if (!path.len) return SILT_OK;
    store_read read = {.length = MOST_TOKEN_BYTES};
    TRY(location_parse(p->mem, path, &read.location, err));
    struct stat info;
    if (stat(read.location.ptr, &info) != 0 || !S_ISREG(info.st_mode)) return SILT_OK;
    TRY(local_get(&read, 1, p->mem, err));
    *out =
        tidy(p->mem, str_skip(read.body, str_has_prefix(read.body, STR("\xEF\xBB\xBF")) ? 3 : 0));
    return SILT_OK;
}

silt_status provider_fetch(const provider *p, const char *what, http_request *request, str *out,
                           silt_error *err) {
    http_reply reply;
    request->reply_limit = MOST_TOKEN_BYTES;
    TRY(http_send(p->http, request, p->mem, &reply, err));
    *out = reply.body;
    if (reply.status == 200) return SILT_OK;
    /* The body is left out: it may repeat what we sent. */
    return error_set(err, http_is_transient(&reply) ? SILT_IO : SILT_DENIED,
                     "Check the identity that silt was given.",
                     "%s refused to give credentials (HTTP %d)", what, reply.status);
}

str provider_ask_machine(const provider *p, const char *method, str url, str_pair header) {
    http_request request = {.method = method,
                            .url = url,
                            .headers = {&header, 1, 1},
                            .timeout_ms = METADATA_TIMEOUT_MS,
                            .direct = true};
    str body = STR_NULL;
    silt_error ignored;
    return provider_fetch(p, "", &request, &body, &ignored) == SILT_OK ? body : STR_NULL;
}

silt_status provider_exchange(const provider *p, str url, const str_pair *form, size_t count,
                              credential *out, silt_error *err) {
    str_pair type = {STR("content-type"), STR("application/x-www-form-urlencoded")};
    http_request request = {
        .method = "POST",
        .url = url,
        .headers = {&type, 1, 1},
        .body = http_encode_pairs(p->mem, &(str_pairs){(str_pair *)form, count, count}),
        .retry = true,
    };
    str reply = STR_NULL;
    TRY(provider_fetch(p, "the token service", &request, &reply, err));
    return provider_read_token(p, reply, out, err);
}

silt_status provider_read_token(const provider *p, str reply, credential *out, silt_error *err) {
    yyjson_val *root = NULL;
    if (json_parse(p->mem, reply, 0, &root, err) != SILT_OK) root = NULL;
    out->bearer_token =
        provider_either(json_get_str(root, "access_token"), json_get_str(root, "accessToken"));
    if (!out->bearer_token.len)
        return error_set(err, SILT_IO, NULL, "the token service's reply holds no token");
    /* Services give a lifetime or an instant, as a number or as text. */
    str_pairs fields = json_pairs(p->mem, root);
    int64_t now = clock_now_ms() / MS_PER_SECOND, life = 0, end = 0;
    if (!str_to_int64(str_pairs_get(&fields, STR("expires_in")), &life) &&
        str_to_int64(str_pairs_get(&fields, STR("expires_on")), &end) && end > now)
        life = end - now;
    if (life > 0)
        out->expires_ms = (now + (life < LONGEST_LIFE_S ? life : LONGEST_LIFE_S)) * MS_PER_SECOND;
    return SILT_OK;
}

static str read_all(int fd, arena *mem) {
    strbuf text = {.mem = mem};
    char block[4096];
    while (text.len < MOST_TOKEN_BYTES) {
        ssize_t got = read(fd, block, sizeof block);
        if (got > 0) strbuf_add(&text, (str){block, (size_t)got});
        else if (got == 0 || errno != EINTR) break;
    }
    return strbuf_str(&text);
}

str provider_run(const provider *p, const char *const *arguments) {
    int ends[2];
    if (platform_pipe(ends) != 0) return STR_NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* Standard input may be the user's script. */
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child = 0;
    int status = posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments,
                              platform_environment());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    str printed = read_all(ends[0], p->mem);
    close(ends[0]);
    if (status != 0) return STR_NULL;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    return status == 0 ? printed : STR_NULL;
}
