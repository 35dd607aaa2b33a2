/* blocks.h: the disk cache's folder, which any number of threads and processes may use at once.
 * Nothing here fails aloud: a block that is missing, damaged or cannot be saved is not there.
 *
 * A block is a file with a checksum of its bytes, its name and its file's tag. So it needs neither
 * a sync nor a rename, and one that a kill cut short is merely damaged. */
#pragma once

#include "base/str.h"

typedef struct {
    int fd;
    int64_t most_bytes;
} block_folder;

/* Opens this user's own folder in `directory`, and makes both if need be. It ends with `mem`. */
MUST_CHECK silt_status blocks_open(str directory, int64_t most_bytes, arena *mem, block_folder *out,
                                   silt_error *err);

/* False if a block is left. */
bool blocks_clear(const block_folder *folder);

bool block_is_listed(const block_folder *folder, const char *name);
/* Fills `into` with just `size` bytes that were saved under this name and tag. */
bool block_load(const block_folder *folder, const char *name, uint64_t tag, char *into,
                size_t size);
/* Makes room by deleting the blocks that have been unused for longest. */
bool block_save(const block_folder *folder, const char *name, uint64_t tag, str bytes);
