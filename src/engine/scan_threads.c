/* Given a schema, DuckDB does not open a lone file while it plans, takes it for one row group, and
 * reads it on one thread. For a list of two it uses them all, so a file of no rows is added. */
#include "engine/scan_state.h"

#include <sys/mman.h>
#include <unistd.h>

/* Below this a file is, as a rule, a single row group anyway. */
enum { FEWEST_ROWS = 200000 };

static const char EMPTY_PARQUET[] =
    "PAR1"
    "\x15\x02"                                /* version 1 */
    "\x19\x2C"                                /* a schema of two elements: */
    "\x48\x01_\x15\x02\x00"                   /* the root, with one child, */
    "\x15\x00\x25\x02\x18\x0B_silt_empty\x00" /* an optional BOOLEAN */
    "\x16\x00\x19\x0C\x00"                    /* no rows, no row groups */
    "\x21\x00\x00\x00"                        /* the length of all that */
    "PAR1";

static void close_file(void *fd) {
    close(*(int *)fd);
}

/* The file is in memory, and lasts as long as the engine. */
static void make_empty_file(engine *e) {
    int *fd = NEW(e->mem, int);
    *fd = memfd_create("silt-empty", MFD_CLOEXEC);
    if (*fd < 0) return;
    arena_defer(e->mem, close_file, fd);
    if (write(*fd, EMPTY_PARQUET, sizeof EMPTY_PARQUET - 1) == sizeof EMPTY_PARQUET - 1)
        e->scan->empty_file = str_format(e->mem, "/proc/self/fd/%d", *fd);
}

void scan_use_all_threads(scan_part *part) {
    const scan *s = part->scan;
    if (part->files.count != 1 || scan_estimate_rows(s, &part->files) < FEWEST_ROWS) return;
    if (!s->engine->scan->empty_file.ptr) make_empty_file(s->engine);
    part->extra_path = s->engine->scan->empty_file;
}
