/* Paths, as users type them and as logs hold them. A location survives being made a URI. */
#include "base/uri.h"
#include "fuzz.h"

void fuzz_one(arena *mem, str input) {
    strbuf encoded = {.mem = mem};
    uri_encode(&encoded, input, "/");
    assert(str_eq(uri_decode(mem, strbuf_str(&encoded)), input));

    const str roots[] = {STR("/data/t"), STR("s3://bucket/t")};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        str resolved = location_resolve(mem, roots[i], input), relative;
        if (!location_within(roots[i], resolved, &relative)) continue;
        assert(str_eq(location_join(mem, roots[i], relative), resolved));
        assert(!str_has_prefix(relative, STR("../")) && str_find(relative, STR("/../")) < 0);
    }
    silt_error err;
    str location;
    if (location_parse(mem, input, &location, &err) != SILT_OK) return;
    assert(str_eq(location_resolve(mem, roots[0], location_to_uri(mem, location)), location));
    assert(location_parent(location).len <= location.len);
    assert(str_has_suffix(location, location_name(location)));
}
