#include "adbc/errors.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    AdbcStatusCode code;
    const char *sqlstate;
} meanings[] = {
    [SILT_ERROR] = {ADBC_STATUS_UNKNOWN, "HY000"},
    [SILT_INVALID] = {ADBC_STATUS_INVALID_ARGUMENT, "42000"},
    [SILT_NOT_FOUND] = {ADBC_STATUS_NOT_FOUND, "42S02"},
    [SILT_EXISTS] = {ADBC_STATUS_ALREADY_EXISTS, "42S01"},
    [SILT_CONFLICT] = {ADBC_STATUS_IO, "40001"},
    [SILT_CONSTRAINT] = {ADBC_STATUS_INTEGRITY, "23000"},
    [SILT_UNSUPPORTED] = {ADBC_STATUS_NOT_IMPLEMENTED, "0A000"},
    [SILT_CORRUPT] = {ADBC_STATUS_INTERNAL, "XX001"},
    [SILT_IO] = {ADBC_STATUS_IO, "58030"},
    [SILT_DENIED] = {ADBC_STATUS_UNAUTHORIZED, "42501"},
    [SILT_INTERRUPTED] = {ADBC_STATUS_CANCELLED, "HY008"},
    [SILT_LIMIT] = {ADBC_STATUS_IO, "54000"},
    [SILT_OUTCOME_UNKNOWN] = {ADBC_STATUS_IO, "40003"},
    [SILT_PARTIAL_COMMIT] = {ADBC_STATUS_IO, "40003"},
};

static void release(struct AdbcError *error) {
    free(error->message);
    error->message = NULL;
    error->release = NULL;
}

/* Touches only the fields of ADBC 1.0, since an older caller's struct ends there. */
void adbc_describe(struct AdbcError *error, const char *format, ...) {
    if (!error) return;
    if (error->release) error->release(error);
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&error->message, format, arguments) < 0) error->message = NULL;
    va_end(arguments);
    error->vendor_code = 0;
    memset(error->sqlstate, 0, sizeof error->sqlstate);
    error->release = release;
}

AdbcStatusCode adbc_outcome(silt_status status, const silt_error *failure,
                            struct AdbcError *error) {
    if (status == SILT_OK) return ADBC_STATUS_OK;
    size_t known = (size_t)status < sizeof meanings / sizeof *meanings ? status : SILT_ERROR;
    adbc_describe(error, "%s%s%s", failure->message, failure->hint[0] ? "\nHint: " : "",
                  failure->hint);
    if (error) {
        error->vendor_code = (int32_t)status;
        memcpy(error->sqlstate, meanings[known].sqlstate, sizeof error->sqlstate);
    }
    return meanings[known].code;
}
