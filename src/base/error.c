#include "base/error.h"

#include "base/str.h"

#include <stdarg.h>
#include <stdio.h>

/* Cuts between characters, so that a long message is still UTF-8. */
static void store_text(char *field, size_t size, const char *text) {
    str kept = str_clip(str_from(text), size - 1);
    memmove(field, kept.ptr, kept.len);
    field[kept.len] = '\0';
}

void error_format(silt_error *err, const char *hint, const char *format, ...) {
    char message[sizeof err->message + 1];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    store_text(err->hint, sizeof err->hint, hint ? hint : "");
    store_text(err->message, sizeof err->message, message);
}

void error_format_prefix(silt_error *err, const char *format, ...) {
    char context[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    str kept = str_clip(str_from(context), sizeof context / 2); /* leaves room for the cause */
    error_format(err, err->hint, "%.*s: %s", STR_ARG(kept), err->message);
}
