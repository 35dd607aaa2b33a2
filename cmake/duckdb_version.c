/* Exits with 0 if the DuckDB that it is linked against is the release that silt needs. */
#include <duckdb.h>
#include <string.h>

int main(void) {
    return strcmp(duckdb_library_version(), "v1.5.5") != 0;
}
