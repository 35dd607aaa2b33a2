/* options.h: what the options of databases, connections and statements have in common. */
#pragma once

#include "adbc/errors.h"

/* Replaces `*slot` with a copy of `value`, which may be NULL. */
AdbcStatusCode option_keep(char **slot, const char *value, struct AdbcError *error);
AdbcStatusCode option_read_flag(const char *key, const char *value, bool *out,
                                struct AdbcError *error);
const char *option_flag_text(bool flag);
/* Answers a GetOption with `text`, or with NOT_FOUND if that is NULL. */
AdbcStatusCode option_give(const char *key, const char *text, char *value, size_t *length,
                           struct AdbcError *error);
/* The answer to setting an option that there is not. */
AdbcStatusCode option_unknown(const char *key, struct AdbcError *error);
