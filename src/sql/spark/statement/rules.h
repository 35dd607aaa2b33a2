/* rules.h: the statements of the Spark dialect. A rule starts after the words that chose it. */
#pragma once

#include "sql/spark/query/notes.h"
#include "sql/spark/statement/statement.h"

typedef struct {
    translation t;
    spark_parser s;
    parser start;       /* at the statement's first word */
    spark_ctes ctes;    /* of a WITH clause before it */
    spark_source *from; /* of FROM ... INSERT */
    /* A rule sets one of these, or neither if it has done all there is. */
    str sql;
    sql_statement *statement;
    str view_source; /* the query of a view that lasts, as it was written */
} spark_run;

typedef silt_status spark_rule(spark_run *r);

/* statement.c */
MUST_CHECK silt_status run_expect_end(spark_run *r);
MUST_CHECK silt_status run_table_name(spark_run *r, sql_table_ref *out);
MUST_CHECK silt_status run_schema_name(spark_run *r, sql_table_ref *out);
/* Runs a statement of the default dialect on the way. `cells` may be NULL. */
MUST_CHECK silt_status run_now(spark_run *r, str sql, str_list *cells);
/* Answers with rows of text. `columns` are their quoted names, with commas between. */
void run_answer(spark_run *r, const char *columns, size_t width, const str *cells, size_t count);

/* substitution.c: what is put into the text before it is parsed: ${name}, and what a variable
 * gives to IDENTIFIER(). */
MUST_CHECK silt_status spark_substitute(spark_run *r, str *text);

/* target.c */
typedef struct {
    spark_table table;
    str label;
    query_columns columns; /* their SQL is their bare names */
    bool evolves;
} spark_target;
MUST_CHECK silt_status target_open(spark_run *r, const sql_table_ref *name, str alias,
                                   spark_target *out);
/* Casts a value as Spark does for a column or field of type `to`. */
MUST_CHECK silt_status target_store(frame *f, const spark_target *target, str at,
                                    const data_type *to, bool by_name, spark_value *value);

spark_rule run_insert;                        /* insert.c */
spark_rule run_update, run_delete, run_merge; /* change.c */
spark_rule run_shared;                        /* shared.c, which starts at the first word */

/* views.c */
spark_rule run_alter_view, run_drop_view, run_cache, run_on_table;
MUST_CHECK silt_status run_create_view(spark_run *r, bool replaces, bool is_temporary);
MUST_CHECK silt_status view_query_sql(translation *t, const spark_query *query,
                                      const str_list *names, str *sql);

/* If the temporary view is all of one table and no more, `*name` becomes that table's. */
MUST_CHECK silt_status view_find_table(spark_run *r, sql_table_ref *name);

/* reports.c */
spark_rule run_describe, run_show_tables, run_show_views, run_show_schemas, run_show_catalogs,
    run_show_columns, run_show_current;

/* settings.c */
spark_rule run_set, run_reset, run_set_time_zone;
#define SETTING_OVERWRITE_MODE "spark.sql.sources.partitionOverwriteMode"
#define SETTING_AUTO_MERGE "spark.databricks.delta.schema.autoMerge.enabled"
#define SETTING_APP_ID "spark.databricks.delta.write.txnAppId"
#define SETTING_APP_VERSION "spark.databricks.delta.write.txnVersion"
#define SETTING_DEFAULTS "spark.databricks.delta.properties.defaults."
#define SETTING_SUBSTITUTE "spark.sql.variable.substitute"
/* Whether the setting has been given this value. */
MUST_CHECK silt_status setting_is(spark_run *r, const char *key, const char *value, bool *out);

/* variables.c */
spark_rule run_declare, run_set_variable, run_drop_variable, run_drop_function;
MUST_CHECK silt_status run_create_function(spark_run *r, bool replaces);
