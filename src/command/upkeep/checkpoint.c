/* CHECKPOINT t. */
#include "command/commands.h"
#include "command/upkeep/upkeep.h"
#include "log/checkpoint/write.h"
#include "sql/statement.h"

silt_status command_checkpoint(command *c, const sql_statement *statement, silt_error *err) {
    session_table table;
    TRY(upkeep_open(c, statement, "CHECKPOINT", true, &table, err));
    return checkpoint_write(table.snapshot, err);
}
