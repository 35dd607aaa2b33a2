/* partition.h: partition values, as the log and folder names spell them. Absent text is NULL. */
#pragma once

#include "protocol/scalar.h"

/* The logged text of one column. Missing, null and empty all come back absent. */
str partition_text(const str_pairs *values, str physical_name);
/* Empty or absent text is NULL. The value may borrow from `text`. SILT_CORRUPT quotes the text. */
MUST_CHECK silt_status partition_parse(const data_type *type, str text, scalar *out,
                                       silt_error *err);
/* The text to log; absent for NULL and for an empty string. SILT_CONSTRAINT for a value that the
 * log cannot hold, such as binary that is not UTF-8; the caller adds the column. */
MUST_CHECK silt_status partition_format(arena *mem, const scalar *value, str *out, silt_error *err);

/* "a=1/b=x%2Fy", escaped as Hive does. This is a file name: encode it again to make a URI. Values
 * come from the log and never from here, so one too long for a folder name is cut short. */
str partition_folder(arena *mem, const str_pairs *values);
/* Reads one "name=value" folder, for CONVERT. False if it is not one. */
MUST_CHECK bool partition_folder_parse(arena *mem, str folder, str_pair *out);
