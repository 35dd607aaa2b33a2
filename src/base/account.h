/* account.h: who runs this process. */
#pragma once

#include "base/str.h"

/* The login name or, for an account that the system does not list, LOGNAME or USER. Absent if there
 * is none that is UTF-8. */
str account_name(arena *mem);
