/* The DeltaKernel log. Lines come from any thread, also while DuckDB is busy, so they wait here
 * until the statement ends. */
#include "engine/results/report.h"
#include "session/state.h"

void trace_add(void *context, const char *message) {
    trace_buffer *trace = &((session *)context)->trace;
    pthread_mutex_lock(&trace->lock);
    VEC_PUSH(trace->mem, &trace->lines, str_copy(trace->mem, str_from(message)));
    pthread_mutex_unlock(&trace->lock);
}

void trace_flush(session *s) {
    static const report_column columns[] = {{"message", "VARCHAR"}};
    trace_buffer *trace = &s->trace;
    if (!trace->lines.count) return;
    report *lines = report_new(s->engine, columns, COUNT_OF(columns));
    for (size_t i = 0; i < trace->lines.count; i++) report_text(lines, trace->lines.items[i]);
    str sql = str_format(trace->mem,
                         "SELECT write_log(message, log_type := 'DeltaKernel', level := 'trace', "
                         "scope := 'connection') FROM (%s)",
                         report_sql(lines).ptr);
    silt_error failure;
    if (engine_exec(s->engine, sql, &failure) != SILT_OK)
        monitor_warn(&s->watch, "the DeltaKernel log lost %zu lines: %s", trace->lines.count,
                     failure.message);
    trace->lines = (str_list){0};
    arena_reset(trace->mem);
}
