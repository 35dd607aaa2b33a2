/* One statement for many sets of parameters. An INSERT of a VALUES list takes them all as its rows,
 * so that it writes one file and not one for each set. */
#include "api/handles.h"
#include "engine/expression.h"
#include "session/lifecycle.h"
#include "sql/literals.h"
#include "sql/parameters.h"
#include "sql/text.h"

/* DuckDB's parser needs several hundred bytes for each value. */
enum { MOST_VALUES = 1000000, MOST_BYTES = 32 << 20 };

typedef struct {
    silt_session *handle;
    const char *sql;
    const silt_param *params;
    size_t width, count; /* of one set; of sets */
    str head, rows;      /* `sql`, cut after the word VALUES; absent if sets cannot be joined */
    size_t values;       /* in `rows` */
    int64_t changed;
} batch;

static silt_status renumber(arena *mem, const batch *b, size_t set, size_t first_number, str *out,
                            silt_error *err) {
    sql_arguments numbers = {0};
    for (size_t i = 0; i < b->width; i++)
        VEC_PUSH(mem, &numbers,
                 (sql_argument){.name = str_from(b->params[set * b->width + i].name),
                                .expression = str_format(mem, "$%zu", first_number + i)});
    return sql_bind_parameters(mem, b->rows, &numbers, out, err);
}

/* A value that reads a table, be it through a macro, must see the rows of the sets before it. */
static silt_status values_are_plain(command *c, str_list values, bool *out, silt_error *err) {
    str_list calls = {0};
    *out = false;
    for (size_t i = 0; i < values.count; i++) {
        str value = values.items[i];
        if (str_find(value, STR("(")) < 0) continue;
        if (sql_has_subquery(c->mem, value) || command_bind(c, value, &value, err) != SILT_OK)
            return SILT_OK;
        VEC_PUSH(c->mem, &calls, value);
    }
    expression_facts *facts = NEW_ARRAY(c->mem, expression_facts, calls.count);
    if (calls.count)
        TRY(expression_survey(c->engine, STR("(SELECT 1)"), calls.items, calls.count, c->mem, facts,
                              err));
    *out = true;
    for (size_t i = 0; i < calls.count; i++) *out &= facts[i].is_plain;
    return SILT_OK;
}

static bool only_appends_values(const sql_statement *s) {
    return s->kind == SQL_INSERT && s->deferred == SILT_OK && s->insert.rows.ptr && !s->with.ptr &&
           !s->returning.ptr && !s->insert.overwrite && !s->insert.by_name &&
           !s->insert.replace_where.ptr && !s->insert.options.count;
}

static str type_family(const silt_param *param) {
    return (str){param->type, param->type ? strcspn(param->type, "(") : 0};
}

/* Spark gives each column of VALUES one type, which would change a value of another. */
static bool sets_are_alike(const batch *b) {
    for (size_t column = 0; column < b->width; column++) {
        const silt_param *first = NULL;
        for (size_t set = 0; set < b->count; set++) {
            const silt_param *next = &b->params[set * b->width + column];
            if (next->kind == SILT_PARAM_NULL && !next->type) continue;
            if (!first) first = next;
            if (next->kind != first->kind || !str_eq(type_family(next), type_family(first)))
                return false;
        }
    }
    return true;
}

/* A mistake is not reported here: the statement then runs set by set, and tells of it. */
static silt_status find_rows(command *c, batch *b, silt_error *err) {
    str script = str_from(b->sql), text, more, first;
    sql_statement *s;
    sql_arguments arguments;
    sql_values values;
    /* The dialects agree on where a string ends, unless it has a backslash. */
    if (session_settings(c->session)->is_spark && (strchr(b->sql, '\\') || !sets_are_alike(b)))
        return SILT_OK;
    if (!str_is_utf8(script) || !sql_next_statement(&script, &text) ||
        sql_next_statement(&script, &more) || sql_parse(c->mem, text, &s, err) != SILT_OK ||
        !only_appends_values(s))
        return SILT_OK;
    str head = {b->sql, (size_t)(s->insert.rows.ptr - b->sql)};
    if (sql_bind_parameters(c->mem, head, &(sql_arguments){0}, &more, err) != SILT_OK ||
        sql_parameter_arguments(c->mem, b->params, b->width, &arguments, err) != SILT_OK ||
        sql_bind_parameters(c->mem, s->insert.rows, &arguments, &first, err) != SILT_OK ||
        sql_split_values(c->mem, first, &values, err) != SILT_OK)
        return SILT_OK;
    bool plain;
    TRY(values_are_plain(c, values.cells, &plain, err));
    if (!plain) return SILT_OK;
    b->head = head;
    b->rows = s->insert.rows;
    b->rows.len -= str_has_suffix(b->rows, STR(","));
    b->values = values.cells.count;
    return SILT_OK;
}

