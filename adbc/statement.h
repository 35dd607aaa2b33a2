/* statement.h: an AdbcStatement, which holds SQL or a table to ingest into, and the bound rows. */
#pragma once

#include "adbc/errors.h"

void adbc_install_statement(struct AdbcDriver *driver);
