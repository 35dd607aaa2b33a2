#include "command/load/json_records.h"

#include "base/bounds.h"

#include <inttypes.h>

#define UNSETTLED SIZE_MAX /* the window is too short to tell */

static bool is_among(char c, const char *set) {
    return c && strchr(set, c);
}

static size_t skip(str text, size_t at, const char *set) {
    while (at < text.len && is_among(text.ptr[at], set)) at++;
    return at;
}

static size_t end_of_line(const text_input *in, size_t at) {
    while (at < in->window.len && !text_ends_line(in->window.ptr[at])) at++;
    return at < in->window.len || in->ended ? at : UNSETTLED;
}

/* From an opening quote to the closing one, or to the end of the line. */
static size_t end_of_string(str text, size_t at) {
    for (at++; at < text.len && text.ptr[at] != '"' && !text_ends_line(text.ptr[at]); at++)
        at += text.ptr[at] == '\\' && at + 1 < text.len && !text_ends_line(text.ptr[at + 1]);
    return at;
}

/* Follows the brackets of the value that starts the window. */
typedef struct {
    size_t indent, depth;
    char last;       /* not counting white space */
    size_t fallback; /* before the first line that could start the next record; 0 if none */
    bool is_broken;
    bool stops_early; /* at the fallback, so that many broken lines are not searched many times */
} outline;

/* At the end of a line inside a value. True if the next one cannot belong to it. */
static bool next_line_is_new(outline *o, str text, size_t at) {
    size_t first = skip(text, at + 1, " \t");
    if (first == text.len || first - at - 1 > o->indent || is_among(text.ptr[first], "\"}],\r\n"))
        return false;
    if (!o->fallback) o->fallback = at;
    return o->is_broken || o->stops_early || !is_among(o->last, "[,:");
}

/* Just past the value's closing bracket; if there is none, `is_broken` is set. */
static size_t end_of_brackets(const text_input *in, outline *o) {
    str text = in->window;
    size_t at = 0;
    for (; at < text.len; at++) {
        char c = text.ptr[at];
        if (c == '"') {
            at = end_of_string(text, at);
            if (at == text.len) break;
            c = text.ptr[at];
            o->is_broken |= c != '"';
        }
        if (c == '{' || c == '[') o->depth++;
        else if ((c == '}' || c == ']') && --o->depth == 0) return at + 1;
        if (text_ends_line(c) && next_line_is_new(o, text, at)) break;
        if (c > ' ') o->last = c;
    }
    o->is_broken = true;
    if (at == text.len && !in->ended && !(o->fallback && at >= LIMIT_RECORD_BYTES))
        return UNSETTLED;
    return at;
}

/* What is no object runs to the end of its line, as does one with other text after it. */
static size_t measure_alone(const text_input *in, size_t indent, size_t *searched) {
    if (in->window.ptr[0] != '{') return end_of_line(in, 0);
    outline o = {.indent = indent, .stops_early = *searched > 0};
    size_t end = end_of_brackets(in, &o);
    if (end == UNSETTLED) return end;
    if (o.is_broken && end > *searched) *searched = end;
    if (o.is_broken && o.fallback) return o.fallback;
    size_t next = skip(in->window, end, " \t,");
    if (next == in->window.len) return in->ended ? end : UNSETTLED;
    return is_among(in->window.ptr[next], "{\r\n") ? end : end_of_line(in, next);
}

/* 0 if there is no telling where the element ends. */
static size_t measure_element(const text_input *in) {
    str text = in->window;
    if (is_among(text.ptr[0], "{[")) {
        outline o = {0};
        size_t end = end_of_brackets(in, &o);
        return o.depth > 0 && end != UNSETTLED ? 0 : end;
    }
    size_t at = text.ptr[0] == '"' ? end_of_string(text, 0) : 0;
    while (at < text.len && !is_among(text.ptr[at], ",]\r\n")) at++;
    return at < text.len || in->ended ? at : UNSETTLED;
}

/* Takes white space, and gives the width of what stood on the last line. */
static silt_status take_gap(text_input *in, bool in_array, size_t *indent, silt_error *err) {
    for (*indent = 0;;) {
        str gap = text_take(in, skip(in->window, 0, in_array ? " \t\r\n," : " \t\r\n"));
        for (size_t i = 0; i < gap.len; i++) *indent = text_ends_line(gap.ptr[i]) ? 0 : *indent + 1;
        if (in->window.len > 0 || in->ended) return SILT_OK;
        TRY(text_extend(in, err));
    }
}

/* A line such as "[INFO] started" opens no array. */
static silt_status opens_array(text_input *in, bool *out, silt_error *err) {
    *out = false;
    while (in->window.ptr[0] == '[') {
        size_t next = skip(in->window, 1, " \t\r\n");
        *out = next < in->window.len && is_among(in->window.ptr[next], "{]");
        if (next < in->window.len || in->ended) break;
        TRY(text_extend(in, err));
    }
    return SILT_OK;
}

static silt_status broken_array(const text_input *in, silt_error *err) {
    return error_set(err, SILT_CORRUPT, NULL,
                     "Malformed JSON: its array is broken or cut short in line %" PRId64, in->line);
}

silt_status json_take_record(text_input *in, json_record *out, silt_error *err) {
    size_t indent = 0, length = 0;
    out->text = STR_NULL;
    for (;; out->in_array = !out->in_array) {
        TRY(take_gap(in, out->in_array, &indent, err));
        if (in->window.len == 0) return out->in_array ? broken_array(in, err) : SILT_OK;
        bool is_bracket = in->window.ptr[0] == ']';
        if (!out->in_array) TRY(opens_array(in, &is_bracket, err));
        if (!is_bracket) break;
        text_take(in, 1);
    }
    while ((length = out->in_array ? measure_element(in)
                                   : measure_alone(in, indent, &out->searched)) == UNSETTLED)
        TRY(text_extend(in, err));
    if (length == 0) return broken_array(in, err);
    out->searched -= length < out->searched ? length + 1 : out->searched; /* and its line end */
    out->line = in->line;
    out->text = str_trim(text_take(in, length));
    text_take(in, skip(in->window, 0, " \t,"));
    return SILT_OK;
}

silt_status json_parse_exactly(arena *mem, str text, yyjson_val **out, silt_error *err) {
    return json_parse(mem, text,
                      YYJSON_READ_NUMBER_AS_RAW | YYJSON_READ_ALLOW_INF_AND_NAN |
                          YYJSON_READ_ALLOW_TRAILING_COMMAS,
                      out, err);
}

str json_plain_text(arena *mem, yyjson_val *value) {
    if (!value || yyjson_is_null(value)) return STR_NULL;
    if (yyjson_is_raw(value)) return (str){yyjson_get_raw(value), yyjson_get_len(value)};
    return yyjson_is_str(value) ? json_str(value) : json_write(mem, value);
}
