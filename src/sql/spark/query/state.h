/* state.h: the inside of the translation of queries.
 *
 * Spark's names are resolved here, and never by DuckDB: in the SQL each column has a made-up name
 * that no other has. So a value's text holds wherever it is put, and a step that must come before
 * another is one more "SELECT *, ..." around what there is. */
#pragma once

#include "sql/spark/expression/translate.h"
#include "sql/spark/query/host.h"
#include "sql/spark/query/tree.h"

/* docs/limits.md states these. */
#define LIMIT_SPARK_QUERY_DEPTH 100 /* queries in one another, and the steps of one FROM */
#define LIMIT_SPARK_EXPANSION 65536 /* bytes of definitions, beyond 64 times the statement */
#define LIMIT_SPARK_NAMES 2000000   /* the columns of all of a statement's parts */

typedef struct {
    spark_value value; /* its `name` is the column's */
    str_list qualifier;
    const schema_field *origin; /* if it is a table's column, passed on as it is */
    /* A star passes over one that is hidden. One that USING merged needs its qualifier. */
    enum { COLUMN_SHOWN, COLUMN_MERGED, COLUMN_HIDDEN } visibility;
} query_column;
typedef VEC(query_column) query_columns;

typedef struct {
    str from; /* SQL that can follow FROM */
    bool is_join;
    query_columns columns;
} relation;

/* A SELECT whose columns have no names in the SQL yet. */
typedef struct {
    str with;
    bool distinct;
    query_columns items;
    str rest; /* from FROM on */
} selection;

typedef struct query_cte {
    struct query_cte *earlier;
    str name;
    const char *sql_name;
    query_columns columns;
    bool is_read;
    bool is_barred; /* under RECURSIVE, in the parts of itself that may not read it */
} query_cte;

typedef struct {
    arena *mem;
    silt_error *err;
    str text;      /* that errors point into */
    size_t length; /* of the statement */
    const spark_host *host;
    query_cte *ctes; /* those in sight */
    size_t names_made, bytes_expanded;
    int depth;
    str_pairs notes; /* see notes.h */
    bool has_notes;
    bool wants_metadata;     /* the text mentions _metadata or input_file_name */
    bool reads_instants;     /* a column that is read holds a TIMESTAMP */
    bool is_for_view;        /* the SQL will outlast the tables' present columns */
    const uint8_t *mentions; /* of each made-up name in an earlier pass, up to 2; may be NULL */
    size_t mention_count;
    str temporary;    /* the name of something read that ends with the session */
    bool may_collate; /* it reads a view or a function, whose types do not tell their collation */
} translation;

typedef struct query_layers query_layers;
typedef struct query_grouping query_grouping;

/* Where an expression stands in a query. */
typedef struct frame {
    spark_scope scope;
    translation *t;
    struct frame *outer;
    const query_columns *input;
    const spark_query *query; /* for its named windows */
    query_grouping *grouping; /* if the rows are groups */
    query_layers *layers;     /* if windows may be used */
    /* The select list, if its names are in sight, and whether they come before the input's. */
    query_columns *outputs;
    bool outputs_first;
    const spark_items *items;  /* the same before it is translated, for GROUP BY and HAVING */
    const spark_node *passing; /* the window call that is being translated */
    size_t level;              /* the highest layer that what was translated reads */
} frame;

/* SQL for Spark's names of a catalog and a schema, from SQL for silt's. */
#define SPARK_CATALOG(catalog)                                                                     \
    "CASE WHEN " catalog " = 'warehouse' THEN 'spark_catalog' ELSE " catalog " END"
#define SPARK_SCHEMA(catalog, schema)                                                              \
    "CASE WHEN " catalog " = 'warehouse' AND " schema " = 'main' THEN 'default' ELSE " schema " E" \
    "ND"

#define query_fail(t, at, status, ...)                                                             \
    spark_fail(&((spark_scope){.mem = (t)->mem, .err = (t)->err, .text = (t)->text}), (at),        \
               (status), __VA_ARGS__)

/* selection.c */

str query_new_name(translation *t);
/* A column that the SQL knows by a new name. */
query_column query_new_column(translation *t, str name, const data_type *type);
bool query_is_name(str sql);
/* Fills `t->mentions`. */
void query_count_names(translation *t, str sql);
/* The column as an operand. */
spark_value query_column_value(const query_column *column);
/* Adds a separator unless `list` is empty, and then "value AS name". */
void query_add_item(strbuf *list, str value, str name);
/* Adds the value to a select list, and gives the column that it is above that. */
query_column query_pass_on(translation *t, strbuf *list, const spark_value *value);
/* Puts "SELECT *, `items`" around the rows. */
void relation_extend(translation *t, relation *rows, str items);
void relation_filter(translation *t, relation *rows, str condition);
MUST_CHECK silt_status relation_rename(translation *t, str at, const spark_alias *alias,
                                       relation *rows);
selection relation_select_all(translation *t, const relation *rows);
/* With the columns named as Spark names them. */
str selection_sql(translation *t, const selection *s);
/* With made-up names, which `columns` gets. */
str selection_inner_sql(translation *t, const selection *s, query_columns *columns);
/* The same for rows that are read only through `columns`, and never by position. */
str selection_subquery_sql(translation *t, const selection *s, query_columns *columns);
relation selection_as_relation(translation *t, const selection *s);
/* Call before changing the items, which DISTINCT must see as they are. */
void selection_open(translation *t, selection *s);
/* Fails unless values of this type can be told apart, and sorted, as Spark does it. */
MUST_CHECK silt_status query_check_key(translation *t, str at, const char *clause,
                                       const data_type *type);
