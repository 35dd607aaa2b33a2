/* delta_domain_metadata(table or path): what applications have recorded in the table's log. */
#include "command/call.h"
#include "command/commands.h"
#include "engine/results/report.h"

silt_status function_domain_metadata(command *c, const engine_call *call, silt_error *err) {
    static const report_column columns[] = {{"domain", "VARCHAR"}, {"configuration", "VARCHAR"}};
    if (call->positional != 1)
        return error_set(err, SILT_INVALID, "Write delta_domain_metadata('table or path').",
                         "delta_domain_metadata takes one argument");
    session_table table;
    TRY(call_read_table(c, call, &table, err));
    str_pairs domains = catalogs_user_domains(c->engine, table.snapshot);
    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    for (size_t i = 0; i < domains.count; i++) {
        report_text(r, domains.items[i].key);
        report_text(r, domains.items[i].value);
    }
    c->answer = report_sql(r);
    return SILT_OK;
}
