/* library.h: shared libraries that are loaded at first use. Linking libcurl and libcrypto would add
 * milliseconds to every start, also for those who never leave the local disk. */
#pragma once

#include "base/error.h"

/* A struct of function pointers is declared and described from one list of names:
 * `#define FUNCTIONS(X) X(a) X(b)`, then `struct { FUNCTIONS(LIBRARY_SLOT) }`. */
#define LIBRARY_SLOT(name) __typeof__(name) *(name);
#define LIBRARY_NAME(name) #name,

typedef struct {
    const char *file;
    const char *const *names; /* ends in NULL */
    void *slots;              /* a function pointer for each name, in order */
    void (*start)(void);      /* called once, when the slots are filled; may be NULL */
    bool loaded;
} library;

/* Any thread may call it, any number of times. A library is never unloaded. */
MUST_CHECK silt_status library_load(library *lib, silt_error *err);

/* The file of certificate authorities to trust when the user names none; NULL where libcurl is the
 * system's, and knows. */
const char *library_authorities(void);
