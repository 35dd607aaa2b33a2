#include "engine/scan.h"
#include "engine/write/sink/sink.h"
#include "engine/write/vectors.h"
#include "sql/quote.h"

writer *writer_new(engine *e, store *files, const write_target *target) {
    arena *mem = engine_statement_memory(e);
    writer *w = NEW(mem, writer);
    *w = (writer){.engine = e, .files = files, .mem = mem, .target = *target};
    w->stats_columns = stats_columns(mem, target->schema, target->metadata, &target->clustering);
    return w;
}

/* The columns that sink_run takes. */
static str sink_sql(const outputs *o, str query) {
    const writer *w = o->writer;
    const table_schema *schema = w->target.schema;
    strbuf sql = {.mem = w->mem};
    size_t count = 0;
    strbuf_text(&sql, "SELECT ");
    for (size_t i = 0; i < schema->fields.count; i++) {
        if (!writer_stores(w, &schema->fields.items[i])) continue;
        strbuf_format(&sql, "%s, ", vectors_sql(w->mem, &schema->fields.items[i]));
        count++;
    }
    for (; count < o->fields.count; count++)
        strbuf_format(&sql, "%s, ", sql_name(w->mem, o->fields.items[count].name));
    for (size_t i = 0; !o->options.partition && i < schema->partition_columns.count; i++)
        strbuf_format(&sql, "%s, ", sql_name(w->mem, schema->partition_columns.items[i]));
    strbuf_text(&sql, "NULL AS " SINK_MARK " FROM (");
    strbuf_add(&sql, query);
    strbuf_text(&sql, ") AS _silt_rows");
    return strbuf_str(&sql);
}

silt_status writer_put(writer *w, str query, const put_options *options, written_files *out,
                       silt_error *err) {
    TRY(duck_check_access(w->engine, w->target.root, err));
    outputs *o = outputs_begin(w, options);
    if (o->fields.count == 0)
        return error_set(err, SILT_UNSUPPORTED, "Add a column of another type.",
                         "table \"%.*s\" has no column that a data file can hold",
                         STR_ARG(w->target.name));
    str sql = sink_sql(o, query);
    return outputs_end(o, sink_run(o, sql, err), out);
}
