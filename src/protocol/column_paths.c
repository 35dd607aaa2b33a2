/* column_paths.c: lists of column names as a table property spells them: a, `b c`.d */
#include "protocol/stats.h"

static bool take_quoted_name(arena *mem, str *text, str *out) {
    strbuf name = {.mem = mem};
    for (size_t i = 1; i < text->len; i++) {
        if (text->ptr[i] == '`' && (++i == text->len || text->ptr[i] != '`')) {
            *text = str_skip(*text, i);
            *out = strbuf_str(&name);
            return true;
        }
        strbuf_char(&name, text->ptr[i]);
    }
    return false;
}

static bool take_name(arena *mem, str *text, str *out) {
    *text = str_trim(*text);
    if (str_has_prefix(*text, STR("`"))) return take_quoted_name(mem, text, out);
    size_t end = 0;
    while (end < text->len && text->ptr[end] != '.' && text->ptr[end] != ',') end++;
    *out = str_trim(str_slice(*text, 0, end));
    *text = str_skip(*text, end);
    return out->len > 0;
}

bool column_paths_parse(arena *mem, str text, column_paths *out) {
    *out = (column_paths){0};
    if (str_trim(text).len == 0) return true;
    for (str_list path = {0};; text = str_skip(text, 1)) {
        str name;
        if (!take_name(mem, &text, &name)) return false;
        VEC_PUSH(mem, &path, name);
        text = str_trim(text);
        if (str_has_prefix(text, STR("."))) continue;
        VEC_PUSH(mem, out, path);
        if (!str_has_prefix(text, STR(","))) return text.len == 0;
        path = (str_list){0};
    }
}

str column_paths_format(arena *mem, const column_paths *paths) {
    strbuf out = {.mem = mem};
    for (size_t i = 0; i < paths->count; i++) {
        for (size_t level = 0; level < paths->items[i].count; level++) {
            if (i || level) strbuf_char(&out, level ? '.' : ',');
            name_quote_if_needed(&out, paths->items[i].items[level]);
        }
    }
    return strbuf_str(&out);
}
