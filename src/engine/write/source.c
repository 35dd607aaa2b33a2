#include "engine/arrow/source.h"
#include "engine/write/state.h"
#include "sql/types.h"

#include <inttypes.h>
#include <sys/stat.h>

static bool names_a_pipe(const str_list *texts) {
    for (size_t i = 0; i < texts->count; i++) {
        struct stat file;
        if (stat(texts->items[i].ptr, &file) == 0 && !S_ISREG(file.st_mode) &&
            !S_ISDIR(file.st_mode))
            return true;
    }
    return false;
}

/* The plan lives in `keeper`. */
static silt_status bind_query(engine *e, str query, const query_use *use, arena *keeper,
                              row_source *out, bound_query *plan, silt_error *err) {
    arena *mem = engine_statement_memory(e);
    bound_query bound;
    TRY(duck_check_text(e, query, err));
    silt_status status = statement_bind(e, duck_current(e), query, use, keeper, &bound, err);
    if (scan_offer_origin(e, status, err))
        status = statement_bind(e, duck_current(e), query, use, keeper, &bound, err);
    TRY(status);
    *plan = bound;
    *out = (row_source){.query = query,
                        .repeatable = !bound.is_volatile && !bound.reads_arrow &&
                                      !names_a_pipe(&bound.texts)};
    for (size_t i = 0; i < bound.names.count; i++) {
        source_column column = {.name = str_copy(mem, bound.names.items[i]),
                                .sql_type = str_copy(mem, bound.types.items[i])};
        if (!str_eq(column.sql_type, bound.new_types.items[i]))
            column.new_type = str_copy(mem, bound.new_types.items[i]);
        /* A type that Delta lacks may still be cast to a column's. */
        if (sql_parse_type(mem, column.sql_type, SQL_DUCKDB, &column.type, err) != SILT_OK)
            column.type = NULL;
        VEC_PUSH(mem, &out->columns, column);
    }
    return SILT_OK;
}

typedef struct {
    arena *mem;
    source_use *use; /* `columns` is filled in, if need be, once their number is known */
} destination;

/* A cast from a CSV file's text keeps the spelling, and the digits past a DOUBLE's. It also leaves
 * no guess to check. */
static bool takes_text(const void *context, size_t place, size_t count, str name, str guess) {
    const destination *to = context;
    if (!to->use->by_name) {
        if (to->use->columns.count == 0)
            to->use->columns = columns_by_position(to->mem, to->use->table, count);
        if (place >= to->use->columns.count) return false;
        name = to->use->columns.items[place];
    }
    const schema_field *field = fields_find(&to->use->table->fields, name);
    if (!field || field->type->interval.first) return false;
    type_kind kind = field->type->kind;
    if (str_is(guess, "BIGINT") && kind >= TYPE_BYTE && kind <= TYPE_LONG) return true;
    return kind == TYPE_STRING || (kind == TYPE_DECIMAL && str_is(guess, "DOUBLE"));
}

silt_status source_bind(engine *e, str query, source_use use, row_source *out, silt_error *err) {
    arena *mem = engine_statement_memory(e);
    bound_query plan;
    TRY(engine_hold(e, err));
    destination to = {mem, &use};
    query_use purpose = {use.wanted, use.table ? takes_text : NULL, &to};
    TRY(bind_query(e, query, &purpose, mem, out, &plan, err));
    for (size_t i = 0; plan.reads_arrow && i < plan.names.count; i++)
        if (str_find(plan.names.items[i], STR("_")) >= 0)
            TRY(arrow_source_check_name(e, plan.names.items[i], err));
    for (size_t i = 0; i < plan.sniffed.count; i++) {
        const sniffed_files *files = &plan.sniffed.items[i];
        sniffed_warn_of_layout(e, files);
        if (!use.is_dry && !names_a_pipe(&files->paths)) TRY(sniffed_check_values(e, files, err));
    }
    out->query = str_format(mem, "FROM silt_source(%" PRId64 ")", plan.number);
    return SILT_OK;
}

silt_status source_describe(engine *e, str query, row_source *out, silt_error *err) {
    arena *scratch = arena_new();
    bound_query unused;
    silt_status status = bind_query(e, query, &(query_use){0}, scratch, out, &unused, err);
    arena_free(scratch);
    return status;
}

silt_status source_fields(arena *mem, const row_source *source, field_list *out, silt_error *err) {
    *out = (field_list){0};
    for (size_t i = 0; i < source->columns.count; i++) {
        const source_column *column = &source->columns.items[i];
        schema_field field = {.name = column->name, .nullable = true};
        str type = column->new_type.ptr ? column->new_type : column->sql_type;
        silt_status status = sql_parse_type(mem, type, SQL_DUCKDB, &field.type, err);
        if (status != SILT_OK)
            return error_prefix(err, SILT_UNSUPPORTED, "column \"%.*s\"", STR_ARG(column->name));
        VEC_PUSH(mem, out, field);
    }
    return SILT_OK;
}
