/* options.h: the secrets' options and the settings of DuckDB's httpfs and azure extensions, which
 * scripts use. silt takes them all, and acts on those that say where a store is and who we are. */
#pragma once

#include "store/credentials/credentials.h"

enum {
    OPTION_HIDDEN = 1,  /* never shown */
    OPTION_FLAG = 2,    /* a BOOLEAN */
    OPTION_IGNORED = 4, /* has no effect, though the user would expect one */
};

typedef struct {
    const char *name;
    bool for_s3, for_azure; /* S3's are those of R2 and GCS too */
    unsigned traits;
} secret_option;

/* For a cloud's type of secret, and a key in lower case. NULL if it has no such option. */
const secret_option *secret_option_find(str type, str key);

typedef struct {
    const char *name;
    const char *sql_type; /* NULL for one that DuckDB has by itself */
    const char *option;   /* the secret's option that it stands in for, if any */
    bool identifies;
} store_setting;

/* Ends with a NULL name. */
extern const store_setting store_settings[];

/* Those of `values`, by the names of options, that may fill in for `given`, which may be NULL. */
str_pairs settings_as_options(const str_pairs *values, cloud_kind cloud, const secret *given,
                              arena *mem);
/* Whether they say who we are. */
bool settings_identify(const str_pairs *values, cloud_kind cloud);
/* Fills in the proxy and whom to trust, with text borrowed from the settings and the secret. */
void options_choose_route(const str_pairs *values, cloud_kind cloud, const secret *given,
                          credential *out);
