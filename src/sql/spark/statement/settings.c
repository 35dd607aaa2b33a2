/* SET and RESET. A setting of Spark's takes effect, or only tunes Spark, or is refused. */
#include "sql/quote.h"
#include "sql/spark/statement/rules.h"

#include <inttypes.h>

#define DELTA "spark.databricks.delta."
#define TIME_ZONE "spark.sql.session.timeZone"

/* The first that matches is taken. A * stands for any text. */
static const struct {
    const char *key;
    const char *own;    /* the setting of silt's that it is */
    const char *values; /* those that it may have, in upper case; NULL for any */
} known[] = {
    /* These take effect. */
    {TIME_ZONE, "TimeZone", NULL},
    {DELTA "commitInfo.userMetadata", "delta_user_metadata", NULL},
    {DELTA "retentionDurationCheck.enabled", "delta_retention_check", "TRUE FALSE"},
    {DELTA "maxCommitAttempts", "delta_commit_retries", NULL},
    {DELTA "stats.skipping", "delta_skipping", "TRUE FALSE"},
    {SETTING_OVERWRITE_MODE, NULL, "STATIC DYNAMIC"},
    {SETTING_AUTO_MERGE, NULL, "TRUE FALSE"},
    {SETTING_APP_ID, NULL, NULL},
    {SETTING_APP_VERSION, NULL, NULL},
    {SETTING_DEFAULTS "*", NULL, NULL},
    {SETTING_SUBSTITUTE, NULL, "TRUE FALSE"},

    /* These change results, and may only be given the value that silt goes by. */
    {"spark.sql.ansi.enabled", NULL, "TRUE"},
    {"spark.sql.ansi.*", NULL, "FALSE"},
    {"spark.sql.caseSensitive", NULL, "FALSE"},
    {"spark.sql.storeAssignmentPolicy", NULL, "ANSI"},
    {"spark.sql.timestampType", NULL, "TIMESTAMP_LTZ"},
    {"spark.sql.mapKeyDedupPolicy", NULL, "EXCEPTION"},
    {"spark.sql.legacy.timeParserPolicy", NULL, "CORRECTED"},
    {"spark.sql.decimalOperations.allowPrecisionLoss", NULL, "TRUE"},
    {"spark.sql.parser.escapedStringLiterals", NULL, "FALSE"},
    {"spark.sql.parser.quotedRegexColumnNames", NULL, "FALSE"},
    {"spark.sql.crossJoin.enabled", NULL, "TRUE"},
    {"spark.sql.groupByOrdinal", NULL, "TRUE"},
    {"spark.sql.groupByAliases", NULL, "TRUE"},
    {"spark.sql.orderByOrdinal", NULL, "TRUE"},
    {"spark.sql.sources.default", NULL, "DELTA"},
    {"spark.sql.files.ignore*", NULL, "FALSE"},
    {"spark.sql.parquet.mergeSchema", NULL, "FALSE"},
    {DELTA "write.txnVersion.autoReset.enabled", NULL, "FALSE"},

    /* These tune Spark. */
    {"spark.sql.shuffle.*", NULL, NULL},
    {"spark.sql.adaptive.*", NULL, NULL},
    {"spark.sql.*roadcast*", NULL, NULL},
    {"spark.sql.join.*", NULL, NULL},
    {"spark.sql.files.*", NULL, NULL},
    {"spark.sql.codegen.*", NULL, NULL},
    {"spark.sql.cbo.*", NULL, NULL},
    {"spark.sql.statistics.*", NULL, NULL},
    {"spark.sql.optimizer.*", NULL, NULL},
    {"spark.sql.execution.*", NULL, NULL},
    {"spark.sql.inMemoryColumnarStorage.*", NULL, NULL},
    {"spark.sql.sources.parallelPartitionDiscovery.*", NULL, NULL},
    {"spark.sql.sources.bucketing.*", NULL, NULL},
    {"spark.sql.parquet.compression.codec", NULL, NULL},
    {"spark.sql.parquet.*Pushdown*", NULL, NULL},
    {"spark.sql.parquet.*ectorized*", NULL, NULL},
    {"spark.sql.debug.*", NULL, NULL},
    {"spark.sql.ui.*", NULL, NULL},
    {"spark.sql.cli.*", NULL, NULL},
    {DELTA "optimize*", NULL, NULL},
    {DELTA "autoCompact.*", NULL, NULL},
    {DELTA "vacuum.parallelDelete.*", NULL, NULL},
    {DELTA "merge.repartitionBeforeWrite.enabled", NULL, NULL},
    {DELTA "merge.optimize*", NULL, NULL},
    {DELTA "merge.enableLowShuffle", NULL, NULL},
    {DELTA "snapshotPartitions", NULL, NULL},
    {DELTA "formatCheck.enabled", NULL, NULL},
    {"spark.databricks.io.cache.*", NULL, NULL},
    {"spark.databricks.optimizer.*", NULL, NULL},
    {"spark.databricks.adaptive.*", NULL, NULL},
    {"spark.databricks.photon.*", NULL, NULL},
};

