#include "sql/quote.h"

#include "base/clock.h"

#include <inttypes.h>

static void add_quoted(strbuf *out, str text, char quote) {
    strbuf_char(out, quote);
    for (const char *hit; text.len > 0 && (hit = memchr(text.ptr, quote, text.len));) {
        size_t through = (size_t)(hit - text.ptr) + 1;
        strbuf_add(out, str_slice(text, 0, through));
        strbuf_char(out, quote);
        text = str_skip(text, through);
    }
    strbuf_add(out, text);
    strbuf_char(out, quote);
}

void sql_quote_name(strbuf *out, str name) {
    add_quoted(out, name, '"');
}

void sql_quote_names(strbuf *out, const str *parts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i > 0) strbuf_char(out, '.');
        sql_quote_name(out, parts[i]);
    }
}

void sql_quote_spark_name(strbuf *out, str name) {
    add_quoted(out, name, '`');
}

void sql_quote_blob(strbuf *out, str bytes) {
    strbuf_char(out, '\'');
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned char c = (unsigned char)bytes.ptr[i];
        if (c >= ' ' && c <= '~' && c != '\'' && c != '"' && c != '\\') strbuf_char(out, (char)c);
        else strbuf_format(out, "\\x%02X", c);
    }
    strbuf_text(out, "'::BLOB");
}

void sql_quote_text(strbuf *out, str text) {
    if (!text.ptr) {
        strbuf_text(out, "NULL");
    } else if (memchr(text.ptr, 0, text.len)) {
        strbuf_text(out, "(decode(");
        sql_quote_blob(out, text);
        strbuf_text(out, "))");
    } else {
        add_quoted(out, text, '\'');
    }
}

/* DuckDB has no year 0 or below: it counts those from 1 BC. */
static void add_date(strbuf *out, civil_time time) {
    int64_t year = time.year > 0 ? time.year : 1 - time.year;
    strbuf_format(out, "%04" PRId64 "-%02d-%02d%s", year, time.month, time.day,
                  time.year > 0 ? "" : " (BC)");
}

static void add_time_literal(strbuf *out, const scalar *value) {
    strbuf_char(out, '\'');
    if (value->kind == TYPE_DATE) {
        add_date(out, civil_from_days(value->integer));
    } else {
        civil_time time = civil_from_micros(value->integer);
        add_date(out, time);
        strbuf_format(out, " %02d:%02d:%02d.%06d%s", time.hour, time.minute, time.second,
                      time.micros, value->kind == TYPE_TIMESTAMP ? "+00" : "");
    }
    strbuf_char(out, '\'');
}

void sql_quote_scalar(strbuf *out, const data_type *type, const scalar *value) {
    if (value->is_null) {
        strbuf_text(out, "NULL");
    } else if (value->kind == TYPE_BINARY) {
        sql_quote_blob(out, value->bytes);
        return;
    } else if (value->kind == TYPE_STRING) {
        sql_quote_text(out, value->bytes.ptr ? value->bytes : STR(""));
    } else if (value->kind == TYPE_DATE || value->kind == TYPE_TIMESTAMP ||
               value->kind == TYPE_TIMESTAMP_NTZ) {
        add_time_literal(out, value);
    } else {
        sql_quote_text(out, scalar_format(out->mem, value));
    }
    strbuf_text(out, "::");
    sql_quote_type(out, type);
}

const char *sql_name(arena *mem, str name) {
    strbuf out = {.mem = mem};
    sql_quote_name(&out, name);
    return strbuf_str(&out).ptr;
}

const char *sql_text(arena *mem, str text) {
    strbuf out = {.mem = mem};
    sql_quote_text(&out, text);
    return strbuf_str(&out).ptr;
}

const char *sql_type(arena *mem, const data_type *type) {
    strbuf out = {.mem = mem};
    sql_quote_type(&out, type);
    return strbuf_str(&out).ptr;
}
