/* clone_record.h: the warehouse's record of the tables that may be shallow clones, which spares a
 * large warehouse the reading of every log. A name too many does no harm. docs/copies.md describes
 * the format. Results live until the statement ends. */
#pragma once

#include "command/warehouse_tables.h"

/* Sets `*is_complete` if every clone is among the names; they are of no use otherwise. */
MUST_CHECK silt_status clone_record_read(command *c, table_refs *out, bool *is_complete,
                                         silt_error *err);
/* Call these before the commit or the renaming that makes a clone of that name. */
MUST_CHECK silt_status clone_record_add(command *c, str schema, str name, silt_error *err);
MUST_CHECK silt_status clone_record_rename(command *c, const catalog_table *from, str schema,
                                           str name, silt_error *err);
/* For a clone that is made by its path, which may be that of a name. */
MUST_CHECK silt_status clone_record_doubt(command *c, str location, silt_error *err);
/* After a look at `all` the warehouse's tables: makes the record complete. */
MUST_CHECK silt_status clone_record_renew(command *c, const table_refs *all,
                                          const table_refs *clones, silt_error *err);