/* A new statement would forget an interrupt that came since the last. */
static silt_status check_interrupt(const batch *b, silt_error *err) {
    return api_name_shortage(b->handle, monitor_check(session_monitor(b->handle->session), err),
                             err);
}

static silt_status run(batch *b, const char *sql, const silt_param *params, size_t count,
                       silt_error *err) {
    silt_result *result;
    TRY(check_interrupt(b, err));
    TRY(silt_run(b->handle, sql, params, count, &result, err));
    silt_status status = api_drain_result(result, err);
    int64_t changed = silt_result_rows_changed(result);
    b->changed = changed < 0 || b->changed < 0 ? -1 : b->changed + changed;
    silt_result_free(result);
    return status;
}

/* Runs as many of the sets from `*next` on as suit one statement. */
static silt_status run_joined(batch *b, arena *mem, size_t *next, silt_error *err) {
    strbuf sql = {.mem = mem};
    strbuf_add(&sql, b->head);
    VEC(silt_param) params = {0};
    size_t bytes = 0;
    for (size_t taken = 0; *next < b->count; taken++, (*next)++) {
        const silt_param *set = &b->params[*next * b->width];
        bytes += b->rows.len;
        for (size_t i = 0; i < b->width; i++) bytes += set[i].size;
        if (taken > 0 && (bytes > MOST_BYTES || (taken + 1) * b->values > MOST_VALUES)) break;
        str rows;
        silt_status status = renumber(mem, b, *next, params.count + 1, &rows, err);
        if (status != SILT_OK) return error_prefix(err, status, "parameter set %zu", *next + 1);
        if (taken > 0) strbuf_char(&sql, ',');
        strbuf_add(&sql, rows);
        for (size_t i = 0; i < b->width; i++) {
            VEC_PUSH(mem, &params, set[i]);
            params.items[params.count - 1].name = NULL;
        }
    }
    return run(b, strbuf_str(&sql).ptr, params.items, params.count, err);
}

static silt_status run_sets(batch *b, silt_error *err) {
    command c;
    TRY(api_begin(b->handle, &c, err));
    bool may_join = b->count > 1 && b->width > 0 && session_check_alive(c.session, err) == SILT_OK;
    TRY(api_finish(b->handle, &c, may_join ? find_rows(&c, b, err) : SILT_OK, NULL, err));
    for (size_t next = 0; next < b->count;) {
        if (b->rows.ptr) {
            arena *mem = arena_new();
            silt_status status = run_joined(b, mem, &next, err);
            arena_free(mem);
            TRY(status);
        } else {
            TRY(run(b, b->sql, b->width ? &b->params[next * b->width] : NULL, b->width, err));
            next++;
        }
    }
    return SILT_OK;
}

silt_status silt_run_many(silt_session *session, const char *sql, const silt_param *params,
                          size_t param_count, size_t set_count, int64_t *rows_changed,
                          silt_error *error) {
    batch b = {
        .handle = session, .sql = sql, .params = params, .width = param_count, .count = set_count};
    bool alone = set_count > 1 && !silt_in_transaction(session);
    if (alone) TRY(silt_run(session, "BEGIN", NULL, 0, NULL, error));
    silt_status status = run_sets(&b, error);
    if (alone && silt_in_transaction(session)) {
        if (status == SILT_OK) status = check_interrupt(&b, error);
        if (status == SILT_OK) status = silt_run(session, "COMMIT", NULL, 0, NULL, error);
        else (void)silt_run(session, "ROLLBACK", NULL, 0, NULL, &(silt_error){0});
    }
    if (status == SILT_OK && rows_changed) *rows_changed = b.changed;
    return status;
}
