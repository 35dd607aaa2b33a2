#include "frontend/timeline.h"

silt_status timeline_draw_text(silt_session *session, const char *table, int width, bool colour,
                               FILE *out, silt_error *error) {
    (void)width, (void)colour;
    return timeline_draw_svg(session, table, out, error);
}

silt_status timeline_draw_svg(silt_session *session, const char *table, FILE *out,
                              silt_error *error) {
    (void)session, (void)table, (void)out;
    *error = (silt_error){.message = "timelines are not built yet"};
    return SILT_UNSUPPORTED;
}
