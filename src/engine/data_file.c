#include "engine/data_file.h"

#include "engine/duck.h"

silt_status data_file_open(engine *e, store *files, str location, int64_t size, arena *mem,
                           parquet_file **out, silt_error *err) {
    TRY(monitor_check(e->watch, err));
    TRY(duck_check_access(e, location, err));
    return parquet_open(files, location, size, mem, out, err);
}
