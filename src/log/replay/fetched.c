#include "log/replay/fetched.h"

#include "base/json.h"

#include <stdio.h>

enum { MOST_KEPT_BYTES = 64 << 20 };

/* delta-rs has used conditional puts by default since before it wrote an engineInfo, and the Rust
 * kernel always has. Of any other engine the log does not tell. */
static str careless_writer(yyjson_val *info) {
    str engine = json_get_str(info, "engineInfo"), client = json_get_str(info, "clientVersion");
    if (str_has_prefix(engine, STR("silt/")) || str_has_prefix(engine, STR("delta-rs:")) ||
        str_has_prefix(client, STR("delta-rs.py-1.")) || yyjson_obj_get(info, "kernelVersion"))
        return STR_NULL;
    return engine.len ? engine : client;
}

static void note_writer(fetched_commits *f, str text) {
    ptrdiff_t at = str_find(text, STR("{\"commitInfo\""));
    if (at < 0) return;
    str line = str_skip(text, (size_t)at), first, rest;
    if (str_cut(line, '\n', &first, &rest)) line = first;
    arena *mem = arena_new();
    yyjson_val *root = NULL;
    silt_error ignored;
    if (json_parse(mem, line, 0, &root, &ignored) == SILT_OK) {
        str name = str_clip(careless_writer(yyjson_obj_get(root, "commitInfo")), WRITER_NAME_BYTES);
        if (name.len)
            snprintf(f->careless_writer, sizeof f->careless_writer, "%.*s", STR_ARG(name));
    }
    arena_free(mem);
}

void fetched_note(fetched_commits *f, str location, str text) {
    f->any = true;
    if (!f->careless_writer[0]) note_writer(f, text);
    if (!fetched_has_room(f)) return;
    str *copy = NEW(f->texts.mem, str);
    *copy = str_copy(f->texts.mem, text);
    map_put(&f->texts, str_copy(f->texts.mem, location), copy);
    f->bytes += text.len;
}

static void forget_texts(void *fetched) {
    fetched_commits *f = fetched;
    f->texts = (map){0};
    f->bytes = 0;
}

void fetched_keep(fetched_commits *f, arena *mem) {
    forget_texts(f);
    f->texts.mem = mem;
    arena_defer(mem, forget_texts, f);
}

bool fetched_has_room(const fetched_commits *f) {
    return f->texts.mem && f->bytes < MOST_KEPT_BYTES;
}

const str *fetched_find(const fetched_commits *f, str location) {
    return f->texts.mem ? map_get(&f->texts, location) : NULL;
}
