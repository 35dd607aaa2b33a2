#include "sql/marks.h"

#include "base/random.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

/* A mark is the opening, one of these letters, and the end of a comment. */
enum { USERS = 'u', OWN = 'o', END = 'e' };

static char opening[sizeof "/*0123456789abcdef"];

static void choose_opening(void) {
    (void)snprintf(opening, sizeof opening, "/*%016" PRIx64, random_u64());
}

static str mark_opening(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_opening);
    return (str){opening, sizeof opening - 1};
}

static str marked(arena *mem, str text, char author) {
    if (text.len == 0) return text;
    strbuf out = {.mem = mem};
    strbuf_format(&out, "%s%c*/", mark_opening().ptr, author);
    strbuf_add(&out, text);
    strbuf_format(&out, "%s%c*/", mark_opening().ptr, END);
    return strbuf_str(&out);
}

str sql_mark_users(arena *mem, str text) {
    return marked(mem, text, USERS);
}

str sql_mark_own(arena *mem, str text) {
    return marked(mem, text, OWN);
}

str sql_unmarked(arena *mem, str text, sql_borders *borders) {
    str start = mark_opening();
    size_t mark_length = start.len + strlen("u*/");
    VEC(bool) open = {0};
    strbuf out = {.mem = mem};
    for (ptrdiff_t at; (at = str_find(text, start)) >= 0 && text.len >= (size_t)at + mark_length;) {
        strbuf_add(&out, str_slice(text, 0, (size_t)at));
        char letter = text.ptr[(size_t)at + start.len];
        if (letter != END) VEC_PUSH(mem, &open, letter == USERS);
        else if (open.count) open.count--;
        if (borders)
            VEC_PUSH(mem, borders, (sql_border){out.len, open.count && open.items[open.count - 1]});
        text = str_skip(text, (size_t)at + mark_length);
    }
    strbuf_add(&out, text);
    return text.ptr ? strbuf_str(&out) : STR_NULL;
}
