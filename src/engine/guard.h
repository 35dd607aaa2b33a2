/* guard.h: lets a command refuse what a user's statement would do outside DuckDB. The judge is
 * asked once DuckDB has worked out the paths and options, so their spelling does not matter. */
#pragma once

#include "base/str.h"

typedef struct engine engine;

typedef enum {
    EFFECT_WRITE_FILE,
    EFFECT_FILL_FOLDER,   /* with files that may take the place of others */
    EFFECT_EMPTY_FOLDER,  /* deletes all below it, and then fills it */
    EFFECT_ATTACH_FILE,   /* which is made if it is missing */
    EFFECT_COPY_DATABASE, /* from or to this one; the subject is empty for the current one */
} effect_kind;

typedef struct {
    effect_kind kind;
    str subject;      /* a path as the file system will get it, or a database's name */
    str file_name;    /* a sample of the names that a folder is filled with */
    bool partitioned; /* those files go in folders named key=value */
    bool appends;     /* and their names are new */
} statement_effect;

typedef silt_status (*effect_judge)(void *context, const statement_effect *effect, silt_error *err);

/* For the rest of the statement. The judge is called on the statement's thread, and runs no SQL. */
MUST_CHECK silt_status engine_guard(engine *e, effect_judge judge, void *context, silt_error *err);
