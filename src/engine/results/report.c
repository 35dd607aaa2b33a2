#include "engine/results/report.h"

#include "base/clock.h"
#include "base/json.h"
#include "engine/duck.h"
#include "engine/function.h"
#include "sql/quote.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

struct report {
    arena *mem;
    size_t number;
    const report_column *columns;
    size_t column_count;
    str_list cells;
};

/* The current statement's reports. silt_report(n) is a table of the cells of number n, as text. */
struct report_state {
    VEC(report *) list;
};

static void bind_report(duckdb_bind_info info) {
    const engine *e = duckdb_bind_get_extra_info(info);
    int64_t number = duck_bound_number(info);
    if (!e->reports || number < 0 || (size_t)number >= e->reports->list.count) {
        duckdb_bind_set_error(info, "silt_report is internal to silt");
        return;
    }
    report *r = e->reports->list.items[number];
    duckdb_bind_set_cardinality(info, r->cells.count / r->column_count, true);
    arena *mem = arena_new();
    duckdb_logical_type text = duck_own_type(mem, duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR));
    for (size_t i = 0; i < r->column_count; i++)
        duckdb_bind_add_result_column(info, str_format(mem, "c%zu", i).ptr, text);
    arena_free(mem);
    duckdb_bind_set_bind_data(info, r, NULL);
}

static void init_report(duckdb_init_info info) {
    size_t *next_cell = calloc(1, sizeof *next_cell);
    if (next_cell) duckdb_init_set_init_data(info, next_cell, free);
    else duckdb_init_set_error(info, "out of memory");
}

static void put_cell(duckdb_vector vector, size_t row, str cell) {
    if (!cell.ptr) {
        duckdb_vector_ensure_validity_writable(vector);
        duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
    } else {
        duckdb_vector_assign_string_element_len(vector, row, cell.ptr, cell.len);
    }
}

static void produce_report(duckdb_function_info info, duckdb_data_chunk output) {
    const report *r = duckdb_function_get_bind_data(info);
    size_t *next_cell = duckdb_function_get_init_data(info);
    size_t rows = 0;
    for (; rows < duckdb_vector_size() && *next_cell < r->cells.count; rows++)
        for (size_t i = 0; i < r->column_count; i++)
            put_cell(duckdb_data_chunk_get_vector(output, i), rows, r->cells.items[(*next_cell)++]);
    duckdb_data_chunk_set_size(output, rows);
}

silt_status report_install(engine *e, silt_error *err) {
    static const duck_table_function cells = {"silt_report", true, bind_report, init_report,
                                              .produce = produce_report};
    return duck_register_table(duck_home(e), &cells, err);
}

static void forget_reports(void *handle) {
    engine *e = handle;
    e->reports = NULL;
}

report *report_new(engine *e, const report_column *columns, size_t count) {
    assert(count > 0);
    if (!e->reports) {
        e->reports = NEW(e->statement, struct report_state);
        arena_defer(e->statement, forget_reports, e);
    }
    report *r = NEW(e->statement, report);
    *r = (report){.mem = e->statement,
                  .number = e->reports->list.count,
                  .columns = columns,
                  .column_count = count};
    VEC_PUSH(e->statement, &e->reports->list, r);
    return r;
}

/* `text` lives in the report's arena. File names need not be UTF-8, but DuckDB's text must. */
static void add_cell(report *r, str text) {
    if (!str_is_utf8(text)) {
        char *plain = (char *)str_cstr(r->mem, text);
        for (size_t i = 0; i < text.len; i++)
            if ((unsigned char)plain[i] >= 0x80) plain[i] = '?';
        text.ptr = plain;
    }
    VEC_PUSH(r->mem, &r->cells, text);
}

void report_text(report *r, str value) {
    add_cell(r, str_copy(r->mem, value));
}

void report_null(report *r) {
    add_cell(r, STR_NULL);
}

void report_int(report *r, int64_t value) {
    add_cell(r, str_format(r->mem, "%" PRId64, value));
}

void report_bool(report *r, bool value) {
    add_cell(r, value ? STR("true") : STR("false"));
}

void report_time(report *r, int64_t epoch_ms) {
    /* Another writer's timestamp may lie outside any calendar. */
    const int64_t year_10000 = 2932897 * MS_PER_DAY, year_1 = -719162 * MS_PER_DAY;
    if (epoch_ms < year_1 || epoch_ms >= year_10000) report_null(r);
    else
        add_cell(
            r, str_format(r->mem, "%s+00", timestamp_format(r->mem, epoch_ms * 1000, ' ', 3).ptr));
}

void report_list(report *r, const str *items, size_t count) {
    strbuf json = {.mem = r->mem};
    json_quote_list(&json, items, count);
    add_cell(r, strbuf_str(&json));
}

void report_map(report *r, const str_pairs *pairs) {
    strbuf json = {.mem = r->mem};
    json_quote_pairs(&json, pairs);
    add_cell(r, strbuf_str(&json));
}

static bool is_nested(str type) {
    return str_has_suffix(type, STR("]")) || str_has_prefix_nocase(type, STR("MAP")) ||
           str_has_prefix_nocase(type, STR("STRUCT"));
}

str report_sql(const report *r) {
    assert(r->cells.count % r->column_count == 0);
    strbuf sql = {.mem = r->mem};
    for (size_t i = 0; i < r->column_count; i++) {
        const char *type = r->columns[i].type;
        strbuf_format(&sql, "%sCAST(c%zu%s AS %s) AS ", i ? ", " : "SELECT ", i,
                      is_nested(str_from(type)) ? "::JSON" : "", type);
        sql_quote_name(&sql, str_from(r->columns[i].name));
    }
    strbuf_format(&sql, " FROM silt_report(%zu)", r->number);
    return strbuf_str(&sql);
}
