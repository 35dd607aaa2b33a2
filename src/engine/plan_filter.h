/* plan_filter.h: the filters on one probe, from the text that DuckDB prints for them to a
 * predicate. This is the one place that knows that text.
 *
 * Ownership: the reader and its results live in `mem`, and borrow from the schema. */
#pragma once

#include "engine/sql_facts.h"
#include "protocol/predicate.h"

/* The names in a probe: of the scan's column at `index`, and of the marker of probe `number`. */
str plan_column_name(arena *mem, str prefix, size_t index);
str plan_marker_name(arena *mem, str prefix, size_t number);
MUST_CHECK bool plan_marker_number(str prefix, str name, size_t *number);

typedef struct plan_filters plan_filters;

plan_filters *plan_filters_new(arena *mem, str prefix, const table_schema *schema,
                               const sql_facts *facts);
/* One of the scan's "Projections". Give them all before any filter. */
void plan_filters_project(plan_filters *f, str projection);
/* The lines of the scan's own "Filters". */
void plan_filters_add_pushed(plan_filters *f, const str_list *lines);
/* The "Expression" of a FILTER that all the scan's rows go through. */
void plan_filters_add(plan_filters *f, str expression);

/* See plan_probe. */
const predicate *plan_filters_predicate(const plan_filters *f);
str plan_filters_partition_sql(const plan_filters *f);
bool plan_filters_need_data(const plan_filters *f);
