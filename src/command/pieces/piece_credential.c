#include "command/pieces/piece_credential.h"

#include "base/uri.h"
#include "store/credentials/credentials.h"

silt_status piece_credential_lend(command *c, str location, str_pairs *out, silt_error *err) {
    *out = (str_pairs){0};
    if (location_is_local(location)) return SILT_OK;
    credential_choice choice;
    TRY(keyring_choose(store_keyring(c->files), location, 0, c->mem, &choice, err));
    if (choice.given) *out = credential_to_pairs(c->mem, choice.credential);
    return SILT_OK;
}

typedef struct {
    keyring *ring;
    str_pairs lent;
} loan;

static silt_status give(void *context, arena *mem, credential *out, silt_error *err) {
    (void)err;
    *out = credential_from_pairs(mem, &((loan *)context)->lent);
    return SILT_OK;
}

static void end_loan(void *context) {
    keyring_forget(((loan *)context)->ring, context);
}

void piece_credential_borrow(command *c, str location, const str_pairs *lent) {
    if (lent->count == 0) return;
    loan *l = NEW(c->mem, loan);
    *l = (loan){store_keyring(c->files), *lent};
    keyring_vend(l->ring, location, give, l);
    arena_defer(c->mem, end_loan, l);
}
