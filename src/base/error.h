/* error.h: failing in one statement. Bad input returns an error; `assert` is for our mistakes. */
#pragma once

#include "silt.h"

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        silt_status try_ = (call);                                                                 \
        if (try_ != SILT_OK) return try_;                                                          \
    } while (0)

void error_format(silt_error *err, const char *hint, const char *format, ...) PRINTF_LIKE(3, 4);
void error_format_prefix(silt_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Both yield `status`. They are macros so that analysers see that a failure stays one. */

/* error_set(err, status, hint, format, ...): `hint` may be NULL. Arguments may point into `err`. */
#define error_set(err, status, ...) (error_format((err), __VA_ARGS__), (silt_status)(status))
/* error_prefix(err, status, format, ...): puts "<context>: " before the message, keeps the hint. */
#define error_prefix(err, status, ...)                                                             \
    (error_format_prefix((err), __VA_ARGS__), (silt_status)(status))
