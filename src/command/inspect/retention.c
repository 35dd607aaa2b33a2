/* EXPLAIN RETENTION: what a table keeps and why, in plain words. Each row is a line of the text,
 * with the cut-off and the versions that it speaks of beside it, for programs. */
#include "log/retention/retention.h"
#include "base/clock.h"
#include "command/commands.h"
#include "command/upkeep/upkeep.h"
#include "engine/results/report.h"
#include "log/retention/vacuum.h"
#include "protocol/feature.h"
#include "protocol/property.h"
#include "sql/statement.h"

#include <inttypes.h>

static const report_column columns[] = {
    {"topic", "VARCHAR"},
    {"cutoff", "TIMESTAMPTZ"},
    {"versions", "BIGINT[]"},
    {"explanation", "VARCHAR"},
};

typedef VEC(int64_t) version_list;

typedef struct {
    arena *mem;
    report *lines;
    const char *table; /* as the user wrote it */
    const table_metadata *metadata;
    retention_survey survey;
    cleanup_plan next, on_demand, spark;
    vacuum_plan vacuum;
    bool may_clean, may_vacuum; /* as far as a catalog is concerned */
} explanation;

typedef struct {
    const char *topic;
    bool is_detail; /* of the line above */
    const int64_t *cutoff_ms;
    const version_list *versions;
} line;

static void say(const explanation *x, line about, str text) {
    report_text(x->lines, str_from(about.topic));
    if (about.cutoff_ms && *about.cutoff_ms > 0) report_time(x->lines, *about.cutoff_ms);
    else report_null(x->lines);
    strbuf versions = {.mem = x->mem};
    for (size_t i = 0; about.versions && i < about.versions->count; i++)
        strbuf_format(&versions, "%s%" PRId64, i ? "," : "", about.versions->items[i]);
    report_text(x->lines,
                about.versions ? str_format(x->mem, "[%s]", strbuf_str(&versions).ptr) : STR_NULL);
    report_text(x->lines, str_format(x->mem, about.is_detail ? "  %-12s%s" : "%-14s%s", about.topic,
                                     text.ptr));
}
#define SAY(x, about, ...) say((x), (about), str_format((x)->mem, __VA_ARGS__))
#define DETAIL(name) ((line){.topic = (name), .is_detail = true})

/* "version 4", "versions 0 to 5, 9". */
static const char *name_versions(const explanation *x, const version_list *versions) {
    enum { MOST_RUNS = 6 };
    if (versions->count == 0) return "no version";
    strbuf text = {.mem = x->mem};
    strbuf_text(&text, versions->count == 1 ? "version " : "versions ");
    for (size_t first = 0, last, runs = 0; first < versions->count; first = last + 1) {
        for (last = first;
             last + 1 < versions->count && versions->items[last + 1] == versions->items[last] + 1;)
            last++;
        if (++runs > MOST_RUNS)
            return str_format(x->mem, "%s and %zu more", strbuf_str(&text).ptr,
                              versions->count - first)
                .ptr;
        strbuf_format(&text, "%s%" PRId64, first ? ", " : "", versions->items[first]);
        if (last > first) strbuf_format(&text, " to %" PRId64, versions->items[last]);
    }
    return strbuf_str(&text).ptr;
}

