/* memory.h: allocation for the program, which exits with a message when memory runs out, and a
 * string that grows. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Returns `pointer`, which an allocation has just given. */
void *memory_checked(void *pointer) __attribute__((returns_nonnull));

/* Zeroed, it is empty. Once it has been added to or reserved, `ptr` is NUL-terminated. */
typedef struct {
    char *ptr;
    size_t len, capacity;
} buffer;

void buffer_reserve(buffer *b, size_t more);
void buffer_add(buffer *b, const char *text, size_t len);
void buffer_add_text(buffer *b, const char *text);
/* As SQL quotes a string or a name. */
void buffer_add_quoted(buffer *b, const char *text, char quote);
void buffer_free(buffer *b);
