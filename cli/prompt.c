#include "cli/prompt.h"

#include "cli/complete.h"
#include "cli/history.h"
#include "cli/script.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

typedef struct {
    shell *sh;
    EditLine *editor;
    History *recalled;
    script input;
    buffer typed; /* the lines of the next history entry */
} prompt;

static prompt *prompt_of(EditLine *editor) {
    prompt *p;
    el_get(editor, EL_CLIENTDATA, &p);
    return p;
}

static const char *prompt_text(EditLine *editor) {
    const prompt *p = prompt_of(editor);
    if (silt_in_transaction(p->sh->session)) return p->input.pending.len ? "  ...> " : "silt*> ";
    return p->input.pending.len ? " ...> " : "silt> ";
}

static unsigned char on_tab(EditLine *editor, int key) {
    (void)key;
    /* With more input right behind it, the tab is part of something pasted. */
    int waiting = 0;
    const prompt *p = prompt_of(editor);
    if (ioctl(STDIN_FILENO, FIONREAD, &waiting) != 0 || waiting == 0)
        return complete_word(editor, p->sh->session,
                             p->input.pending.len ? p->input.pending.ptr : "");
    el_insertstr(editor, "\t");
    return CC_REFRESH;
}

/* libedit's own commands can be reached only through keys, so they get some that no keyboard has.
 */
#define LINE_ABOVE "\033[901~"
#define LINE_BELOW "\033[902~"
#define OLDER_ENTRY "\033[903~"
#define NEWER_ENTRY "\033[904~"

/* From the end of an entry, where recalling it leaves the cursor, this goes on through the history.
 */
static unsigned char on_up(EditLine *editor, int key) {
    (void)key;
    const LineInfo *line = el_line(editor);
    bool inside = line->cursor < line->lastchar &&
                  memchr(line->buffer, '\n', (size_t)(line->cursor - line->buffer));
    el_push(editor, inside ? LINE_ABOVE : OLDER_ENTRY);
    return CC_NORM;
}

static unsigned char on_down(EditLine *editor, int key) {
    (void)key;
    const LineInfo *line = el_line(editor);
    bool inside = memchr(line->cursor, '\n', (size_t)(line->lastchar - line->cursor));
    el_push(editor, inside ? LINE_BELOW : NEWER_ENTRY);
    return CC_NORM;
}

static void configure(prompt *p) {
    static const char *const keys[][2] = {
        {"^I", "silt-complete"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1;5D", "ed-prev-word"},
        {"\\e[1;5C", "em-next-word"},
        {"\\e[A", "silt-up"},
        {"\\eOA", "silt-up"},
        {"\\e[B", "silt-down"},
        {"\\eOB", "silt-down"},
        {LINE_ABOVE, "ed-prev-line"},
        {LINE_BELOW, "ed-next-line"},
        {OLDER_ENTRY, "ed-prev-history"},
        {NEWER_ENTRY, "ed-next-history"},
    };
    el_set(p->editor, EL_CLIENTDATA, p);
    el_set(p->editor, EL_EDITOR, "emacs");
    el_set(p->editor, EL_SIGNAL, 1);
    el_set(p->editor, EL_PROMPT, prompt_text);
    el_set(p->editor, EL_HIST, history, p->recalled);
    el_set(p->editor, EL_ADDFN, "silt-complete", "Complete a word", on_tab);
    el_set(p->editor, EL_ADDFN, "silt-up", "Go up a line, or back in the history", on_up);
    el_set(p->editor, EL_ADDFN, "silt-down", "Go down a line, or on in the history", on_down);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        el_set(p->editor, EL_BIND, keys[i][0], keys[i][1], NULL);
    el_source(p->editor, NULL);
}

static void take_line(prompt *p, const char *line) {
    buffer_add(&p->typed, line, strlen(line));
    buffer_add(&p->input.pending, line, strlen(line));
    script_run_pending(p->sh, &p->input, false);
    if (p->input.pending.len) return;
    history_remember(p->recalled, p->typed.ptr);
    p->typed.len = 0;
}

void prompt_run(shell *sh) {
    prompt p = {.sh = sh,
                .editor = memory_checked(el_init("silt", stdin, stderr, stderr)),
                .recalled = history_load()};
    configure(&p);
    sh->hints_views = true;
    fprintf(stderr, "silt %s. End a statement with a semicolon. Enter .help for commands.\n",
            silt_version());
    while (!sh->quitting) {
        shell_clear_interrupt();
        el_resize(p.editor);
        int count;
        const char *line = el_gets(p.editor, &count);
        if (line && !shell_interrupted()) {
            take_line(&p, line);
            continue;
        }
        fputc('\n', stderr);
        if (!shell_interrupted()) break;
        fputs("\033[J", stderr); /* the lines of a dropped entry that were below the cursor */
        p.input.pending.len = p.typed.len = 0;
    }
    sh->failed = false; /* errors at the prompt have been seen */
    el_end(p.editor);
    history_end(p.recalled);
    buffer_free(&p.input.pending);
    buffer_free(&p.typed);
}
