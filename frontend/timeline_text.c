/* A timeline for the terminal. Each status has a shade of its own, so it reads without colour. */
#include "frontend/timeline.h"
#include "frontend/timeline_data.h"

#include <string.h>

enum { MOST_ROWS = 24, STATUS_WIDTH = 13, LEAST_CELLS = 28, MOST_CELLS = 160 };
/* Left of the axis: a cell for each edge that is off it, and one for the break. */
enum { MARGIN_CELLS = EDGE_COUNT + 1 };

static const struct {
    const char *shade, *colour;
} looks[TIMELINE_STATUS_COUNT] = {
    {"█", "\033[34m"}, {"▓", "\033[32m"}, {"▒", "\033[33m"}, {"░", "\033[90m"}, {"×", "\033[31m"},
};
static const struct {
    const char *line, *letter;
} edge_looks[EDGE_COUNT] = {{"│", "L"}, {"┊", "F"}};
#define CHECKPOINT "◆"

typedef struct {
    const timeline *t;
    FILE *out;
    bool colour;
    int label_width, cells;
    int edge_cells[EDGE_COUNT];
} canvas;

static int cell_of(const canvas *c, int64_t ms) {
    int cell =
        MARGIN_CELLS + (int)(timeline_position(c->t, ms) * (c->cells - MARGIN_CELLS - 1) + 0.5);
    return cell < MARGIN_CELLS ? MARGIN_CELLS : cell < c->cells ? cell : c->cells - 1;
}

static void place_edges(canvas *c) {
    const int64_t *edges = c->t->edges_ms;
    timeline_edge older = timeline_older_edge(c->t),
                  newer = older == EDGE_LOG ? EDGE_FILES : EDGE_LOG;
    c->edge_cells[older] = edges[older] < c->t->start_ms ? 0 : cell_of(c, edges[older]);
    c->edge_cells[newer] = edges[newer] < c->t->start_ms ? 1 : cell_of(c, edges[newer]);
    if (c->edge_cells[older] == c->edge_cells[newer]) c->edge_cells[older]--;
}

static void indent(const canvas *c) {
    fprintf(c->out, "%*s", c->label_width + STATUS_WIDTH + 3, "");
}

static int last_edge_cell(const canvas *c) {
    return c->edge_cells[EDGE_LOG] > c->edge_cells[EDGE_FILES] ? c->edge_cells[EDGE_LOG]
                                                               : c->edge_cells[EDGE_FILES];
}

static void draw_edge_letters(const canvas *c) {
    indent(c);
    for (int cell = 0; cell <= last_edge_cell(c); cell++)
        fputs(cell == c->edge_cells[EDGE_LOG]     ? edge_looks[EDGE_LOG].letter
              : cell == c->edge_cells[EDGE_FILES] ? edge_looks[EDGE_FILES].letter
                                                  : " ",
              c->out);
    fputc('\n', c->out);
}

static void draw_row(const canvas *c, const timeline_row *row) {
    timeline_status status = c->t->versions[row->first].status;
    const char *colour = c->colour ? looks[status].colour : "", *plain = c->colour ? "\033[0m" : "";
    const char *cells[MOST_CELLS] = {0};
    int from = cell_of(c, row->from_ms), to = cell_of(c, row->to_ms);
    if (to > from && row->end < c->t->count) to--;
    for (int edge = 0; edge < EDGE_COUNT; edge++)
        cells[c->edge_cells[edge]] = edge_looks[edge].line;
    for (int cell = from; cell <= to; cell++) cells[cell] = looks[status].shade;
    for (size_t i = row->first; i < row->end; i++)
        if (c->t->versions[i].has_checkpoint)
            cells[cell_of(c, c->t->versions[i].committed_ms)] = CHECKPOINT;

    fprintf(c->out, "%*s  %s%-*s%s ", c->label_width, row->label, colour, STATUS_WIDTH,
            timeline_status_names[status], plain);
    for (int cell = 0; cell <= to || cell <= last_edge_cell(c); cell++)
        fprintf(c->out, "%s%s%s", cell == from ? colour : "", cells[cell] ? cells[cell] : " ",
                cell == to ? plain : "");
    fputc('\n', c->out);
}

static void draw_axis(const canvas *c) {
    const timeline *t = c->t;
    bool broken = t->edges_ms[EDGE_LOG] < t->start_ms || t->edges_ms[EDGE_FILES] < t->start_ms;
    indent(c);
    fputs(broken ? "╌╌╌└" : "   └", c->out);
    for (int cell = MARGIN_CELLS + 1; cell + 1 < c->cells; cell++) fputs("─", c->out);
    fputs("┘\n", c->out);
    indent(c);
    timeline_time start = timeline_format_time(t, t->start_ms);
    fprintf(c->out, "%*s%s%*s\n", MARGIN_CELLS, "", start.text,
            c->cells - MARGIN_CELLS - (int)strlen(start.text), "now");
    fprintf(c->out, CHECKPOINT " checkpoint. Times are UTC, and now is %s.\n",
            timeline_format_time(t, t->now_ms).text);
    for (int edge = 0; edge < EDGE_COUNT; edge++)
        fprintf(c->out, "%s %s reaches back to %s.\n", edge_looks[edge].letter,
                timeline_edge_names[edge], timeline_format_time(t, t->edges_ms[edge]).text);
}

static void draw(const timeline *t, int width, bool colour, FILE *out) {
    canvas c = {.t = t, .out = out, .colour = colour};
    for (timeline_row row = {0}; timeline_next_row(t, MOST_ROWS, &row);)
        if ((int)strlen(row.label) > c.label_width) c.label_width = (int)strlen(row.label);
    c.cells = width - c.label_width - STATUS_WIDTH - 4;
    c.cells = c.cells < LEAST_CELLS ? LEAST_CELLS : c.cells < MOST_CELLS ? c.cells : MOST_CELLS;
    place_edges(&c);
    draw_edge_letters(&c);
    for (timeline_row row = {0}; timeline_next_row(t, MOST_ROWS, &row);) draw_row(&c, &row);
    draw_axis(&c);
}

silt_status timeline_draw_text(silt_session *session, const char *table, int width, bool colour,
                               FILE *out, silt_error *error) {
    timeline t;
    silt_status status = timeline_read(session, table, &t, error);
    if (status == SILT_OK) draw(&t, width, colour, out);
    timeline_free(&t);
    return status;
}
