#include "catalog/warehouse_link.h"

#include "base/json.h"
#include "base/uri.h"

enum { LINK_FORMAT = 1 };

silt_status warehouse_link_read(store *files, str file, arena *mem, warehouse_link *out,
                                silt_error *err) {
    str text;
    TRY(store_get(files, file, mem, &text, err));
    yyjson_val *root;
    silt_status status = json_parse(mem, text, 0, &root, err);
    if (status != SILT_OK)
        return error_set(err, status,
                         "Delete the file, and create the table again with its LOCATION.",
                         "could not read \"%.*s\": %s", STR_ARG(file), err->message);
    if (json_get_int(root, "format", 0) != LINK_FORMAT)
        return error_set(err, SILT_UNSUPPORTED, "A newer silt may have written it.",
                         "\"%.*s\" is not a link in format %d", STR_ARG(file), LINK_FORMAT);
    str uri = json_get_str(root, "location");
    *out = (warehouse_link){.owned = json_get_bool(root, "owned", false)};
    if (uri.ptr) out->location = location_resolve(mem, location_parent(file), uri);
    return SILT_OK;
}

silt_status warehouse_link_write(store *files, str file, const warehouse_link *link, bool replace,
                                 arena *mem, silt_error *err) {
    strbuf text = {.mem = mem};
    strbuf_format(&text, "{\"format\":%d,\"location\":", LINK_FORMAT);
    json_quote(&text, link->location.ptr ? location_to_uri(mem, link->location) : STR_NULL);
    strbuf_format(&text, ",\"owned\":%s}\n", link->owned ? "true" : "false");
    if (!replace) return store_put_new(files, file, strbuf_str(&text), NULL, err);
    TRY(store_put(files, file, strbuf_str(&text), err));
    return store_sync(files, location_parent(file), &file, 1, err);
}
