/* Table properties: intervals, sizes and lists of columns. What is accepted can be read. */
#include "fuzz.h"
#include "protocol/property.h"
#include "protocol/stats.h"

void fuzz_one(arena *mem, str input) {
    silt_error err;
    int64_t ms;
    bool is_interval = interval_parse(input, &ms, &err) == SILT_OK;
    assert(!is_interval || ms >= 0);
    for (table_property property = 0; property < PROPERTY_COUNT; property++) {
        str_pair entry = {str_from(property_key(property)), input};
        if (property_check(&entry, &err) != SILT_OK) continue;
        table_metadata metadata = {.configuration = {&entry, 1, 1}};
        assert(property != PROPERTY_LOG_RETENTION || is_interval);
        assert(property != PROPERTY_TARGET_FILE_SIZE || property_int(&metadata, property) > 0);
    }
    column_paths paths, again;
    if (!column_paths_parse(mem, input, &paths)) return;
    str written = column_paths_format(mem, &paths);
    bool parsed = column_paths_parse(mem, written, &again);
    assert(parsed && again.count == paths.count &&
           str_eq(column_paths_format(mem, &again), written));
}
