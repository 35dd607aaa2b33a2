/* Adding and removing catalogs. */
#include "log/snapshot.h"
#include "session/state.h"
#include "sql/quote.h"

void attachment_free(attachment *a) {
    snapshot_release(a->fixed);
    if (a->catalog->ops->close) a->catalog->ops->close(a->catalog);
    arena_free(a->mem);
}

attachment *names_attachment(const session *s, str alias) {
    for (size_t i = 0; i < s->attachments.count; i++)
        if (str_eq_nocase(s->attachments.items[i]->alias, alias)) return s->attachments.items[i];
    return NULL;
}

attachment *const *names_attachments(const session *s, size_t *count) {
    *count = s->attachments.count;
    return s->attachments.items;
}

static silt_status check_changeable(const session *s, const attachment *a, silt_error *err) {
    bool in_use = engine_in_transaction(s->engine);
    for (size_t i = 0; i < s->work.named.count; i++) in_use |= s->work.named.items[i]->in == a;
    if (!session_in_transaction(s) || !in_use) return SILT_OK;
    return error_set(err, SILT_INVALID, "COMMIT or ROLLBACK first.",
                     "\"%s\" cannot be attached or detached in the middle of this transaction",
                     a->alias.ptr);
}

static void free_later(void *a) {
    attachment_free(a);
}

/* The statement may still hold names that lead to it. */
static void retire(session *s, attachment *a) {
    arena_defer(s->work.mem, free_later, a);
}

static size_t position_of(const session *s, const attachment *a) {
    size_t at = 0;
    while (s->attachments.items[at] != a) at++;
    return at;
}

static silt_status add(session *s, attachment *a, silt_error *err) {
    attachment *earlier = names_attachment(s, a->alias);
    TRY(check_changeable(s, earlier ? earlier : a, err));
    if (earlier && earlier->is_table && a->is_table) {
        s->attachments.items[position_of(s, earlier)] = a;
        retire(s, earlier);
        return SILT_OK;
    }
    if (earlier)
        return error_set(err, SILT_EXISTS, "DETACH it first, or choose another alias.",
                         "\"%s\" is already attached", a->alias.ptr);
    TRY(catalogs_attach(s->engine, a->alias, a->catalog->default_schema, a->is_table, err));
    VEC_PUSH(s->mem, &s->attachments, a);
    return SILT_OK;
}

silt_status names_attach(session *s, attachment *a, silt_error *err) {
    silt_status status = add(s, a, err);
    if (status != SILT_OK) attachment_free(a);
    return status;
}

silt_status session_attach(session *s, str alias, catalog *c, bool read_only, silt_error *err) {
    arena *mem = arena_new();
    attachment *a = NEW(mem, attachment);
    *a = (attachment){
        .mem = mem, .alias = str_copy(mem, alias), .catalog = c, .read_only = read_only};
    return names_attach(s, a, err);
}

silt_status names_detach(session *s, attachment *a, silt_error *err) {
    size_t at = position_of(s, a);
    if (at == 0) return error_set(err, SILT_INVALID, NULL, "the warehouse cannot be detached");
    TRY(check_changeable(s, a, err));
    TRY(engine_exec(s->engine, str_format(a->mem, "DETACH %s", sql_name(a->mem, a->alias)), err));
    s->attachments.count--;
    for (; at < s->attachments.count; at++) s->attachments.items[at] = s->attachments.items[at + 1];
    retire(s, a);
    return SILT_OK;
}
