/* data_file.h: naming a table's data files, and opening one outside a scan. */
#pragma once

#include "engine/engine.h"
#include "parquet/reader.h"

/* As parquet_open, if the statement goes on and the session's settings let the user at the file. */
MUST_CHECK silt_status data_file_open(engine *e, store *files, str location, int64_t size,
                                      arena *mem, parquet_file **out, silt_error *err);

/* The same for a file that the log describes, as parquet_open_data. */
MUST_CHECK silt_status data_file_open_logged(engine *e, store *files, const parquet_source *source,
                                             arena *mem, parquet_file **out, silt_error *err);

/* How many threads are worth having to open the files of the table at `root`. */
size_t data_file_opens_at_once(str root);

/* A new name, without its extension. `kind` is "part" or "cdc". */
str data_file_stem(arena *mem, const char *kind);
/* Whether a file's name starts with such a "part" stem. Other engines' names do not. */
bool data_file_is_ours(str name);
