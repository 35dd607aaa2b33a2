#include "command/upkeep/upkeep.h"

#include "base/clock.h"
#include "sql/statement.h"

#include <math.h>

silt_status upkeep_open(command *c, const sql_statement *statement, const char *name, bool changes,
                        session_table *out, silt_error *err) {
    if (changes) TRY(session_check_no_transaction(c->session, name, err));
    TRY((changes ? command_write_table : command_read_table)(c, &statement->target, out, err));
    TRY(log_latest(out->log, out->tail, &out->snapshot, err));
    snapshot_keep(out->snapshot, c->mem);
    return SILT_OK;
}

int64_t upkeep_retain_ms(const sql_vacuum *options) {
    const int64_t most = INT64_MAX / 2;
    double ms = ceil(options->retain_hours * (double)MS_PER_HOUR);
    return ms < (double)most ? (int64_t)ms : most;
}
