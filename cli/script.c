#include "cli/script.h"

#include "cli/dot_command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10,
    MOST_PENDING_BYTES = 512 << 20, /* above the library's limit, which then speaks first */
    MOST_READ_DEPTH = 25,
};

/* The length of the block comment that `text` begins with, or 0 if it is not closed. */
static size_t comment_length(const char *text) {
    size_t depth = 0;
    for (const char *at = text; *at; at++) {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        if (!opens && !closes) continue;
        at++;
        if (opens) depth++;
        else if (--depth == 0) return (size_t)(at + 1 - text);
    }
    return 0;
}

typedef enum { PIECE_BLANK, PIECE_COMMAND, PIECE_STATEMENT } piece_kind;

/* The length of the piece that `text` begins with, or 0 if more is needed to complete it. */
static size_t next_piece(const shell *sh, const char *text, size_t len, bool at_end,
                         piece_kind *kind) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    *kind = PIECE_BLANK;
    size_t blank = strspn(text, " \t\r\n\f\v;");
    if (blank) return blank;
    if (strncmp(text, byte_order_mark, 3) == 0) return 3;
    if (strncmp(text, "/*", 2) == 0 && comment_length(text)) return comment_length(text);

    size_t piece;
    if (*text == '.' || *text == '#' || strncmp(text, "--", 2) == 0) {
        if (*text == '.') *kind = PIECE_COMMAND;
        piece = strcspn(text, "\r\n");
        if (piece == len) piece = 0;
    } else {
        *kind = PIECE_STATEMENT;
        piece = silt_statement_length_in(sh->session, text, len);
    }
    return piece || !at_end ? piece : len;
}

static silt_status run_piece(shell *sh, piece_kind kind, char *text, size_t len,
                             silt_error *error) {
    if (shell_interrupted()) return shell_fail(error, SILT_INTERRUPTED, "", "interrupted");
    if (kind == PIECE_BLANK) return SILT_OK;
    char after = text[len];
    text[len] = '\0';
    silt_status status =
        kind == PIECE_COMMAND ? dot_command_run(sh, text, error) : shell_run(sh, text, error);
    text[len] = after;
    return status;
}

silt_status script_run_pending(shell *sh, script *s, bool at_end) {
    char *text = s->pending.ptr, *end = text + s->pending.len;
    while (text < end && !sh->quitting) {
        piece_kind kind;
        size_t len = next_piece(sh, text, (size_t)(end - text), at_end, &kind);
        if (len == 0) break;
        silt_error error;
        silt_status status = run_piece(sh, kind, text, len, &error);
        if (status != SILT_OK) {
            shell_report(&error, s->name, s->lines_done + 1);
            sh->failed = true;
            if (sh->bail || status == SILT_INTERRUPTED || ferror(stdout)) {
                s->pending.len = 0;
                return status;
            }
        }
        for (; len; len--) s->lines_done += *text++ == '\n';
    }
    s->pending.len = (size_t)(end - text);
    memmove(s->pending.ptr, text, s->pending.len + 1);
    return SILT_OK;
}

silt_status script_run_text(shell *sh, const char *text) {
    script s = {0};
    buffer_add(&s.pending, text, strlen(text));
    silt_status status = script_run_pending(sh, &s, true);
    buffer_free(&s.pending);
    return status;
}

static silt_status cannot_read(const char *name, silt_error *error) {
    return shell_fail(error, SILT_IO, "", "could not read %s: %s", name, strerror(errno));
}

/* Waits for some input. An unfinished statement is searched again for its end after every call, so
 * while input keeps coming this doubles what is pending, which keeps the whole search linear. */
static silt_status read_more(script *s, int fd, bool *at_end, silt_error *error) {
    size_t before = s->pending.len;
    if (before > MOST_PENDING_BYTES)
        return shell_fail(error, SILT_LIMIT, "Look for a quote that is not closed.",
                          "a statement in %s is over %d MiB long", s->name,
                          MOST_PENDING_BYTES >> 20);
    do {
        int wait = s->pending.len == before ? 200 : before > READ_BYTES ? 20 : 0;
        int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait);
        if (shell_interrupted()) return shell_fail(error, SILT_INTERRUPTED, "", "interrupted");
        if (ready <= 0 && s->pending.len > before) break;
        if (ready <= 0) continue;

        buffer_reserve(&s->pending, READ_BYTES);
        char *added = s->pending.ptr + s->pending.len;
        ssize_t got = read(fd, added, READ_BYTES);
        if (got < 0) return cannot_read(s->name, error);
        if (memchr(added, '\0', (size_t)got))
            return shell_fail(error, SILT_INVALID, "If it is UTF-16, save it as UTF-8.",
                              "%s is not UTF-8 text: it holds a NUL byte", s->name);
        added[got] = '\0';
        s->pending.len += (size_t)got;
        *at_end = got == 0;
    } while (!*at_end && s->pending.len <= 2 * before && s->pending.len <= MOST_PENDING_BYTES);
    return SILT_OK;
}

static silt_status run_descriptor(shell *sh, int fd, const char *name) {
    script s = {.name = name};
    buffer_reserve(&s.pending, READ_BYTES);
    silt_status status = SILT_OK;
    for (bool at_end = false; status == SILT_OK && !at_end && !sh->quitting;) {
        silt_error error;
        status = read_more(&s, fd, &at_end, &error);
        if (status == SILT_OK) status = script_run_pending(sh, &s, at_end);
        else shell_report(&error, NULL, 0);
    }
    buffer_free(&s.pending);
    return status;
}

static silt_status open_script(const shell *sh, const char *path, int *fd, silt_error *error) {
    if (sh->read_depth == MOST_READ_DEPTH)
        return shell_fail(error, SILT_LIMIT, "Look for a script that reads itself.",
                          "could not read %s: scripts are nested %d deep", path, MOST_READ_DEPTH);
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? cannot_read(path, error) : SILT_OK;
}

silt_status script_run_file(shell *sh, const char *path) {
    int fd = -1;
    silt_error error;
    silt_status status = open_script(sh, path, &fd, &error);
    if (status != SILT_OK) {
        shell_report(&error, NULL, 0);
        return status;
    }
    sh->read_depth++;
    status = run_descriptor(sh, fd, path);
    sh->read_depth--;
    close(fd);
    return status;
}

silt_status script_run_input(shell *sh) {
    return run_descriptor(sh, STDIN_FILENO, "standard input");
}