static const char *count_of(const explanation *x, int64_t count, const char *noun) {
    return str_format(x->mem, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s").ptr;
}

static const char *files_of(const explanation *x, size_t count, int64_t bytes) {
    return str_format(x->mem, "%s (%s)", count_of(x, (int64_t)count, "file"),
                      count_of(x, bytes, "byte"))
        .ptr;
}

static const char *age_of(const explanation *x, int64_t then_ms) {
    int64_t age = x->survey.request.now_ms - then_ms, minute = 60 * MS_PER_SECOND;
    if (age < minute) return "under a minute";
    int64_t unit = age >= 2 * MS_PER_DAY ? MS_PER_DAY : age >= MS_PER_HOUR ? MS_PER_HOUR : minute;
    return duration_text(age / unit * unit, x->mem).ptr;
}

static const char *origin_of(const explanation *x, table_property property) {
    return str_format(x->mem,
                      property_is_set(x->metadata, property) ? "set by %s" : "the default for %s",
                      property_key(property))
        .ptr;
}

/* The versions that the log has below `end`. */
static version_list versions_below(const explanation *x, int64_t end) {
    version_list versions = {0};
    for (size_t i = 0; i < x->survey.versions.count && x->survey.versions.items[i].version < end;
         i++)
        VEC_PUSH(x->mem, &versions, x->survey.versions.items[i].version);
    return versions;
}

static version_list doomed_versions(const explanation *x, const cleanup_plan *plan) {
    return versions_below(x, plan->doomed.count > 0 ? plan->boundary : 0);
}

static const char *describe_cleanup(const explanation *x, const cleanup_plan *plan) {
    if (plan->doomed.count == 0) return "deletes nothing";
    version_list versions = doomed_versions(x, plan);
    const char *first = plan->has_checkpoint
                            ? ""
                            : str_format(x->mem, "writes a checkpoint at version %" PRId64 " and ",
                                         plan->checkpoint)
                                  .ptr;
    return str_format(x->mem, "%sdeletes %s: %s", first, name_versions(x, &versions),
                      files_of(x, plan->doomed.count,
                               log_files_bytes(plan->doomed.items, plan->doomed.count)))
        .ptr;
}

static const char *next_checkpoint(const explanation *x) {
    int64_t interval = property_int(x->metadata, PROPERTY_CHECKPOINT_INTERVAL),
            latest = snapshot_version(x->survey.latest);
    int64_t away = interval > 0 ? interval - latest % interval : 1;
    return str_format(x->mem, "version %" PRId64 ", %s away", latest + away,
                      count_of(x, away, "commit"))
        .ptr;
}

static const char *why_overdue(const explanation *x) {
    if (!x->may_clean) return "The table's catalog does not permit log clean-up.";
    if (x->on_demand.obstacle == CLEANUP_DISABLED)
        return "delta.enableExpiredLogCleanup is false, so nothing is deleted.";
    if (x->on_demand.obstacle == CLEANUP_PROTECTED)
        return "delta.requireCheckpointProtectionBeforeVersion lets the versions below it go only "
               "all at once.";
    if (x->survey.request.rule == RULE_WINDOW)
        return "Clean-up follows writes. Reading and waiting delete nothing.";
    return x->survey.listing.checkpoints.count == 0
               ? "On Spark's schedule, log files are deleted only up to a checkpoint, and this "
                 "table has none."
               : "On Spark's schedule, log files are deleted only up to a checkpoint, and only "
                 "when another is written.";
}

static void explain_history(const explanation *x) {
    const retention_survey *survey = &x->survey;
    version_list held = versions_below(x, INT64_MAX),
                 overdue = versions_below(x, x->on_demand.boundary);
    int64_t cutoff_ms = survey->request.now_ms - survey->log_retention_ms;
    SAY(x, ((line){"history", false, &cutoff_ms, &held}), "Kept for %s (%s). The log holds %s.",
        duration_text(survey->log_retention_ms, x->mem).ptr, origin_of(x, PROPERTY_LOG_RETENTION),
        name_versions(x, &held));
    if (overdue.count > 0) {
        int64_t oldest_ms = survey->versions.items->committed_ms;
        SAY(x, ((line){"overdue", true, NULL, &overdue}),
            "Replaced before that window began: %s%s.", name_versions(x, &overdue),
            oldest_ms ? str_format(x->mem, ". The oldest is %s old", age_of(x, oldest_ms)).ptr
                      : "");
        SAY(x, DETAIL("why"), "%s", why_overdue(x));
    } else {
        SAY(x, DETAIL("why"),
            "Nothing is overdue: every version was current at some time in that window.");
    }
    version_list checkpoints = {0};
    for (size_t i = 0; i < survey->versions.count; i++)
        if (survey->versions.items[i].has_checkpoint)
            VEC_PUSH(x->mem, &checkpoints, survey->versions.items[i].version);
    SAY(x, ((line){"checkpoints", true, NULL, &checkpoints}), "%s%s. The next is due at %s.",
        checkpoints.count ? "At " : "None", checkpoints.count ? name_versions(x, &checkpoints) : "",
        next_checkpoint(x));
    if (!x->may_clean) return;

    version_list doomed = doomed_versions(x, &x->next);
    SAY(x, ((line){"clean-up", true, &x->next.cutoff_ms, &doomed}), "The next %s %s.",
        survey->request.rule == RULE_WINDOW ? "write" : "checkpoint's clean-up, as things stand,",
        describe_cleanup(x, &x->next));
    version_list by_spark = doomed_versions(x, &x->spark);
    SAY(x, ((line){"on Spark", true, &x->spark.cutoff_ms, &by_spark}),
        "Nothing goes before %s; then, as things stand, it %s.", next_checkpoint(x),
        describe_cleanup(x, &x->spark));
    if (x->on_demand.doomed.count > 0)
        SAY(x, DETAIL("to fix"), "VACUUM %s LOG %s.", x->table, describe_cleanup(x, &x->on_demand));
}

static void explain_files(const explanation *x) {
    const vacuum_plan *plan = &x->vacuum;
    SAY(x, ((line){"data files", false, &plan->cutoff_ms, NULL}),
        "Kept for %s after they leave the table (%s).",
        duration_text(x->survey.file_retention_ms, x->mem).ptr,
        origin_of(x, PROPERTY_FILE_RETENTION));
    if (plan->waiting_files > 0)
        SAY(x, DETAIL("waiting"), "Out of use, but too recently to delete: %s.",
            files_of(x, plan->waiting_files, plan->waiting_bytes));
    if (!x->may_vacuum) SAY(x, DETAIL("vacuum"), "The table's catalog does not permit VACUUM.");
    else if (plan->files.count == 0)
        SAY(x, DETAIL("vacuum"), "VACUUM would delete nothing, and free 0 bytes.");
    else
        SAY(x, DETAIL("to fix"), "VACUUM %s deletes %s. Nothing else does, here or on Spark.",
            x->table, files_of(x, plan->files.count, plan->bytes));
}

static void explain_time_travel(const explanation *x) {
    const retention_survey *survey = &x->survey;
    version_list readable = {0}, on_spark = {0}, by_status[VERSION_FILES_MISSING + 1] = {0};
    for (size_t i = 0; i < survey->versions.count; i++) {
        const version_facts *facts = &survey->versions.items[i];
        VEC_PUSH(x->mem, &by_status[survey->verdicts[i].status], facts->version);
        if (!version_is_readable(facts)) continue;
        VEC_PUSH(x->mem, &readable, facts->version);
        if (i + 1 == survey->versions.count || facts->committed_ms >= x->vacuum.cutoff_ms)
            VEC_PUSH(x->mem, &on_spark, facts->version);
    }
    SAY(x, ((line){"time travel", false, NULL, &readable}), "Readable here: %s.",
        name_versions(x, &readable));
    for (version_status status = VERSION_AT_RISK; status <= VERSION_FILES_MISSING; status++) {
        if (by_status[status].count == 0) continue;
        const char *label = status == VERSION_FILES_MISSING  ? "lost files"
                            : status == VERSION_HISTORY_ONLY ? "no rebuild"
                                                             : "at risk";
        SAY(x, ((line){label, true, NULL, &by_status[status]}),
            "DESCRIBE VERSIONS says \"%s\" of %s.", version_status_name(status),
            name_versions(x, &by_status[status]));
    }
    if (on_spark.count < readable.count)
        SAY(x, ((line){"on Spark", true, NULL, &on_spark}),
            "Delta 4.1 and later allow only %s: the others were committed over %s ago.",
            name_versions(x, &on_spark), duration_text(survey->file_retention_ms, x->mem).ptr);
}

/* "interval <integer> <unit>" in lower case is all that the Rust engines understand. */
static bool is_strict_interval(str text, arena *mem) {
    str word, number, unit;
    int64_t count;
    return str_eq(text, str_lower(mem, text)) && str_cut(text, ' ', &word, &text) &&
           str_is(word, "interval") && str_cut(text, ' ', &number, &unit) &&
           str_to_int64(number, &count) && str_find(unit, STR(" ")) < 0;
}

static silt_status explain_hazards(const explanation *x, silt_error *err) {
    const retention_survey *survey = &x->survey;
    const line warning = {.topic = "warning"};
    int64_t log_ms;
    TRY(property_duration(x->metadata, PROPERTY_LOG_RETENTION, &log_ms, err));
    if (log_ms < survey->file_retention_ms)
        SAY(x, warning,
            "The log is kept for less time than removed files, so some files outlast every version "
            "that could read them.");
    if (log_ms < survey->log_retention_ms)
        SAY(x, warning,
            "The table asks for %s of history. A day is kept, in case a writer stalls, unless you "
            "SET delta_retention_check = false.",
            duration_text(log_ms, x->mem).ptr);
    const table_property retentions[] = {PROPERTY_LOG_RETENTION, PROPERTY_FILE_RETENTION};
    for (size_t i = 0; i < COUNT_OF(retentions); i++)
        if (property_is_set(x->metadata, retentions[i]) &&
            !is_strict_interval(property_text(x->metadata, retentions[i]), x->mem))
            SAY(x, warning, "delta-rs may misread %s: it takes only the form 'interval 7 days'.",
                property_key(retentions[i]));
    if (survey->request.rule == RULE_WINDOW)
        SAY(x, warning,
            "A streaming reader that lags by more than the history will find its next commit "
            "gone.");
    if (!x->vacuum.log_is_whole)
        SAY(x, warning, "The log no longer starts at version 0, so VACUUM LITE may miss files.");
    if (!feature_enabled(snapshot_protocol(survey->latest), x->metadata,
                         FEATURE_IN_COMMIT_TIMESTAMP))
        SAY(x, warning,
            "Times are those of the log's files, so copying the table resets them. "
            "delta.enableInCommitTimestamps prevents that.");
    return SILT_OK;
}

static silt_status make_plans(explanation *x, silt_error *err) {
    const retention_survey *survey = &x->survey;
    cleanup_request on_demand = survey->request, spark = survey->request;
    on_demand.rule = RULE_WINDOW;
    spark.rule = RULE_SPARK;
    TRY(cleanup_plan_make(survey->latest, &survey->listing, &on_demand, x->mem, &x->on_demand,
                          err));
    TRY(cleanup_plan_make(survey->latest, &survey->listing, &spark, x->mem, &x->spark, err));
    x->next = survey->request.rule == RULE_WINDOW ? x->on_demand : x->spark;
    vacuum_request vacuum = {survey->request.now_ms, survey->file_retention_ms, false};
    return vacuum_plan_make(survey->latest, &vacuum, x->mem, &x->vacuum, err);
}

silt_status command_explain_retention(command *c, const sql_statement *statement, silt_error *err) {
    int64_t now_ms = clock_now_ms();
    if (statement->at.kind == SQL_AS_OF_TIMESTAMP)
        TRY(command_evaluate_time(c, statement->at.expression, &now_ms, err));
    session_table table;
    TRY(upkeep_open(c, statement, "EXPLAIN RETENTION", false, &table, err));
    explanation x = {.mem = c->mem,
                     .lines = report_new(c->engine, columns, COUNT_OF(columns)),
                     .table = str_cstr(c->mem, statement->target.text),
                     .metadata = snapshot_metadata(table.snapshot),
                     .may_clean = !(table.forbidden & UPKEEP_CLEAN_LOG),
                     .may_vacuum = !(table.forbidden & UPKEEP_VACUUM)};
    upkeep_options options = session_upkeep(c->session, table.forbidden);
    TRY(retention_survey_make(table.snapshot, &options, now_ms, c->mem, &x.survey, err));
    TRY(make_plans(&x, err));
    explain_history(&x);
    explain_files(&x);
    explain_time_travel(&x);
    TRY(explain_hazards(&x, err));
    c->answer = report_sql(x.lines);
    c->answer_is_text = true;
    return SILT_OK;
}
