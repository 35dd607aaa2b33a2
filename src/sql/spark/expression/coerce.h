/* coerce.h: Spark's types, and which of them ANSI mode brings together. */
#pragma once

#include "sql/spark/expression/translate.h"

/* An interval is no number, though it is held as one. */
bool type_is_integer(const data_type *type);
bool type_is_real(const data_type *type);
bool type_is_number(const data_type *type);
bool type_is_time(const data_type *type); /* a date or a timestamp */
bool type_is_interval(const data_type *type);
bool type_has_interval(const data_type *type); /* at any depth */
bool type_is_atomic(const data_type *type);    /* neither nested nor a variant */
/* As type_equal, but the units of intervals and the letter case of fields count too. */
bool type_is_same(const data_type *a, const data_type *b);
bool type_can_be_ordered(const data_type *type);
/* It has a collation, or is a type that silt lacks, at any depth. */
bool type_is_foreign(const data_type *type);

const data_type *spark_type(type_kind kind); /* of a kind that takes no arguments */
const data_type *spark_decimal(arena *mem, int precision, int scale);
const data_type *spark_interval(arena *mem, interval_unit first, interval_unit last);
const data_type *spark_array_of(arena *mem, const data_type *element);
const data_type *spark_map_of(arena *mem, const data_type *key, const data_type *value);
/* With STRING for each CHAR(n) and VARCHAR(n), which only columns have. */
const data_type *spark_without_lengths(arena *mem, const data_type *type);
void spark_add_field(arena *mem, data_type *structure, str name, const data_type *type);
/* The digits before the point that Spark allows an integer or a decimal. */
int spark_whole_digits(const data_type *type);
/* The decimal that an exact number is taken for beside one. A literal has only its own digits. */
const data_type *spark_as_decimal(arena *mem, const spark_value *value);
