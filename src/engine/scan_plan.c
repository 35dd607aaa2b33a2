/* The probe pass. DuckDB's C API passes no filters to a table function, so the statement is first
 * explained with a probe in each table's place, and its filters are read off that plan. */
#include "base/random.h"
#include "engine/plan.h"
#include "engine/plan_filter.h"
#include "engine/scan_state.h"
#include "sql/lexer.h"
#include "sql/quote.h"

#include <inttypes.h>

typedef struct {
    engine *engine;
    scan_statement *current;
    arena *mem;
    str sql;
    sql_facts facts;
    plan plan;
} probe_pass;

bool scan_connection_usable(engine *e) {
    silt_error ignored;
    return engine_exec(e, STR("SELECT 1"), &ignored) == SILT_OK;
}

/* Leaves `*json` absent if the user has turned physical plans off. */
static silt_status explain(probe_pass *pass, str *json, silt_error *err) {
    scan_statement *current = pass->current;
    current->probes.count = 0;
    current->probe_prefix = pass->plan.prefix;
    engine_rows rows;
    silt_status status = engine_query(
        pass->engine, str_format(pass->mem, "EXPLAIN (FORMAT json) %.*s", STR_ARG(pass->sql)),
        pass->mem, &rows, err);
    current->probe_prefix = STR_NULL;
    TRY(status);
    *json = STR_NULL;
    for (size_t row = 0; row < rows.row_count && rows.column_count == 2; row++)
        if (str_is(engine_cell(&rows, row, 0), "physical_plan")) *json = engine_cell(&rows, row, 1);
    return SILT_OK;
}

static silt_status explain_physical(probe_pass *pass, str *json, silt_error *err) {
    TRY(explain(pass, json, err));
    if (json->ptr) return SILT_OK;
    TRY(engine_exec(pass->engine, STR("SET explain_output = 'physical_only'"), err));
    TRY(explain(pass, json, err));
    return engine_exec(pass->engine, STR("SET explain_output = 'optimized_only'"), err);
}

/* The setting is the whole instance's, so it can be put back whatever became of the transaction. */
static silt_status set_disabled_optimizers(probe_pass *pass, str names, silt_error *err) {
    duckdb_result *result;
    str sql = str_format(pass->mem, "SET disabled_optimizers = %s", sql_text(pass->mem, names));
    return duck_query(pass->engine, duck_side(pass->engine), sql, pass->mem, &result, err);
}

static silt_status explain_with_lists(probe_pass *pass, str *json, silt_error *err) {
    str before;
    TRY(engine_query_text(pass->engine, STR("SELECT current_setting('disabled_optimizers')"),
                          pass->mem, &before, err));
    TRY(set_disabled_optimizers(pass, str_format(pass->mem, "in_clause,%.*s", STR_ARG(before)),
                                err));
    silt_status status = explain_physical(pass, json, err);
    silt_error later;
    silt_status restored = set_disabled_optimizers(pass, before, status == SILT_OK ? err : &later);
    return status == SILT_OK ? restored : status;
}

static void read_plan(probe_pass *pass, str json) {
    const scan_statement *current = pass->current;
    pass->plan.probe_count = current->probes.count;
    pass->plan.probes = NEW_ARRAY(pass->mem, plan_probe, current->probes.count + 1);
    for (size_t i = 0; i < current->probes.count; i++)
        pass->plan.probes[i].schema = current->probes.items[i]->schema;
    plan_read(pass->mem, json, &pass->plan);
}

static silt_status probe(probe_pass *pass, silt_error *err) {
    /* Unguessable, so that no name or string of the user's can pass for a probe's column. */
    pass->plan = (plan){.prefix = str_format(pass->mem, "silt%016" PRIx64, random_u64()),
                        .facts = &pass->facts};
    TRY(engine_hold(pass->engine, err));
    str json;
    TRY(explain_physical(pass, &json, err));
    read_plan(pass, json);
    if (!pass->plan.hides_lists) return SILT_OK;
    TRY(explain_with_lists(pass, &json, err));
    read_plan(pass, json);
    return SILT_OK;
}

/* A statement that cannot be explained has no probes. Running it says why, if anything can run. */
static silt_status try_probe(probe_pass *pass, silt_error *err) {
    silt_status status = probe(pass, err);
    if (status == SILT_OK) return SILT_OK;
    pass->plan.probe_count = 0;
    return status == SILT_INTERRUPTED || !scan_connection_usable(pass->engine) ? status : SILT_OK;
}

bool scan_log_counts_rows(const scan *s, const position_list *files) {
    if (s->options.changes || s->options.rows) return false;
    for (size_t i = 0; i < files->count; i++)
        if (scan_file_live_rows(s, files->items[i]) < 0) return false;
    return true;
}

/* What all the uses of one table need, together. */
typedef struct {
    VEC(const predicate *) conditions;
    str_list partition_conditions;
    bool needs_data;
} table_uses;

