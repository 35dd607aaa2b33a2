/* Lets DuckDB reach data files wherever our own store can. */
#include "engine/duck.h"

#include "base/uri.h"

silt_status engine_reach(engine *e, str location, silt_error *err) {
    (void)e;
    if (location_is_local(location)) return SILT_OK;
    return error_set(err, SILT_UNSUPPORTED, NULL, "object stores are not supported yet");
}

str engine_file_path(engine *e, arena *mem, str location, bool for_reading) {
    (void)e;
    strbuf path = {.mem = mem};
    for (size_t i = 0; i < location.len; i++) {
        char c = location.ptr[i];
        if (for_reading && (c == '*' || c == '?' || c == '[')) strbuf_format(&path, "[%c]", c);
        else strbuf_char(&path, c);
    }
    return strbuf_str(&path);
}
