/* metrics.c: telling the catalog what a commit did, by which it plans a table's upkeep. The commit
 * stands whatever becomes of that, so no failure is passed on. */
#include "catalog/unity/table.h"

#include <inttypes.h>

enum { REPORT_TIMEOUT_MS = 2000 };

typedef struct {
    int64_t files_added, bytes_added, files_removed, bytes_removed;
    strbuf rows; /* members of a JSON object, each after a comma */
} tally;

/* Only what the statement counted. Files do not tell, since they also hold rows that were copied.
 */
static void add_rows(strbuf *out, const str_pairs *metrics) {
    static const struct {
        const char *member, *of_merge, *of_others;
    } counts[] = {{"num-rows-inserted", "numTargetRowsInserted", "numOutputRows"},
                  {"num-rows-removed", "numTargetRowsDeleted", "numDeletedRows"},
                  {"num-rows-updated", "numTargetRowsUpdated", "numUpdatedRows"}};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        int64_t rows;
        if (str_to_int64(str_pairs_get(metrics, str_from(counts[i].of_merge)), &rows) ||
            str_to_int64(str_pairs_get(metrics, str_from(counts[i].of_others)), &rows))
            strbuf_format(out, ",\"%s\":%" PRId64, counts[i].member, rows);
    }
}

static silt_status count_action(void *context, const action *entry, silt_error *err) {
    (void)err;
    tally *sum = context;
    if (entry->kind == ACTION_ADD) {
        sum->files_added++;
        sum->bytes_added += entry->add.size;
    } else if (entry->kind == ACTION_REMOVE) {
        sum->files_removed++;
        sum->bytes_removed += entry->remove.file.size;
    } else if (entry->kind == ACTION_COMMIT_INFO) {
        add_rows(&sum->rows, &entry->commit_info.operation_metrics);
    }
    return SILT_OK;
}

str unity_metrics_of(const unity_table *table, str lines, arena *mem) {
    tally sum = {.rows.mem = mem};
    silt_error ignored;
    if (!table->catalog->takes_metrics ||
        actions_visit(lines, count_action, &sum, &ignored) != SILT_OK)
        return STR_NULL;
    strbuf out = {.mem = mem};
    strbuf_text(&out, "{\"table-id\":");
    json_quote(&out, table->state.id);
    strbuf_format(&out,
                  ",\"report\":{\"commit-report\":{\"num-files-added\":%" PRId64
                  ",\"num-bytes-added\":%" PRId64 ",\"num-files-removed\":%" PRId64
                  ",\"num-bytes-removed\":%" PRId64 "%.*s}}}",
                  sum.files_added, sum.bytes_added, sum.files_removed, sum.bytes_removed,
                  STR_ARG(strbuf_str(&sum.rows)));
    return strbuf_str(&out);
}

void unity_metrics_send(const unity_table *table, str metrics, arena *mem) {
    if (!metrics.ptr) return;
    unity_request request = {"POST",
                             str_format(mem, "%s/metrics", unity_delta_table_path(mem, table).ptr),
                             metrics, .once = true, .timeout_ms = REPORT_TIMEOUT_MS};
    unity_reply reply;
    silt_error ignored;
    (void)!unity_call(table->catalog->client, &request, mem, &reply, &ignored);
}
