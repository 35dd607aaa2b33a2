#include "frontend/timeline_data.h"

#include "frontend/text_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *const timeline_status_names[] = {"current", "retained", "at risk", "history only",
                                             "files missing"};
const char *const timeline_edge_names[] = {"log retention", "file retention"};

/* A version that only a checkpoint is left of has no time, and is drawn with the next one. */
#define QUERY                                                                                      \
    SILT_DUCKDB_SQL                                                                                \
    "WITH facts AS MATERIALIZED (SELECT epoch_ms(max(cutoff) FILTER (topic = 'history')), "        \
    "epoch_ms(max(cutoff) FILTER (topic = 'data files')), epoch_ms(now()), "                       \
    "max(versions) FILTER (topic = 'checkpoints') AS checkpoints FROM (EXPLAIN RETENTION %s\n)) "  \
    "SELECT version, epoch_ms(coalesce(min(committed_at) OVER (ORDER BY version DESC), now())), "  \
    "status, (version IN (SELECT unnest(checkpoints) FROM facts))::INT, facts.* EXCLUDE "          \
    "(checkpoints) "                                                                               \
    "FROM (DESCRIBE VERSIONS %s\n), facts ORDER BY version"
enum { VERSION, COMMITTED, STATUS, HAS_CHECKPOINT, FIRST_EDGE, NOW = FIRST_EDGE + EDGE_COUNT };

static int64_t number_at(const text_rows *rows, size_t column) {
    text_value value = text_rows_get(rows, column);
    char digits[32];
    snprintf(digits, sizeof digits, "%.*s", (int)value.len, value.ptr ? value.ptr : "");
    return strtoll(digits, NULL, 10);
}

static timeline_status status_at(const text_rows *rows) {
    text_value value = text_rows_get(rows, STATUS);
    for (timeline_status status = 0; status < TIMELINE_STATUS_COUNT; status++)
        if (value.len == strlen(timeline_status_names[status]) &&
            memcmp(value.ptr, timeline_status_names[status], value.len) == 0)
            return status;
    return TIMELINE_HISTORY_ONLY;
}

static silt_status out_of_memory(silt_error *error) {
    *error = (silt_error){.message = "out of memory for a timeline"};
    return SILT_LIMIT;
}

static silt_status read_versions(silt_result *result, timeline *t, silt_error *error) {
    text_rows rows;
    text_rows_open(&rows, result, SILT_VALUES_TEXT);
    bool fits = true;
    for (size_t capacity = 0; text_rows_next(&rows);) {
        if (t->count == capacity) {
            capacity = 2 * capacity + 16;
            timeline_version *grown = realloc(t->versions, capacity * sizeof *grown);
            fits = grown != NULL;
            if (!fits) break;
            t->versions = grown;
        }
        t->versions[t->count++] =
            (timeline_version){number_at(&rows, VERSION), number_at(&rows, COMMITTED),
                               status_at(&rows), number_at(&rows, HAS_CHECKPOINT) != 0};
        for (size_t edge = 0; edge < EDGE_COUNT; edge++)
            t->edges_ms[edge] = number_at(&rows, FIRST_EDGE + edge);
        t->now_ms = number_at(&rows, NOW);
    }
    silt_status status = text_rows_close(&rows, error);
    return fits ? status : out_of_memory(error);
}

/* An edge is on the axis unless that would squeeze the versions into less than half of it. */
static void choose_axis(timeline *t) {
    int64_t first_ms = t->versions[0].committed_ms,
            last_ms = t->versions[t->count - 1].committed_ms;
    if (t->now_ms <= last_ms) t->now_ms = last_ms + 1;
    t->start_ms = first_ms;
    for (size_t edge = 0; edge < EDGE_COUNT; edge++)
        if (t->edges_ms[edge] < t->start_ms && first_ms - t->edges_ms[edge] <= t->now_ms - first_ms)
            t->start_ms = t->edges_ms[edge];
}

silt_status timeline_read(silt_session *session, const char *table, timeline *out,
                          silt_error *error) {
    *out = (timeline){0};
    char *sql;
    if (asprintf(&sql, QUERY, table, table) < 0) return out_of_memory(error);
    silt_result *result = NULL;
    silt_status status = SILT_INVALID;
    if (silt_statement_length(sql, strlen(sql)) > 0)
        *error = (silt_error){.message = "a timeline takes the name of one table"};
    else status = silt_run(session, sql, NULL, 0, &result, error);
    free(sql);
    if (status == SILT_INVALID && !*error->hint)
        snprintf(error->hint, sizeof error->hint, "Give a table's name, or its path in quotes.");
    if (status == SILT_OK) status = read_versions(result, out, error);
    silt_result_free(result);
    if (status != SILT_OK) return status;
    if (out->count == 0) {
        *error = (silt_error){.message = "the table has no version to draw"};
        return SILT_NOT_FOUND;
    }
    choose_axis(out);
    return SILT_OK;
}

void timeline_free(timeline *t) {
    free(t->versions);
}

bool timeline_next_row(const timeline *t, size_t most_rows, timeline_row *row) {
    if (row->end == t->count) return false;
    size_t most_versions = (t->count + most_rows - 1) / most_rows;
    row->first = row->end++;
    const timeline_version *first = &t->versions[row->first];
    while (row->end < t->count && row->end - row->first < most_versions &&
           t->versions[row->end].status == first->status)
        row->end++;
    row->from_ms = first->committed_ms;
    row->to_ms = row->end < t->count ? t->versions[row->end].committed_ms : t->now_ms;
    if (row->end - row->first == 1)
        snprintf(row->label, sizeof row->label, "v%" PRId64, first->version);
    else
        snprintf(row->label, sizeof row->label, "v%" PRId64 "-%" PRId64, first->version,
                 t->versions[row->end - 1].version);
    return true;
}

timeline_edge timeline_older_edge(const timeline *t) {
    return t->edges_ms[EDGE_FILES] < t->edges_ms[EDGE_LOG] ? EDGE_FILES : EDGE_LOG;
}

double timeline_position(const timeline *t, int64_t ms) {
    return (double)(ms - t->start_ms) / (double)(t->now_ms - t->start_ms);
}

timeline_time timeline_format_time(const timeline *t, int64_t ms) {
    enum { SHORT_AXIS_MS = 60 * 60 * 1000 };
    timeline_time out = {{0}};
    time_t seconds = (time_t)(ms / 1000);
    struct tm civil;
    if (gmtime_r(&seconds, &civil))
        strftime(out.text, sizeof out.text,
                 t->now_ms - t->start_ms < SHORT_AXIS_MS ? "%F %T" : "%F %R", &civil);
    return out;
}
