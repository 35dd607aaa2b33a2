/* scan_layout.h: what to ask a Parquet file for, and how to make a table's column of the answer.
 *
 * As a rule the table's schema tells. Where it cannot (field ids, variants, structs that lost
 * fields), the files' footers are read, and files with the same columns share a layout.
 *
 * Ownership: results live in the scan's arena. */
#pragma once

#include "engine/scan_state.h"

typedef struct file_layout file_layout;

typedef struct {
    const file_layout *layout; /* NULL where footers were not needed */
    position_list files;
} layout_group;
typedef VEC(layout_group) layout_groups;

MUST_CHECK silt_status scan_group_files(const scan *s, const position_list *files,
                                        layout_groups *out, silt_error *err);

typedef struct {
    str name;          /* in the file */
    const char *type;  /* to ask for */
    const char *value; /* the column, as an expression of `source` */
} stored_column;

/* `source` is SQL for the column that read_parquet gives. */
stored_column scan_stored_column(const scan *s, const file_layout *layout,
                                 const schema_field *field, const char *source);

/* scan_variant.c */
MUST_CHECK silt_status scan_install_unshred(engine *e, silt_error *err);

/* scan_clock.c. A file may hold an instant as INT96 or without its UTC flag, or a wall-clock time
 * with one, and DuckDB would shift those by the session's time zone. Asked for as these two types,
 * they come as they are stored, but no filter prunes their row groups. */
#define SCAN_INSTANT_TYPE "silt_instant"
#define SCAN_WALL_CLOCK_TYPE "silt_wall_clock"
MUST_CHECK silt_status scan_install_clock_types(engine *e, silt_error *err);
bool scan_session_is_utc(engine *e);
