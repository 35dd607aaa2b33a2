/* select_list.h: which columns a SELECT list passes on as they are. It lives in the arena given. */
#pragma once

#include "base/map.h"

typedef struct {
    str column, output; /* names */
    size_t position;
} sql_passed_column;

typedef struct {
    size_t stars;                  /* items that are * or COLUMNS(*), with or without EXCLUDE */
    VEC(sql_passed_column) passed; /* items that are a name, with or without an alias */
    map mentions; /* the names and texts of all other items in lower case, without their aliases */
} sql_select_list;

sql_select_list sql_read_select_list(arena *mem, str list);
