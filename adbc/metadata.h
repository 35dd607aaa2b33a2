/* metadata.h: what a connection tells of the driver, and of its catalogs. */
#pragma once

#include "adbc/errors.h"

void adbc_install_info(struct AdbcDriver *driver);
void adbc_install_objects(struct AdbcDriver *driver);
