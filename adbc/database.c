#include "adbc/database.h"

#include "adbc/options.h"

#include <stdlib.h>
#include <string.h>

/* A driver manager picks the driver by this, and what follows is spelt as for SQLAlchemy. */
#define SCHEME "silt://"

const char *database_warehouse(const database *self) {
    const char *uri = self->uri;
    if (uri && strncmp(uri, SCHEME, strlen(SCHEME)) == 0) {
        uri += strlen(SCHEME);
        uri += *uri == '/';
    }
    return uri && *uri ? uri : NULL;
}

static AdbcStatusCode create(struct AdbcDatabase *handle, struct AdbcError *error) {
    handle->private_data = calloc(1, sizeof(database));
    return handle->private_data ? ADBC_STATUS_OK : adbc_no_memory(error);
}

static AdbcStatusCode check_made(struct AdbcDatabase *handle, struct AdbcError *error) {
    if (handle->private_data) return ADBC_STATUS_OK;
    return adbc_fail(error, ADBC_STATUS_INVALID_STATE, "the database has been released");
}

static AdbcStatusCode set_option(struct AdbcDatabase *handle, const char *key, const char *value,
                                 struct AdbcError *error) {
    CHECK(check_made(handle, error));
    database *self = handle->private_data;
    if (strcmp(key, ADBC_OPTION_URI) == 0) return option_keep(&self->uri, value, error);
    if (strcmp(key, ADBC_CONNECTION_OPTION_READ_ONLY) == 0)
        return option_read_flag(key, value, &self->read_only, error);
    return option_unknown(key, error);
}

static AdbcStatusCode get_option(struct AdbcDatabase *handle, const char *key, char *value,
                                 size_t *length, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    const database *self = handle->private_data;
    const char *text = strcmp(key, ADBC_OPTION_URI) == 0 ? self->uri : NULL;
    if (strcmp(key, ADBC_CONNECTION_OPTION_READ_ONLY) == 0)
        text = option_flag_text(self->read_only);
    return option_give(key, text, value, length, error);
}

static AdbcStatusCode release(struct AdbcDatabase *handle, struct AdbcError *error) {
    CHECK(check_made(handle, error));
    database *self = handle->private_data;
    free(self->uri);
    free(self);
    handle->private_data = NULL;
    return ADBC_STATUS_OK;
}

void adbc_install_database(struct AdbcDriver *driver) {
    driver->DatabaseNew = create;
    driver->DatabaseInit = check_made;
    driver->DatabaseSetOption = set_option;
    driver->DatabaseGetOption = get_option;
    driver->DatabaseRelease = release;
}
