/* Any deterministic condition on partition columns, worked out by DuckDB once for each partition.
 */
#include "engine/scan_state.h"
#include "protocol/partition.h"
#include "sql/lexer.h"
#include "sql/quote.h"

typedef struct {
    scan_part *samples; /* one file of each partition */
    size_t *sample_of;  /* for each of the files under test */
    bool *passed;       /* for each sample */
} partition_set;

static str partition_key(const scan *s, const str_pairs *values, strbuf *key) {
    key->len = 0;
    strbuf_char(key, '/');
    for (size_t i = 0; i < s->schema->fields.count; i++) {
        const schema_field *field = &s->schema->fields.items[i];
        if (!field->is_partition) continue;
        str text = partition_text(values, field->physical_name);
        strbuf_add(key, (str){(const char *)&text.len, sizeof text.len});
        strbuf_add(key, text);
    }
    return strbuf_str(key);
}

static partition_set find_partitions(const scan *s, const position_list *files) {
    partition_set set = {NEW(s->mem, scan_part), NEW_ARRAY(s->mem, size_t, files->count + 1), NULL};
    set.samples->scan = s;
    arena *scratch = arena_new();
    map first_by_key = {.mem = scratch};
    strbuf buffer = {.mem = scratch};
    for (size_t i = 0; i < files->count; i++) {
        str key = partition_key(s, scan_file_partition(s, files->items[i]), &buffer);
        const size_t *first = map_get(&first_by_key, key);
        set.sample_of[i] = first ? *first : set.samples->files.count;
        if (first) continue;
        map_put(&first_by_key, str_copy(scratch, key), &set.sample_of[i]);
        VEC_PUSH(s->mem, &set.samples->files, files->items[i]);
    }
    arena_free(scratch);
    set.passed = NEW_ARRAY(s->mem, bool, set.samples->files.count + 1);
    return set;
}

/* Gives each sample's number, and 1, 0 or -1 as the condition holds, does not, or fails. TRY also
 * refuses to bind what is volatile or has a subquery. The other columns stand twice beside the
 * table, so that naming one is an error and is never taken for something else, such as "user". */
static str test_query(const scan *s, const partition_test *test, const scan_part *samples) {
    strbuf partitions = {.mem = s->mem};
    strbuf others = {.mem = s->mem};
    for (size_t i = 0; i < s->schema->fields.count; i++) {
        const scan_column *column = &s->columns.items[i];
        const char *name = sql_name(s->mem, test->names ? test->names[i] : column->field->name);
        if (column->origin == ORIGIN_PARTITION)
            strbuf_format(&partitions, ", %s AS %s", scan_logged_sql(samples, column), name);
        else strbuf_format(&others, ", NULL AS %s", name);
    }
    const char *other_columns = others.len ? strbuf_str(&others).ptr : "";
    return str_format(
        s->mem,
        "SELECT _silt_sample::BIGINT, coalesce(TRY(CASE WHEN (%.*s\n) THEN 1 ELSE 0 END), -1)"
        "::BIGINT FROM (SELECT file_index AS _silt_sample%s FROM (SELECT range::UBIGINT AS "
        "file_index FROM range(%zu))) AS %s, (SELECT 1%s), (SELECT 1%s)",
        STR_ARG(test->condition), partitions.len ? strbuf_str(&partitions).ptr : "",
        samples->files.count, sql_name(s->mem, test->alias.len ? test->alias : STR("_silt_table")),
        other_columns, other_columns);
}

typedef struct {
    partition_set *set;
    bool doubted;
} verdicts;

static silt_status take_verdicts(void *context, const int64_t *const *columns, size_t row_count,
                                 silt_error *err) {
    (void)err;
    verdicts *v = context;
    for (size_t row = 0; row < row_count; row++) {
        v->set->passed[columns[0][row]] = columns[1][row] != 0;
        v->doubted = v->doubted || columns[1][row] < 0;
    }
    return SILT_OK;
}

silt_status scan_test_partitions(scan *s, const partition_test *test, position_list *files,
                                 bool *evaluated, silt_error *err) {
    partition_set set = find_partitions(s, files);
    verdicts v = {.set = &set};
    silt_status status =
        engine_each_int(s->engine, test_query(s, test, set.samples), take_verdicts, &v, err);
    *evaluated = status == SILT_OK && (test->keep_doubtful || !v.doubted);
    if (status == SILT_INTERRUPTED || (status != SILT_OK && !scan_connection_usable(s->engine)))
        return status;
    if (!*evaluated) return SILT_OK;
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++)
        if (set.passed[set.sample_of[i]]) files->items[kept++] = files->items[i];
    files->count = kept;
    return SILT_OK;
}

/* These stand for all the columns of the table, of which the test has only some. */
static bool names_whole_row(str condition, str alias) {
    arena *scratch = arena_new();
    bool found = false;
    for (sql_token token; !found && (token = sql_next_token(&condition)).kind != TOKEN_END;) {
        str rest = condition;
        sql_token next = sql_next_token(&rest);
        found = sql_token_in(token, "COLUMNS #") ||
                (sql_token_is_name(token) && !sql_token_is(next, ".") &&
                 str_eq_nocase(sql_token_value(scratch, token), alias));
    }
    arena_free(scratch);
    return found;
}

silt_status scan_match_partitions(engine *e, snapshot *snap, str alias, str condition, bool *exact,
                                  scan_read *out, silt_error *err) {
    scan *s;
    position_list files;
    TRY(scan_private(e, snap, &s, err));
    TRY(scan_select_files(s, NULL, &files, err));
    *exact = !condition.ptr;
    if (condition.ptr && !names_whole_row(condition, alias)) {
        partition_test test = {.condition = condition, .alias = alias};
        TRY(scan_test_partitions(s, &test, &files, exact, err));
    }
    *out = (scan_read){.snap = snap, .files = files.items, .file_count = files.count};
    if (!*exact || !condition.ptr) return SILT_OK;
    return scan_condition_of(s, alias, condition, &out->condition, err);
}
