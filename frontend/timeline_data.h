/* timeline_data.h: what a timeline shows, read from DESCRIBE VERSIONS and EXPLAIN RETENTION, and
 * where along the time axis each thing goes.
 *
 * Ownership: after timeline_read, even a failed one, call timeline_free. */
#pragma once

#include "silt.h"

typedef enum {
    TIMELINE_CURRENT,
    TIMELINE_RETAINED,
    TIMELINE_AT_RISK,
    TIMELINE_HISTORY_ONLY,
    TIMELINE_FILES_MISSING,
    TIMELINE_STATUS_COUNT
} timeline_status;
extern const char *const timeline_status_names[TIMELINE_STATUS_COUNT];

typedef enum { EDGE_LOG, EDGE_FILES, EDGE_COUNT } timeline_edge;
extern const char *const timeline_edge_names[EDGE_COUNT];

typedef struct {
    int64_t version, committed_ms;
    timeline_status status;
    bool has_checkpoint;
} timeline_version;

typedef struct {
    timeline_version *versions; /* oldest first; there is one at least */
    size_t count;
    int64_t edges_ms[EDGE_COUNT]; /* where each retention window begins */
    int64_t start_ms, now_ms;     /* the axis; an edge long before the first version is off it */
} timeline;

/* A row of the picture: versions that follow each other and share a status. */
typedef struct {
    size_t first, end;
    int64_t from_ms, to_ms; /* while one of them was the current version */
    char label[48];
} timeline_row;

silt_status timeline_read(silt_session *session, const char *table, timeline *out,
                          silt_error *error);
void timeline_free(timeline *t);

/* Steps `row`, which starts zeroed, to the next one; false at the end. Versions are grouped so that
 * there are about `most_rows`. */
bool timeline_next_row(const timeline *t, size_t most_rows, timeline_row *row);
timeline_edge timeline_older_edge(const timeline *t);
/* From 0 at the axis's start to 1 now; negative before the axis. */
double timeline_position(const timeline *t, int64_t ms);

typedef struct {
    char text[32];
} timeline_time;
/* In UTC, with seconds only if the axis is short. */
timeline_time timeline_format_time(const timeline *t, int64_t ms);
