/* text_input.h: a user's file as UTF-8, through a window that moves on. A name that ends in .gz or
 * .zst is decompressed, and a byte order mark is dropped. The bytes are not checked to be UTF-8.
 *
 * Ownership: an input ends with the arena that it was opened in. */
#pragma once

#include "base/monitor.h"
#include "store/plain/plain.h"

typedef struct {
    str window;   /* what has been read and not yet taken */
    bool ended;   /* the window holds all that is left */
    int64_t line; /* of the window's start, from 1 */
    bool after_return;
    struct text_stages *stages;
} text_input;

/* `encoding` is a name that iconv knows, or absent for UTF-8. */
MUST_CHECK silt_status text_open(arena *mem, store *files, const monitor *watch,
                                 const plain_file *file, str encoding, text_input *out,
                                 silt_error *err);
/* Makes the window longer, or sets `ended`. Earlier text moves. SILT_CORRUPT if the file cannot be
 * decompressed or decoded, and SILT_LIMIT if the window is as long as a record may be. */
MUST_CHECK silt_status text_extend(text_input *in, silt_error *err);
/* Takes bytes off the front of the window. They hold until it is extended. */
str text_take(text_input *in, size_t count);
/* Takes a line and its end, which is LF, CRLF or CR. Absent at the end of the file. */
MUST_CHECK silt_status text_take_line(text_input *in, str *out, silt_error *err);

bool text_is_transformed(const text_input *in); /* decompressed or decoded */

static inline bool text_ends_line(char c) {
    return c == '\n' || c == '\r';
}
