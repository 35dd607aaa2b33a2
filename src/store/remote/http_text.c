/* The parts of HTTP that are only text. */
#include "base/clock.h"
#include "base/uri.h"
#include "store/remote/http.h"

#include <inttypes.h>

static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";

/* strftime and strptime follow the host program's locale, and HTTP's names are English. */
str http_date_format(arena *mem, int64_t epoch_ms) {
    static const char days[] = "ThuFriSatSunMonTueWed";
    civil_time t = civil_from_micros(epoch_ms * 1000);
    return str_format(mem, "%.3s, %02d %.3s %" PRId64 " %02d:%02d:%02d GMT",
                      days + epoch_ms / MS_PER_DAY % 7 * 3, t.day,
                      months + (ptrdiff_t)(t.month - 1) * 3, t.year, t.hour, t.minute, t.second);
}

bool http_date_parse(str text, int64_t *epoch_ms) {
    if (text.len != strlen("Tue, 04 Mar 2031 01:02:03 GMT")) return false;
    ptrdiff_t month = str_find(str_from(months), str_slice(text, 8, 11));
    if (month < 0 || month % 3) return false;
    char iso[] = "YYYY-MM-DD hh:mm:ss";
    memcpy(iso, text.ptr + 12, 4);
    iso[5] = (char)('0' + (month / 3 + 1) / 10);
    iso[6] = (char)('0' + (month / 3 + 1) % 10);
    memcpy(iso + 8, text.ptr + 5, 2);
    memcpy(iso + 11, text.ptr + 17, 8);
    int64_t micros = 0;
    if (!timestamp_parse((str){iso, sizeof iso - 1}, &micros)) return false;
    *epoch_ms = micros / 1000;
    return true;
}

str http_encode_pairs(arena *mem, const str_pairs *pairs) {
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < pairs->count; i++) {
        if (i) strbuf_char(&out, '&');
        uri_encode(&out, pairs->items[i].key, "");
        strbuf_char(&out, '=');
        uri_encode(&out, pairs->items[i].value, "");
    }
    return strbuf_str(&out);
}
