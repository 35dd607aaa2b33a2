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

/* New files leave out a column of a type that silt lacks. So that DuckDB cannot drop its values
 * unseen, the rows must show that they have none; those of the table itself fail to be read. */
static const char *lacking_filter(const writer *w) {
    guard_list guards = {.sql.mem = w->mem};
    const field_list *fields = &w->target.schema->fields;
    for (size_t i = 0; i < fields->count; i++) {
        const data_type *lacking = type_find_lacking(fields->items[i].type);
        if (!lacking) continue;
        str name = fields->items[i].name;
        str message = str_format(
            w->mem,
            "column \"%.*s\" takes only NULL here, since silt does not support the type \"%.*s\"",
            STR_ARG(name), STR_ARG(str_clip(lacking->lacking, 100)));
        guard_refuse(&guards, str_format(w->mem, "%s IS NOT NULL", sql_name(w->mem, name)).ptr,
                     sql_text(w->mem, message));
    }
    return guards.sql.len ? str_format(w->mem, " WHERE %s", guarded(&guards, "true")).ptr : "";
}

static silt_status check_voids(const writer *w, silt_error *err) {
    const field_list *fields = &w->target.schema->fields;
    for (size_t i = 0; i < fields->count; i++)
        if (type_misplaces_void(fields->items[i].type))
            return error_set(
                err, SILT_UNSUPPORTED,
                "Give it a type with INSERT INTO ... WITH (mergeSchema = true), or drop it.",
                "no data file can hold column \"%.*s\" of table \"%.*s\", whose type is %s",
                STR_ARG(fields->items[i].name), STR_ARG(w->target.name),
                type_name(w->mem, fields->items[i].type).ptr);
    return SILT_OK;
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
        strbuf_format(
            &sql, "%s, ",
            vectors_sql(w->mem, fields_find(&schema->fields, schema->partition_columns.items[i])));
    strbuf_text(&sql, "NULL AS " SINK_MARK " FROM (");
    strbuf_add(&sql, query);
    strbuf_format(&sql, ") AS _silt_rows%s", lacking_filter(w));
    return strbuf_str(&sql);
}

silt_status writer_put(writer *w, str query, const put_options *options, written_files *out,
                       silt_error *err) {
    TRY(duck_check_access(w->engine, w->target.root, err));
    TRY(check_voids(w, err));
    outputs *o = outputs_begin(w, options);
    if (o->fields.count == 0)
        return error_set(err, SILT_UNSUPPORTED, "Add a column of another type.",
                         "table \"%.*s\" has no column that a data file can hold",
                         STR_ARG(w->target.name));
    str sql = sink_sql(o, query);
    return outputs_end(o, sink_run(o, sql, err), out);
}
