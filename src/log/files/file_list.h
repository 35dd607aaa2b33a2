/* file_list.h: the live files of a snapshot, packed so that a million fit in little memory. A file
 * is named by its index, which holds for one snapshot only. Threads may share a list.
 *
 * Ownership: the list, and all text that it hands out, belong to its snapshot. */
#pragma once

#include "protocol/action.h"

typedef struct file_list file_list;

size_t file_list_count(const file_list *files);
int64_t file_list_bytes(const file_list *files); /* of all its files */

/* These cost next to nothing. */
str file_list_path(const file_list *files, size_t index); /* as logged: a URI; ends in a NUL */
int64_t file_list_size(const file_list *files, size_t index);
/* numRecords, with no regard to a deletion vector; -1 if the statistics do not say. */
int64_t file_list_records(const file_list *files, size_t index);
/* NULL if the file has none. */
const dv_descriptor *file_list_vector(const file_list *files, size_t index);
/* Keys are physical names. Files with the same values share one pointer as a rule, so work that is
 * done for each partition can be remembered by it. */
const str_pairs *file_list_partition(const file_list *files, size_t index);

/* These unpack into `mem`: over many files, use a scratch arena and reset it now and then. */
/* As JSON, even if a checkpoint held them as a struct; absent if there are none. */
str file_list_stats(const file_list *files, size_t index, arena *mem);
add_file file_list_get(const file_list *files, size_t index, arena *mem);