/* DuckDB's settings that would change what a translation means. */
#define CHANGE_RESULTS                                                                             \
    "DEFAULT_COLLATION DEFAULT_ORDER DEFAULT_NULL_ORDER NULL_ORDER INTEGER_DIVISION CALENDAR "     \
    "IEEE_FLOATING_POINT_OPS SCALAR_SUBQUERY_ERROR_ON_MULTIPLE_ROWS PRESERVE_IDENTIFIER_CASE "     \
    "OLD_IMPLICIT_CASTING LAMBDA_SYNTAX SEARCH_PATH"
/* And those whose names a script is likelier to mean as its own. */
#define COMMON_WORDS "SCHEMA USER USERNAME PASSWORD"

static bool matches(str key, const char *pattern) {
    for (; *pattern && *pattern != '*'; pattern++, key = str_skip(key, 1))
        if (!key.len || *key.ptr != *pattern) return false;
    if (!*pattern) return !key.len;
    for (size_t i = 0; i <= key.len; i++)
        if (matches(str_skip(key, i), pattern + 1)) return true;
    return false;
}

silt_status setting_is(spark_run *r, const char *key, const char *value, bool *out) {
    str given;
    TRY(notes_get(&r->t, NOTE_SETTING, str_from(key), &given));
    *out = str_is_nocase(given, value);
    return SILT_OK;
}

/* ICU takes a name that it does not know for another zone, so only plain ones are passed on. */
static silt_status zone_name(spark_run *r, str *zone) {
    str offset = *zone, hours, minutes;
    if (sql_word_in(*zone, "UTC GMT UT Z")) *zone = STR("UTC");
    if (str_is(*zone, "UTC") || memchr(zone->ptr, '/', zone->len)) return SILT_OK;
    if (str_has_prefix(offset, STR("UTC")) || str_has_prefix(offset, STR("GMT")))
        offset = str_skip(offset, 3);
    int64_t count = 0;
    bool has_minutes = str_cut(offset, ':', &hours, &minutes);
    if (hours.len > 1 && hours.len <= 3 && strchr("+-", hours.ptr[0]) &&
        str_to_int64(str_skip(hours, 1), &count) && (!has_minutes || str_is(minutes, "00"))) {
        *zone = str_format(r->t.mem, "Etc/GMT%c%" PRId64, hours.ptr[0] == '+' ? '-' : '+', count);
        return SILT_OK;
    }
    return error_set(
        r->t.err, SILT_UNSUPPORTED, "Name a region, such as Asia/Kolkata, or whole hours.",
        "the time zone \"%.*s\" is not supported in the Spark dialect", STR_ARG(*zone));
}

