#include "engine/data_file.h"

#include "base/parallel.h"
#include "base/random.h"
#include "base/uri.h"
#include "engine/duck.h"

#include <inttypes.h>

enum { MARK_DIGITS = 12, REMOTE_OPENS_AT_ONCE = 16 };

silt_status data_file_open_logged(engine *e, store *files, const parquet_source *source, arena *mem,
                                  parquet_file **out, silt_error *err) {
    TRY(monitor_check(e->watch, err));
    TRY(duck_check_access(e, source->location, err));
    return parquet_open_data(files, source, mem, out, err);
}

silt_status data_file_open(engine *e, store *files, str location, int64_t size, arena *mem,
                           parquet_file **out, silt_error *err) {
    return data_file_open_logged(e, files, &(parquet_source){.location = location, .size = size},
                                 mem, out, err);
}

size_t data_file_opens_at_once(str root) {
    return location_is_local(root) ? parallel_cores() : REMOTE_OPENS_AT_ONCE;
}

str data_file_stem(arena *mem, const char *kind) {
    return str_format(mem, "%s-%0*" PRIx64 "-%s", kind, MARK_DIGITS,
                      random_u64() >> (64 - 4 * MARK_DIGITS), uuid_new(mem).ptr);
}

bool data_file_is_ours(str name) {
    str mark, rest;
    return str_has_prefix(name, STR("part-")) &&
           str_cut(str_skip(name, strlen("part-")), '-', &mark, &rest) && mark.len == MARK_DIGITS;
}