MUST_CHECK silt_status selection_check_names(translation *t, str at, const selection *s);

/* names.c */

/* Counts a definition that is about to take a name's place. The caller takes 1 off `depth` again.
 */
MUST_CHECK silt_status query_expand(translation *t, str at, str definition);
void frame_start(frame *f, translation *t, const query_columns *input, frame *outer);
/* A value of one row, in `clause`: it has no aggregate and no window. */
MUST_CHECK silt_status frame_value(frame *f, const spark_node *node, const char *clause,
                                   spark_value *out);
MUST_CHECK silt_status frame_condition(frame *f, const spark_node *node, const char *clause,
                                       str *sql);
/* An expression that reads no row. */
MUST_CHECK silt_status query_constant(translation *t, const spark_node *node, spark_value *out);
/* Works one out, as text. */
MUST_CHECK silt_status query_evaluate(translation *t, const spark_value *value, str *out);
MUST_CHECK silt_status query_count(translation *t, const spark_node *node, const char *clause,
                                   int64_t *out);
/* The column that a path starts with, or NULL; `*used` is how many names that took. */
MUST_CHECK silt_status columns_find(translation *t, const query_columns *columns, str at,
                                    const str_list *path, const query_column **out, size_t *used);
/* What a name stands for, if it is a column and no more. */
const query_column *frame_plain_column(const frame *f, const spark_node *node);

/* star.c */
MUST_CHECK silt_status frame_expand_star(frame *f, const spark_node *star, query_columns *out);

/* query.c, select.c, from.c, table.c, files.c */

MUST_CHECK silt_status query_translate(translation *t, const spark_query *query, frame *outer,
                                       selection *out);
/* Brings them into sight, and gives their WITH clause. */
MUST_CHECK silt_status query_define_ctes(translation *t, const spark_ctes *ctes, frame *outer,
                                         str *with);
/* `query` gives its order and limits. `select` is NULL to take the rows as they are. */
MUST_CHECK silt_status select_translate(translation *t, const spark_query *query,
                                        const spark_select *select, relation *rows, frame *outer,
                                        selection *out);
/* Has `*value` worked out once for each row, in a layer above those that `f` has read. */
void layers_hoist(frame *f, spark_value *value);
/* Item `index` of the select list, for a later item or for ORDER BY. */
spark_value layers_output(frame *f, size_t index);
MUST_CHECK silt_status source_translate(translation *t, const spark_source *source, frame *outer,
                                        relation *out);
/* Gives each column of VALUES one type. `cells` are row by row; those with no type are left. */
MUST_CHECK silt_status values_unify(frame *f, str at, spark_value *cells, size_t width,
                                    size_t height);
MUST_CHECK silt_status table_translate(translation *t, const spark_source *source, frame *outer,
                                       relation *out);
/* Spark's name for a table as silt's, which need not exist. */
MUST_CHECK silt_status table_name(translation *t, str at, const str_list *path, sql_table_ref *out);
MUST_CHECK silt_status table_find(translation *t, const sql_table_ref *name, spark_table *out);
const char *table_sql(translation *t, const sql_table_ref *name);
/* What may stand before the table's columns. */
str_list table_qualifier(translation *t, const spark_table *table);
/* The rows of `from`, which has these columns. */
MUST_CHECK silt_status table_read(translation *t, str at, const spark_table *table,
                                  const char *from, relation *out);
MUST_CHECK silt_status files_translate(translation *t, str at, str format, str path, relation *out);

/* grouping.c */

query_grouping *grouping_new(translation *t, const frame *rows);
MUST_CHECK silt_status grouping_add_keys(query_grouping *g, const spark_select *select);
MUST_CHECK silt_status grouping_add_column(query_grouping *g, str at, const query_column *column);
bool node_has_aggregate(const spark_node *node);
/* Sets `out->sql` if the node is a key, an aggregate or GROUPING. */
MUST_CHECK silt_status grouping_replace(frame *f, const spark_node *node, spark_value *out);
/* Makes a value of the rows into one of the groups, if it is a key. */
bool grouping_find_key(const query_grouping *g, spark_value *value);
/* The groups of `rows`, which may have a WHERE, as something that can follow FROM. */
str grouping_sql(const query_grouping *g, str rows);

/* generators.c */

bool node_is_generator(const spark_node *node);
/* What makes several rows of one: the first layer's items work the arguments out, and the second's
 * unnest them. */
typedef struct {
    strbuf arguments, unnests;
    query_columns columns;
} generation;
MUST_CHECK silt_status generator_translate(frame *f, const spark_node *call, bool keeps_empty,
                                           const str_list *names, generation *out);
/* Adds a column that takes each of `values` in turn. */
MUST_CHECK silt_status generation_add_stack(frame *f, str at, str name, spark_value *values,
                                            size_t count, generation *g);
void relation_generate(translation *t, relation *rows, const generation *g);

/* pivot.c */
MUST_CHECK silt_status pivot_translate(frame *f, const spark_step *step, relation *rows);
MUST_CHECK silt_status unpivot_translate(frame *f, const spark_step *step, relation *rows);
