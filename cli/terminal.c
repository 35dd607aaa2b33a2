#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

size_t terminal_width(FILE *stream) {
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return 0;
    return size.ws_col ? size.ws_col : 80;
}

bool terminal_has_colour(FILE *stream) {
    const char *kind = getenv("TERM"), *refusal = getenv("NO_COLOR");
    return isatty(fileno(stream)) && kind && strcmp(kind, "dumb") != 0 && !(refusal && *refusal);
}

/* The length of the first character. A byte that begins none gives WEOF. */
static size_t decode(const char *text, size_t len, wint_t *out) {
    *out = (unsigned char)*text;
    if (*out < 0x80) return 1;
    wchar_t wide;
    size_t used = mbrtowc(&wide, text, len, &(mbstate_t){0});
    *out = used > len ? WEOF : (wint_t)wide;
    return used > len ? 1 : used;
}

/* C0 and C1 controls, line separators, and the marks that reverse the direction of text. */
static bool is_control(wint_t c) {
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) ||
           (c >= 0x2066 && c <= 0x2069);
}

static void spell_out(buffer *out, wint_t c, unsigned char first_byte) {
    char spelled[16];
    int len;
    if (c == '\n' || c == '\r' || c == '\t')
        len = snprintf(spelled, sizeof spelled, "\\%c", c == '\n' ? 'n' : c == '\r' ? 'r' : 't');
    else if (c == WEOF || c < 0x80) len = snprintf(spelled, sizeof spelled, "\\x%02X", first_byte);
    else len = snprintf(spelled, sizeof spelled, "\\u%04X", c);
    buffer_add(out, spelled, (size_t)len);
}

void terminal_escape(buffer *out, const char *text, size_t len) {
    size_t copied = 0;
    for (size_t at = 0, used; at < len; at += used) {
        wint_t c;
        used = decode(text + at, len - at, &c);
        if (c != WEOF && !is_control(c)) continue;
        buffer_add(out, text + copied, at - copied);
        spell_out(out, c, (unsigned char)text[at]);
        copied = at + used;
    }
    buffer_add(out, text + copied, len - copied);
}

void terminal_write_lines(FILE *stream, const char *text, size_t len) {
    buffer safe = {0};
    for (const char *end = text + len; text < end;) {
        const char *line_end = memchr(text, '\n', (size_t)(end - text));
        terminal_escape(&safe, text, (size_t)((line_end ? line_end : end) - text));
        if (line_end) buffer_add(&safe, "\n", 1);
        text = line_end ? line_end + 1 : end;
    }
    if (safe.len) fwrite(safe.ptr, 1, safe.len, stream);
    buffer_free(&safe);
}

size_t terminal_fit(const char *text, size_t len, size_t most, size_t *width) {
    size_t at = 0;
    for (*width = 0; at < len;) {
        wint_t c;
        size_t used = decode(text + at, len - at, &c);
        int known = c < 0x80 ? 1 : wcwidth((wchar_t)c);
        size_t columns = known < 0 ? 1 : (size_t)known;
        if (*width + columns > most) break;
        *width += columns;
        at += used;
    }
    return at;
}

void terminal_repeat(FILE *stream, const char *piece, size_t times) {
    while (times--) fputs(piece, stream);
}
