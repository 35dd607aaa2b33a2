/* dml.h: the parts of statements that change rows. See syntax.h for spans and names. */
#pragma once

#include "sql/syntax.h"

/* INSERT INTO | OVERWRITE [TABLE] t [WITH (options)] [PARTITION (...)] [(columns)] [BY NAME]
 * [REPLACE WHERE ...] query. INSERT WITH SCHEMA EVOLUTION arrives as the option mergeSchema. */
typedef struct {
    bool overwrite, by_name;
    sql_arguments options;
    sql_arguments partition; /* a dynamic partition column has no expression */
    str_list columns;
    str replace_where; /* span */
    str query;         /* span; absent for DEFAULT VALUES */
    str rows;          /* if the query is only a VALUES list, the span after that word */
} sql_insert;

typedef struct {
    str_list path; /* names as written: the table's label may lead, and struct fields follow */
    str value;     /* span; absent for DEFAULT */
} sql_assignment;
typedef VEC(sql_assignment) sql_assignments;

/* UPDATE and DELETE. */
typedef struct {
    sql_assignments assignments; /* SET (a, b) = (1, 2) arrives as two */
    str from;                    /* span after UPDATE's FROM or DELETE's USING */
    str where;                   /* span */
} sql_change;

typedef enum { SQL_MATCHED, SQL_NOT_MATCHED, SQL_NOT_MATCHED_BY_SOURCE } sql_merge_case;
typedef enum {
    SQL_MERGE_UPDATE,
    SQL_MERGE_DELETE,
    SQL_MERGE_INSERT,
    SQL_MERGE_NOTHING, /* DO NOTHING */
    SQL_MERGE_ERROR    /* ERROR [message] */
} sql_merge_action;
typedef enum {
    SQL_COLUMNS_LISTED,     /* `assignments`; none for INSERT DEFAULT VALUES */
    SQL_COLUMNS_BY_NAME,    /* UPDATE SET *, INSERT *, UPDATE BY NAME, INSERT BY NAME */
    SQL_COLUMNS_BY_POSITION /* a bare UPDATE or INSERT, or BY POSITION: the source's columns */
} sql_merge_columns;

typedef struct {
    sql_merge_case when;
    str condition; /* span */
    sql_merge_action action;
    sql_merge_columns columns;
    bool star; /* Spark's *, which needs every column of the target in the source */
    sql_assignments assignments; /* INSERT VALUES (...) with no column list has empty paths */
    str message;                 /* span, for ERROR */
} sql_merge_clause;

typedef struct {
    bool evolve_schema;
    str source;       /* span that can follow FROM, its alias included */
    str source_label; /* the name that qualifies its columns; absent if it has none */
    str on;           /* span; absent with USING (columns) */
    str_list using_columns;
    VEC(sql_merge_clause) clauses;
} sql_merge;

/* COPY t | (query) TO 'dir' (FORMAT delta, ...), DuckDB's COPY t FROM 'file' (...), COPY INTO. */
typedef struct {
    str query;             /* TO: span; a table arrives as "SELECT ... FROM t" */
    str_list columns;      /* FROM and INTO */
    str source;            /* FROM and INTO: the file, folder or pattern */
    sql_arguments options; /* those in brackets; for INTO, COPY_OPTIONS */
    /* INTO only: */
    str select_list; /* span, from FROM (SELECT list FROM 'source') */
    str format;
    str_list files;
    str pattern;
    sql_arguments format_options;
    int64_t validated_rows; /* VALIDATE: how many, or INT64_MAX for all; 0 for a load */
} sql_copy;
