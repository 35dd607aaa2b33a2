/* The notice that follows each commit. */
#include "session/state.h"

#include <inttypes.h>

/* The metrics that a person wants in one line, in the order of mention. */
static const struct {
    const char *metric;
    const char *unit; /* NULL for rows, which the line has just named */
    const char *fate;
} WORDED[] = {
    {"numTargetRowsInserted", NULL, "inserted"},
    {"numTargetRowsUpdated", NULL, "updated"},
    {"numTargetRowsDeleted", NULL, "deleted"},
    {"numBadRecords", "bad row", "set aside"},
    {"numSkippedCorruptFiles", "corrupt file", "skipped"},
    {"numFiles", "file", "added"},
    {"numAddedFiles", "file", "added"},
    {"numTargetFilesAdded", "file", "added"},
    {"numRestoredFiles", "file", "restored"},
    {"numRemovedFiles", "file", "removed"},
    {"numTargetFilesRemoved", "file", "removed"},
    {"numFilesToDelete", "file", "to delete"},
    {"sizeOfDataToDelete", "byte", "to free"},
    {"numDeletedFiles", "file", "deleted"},
};

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static bool read_metric(const txn_outcome *outcome, const char *name, int64_t *out) {
    return str_to_int64(str_pairs_get(&outcome->metrics, str_from(name)), out);
}

static const char *commit_line(arena *mem, const open_table *table, const txn_outcome *outcome) {
    strbuf line = {.mem = mem};
    strbuf_format(&line, "%.*s: version %" PRId64 " (%s", STR_ARG(table->writer->label),
                  outcome->version, outcome->operation);
    if (table->rows >= 0)
        strbuf_format(&line, ", %" PRId64 " row%s", table->rows, plural(table->rows));
    strbuf_char(&line, ')');
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT_OF(WORDED); i++) {
        int64_t count;
        if (!read_metric(outcome, WORDED[i].metric, &count) || count == 0) continue;
        strbuf_format(&line, "%s%" PRId64, separator, count);
        if (WORDED[i].unit) strbuf_format(&line, " %s%s", WORDED[i].unit, plural(count));
        strbuf_format(&line, " %s", WORDED[i].fate);
        separator = ", ";
    }
    return strbuf_str(&line).ptr;
}

void session_announce(session *s, const open_table *table, const txn_outcome *outcome) {
    arena *mem = s->work.mem;
    VEC(silt_metric) metrics = {0};
    for (size_t i = 0; i < outcome->metrics.count; i++) {
        silt_metric metric = {.name = str_cstr(mem, outcome->metrics.items[i].key)};
        if (str_to_int64(outcome->metrics.items[i].value, &metric.value))
            VEC_PUSH(mem, &metrics, metric);
    }
    session_notify(s, &(silt_notice){.kind = SILT_NOTICE_COMMIT,
                                     .message = commit_line(mem, table, outcome),
                                     .table = str_cstr(mem, table->writer->label),
                                     .version = outcome->version,
                                     .rows = table->rows,
                                     .operation = outcome->operation,
                                     .metrics = metrics.items,
                                     .metric_count = metrics.count});
}
