/* A timeline as an SVG picture. It uses no style sheet and no ids, so several can share a page. */
#include "frontend/timeline.h"
#include "frontend/timeline_data.h"

#include <string.h>

enum { MOST_ROWS = 32, TICKS = 3 };
/* In pixels. */
enum {
    WIDTH = 880,
    LABEL_X = 92,
    STATUS_X = 104,
    AXIS_LEFT = 250,
    AXIS_RIGHT = 850,
    TOP = 96,
    ROW = 22,
    BAR = 14,
    FOOT = 78
};

#define INK "#1f2933"
#define FAINT "#616e7c"
static const char *const status_colours[TIMELINE_STATUS_COUNT] = {"#1c64c8", "#1b8a5a", "#c77700",
                                                                  "#7b8794", "#c62f3e"};
static const char *const edge_colours[EDGE_COUNT] = {"#7b3fb5", "#0b7285"};

static void write_text(FILE *out, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"'", *text)) fprintf(out, "&#%d;", *text);
        else fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    }
}

static double x_of(const timeline *t, int64_t ms) {
    return AXIS_LEFT + timeline_position(t, ms) * (AXIS_RIGHT - AXIS_LEFT);
}

static void draw_checkpoint(FILE *out, double x, int y) {
    fprintf(out, "<path d='M%.1f %d l7 7 l-7 7 l-7 -7 z' fill='" INK "' stroke='white'/>\n", x,
            y - 7);
}

static void draw_row(FILE *out, const timeline *t, const timeline_row *row, int y) {
    timeline_status status = t->versions[row->first].status;
    double x = x_of(t, row->from_ms), width = x_of(t, row->to_ms) - x;
    fprintf(out, "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", LABEL_X, y + 4, row->label);
    fprintf(out, "<text x='%d' y='%d' fill='%s'>%s</text>\n", STATUS_X, y + 4,
            status_colours[status], timeline_status_names[status]);
    fprintf(out, "<path d='M%d %d H%d' stroke='#eceff2'/>\n", AXIS_LEFT, y, AXIS_RIGHT);
    fprintf(out,
            "<rect x='%.1f' y='%d' width='%.1f' height='%d' rx='2' fill='%s'><title>%s, from %s "
            "UTC</title></rect>\n",
            x, y - BAR / 2, width < 3 ? 3 : width, BAR, status_colours[status], row->label,
            timeline_format_time(t, row->from_ms).text);
    double last_x = 0;
    for (size_t i = row->first; i < row->end; i++) {
        x = x_of(t, t->versions[i].committed_ms);
        if (!t->versions[i].has_checkpoint || x < last_x + 1) continue;
        draw_checkpoint(out, x, y);
        last_x = x;
    }
}

/* An edge that is off the axis stands in the margin, the older one further left. */
static void draw_edge(FILE *out, const timeline *t, timeline_edge edge, int bottom) {
    int64_t ms = t->edges_ms[edge];
    timeline_edge older = timeline_older_edge(t);
    bool is_older = edge == older;
    double x = ms >= t->start_ms ? x_of(t, ms) : AXIS_LEFT - (is_older ? 42 : 28);
    bool on_right = x > (AXIS_LEFT + AXIS_RIGHT) / 2.0;
    /* The upper label is the one that runs across the other edge, whose line starts below it. */
    bool both_on_right = x_of(t, t->edges_ms[older]) > (AXIS_LEFT + AXIS_RIGHT) / 2.0;
    int y = is_older == both_on_right ? TOP - 18 : TOP - 36;
    fprintf(out, "<path d='M%.1f %d V%d' stroke='%s' stroke-width='1.5' stroke-dasharray='%s'/>\n",
            x, y - 10, bottom, edge_colours[edge], edge == EDGE_LOG ? "7 3" : "2 3");
    fprintf(out, "<text x='%.1f' y='%d' text-anchor='%s' fill='%s'>%s reaches back to %s</text>\n",
            on_right ? x - 6 : x + 6, y, on_right ? "end" : "start", edge_colours[edge],
            timeline_edge_names[edge], timeline_format_time(t, ms).text);
    if (ms < t->start_ms)
        fprintf(out, "<path d='M%.1f %d H%d' stroke='" FAINT "' stroke-dasharray='1 4'/>\n", x,
                bottom, AXIS_LEFT);
}

static void draw_axis(FILE *out, const timeline *t, int y) {
    fprintf(out, "<path d='M%d %d H%d' stroke='" FAINT "'/>\n", AXIS_LEFT, y, AXIS_RIGHT);
    for (int tick = 0; tick < TICKS; tick++) {
        int64_t ms = tick + 1 < TICKS ? t->start_ms + (t->now_ms - t->start_ms) / (TICKS - 1) * tick
                                      : t->now_ms;
        fprintf(out, "<path d='M%.1f %d v5' stroke='" FAINT "'/>\n", x_of(t, ms), y);
        fprintf(out, "<text x='%.1f' y='%d' text-anchor='%s' fill='" FAINT "'>%s%s</text>\n",
                x_of(t, ms), y + 20, tick + 1 < TICKS ? "middle" : "end",
                tick + 1 < TICKS ? "" : "now, ", timeline_format_time(t, ms).text);
    }
    draw_checkpoint(out, 31, y + 48);
    fprintf(out,
            "<text x='44' y='%d' fill='" FAINT
            "'>marks a checkpoint. A bar spans the time when its version was the current one. "
            "Times are UTC.</text>\n",
            y + 52);
}

static void draw(const timeline *t, const char *table, FILE *out) {
    int bottom = TOP;
    for (timeline_row row = {0}; timeline_next_row(t, MOST_ROWS, &row);) bottom += ROW;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "role='img' "
            "font-family='Helvetica, Arial, sans-serif' font-size='12' fill='" INK "'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n<text x='24' y='32' font-size='17' "
            "font-weight='bold'>Versions of ",
            WIDTH, bottom + FOOT, WIDTH, bottom + FOOT);
    write_text(out, table);
    fputs("</text>\n", out);
    int y = TOP + 4;
    for (timeline_row row = {0}; timeline_next_row(t, MOST_ROWS, &row); y += ROW)
        draw_row(out, t, &row, y);
    for (timeline_edge edge = 0; edge < EDGE_COUNT; edge++) draw_edge(out, t, edge, bottom);
    draw_axis(out, t, bottom);
    fputs("</svg>\n", out);
}

silt_status timeline_draw_svg(silt_session *session, const char *table, FILE *out,
                              silt_error *error) {
    timeline t;
    silt_status status = timeline_read(session, table, &t, error);
    if (status == SILT_OK) draw(&t, table, out);
    timeline_free(&t);
    return status;
}
