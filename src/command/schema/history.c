/* DESCRIBE HISTORY SCHEMA. */
#include "catalog/atomic/past.h"
#include "command/commands.h"
#include "command/schema/atomic.h"
#include "engine/results/report.h"

#include <inttypes.h>

static const report_column columns[] = {
    {"version", "BIGINT"},
    {"timestamp", "TIMESTAMPTZ"},
    {"userName", "VARCHAR"},
    {"operation", "VARCHAR"},
    {"tables", "MAP(VARCHAR, BIGINT)"},
    {"dropped", "VARCHAR[]"},
    {"definitions", "VARCHAR[]"},
    {"txnId", "VARCHAR"},
};

static void add_row(report *r, arena *mem, const atomic_entry *entry) {
    str_pairs versions = {0};
    str_list dropped = {0}, definitions = {0};
    for (size_t i = 0; i < entry->tables.count; i++) {
        const atomic_table *table = &entry->tables.items[i];
        if (table->standing == ATOMIC_DROPPED) VEC_PUSH(mem, &dropped, table->name);
        if (table->standing == ATOMIC_LIVE)
            VEC_PUSH(mem, &versions,
                     (str_pair){table->name, str_format(mem, "%" PRId64, table->version)});
    }
    for (size_t i = 0; i < entry->definitions.count; i++) {
        const atomic_definition *it = &entry->definitions.items[i];
        VEC_PUSH(mem, it->text.ptr ? &definitions : &dropped, it->name);
    }
    report_int(r, entry->version);
    report_time(r, entry->timestamp_ms);
    report_text(r, entry->user_name);
    report_text(r, entry->operation);
    report_map(r, &versions);
    report_list(r, dropped.items, dropped.count);
    report_list(r, definitions.items, definitions.count);
    report_text(r, entry->id);
}

silt_status command_describe_schema_history(command *c, const sql_statement *statement,
                                            silt_error *err) {
    schema_name place;
    atomic_schema *a;
    atomic_entries entries;
    TRY(atomic_open(c, &statement->target, true, &place, &a, err));
    TRY(atomic_history(&a->log->place, atomic_schema_base(a)->version,
                       statement->limit < 0 ? SIZE_MAX : (size_t)statement->limit, c->mem, &entries,
                       err));
    report *r = report_new(c->engine, columns, COUNT_OF(columns));
    for (size_t i = entries.count; i-- > 0;) add_row(r, c->mem, &entries.items[i]);
    c->answer = report_sql(r);
    return SILT_OK;
}