/* An absent value is RESET. */
static silt_status set_own(spark_run *r, const char *name, str value) {
    if (!value.ptr) return run_now(r, str_format(r->t.mem, "RESET %s", name), NULL);
    if (strcmp(name, "TimeZone") == 0) TRY(zone_name(r, &value));
    return run_now(r, str_format(r->t.mem, "SET %s = %s", name, sql_text(r->t.mem, value)), NULL);
}

/* Other names are a script's own, or are about Spark's cluster. */
static bool may_change_results(str key) {
    static const char *const prefixes[] = {"spark.sql.", "spark.databricks.", "spark.delta.",
                                           "spark.hadoop.", "fs."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (str_has_prefix_nocase(key, str_from(prefixes[i]))) return true;
    return false;
}

static silt_status set_sparks(spark_run *r, str key, str value) {
    size_t i = 0;
    while (i < COUNT_OF(known) && !matches(key, known[i].key)) i++;
    if (i == COUNT_OF(known) && value.ptr && may_change_results(key))
        return error_set(r->t.err, SILT_UNSUPPORTED,
                         "Leave it out if the script does not depend on it.",
                         "the setting %.*s is not supported: it may change a result", STR_ARG(key));
    if (i < COUNT_OF(known) && value.ptr && known[i].values && !sql_word_in(value, known[i].values))
        return error_set(r->t.err, SILT_UNSUPPORTED, NULL,
                         "%.*s = %.*s is not supported: silt takes only %s", STR_ARG(key),
                         STR_ARG(value), known[i].values);
    if (i < COUNT_OF(known) && known[i].own) TRY(set_own(r, known[i].own, value));
    return notes_set(&r->t, NOTE_SETTING, key, value);
}

static void show_setting(spark_run *r, str key, str value) {
    run_answer(r, "\"key\", \"value\"", 2, (const str[]){key, value}, 2);
}

static silt_status is_silts(spark_run *r, str key, bool *out) {
    *out = str_is_nocase(key, "dialect");
    if (*out || str_find(key, STR(".")) >= 0 || sql_word_in(key, COMMON_WORDS)) return SILT_OK;
    if (sql_word_in(key, CHANGE_RESULTS) || str_is_nocase(key, "ansi_mode"))
        return error_set(
            r->t.err, SILT_UNSUPPORTED, NULL,
            "the setting %.*s is not supported in the Spark dialect: it may change a result",
            STR_ARG(key));
    str_list found = {0};
    TRY(run_now(
        r,
        str_format(r->t.mem,
                   "SELECT 1 FROM system.main.duckdb_settings() WHERE lower(name) = lower(%s)",
                   sql_text(r->t.mem, key)),
        &found));
    *out = found.count > 0;
    return SILT_OK;
}

/* Its value is a constant of Spark's, or else bare text such as 4GB. */
static silt_status set_silts(spark_run *r, str key, str text) {
    spark_parser s = r->s;
    spark_node *node;
    spark_value value = {.sql = str_from(sql_text(r->t.mem, text)), .literal = text};
    s.p = parser_start_spark(r->t.mem, text, r->t.err);
    s.p.secret = true;
    if (spark_parse_expression(&s, &node) == SILT_OK && s.p.token.kind == TOKEN_END &&
        (node->kind == SPARK_LITERAL || node->kind == SPARK_CALL))
        TRY(query_constant(&r->t, node, &value));
    if (str_is_nocase(key, "TimeZone") && value.literal.ptr)
        return set_sparks(r, STR(TIME_ZONE), value.literal);
    r->sql = str_format(r->t.mem, "SET %s = %.*s", sql_name(r->t.mem, key), STR_ARG(value.sql));
    return SILT_OK;
}

static str unquoted(str text) {
    text = str_trim(text);
    bool is_quoted = text.len > 1 && text.ptr[0] == '`' && text.ptr[text.len - 1] == '`';
    return is_quoted ? str_slice(text, 1, text.len - 1) : text;
}

static str rest_of_text(const spark_run *r) {
    const parser *p = &r->s.p;
    if (p->token.kind == TOKEN_END) return STR("");
    return str_skip(p->text, (size_t)(p->token.text.ptr - p->text.ptr));
}

static silt_status show_settings(spark_run *r, str key) {
    str_pairs all = {0};
    str_list cells = {0};
    TRY(notes_list(&r->t, NOTE_SETTING, &all));
    for (size_t i = 0; i < all.count; i++) {
        if (key.len && !str_eq_nocase(key, all.items[i].key)) continue;
        VEC_PUSH(r->t.mem, &cells, all.items[i].key);
        VEC_PUSH(r->t.mem, &cells, all.items[i].value);
    }
    if (key.len && !cells.count) {
        if (str_has_prefix(key, STR("spark.")) || str_is(key, "-v"))
            return error_set(r->t.err, SILT_UNSUPPORTED, NULL,
                             "%.*s has not been SET, and silt does not have Spark's defaults",
                             STR_ARG(key));
        VEC_PUSH(r->t.mem, &cells, key);
        VEC_PUSH(r->t.mem, &cells, STR("<undefined>"));
    }
    run_answer(r, "\"key\", \"value\"", 2, cells.items, cells.count);
    return SILT_OK;
}

silt_status run_set(spark_run *r) {
    parser *p = &r->s.p;
    if (!sql_token_in(parser_peek(p), "= .") && parser_accept_any(p, "VARIABLE VAR")) {
        TRY(parser_check_shape(*p));
        return run_set_variable(r);
    }
    str key, value;
    bool has_value = str_cut(rest_of_text(r), '=', &key, &value), is_own = false;
    key = unquoted(key);
    if (strpbrk(str_cstr(p->mem, key), " \t\r\n'\"") || (has_value && !key.len)) {
        p->secret = true;
        return parser_fail(p, "a setting's name, = and a value");
    }
    if (!has_value) return show_settings(r, key);
    str as_given = key;
    if (str_has_prefix(key, STR("hivevar:")) || str_has_prefix(key, STR("hiveconf:")))
        key = str_skip(key, (size_t)str_find(key, STR(":")) + 1);
    str variable;
    TRY(notes_get(&r->t, NOTE_VARIABLE, key, &variable));
    if (variable.ptr && !str_is_nocase(key, "dialect"))
        return query_fail(&r->t, key, SILT_INVALID, "Write SET VARIABLE.", "`%.*s` is a variable",
                          STR_ARG(key));
    TRY(is_silts(r, key, &is_own));
    if (is_own) return set_silts(r, key, str_trim(value));
    show_setting(r, as_given, unquoted(value));
    return set_sparks(r, key, unquoted(value));
}

silt_status run_reset(spark_run *r) {
    str key = unquoted(rest_of_text(r));
    str_pairs all = {0};
    bool is_own = false;
    if (key.len) TRY(is_silts(r, key, &is_own));
    if (is_own) r->sql = str_format(r->t.mem, "RESET %s", sql_name(r->t.mem, key));
    else if (key.len) VEC_PUSH(r->t.mem, &all, (str_pair){.key = key});
    else TRY(notes_list(&r->t, NOTE_SETTING, &all));
    for (size_t i = 0; i < all.count; i++) TRY(set_sparks(r, all.items[i].key, STR_NULL));
    return SILT_OK;
}

silt_status run_set_time_zone(spark_run *r) {
    parser *p = &r->s.p;
    str zone = STR_NULL;
    if (sql_token_is(p->token, "INTERVAL"))
        return spark_refuse(p, "a time zone as an INTERVAL", "Write it as '+02:00'.");
    if (!parser_accept(p, "LOCAL")) TRY(spark_parse_string(&r->s, &zone));
    TRY(run_expect_end(r));
    if (zone.ptr) show_setting(r, STR(TIME_ZONE), zone);
    return set_sparks(r, STR(TIME_ZONE), zone);
}
