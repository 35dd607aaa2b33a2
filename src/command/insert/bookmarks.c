#include "command/insert/bookmarks.h"

#define END_OF_YEAR_9999_MS INT64_C(253402300799000)

static const struct bookmark_kind {
    const char *prefix;
    bool is_cloned;
} KINDS[] = {{BOOKMARK_LOADED, false}, {BOOKMARK_CONSUMED, true}};

int64_t bookmark_get(const snapshot *snap, str id) {
    const app_txn *found = snap ? snapshot_app_txn(snap, id) : NULL;
    return found && found->version >= 0 ? found->version : BOOKMARK_UNSET;
}

app_txn bookmark_of(str id, int64_t version) {
    return (app_txn){.app_id = id, .version = version, .last_updated = END_OF_YEAR_9999_MS};
}

/* Brings those that `listed` has in line. */
static void follow(writing *w, const char *prefix, const snapshot *listed, const snapshot *model) {
    const snapshot *now = w->table->snapshot;
    size_t count = 0;
    const app_txn *apps = listed ? snapshot_app_txns(listed, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        str id = apps[i].app_id;
        bool is_done = listed != now && now && snapshot_app_txn(now, id);
        if (is_done || !str_has_prefix(id, str_from(prefix))) continue;
        int64_t wanted = bookmark_get(model, id);
        if (wanted != bookmark_get(now, id))
            VEC_PUSH(w->command->mem, &w->change.apps, bookmark_of(id, wanted));
    }
}

void bookmarks_follow(writing *w, const snapshot *model) {
    const snapshot *now = w->table->snapshot;
    bool is_own = model && now && snapshot_log(model) == snapshot_log(now);
    for (const struct bookmark_kind *kind = KINDS; kind < KINDS + COUNT_OF(KINDS); kind++) {
        const snapshot *followed = is_own || kind->is_cloned ? model : NULL;
        follow(w, kind->prefix, now, followed);
        follow(w, kind->prefix, followed, followed);
    }
}
