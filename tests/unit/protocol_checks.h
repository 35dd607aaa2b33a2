/* protocol_checks.h: what the tests of src/protocol share. Each program makes and frees `mem`. */
#pragma once

#include "base/str.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static arena *mem;
static silt_error err;

#define assert_text(actual, expected) assert_string_equal(str_cstr(mem, actual), expected)
#define assert_ok(call) assert_string_equal((call) == SILT_OK ? "" : err.message, "")
#define assert_refused(call, status, words)                                                        \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        if (!strstr(err.message, words)) fail_msg("\"%s\" is not in: %s", words, err.message);     \
    } while (0)

/* JSON is easier to read here with single quotes. */
static inline str json(const char *text) {
    strbuf out = {.mem = mem};
    for (; *text; text++) strbuf_char(&out, *text == '\'' ? '"' : *text);
    return strbuf_str(&out);
}