static table_uses uses_of(const probe_pass *pass, const scan *s) {
    table_uses uses = {0};
    for (size_t i = 0; i < pass->plan.probe_count; i++) {
        if (pass->current->probes.items[i] != s) continue;
        const plan_probe *probe = &pass->plan.probes[i];
        VEC_PUSH(pass->mem, &uses.conditions, probe->condition);
        if (probe->partition_condition.ptr)
            VEC_PUSH(pass->mem, &uses.partition_conditions, probe->partition_condition);
        uses.needs_data = uses.needs_data || !probe->found || probe->needs_data;
    }
    return uses;
}

static silt_status test_partitions(const probe_pass *pass, scan *s, const str_list *conditions,
                                   position_list *files, silt_error *err) {
    str *names = NEW_ARRAY(pass->mem, str, s->schema->fields.count);
    for (size_t i = 0; i < s->schema->fields.count; i++)
        names[i] = plan_column_name(pass->mem, pass->plan.prefix, i);
    partition_test test = {.condition =
                               str_join(pass->mem, conditions->items, conditions->count, " OR "),
                           .names = names,
                           .keep_doubtful = true};
    bool evaluated;
    return scan_test_partitions(s, &test, files, &evaluated, err);
}

static silt_status choose_files(const probe_pass *pass, scan *s, silt_error *err) {
    table_uses uses = uses_of(pass, s);
    if (uses.conditions.count == 0) return SILT_OK;
    scan_choice *choice = NEW(s->mem, scan_choice);
    const predicate *any =
        predicate_join(pass->mem, PREDICATE_OR, uses.conditions.items, uses.conditions.count);
    choice->condition = predicate_and(s->mem, s->options.filter, predicate_copy(s->mem, any));
    TRY(scan_select_files(s, choice->condition, &choice->files, err));
    if (uses.partition_conditions.count == uses.conditions.count && choice->files.count)
        TRY(test_partitions(pass, s, &uses.partition_conditions, &choice->files, err));
    choice->from_log = !uses.needs_data && scan_log_counts_rows(s, &choice->files);
    s->planned = choice;
    return SILT_OK;
}

static bool is_query(str sql) {
    return sql_token_in(sql_next_token(&sql), "SELECT FROM TABLE (");
}

static silt_status plan_statement(probe_pass *pass, silt_error *err) {
    scan_statement *current = pass->current;
    const scan_state *state = pass->engine->scan;
    pass->facts = sql_facts_gather(pass->mem, &state->definitions, pass->sql);
    if (!pass->facts.reads_delta) return SILT_OK;
    if (state->skipping && pass->facts.may_skip) {
        current->only_counts = pass->facts.only_counts;
        if (!current->only_counts) TRY(try_probe(pass, err));
        for (size_t i = 0; i < current->scans.count; i++)
            TRY(choose_files(pass, current->scans.items[i], err));
        current->planned_sql = str_copy(current->mem, pass->sql);
    } else if (!is_query(pass->sql)) {
        /* Only a query is prepared first, which is when its files' stores are reached. */
        TRY(try_probe(pass, err));
    }
    for (size_t i = 0; i < current->scans.count && !current->only_counts; i++) {
        scan *s = current->scans.items[i];
        if (!s->only_in_view && (s->planned || !s->was_read)) TRY(scan_reach(s, s->planned, err));
    }
    return SILT_OK;
}

silt_status scan_plan(engine *e, const char *sql, silt_error *err) {
    if (e->resolving || sql_needs_no_rows(str_from(sql))) return SILT_OK;
    probe_pass pass = {e, scan_statement_of(e), arena_new(), .sql = str_from(sql)};
    pass.current->planned_sql = STR_NULL;
    pass.current->only_counts = false;
    for (size_t i = 0; i < pass.current->scans.count; i++)
        pass.current->scans.items[i]->planned = NULL;
    silt_status status = plan_statement(&pass, err);
    arena_free(pass.mem);
    return status;
}

silt_status scan_condition_of(scan *s, str alias, str condition, const predicate **out,
                              silt_error *err) {
    engine *e = s->engine;
    scan *probed;
    TRY(scan_add(e, s->snap, NULL, &probed, err));
    probe_pass pass = {e, scan_statement_of(e), s->mem, .sql = STR_NULL};
    pass.sql =
        str_format(s->mem, "SELECT 1 FROM %s AS %s WHERE %.*s", scan_sql(probed),
                   sql_name(s->mem, alias.len ? alias : STR("_silt_table")), STR_ARG(condition));
    pass.facts = sql_facts_gather(s->mem, &e->scan->definitions, pass.sql);
    TRY(try_probe(&pass, err));
    *out = pass.plan.probe_count == 1 ? pass.plan.probes[0].condition : NULL;
    return SILT_OK;
}
