#include "adbc/options.h"

#include <stdlib.h>
#include <string.h>

AdbcStatusCode option_keep(char **slot, const char *value, struct AdbcError *error) {
    char *copy = value ? strdup(value) : NULL;
    if (value && !copy) return adbc_no_memory(error);
    free(*slot);
    *slot = copy;
    return ADBC_STATUS_OK;
}

const char *option_flag_text(bool flag) {
    return flag ? ADBC_OPTION_VALUE_ENABLED : ADBC_OPTION_VALUE_DISABLED;
}

AdbcStatusCode option_read_flag(const char *key, const char *value, bool *out,
                                struct AdbcError *error) {
    bool flag = value && strcmp(value, ADBC_OPTION_VALUE_ENABLED) == 0;
    if (!value || strcmp(value, option_flag_text(flag)) != 0)
        return adbc_fail(error, ADBC_STATUS_INVALID_ARGUMENT, "option %s must be true or false",
                         key);
    *out = flag;
    return ADBC_STATUS_OK;
}

AdbcStatusCode option_give(const char *key, const char *text, char *value, size_t *length,
                           struct AdbcError *error) {
    if (!text) return adbc_fail(error, ADBC_STATUS_NOT_FOUND, "option %s has no such value", key);
    size_t needed = strlen(text) + 1;
    if (needed <= *length) memcpy(value, text, needed);
    *length = needed;
    return ADBC_STATUS_OK;
}

AdbcStatusCode option_unknown(const char *key, struct AdbcError *error) {
    return adbc_fail(error, ADBC_STATUS_NOT_IMPLEMENTED, "silt has no such option as %s", key);
}
