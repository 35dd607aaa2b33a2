#include "cli/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *memory_checked(void *pointer) {
    if (pointer) return pointer;
    fputs("Error: out of memory\n", stderr);
    _exit(1);
}

void buffer_reserve(buffer *b, size_t more) {
    if (b->ptr && b->len + more < b->capacity) return;
    b->capacity = b->len + b->len / 2 + more + 64;
    b->ptr = memory_checked(realloc(b->ptr, b->capacity));
    b->ptr[b->len] = '\0';
}

void buffer_add(buffer *b, const char *text, size_t len) {
    buffer_reserve(b, len);
    memcpy(b->ptr + b->len, text, len);
    b->len += len;
    b->ptr[b->len] = '\0';
}

void buffer_add_text(buffer *b, const char *text) {
    buffer_add(b, text, strlen(text));
}

void buffer_add_quoted(buffer *b, const char *text, char quote) {
    buffer_add(b, &quote, 1);
    for (; *text; text++) {
        if (*text == quote) buffer_add(b, text, 1);
        buffer_add(b, text, 1);
    }
    buffer_add(b, &quote, 1);
}

void buffer_free(buffer *b) {
    free(b->ptr);
    *b = (buffer){0};
}
