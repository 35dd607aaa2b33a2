/* plain.h: users' own files in object stores, as a file system would show them: found by a pattern,
 * read at any offset, and written so that a failed query changes nothing.
 *
 * Ownership: the store is borrowed. Threads may share all but a plain_output. */
#pragma once

#include "base/str.h"

typedef struct store store;

bool plain_is_in_object_store(str path);

/* --- Finding (pattern.c) --- */

typedef struct {
    str location;
    int64_t size, modified_ms;
    uint64_t tag; /* as in store_entry; 0 if the file has not been looked at */
} plain_file;
typedef VEC(plain_file) plain_files;

/* SILT_NOT_FOUND for a folder too. */
MUST_CHECK silt_status plain_stat(store *s, str location, plain_file *out, silt_error *err);
/* Sorted. "*", "?" and "[...]" stay within a segment, and a segment "**" stands for any number of
 * them. A pattern with none of these gives itself, unseen, unless it ends in "/". */
MUST_CHECK silt_status plain_match(store *s, str pattern, arena *mem, plain_files *out,
                                   silt_error *err);
/* The files at any depth, with locations relative to `folder`. */
MUST_CHECK silt_status plain_list(store *s, str folder, arena *mem, plain_files *out,
                                  silt_error *err);
/* The pattern that matches only `location`, which may be local. */
str plain_escape(arena *mem, str location);

/* --- Reading (input.c) --- */

typedef struct plain_input plain_input;

plain_input *plain_input_open(store *s, const plain_file *file);
/* Exactly `length` bytes, and fails if the file was replaced since it was looked at. Small reads
 * that follow each other are served from ever larger requests. */
MUST_CHECK silt_status plain_input_read(plain_input *in, int64_t offset, int64_t length, char *into,
                                        silt_error *err);
void plain_input_close(plain_input *in); /* accepts NULL */

/* --- Writing (changes.c) --- */

/* The writes and deletes of the running query, held back until it has succeeded. */
typedef struct plain_changes plain_changes;
typedef struct plain_output plain_output;

plain_changes *plain_changes_new(arena *mem, store *s); /* ends with `mem` */
/* Each leaves `changes` empty. Files appear one by one, and then the deletes are done. */
MUST_CHECK silt_status plain_changes_publish(plain_changes *changes, silt_error *err);
void plain_changes_discard(plain_changes *changes);

/* Names the folder that the query fills. If it ends in "/", the second slash that DuckDB puts
 * after it is dropped from the locations below. */
void plain_use_folder(plain_changes *changes, str folder);
/* Does not touch a file that the query writes. */
void plain_delete(plain_changes *changes, str location);
MUST_CHECK silt_status plain_output_open(plain_changes *changes, str location, plain_output **out,
                                         silt_error *err);
MUST_CHECK silt_status plain_output_write(plain_output *o, str bytes, silt_error *err);
/* Frees `o`, and accepts NULL. A failure is reported by the publishing. */
void plain_output_close(plain_output *o);
