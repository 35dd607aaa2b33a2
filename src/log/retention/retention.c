#include "log/retention/retention.h"

#include "base/clock.h"
#include "protocol/property.h"

#include <inttypes.h>

const char *version_status_name(version_status status) {
    static const char *const names[] = {"current", "retained", "at risk", "history only",
                                        "files missing"};
    return names[status];
}

str duration_text(int64_t ms, arena *mem) {
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"day", MS_PER_DAY},
                 {"hour", MS_PER_HOUR},
                 {"minute", 60 * MS_PER_SECOND},
                 {"second", MS_PER_SECOND},
                 {"millisecond", 1}};
    size_t unit = 0;
    while (ms % units[unit].ms != 0) unit++;
    int64_t count = ms / units[unit].ms;
    return str_format(mem, "%" PRId64 " %s%s", count, units[unit].name, count == 1 ? "" : "s");
}

/* A file that is still in the table could leave it right now. */
static int64_t files_safe_until(const retention_survey *survey, const version_facts *facts) {
    int64_t now_ms = survey->request.now_ms, until;
    int64_t removal_ms = facts->first_removal_ms < now_ms ? facts->first_removal_ms : now_ms;
    return facts->has_files &&
                   !__builtin_add_overflow(removal_ms, survey->file_retention_ms, &until)
               ? until
               : INT64_MAX;
}

static version_verdict judge_superseded(const retention_survey *survey, const version_facts *facts,
                                        int64_t superseded_ms, arena *mem) {
    int64_t now_ms = survey->request.now_ms, files_until = files_safe_until(survey, facts),
            log_until = INT64_MAX;
    if (property_bool(snapshot_metadata(survey->latest), PROPERTY_EXPIRED_LOG_CLEANUP))
        log_until = cleanup_safe_until(survey->latest, &survey->listing, &survey->request,
                                       survey->log_retention_ms, facts->version, superseded_ms);
    const char *log_window = duration_text(survey->log_retention_ms, mem).ptr;
    const char *file_window = duration_text(survey->file_retention_ms, mem).ptr;
    bool removed = facts->first_removal_ms != NEEDED_NOW;

    version_verdict verdict = {VERSION_RETAINED, STR("log clean-up is switched off"),
                               files_until < log_until ? files_until : log_until};
    if (log_until <= now_ms) {
        verdict.status = VERSION_AT_RISK;
        verdict.reason = str_format(
            mem, "it is past the log retention of %s: clean-up may remove it", log_window);
    } else if (removed && files_until <= now_ms) {
        verdict.status = VERSION_AT_RISK;
        verdict.reason = str_format(
            mem, "files it needs were removed over %s ago: VACUUM may delete them", file_window);
    } else if (files_until < log_until) {
        verdict.reason =
            removed ? str_format(mem, "its removed files are kept for %s", file_window)
                    : str_format(mem, "its files are all in use, and would be kept for %s more",
                                 file_window);
    } else if (log_until < INT64_MAX) {
        verdict.reason = str_format(mem, "its log is kept for %s", log_window);
    }
    return verdict;
}

static void judge(retention_survey *survey, arena *mem) {
    survey->verdicts = NEW_ARRAY(mem, version_verdict, survey->versions.count);
    int64_t superseded_ms = snapshot_timestamp(survey->latest);
    for (size_t i = survey->versions.count; i-- > 0;) {
        const version_facts *facts = &survey->versions.items[i];
        version_verdict *verdict = &survey->verdicts[i];
        if (facts->obstacle.ptr)
            *verdict = (version_verdict){VERSION_HISTORY_ONLY, facts->obstacle, 0};
        else if (facts->missing_files > 0)
            *verdict = (version_verdict){
                VERSION_FILES_MISSING,
                version_missing_reason(facts, snapshot_root(survey->latest), mem), 0};
        else if (i + 1 == survey->versions.count)
            *verdict =
                (version_verdict){VERSION_CURRENT, STR("the latest version is always kept"), 0};
        else *verdict = judge_superseded(survey, facts, superseded_ms, mem);
        if (facts->committed_ms != 0) superseded_ms = facts->committed_ms;
    }
}

static silt_status read_versions(retention_survey *survey, arena *mem, silt_error *err) {
    TRY(listing_read(snapshot_log(survey->latest), 0, mem, &survey->listing, err));
    return version_facts_read(survey->latest, &survey->listing, mem, &survey->versions, err);
}

silt_status retention_survey_make(snapshot *latest, const upkeep_options *options, int64_t now_ms,
                                  arena *mem, retention_survey *out, silt_error *err) {
    *out = (retention_survey){
        .latest = latest,
        .request = {cleanup_rule_for(latest, options->schedule), now_ms, options->unchecked}};
    TRY(cleanup_retention(latest, &out->request, &out->log_retention_ms, err));
    TRY(property_duration(snapshot_metadata(latest), PROPERTY_FILE_RETENTION,
                          &out->file_retention_ms, err));
    silt_status status = SILT_NOT_FOUND;
    for (int attempt = 0; status == SILT_NOT_FOUND && attempt < LISTING_ATTEMPTS; attempt++)
        status = read_versions(out, mem, err);
    TRY(status);
    judge(out, mem);
    return SILT_OK;
}
