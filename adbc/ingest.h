/* ingest.h: bulk ingestion, as one statement over the bound rows. */
#pragma once

#include "adbc/connection.h"

/* The options of ADBC, each NULL unless set. */
typedef struct {
    char *catalog, *schema, *table, *mode;
    bool temporary;
} ingest_target;

AdbcStatusCode ingest_check_mode(const char *mode, struct AdbcError *error);
/* Takes `bound`. */
AdbcStatusCode ingest_run(connection *owner, const ingest_target *target,
                          struct ArrowArrayStream *bound, int64_t *rows_written,
                          struct AdbcError *error);
