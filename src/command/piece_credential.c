#include "command/piece_credential.h"

#include "base/uri.h"
#include "store/credentials.h"

#include <inttypes.h>

#define FIELD(name)                                                                                \
    { #name, offsetof(credential, name) }
static const struct {
    const char *key;
    size_t offset;
} texts[] = {FIELD(key_id),       FIELD(secret),    FIELD(session_token), FIELD(sas_token),
             FIELD(bearer_token), FIELD(region),    FIELD(endpoint),      FIELD(url_style),
             FIELD(account),      FIELD(kms_key_id)};

static str *text_of(credential *key, size_t index) {
    return (str *)((char *)key + texts[index].offset);
}

silt_status piece_credential_lend(command *c, str location, str_pairs *out, silt_error *err) {
    *out = (str_pairs){0};
    if (location_is_local(location)) return SILT_OK;
    credential_choice choice;
    TRY(keyring_choose(store_keyring(c->files), location, 0, c->mem, &choice, err));
    if (!choice.given) return SILT_OK;
    credential *key = &choice.credential;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (text_of(key, i)->ptr)
            str_pairs_set(c->mem, out, str_from(texts[i].key), *text_of(key, i));
    str_pairs_set(c->mem, out, STR("expires_ms"), str_format(c->mem, "%" PRId64, key->expires_ms));
    if (key->requester_pays) str_pairs_set(c->mem, out, STR("requester_pays"), STR("true"));
    return SILT_OK;
}

typedef struct {
    keyring *ring;
    credential key;
} loan;

static silt_status give(void *context, arena *mem, credential *out, silt_error *err) {
    (void)err;
    *out = ((loan *)context)->key;
    for (size_t i = 0; i < COUNT_OF(texts); i++) *text_of(out, i) = str_copy(mem, *text_of(out, i));
    return SILT_OK;
}

static void end_loan(void *context) {
    keyring_forget(((loan *)context)->ring, context);
}

void piece_credential_borrow(command *c, str location, const str_pairs *lent) {
    if (lent->count == 0) return;
    loan *l = NEW(c->mem, loan);
    l->ring = store_keyring(c->files);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *text_of(&l->key, i) = str_pairs_get(lent, str_from(texts[i].key));
    if (!str_to_int64(str_pairs_get(lent, STR("expires_ms")), &l->key.expires_ms))
        l->key.expires_ms = 0;
    l->key.requester_pays = str_pairs_get(lent, STR("requester_pays")).ptr != NULL;
    keyring_vend(l->ring, location, give, l);
    arena_defer(c->mem, end_loan, l);
}
