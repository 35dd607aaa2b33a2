/* errors.h: failing in ADBC's way. `error` is the caller's, and may be NULL. */
#pragma once

#include "silt.h"

#include <adbc.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        AdbcStatusCode check_ = (call);                                                            \
        if (check_ != ADBC_STATUS_OK) return check_;                                               \
    } while (0)

void adbc_describe(struct AdbcError *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Fills `error` and yields `code`. */
#define adbc_fail(error, code, ...) (adbc_describe((error), __VA_ARGS__), (AdbcStatusCode)(code))
#define adbc_no_memory(error) adbc_fail((error), ADBC_STATUS_INTERNAL, "out of memory")

/* The outcome of one of silt's calls. Its status becomes the vendor code. */
AdbcStatusCode adbc_outcome(silt_status status, const silt_error *failure, struct AdbcError *error);
