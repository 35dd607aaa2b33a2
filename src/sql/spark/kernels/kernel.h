/* kernel.h: the parts of Spark's functions that no SQL of DuckDB's can stand for, one row at a
 * time. SQL reaches them through one function for each type of result, which takes the kernel's
 * name first: silt_spark_text('soundex', name). See engine/spark_functions.c. */
#pragma once

#include "protocol/scalar.h"

typedef enum { KERNEL_TEXT, KERNEL_BYTES, KERNEL_LONG, KERNEL_REAL, KERNEL_WIDE } kernel_result;

/* Before a kernel's name, this turns SILT_INVALID into NULL. SILT_UNSUPPORTED still fails: it says
 * that Spark has a value, and that the kernel cannot tell which. */
#define KERNEL_LENIENT "try_"

typedef struct {
    arena *mem; /* for this row */
    silt_error *err;
    const scalar *args;
    size_t count;
    scalar result;
    /* What one row leaves for the next, in `lasting`. */
    arena *lasting;
    void *memo;
} kernel_call;

typedef struct {
    const char *name;
    /* s text or bytes, l an integer or a time, n a number, * anything. A NULL gives NULL, except
     * among the further arguments that a final + allows. */
    const char *arguments;
    kernel_result result;
    silt_status (*run)(kernel_call *k);
} spark_kernel;

const spark_kernel *spark_kernel_find(str name); /* NULL if there is none */
const char *spark_kernel_entry(kernel_result result);
MUST_CHECK silt_status spark_kernel_run(const spark_kernel *kernel, kernel_call *k);

/* These serve the translator too. */

str spark_show(arena *mem, const scalar *value);      /* as a cast to STRING gives it */
str spark_java_text(arena *mem, const scalar *value); /* the same, but 1.50E-7 for a decimal */
/* A literal of a date or a timestamp, as Spark prints it; absent if it is none. */
str spark_respell_time(arena *mem, type_kind kind, str text);
MUST_CHECK bool spark_unhex(arena *mem, str digits, str *out);
MUST_CHECK silt_status spark_check_time_pattern(arena *mem, str pattern, bool to_parse,
                                                silt_error *err);
/* Z, +08:00, UTC-5 and the like, in seconds. */
MUST_CHECK bool spark_zone_offset(str zone, int *seconds);
/* Takes an offset, a place, or one of a few short names. */
MUST_CHECK silt_status spark_check_zone(str zone, silt_error *err);
/* Whether it is $ and then names and positions, with at most one [*]. */
bool spark_json_path_is_known(str path);
typedef struct {
    str name; /* absent for a position */
    int64_t position;
    bool is_bare; /* .name, and not ['name'] */
} spark_json_step;
MUST_CHECK bool spark_json_take_step(str *path, spark_json_step *out);
