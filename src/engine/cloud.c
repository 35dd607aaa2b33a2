/* A location, for those who hand data files to DuckDB. */
#include "engine/engine.h"

#include "store/plain/plain.h"

silt_status engine_reach(engine *e, str location, silt_error *err) {
    (void)e, (void)location, (void)err;
    return SILT_OK;
}

str engine_file_path(engine *e, arena *mem, str location, bool for_reading) {
    (void)e;
    return for_reading ? plain_escape(mem, location) : str_copy(mem, location);
}
